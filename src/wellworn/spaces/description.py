"""A Gymnasium space as plain JSON data, so that a library can keep it without pickle."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from wellworn.arrays import Array
from wellworn.errors import WellwornError

Description = dict[str, Any]
MAX_WIDTH = 4096  # numbers in an observation or an action
LARGEST_WHOLE = 2**52  # a float64 holds every whole number up to here, and the count of a range of them


def describe(space: Space[Any], nested: bool = False) -> Description:
    if isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
        check_width(f"{type(space).__name__}(shape={space.shape})", math.prod(space.shape))
    if isinstance(space, spaces.Discrete):
        return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        sizes, starts = space.nvec.tolist(), space.start.tolist()
        return {"kind": "MultiDiscrete", "n": sizes, "start": starts, "dtype": str(space.dtype)}
    if isinstance(space, spaces.MultiBinary):
        return {"kind": "MultiBinary", "shape": list(space.shape)}
    if isinstance(space, spaces.Box):
        return {
            "kind": "Box",
            "low": space.low.tolist(),
            "high": space.high.tolist(),
            "dtype": str(space.dtype),
        }
    if isinstance(space, spaces.Tuple):
        return {"kind": "Tuple", "parts": [describe(part, True) for part in space.spaces]}
    if isinstance(space, spaces.Dict):
        keys = sorted(map(plain_key, space.spaces), key=lambda key: (str(key), repr(key)))
        return {"kind": "Dict", "keys": keys, "parts": [describe(space[key], True) for key in keys]}
    # Text, and text spaces of other packages, such as MiniGrid's missions.
    if nested and space.dtype is not None and np.dtype(space.dtype).kind == "U":
        return {"kind": "Text"}
    raise WellwornError(
        f"The space {space} is not supported. Wrap the env so that it uses Discrete, MultiDiscrete, "
        "MultiBinary or Box, or a Tuple or Dict of those."
    )


def plain_key(key: Any) -> Any:
    """An equal key of a built-in type. JSON gives a tuple back as a list, which this undoes."""
    if isinstance(key, tuple | list):
        return tuple(map(plain_key, key))
    if isinstance(key, str):
        return str.__str__(key)
    if isinstance(key, Integral):
        return int(key)
    raise WellwornError(
        f"The Dict key {key!r:.200} is not supported. Use text, whole numbers or tuples of those as keys."
    )


def parts_of(space: Description) -> list[tuple[Any, Description]]:
    """A Dict's or a Tuple's parts, each with its key or position."""
    keys = map(plain_key, space["keys"]) if "keys" in space else range(len(space["parts"]))
    return list(zip(keys, space["parts"], strict=True))


def check_width(space: object, width: int) -> None:
    if width > MAX_WIDTH:
        raise WellwornError(
            f"{space!s:.200} has {width:,} numbers, and the limit is {MAX_WIDTH:,}. "
            "Wrap the env so that it uses a few meaningful numbers."
        )


def bounds(space: Description) -> tuple[Array, Array]:
    """The least and greatest values of a space that has no parts, in its own shape."""
    kind = space["kind"]
    if kind == "Text":
        return np.array(0.0), np.array(2.0**32)
    if kind == "MultiBinary":
        check_width(spelled(space), math.prod(map(int, space["shape"])))
        return np.zeros(space["shape"]), np.ones(space["shape"])
    if kind == "Box":
        low, high = np.array(space["low"], float), np.array(space["high"], float)
    else:
        low, sizes = np.array(space["start"], float), np.array(space["n"], float)
        high = np.array(low + sizes - 1)
        if (np.abs(low) > LARGEST_WHOLE).any() or (np.abs(high) > LARGEST_WHOLE).any():
            raise WellwornError(
                f"{spelled(space):.200} goes beyond the limit of ±{LARGEST_WHOLE:,}. "
                "Wrap the env so that it splits such a number into several smaller ones."
            )
        if kind != ("MultiDiscrete" if "dtype" in space else "Discrete") or np.any((low % 1, high % 1)):
            raise ValueError(f"{space!r:.200} describes no space")
    plain = np.dtype(space.get("dtype", "int64")).kind in "biuf" and not (kind == "Discrete" and low.ndim)
    if not plain or low.shape != high.shape or not (low <= high).all():
        raise ValueError(f"{space!r:.200} describes no space")
    return low, high


def spelled(space: Description) -> str:
    """The space without a Box's bounds. Tasks may share a library exactly when this text is equal."""
    kind = space["kind"]
    if kind in ("Discrete", "MultiDiscrete"):
        return f"{kind}({space['n']}" + (f", start={space['start']})" if np.any(space["start"]) else ")")
    if kind == "MultiBinary":
        return f"MultiBinary({space['shape']})"
    if kind == "Box":
        return f"Box(shape={np.shape(space['low'])})"
    if kind == "Tuple":
        return f"Tuple({', '.join(map(spelled, space['parts']))})"
    if kind == "Dict":
        parts = (f"{key!r}: {spelled(part)}" for key, part in parts_of(space))
        return f"Dict({', '.join(parts)})"
    return kind
