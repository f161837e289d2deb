"""Which member of the family is the new task, if any? Its own steps decide."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.core.experience import Transitions
from wellworn.core.matching import balanced, match_actions
from wellworn.learners.family.model import FamilyModel, effects_of, misfits
from wellworn.learners.family.regression import ridge

MIXTURE_PENALTY, TASK_PENALTY = 10.0, 100.0
MISFIT = 0.5  # a source fits if its misfit is at most this, plus twice that on its own steps
DIFFERENCE = 0.2  # of an effect's usual size, which is common between related tasks
LEEWAY = 2.5  # the factor by which rewards may be further off than moves, as when a target has moved
UNEXPLAINED = 0.1  # of the rewards' squares, at most, for them to count as a source's in another unit


class Evidence:
    """The task's own steps, and what each source's head makes of them."""

    def __init__(self, model: FamilyModel, own: Transitions) -> None:
        steps = own[usual] if (usual := model.usual(own)).any() else own
        self.model, self._steps, self.terms = model, steps, model.terms(steps)
        self._effects, self._expected = effects_of(steps) / model.scales, self.terms @ model.heads

    def _in_unit(self, factor: float) -> Floats:
        return np.c_[self._effects[:, :-1], self._effects[:, -1] / factor]

    def _fits(self, factor: float, leeway: float = 1.0) -> Array:
        """(sources, 2): whether it foretells the moves, and the rewards."""
        found = list(map(misfits, self._in_unit(factor) - self._expected, leeway * self.model.sizes))
        return np.asarray(found <= MISFIT + 2 * self.model.misfits)

    def orders(self) -> list[Ints]:
        """For each source, its action that each of the task's stands for."""
        model, taken, count = self.model, self._steps.actions, self.model.actions.n
        widths, scores = np.maximum(model.errors, DIFFERENCE), []
        for action in range(count):
            terms = model.terms(replace(self._steps, actions=np.full(len(taken), action)))
            errors = (self._effects - terms @ model.heads) / widths
            scores.append(-np.log1p(errors[:, :, :-1] ** 2).sum(axis=2))
        return [match_actions(balanced(taken, count).T @ each) for each in np.transpose(scores, (1, 2, 0))]

    def moves_like(self) -> Array:
        """A flag for each source."""
        return self._fits(1.0)[:, 0]

    def reward_factor(self, assumed: float) -> float | None:
        """What turns a source's rewards into these, which is None if nothing does."""
        if self._fits(assumed)[:, 1].any():
            return assumed
        rewards, expected = self._effects[:, -1], self._expected[:, :, -1]
        factors = expected @ rewards / np.maximum((expected**2).sum(axis=1), 1e-300)
        left = ((rewards - factors[:, None] * expected) ** 2).sum(axis=1)
        factor = float(factors[left.argmin()])
        if left.min() < UNEXPLAINED * (rewards @ rewards) and not 1 / LEEWAY < factor / assumed < LEEWAY:
            return factor
        return assumed if self._fits(assumed, LEEWAY)[:, 1].any() else None

    def identity(self, factor: float) -> "Identity":
        effects, mixture = self._in_unit(factor), self._mixture(factor)
        head = np.tensordot(mixture, self.model.heads, 1)
        head += ridge(self.terms, effects - self.terms @ head, TASK_PENALTY)
        return Identity(self.model, mixture, head, factor, np.abs(effects - self.terms @ head).mean(axis=0))

    def _mixture(self, factor: float) -> Floats:
        """The weights of the heads that best give the effects. They add up to 1, and may be negative."""
        each, sources = self._expected / self.model.errors, len(self._expected)
        gaps = (each - each.mean(axis=0)).reshape(sources, -1)
        wanted, shifts = (
            (self._in_unit(factor) / self.model.errors - each.mean(axis=0)).ravel(),
            np.zeros(sources),
        )
        for _ in range(4):  # reweighted, so that a collision counts for little
            weighted = gaps / (1 + ((wanted - shifts @ gaps) / 2) ** 2)
            shifts = np.linalg.solve(weighted @ gaps.T + MIXTURE_PENALTY * np.eye(sources), weighted @ wanted)
        return shifts + 1 / sources


@dataclass(frozen=True, eq=False)
class Identity:
    """The new task, as a head of the model."""

    model: FamilyModel
    mixture: Floats
    head: Floats
    factor: float  # on the head's rewards
    errors: Floats  # the mean of each effect's on the task's steps, in the model's scales

    @property
    def scales(self) -> Floats:
        return np.r_[self.model.scales[:-1], self.factor * self.model.scales[-1]]

    @cached_property
    def steps(self) -> Transitions:
        """The sources', rewritten for this task. A shift of real outcomes cancels shared errors."""
        model, steps = self.model, self.model.steps
        parts = [model.terms(steps[model.owners == x]) @ (self.head - y) for x, y in enumerate(model.heads)]
        shifts = np.vstack(parts) * model.scales
        return replace(
            steps,
            next_states=steps.next_states + shifts[:, :-1] * ~model.observations.whole,
            rewards=self.factor * (steps.rewards + shifts[:, -1] * model.usual(steps)),
        )
