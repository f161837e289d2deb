"""`lvq`: prototypes pooled over the earlier tasks say what a new state is worth, and which action suits it.

Action preferences alone do nothing for an optimistic learner, which tries every action anyway. The gain
comes from the value estimate: untried actions far from the goal stop looking better than a known way to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.core.events import Kind
from wellworn.core.labels import accepted_actions, acted_states, open_scores
from wellworn.core.protocols import HeadStart, Method, Problem, Review, Shelf, Values
from wellworn.core.run import Run
from wellworn.core.solution import Solution, Source
from wellworn.errors import whole_number
from wellworn.library.borrowing import points_of
from wellworn.policies.table import TablePolicy
from wellworn.skills.prototypes.examples import Examples
from wellworn.skills.prototypes.grlvq import pool_prototypes
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.spaces.features import Features
from wellworn.transfer.promise import Promise

POOLED_STATES, PROTOTYPES = 3600, 24
PREFERENCE = 2.0  # a mean advantage is blurred by the states where another action is best, so it counts twice
TREND_RIDGE, LOCAL_RIDGE = 3.0, 30.0  # in states, on standardised features
FOLLOW_DECAY = 0.97  # for each episode


@dataclass(frozen=True, eq=False)
class PooledPrototypes:
    """Call it with (n, width) states for (n, actions) values, which are NaN where a state has no features.

    Within each prototype's cell, the state's value is linear in the features and the advantages are fixed.
    """

    features: Features
    prototypes: Prototypes
    shares: Floats  # (M, actions): how often each action was accepted
    advantages: Floats  # (M, actions), at most 0
    slopes: Floats  # (M, d)
    levels: Floats  # (M,)
    bottom: float
    top: float

    def __call__(self, states: Floats) -> Floats:
        points = self.features(states)
        winners = self.prototypes.winners(points)
        values = ((points * self.slopes[winners]).sum(axis=1) + self.levels[winners]).clip(
            self.bottom, self.top
        )
        return np.asarray(values[:, None] + PREFERENCE * self.advantages[winners])

    def preferences(self, states: Floats) -> Floats:
        return self.shares[self.prototypes.winners(self.features(states))]


def pooled_prototypes(
    solutions: Sequence[Solution], features: Features, orders: Sequence[Ints] = (), count: int = PROTOTYPES
) -> PooledPrototypes | None:
    """Up to `count` prototypes, or None. `orders` give each task's action for each of the new task's."""
    parts = [_examples(solution, features, POOLED_STATES // len(solutions)) for solution in solutions]
    for index, order in enumerate(orders):
        parts[index] = parts[index][0], parts[index][1][:, order], parts[index][2][:, order]
    if not any(len(part[0]) for part in parts):
        return None
    points, scores, accepted = (np.concatenate(column) for column in zip(*parts, strict=True))
    prototypes, shares = pool_prototypes(Examples(points, accepted), count)
    winners, values = prototypes.winners(points), scores.max(axis=1)
    cells = [winners == index for index in range(len(prototypes))]
    advantages = np.array([scores[cell].mean(axis=0) for cell in cells])
    advantages -= advantages.max(axis=1, keepdims=True)
    slopes, levels = _local_planes(points, values, winners)
    top = max(0.0, float(values.max()))
    return PooledPrototypes(features, prototypes, shares, advantages, slopes, levels, values.min(), top)


def _examples(solution: Solution, features: Features, most: int) -> tuple[Floats, Floats, Array]:
    """One source's points, with their action values and accepted actions."""
    states = acted_states(solution, most)
    points = points_of(solution, features, states)
    placed = ~np.isnan(points).any(axis=1)
    return points[placed], open_scores(solution, states)[placed], accepted_actions(solution, states)[placed]


def _local_planes(points: Floats, values: Floats, winners: Ints) -> tuple[Floats, Floats]:
    """Each cell's slopes and level: a trend that all cells share, plus a cautious correction of its own."""
    scale = (points - points[0]).std(axis=0)
    scale[scale == 0] = np.inf
    cells = [winners == index for index in range(winners.max() + 1)]
    centres = np.array([points[cell].mean(axis=0) for cell in cells])
    means = np.array([values[cell].mean() for cell in cells])
    inputs, targets = (points - centres[winners]) / scale, values - means[winners]
    trend = _ridge(inputs, targets, TREND_RIDGE)
    errors = targets - inputs @ trend
    slopes = np.array([trend + _ridge(inputs[cell], errors[cell], LOCAL_RIDGE) for cell in cells]) / scale
    return slopes, means - (slopes * centres).sum(axis=1)


def _ridge(inputs: Floats, targets: Floats, penalty: float) -> Floats:
    if len(inputs) < inputs.shape[1]:
        return np.asarray(
            inputs.T @ np.linalg.solve(inputs @ inputs.T + penalty * np.eye(len(inputs)), targets)
        )
    gram = inputs.T @ inputs + penalty * np.eye(inputs.shape[1])
    return np.asarray(np.linalg.solve(gram, inputs.T @ targets), float)


@dataclass
class Lvq(Method):
    """Start from the pooled prototypes' values."""

    name: ClassVar[str] = "lvq"
    explores = True

    prototypes: int = PROTOTYPES

    def __post_init__(self) -> None:
        whole_number("prototypes", self.prototypes, 1)
        self._pooled: PooledPrototypes | None = None

    def choose_sources(self, shelf: Shelf, problem: Problem, random: np.random.Generator) -> list[Source]:
        listed = shelf.shortlist()
        sources = [source for source in listed if source.solution.episodes["success"].any()]
        self._pooled = pooled_prototypes(
            [x.solution for x in sources], problem.features, count=self.prototypes
        )
        if listed and not self._pooled:
            text = "No earlier task had a successful episode, so there was nothing to pool."
            problem.note(Kind.NOTHING_TO_REUSE, text, timed=False)
        return sources if self._pooled else []

    def start(self, learner: HeadStart, sources: list[Source], problem: Problem) -> Review:
        assert self._pooled
        problem.shares = {source.name: 1 / len(sources) for source in sources}
        states = np.vstack([acted_states(x.solution, POOLED_STATES // len(sources)) for x in sources])
        learner.set_values(Values(self._pooled, states if learner.kind == "tiles" else states[:1]))
        self._promise, self._following = Promise(sources, problem), float(learner.kind == "tiles")
        self._look = self._promise.review(problem)
        if self._following:
            # Tiles share each error widely, which soon wipes out small preferences. So follow them at first.
            learner.set_guides([Values(self._pooled.preferences, states)])
        return self.review(learner, problem)

    def review(self, learner: HeadStart, problem: Problem) -> Review:
        episodes = problem.buffer.episodes
        if episodes >= self._look.episode:
            self._look = self._promise.review(problem)
        if not self._following:
            return self._look
        self._following *= FOLLOW_DECAY * (self._following > 0.01)
        learner.follow(0, self._following)
        return Review(episode=episodes + 1)

    def finish(self, run: Run) -> None:
        """A table has no answer for the states that it never saw, and the prototypes have one."""
        if run.sources and self._pooled and isinstance(run.policy, TablePolicy):
            run.policy = replace(run.policy, fallback=self._pooled.prototypes)
