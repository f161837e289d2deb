"""What one step can change in a plan, ahead of the sweeps."""

from wellworn.kernels.jit import kernel
from wellworn.learners.sweeping.model import (
    ARRIVAL_DISCOUNT,
    ARRIVAL_REWARD,
    CHOICE,
    ENTERED,
    NEXT_IN,
    NONE,
    ORIGIN,
    TRIES,
)
from wellworn.learners.sweeping.outlook import price
from wellworn.learners.sweeping.plan import queue
from wellworn.learners.sweeping.planner import Planner
from wellworn.learners.sweeping.pooling import REACHED, is_belied, pool_pair

WORK_PER_STEP, WORK_PER_NEWS = 16, 1500  # edges that sweeps may pass


@kernel
def estimate(planner: Planner, row: int, choice: int) -> None:
    model, plan, tries = planner.model, planner.plan, int(planner.model.pairs[row, choice, TRIES])
    contradicted = pool_pair(model, planner.pool, row, choice)
    planner.pool.surprises += contradicted and tries & (tries - 1) == 0  # once for each doubling
    price(model, plan, planner.outlook, row, choice)
    queue(model, plan, row)
    plan.work += WORK_PER_NEWS // max(tries, 1)


@kernel
def enter(planner: Planner, row: int, how: float) -> None:
    planner.model.visits[row, ENTERED] = how
    if planner.outlook.searching:
        for choice in range(planner.model.choices):
            price(planner.model, planner.plan, planner.outlook, row, choice)
        queue(planner.model, planner.plan, row)


@kernel
def reach(planner: Planner, row: int, reward: float, discount: float) -> None:
    """One arrival shows whether entering this row ends the episode: tell the sources' other ways in."""
    model = planner.model
    model.visits[row, ARRIVAL_REWARD], model.visits[row, ARRIVAL_DISCOUNT] = reward, discount
    enter(planner, row, REACHED)
    edge = model.first_in[row]
    while edge != NONE:
        if edge < len(planner.pool.tallies) and is_belied(model, planner.pool, edge):
            estimate(planner, model.links[edge, ORIGIN], model.links[edge, CHOICE])
            planner.due_step = 0
        edge = model.links[edge, NEXT_IN]
