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
MOST_AVERAGED = 27  # tries that may sharpen a mean reward, so that a near miss still counts as alike


def lay_in(sources: Sequence[TableSource], model: Model, pool: Pool, rows: int) -> None:
    """Put the sources' edges into the model, under their present action names and reward scales."""
    model.keep_own_edges()
    links = [source.matched_links() for source in sources]
    edges, count = list(map(model.edges_for, links)), len(sources)
    tallies, totals = np.zeros((model.count, count, 4)), np.zeros((rows * model.choices, count))
    for index, source in enumerate(sources):
        tallies[edges[index], index] = source.tallies * [1, source.scale, 1, source.scale**2]
        tallies[edges[index], index, REWARD] += source.offset
        pairs = links[index][:, ORIGIN] * model.choices + links[index][:, CHOICE]
        totals[:, index] = np.bincount(pairs, tallies[edges[index], index, MASS], len(totals))
    pool.tallies, pool.totals, pool.weights = tallies, totals, np.zeros(count)
    pool.shares, pool.changed, pool.base_chance = np.full(count, 1 / count), constants.CHANGED, 1 / (rows + 1)
    pool.ends_by_state = pool.judged and all(source.ends_by_state for source in sources)


def _reward_map(ours: Floats, theirs: Floats) -> tuple[float, float, float]:
    """A scale and an offset that take their rewards to ours, and the misfit that is left.

    At most one of the two is used, and only if it halves the misfit. A scale must also be far from 1.
    """
    if len(ours) < 3 or (ours == theirs).all():
        return 1.0, 0.0, 0.0

    def misfit(scale: float, offset: float) -> float:
        return float(np.quantile(np.abs(ours - scale * theirs - offset), constants.ERROR_QUANTILE))

    maps, paid = [(1.0, float(np.median(ours - theirs)))], theirs != 0
    if paid.sum() >= 3:
        ratios = ours[paid] / theirs[paid]
        scale = float(np.quantile(ratios, 0.5, weights=np.abs(theirs[paid]), method="inverted_cdf"))
        maps = [(scale, 0.0), *maps] if scale and not 0.5 < scale < 2 else maps
    plain = misfit(1.0, 0.0)
    best = min(maps, key=lambda pair: max(misfit(*pair), 1e-6 * plain))
    return (*best, misfit(*best)) if misfit(*best) < plain / 2 else (1.0, 0.0, plain)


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

    def match_rewards(self) -> bool:
        """Bring each source's rewards to this task's unit and level. True if any changed."""
        known, tallies, _ = self._beside_sources()
        own, changed = self.own[known], False
        for index, source in enumerate(self.sources):
            shared = tallies[:, index, MASS] > 0
            theirs = (tallies[shared, index, REWARD] - source.offset) / source.scale
            scale, offset, misfit = _reward_map(own[shared, REWARD], theirs)
            moved = abs(offset - source.offset) > misfit / 4 + 1e-9 * abs(offset)
            if moved or abs(scale - source.scale) > 0.1 * abs(scale):
                source.scale, source.offset, changed = scale, offset, True
        return changed

    def find_shares(self, reward_span: float) -> Floats:
        """Those in which the sources' pooled counts make the real edges likeliest, from an even start."""
        known, tallies, totals = self._beside_sources()
        own = self.own[known]
        noise = self.pool.reward_noise / np.minimum(own[:, MASS, None], MOST_AVERAGED)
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
