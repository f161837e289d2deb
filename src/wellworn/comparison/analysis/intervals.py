"""95% intervals from a bootstrap of whole lifetimes. Every array here has lifetimes on its first axis.

A percentile interval misses far more than 5% of the time with a handful of seeds. So the bootstrap gives
only the standard error, corrected for its bias, and Student's t gives the width.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from wellworn.arrays import Array, Floats, Ints

RESAMPLES, FEWEST_SEEDS = 2000, 3


class Estimate(NamedTuple):
    value: Any
    low: Any
    high: Any


@lru_cache(8)
def _resamples(count: int) -> Ints:
    return np.random.default_rng(0).integers(count, size=(RESAMPLES, count))


@lru_cache(8)
def _weights(count: int) -> Floats:
    return np.array([np.bincount(row, minlength=count) for row in _resamples(count)]) / count


def _width(count: int) -> float:
    """Half the interval, in bootstrap standard deviations. NaN where there are too few lifetimes."""
    return stdtrit(count - 1, 0.975) * np.sqrt(count / (count - 1)) if count >= FEWEST_SEEDS else np.nan


def _around(value: Any, resampled: Floats, count: int) -> Estimate:
    margin = _width(count) * resampled.std(axis=0)
    return Estimate(value, value - margin, value + margin)


def mean(values: Array) -> Estimate:
    """Of (lifetimes,), or of each column of (lifetimes, columns)."""
    return _around(values.mean(axis=0), _weights(len(values)) @ values, len(values))


def of_means(function: Callable[..., Floats], *tables: Floats) -> Estimate:
    """A function of the paired tables' column means, which it takes along its last axis."""
    count = len(tables[0])
    resampled = function(*(_weights(count) @ table for table in tables))
    return _around(function(*(table.mean(axis=0) for table in tables)), resampled, count)


def interquartile_mean(values: Floats) -> Estimate:
    """The mean of the middle half of all of (lifetimes, tasks)."""

    def middle(sample: Floats) -> float:
        cut = sample.size // 4
        return float(np.sort(sample, axis=None)[cut : sample.size - cut].mean())

    resampled = np.array([middle(values[rows]) for rows in _resamples(len(values))])
    return _around(middle(values), resampled, len(values))


def ratio(above: Floats, below: Floats) -> Estimate:
    """mean(above) / mean(below), for amounts that should be positive; infinite if `below` is not.

    Fieller's interval: the positive r for which the interval of `above - r * below` holds 0. So it leaves
    out 1 exactly when the interval of the difference leaves out 0.
    """
    top, bottom, width = above.mean(), below.mean(), _width(len(above))
    if top <= 0 and bottom <= 0:
        return Estimate(np.nan, np.nan, np.nan)
    value = max(top, 0) / bottom if bottom > 0 else np.inf
    if np.isnan(width):
        return Estimate(value, np.nan, np.nan)
    spread = width**2 * np.cov(
        _weights(len(above)) @ np.stack([above, below], axis=1), rowvar=False, bias=True
    )
    a, b, c = bottom**2 - spread[1, 1], top * bottom - spread[0, 1], top**2 - spread[0, 0]
    root = b + np.sqrt(max(b**2 - a * c, 0))  # of a r² - 2 b r + c, whose roots are c / root and root / a
    with np.errstate(divide="ignore"):
        low = c / root if c > 0 and top > 0 else 0.0
        high = root / a if a > 0 and bottom > 0 else np.inf
    return Estimate(value, min(np.inf if low < 0 else low, value), max(high, value))


def verdict(regret: Floats, scratch_regret: Floats) -> str:
    saved = mean(scratch_regret - regret)
    rounding = 1e-9 * np.abs(scratch_regret).mean()
    return "helped" if saved.low > rounding else "hurt" if saved.high < -rounding else "inconclusive"
