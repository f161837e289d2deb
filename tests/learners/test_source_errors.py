"""What the tried pairs say of the untried ones, on made-up tasks whose true worths are known."""

import numpy as np
import pytest

from wellworn.learners.sweeping.errors import ErrorModel
from wellworn.learners.sweeping.forecasts import Forecasts

STATES, CHOICES, SOURCES = 40, 3, 4
PAIRS = STATES * CHOICES


def fitted(rewards, truth, tried):
    """The errors, after one noiseless try of each of the `tried` pairs."""
    masses, nothing = np.full(rewards.shape, 20.0), np.zeros(rewards.shape)
    shares = np.full(SOURCES, 1 / SOURCES)
    said = Forecasts(
        np.arange(PAIRS),
        shares,
        masses,
        nothing + shares,
        rewards,
        nothing,
        nothing,
        1.0 * tried,
        truth * tried,
    )
    model = ErrorModel(np.arange(STATES, dtype=float)[:, None], CHOICES, SOURCES)
    return model.fit(said, noise=0.0, span=float(np.ptp(truth)))


def family(seed):
    """A reward is a part that all tasks share, plus the task's price times an amount."""
    random = np.random.default_rng(seed)
    base, amounts = random.normal(size=(2, PAIRS))
    rewards = base[:, None] + amounts[:, None] * random.uniform(1, 2, SOURCES)
    return rewards, base, amounts, random.random(PAIRS) < 0.3


@pytest.mark.parametrize("seed", range(5))
def test_a_price_beyond_every_sources_is_carried_to_untried_pairs(seed):
    rewards, base, amounts, tried = family(seed)
    truth = base + 3 * amounts
    needed = truth - rewards.mean(axis=1)
    left = needed - fitted(rewards, truth, tried).shifts
    assert left[~tried].std() < 0.5 * needed[~tried].std()


@pytest.mark.parametrize("seed", range(5))
def test_a_new_cost_of_one_action_is_carried_to_untried_states(seed):
    rewards, _, _, tried = family(seed)
    costly = np.arange(PAIRS) % CHOICES == 1
    shifts = fitted(rewards, rewards.mean(axis=1) - 0.5 * costly, tried).shifts
    gap = shifts[~tried & costly].mean() - shifts[~tried & ~costly].mean()
    assert -0.6 < gap < -0.2  # an estimate is drawn towards no change


@pytest.mark.parametrize("seed", range(5))
def test_one_changed_pair_says_nothing_of_the_others(seed):
    rewards, _, _, tried = family(seed)
    truth = rewards.mean(axis=1)
    truth[np.flatnonzero(tried)[0]] += 50
    assert np.abs(fitted(rewards, truth, tried).shifts[~tried]).max() < 0.1


def test_sources_that_agree_and_are_right_leave_no_doubt():
    _, base, _, tried = family(0)
    errors = fitted(np.tile(base[:, None], SOURCES), base, tried)
    assert not errors.shifts.any()
    assert not errors.spreads.any()
