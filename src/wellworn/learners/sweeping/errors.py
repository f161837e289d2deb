"""How this task differs from its sources, in value: what the tried pairs say of the untried ones.

The errors are regressed on the ways in which the sources differ from each other, and on effects that pairs
share by their action and their state's numbers. Each effect's variance is learnt too (MacKay, 1992).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from wellworn.arrays import Floats, Ints, some_indices
from wellworn.core import constants
from wellworn.kernels.jit import kernel
from wellworn.learners.sweeping.forecasts import Forecasts

MOST_EFFECTS, MOST_BINS, MOST_PAIRS, ROUNDS = 240, 12, 2000, 3  # limits on the work
COMMON, REWARDS, AHEAD, ACTION, STATE, BOTH, OWN = range(7)  # the groups of effects


@dataclass(frozen=True)
class Errors:
    """For each pair, the `shifts` that are expected of its worth, and their standard deviations, `spreads`.

    `middle` is the median error, and `size` the standard deviation of what the shifts leave unexplained.
    """

    middle: float
    size: float
    shifts: Floats
    spreads: Floats
    masses: Floats  # the tries that the sources' word on a pair is worth


class ErrorModel:
    def __init__(self, states: Floats, choices: int, sources: int) -> None:
        self.choices = choices
        varying = states[:, np.ptp(states, axis=0) > 0]
        count = min(MOST_BINS, MOST_EFFECTS // max(varying.shape[1] * (choices + 1), 1))
        self.bins = np.zeros((len(states), 0), np.int64)
        if count >= 2 and varying.size:
            ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in varying.T])
            self.bins = ranks * count // np.maximum(ranks.max(axis=0) + 1, count) + count * np.arange(
                ranks.shape[1]
            )
        cells = count * self.bins.shape[1]
        self.actions = choices if choices <= MOST_EFFECTS else 1
        sizes = [1, sources, sources, self.actions, cells, cells * choices]
        self.groups, self.firsts = np.repeat(np.arange(OWN), sizes), np.cumsum([0, *sizes])
        shared = constants.SHARED_ERROR
        self.usual = np.array([1.0, *[shared / sources] * 2, *[shared] * 3, constants.OWN_ERROR])
        self.variances = self.usual.copy()

    def _design(self, said: Forecasts, sizes: Floats, trusted: Floats) -> tuple[Ints, Floats]:
        """Each pair's effects, as their numbers and their factors."""
        rows, choices = np.divmod(said.pairs, self.choices)
        bins, count, firsts = self.bins[rows], len(rows), self.firsts
        columns = [
            np.tile(np.arange(firsts[ACTION]), (count, 1)),
            firsts[ACTION] + choices[:, None] % self.actions,
            firsts[STATE] + bins,
            firsts[BOTH] + bins * self.choices + choices[:, None],
        ]
        shared = np.repeat(sizes[:, None] / math.sqrt(max(bins.shape[1], 1)), 2 * bins.shape[1], axis=1)
        deviations = [trusted * (x - said.mean(x)[:, None]) for x in (said.rewards, said.ahead)]
        common = np.full(count, math.sqrt(np.mean(sizes**2)))
        return np.hstack(columns), np.column_stack([common, *deviations, sizes, shared])

    def fit(self, said: Forecasts, noise: float, span: float) -> Errors:
        tried = np.flatnonzero(said.tries)
        tried = tried[some_indices(len(tried), MOST_PAIRS)]
        # Each source's variance is drawn to the usual one, and the tries here may have any source's outcomes.
        within = said.mean(said.variances) + noise / said.masses.sum(axis=1)
        chance = within[:, None] / np.where(said.masses > 0, said.masses, np.inf)
        between, pooled = self._between(said, chance), said.worth
        if between.any():
            # Where tasks differ, many tries make a source no likelier to be right about this one.
            said = said.reweighted(
                between[:, None] / np.maximum(between[:, None] + chance, 1e-300) + 1e-9 * said.masses
            )
            between = self._between(said, chance)
        errors = (said.own - said.worth)[tried]
        errors *= np.abs(errors) > 1e-9 * np.abs(said.worth[tried])
        variances = (within / np.maximum(said.tries, 1) + said.mean(said.weights * chance))[tried]
        middle = _middle(errors, variances)
        sizes = np.sqrt(between + _excess(errors, variances + between[tried]))
        shifts, spreads, masses = np.zeros((3, said.pairs.max() + 1))
        masses[:] = np.inf
        if not sizes.any():
            return Errors(middle, 0.0, shifts, spreads, masses)
        reliable = (said.masses > 0) * sizes[:, None] ** 2 / np.maximum(sizes[:, None] ** 2 + chance, 1e-300)
        columns, factors = self._design(said, sizes, reliable)
        weights, covariance, left = self._regress(
            columns[tried], factors[tried], errors, variances + (1e-4 * span) ** 2, sizes[tried] ** 2, middle
        )
        shifts[said.pairs] = (weights[columns] * factors).sum(axis=1) + said.worth - pooled
        own = self.variances[OWN] * sizes**2
        # The sources count for twice the tries that would measure a pair to within its own error.
        masses[said.pairs] = np.divide(2 * within, own, out=np.full(len(own), np.inf), where=own > 0).clip(
            1e-3
        )
        spreads[said.pairs] = np.sqrt(_leverages(columns, factors, covariance) + own)
        return Errors(middle, math.sqrt(_excess(left, variances)), shifts, spreads, masses)

    def _between(self, said: Forecasts, chance: Floats) -> Floats:
        """The sources' variance beyond chance: a pair's own, or its action's where that is unclear."""
        luck = said.mean((1 - said.weights) * chance)
        excess = said.mean((said.rewards + said.ahead - said.worth[:, None]) ** 2) - luck
        choices, clarity = said.pairs % self.choices, 1 / (luck + luck.mean() + 1e-300)
        several = 1 - said.mean(said.weights)  # 0 where one source has all the weight
        clarity *= several / clarity.max()
        usual = (np.bincount(choices, excess * clarity).clip(0) / np.bincount(choices, clarity).clip(1e-300))[
            choices
        ]
        belief = np.divide(usual, usual + luck, out=np.zeros(len(luck)), where=usual > 0) ** 2 * np.minimum(
            2 * several, 1
        )
        between = belief * excess.clip(0) + (1 - belief) * usual
        return np.asarray(between * (between > 1e-18 * said.worth**2))

    def _regress(
        self, columns: Ints, factors: Floats, errors: Floats, chance: Floats, scales: Floats, middle: float
    ) -> tuple[Floats, Floats, Floats]:
        """The effects' means and covariance, and what each error would be had its own pair been left out."""
        left, counts = errors - middle, np.bincount(self.groups, minlength=OWN)
        expected, evidence = chance + scales, constants.ERROR_EVIDENCE
        for _ in range(ROUNDS):
            own = self.variances[OWN] * scales
            # An error far beyond what is expected is a change in that one pair, and says nothing of others.
            outlying = np.maximum(left**2 / 9 - expected, 0)
            precisions = 1 / (chance + own + outlying)
            priors = self.variances[self.groups]
            gram, moments = _normal_equations(columns, factors, precisions, errors, len(priors))
            covariance = np.linalg.inv(gram + np.diag(1 / priors))
            weights = covariance @ moments
            residuals = errors - (weights[columns] * factors).sum(axis=1)
            freedom = np.maximum(1 - _leverages(columns, factors, covariance) * precisions, 1e-9)
            left, expected = residuals / freedom, (1 / precisions - outlying) / freedom
            squares = np.bincount(self.groups, weights**2, OWN)
            determined = counts - np.bincount(self.groups, np.diag(covariance) / priors, OWN)
            squares = np.append(squares, (self.variances[OWN] * own * (residuals * precisions) ** 2).sum())
            determined = np.append(determined, (own * precisions * freedom).sum())
            self.variances = (squares + evidence * self.usual) / (determined + evidence)
        return weights, covariance, left


def _middle(errors: Floats, variances: Floats) -> float:
    """A median, drawn towards 0 while there are few errors, or only noisy ones."""
    if not len(errors) or not (middle := float(np.median(errors))):
        return 0.0
    uncertainty = (np.median(variances) * math.pi / 2 + middle**2) / len(errors)
    return float(middle * max(0.0, 1 - uncertainty / middle**2))


def _excess(errors: Floats, variances: Floats) -> float:
    """The variance of these errors beyond chance. A few odd ones among many add nothing to it."""
    if not (count := len(errors)):
        return 0.0
    level = constants.ERROR_QUANTILE
    rank = max(0, int(count * level - 2 * math.sqrt(count * level * (1 - level))))  # two standard errors down
    return max(float(np.partition((errors / ndtri(0.5 + level / 2)) ** 2 - variances, rank)[rank]), 0.0)


@kernel
def _normal_equations(
    columns: Ints, factors: Floats, precisions: Floats, errors: Floats, size: int
) -> tuple[Floats, Floats]:
    gram, moments = np.zeros((size, size)), np.zeros(size)
    for pair in range(len(errors)):
        for one in range(columns.shape[1]):
            weighted = precisions[pair] * factors[pair, one]
            moments[columns[pair, one]] += weighted * errors[pair]
            for other in range(columns.shape[1]):
                gram[columns[pair, one], columns[pair, other]] += weighted * factors[pair, other]
    return gram, moments


@kernel
def _leverages(columns: Ints, factors: Floats, covariance: Floats) -> Floats:
    """The variance of each pair's predicted error."""
    variances = np.zeros(len(columns))
    for pair in range(len(columns)):
        for one in range(columns.shape[1]):
            total = 0.0
            for other in range(columns.shape[1]):
                total += covariance[columns[pair, one], columns[pair, other]] * factors[pair, other]
            variances[pair] += total * factors[pair, one]
    return np.maximum(variances, 0.0)
