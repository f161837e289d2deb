"""Digests that change whenever a saved run might no longer be what a new one would give.

A needless change only costs time, so whatever can be seen is included: an object's attributes, the code of
its class, and the constants, closures and globals of that code. Pickles would not do: they name most code
without holding it, and differ from one process to the next.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np
from numba.extending import is_jitted

from wellworn.families.family import opened
from wellworn.families.recipes import Env

PACKAGE = Path(__file__).parents[1]
PROBE_STEPS = 20
_IRRELEVANT = {"episode_start_time", "_abc_impl", "__slotnames__", "__doc__", "__firstlineno__"}


@cache
def source_digest() -> str:
    """Of this package's code and the versions of what it computes with."""
    sources = [path.read_text(encoding="utf-8") for path in sorted(PACKAGE.rglob("*.py"))]
    return digest([sources, [version(name) for name in ("gymnasium", "numba", "numpy", "scipy")]])


def task_digest(maker: Callable[[], Env]) -> str:
    """Of the env after a seeded reset, and of a few steps, which also show what native code hides."""
    with opened(maker) as env:
        start = env.reset(seed=0)[0]
        # The maker of a copy holds the same env with unseeded generators; any other maker is code.
        code = None if getattr(maker, "func", maker).__module__.endswith(".copying") else maker
        parts, actions = [digest([code, env, start])], deepcopy(env.action_space)
        actions.seed(0)
        for _ in range(PROBE_STEPS):
            observation, reward, terminated, truncated, _ = env.step(actions.sample())
            parts.append(digest([observation, reward, terminated, truncated]))
            if terminated or truncated:
                break
    return digest(parts)


def digest(thing: Any) -> str:
    hasher, pending = hashlib.sha256(), [thing]
    seen: dict[int, tuple[int, Any]] = {}  # holds the objects too, so that no id is used again
    while pending:
        thing = pending.pop()
        kind = type(thing)
        if thing is None or kind in (bool, int, float, complex, str):
            hasher.update(f"{thing!a},".encode())
        elif kind is bytes:
            hasher.update(b"%d:%b" % (len(thing), thing))
        elif id(thing) in seen:
            hasher.update(b"@%d," % seen[id(thing)][0])
        else:
            if kind not in (tuple, frozenset):  # Python shares these, or not, as it likes
                seen[id(thing)] = len(seen), thing
            parts = _parts(thing)
            hasher.update(f"{kind.__name__}({len(parts)})".encode())
            pending += reversed(parts)
    return hasher.hexdigest()


def _parts(thing: Any) -> list[Any]:
    if type(thing) in (list, tuple):
        return list(thing)
    if type(thing) is dict:
        return list(thing.items())
    if isinstance(thing, set | frozenset):
        return sorted(map(digest, thing))
    if isinstance(thing, np.ndarray | np.generic):
        return [str(thing.dtype), thing.shape, thing.tolist() if thing.dtype.hasobject else thing.tobytes()]
    if isinstance(thing, ModuleType):
        return [thing.__name__, _release(thing.__name__)]
    if isinstance(thing, type):
        release = _release(getattr(thing, "__module__", "builtins"))  # SWIG's types have no module
        if release and not issubclass(thing, gym.Env):
            return [thing.__qualname__, release]
        return [thing.__qualname__, thing.__bases__, _attributes(thing)]
    if isinstance(thing, FunctionType):
        return _function_parts(thing)
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames]
    if is_jitted(thing):
        return [thing.py_func]
    if isinstance(thing, property):
        return [thing.fget, thing.fset]
    if isinstance(thing, cached_property):
        return [thing.func]
    if isinstance(thing, staticmethod | classmethod):
        return [thing.__func__]
    if not isinstance(thing, gym.Env):  # some envs pickle nothing but their constructor's arguments
        with suppress(Exception):
            recipe = thing.__reduce_ex__(4)
            return [type(thing), *(list(x) if isinstance(x, Iterator) else x for x in recipe)]
    return [type(thing), _attributes(thing)]


def _attributes(thing: Any) -> dict[str, Any]:
    return {name: x for name, x in getattr(thing, "__dict__", {}).items() if name not in _IRRELEVANT}


def _function_parts(function: FunctionType) -> list[Any]:
    names, release = sorted(_names_in(function.__code__)), _release(function.__module__)
    scopes = [function.__globals__]
    values: list[Any] = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # an empty cell
            values.append(cell.cell_contents)
    if release:  # its code is covered by the release, but people do change constants such as FPS
        scope = function.__globals__
        return [
            function.__qualname__,
            release,
            values,
            [scope[x] for x in names if type(scope.get(x)) in (int, float)],
        ]
    for scope in scopes:  # grows, so that `config.GRAVITY` is followed into the user's own module
        values += [scope[name] for name in names if name in scope]
        for module in values:
            is_new = isinstance(module, ModuleType) and all(vars(module) is not x for x in scopes)
            if is_new and not _release(module.__name__):
                scopes.append(vars(module))
    return [function.__code__, function.__defaults__, function.__kwdefaults__, values]


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(x) for x in code.co_consts if isinstance(x, CodeType)))


@cache
def _release(module: str | None) -> str | None:
    """What pins down an installed module's code; None for the user's own."""
    package = str(module).partition(".")[0]
    if package == "wellworn" or package in sys.stdlib_module_names:
        return str(module)
    path = Path(getattr(sys.modules.get(str(module)), "__file__", None) or "")
    if package == "__main__" or not {"site-packages", "dist-packages"} & set(path.parts):
        return None
    release = getattr(sys.modules.get(package), "__version__", "")
    return f"{module} {release} {hashlib.sha256(path.read_bytes()).hexdigest()}"
