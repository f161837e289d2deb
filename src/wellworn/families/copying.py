"""Copies of envs, in this process and for others, which `makers` checks. These pickles never reach a file."""

import io
import pickle
import pkgutil
import sys
from contextlib import suppress
from typing import Any, TypeVar

import cloudpickle
from gymnasium.utils import EzPickle
from numba.extending import is_jitted

Thing = TypeVar("Thing")


class _Packer(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, EzPickle):
            # Left to itself it keeps only its constructor's arguments, and loses whatever was set since.
            attributes = {name: value for name, value in vars(thing).items() if pickles(value)}
            return _construct, (type(thing), thing.__getstate__()), attributes, None, None, _update
        if is_jitted(thing) and thing.__module__.startswith("wellworn."):
            # By value, it would be compiled again in every worker.
            with suppress(AttributeError):
                if getattr(sys.modules[thing.__module__], thing.__name__) is thing:
                    return pkgutil.resolve_name, (f"{thing.__module__}:{thing.__name__}",)
        return super().reducer_override(thing)


def pickles(value: Any) -> bool:
    try:
        cloudpickle.dumps(value)
    except Exception:
        return False
    return True


def _construct(kind: type[EzPickle], state: dict[str, Any]) -> EzPickle:
    return kind(*state["_ezpickle_args"], **state["_ezpickle_kwargs"])


def _update(thing: Any, attributes: dict[str, Any]) -> None:
    vars(thing).update(attributes)


def pack(thing: Any) -> bytes:
    """For `pickle.loads` in another process."""
    buffer = io.BytesIO()
    _Packer(buffer).dump(thing)
    return buffer.getvalue()


def copy_of(thing: Thing) -> Thing:
    """Unlike `deepcopy`, a function that refers to the env comes to refer to the copy."""
    shared: list[Any] = []

    class Packer(_Packer):
        # Unpickling a script's class would overwrite the methods of the original.
        def persistent_id(self, part: Any) -> int | None:
            if not (isinstance(part, type) or is_jitted(part)):
                return None
            shared.append(part)
            return len(shared) - 1

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, index: int) -> Any:
            return shared[index]

    buffer = io.BytesIO()
    Packer(buffer).dump(thing)
    return Unpacker(io.BytesIO(buffer.getvalue())).load()
