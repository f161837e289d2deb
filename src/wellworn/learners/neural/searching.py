"""Whether the rewards have shown anything to learn from. Until they have, the best plan is to do nothing."""

import numpy as np

from wellworn.core.experience import Transitions
from wellworn.learners.neural.actor import unit_range
from wellworn.spaces.actions import Actions

ENOUGH_NEWS = 8  # steps


def has_news(steps: Transitions, actions: Actions) -> bool:
    """News is an ending, or a reward that the action alone does not explain, as it does a cost of effort."""
    if actions.finite:
        counts = np.maximum(np.bincount(steps.actions), 1)
        explained = (np.bincount(steps.actions, steps.rewards) / counts)[steps.actions]
    else:
        middle, per_unit = unit_range(actions)
        units = (steps.actions - middle) * per_unit
        terms = np.c_[np.ones(len(steps)), units, np.abs(units), units**2]
        explained = terms @ np.linalg.lstsq(terms, steps.rewards)[0]
    surprises = np.abs(steps.rewards - explained)
    # One large reward bends the fit a little everywhere, and rounding leaves a trace.
    bar = max(surprises.max() / 10, 1e-4 * np.abs(steps.rewards).max())
    return bool((steps.terminated | (surprises > bar)).sum() >= ENOUGH_NEWS)
