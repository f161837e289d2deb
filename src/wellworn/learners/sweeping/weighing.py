"""Fitting the sources to this task's steps: their action names, their rewards' unit, and their shares."""

from collections.abc import Sequence

import numpy as np

from wellworn.arrays import Array, Floats, Ints, some_indices
from wellworn.core import constants
from wellworn.learners.sweeping.model import CHOICE, MASS, ORIGIN, REWARD, TRIES, VARIANCE, Model
from wellworn.learners.sweeping.pooling import Pool
from wellworn.learners.sweeping.sources import TableSource

WEIGHED_EDGES, ROUNDS = 3000, 20  # limits on the work
MOST_VOTES = 3  # for one pair, so that one tried again and again cannot outvote the rest


def lay_in(sources: Sequence[TableSource], model: Model, pool: Pool, rows: int) -> None:
    """Put the sources' edges into the model, under their present action names and reward scales."""
    model.keep_own_edges()
    links = [source.matched_links() for source in sources]
    edges, count = list(map(model.edges_for, links)), len(sources)
    tallies, totals = np.zeros((model.count, count, 4)), np.zeros((rows * model.choices, count))
    for index, source in enumerate(sources):
        tallies[edges[index], index] = source.tallies * [1, source.scale, 1, source.scale**2]
        pairs = links[index][:, ORIGIN] * model.choices + links[index][:, CHOICE]
        totals[:, index] = np.bincount(pairs, tallies[edges[index], index, MASS], len(totals))
    pool.tallies, pool.totals, pool.weights = tallies, totals, np.zeros(count)
    pool.shares, pool.changed, pool.base_chance = np.full(count, 1 / count), constants.CHANGED, 1 / (rows + 1)
    pool.ends_by_state = pool.judged and all(source.ends_by_state for source in sources)


def _best_scale(ours: Floats, theirs: Floats) -> float:
    """The median ratio, if that is far from 1 and halves the misfit. Otherwise 1."""
    if (ours == theirs).all():
        return 1.0
    scale = float(np.quantile(ours / theirs, 0.5, weights=np.abs(theirs), method="inverted_cdf"))
    if not scale or 0.5 < scale < 2:
        return 1.0
    misfit, left = (np.quantile(np.abs(ours - x * theirs), constants.ERROR_QUANTILE) for x in (1.0, scale))
    return scale if left < misfit / 2 else 1.0


class Evidence:
    """A sample of the edges that this task has really shown."""

    def __init__(self, model: Model, pool: Pool, sources: Sequence[TableSource]) -> None:
        self.model, self.pool, self.sources = model, pool, sources
        real = np.flatnonzero(model.own[: model.count, MASS])
        real = real[some_indices(len(real), WEIGHED_EDGES)]
        self.links, self.own = model.links[real, :4], model.own[real]
        self.tries = model.pairs[self.links[:, ORIGIN], self.links[:, CHOICE], TRIES]
        self.votes = self.own[:, MASS] * np.minimum(1, MOST_VOTES / self.tries)

    def measure_noise(self) -> None:
        counts, tries, repeated = self.own[:, MASS], self.tries, self.tries > 1
        alike = (counts * (counts - 1) / np.maximum(tries * (tries - 1), 1))[repeated].sum()
        ours = alike, (counts / tries)[repeated].sum()
        theirs = np.sum([(source.alike, source.repeats) for source in self.sources], axis=0)
        # Two tries agree with the chance 1 / (1 + novelty).
        self.pool.novelty = max(1e-3, *((repeats + 1) / (same + 1) - 1 for same, repeats in (theirs, ours)))
        several = counts > 1
        if several.sum() >= 3:
            self.pool.reward_noise = (
                self.own[several, VARIANCE] * counts[several] / (counts[several] - 1)
            ).mean()
        else:
            self.pool.reward_noise = np.median([x.reward_noise * x.scale**2 for x in self.sources])

    def match_actions(self, masks: tuple[Ints, Array] | None) -> bool:
        """True if any source's order has changed."""
        return (
            sum(source.match(self.links, self.votes, self.pool.novelty, masks) for source in self.sources) > 0
        )

    def _beside_sources(self) -> tuple[Array, Floats, Floats]:
        """Flags for the edges that some source has; the sources' tallies there, and their pairs' totals."""
        edges, pool = self.model.edges_for(self.links), self.pool
        pairs = self.links[:, ORIGIN] * self.model.choices + self.links[:, CHOICE]
        known = (edges < len(pool.tallies)) & (pairs < len(pool.totals))
        return known, pool.tallies[edges[known]], pool.totals[pairs[known]]

    def match_scales(self) -> bool:
        """Rescale a source's rewards where one factor explains most of their misfit. True if any changed."""
        known, tallies, _ = self._beside_sources()
        own, changed = self.own[known], False
        for index, source in enumerate(self.sources):
            paid = (tallies[:, index, MASS] > 0) & (tallies[:, index, REWARD] != 0)
            if paid.sum() < 3:
                continue
            ours, theirs = own[paid, REWARD], tallies[paid, index, REWARD] / source.scale
            scale = _best_scale(ours, theirs)
            if abs(scale - source.scale) > 0.1 * abs(scale):
                source.scale, changed = float(scale), True
        return changed

    def find_shares(self, reward_span: float) -> Floats:
        """Those in which the sources' pooled counts make the real edges likeliest, from an even start."""
        known, tallies, totals = self._beside_sources()
        own = self.own[known]
        noise = self.pool.reward_noise / np.minimum(own[:, MASS, None], constants.MOST_COUNTS)
        gaps = (tallies[:, :, REWARD] - own[:, REWARD, None]) ** 2
        masses = tallies[:, :, MASS] / (1 + gaps / (2 * noise + (reward_span / 100) ** 2))
        shown = masses.any(axis=1)
        masses, totals, votes = masses[shown], totals[shown], self.votes[known][shown]
        shares = np.full(len(self.sources), 1 / len(self.sources))
        for _ in range(ROUNDS):
            explained, expected = (votes / (counts @ shares) @ counts for counts in (masses, totals))
            shares = (shares * explained + 1 / len(shares)) / (expected + 1)
            shares /= shares.sum()
        return shares

    def missed_share(self) -> tuple[float, int]:
        """Of the votes at pairs that the sources tried: the share on outcomes that they never saw, beyond
        what chance explains; and the number of votes."""
        pool, pairs = self.pool, self.links[:, ORIGIN] * self.model.choices + self.links[:, CHOICE]
        known, tallies, _ = self._beside_sources()
        totals = pool.totals[np.minimum(pairs, len(pool.totals) - 1)].sum(axis=1) * (pairs < len(pool.totals))
        known[known] = tallies[:, :, MASS].any(axis=1)
        foreseeable = self.votes * totals / (totals + pool.novelty)
        return 1 - self.votes[known].sum() / max(foreseeable.sum(), 1e-9), int(foreseeable.sum())
