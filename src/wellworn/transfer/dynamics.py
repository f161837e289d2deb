"""A small regression model of an earlier task, which tells how well that task fits the new one's steps."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.core.experience import Transitions
from wellworn.core.matching import MAX_MATCHED_ACTIONS, balanced, match_actions
from wellworn.core.solution import Solution

WAVES = 32  # random Fourier features (Rahimi and Recht, 2007)
MAX_INPUTS = 48  # a wider state is reduced to its leading principal components
MAX_EFFECT_TERMS = 200
RIDGE = 0.01


@dataclass(frozen=True)
class Fit:
    order: Ints  # the old action that each new one stands for
    explained: float  # the share of the error, with actions ignored, that the matched actions remove


class Dynamics:
    """Ridge regression of the change in state, as a drift plus each action's effect."""

    def __init__(self, solution: Solution) -> None:
        steps, self.actions = solution.samples.indexed(solution.policy.actions), solution.policy.actions.n
        self._centre = steps.states.mean(axis=0)
        spread = (steps.states - steps.states[0]).std(axis=0)
        self._scale = np.where(spread > 0, spread, 1.0)
        self._axes = np.diag(1 / self._scale)[:, spread > 0]
        if self._axes.shape[1] > MAX_INPUTS:
            points = self._points(steps.states)
            strengths, directions = np.linalg.eigh(points.T @ points / len(points))
            self._axes = self._axes @ directions[:, -MAX_INPUTS:] / np.sqrt(strengths[-MAX_INPUTS:].mean())
        width, random = self._axes.shape[1], np.random.default_rng(0)
        self._waves = random.normal(size=(width, WAVES)) / np.sqrt(max(width, 1))
        self._phases = random.uniform(0, 2 * np.pi, WAVES)
        self._regress(steps[~steps.terminated] if (~steps.terminated).any() else steps)

    def _regress(self, steps: Transitions) -> None:
        width = self._axes.shape[1]
        terms, outcomes = self._terms(steps.states), self._outcomes(steps)
        self._size = size = min(
            terms.shape[1], max(1, MAX_EFFECT_TERMS // self.actions), 1 + width + WAVES // 2
        )
        chosen = (
            np.eye(self.actions)[steps.actions] - 1 / self.actions
            if self.actions <= MAX_MATCHED_ACTIONS
            else np.zeros((len(steps), 0))
        )
        design = np.hstack([terms, (chosen[:, :, None] * terms[:, None, :size]).reshape(len(steps), -1)])
        gram = design.T @ design
        gram[np.diag_indices_from(gram)] += (
            RIDGE * np.r_[1e-6, np.ones(terms.shape[1] - 1), np.full(len(gram) - terms.shape[1], 100)]
        )
        weights = np.linalg.solve(gram, design.T @ outcomes)
        self._drift = weights[: terms.shape[1]]
        self._effects = weights[terms.shape[1] :].reshape(-1, size, outcomes.shape[1])
        self._effects = self._effects - self._effects.sum(axis=0) / self.actions
        errors = ((outcomes - design @ weights) ** 2).mean(axis=0)
        unaided = ((outcomes - terms @ self._drift) ** 2).mean(axis=0)
        # A number counts as far as the actions explain its changes, and not at all if it never changes.
        due_to_actions = np.clip(1 - errors / np.maximum(unaided, 1e-12), 0, 1)
        self._influence = np.where(unaided > 1e-12, due_to_actions**2, 0.0)

    def _points(self, states: Floats) -> Floats:
        return np.asarray((states - self._centre) @ self._axes)

    def _terms(self, states: Floats) -> Floats:
        points = np.clip(self._points(states), -6, 6)
        return np.hstack([np.ones((len(points), 1)), points, np.cos(points @ self._waves + self._phases)])

    def _outcomes(self, steps: Transitions) -> Floats:
        return np.asarray((steps.next_states - steps.states) / self._scale)

    def fit(self, steps: Transitions, matching: bool) -> Fit:
        steps, same = steps[~steps.terminated], np.arange(self.actions)
        if not len(steps) or not len(self._effects):
            return Fit(same, 0.0)
        terms = self._terms(steps.states)
        surplus = self._outcomes(steps) - terms @ self._drift
        effects = terms[:, : self._size] @ self._effects  # (old actions, steps, outcomes)
        unaided = (surplus**2).mean(axis=0)
        importance = self._influence / np.maximum(self._influence.max(initial=0), 1e-12)
        errors = (surplus - effects) ** 2 @ (importance / np.maximum(unaided, 1e-12))
        taken = balanced(steps.actions, self.actions)
        order = match_actions(-(taken.T @ errors.T) / 2) if matching else same
        each = order[steps.actions], np.arange(len(steps))
        explained = 1 - errors[each].mean() / importance.sum() if importance.any() else 0.0
        return Fit(order, float(explained))


dynamics_of = lru_cache(32)(Dynamics)
