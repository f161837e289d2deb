"""Values on a model, and prioritised sweeping to keep them current.

Whatever a plan assumes of the unknown, a pair is worth its `base` plus its edges' `flows` times their
targets' values. Sweeps use small backups (van Seijen and Sutton, 2013): a change in one state's value
reaches each predecessor through a single edge.
"""

import math

import numpy as np

from wellworn.arrays import grown
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import FixedFloat, Matrix, Struct, Vector
from wellworn.learners.sweeping.heap import Heap, pop, push
from wellworn.learners.sweeping.model import CHOICE, NEXT_IN, NEXT_OUT, NONE, ORIGIN, TARGET, Model

MAX_WORK = 20_000  # edges that the sweeps of one step may pass


class Plan(Struct):
    base: Matrix  # (rows, choices)
    flows: Vector  # for each edge
    q: Matrix
    values: Vector  # each row's, as its predecessors last heard it
    heap: Heap
    work: int  # edges that sweeps may still pass
    precision: FixedFloat  # a smaller change in value is not passed on

    def __init__(self, choices: int) -> None:
        heap = Heap(rows=np.zeros(0), priorities=np.zeros(0), places=np.zeros(0))
        super().__init__(heap=heap, flows=np.zeros(0), values=np.zeros(0))
        self.base, self.q = np.zeros((2, 0, choices))

    def fit(self, model: Model) -> None:
        """Make room for all that the model has room for."""
        if len(self.flows) < len(model.links):
            self.flows = grown(self.flows, len(model.links))
        if len(self.values) < (rows := len(model.pairs)):
            self.base, self.q, self.values = (grown(x, rows) for x in (self.base, self.q, self.values))
            for name in "rows", "priorities", "places":
                setattr(self.heap, name, grown(getattr(self.heap, name), rows, NONE))


@inlined
def best_value(model: Model, plan: Plan, row: int) -> float:
    best = -math.inf
    for choice in range(model.choices):
        best = max(best, plan.q[row, choice] if model.allowed[row, choice] else -math.inf)
    return best if best > -math.inf else 0.0


@inlined
def back_up(model: Model, plan: Plan, row: int, choice: int) -> None:
    value, edge = plan.base[row, choice], model.first_out[row, choice]
    while edge != NONE:
        value += plan.flows[np.uint64(edge)] * plan.values[np.uint64(model.links[np.uint64(edge), TARGET])]
        edge = model.links[np.uint64(edge), NEXT_OUT]
    plan.q[row, choice] = value


@inlined
def queue(model: Model, plan: Plan, row: int) -> None:
    change = abs(best_value(model, plan, row) - plan.values[row])
    if change > plan.precision:
        push(plan.heap, row, change)


@kernel
def sweep(model: Model, plan: Plan) -> None:
    """Prioritised sweeping (Moore and Atkeson, 1993): pass on the largest changes first."""
    links, plan.work = model.links, min(plan.work, MAX_WORK)
    while plan.heap.size and plan.work > 0:
        row = pop(plan.heap)
        change = best_value(model, plan, row) - plan.values[row]
        plan.values[row] += change
        edge = model.first_in[row]
        while edge != NONE:
            if plan.flows[edge]:
                plan.q[links[edge, ORIGIN], links[edge, CHOICE]] += plan.flows[edge] * change
                queue(model, plan, links[edge, ORIGIN])
            plan.work -= 1
            edge = links[edge, NEXT_IN]
