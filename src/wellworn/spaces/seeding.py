"""Make a seed reach the generators that an env's `reset` leaves alone.

Every copy of an env holds such a generator in the same state, so all lifetimes would meet the same noise.
And two policies that are played from one seed would not meet the same.
"""

import gc
import random
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from logging import Logger
from types import FunctionType, MethodType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np
from numba.extending import is_jitted

MOST_OBJECTS, LONGEST_CONTAINER = 5000, 64  # a longer container is data, such as a table of transitions
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_WITHOUT_GENERATORS = {"gymnasium", "wellworn", "numpy", "numba", "scipy", *sys.stdlib_module_names}


@contextmanager
def seeded(env: Any, seed: int, reset_options: dict[str, Any] | None = None) -> Iterator[None]:
    """Seed the env's own generators and the two global ones, and put them back as they were afterwards."""
    core, own = getattr(env, "unwrapped", env), own_generators(env)
    # An env may have kept its first `np_random` under another name.
    usual = [core._np_random] if getattr(core, "_np_random", None) else []
    if own:  # a layout that the first reset draws is part of the task, and must not follow the seed
        env.reset(seed=0, **({} if reset_options is None else {"options": dict(reset_options)}))
    first, *seeds = np.random.SeedSequence([seed, 1]).generate_state(len(own) + 4).tolist()
    if isinstance(core, gym.Env):
        core.np_random = np.random.default_rng(first)
    with ExitStack() as stack:
        for generator, its_seed in zip([random, np.random, *own, *usual], seeds, strict=False):
            stack.callback(reseed(generator, its_seed))
        yield


def reseed(generator: Any, seed: int) -> Callable[[], None]:
    """In place. Returns what undoes it."""
    if isinstance(generator, np.random.Generator):
        bits = generator.bit_generator
        undo = partial(setattr, bits, "state", bits.state)
        bits.state = type(bits)(seed).state
        return undo
    if hasattr(generator, "getstate"):
        undo = partial(generator.setstate, generator.getstate())
    else:
        undo = partial(generator.set_state, generator.get_state())
    generator.seed(seed)
    return undo


def own_generators(env: Any) -> list[Any]:
    """All but `np_random`, which Gymnasium seeds."""
    usual = getattr(getattr(env, "unwrapped", env), "_np_random", None)
    return [generator for generator in _generators(env) if generator is not usual]


def _generators(env: Any) -> Iterator[Any]:
    """Those in its attributes, and in the closures and globals of its code, nearest first."""
    pending, seen = deque([env]), dict[int, Any]()
    while pending and len(seen) < MOST_OBJECTS:
        thing = pending.popleft()
        if isinstance(thing, int | float | str | np.ndarray | gym.Space | None) or id(thing) in seen:
            continue
        seen[id(thing)] = thing
        if not isinstance(thing, _GENERATORS):
            pending += _held_by(thing)
        elif not isinstance(thing, random.SystemRandom):
            yield thing


def _held_by(thing: Any) -> list[Any]:
    if isinstance(thing, list | tuple | dict):
        parts = thing.values() if isinstance(thing, dict) else thing
        return list(parts) if len(thing) <= LONGEST_CONTAINER else []
    if isinstance(thing, partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, MethodType):
        return [thing.__self__, thing.__func__]
    if isinstance(thing, type | FunctionType) and _is_known(getattr(thing, "__module__", "builtins")):
        return []
    if isinstance(thing, type):
        return [*vars(thing).values(), *thing.__bases__]
    if isinstance(thing, FunctionType):
        names, scope = thing.__code__.co_names, thing.__globals__
        values = [scope[name] for name in names if name in scope]
        modules = [vars(x) for x in values if isinstance(x, ModuleType) and not _is_known(x.__name__)]
        values += [module[name] for module in modules for name in names if name in module]
        return [*values, thing.__defaults__, *gc.get_referents(*thing.__closure__ or ())]
    if isinstance(thing, ModuleType | Logger) or is_jitted(thing):
        return []
    return [*getattr(thing, "__dict__", {}).values(), type(thing)]


def _is_known(module: str | None) -> bool:
    return str(module).partition(".")[0] in _WITHOUT_GENERATORS
