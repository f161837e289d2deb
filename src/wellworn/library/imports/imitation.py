"""Recorded behaviour as a solved task, so that every method can use it and nothing of its maker is needed."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wellworn.arrays import Array, Floats, sampled
from wellworn.core.experience import Transitions
from wellworn.core.solution import Solution, sample_steps, successful_traces
from wellworn.learners.neural.cloning import Imitation, cloned
from wellworn.learners.neural.knowledge import Knowledge
from wellworn.library.imports.coarse import coarse_copy
from wellworn.policies.policy import Policy
from wellworn.policies.table import TablePolicy
from wellworn.skills.prototypes.real import alike
from wellworn.spaces.actions import Actions
from wellworn.spaces.features import Features
from wellworn.spaces.flat import Observations

CHECKED_STEPS = 20_000


@dataclass(frozen=True, eq=False)
class Advised(Transitions):
    """Steps with some random actions, and the code of what the policy would have done at each."""

    advice: Array


@dataclass(frozen=True, eq=False)
class Lessons:
    """States, the codes of the actions to take in them, and rewards that show the task's scale."""

    states: Floats
    codes: Array
    rewards: Floats

    @classmethod
    def of(cls, shown: Transitions, tried: Transitions | None) -> Self:
        lessons = cls(shown.states, shown.actions, shown.rewards)
        return lessons.with_more(tried.states, tried.advice) if isinstance(tried, Advised) else lessons

    def with_more(self, states: Floats, codes: Array) -> Self:
        return replace(
            self, states=np.vstack([self.states, states]), codes=np.concatenate([self.codes, codes])
        )

    def learnt(self, observations: Observations, actions: Actions) -> Knowledge:
        return cloned(observations, actions, self.states, self.codes, self.rewards)


def imitate(
    shown: Transitions,
    episodes: Array,
    tried: Transitions | None,
    features: Features,
    actions: Actions,
    gamma: float,
) -> Solution:
    """A solution that acts as `shown` did: by a table if that can be exact, and otherwise by a network.

    The steps `tried` with some random actions show what each action does and, if `Advised`, how the policy
    gets back on its path.
    """
    steps, lessons = shown if tried is None else Transitions.joined([shown, tried]), Lessons.of(shown, tried)
    policy, edges = None, None
    if actions.listed:
        taught, succeeded = (lessons.states, lessons.codes), bool(episodes["success"].any())
        policy, edges = coarse_copy(shown, steps, taught, succeeded, features, actions, gamma)
    if not (isinstance(policy, TablePolicy) and _are_listed(lessons.codes, actions)):
        policy = Imitation(features, actions, lessons.learnt(features.observations, actions), coarse=policy)
    return Solution(policy, gamma, episodes, sample_steps(steps), successful_traces(shown, episodes), edges)


def _are_listed(codes: Array, actions: Actions) -> bool:
    return np.array_equal(actions.points[actions.indices(codes)], actions.vectors(codes))


def fidelity(policy: Policy, shown: Transitions) -> float:
    """The share of the steps on which the policy acts alike."""
    checked = sampled(shown, CHECKED_STEPS)
    return float(alike(policy.actions, policy.act(checked.states), checked.actions).mean())
