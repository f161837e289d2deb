"""Checks on what was read from a file. A failed one raises ValueError, which the store explains."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from wellworn.arrays import Array
from wellworn.errors import WellwornError
from wellworn.spaces.observations import Observations

FINITE = float(np.finfo(float).max)
LARGEST = 1e150  # of a value or a reward, so that sums and products of them stay finite


@contextmanager
def as_stored() -> Iterator[None]:
    """What the constructors would blame on the user's env is here the fault of the file."""
    try:
        yield
    except WellwornError as error:
        raise ValueError(str(error).partition(". ")[0]) from error


def require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"its {what} do not fit together")


def within(indices: Array, stop: int, start: int = 0) -> bool:
    return indices.dtype == np.int64 and bool(((indices >= start) & (indices < stop)).all())


def are_real(array: Array, *shape: int, low: float = -LARGEST, high: float = LARGEST) -> bool:
    return array.dtype == float and array.shape == shape and bool(((array >= low) & (array <= high)).all())


def are_flags(array: Array, *shape: int) -> bool:
    return array.dtype == bool and array.shape == shape


def are_texts(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


@as_stored()
def check_states(states: Array, observations: Observations) -> None:
    require(states.shape[1:] == (observations.width,) and states.dtype == float, "states")
    observations.check(states)
