"""Solving a whole model at once, for when it has changed too much for sweeps to catch up."""

import numpy as np

from wellworn.arrays import Array, Ints
from wellworn.kernels.jit import inlined, kernel
from wellworn.learners.sweeping.heap import pop, push
from wellworn.learners.sweeping.model import (
    CHOICE,
    DISCOUNT,
    NEXT_IN,
    NONE,
    ORIGIN,
    PRECISION,
    REWARD,
    Model,
    back_up,
    best_value,
    refresh,
)

MAX_SWEEPS = 1000


def endless_value(reward: float, discount: float) -> float:
    """What it is worth to go on for ever at this reward, or 0 if that is less."""
    return min(0.0, reward) / max(1 - discount, 1 / MAX_SWEEPS)


def solve(model: Model, rows: int) -> None:
    """Value iteration on the first `rows` rows, best rows first, in bursts short enough for Ctrl-C."""
    tallies = model.tallies[: model.count]
    if model.count:
        # From below, values settle as fast as news can travel. From above, they creep down in loops.
        model.swept[:rows] = endless_value(np.median(tallies[:, REWARD]), tallies[:, DISCOUNT].max())
    order = np.empty(rows, np.int64)
    _best_first(model, order, np.zeros(rows, bool))
    burst = max(1, 10**7 // (model.count + model.q[:rows].size + 1))
    for done in range(0, MAX_SWEEPS, burst):
        if _iterate(model, order, min(burst, MAX_SWEEPS - done)):
            break
    refresh(model, rows)


@inlined
def _backed_up(model: Model, row: int) -> float:
    for choice in range(model.q.shape[1]):
        back_up(model, row, choice)
    return best_value(model.q, model.allowed, row)


@kernel
def _best_first(model: Model, order: Ints, done: Array) -> None:
    """Fix each row's value once, highest first, as Dijkstra's algorithm does. With certain outcomes and
    steps that cost, that is the whole solution. Otherwise it leaves a good `order` to iterate in."""
    heap, links = model.heap, model.links
    while heap.size:
        pop(heap)
    for row in range(len(order)):
        push(heap, row, _backed_up(model, row))
    for place in range(len(order)):
        row = order[place] = pop(heap)
        model.swept[row], done[row] = best_value(model.q, model.allowed, row), True
        edge = model.first_in[row]
        while edge != NONE:
            origin = links[edge, ORIGIN]
            if not done[origin]:
                back_up(model, origin, links[edge, CHOICE])
                push(heap, origin, best_value(model.q, model.allowed, origin))
            edge = links[edge, NEXT_IN]


@kernel
def _iterate(model: Model, order: Ints, sweeps: int) -> bool:
    """Gauss-Seidel sweeps. True once the values have stopped moving."""
    for _ in range(sweeps):
        largest_change = largest = 0.0
        for row in order:
            value = _backed_up(model, row)
            largest_change, largest = (
                max(largest_change, abs(value - model.swept[row])),
                max(largest, abs(value)),
            )
            model.swept[row] = value
        if largest_change <= PRECISION * largest:
            return True
    return False
