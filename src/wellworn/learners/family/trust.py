"""Which sources the model is made of, under which action names, and when they are let go."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.core.events import Kind
from wellworn.core.experience import Transitions
from wellworn.core.matching import MAX_MATCHED_ACTIONS
from wellworn.core.protocols import Problem
from wellworn.core.solution import Source
from wellworn.learners.family.identifying import Evidence, Identity
from wellworn.learners.family.model import FamilyModel, model_of

JUDGED_STEPS = 300  # after which a misfit may only show that the run has gone where no source has
LEAST_SHARE = 0.05  # of a source that is named


class Family:
    def __init__(self, sources: Sequence[Source], match_actions: bool, problem: Problem) -> None:
        self.sources, self._problem, actions = list(sources), problem, problem.actions
        self._matching = match_actions and actions.finite and actions.n <= MAX_MATCHED_ACTIONS
        self.orders: dict[str, Ints] = {}
        self._model: FamilyModel | None = None
        self._factor = 1.0  # on the sources' rewards

    def identify(self, own: Transitions) -> Identity | None:
        """The task that these steps show, or None once the sources are let go."""
        if len(own) <= JUDGED_STEPS and not self._judge(own):
            return None
        task = self._evidence(own).identity(self._factor)
        self._problem.shares = _shares(self.sources, task.mixture)
        return task

    def _evidence(self, own: Transitions) -> Evidence:
        solutions = tuple(source.solution for source in self.sources)
        if self._model is None or self._model.solutions != solutions:
            self._model = model_of(solutions)
        return Evidence(self._model, own)

    def _judge(self, own: Transitions) -> bool:
        problem = self._problem
        if self._matching:
            self.sources = list(map(self._renamed, self.sources, self._evidence(own).orders()))
        fits = self._evidence(own).moves_like()
        self.sources = [source for source, fit in zip(self.sources, fits, strict=True) if fit]
        if not self.sources:
            problem.let_go(Kind.MISFIT, "the head start was dropped, as the actions do other things here.")
        elif (factor := self._evidence(own).reward_factor(self._factor)) is None:
            problem.let_go(
                Kind.DISAPPOINTED, "the head start was dropped, as this task pays for other things."
            )
        elif factor != self._factor:
            problem.note(Kind.RESCALED_REWARDS, f"the sources' rewards were multiplied by {factor:.3g}.")
            self._factor = factor
        return problem.helped

    def _renamed(self, source: Source, order: Ints) -> Source:
        """With the task's names for the actions in its steps."""
        solution, names, same = source.solution, np.argsort(order), np.arange(len(order))
        if (order == same).all():
            return source
        self.orders[source.name] = self.orders.get(source.name, same)[order]
        samples, traces = (replace(x, actions=names[x.actions]) for x in (solution.samples, solution.traces))
        return replace(source, solution=replace(solution, samples=samples, traces=traces))


def _shares(sources: Sequence[Source], mixture: Floats) -> dict[str, float]:
    kept = np.where(mixture >= min(LEAST_SHARE, mixture.max()), mixture, 0)
    return {x.name: share for x, share in zip(sources, (kept / kept.sum()).tolist(), strict=True) if share}
