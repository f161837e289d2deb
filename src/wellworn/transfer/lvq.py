"""`lvq`: prototypes pooled over the earlier tasks say what a new state is worth, and which action suits it.

Action preferences alone do nothing for an optimistic learner, which tries every action anyway. The gain
comes from the value estimate: untried actions far from the goal stop looking better than a known way to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.compiled import TERMINATED
from wellworn.core.experience import Transitions
from wellworn.core.labels import accepted_actions, acted_states, open_scores
from wellworn.core.replay import FLAGS
from wellworn.core.run import Run
from wellworn.core.solution import Solution
from wellworn.errors import whole_number
from wellworn.learners.drivers import replay
from wellworn.learners.linear.core import NEVER, SWEEPING, Agent
from wellworn.learners.linear.optimism import expect_rewards
from wellworn.skills.prototypes.examples import Examples
from wellworn.skills.prototypes.grlvq import pool_prototypes
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.spaces.features import Features
from wellworn.transfer.method import Method

POOLED_STATES = 3600
PREFERENCE = 2.0  # a mean advantage is blurred by the states where another action is best, so it counts twice
TREND_RIDGE, LOCAL_RIDGE = 3.0, 30.0  # in states, on standardised features
PATIENCE = 20  # with the first episode, in lengths of the sources' late successes
# After so many steps for each known state and action, the prior keeps this share of its weight.
FADING = ((2, 0.75), (5, 0.5), (10, 0.25), (15, 0.0))
FOLLOW_DECAY, FOLLOW_SETBACK = 0.97, 0.5


@dataclass(frozen=True, eq=False)
class PooledPrior:
    """Call it with (n, width) states for (n, actions) offsets from the highest value, `top`.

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
    usual: float  # the mean value

    def __call__(self, states: Floats) -> Floats:
        points = self.features(states)
        winners = self.prototypes.winners(points)
        offsets = (self._values(points, winners) - self.top)[:, None] + PREFERENCE * self.advantages[winners]
        return np.fmin(offsets, 0.0)  # a state with no features yet is NaN, and gets 0

    def _values(self, points: Floats, winners: Ints) -> Floats:
        values = (points * self.slopes[winners]).sum(axis=1) + self.levels[winners]
        return np.asarray(np.minimum(np.maximum(values, self.bottom), self.top))

    def refuted_by(self, steps: Transitions) -> bool:
        """Whether most good endings among these steps came from states that the prior thinks poor."""
        # Only good endings count: a state's value describes its best action, and not a step off a cliff.
        points = self.features(steps.states[steps.terminated & (steps.rewards > self.usual)])
        foretold = self._values(points, self.prototypes.winners(points))
        return bool((foretold < self.usual).sum() > len(foretold) / 2)


def pooled_prior(solutions: Sequence[Solution], features: Features, count: int = 24) -> PooledPrior | None:
    """A prior of up to `count` prototypes, in the sources' reward units. None if no source succeeded."""
    solved = [solution for solution in solutions if solution.episodes["success"].any()]
    parts = [_lessons(solution, features, POOLED_STATES // len(solved)) for solution in solved]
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
    return PooledPrior(
        features, prototypes, shares, advantages, slopes, levels, values.min(), top, values.mean()
    )


def _lessons(solution: Solution, features: Features, most: int) -> tuple[Floats, Floats, Array]:
    """One source's points, with their action values and accepted actions."""
    states = acted_states(solution, most)
    points = features(states)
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
    """Start from the pooled prior, and let go of it when the new task speaks against it."""

    reuses: ClassVar[bool] = True
    prototypes: int = 24

    def __post_init__(self) -> None:
        self.prior: PooledPrior | None = None
        self._solutions: list[Solution] = []
        self._weight, self._pooled, self._confirmed = 1.0, False, False
        whole_number("prototypes", self.prototypes, 1)

    def sources_(self) -> dict[str, Solution]:
        return {task.name: task.solution for task in self.library.shortlist()}

    def _pool(self) -> None:
        sources_ = {name: x for name, x in self.sources_().items() if x.episodes["success"].any()}
        self._solutions, self._pooled = list(sources_.values()), True
        self.prior = self._fallback = pooled_prior(self._solutions, self.features, self.prototypes)
        if self.prior:
            self.sources = dict.fromkeys(sources_, 1 / len(sources_))
        else:
            self.notes.append("No earlier task had a successful episode, so there was nothing to pool.")

    def start(self, agent: Agent) -> None:
        if not self._pooled:
            self._pool()
        if self.prior is None:
            return
        expect_rewards(agent, *(solution.samples for solution in self._solutions))
        self.wake_episode, self.wake_step = agent.buffer.episodes + 1, NEVER
        if agent.tiled:
            self._start_tiles(agent, self.prior)
        else:
            self._start_table(agent, self.prior, self._weight)
            self.wake_step = agent.buffer.steps + PATIENCE * self._longest_success()

    def _longest_success(self) -> int:
        episodes = [solution.episodes for solution in self._solutions]
        return max(int(rows["steps"][rows["success"]][-20:].max()) for rows in episodes)

    def _start_table(self, agent: Agent, prior: PooledPrior, weight: float) -> None:
        # An `initial_value` is a guess at what the prior knows better, so the two must not add up.
        shift = 0.0 if agent.settings.initial_value is None else prior.top - agent.hope
        agent.start_table_from(lambda states: weight * (prior(states) + shift))

    def _start_tiles(self, agent: Agent, prior: PooledPrior) -> None:
        most = POOLED_STATES // len(self._solutions)
        states = np.vstack([acted_states(solution, most) for solution in self._solutions])
        agent.start_tiles_from(agent.tiles.fit(states, prior(states) + max(0.0, prior.top - agent.hope)))
        # Tiles share each error widely, which soon wipes out small preferences. So follow them at first.
        shares = prior.shares[prior.prototypes.winners(self.features(states))]
        agent.guides = agent.tiles.fit(states, shares)[None]
        agent.follow_first = agent.follow_decay = 1.0

    def revise(self, agent: Agent) -> None:
        assert self.prior
        buffer, self.wake_step = agent.buffer, NEVER
        if agent.tiled:
            self._follow_less(agent)
            return
        self.wake_episode = buffer.episodes + 1 + buffer.episodes // 4
        if not buffer.episodes:
            self._give_up(agent, "the first episode took far longer than it foretold")
        elif self.prior.refuted_by(buffer.transitions(last=5000)):
            self._give_up(agent, "it misjudged where episodes end")
        elif agent.learner == SWEEPING:
            self._fade(agent, self.prior)

    def _fade(self, agent: Agent, prior: PooledPrior) -> None:
        """A prior that is a little too low hides some shortcuts, and a greedy learner would never look."""
        tries = agent.buffer.steps / (agent.used_rows * agent.actions)
        weight = min([self._weight, *(weight for after, weight in FADING if tries > after)])
        if not weight:
            self._drop(agent)
        elif weight < self._weight:
            self._start_table(agent, prior, weight)
        self._weight = weight

    def _give_up(self, agent: Agent, reason: str) -> None:
        self.notes.append(f"The pooled prior was dropped at step {agent.buffer.steps:,}: {reason}.")
        self.sources = {}
        self._drop(agent)

    def _drop(self, agent: Agent) -> None:
        self.prior, self.wake_episode = None, NEVER
        if agent.tiled:
            agent.start_tiles_from(None)
        else:
            agent.start_table_from(None)
        if agent.learner != SWEEPING:  # a model keeps what was learnt; values must learn it again
            agent.rates.history[:] = 0
            replay(agent)

    def _follow_less(self, agent: Agent) -> None:
        """Less with each episode, and much less after one that did not end as the sources' successes did."""
        terminated = int(agent.buffer.latest[FLAGS]) & TERMINATED > 0
        familiar = any(solution.traces.terminated.any() == terminated for solution in self._solutions)
        self._confirmed |= familiar
        agent.follow_first *= FOLLOW_DECAY if familiar else FOLLOW_SETBACK
        self.wake_episode = agent.buffer.episodes + 1
        if agent.follow_first < 0.01:
            agent.follow_first, self.wake_episode = 0.0, NEVER
            if not self._confirmed:
                self._give_up(agent, "no guided episode ended as the earlier successes did")

    def finish(self, run: Run) -> None:
        """A table has no answer for the states that it never saw, and the prototypes have one."""
        if self.sources and self._fallback and run.representation == "table":
            run.policy = run.policy.falling_back_on(self._fallback.prototypes)
