"""95% intervals over whole lifetimes, which every array here has on its first axis.

A percentile interval misses far more than 5% of the time with a handful of seeds. So where a figure is not
a plain mean, the bootstrap gives only its standard error, and Student's t gives the width.
"""

import warnings
from collections.abc import Callable

import numpy as np
from scipy import stats

from wellworn.arrays import Array, Floats, Ints
from wellworn.core.estimates import Estimate, around, mean_interval, t_width

RESAMPLES, FEWEST_SEEDS = 2000, 3
NUMBERS_AT_ONCE = 2**22


def _unbounded(value: Floats) -> Estimate:
    return Estimate(value, value * np.nan, value * np.nan)


def mean(values: Array) -> Estimate:
    """Of (lifetimes,), or of each column of (lifetimes, columns). Too few lifetimes give NaN as bounds."""
    return mean_interval(values) if len(values) >= FEWEST_SEEDS else _unbounded(values.mean(axis=0))


def _bootstrapped(statistic: Callable[[Ints], Floats], table: Floats) -> Estimate:
    """`statistic` takes samples of the table's row numbers along its last axis."""
    count, rows = len(table), np.arange(len(table))
    if count < FEWEST_SEEDS:
        return _unbounded(statistic(rows))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # about the percentile interval, which is not used
        error = stats.bootstrap(
            (rows,),
            lambda sample, axis: statistic(sample),
            n_resamples=RESAMPLES,
            batch=max(1, NUMBERS_AT_ONCE // table.size),
            method="percentile",
            random_state=np.random.default_rng(0),
        ).standard_error
    # A bootstrap's spread is too small by this factor, as that of a sample is.
    return around(statistic(rows), error * np.sqrt(count / (count - 1)), count)


def of_means(function: Callable[..., Floats], *tables: Floats) -> Estimate:
    """A function of the paired tables' column means, which it takes along its last axis."""
    return _bootstrapped(lambda rows: function(*(table[rows].mean(axis=-2) for table in tables)), tables[0])


def interquartile_mean(values: Floats) -> Estimate:
    """The mean of the middle half of all of (lifetimes, tasks)."""
    return _bootstrapped(
        lambda rows: stats.trim_mean(values[rows].reshape(*rows.shape[:-1], -1), 0.25, axis=-1), values
    )


def ratio(above: Floats, below: Floats) -> Estimate:
    """mean(above) / mean(below), for amounts that should be positive; infinite if `below` is not.

    Fieller's interval: the positive r for which the interval of `above - r * below` holds 0. So it leaves
    out 1 exactly when the interval of the difference leaves out 0.
    """
    top, bottom, count = above.mean(), below.mean(), len(above)
    if top <= 0 and bottom <= 0:
        return Estimate(np.nan, np.nan, np.nan)
    value = max(top, 0) / bottom if bottom > 0 else np.inf
    if count < FEWEST_SEEDS:
        return Estimate(value, np.nan, np.nan)
    spread = t_width(count) ** 2 * np.cov(above, below) / count
    a, b, c = bottom**2 - spread[1, 1], top * bottom - spread[0, 1], top**2 - spread[0, 0]
    root = b + np.sqrt(max(b**2 - a * c, 0))  # of a r² - 2 b r + c, whose roots are c / root and root / a
    with np.errstate(divide="ignore"):
        low = c / root if c > 0 and top > 0 else 0.0
        high = root / a if a > 0 and bottom > 0 else np.inf
    return Estimate(value, min(np.inf if low < 0 else low, value), max(high, value))


def connected_ratio(above: Floats, below: Floats) -> Estimate:
    """As `ratio`, but it agrees with the verdict even where Fieller's set falls into two rays."""
    whole, count = ratio(above, below), len(above)
    if count < FEWEST_SEEDS or not 0 < whole.value < np.inf or whole.high < np.inf:
        return whole
    top, bottom, spread = above.mean(), below.mean(), t_width(count) ** 2 * np.cov(above, below) / count
    ends = np.roots([bottom**2 - spread[1, 1], 2 * (spread[0, 1] - top * bottom), top**2 - spread[0, 0]])
    ends = ends.real[np.isreal(ends) & (ends.real > 0)]
    low, high = max(ends[ends <= whole.value], default=0.0), min(ends[ends > whole.value], default=np.inf)
    if not low <= 1 <= high and verdict(below, above) == "inconclusive":  # the other ray holds 1
        low, high = 0.0, np.inf
    return Estimate(whole.value, low, high)


def verdict(regret: Floats, scratch_regret: Floats) -> str:
    saved = mean(scratch_regret - regret)
    rounding = 1e-9 * np.abs(scratch_regret).mean()
    return "helped" if saved.low > rounding else "hurt" if saved.high < -rounding else "inconclusive"
