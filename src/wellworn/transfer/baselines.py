"""The simple recipes: start from earlier values (`last`, `mean`, `max`), or reuse policies (`prq`)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.core.solution import Solution
from wellworn.errors import fraction
from wellworn.learners.linear.core import Agent
from wellworn.learners.linear.optimism import expect_rewards
from wellworn.library import Task
from wellworn.policies.table import Table
from wellworn.transfer.method import Method, weights_in


def table_states(solutions: list[Solution], width: int) -> Floats:
    """The rows of those tasks that used a table."""
    tables = [solution.policy.coder for solution in solutions]
    return np.vstack([np.empty((0, width)), *(x.states[: x.count] for x in tables if isinstance(x, Table))])


@dataclass
class Mean(Method):
    """Start from the mean of all earlier tasks' values, over those that know the state."""

    reuses: ClassVar[bool] = True

    def tasks(self) -> list[Task]:
        return self.library.tasks

    def combine(self, values: Floats, known: Array) -> Floats:
        """(tasks, n, actions) and (tasks, n, 1) to (n, actions)."""
        return np.asarray((values * known).sum(axis=0) / np.maximum(known.sum(axis=0), 1))

    def start(self, agent: Agent) -> None:
        tasks = self.tasks()
        self.sources = {task.name: 1 / len(tasks) for task in tasks}
        solutions = [task.solution for task in tasks]
        agent.optimistic = False
        expect_rewards(agent, *(solution.samples for solution in solutions))

        def first_values(states: Floats) -> Floats:
            policies = [solution.policy for solution in solutions]
            known = np.array([policy.knows(states) for policy in policies])[:, :, None]
            return self.combine(np.array([policy.values(states) for policy in policies]), known)

        if agent.tiled:
            agent.start_tiles_from(self.tile_weights(agent, solutions))
        else:
            agent.start_table_from(first_values, table_states(solutions, len(agent.lowest)))

    def tile_weights(self, agent: Agent, solutions: list[Solution]) -> Floats:
        return np.asarray(sum(weights_in(agent.tiles, solution) for solution in solutions)) / len(solutions)


@dataclass
class Last(Mean):
    """Start from the latest task's values."""

    def tasks(self) -> list[Task]:
        return self.library.latest(1)


@dataclass
class Max(Mean):
    """Start from the highest value that any earlier task gave (MaxQInit; Abel and others, 2018)."""

    def combine(self, values: Floats, known: Array) -> Floats:
        return np.where(known.any(axis=0), np.where(known, values, -np.inf).max(axis=0), 0.0)

    def tile_weights(self, agent: Agent, solutions: list[Solution]) -> Floats:
        # A maximum of sums is no sum of weights, so fit it, as a correction to the mean.
        mean = super().tile_weights(agent, solutions)
        states = np.vstack([solution.states[:: len(solutions) // 10 + 1] for solution in solutions])
        highest = np.max([solution.policy.values(states) for solution in solutions], axis=0)
        return mean + agent.tiles.fit(states, highest - agent.tiles.sums(mean, states))


@dataclass
class PolicyReuse(Method):
    """PRQ-learning (Fernández and Veloso, 2006). Each episode follows one earlier policy, or the learner's
    own, drawn by a softmax of the returns that each has earned, which sharpens with every episode."""

    reuses: ClassVar[bool] = True
    follow_decay: float = 0.95  # the chance of following falls by this factor at each step
    sharpening: float = 0.05

    def start(self, agent: Agent) -> None:
        tasks = self.library.shortlist()
        self._names, solutions = [task.name for task in tasks], [task.solution for task in tasks]
        if agent.tiled:
            agent.guides = np.array([weights_in(agent.tiles, solution) for solution in solutions])
        else:
            states = table_states(solutions, len(agent.lowest))
            agent.guide_table_by([solution.policy.scores for solution in solutions], states)
        agent.follow_decay = fraction("follow_decay", self.follow_decay)
        self._sharpening = fraction("sharpening", self.sharpening)
        self._totals, self._counts = np.zeros((2, len(tasks) + 1))
        self._range = np.inf, -np.inf
        self._draw(agent)

    def revise(self, agent: Agent) -> None:
        earned = agent.buffer.returns[-1]
        self._totals[self._followed] += earned
        self._counts[self._followed] += 1
        self._range = min(self._range[0], earned), max(self._range[1], earned)
        shares = self._counts[:-1] / self._counts.sum()
        self.sources = {name: float(share) for name, share in zip(self._names, shares, strict=True) if share}
        self._draw(agent)

    def _draw(self, agent: Agent) -> None:
        # The paper's returns lie between 0 and 1, so scale ours to that. An untried policy counts as best.
        low, high = self._range
        gains = np.ones(len(self._counts))
        if high > low:
            gains = np.where(
                self._counts, (self._totals / np.maximum(self._counts, 1) - low) / (high - low), 1.0
            )
        chances = np.exp(self._sharpening * agent.buffer.episodes * len(gains) * (gains - gains.max()))
        self._followed = int(self.random.choice(len(gains), p=chances / chances.sum()))
        own = self._followed == len(self._names)
        agent.guide, agent.follow_first = (0, 0.0) if own else (self._followed, 1.0)
        self.wake_episode = agent.buffer.episodes + 1
