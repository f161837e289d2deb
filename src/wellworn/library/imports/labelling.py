"""Which episodes of a log count as successes, where nothing says so and there is no env to try."""

import numpy as np

from wellworn.arrays import Array, Floats, sampled
from wellworn.core.experience import Transitions, rank_by_return
from wellworn.spaces.actions import Actions

FEWEST_STEPS, MOST_STEPS = 50, 2000  # in each half of a log that is tested
EXPLAINED = 0.15  # a log is blind if its states clearly explain less than this share of its actions' variety


def likely_successes(steps: Transitions, returns: Floats, actions: Actions) -> Array:
    """The better half by return. But blind play is mere luck, and counts only if it ended on a prize."""
    ranked = rank_by_return(returns)
    if not is_blind(steps, actions):
        return ranked
    last = steps.terminated | steps.truncated
    prize = steps.rewards[last] > steps.rewards[~last].max(initial=-np.inf)
    return np.asarray(ranked & steps.terminated[last] & prize)


def is_blind(steps: Transitions, actions: Actions) -> bool:
    """Whether the actions ignore the states, as constant and random ones do.

    Then the nearest state in other episodes foretells an action no better than any state does.
    """
    from scipy.spatial import KDTree

    known, asked = (sampled(steps[steps.episodes % 2 == half], MOST_STEPS) for half in (0, 1))
    if min(len(known), len(asked)) < FEWEST_STEPS:
        return False
    scale, random = steps.states.std(axis=0), np.random.default_rng(0)
    scale[scale == 0] = 1
    _, nearest = KDTree(known.states / scale).query(asked.states / scale)

    def errors(guesses: Array) -> Floats:
        gaps = np.abs(actions.vectors(known.actions[guesses]) - actions.vectors(asked.actions))
        shares = gaps / np.maximum(actions.high - actions.low, 1e-300)
        return np.asarray(np.where(actions.discrete, gaps > 0, shares).mean(axis=1))

    by_lot = errors(random.permutation(nearest))
    gains = by_lot - errors(nearest)
    return bool(gains.mean() + 2 * gains.std() / np.sqrt(len(gains)) <= EXPLAINED * by_lot.mean())
