"""Digests that change whenever a saved run might no longer be what a new one would give.

A trial shows how an env behaves, but not the prize at a goal that random actions never reach. A needless
change only costs time, so an object's attributes count too, with the code of its class and what that code
refers to. Pickles would not do: they name most code without holding it, and differ between processes.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import version
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from uuid import uuid4

import gymnasium as gym
import numpy as np
from numba.extending import is_jitted

from wellworn.families.makers import Maker, opened
from wellworn.families.trials import trial
from wellworn.spaces.seeding import seeded

PACKAGE = Path(__file__).parents[1]
_PLAIN_PACKAGES = {"numpy", *sys.stdlib_module_names}
_IRRELEVANT = {"episode_start_time", "_abc_impl", "__slotnames__", "__doc__", "__firstlineno__"}


@cache
def source_digest() -> str:
    """Of this package's code and the versions of what it computes with."""
    sources = [path.read_text(encoding="utf-8") for path in sorted(PACKAGE.rglob("*.py"))]
    return digest([sources, [version(name) for name in ("gymnasium", "numba", "numpy", "scipy")]])


def task_digest(maker: Maker) -> str:
    """Of a trial, and of the env after it."""
    if maker.expected is None:
        return uuid4().hex
    whole, native = _after_trial(maker)
    # Native state, such as MuJoCo's, may hold timers. What two equal trials disagree on is not the task.
    again = _after_trial(maker)[1] if native else []
    return digest([maker.expected, whole, [x for x in native if x in again]])


def _after_trial(maker: Maker) -> tuple[str, list[str]]:
    with opened(maker) as env, seeded(env, 0, maker.reset_options):
        trial(env, maker.reset_options)
        native: list[Any] = []
        return digest([maker.factory, env], native), list(map(digest, native))


def digest(thing: Any, native: list[Any] | None = None) -> str:
    """Given a list, objects of extension modules go there and stay out of the digest."""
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
            if native is not None and _is_native(kind):
                native.append(thing)
                continue
            parts = _parts(thing)
            hasher.update(f"{kind.__name__}({len(parts)})".encode())
            pending += reversed(parts)
    return hasher.hexdigest()


def _is_native(kind: type) -> bool:
    module = str(getattr(kind, "__module__", "builtins"))
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return file.endswith(tuple(EXTENSION_SUFFIXES)) and module.partition(".")[0] not in _PLAIN_PACKAGES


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
    values += _imported_by(function)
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


def _imported_by(function: FunctionType) -> list[ModuleType]:
    """Modules of the user's, or of the function's own package, that it imports only when it runs."""
    own, modules = str(function.__module__).partition(".")[0], []
    for name in () if own in ("wellworn", "gymnasium", *_PLAIN_PACKAGES) else _imports_in(function.__code__):
        with suppress(ImportError, ValueError):  # it may be optional
            name = resolve_name(name, function.__globals__.get("__package__"))
            package = name.partition(".")[0]
            spec = None if package in _PLAIN_PACKAGES else find_spec(package)
            if spec and (package == own or not _is_installed(spec.origin)):
                modules.append(import_module(name))
    return modules


def _imports_in(code: CodeType) -> Iterator[str]:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, parts, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            name = "." * level.argval + step.argval
            yield name
            yield from (f"{name}{'.' * bool(step.argval)}{part}" for part in parts.argval or ())
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _imports_in(inner)


def _is_installed(file: str | None) -> bool:
    return bool({"site-packages", "dist-packages"} & set(Path(file or "").parts))


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(x) for x in code.co_consts if isinstance(x, CodeType)))


@cache
def _release(module: str | None) -> str | None:
    """What pins down an installed module's code; None for the user's own."""
    package = str(module).partition(".")[0]
    if package == "wellworn" or package in sys.stdlib_module_names:
        return str(module)
    path = Path(getattr(sys.modules.get(str(module)), "__file__", None) or "")
    if package == "__main__" or not _is_installed(str(path)):
        return None
    release = getattr(sys.modules.get(package), "__version__", "")
    return f"{module} {release} {hashlib.sha256(path.read_bytes()).hexdigest()}"
