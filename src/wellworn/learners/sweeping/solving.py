"""Solving a whole plan at once, for when it has changed too much for sweeps to catch up."""

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.kernels.jit import inlined, kernel
from wellworn.learners.sweeping.heap import pop, push
from wellworn.learners.sweeping.model import CHOICE, NEXT_IN, NONE, ORIGIN, Model
from wellworn.learners.sweeping.plan import Plan, back_up, best_value, queue

WARM_SWEEPS = 3


@inlined
def _backed_up(model: Model, plan: Plan, row: int) -> float:
    for choice in range(model.choices):
        if model.allowed[row, choice]:
            back_up(model, plan, row, choice)
    return best_value(model, plan, row)


@kernel
def solve(model: Model, plan: Plan, rows: int, gamma: float, sweeps: int, branching: bool) -> None:
    """Value iteration from the values that the plan has. What is left after `sweeps` stays in its queue."""
    while plan.heap.size:
        pop(plan.heap)
    order = np.empty(rows, np.int64)
    for row in range(rows):
        push(plan.heap, row, plan.values[row])
    for place in range(rows):
        order[place] = pop(plan.heap)
    changes = np.zeros(rows)
    if not _iterate(model, plan, order, changes, WARM_SWEEPS, gamma):
        # From below, values settle as fast as news can travel. From above, they creep down in loops.
        fall = changes.min()
        if not branching and fall < 0.0:
            lowest = _least_gain(model, plan, rows) / (1.0 - gamma)
            for row in range(rows):
                plan.values[row] = max(plan.values[row] + fall / (1.0 - gamma), lowest)
            _best_first(model, plan, order)
        _iterate(model, plan, order, changes, sweeps, gamma)
    for row in range(rows):
        for choice in range(model.choices):
            back_up(model, plan, row, choice)
        queue(model, plan, row)


@inlined
def _least_gain(model: Model, plan: Plan, rows: int) -> float:
    """What a step can be sure of in any row, or 0 if that is less."""
    least = 0.0
    for row in range(rows):
        best = -np.inf
        for choice in range(model.choices):
            best = max(best, plan.base[row, choice] if model.allowed[row, choice] else -np.inf)
        least = min(least, best)
    return least


@kernel
def _best_first(model: Model, plan: Plan, order: Ints) -> None:
    """Fix each row's value once, highest first, as Dijkstra's algorithm does. With certain outcomes and
    steps that cost, that is the whole solution. Otherwise it leaves a good `order` to iterate in."""
    heap, links = plan.heap, model.links
    for row in range(len(order)):
        push(heap, row, _backed_up(model, plan, row))
    for place in range(len(order)):
        row = order[place] = pop(heap)
        plan.values[row] = best_value(model, plan, row)
        edge = model.first_in[row]
        while edge != NONE:
            origin = links[edge, ORIGIN]
            if heap.places[origin] >= 0:
                back_up(model, plan, origin, links[edge, CHOICE])
                push(heap, origin, best_value(model, plan, origin))
            edge = links[edge, NEXT_IN]


@kernel
def _iterate(model: Model, plan: Plan, order: Ints, changes: Floats, sweeps: int, gamma: float) -> bool:
    """Gauss-Seidel sweeps. True once the values have stopped moving.

    When a sweep's changes are just the last one's in proportion, the rest of that series is added at once
    (Aitken, 1926).
    """
    before = 0.0
    for _ in range(sweeps):
        largest = now = both = 0.0
        for row in order:
            change = _backed_up(model, plan, row) - plan.values[row]
            plan.values[row] += change
            largest, now, both = max(largest, abs(change)), now + change**2, both + change * changes[row]
            changes[row] = change
        if largest <= plan.precision:
            return True
        ratio = both / before if before else 0.0
        before = now
        if 0.5 < ratio < 1.0 and now - ratio * both < now * (1.0 - ratio) ** 2:
            ratio, before = min(ratio, gamma), 0.0
            for row in order:
                plan.values[row] += changes[row] * ratio / (1.0 - ratio)
    return False
