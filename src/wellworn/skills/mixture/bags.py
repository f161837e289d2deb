"""Each task's "bag of states": checked, with repeats collapsed into counts."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wellworn.arrays import Floats
from wellworn.errors import WellwornError

LARGEST = 1e100  # so that squares and their sums stay finite
MAX_FEATURES = 1000
PROBE_SIZE = 2048
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class Bag(NamedTuple):
    states: Floats  # features × n
    counts: Floats  # n


def checked_rows(name: str, rows: ArrayLike, width: int | None) -> Floats:
    try:
        table = np.asarray(rows).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise WellwornError(f"{name} is no table of real numbers. Give rows of one length.") from error
    if table.size == 0:
        raise WellwornError(f"{name} is empty. Give it at least one state, or leave it out.")
    if table.ndim != 2:
        raise WellwornError(
            f"{name} has shape {table.shape}. Give a 2-D array with one state a row; "
            "a single task also goes in a list, as in fit([states])."
        )
    if table.shape[1] > MAX_FEATURES:
        raise WellwornError(
            f"{name} has {table.shape[1]} features, but full covariances allow {MAX_FEATURES}. Use fewer."
        )
    if width not in (None, table.shape[1]):
        raise WellwornError(f"{name} has {table.shape[1]} features, not {width}. Use the same ones in all.")
    if not -LARGEST < table.min() <= table.max() < LARGEST:
        row, column = np.argwhere(~(np.abs(table) < LARGEST))[0]
        raise WellwornError(
            f"{name} has {table[row, column]} in row {row}, column {column}. "
            f"Give finite numbers, not NaN, below {LARGEST:g} in size."
        )
    return table


def make_bags(tasks: Iterable[ArrayLike]) -> list[Bag]:
    """The bags hold copies, which the caller may change."""
    bags, width = [], None
    for index, task in enumerate(tasks if isinstance(tasks, Iterable) else ()):
        rows = checked_rows(f"Task {index}", task, width)
        width = rows.shape[1]
        bags.append(collapse(rows))
    if not bags:
        raise WellwornError(f"There are no tasks in {tasks!r}. Give a list with an array of states for each.")
    return bags


def collapse(rows: Floats) -> Bag:
    states = np.empty(rows.shape[::-1])
    for start in range(0, len(rows), PROBE_SIZE):  # transposing in pieces stays in the cache
        piece = slice(start, start + PROBE_SIZE)
        np.add(rows[piece].T, 0.0, out=states[:, piece])  # turns -0.0, which hashes apart, into 0.0
    if _repeat_counts(states[:, :: max(1, len(rows) // PROBE_SIZE)]).all():
        return Bag(states, np.ones(len(rows)))
    counts = _repeat_counts(states)
    kept = np.flatnonzero(counts > 0)
    return Bag(states.take(kept, axis=1), counts[kept])


def _repeat_counts(states: Floats) -> Floats:
    """How often each state occurs, written at its last occurrence, and 0 at the others.

    Hashing is many times faster than `np.unique(axis=0)`. States that lose their slot to another go
    round again, so the result is exact.
    """
    counts = np.zeros(states.shape[1])
    pending = np.arange(len(counts))
    while size := len(pending):
        hashes = np.full(size, size, np.uint64)
        for feature in states:
            hashes += feature.view(np.uint64)
            hashes ^= hashes >> np.uint64(32)
            hashes *= HASH_MULTIPLIER
        hashes >>= np.uint64(64 - size.bit_length())
        slots = hashes.view(np.int64)
        owners = np.empty(1 << size.bit_length(), np.int64)
        owners[slots] = np.arange(size)
        owner = owners.take(slots)
        same = np.logical_and.reduce([feature == feature.take(owner) for feature in states])
        counts[pending] = np.bincount(owner, same, size)
        pending, states = pending[~same], states.compress(~same, axis=1)
    return counts


def centre_and_scale(bags: list[Bag]) -> tuple[Floats, Floats]:
    """Each feature's mean and standard deviation. A constant feature takes its own size, or 1, as scale."""
    total = sum(bag.counts.sum() for bag in bags)
    origin = bags[0].states[:, 0]  # measured from here, a constant feature is exactly 0
    sums, squares = np.zeros((2, len(origin)))
    for states, counts in bags:
        for index, feature in enumerate(states):
            offsets = feature - origin[index]
            sums[index] += np.einsum("n,n->", counts, offsets)
            squares[index] += np.einsum("n,n,n->", counts, offsets, offsets)
    deviation = np.sqrt(np.maximum(squares / total - (sums / total) ** 2, 0.0))
    fallback = np.where(np.abs(origin) > 1 / LARGEST, np.abs(origin), 1.0)
    return origin + sums / total, np.where(deviation > 1 / LARGEST, deviation, fallback)


def standardise(bags: list[Bag], centre: Floats, scale: Floats) -> None:
    for states, _ in bags:
        states -= centre[:, None]
        states /= scale[:, None]
