"""From an env id, constructor parameters and physics attributes to the tasks of a family."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from numbers import Real
from typing import Any, Self

import gymnasium as gym
import numpy as np

from wellworn.errors import WellwornError, import_extra, unknown, whole_number
from wellworn.families.physics import checked_physics, physics_names, set_physics
from wellworn.spaces.seeding import own_generators, reseed

Env = gym.Env[Any, Any]
EXTRAS = {"MiniGrid-": "minigrid", "BabyAI-": "minigrid"}  # these packages register their ids on import


class RecipeError(WellwornError):
    """`key` is the parameter, attribute or env id at fault, if that is known."""

    def __init__(self, message: object, key: str | None = None) -> None:
        super().__init__(str(message))
        self.key = key


@dataclass(frozen=True)
class Recipe:
    """`parameters` go to the constructor and `attributes` onto the env inside all wrappers."""

    env: str
    parameters: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    reset_seed: int | None = None

    def varied(
        self, parameters: Mapping[str, list[Any]], attributes: Mapping[str, list[Any]], reset_seeds: list[int]
    ) -> list[tuple[str, Self]]:
        """One labelled recipe for each position in the lists, which run side by side."""
        columns = [*parameters.items(), *attributes.items()]
        columns += [("reset_seed", reset_seeds)] if reset_seeds else []
        if len({len(values) for _, values in columns}) > 1 or not all(values for _, values in columns):
            lengths = ", ".join(f"{name} has {len(values)}" for name, values in columns)
            raise WellwornError(f"Each varied list needs one value for every task, but {lengths}.")
        return [
            (
                ", ".join(f"{name}={values[task]!s:.40}" for name, values in columns),
                replace(
                    self,
                    parameters=self.parameters | {name: x[task] for name, x in parameters.items()},
                    attributes=self.attributes | {name: x[task] for name, x in attributes.items()},
                    reset_seed=reset_seeds[task] if reset_seeds else self.reset_seed,
                ),
            )
            for task in range(len(columns[0][1]) if columns else 1)
        ]

    def __call__(self) -> Env:
        env = _make(self.env, self.parameters)
        if self.attributes:
            # An attribute that repeats a parameter is often only a record of it, so pass the parameter.
            accepted = _named(_signature(type(env.unwrapped)))
            repeated = {name: value for name, value in self.attributes.items() if name in accepted}
            if repeated:
                env.close()
                env = _make(self.env, self.parameters | repeated)
            set_attributes(env, {name: x for name, x in self.attributes.items() if name not in accepted})
        self._try(env)
        return env if self.reset_seed is None else FixedReset(env, self.reset_seed)

    def _try(self, env: Env) -> None:
        """Many envs accept any value, and fail or overwrite it only once they run."""
        try:
            env.reset(seed=0)
            kept = {name: getattr(env.unwrapped, name, value) for name, value in self.attributes.items()}
            env.action_space.seed(0)
            env.step(env.action_space.sample())
        except Exception as error:
            raise _refused(self.env, self.parameters | self.attributes, error) from error
        for name, value in self.attributes.items():
            if isinstance(value, int | float) and not np.array_equal(kept[name], value):
                raise RecipeError(
                    f"{self.env} overwrites {name} at each reset, so {name}={value!r} would have no effect. "
                    "Vary something else, or wrap the env in Python.",
                    name,
                )


class FixedReset(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Every episode starts from the same seed, so an env that draws its layout at reset keeps one.

    What happens after the reset still follows the learner's seed.
    """

    def __init__(self, env: Env, reset_seed: int) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, reset_seed=reset_seed)
        super().__init__(env)
        self.reset_seed = whole_number("reset_seed", reset_seed)
        self._noise, self._has_own = np.random.default_rng(), True

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        if seed is not None:
            self._noise = np.random.default_rng(seed)
        start = self.env.reset(seed=self.reset_seed, options=options)
        self.unwrapped.np_random = self._noise
        if hasattr(self.unwrapped, "step_kernel"):  # a CompiledEnv draws from a state of its own
            self.unwrapped.random[:] = self._noise.bit_generator.random_raw(4)  # type: ignore[attr-defined]
        own = own_generators(self.env) if self._has_own else []  # the reset may have seeded these too
        for generator in own:
            reseed(generator, int(self._noise.integers(2**32)))
        self._has_own = bool(own)
        return start


def _make(env_id: str, parameters: dict[str, Any]) -> Env:
    if ":" in env_id:
        module, _, name = env_id.partition(":")
        raise RecipeError(
            f"The env id {env_id!r} would import and run the module {module!r}. If you trust it, write the "
            f"id as {name!r} and pass --import {module} (in Python, import it first).",
            env_id,
        )
    for prefix, extra in EXTRAS.items():
        if env_id.startswith(prefix):
            import_extra(extra, extra)
    if env_id not in gym.registry:
        folded = {name.lower(): name for name in gym.registry}
        nearest = [repr(folded[name]) for name in get_close_matches(env_id.lower(), folded, n=1)]
        raise RecipeError(
            f"Unknown env id {env_id!r}. {f'Did you mean {nearest[0]}? ' if nearest else ''}"
            "If another package registers it, pass --import MODULE (in Python, import it first).",
            env_id,
        )
    try:
        return gym.make(env_id, **parameters)
    except Exception as error:
        if isinstance(error, TypeError) and (accepted := _accepted_parameters(env_id)) is not None:
            for name in parameters:
                if name not in accepted:
                    raise RecipeError(unknown(f"{env_id} parameter", name, accepted), name) from None
        raise _refused(env_id, parameters, error) from error


def _accepted_parameters(env_id: str) -> list[str] | None:
    """What `gym.make` takes for this env, or None if it may take anything."""
    entry = gym.spec(env_id).entry_point
    creator = gym.envs.registration.load_env_creator(entry) if isinstance(entry, str) else entry
    names: list[str] = []
    # A constructor with **kwargs is taken to hand them to its base class.
    for maker in creator.__mro__[:-1] if isinstance(creator, type) else [creator]:
        parameters = _signature(maker)
        names += _named(parameters)
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters):
            return list(dict.fromkeys([*names, "max_episode_steps", "disable_env_checker"]))
    return None


def _signature(creator: Any) -> Iterable[inspect.Parameter]:
    return inspect.signature(creator.__init__ if isinstance(creator, type) else creator).parameters.values()  # type: ignore[misc]


def _named(parameters: Iterable[inspect.Parameter]) -> list[str]:
    return [
        x.name for x in parameters if x.name != "self" and x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)
    ]


def _refused(env_id: str, values: dict[str, Any], error: Exception) -> RecipeError:
    suspect = next(iter(values)) if len(values) == 1 else None
    if isinstance(error, WellwornError):
        return RecipeError(error, suspect)
    given = ", ".join(f"{name}={value!r:.60}" for name, value in values.items()) or "its defaults"
    return RecipeError(
        f"{env_id} does not run with {given} ({type(error).__name__}: {error!s:.300}). "
        "Check these against the env's documentation.",
        suspect,
    )


def _attribute_names(core: Env) -> list[str]:
    names = [name for name in dir(core) if not name.startswith("_") and not hasattr(gym.Env, name)]
    return [name for name in names if not callable(getattr(core, name, None))]


def set_attributes(env: Env, attributes: dict[str, Any]) -> None:
    """Set attributes of a fresh env from `gym.make`, with all that its constructor derives from them."""
    core, kind = env.unwrapped, type(env.unwrapped)
    values = {name: _fitted(core, name, value) for name, value in attributes.items()}
    physics = {name: values.pop(name) for name in attributes if name in physics_names(core)}
    entry = core.spec and core.spec.entry_point
    if values and core.spec and (entry is kind or str(entry).endswith(f":{kind.__name__}")):
        # CartPole works out total_mass from masspole, so construct again with the new values pinned.
        def pin(self: Env, name: str, value: Any) -> None:
            kind.__setattr__(self, name, values.get(name, value))

        core.__class__ = type(kind.__name__, (kind,), {"__setattr__": pin})
        try:
            kind.__init__(core, **core.spec.kwargs)
        except Exception as error:
            raise _refused(core.spec.id, attributes, error) from error
        finally:
            core.__class__ = kind
    for name, value in values.items():
        setattr(core, name, value)
    if physics:
        set_physics(core.model, physics)  # type: ignore[attr-defined]


def _fitted(core: Env, name: str, value: Any) -> Any:
    known = [*_attribute_names(core), *physics_names(core)]
    if name not in known:
        raise RecipeError(unknown(f"{type(core).__name__} attribute", name, known), name)
    if name in physics_names(core):
        try:
            return checked_physics(name, value)
        except WellwornError as error:
            raise RecipeError(error, name) from None
    old = getattr(core, name)
    if isinstance(old, Real) and not (isinstance(value, Real) and np.isfinite(float(value))):
        raise RecipeError(
            f"{name}={value!r} is not usable: give a finite number, like its default {old}.", name
        )
    if isinstance(getattr(type(core), name, None), property) and not getattr(type(core), name).fset:
        raise RecipeError(
            f"{type(core).__name__} works out {name} itself. Set what it is derived from.", name
        )
    return np.asarray(value) if isinstance(old, np.ndarray) else value
