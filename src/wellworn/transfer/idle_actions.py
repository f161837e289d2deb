"""`auto`'s last resort on a table: stop trying, in every new state, the actions that never did anything."""

from dataclasses import dataclass, field

import numpy as np

from wellworn.arrays import Array, Ints
from wellworn.learners.linear.core import NEVER, SWEEPING, Agent
from wellworn.learners.sweeping.model import Edges
from wellworn.library import Task
from wellworn.transfer.method import Method

CONVINCING = 4  # states in which an action did nothing
EXPIRY = 30  # steps for each known state and action


def _idle(edges: Edges, actions: int) -> Array:
    """The actions that were tried in several states, and only ever stayed put without a reward."""
    edges = edges[edges.counts > 0]
    acted = (edges.origins != edges.targets) | (edges.discounts == 0) | (edges.rewards > 0)
    tries: Ints = np.bincount(edges.choices, minlength=actions)
    return (tries >= CONVINCING) & ~np.isin(np.arange(actions), edges.choices[acted])


@dataclass
class IdleActions(Method):
    """Earlier tasks tell how many actions are idle throughout. The new task's first steps tell which."""

    tasks: list[Task] = field(default_factory=list)

    def start(self, agent: Agent) -> None:
        models = [task.solution.edges for task in self.tasks if task.solution.edges is not None]
        self.count = min((int(_idle(edges, agent.actions).sum()) for edges in models), default=0)
        if self.count and agent.learner == SWEEPING:
            self.wake_step = agent.buffer.steps + agent.actions

    def revise(self, agent: Agent) -> None:
        steps, expiry = agent.buffer.steps, EXPIRY * agent.table.count * agent.actions
        if self.sources:
            self.wake_step = expiry
            if steps >= expiry:
                self.note(agent, "the idle actions were given their turn again")
                self.wake_step = NEVER
                agent.start_table_from(None)
            return
        idle = _idle(agent.model.edges(), agent.actions)
        self.wake_step = steps + max(agent.actions, steps // 32)
        if idle.sum() == self.count:
            self.sources, self.wake_step = {task.name: 1 / len(self.tasks) for task in self.tasks}, expiry
            self.note(agent, f"actions {np.flatnonzero(idle).tolist()} were set aside as idle")
            agent.start_table_from(lambda states: np.tile(np.where(idle, -1e100, 0.0), (len(states), 1)))
