"""What each source says that each pair is worth, beside what this task's own steps say."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.kernels.jit import kernel
from wellworn.learners.sweeping.model import (
    ARRIVAL_DISCOUNT,
    ARRIVAL_REWARD,
    CHOICE,
    DISCOUNT,
    MASS,
    ORIGIN,
    REWARD,
    TARGET,
    TRIES,
    Model,
)
from wellworn.learners.sweeping.pooling import Pool, is_belied


@dataclass(frozen=True, eq=False)
class Forecasts:
    """For the `pairs` that some source has tried. An outcome is worth its reward plus what lies `ahead`.

    Arrays are (pairs, sources), or (pairs,) for this task.
    """

    pairs: Ints
    shares: Floats
    masses: Floats
    weights: Floats  # which add up to 1 for each pair
    rewards: Floats
    ahead: Floats
    variances: Floats  # of an outcome's worth
    tries: Floats
    own: Floats  # the mean worth of this task's outcomes

    @classmethod
    def of(cls, model: Model, pool: Pool, worth: Floats) -> "Forecasts":
        sums, own = np.zeros((3, *pool.totals.shape)), np.zeros(len(pool.totals))
        level = float(worth[0])  # taken out of the squares, where it would drown the spread
        _add_up(model, pool, worth, level, sums, own)
        weights = pool.totals * pool.shares
        pairs = np.flatnonzero(weights.any(axis=1))
        masses, weights, tries = pool.totals[pairs], weights[pairs], model.pairs[:, :, TRIES].ravel()[pairs]
        rewards, ahead, squares = sums[:, pairs] / np.maximum(masses, 1e-300)
        variances = squares - (rewards + ahead - level) ** 2
        variances *= (variances > 1e-12 * squares) & (masses > 0)
        weights /= weights.sum(axis=1, keepdims=True)
        return cls(
            pairs,
            pool.shares,
            masses,
            weights,
            rewards,
            ahead,
            variances,
            tries,
            own[pairs] / np.maximum(tries, 1),
        )

    def reweighted(self, precisions: Floats) -> "Forecasts":
        weights = self.shares * precisions * (self.masses > 0)
        return replace(self, weights=weights / weights.sum(axis=1, keepdims=True))

    def mean(self, values: Floats) -> Floats:
        return np.asarray((self.weights * values).sum(axis=1))

    @cached_property
    def worth(self) -> Floats:
        return self.mean(self.rewards + self.ahead)

    def repeats(self) -> Floats:
        """As `outlook.own_repeats`, for an average source."""
        several, masses = self.masses >= 2, np.maximum(self.masses, 2)
        noise = (several * self.variances * masses / (masses - 1)).sum()
        return np.array([noise, (several & (self.variances > 0)).sum(), several.sum()]) / self.masses.shape[1]


@kernel
def _add_up(model: Model, pool: Pool, worth: Floats, level: float, sums: Floats, own: Floats) -> None:
    for edge in range(model.count):
        target = model.links[edge, TARGET]
        pair = model.links[edge, ORIGIN] * model.choices + model.links[edge, CHOICE]
        if pair >= len(own):
            continue
        ours = model.own[edge]
        own[pair] += ours[MASS] * (ours[REWARD] + ours[DISCOUNT] * worth[target])
        belied = is_belied(model, pool, edge)
        for source in range(pool.tallies.shape[1] * (edge < len(pool.tallies))):
            mass, reward, discount, variance = pool.tallies[edge, source]
            if belied:
                reward, discount = (
                    model.visits[target, ARRIVAL_REWARD],
                    model.visits[target, ARRIVAL_DISCOUNT],
                )
            sums[0, pair, source] += mass * reward
            sums[1, pair, source] += mass * discount * worth[target]
            sums[2, pair, source] += mass * ((reward + discount * worth[target] - level) ** 2 + variance)
