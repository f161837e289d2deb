"""How a record's contents are declared: a pydantic model for its JSON, and a table for its arrays.

Compiled code indexes by these arrays, so whatever does not fit raises ValueError, which the store explains.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from wellworn.arrays import Array
from wellworn.errors import WellwornError

FINITE = float(np.finfo(float).max)
LARGEST = 1e150  # of a value or a reward, so that sums and products of them stay finite
Arrays = dict[str, Array]
Packed = tuple[Any, Arrays]


class Facts(BaseModel):
    """A field with a default may be missing, as it is in files of format 1."""

    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)

    @classmethod
    def read(cls, stored: Any) -> Self:
        try:
            return cls.model_validate(stored)
        except ValidationError as error:
            fault = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, fault['loc'])) or 'it'}: {fault['msg']}") from None


@dataclass(frozen=True)
class Spec:
    """One array. A size is named, and arrays that name it must agree on it."""

    dtype: type
    shape: tuple[str, ...]
    low: float = 0
    high: float = 1
    into: str | None = None  # the size that these numbers index, in place of `high`
    optional: bool = False  # if it is missing, it holds zeros
    nan: bool = False  # whether NaN is allowed


def reals(*shape: str, low: float | None = None, high: float = LARGEST, optional: bool = False) -> Spec:
    return Spec(np.float64, shape, -high if low is None else low, high, optional=optional)


def finite(*shape: str) -> Spec:
    return reals(*shape, high=FINITE)


def wholes(*shape: str, low: int = 0, high: int = 2**31) -> Spec:
    return Spec(np.int64, shape, low, high)


def indices(*shape: str, into: str) -> Spec:
    return Spec(np.int64, shape, into=into)


def flags(*shape: str, optional: bool = False) -> Spec:
    return Spec(np.bool_, shape, optional=optional)


def checked(arrays: Arrays, specs: dict[str, Spec], **sizes: int) -> Arrays:
    """The arrays that `specs` names. A size that is not given is set by the first array that has it."""
    found = {}
    for name, spec in specs.items():
        if name in arrays:
            array = arrays[name]
        elif spec.optional:
            array = np.zeros([sizes[size] for size in spec.shape], spec.dtype)
        else:
            raise ValueError(f"the array {name} is missing")
        shape = tuple(map(sizes.setdefault, spec.shape, array.shape))
        if array.dtype != spec.dtype or array.ndim != len(spec.shape) or array.shape != shape:
            raise ValueError(f"the array {name} has the wrong type or shape")
        high = spec.high if spec.into is None else sizes[spec.into] - 1
        numbers = array[~np.isnan(array)] if spec.nan else array
        if numbers.size and not (spec.low <= numbers.min() and numbers.max() <= high):
            raise ValueError(f"the array {name} has numbers that are out of range")
        found[name] = array
    return found


def require(condition: Any, what: str) -> None:
    """For what a table cannot say."""
    if not condition:
        raise ValueError(f"its {what} do not fit together")


@contextmanager
def as_stored(what: str) -> Iterator[None]:
    """What a constructor would blame on the user's env is here the fault of the file."""
    try:
        yield
    except WellwornError as error:
        raise ValueError(f"its {what} are not valid") from error


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}."): x for name, x in arrays.items() if name.startswith(f"{prefix}.")}
