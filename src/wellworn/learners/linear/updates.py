"""Temporal-difference updates of linear weights. A table is the case of one active row."""

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import FixedFloat, FixedInt, IntVector, Struct, Vector

TRACE_CUTOFF = 0.01


class Rates(Struct):
    """Each weight's step size shrinks as the sign of its error keeps changing (Kesten, 1958).

    So it stays large while a value moves steadily, as in a deterministic task, and averages away noise.
    """

    first: FixedFloat
    least: FixedFloat
    patience: FixedFloat  # the number of sign changes that halves the step size
    history: Vector  # for each weight: 0 if never updated, else the last error's sign times (1 + changes)


class Traces(Struct):
    """Replacing eligibility traces, as a list of those above the cutoff."""

    count: int
    decay: FixedFloat  # lambda
    shared: float  # the share of each update that goes to all of a row's choices alike
    choices: FixedInt
    cells: IntVector  # indices into the flattened weights
    levels: Vector
    rates: Vector
    places: IntVector  # for each weight: its place in the list, or -1

    def __init__(self, decay: float, tilings: int, choices: int) -> None:
        super().__init__(decay=decay, choices=choices, places=np.zeros(0))
        capacity = 1024 * tilings
        self.cells, self.levels, self.rates = np.zeros(capacity), np.zeros(capacity), np.zeros(capacity)

    def clear(self) -> None:
        self.places[self.cells[: self.count]], self.count = -1, 0


@inlined
def linear_value(weights: Floats, rows: Ints, choice: int) -> float:
    total = 0.0
    for row in rows:
        total += weights[np.uint64(row), np.uint64(choice)]
    return total


@inlined
def step_size(rates: Rates, cell: int, error: float) -> float:
    past = rates.history[np.uint64(cell)]
    seen = max(abs(past), 1.0) + (past * error < 0.0)
    rates.history[np.uint64(cell)] = np.copysign(seen, error)
    return max(rates.least, rates.first * rates.patience / (rates.patience + seen - 1.0))


@inlined
def nudge(weights: Floats, rates: Rates, row: int, choice: int, error: float) -> None:
    weights[np.uint64(row), np.uint64(choice)] += (
        step_size(rates, row * weights.shape[1] + choice, error) * error
    )


@kernel
def mark(
    traces: Traces, weights: Floats, rates: Rates, rows: Ints, choice: int, error: float, own: float
) -> None:
    """Make `choice` fully eligible, and apply `own`, the part of its `error` that `spread` will not."""
    for row in rows:
        cell = row * weights.shape[1] + choice
        rate = step_size(rates, cell, error)
        weights[row, choice] += rate * own
        place = traces.places[cell]
        if place < 0:
            if traces.count == len(traces.cells):
                _fade(traces, 0.5)
            place = traces.places[cell] = traces.count
            traces.cells[place] = cell
            traces.count += 1
        traces.levels[place], traces.rates[place] = 1.0, rate


@kernel
def _fade(traces: Traces, factor: float) -> None:
    """Make room in a full list, which only a lambda and a gamma near 1 can fill."""
    while traces.count == len(traces.cells):
        spread(traces, traces.levels, 0.0, factor)


@kernel
def spread(traces: Traces, flat_weights: Floats, error: float, decay: float) -> None:
    """Pass the error to every eligible weight, then decay the traces."""
    cells, levels, rates, places = traces.cells, traces.levels, traces.rates, traces.places
    place, count, shared = np.uint64(0), np.uint64(traces.count), traces.shared
    while place < count:
        cell = np.uint64(cells[place])
        if error != 0.0:
            change = error * rates[place] * levels[place]
            flat_weights[cell] += change * (1.0 - shared)
            if shared:
                first = cell - cell % np.uint64(traces.choices)
                for other in range(first, first + np.uint64(traces.choices)):
                    flat_weights[other] += change * shared
        levels[place] *= decay
        if levels[place] < TRACE_CUTOFF:
            count -= np.uint64(1)
            cells[place], levels[place], rates[place] = cells[count], levels[count], rates[count]
            places[np.uint64(cells[place])] = place
            places[cell] = -1
        else:
            place += np.uint64(1)
    traces.count = int(count)
