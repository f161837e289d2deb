"""The simple recipes: earlier values (`last`, `mean`, `max`), policies (`prq`) or counts (`pooled`)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from wellworn.arrays import Floats, sampled
from wellworn.core.protocols import Blend, HeadStart, Method, Problem, Review, Shelf, Values
from wellworn.core.solution import Source
from wellworn.errors import fraction
from wellworn.policies.policy import FOREST, NETWORK, Policy
from wellworn.transfer.fine_tuning import FineTuning

MOST_STATES = 50_000  # of all sources together, at which values are fitted or rows prepared


def states_of(sources: Sequence[Source]) -> Floats:
    return np.vstack([sampled(source.solution.states, MOST_STATES // len(sources)) for source in sources])


def mean_of(policies: Sequence[Policy]) -> Blend:
    return Blend(policies, [1.0] * len(policies), [slice(None)] * len(policies))


@dataclass
class Mean(Method):
    """Start from the mean of all earlier tasks' values, over those that know the state."""

    name: ClassVar[str] = "mean"

    def choose_sources(self, shelf: Shelf, problem: Problem, random: np.random.Generator) -> list[Source]:
        return shelf.everything()

    def start(self, learner: HeadStart, sources: list[Source], problem: Problem) -> Review:
        problem.shares = {source.name: 1 / len(sources) for source in sources}
        learner.set_values(Values(self.combined([source.policy for source in sources]), states_of(sources)))
        return Review()

    def combined(self, policies: Sequence[Policy]) -> "Blend | _Highest":
        return mean_of(policies)


@dataclass
class Last(Mean):
    """Start from the latest task's values, or fine-tune its networks."""

    name: ClassVar[str] = "last"

    def choose_sources(self, shelf: Shelf, problem: Problem, random: np.random.Generator) -> list[Source]:
        return shelf.latest()

    def suits_networks(self) -> bool:
        return True

    def suits_imitation(self) -> bool:
        return True

    def start(self, learner: HeadStart, sources: list[Source], problem: Problem) -> Review:
        if learner.kind == FOREST:
            learner.set_lessons(sources)
            return Review()
        if learner.kind != NETWORK:
            return super().start(learner, sources, problem)
        self._tuning = FineTuning(sources)
        return self._tuning.start(learner, problem)

    def review(self, learner: HeadStart, problem: Problem) -> Review:
        return self._tuning.review(learner, problem)


@dataclass(frozen=True)
class _Highest:
    policies: Sequence[Policy]

    def __call__(self, states: Floats) -> Floats:
        return np.asarray(np.fmax.reduce([mean_of([policy])(states) for policy in self.policies]))


@dataclass
class Max(Mean):
    """Start from the highest value that any earlier task gave (MaxQInit; Abel and others, 2018)."""

    name: ClassVar[str] = "max"

    def combined(self, policies: Sequence[Policy]) -> _Highest:
        return _Highest(policies)


@dataclass
class PooledCounts(Method):
    """Plan on the sum of the earlier tasks' transition counts and the run's own, without judging them."""

    name: ClassVar[str] = "pooled"

    def choose_sources(self, shelf: Shelf, problem: Problem, random: np.random.Generator) -> list[Source]:
        return shelf.shortlist()

    def start(self, learner: HeadStart, sources: list[Source], problem: Problem) -> Review:
        problem.shares = {source.name: 1 / len(sources) for source in sources}
        if learner.plans:
            learner.set_models(sources, judged=False)
            return Review()
        return Mean().start(learner, sources, problem)


@dataclass
class PolicyReuse(Method):
    """PRQ-learning (Fernández and Veloso, 2006). Each episode follows one earlier policy, or the learner's
    own, drawn by a softmax of the returns that each has earned, which sharpens with every episode."""

    name: ClassVar[str] = "prq"

    follow_decay: float = 0.95  # the chance of following falls by this factor at each step
    sharpening: float = 0.05

    def __post_init__(self) -> None:
        fraction("follow_decay", self.follow_decay)
        fraction("sharpening", self.sharpening)

    def choose_sources(self, shelf: Shelf, problem: Problem, random: np.random.Generator) -> list[Source]:
        self._random = random
        return shelf.shortlist()

    def start(self, learner: HeadStart, sources: list[Source], problem: Problem) -> Review:
        learner.set_guides([Values(mean_of([x.policy]), x.solution.states) for x in sources])
        self._names, self._range = [source.name for source in sources], (np.inf, -np.inf)
        self._totals, self._counts = np.zeros((2, len(sources) + 1))
        return self._draw(learner, problem)

    def review(self, learner: HeadStart, problem: Problem) -> Review:
        earned = problem.buffer.returns[-1]
        self._totals[self._followed] += earned
        self._counts[self._followed] += 1
        self._range = min(self._range[0], earned), max(self._range[1], earned)
        shares = self._counts[:-1] / self._counts.sum()
        problem.shares = {name: float(x) for name, x in zip(self._names, shares, strict=True) if x}
        return self._draw(learner, problem)

    def _draw(self, learner: HeadStart, problem: Problem) -> Review:
        # The paper's returns lie between 0 and 1, so scale ours to that. An untried policy counts as best.
        (low, high), episodes, gains = self._range, problem.buffer.episodes, np.ones(len(self._counts))
        if high > low:
            means = self._totals / np.maximum(self._counts, 1)
            gains = np.where(self._counts, (means - low) / (high - low), 1.0)
        chances = np.exp(self.sharpening * episodes * len(gains) * (gains - gains.max()))
        self._followed = int(self._random.choice(len(gains), p=chances / chances.sum()))
        own = self._followed == len(self._names)
        learner.follow(0 if own else self._followed, 0.0 if own else 1.0, self.follow_decay)
        return Review(episode=episodes + 1)
