"""The one recipe for a 95% interval: Student's t times a standard error."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from wellworn.arrays import Array


class Estimate(NamedTuple):
    value: Any
    low: Any
    high: Any


def t_width(count: int) -> float:
    """Half the interval from `count` independent samples, in standard errors."""
    return float(stats.t.ppf(0.975, count - 1))


def around(value: Any, standard_error: Any, count: int) -> Estimate:
    margin = t_width(count) * standard_error
    return Estimate(value, value - margin, value + margin)


def mean_interval(values: Array) -> Estimate:
    """Of two samples or more along the first axis."""
    return around(values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(len(values)), len(values))
