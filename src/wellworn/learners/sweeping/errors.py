"""How wrong the sources have been about this task, measured in value and beyond what chance explains."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from wellworn.arrays import Floats, Ints
from wellworn.core import constants
from wellworn.kernels.jit import kernel
from wellworn.learners.sweeping.model import DISCOUNT, MASS, NEXT_OUT, NONE, REWARD, TARGET, TRIES, Model
from wellworn.learners.sweeping.pooling import Pool, borrow


@dataclass(frozen=True)
class Errors:
    """An error has three parts: a `shift` that all pairs share, one for each row, and one of the pair's own.

    The first two are corrected for, by `shifts`. Only the last can change which action is best, and `size` is
    its standard deviation.
    """

    pairs: int  # that both the sources and this task have tried
    shift: float
    shifts: Floats
    size: float


def measure_errors(model: Model, pool: Pool, worth: Floats, noise: float) -> Errors:
    pairs = np.flatnonzero(model.pairs[:, :, TRIES].ravel()[: len(pool.totals)])
    errors, variances = _pair_errors(model, pool, worth, pairs, noise)
    if not (known := ~np.isnan(errors)).any():
        return Errors(0, 0.0, np.zeros(len(worth)), 0.0)
    rows, errors, variances = pairs[known] // model.choices, errors[known], variances[known]
    shift = _middle(errors, variances)
    errors, shifts = errors - shift, np.full(len(worth), shift)
    whole, first = _excess(errors, variances), np.flatnonzero(rows[1:] == rows[:-1])
    own = whole / 2  # until rows with two tried pairs tell the parts apart
    if whole and len(first) >= 3:
        own = min(
            whole, _excess(errors[first + 1] - errors[first], variances[first + 1] + variances[first]) / 2
        )
    if whole > own:
        reach, weights = 3 * np.sqrt(whole + variances), 1 / (variances + own + 1e-6 * whole)
        totals = np.bincount(rows, weights * errors.clip(-reach, reach), len(worth))
        shifts += totals / (np.bincount(rows, weights, len(worth)) + 1 / (whole - own))
    return Errors(len(errors), shift, shifts, math.sqrt(own))


def _middle(errors: Floats, variances: Floats) -> float:
    """A median, drawn towards 0 while there are few errors, or only noisy ones."""
    middle = float(np.median(errors))
    uncertainty = (np.median(variances) * math.pi / 2 + middle**2) / len(errors)
    return middle * max(0.0, 1 - uncertainty / middle**2) if middle else 0.0


def _excess(errors: Floats, variances: Floats) -> float:
    """The variance of these errors beyond chance. A few odd ones among many add nothing to it."""
    count, level = len(errors), constants.ERROR_QUANTILE
    rank = max(0, int(count * level - 2 * math.sqrt(count * level * (1 - level))))  # two standard errors down
    return max(float(np.partition((errors / ndtri(0.5 + level / 2)) ** 2 - variances, rank)[rank]), 0.0)


@kernel
def _pair_errors(model: Model, pool: Pool, worth: Floats, pairs: Ints, noise: float) -> Floats:
    """For each pair: the mean worth of its own outcomes less that of the sources', and the variance that
    chance alone would give to this. NaN if no source tried it."""
    found = np.full((2, len(pairs)), np.nan)
    for index, pair in enumerate(pairs):
        best = 0.0
        for source in range(len(pool.weights)):
            best = max(best, pool.shares[source] * (pool.totals[pair, source] > 0.0))
        if not best:
            continue
        for source in range(len(pool.weights)):
            pool.weights[source] = pool.shares[source] / best
        row, choice = pair // model.choices, pair % model.choices
        edge, tries = model.first_out[row, choice], model.pairs[row, choice, TRIES]
        ours = total = mean = squares = 0.0
        while edge != NONE:
            ahead, own = worth[model.links[edge, TARGET]], model.own[edge]
            ours += own[MASS] * (own[REWARD] + own[DISCOUNT] * ahead)
            mass, reward, discount, variance = borrow(model, pool, edge)
            if mass:
                value = reward + discount * ahead
                total, gap = total + mass, value - mean
                mean += gap * (mass / total)
                squares += mass * (gap * (value - mean) + variance)
            edge = model.links[edge, NEXT_OUT]
        found[0, index] = ours / tries - mean if abs(ours / tries - mean) > 1e-9 * abs(mean) else 0.0
        found[1, index] = (squares + noise) / total * (1.0 / tries + 1.0 / total)
    return found
