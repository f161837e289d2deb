"""Names for the kinds of array, and the helpers on arrays that every layer uses."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Rows = TypeVar("Rows", bound=Any)


def some_indices(count: int, most: int) -> Ints:
    """At most `most` of the numbers below `count`, in order: drawn at random, but the same every time."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def sampled(rows: Rows, most: int) -> Rows:
    """At most that many rows of an array or a table, in their order."""
    return rows if len(rows) <= most else rows[some_indices(len(rows), most)]


def grown(array: Array, rows: int, fill: float = 0) -> Array:
    """A copy with more rows."""
    bigger = np.full((rows, *array.shape[1:]), fill, array.dtype)
    bigger[: len(array)] = array
    return bigger
