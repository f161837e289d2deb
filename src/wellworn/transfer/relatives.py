"""`auto` from tasks whose states mean nothing here, and which share only named parts with this one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wellworn import rng
from wellworn.arrays import Floats, Ints, sampled
from wellworn.core.events import Kind
from wellworn.core.lessons import MOST_ACTIONS, TREES, Lessons, best_lessons, fatal_steps
from wellworn.core.protocols import Blend, HeadStart, Problem, Review, Values
from wellworn.core.solution import Source
from wellworn.policies.forest import ForestPolicy, inputs_of
from wellworn.policies.lifted import LiftedPolicy
from wellworn.policies.policy import FOREST, NETWORK
from wellworn.skills.forest import Forest, grow_trees
from wellworn.transfer.lvq import FOLLOW_DECAY
from wellworn.transfer.promise import Promise

FITTED_STATES = 4000
DOUBT, STRICTNESS = 0.01, 0.3  # added to each chance, and the power of their ratio
FIRST_FADING, FADING, LAST_FADING = 1000, 4, 16_000  # without a success, the power falls at doubling steps


def from_relatives(sources: Sequence[Source], learner: HeadStart, problem: Problem) -> "Widened | Guided":
    """Values carry over where this task only adds sensors. Otherwise what carries over is advice."""
    valued = [x for x in sources if x.policy.kind != FOREST]
    lifted = {x: policy for x in valued if (policy := LiftedPolicy.of(x.policy, problem.features))}
    if lifted:
        return Widened(lifted)
    return Optimistic(sources) if learner.kind == "table" else Guided(sources)


class Widened:
    """Start from what the sources knew, as if the new sensors did not matter."""

    reused = "values"

    def __init__(self, policies: dict[Source, LiftedPolicy]) -> None:
        self._policies, self.orders = policies, dict[str, Ints]()

    def start(self, learner: HeadStart, problem: Problem) -> Review:
        sources = list(self._policies)
        if learner.kind == NETWORK:
            self.reused, sources = "policy", sources[-1:]
            learner.set_policy(self._policies[sources[0]])
        else:
            blend = Blend(list(self._policies.values()), [1.0] * len(sources), [slice(None)] * len(sources))
            learner.set_values(Values(blend, _plausible_states(self._policies, learner, problem)))
        problem.shares = {source.name: 1 / len(sources) for source in sources}
        self._promise = Promise(sources, problem)
        return self.review(learner, problem)

    def review(self, learner: HeadStart, problem: Problem) -> Review:
        return self._promise.review(problem)


def _seen_states(problem: Problem) -> Floats:
    return np.vstack([problem.transitions().states, problem.buffer.step.state])


def _plausible_states(policies: dict[Source, LiftedPolicy], learner: HeadStart, problem: Problem) -> Floats:
    """The sources' states, with any reading of the new sensors. A table asks as it meets each state."""
    seen, observations = _seen_states(problem), problem.features.observations
    if learner.kind == "table":
        return seen[-1:]
    bounded = (np.abs([observations.low, observations.high]) < 1e30).all(axis=0)
    low = np.where(bounded, observations.low, seen.min(axis=0))
    high = np.where(bounded, observations.high, seen.max(axis=0))
    random, parts = np.random.default_rng(0), []
    for source, policy in policies.items():
        known = sampled(source.solution.states, FITTED_STATES // len(policies))
        parts.append(observations.rounded(random.uniform(low, high, (len(known), len(low)))))
        parts[-1][:, policy.columns] = known
    return np.vstack(parts)


class Guided:
    """One forest advises for all the sources. Tiles follow it less in each episode, and networks at first."""

    reused = "advice"

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources, self.orders = sources, dict[str, Ints]()

    def start(self, learner: HeadStart, problem: Problem) -> Review:
        few = problem.actions.listed and problem.actions.n <= MOST_ACTIONS
        lessons = {x.name: best_lessons(x.solution, problem.features) for x in self._sources if few}
        if not (total := sum(map(len, lessons.values()))):
            text = f"advice needs successes and at most {MOST_ACTIONS} actions, so nothing was reused."
            problem.let_go(Kind.NOTHING_TO_REUSE, text)
            return Review()
        problem.shares = {name: len(x) / total for name, x in lessons.items() if len(x)}
        trees = Lessons.joined(list(lessons.values())).trees(problem.actions.n, rng.new_state(0))
        self.guide = ForestPolicy(problem.features, problem.actions, Forest.of(trees))
        return self._begin(learner, problem)

    def _begin(self, learner: HeadStart, problem: Problem) -> Review:
        if learner.kind == NETWORK:
            learner.set_policy(self.guide)
            return Review()
        self._fitted = 0
        return self.review(learner, problem)

    def review(self, learner: HeadStart, problem: Problem) -> Review:
        if problem.steps >= 2 * self._fitted:  # tiles hold the advice only near the states of its fit
            self._fitted = max(problem.steps, 1)
            learner.set_guides([Values(self.guide.chances, sampled(_seen_states(problem), FITTED_STATES))])
        following = FOLLOW_DECAY**problem.buffer.episodes
        learner.follow(0, following * (following > DOUBT))
        return Review(2 * self._fitted, problem.buffer.episodes + 1) if following > DOUBT else Review()


@dataclass(frozen=True)
class _Optimism:
    """An untried action is worth the `prize`, put off for longer the less the guide likes it."""

    guide: ForestPolicy
    dangers: list[Forest]  # for each action: the chance that it ends the episode in failure
    prize: float
    floor: float  # what ordinary steps earn for ever
    strictness: float = STRICTNESS

    def __call__(self, states: Floats) -> Floats:
        inputs = inputs_of(self.guide.features(states))
        dangers = np.hstack([forest(inputs) for forest in self.dangers])
        chances = (self.guide.forest(inputs) + DOUBT) * (1 - dangers + DOUBT)
        shares = (chances / chances.max(axis=1, keepdims=True)) ** self.strictness
        return np.asarray(self.floor + shares * (self.prize - self.floor))


def _dangers(sources: Sequence[Source], problem: Problem) -> list[Forest]:
    parts, flags = zip(*(fatal_steps(source.solution, problem.features) for source in sources), strict=True)
    steps, fatal, random = Lessons.joined(list(parts)), np.concatenate(flags), rng.new_state(0)
    return [
        Forest.of(grow_trees(TREES, steps.inputs[rows], 0 * steps.actions[rows], 1, random, fatal[rows]))
        if fatal[rows := steps.actions == action].any()
        else Forest.constant(np.zeros(1))
        for action in range(problem.actions.n)
    ]


class Optimistic(Guided):
    """A table's optimism follows the advice, so it tries first what the sources would do, and never twice."""

    def _begin(self, learner: HeadStart, problem: Problem) -> Review:
        rewards = np.concatenate([x.solution.traces.rewards for x in self._sources])
        floor = min(float(np.median(rewards)), 0.0) / max(1 - problem.settings.gamma, 1e-3)
        self._optimism = _Optimism(
            self.guide, _dangers(self._sources, problem), max(float(rewards.max()), 0.0), floor
        )
        learner.set_values(Values(self._optimism, problem.buffer.step.state[None].copy(), optimistic=True))
        return Review(step=problem.steps + FIRST_FADING)

    def review(self, learner: HeadStart, problem: Problem) -> Review:
        steps = problem.transitions()
        prized = (steps.rewards[steps.terminated] > steps.rewards[~steps.terminated].max(initial=0.0)).any()
        if prized or problem.episodes["success"].any():
            return Review()
        if problem.steps >= LAST_FADING:
            problem.let_go(Kind.DISAPPOINTED, "the advice was dropped, as it had led to no success.")
            return Review()
        self._optimism = replace(self._optimism, strictness=self._optimism.strictness / FADING)
        learner.set_values(Values(self._optimism, steps.states[:1], optimistic=True))
        return Review(step=2 * problem.steps)
