"""Networks without a model of the family: go on from an earlier task's, while they keep their promise."""

from collections.abc import Sequence

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.core.experience import Transitions
from wellworn.core.protocols import HeadStart, Problem, Review
from wellworn.core.solution import Source
from wellworn.policies.policy import NETWORK
from wellworn.spaces.actions import Actions
from wellworn.transfer.promise import Promise

TRIAL_STEPS = 90  # taken with the latest source, before the best-fitting one is chosen
WAVES, RIDGE = 128, 0.01  # random Fourier features (Rahimi and Recht, 2007)


class FineTuning:
    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = [x for x in sources if x.policy.kind == NETWORK] or list(sources)
        self._promise: Promise | None = None  # made once the source is chosen
        self.orders: dict[str, Ints] = {}  # actions are not matched

    def start(self, learner: HeadStart, problem: Problem) -> Review:
        self._use(self._sources[-1], learner, problem)
        if len(self._sources) > 1:
            return Review(step=problem.steps + TRIAL_STEPS)
        return self.review(learner, problem)

    def review(self, learner: HeadStart, problem: Problem) -> Review:
        if self._promise is None:
            if len(self._sources) > 1:
                samples = [source.solution.samples for source in self._sources]
                errors = misfits(samples, problem.transitions(), problem.actions)
                self._use(self._sources[-1 - int(errors[::-1].argmin())], learner, problem)
            self._promise = Promise(self._sources, problem)
        return self._promise.review(problem)

    def _use(self, source: Source, learner: HeadStart, problem: Problem) -> None:
        problem.shares = {source.name: 1.0}
        learner.set_policy(source.policy)


def misfits(sources: Sequence[Transitions], steps: Transitions, actions: Actions) -> Floats:
    """How badly a regression on each source's steps predicts the changes and the rewards of these."""
    every = [*sources, steps]
    causes = _standardised([np.c_[x.states, actions.vectors(x.actions)] for x in every])
    effects = _standardised([np.c_[x.next_states - x.states, x.rewards] for x in every])
    width, random = causes[0].shape[1], np.random.default_rng(0)
    waves, phases = random.normal(0, width**-0.5, (width, WAVES)), random.uniform(0, 2 * np.pi, WAVES)
    terms = [np.c_[np.ones(len(x)), x, np.cos(x @ waves + phases)] for x in causes]
    errors = []
    for known, outcomes in zip(terms[:-1], effects[:-1], strict=True):
        weights = np.linalg.solve(known.T @ known + RIDGE * np.eye(known.shape[1]), known.T @ outcomes)
        # In logarithms, a number that is hard to predict does not drown one that tells the sources apart.
        errors.append(np.log(((terms[-1] @ weights - effects[-1]) ** 2).mean(axis=0) + 1e-4).mean())
    return np.array(errors)


def _standardised(parts: list[Floats]) -> list[Floats]:
    pooled = np.vstack(parts)
    centre, spread = pooled.mean(axis=0), (pooled - pooled[0]).std(axis=0)
    return [(part - centre) / np.where(spread > 0, spread, np.inf) for part in parts]
