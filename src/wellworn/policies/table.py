"""States to rows of a table. A row is made at a state's first visit, so memory follows what was seen."""

import math

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import FixedBool, IntVector, Matrix, Struct, Vector, grown
from wellworn.spaces.observations import Observations

MAX_DIRECT = 2**18
ABSENT = -1


class Table(Struct):
    """A small discrete space has a slot for each state; any other is hashed, with linear probing."""

    states: Matrix  # (capacity, width), of which the first `count` are rows
    count: int
    slots: IntVector  # the row in each slot, or ABSENT
    hashed: FixedBool
    low: Vector
    strides: IntVector

    def __init__(self, observations: Observations) -> None:
        sizes = observations.high - observations.low + 1
        hashed = not observations.discrete.all() or math.prod(sizes.tolist()) > MAX_DIRECT
        super().__init__(states=np.zeros((0, observations.width)), hashed=hashed, low=observations.low)
        if not hashed:
            self.strides = np.cumprod([1, *sizes[:-1]])
            self.slots = np.full(int(sizes.prod()), ABSENT)
        self.reserve(1)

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
