"""Fresh envs for every run, each of which has been seen to behave as the one that the user built."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from gymnasium.utils import EzPickle

from wellworn.arrays import Floats
from wellworn.errors import WellwornError
from wellworn.families.copying import copy_of
from wellworn.families.recipes import Env
from wellworn.families.trials import OTHER_MACHINE, difference, trial, wrappers_untouched
from wellworn.spaces.conventions import Reader
from wellworn.spaces.wrappers import is_plain, layers


@dataclass(frozen=True, eq=False)
class Maker:
    """Copies `template`, or else calls `factory`. `expected` is None for an env that never repeats itself."""

    template: Any
    factory: Callable[[], Env] | None
    reset_options: dict[str, Any] | None
    expected: Floats | None = None
    settles: bool = False  # whether its spaces change at the first reset

    def __call__(self) -> Env:
        env = self.factory() if self.factory else copy_of(self.template)
        if self.settles:
            Reader(env, self.reset_options).reset(0)
        return env

    def trial(self, seed: int = 0) -> Floats:
        with opened(self) as env:
            return trial(env, self.reset_options, seed)

    def check_on_worker(self, name: str) -> None:
        if self.expected is not None and (fault := difference(self.expected, self.trial(), OTHER_MACHINE)):
            raise WellwornError(
                f"On a worker, {name!r} is not the task that you built: {fault}. The env "
                "depends on something "
                "that does not travel with it, such as a file, a package's release, or a module's constant "
                "that your program changed. Keep that in an attribute of the env, or pass jobs=1 and no "
                "scheduler."
            )


@contextmanager
def opened(maker: Callable[[], Env]) -> Iterator[Env]:
    env = maker()
    try:
        yield env
    finally:
        if hasattr(env, "close"):
            env.close()


def checked_maker(
    name: str, env: Env, factory: Callable[[], Env] | None, reset_options: dict[str, Any] | None
) -> Maker:
    """Copies serve if they behave as `env` does. Otherwise its `factory`, if it has one, makes each."""
    _warn_of_stray_attributes(name, env)
    declared = env.observation_space, env.action_space
    maker = _faithful_maker(name, env, factory, reset_options)
    return replace(maker, settles=declared != (env.observation_space, env.action_space))


def _faithful_maker(
    name: str, env: Env, factory: Callable[[], Env] | None, reset_options: dict[str, Any] | None
) -> Maker:
    try:
        copier, fault = Maker(copy_of(env), None, reset_options), None
    except Exception as error:
        copier, fault = None, str(error)
    if copier:
        with wrappers_untouched(env):
            expected = trial(env, reset_options)
        copied = copier.trial()
        if not (fault := difference(expected, copied)):
            return _with_independent_seeds(name, replace(copier, expected=expected))
        # An env that pickles only its arguments may have lost anything, and noise would hide that.
        if difference(copied, copier.trial()) and not isinstance(_core(env), EzPickle):
            return _unchecked(name, copier)
    if not factory:
        raise WellwornError(
            f"The env of {name!r} cannot be copied as it is ({fault}). Pass a function that makes it, with "
            "all that you set after construction."
        )
    with opened(lambda: env):  # closed first, as it may hold what the next one needs
        first, again = expected if copier else trial(env, reset_options), trial(env, reset_options)
    maker = Maker(None, factory, reset_options)
    if not (fault := difference(first, maker.trial())):
        return _with_independent_seeds(name, replace(maker, expected=first))
    if not difference(first, again):
        raise WellwornError(
            f"The function for {name!r} makes another task each time ({fault}), and its env cannot be "
            "copied. Draw the task's values outside the function, or from a fixed seed."
        )
    return _unchecked(name, maker)


def _core(env: Env) -> Env:
    return getattr(env, "unwrapped", env)


def _unchecked(name: str, maker: Maker) -> Maker:
    warnings.warn(
        f"The env of {name!r} does not repeat itself under one seed, so its copies cannot be checked and its "
        "lifetimes are never reused. To mend that, draw its noise from self.np_random.",
        stacklevel=6,
    )
    return maker


def _with_independent_seeds(name: str, maker: Maker) -> Maker:
    """Refuse an env that varies from episode to episode, but in the same way under every seed."""
    assert maker.expected is not None
    if difference(maker.expected, maker.trial(seed=1)):
        return maker
    with opened(maker) as env:
        # Beneath the wrappers, since one that keeps statistics varies too.
        fault = difference(trial(_core(env), maker.reset_options), trial(_core(env), maker.reset_options))
    if fault:
        raise WellwornError(
            f"The env of {name!r} ignores its seed, yet changes from one episode to the next ({fault}). All "
            "lifetimes would replay one sequence, and the intervals would be too narrow. In its reset, call "
            "super().reset(seed=seed), and start whatever varies from self.np_random when a seed is given."
        )
    return maker


def _warn_of_stray_attributes(name: str, env: Env) -> None:
    for layer in filter(is_plain, layers(env)):
        for attribute in sorted(vars(layer).keys() & set(dir(env.unwrapped))):
            if not attribute.startswith("_") and attribute != "env":
                warnings.warn(
                    f"In {name!r}, {attribute} was set on a wrapper, where it has no effect. "
                    f"Set env.unwrapped.{attribute} instead.",
                    stacklevel=5,
                )
