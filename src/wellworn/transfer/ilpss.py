"""The repaired ILPSS: start by trusting the library's skills, and withdraw them if they earn nothing.

A state starts at the value that the skills' sources gave it. Only the skills say which action is better
there, so the learner does not have to try every option in every state.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from wellworn.arrays import Floats, sampled
from wellworn.core.protocols import HeadStart, Problem, Review, Shelf, Values
from wellworn.core.solution import Source
from wellworn.policies.options import Options
from wellworn.skills.skill import REPAIRED, Skill
from wellworn.transfer.baselines import states_of
from wellworn.transfer.promise import Promise
from wellworn.transfer.skill_method import SkillMethod

MARGIN = 1.5  # how far an action that no skill takes starts behind on a table, in the sources' action gaps
TRACED_STATES, FITTED_STATES = 300, 3000


@dataclass
class Ilpss(SkillMethod):
    name: ClassVar[str] = "ilpss"
    explores = True

    def find_skills(self, shelf: Shelf, problem: Problem) -> list[Skill]:
        """Those whose source has successful traces, without which nothing says what a skill is worth."""
        skills = [skill for skill in shelf.skills() if skill.method == REPAIRED]
        return [skill for skill in skills if len(shelf.named(skill.source).solution.traces)]

    def start(self, learner: HeadStart, sources: list[Source], problem: Problem) -> Review:
        learner.set_options(self.skills)
        on_table, states = learner.kind == "table", states_of(sources)
        values = _SkillValues(sources, Options(self.skills if on_table else ()), problem)
        learner.set_values(Values(values, states if on_table else sampled(states, FITTED_STATES)))
        self._promise = Promise(sources, problem)
        return self._promise.review(problem)

    def review(self, learner: HeadStart, problem: Problem) -> Review:
        return self._promise.review(problem)


class _SkillValues:
    """Each state's mean value over the sources that know it, less a margin where few options agree."""

    def __init__(self, sources: Sequence[Source], options: Options, problem: Problem) -> None:
        self.policies, self.options = [source.policy for source in sources], options
        self.features, self.actions = problem.features, problem.actions.n
        scores = np.vstack(
            [x.policy.scores(sampled(x.solution.traces.states, TRACED_STATES)) for x in sources]
        )
        self.traced = scores.max(axis=1)  # the values of states on successful traces
        self.gap = float((self.traced - scores.mean(axis=1, where=np.isfinite(scores))).mean())

    def __call__(self, states: Floats) -> Floats:
        known = np.array([policy.knows(states) for policy in self.policies])
        best = np.array([policy.scores(states).max(axis=1) for policy in self.policies])
        # Where a source hardly went, its value can be so low that it would act as a wall.
        total = np.maximum(best, self.traced.min()).sum(axis=0, where=known)
        values = np.where(known.any(axis=0), total / np.maximum(known.sum(axis=0), 1), self.traced.mean())
        votes = np.zeros((len(states), self.actions))
        if self.options.count:
            proposals, _ = self.options.offers(self.features(states))
            votes = (proposals[:, :, None] == np.arange(self.actions)).sum(axis=1)
        most = votes.max(axis=1, keepdims=True)
        return np.asarray(values[:, None] - MARGIN * self.gap * (most - votes) / np.maximum(most, 1))
