"""States to rows of a table. A row is made at a state's first visit, so memory follows what was seen."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from wellworn.arrays import Array, Floats, Ints, grown, some_indices
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import FixedBool, IntVector, Matrix, Struct, Vector
from wellworn.policies.policy import Policy, masked
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.spaces.flat import Observations

MAX_DIRECT = 2**18
ABSENT = -1
MOST_NEIGHBOURS = 20_000


def is_small(observations: Observations) -> bool:
    """Whether the space is discrete, and has few enough states for a slot each."""
    sizes = observations.high - observations.low + 1
    return bool(observations.discrete.all()) and math.prod(sizes.tolist()) <= MAX_DIRECT


class Table(Struct):
    """A small discrete space has a slot for each state; any other is hashed, with linear probing."""

    states: Matrix  # (capacity, width), of which the first `count` are rows
    count: int
    slots: IntVector  # the row in each slot, or ABSENT
    hashed: FixedBool
    low: Vector
    strides: IntVector

    def __init__(self, observations: Observations) -> None:
        sizes, hashed = observations.high - observations.low + 1, not is_small(observations)
        super().__init__(states=np.zeros((0, observations.width)), hashed=hashed, low=observations.low)
        if not hashed:
            self.strides = np.cumprod([1, *sizes[:-1]])
            self.slots = np.full(int(sizes.prod()), ABSENT)
        self.reserve(1)

    @classmethod
    def of(cls, observations: Observations, states: Floats) -> Self:
        """A row for each different one of these states, in their order."""
        table = cls(observations)
        table.reserve(max(1, len(states)))
        table.rows(states, add=True)
        table.states = table.states[: table.count].copy()
        return table

    def reserve(self, capacity: int) -> None:
        self.states = grown(self.states, capacity)
        if self.hashed:
            self.slots = np.full(2 ** (capacity.bit_length() + 1), ABSENT)
            count, self.count = self.count, 0
            self.rows(self.states[:count], add=True)

    def rows(self, states: Floats, add: bool = False) -> Ints:
        """The row of each state, or ABSENT. To add, reserve room for them all first."""
        rows = np.empty(len(states), np.int64)
        _find_all(self, np.require(states, float, ["C", "W"]), add, rows)
        return rows


@dataclass(frozen=True, eq=False, repr=False)
class TablePolicy(Policy):
    """In a state without a row, `fallback` prototypes choose the action, if there are any.

    Otherwise such a state borrows the nearest of the rows that are `neighbours`. With none, its values are 0.
    """

    kind: ClassVar[str] = "table"

    table: Table
    weights: Floats  # (rows, actions)
    allowed: Array  # (rows, actions): the action masks as they were seen
    neighbours: Array  # (rows,) flags
    fallback: Prototypes | None = None

    @cached_property
    def nearest(self) -> Prototypes | None:
        """The neighbours' states, labelled with their rows, and with each number in standard deviations."""
        rows = np.flatnonzero(self.neighbours)
        if not len(rows):
            return None
        rows = rows[some_indices(len(rows), MOST_NEIGHBOURS)]
        states = self.table.states[rows]
        variances = (states - states[0]).var(axis=0)
        return Prototypes(states.T, rows, np.divide(1, variances, where=variances > 0, out=0 * variances))

    def knows(self, states: Floats) -> Array:
        return self.table.rows(states) != ABSENT

    def values(self, states: Floats) -> Floats:
        rows = self.table.rows(states)
        if (unseen := rows == ABSENT).any() and self.nearest:
            rows[unseen] = self.nearest.act(states[unseen])
        return np.where((rows != ABSENT)[:, None], self.weights[rows], 0.0)

    def scores(self, states: Floats, allowed: Array | None = None) -> Floats:
        rows, scores = self.table.rows(states), self.values(states)
        unseen = np.flatnonzero(rows == ABSENT)
        if self.fallback and len(unseen):
            points = self.features(states[unseen])
            placed = ~np.isnan(points).any(axis=1)
            unseen, advised = unseen[placed], self.fallback.act(points[placed])
            scores[unseen, advised] = np.nextafter(scores[unseen].max(axis=1), np.inf)
        return masked(scores, self.allowed[rows] | (rows == ABSENT)[:, None] if allowed is None else allowed)


@inlined
def find_slot(table: Table, state: Floats) -> int:
    """The slot that holds `state`, or else the free one where it belongs."""
    width = table.states.shape[1]
    if not table.hashed:
        slot = 0
        for column in range(width):
            slot += int(state[column] - table.low[column]) * table.strides[column]
        return slot
    return _probe(table, state)


@kernel
def _probe(table: Table, state: Floats) -> int:
    width, last = table.states.shape[1], len(table.slots) - 1
    code = np.uint64(0)
    for column in range(width):
        bits = np.float64(state[column] + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
        code = (code ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        code ^= code >> np.uint64(29)
    slot = np.int64(code >> np.uint64(16)) & last
    while table.slots[slot] != ABSENT:
        row, same = table.slots[slot], True
        for column in range(width):
            same &= table.states[row, column] == state[column]
        if same:
            break
        slot = (slot + 1) & last
    return int(slot)


@kernel
def add_row(table: Table, slot: int, state: Floats) -> int:
    row = table.count
    for column in range(table.states.shape[1]):
        table.states[row, column] = state[column]
    table.slots[slot] = row
    table.count = row + 1
    return row


@kernel
def _find_all(table: Table, states: Floats, add: bool, rows: Ints) -> None:
    for index in range(len(states)):
        slot = find_slot(table, states[index])
        if add and table.slots[slot] == ABSENT:
            add_row(table, slot, states[index])
        rows[index] = table.slots[slot]
