"""How far the sources' models are trusted, judged by how well they foretold this task's own steps."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from wellworn.arrays import Floats, Ints, some_indices
from wellworn.core import constants
from wellworn.kernels.jit import kernel
from wellworn.learners.sweeping.model import (
    CHOICE,
    DISCOUNT,
    ENTERED,
    MASS,
    NEXT_OUT,
    NONE,
    ORIGIN,
    REWARD,
    TARGET,
    TOTAL,
    TRIES,
    VARIANCE,
    Model,
)
from wellworn.learners.sweeping.pooling import REACHED, Pool, borrow
from wellworn.learners.sweeping.sources import TableSource

WEIGHED_EDGES, ROUNDS = 3000, 20  # limits on the work of weighing


class Trust:
    """`shift` and `error` are the middle and the size of the sources' errors, in value."""

    def __init__(self, sources: Sequence[TableSource], match_actions: bool, judged: bool) -> None:
        self.sources, self.match_actions, self.judged = list(sources), match_actions and judged, judged
        self.demonstrated = all(source.demonstration for source in sources)
        self.shift = self.error = self.doubt = 0.0
        self.disappointed = False
        self.promise: Floats | None = None  # each row's lead over aimless steps, before any was taken
        rewards = np.concatenate([source.tallies[:, REWARD] for source in sources])
        self.reward_range = float(rewards.min()), float(rewards.max())

    def fill(self, model: Model, pool: Pool, rows: int) -> None:
        """Lay the sources' edges into the model, under their present action names."""
        model.keep_own_edges()
        links = [source.matched_links() for source in self.sources]
        edges, count = list(map(model.edges_for, links)), len(self.sources)
        tallies, totals = np.zeros((model.count, count, 4)), np.zeros((rows * model.choices, count))
        for index, source in enumerate(self.sources):
            tallies[edges[index], index] = source.tallies
            pairs = links[index][:, ORIGIN] * model.choices + links[index][:, CHOICE]
            totals[:, index] = np.bincount(pairs, tallies[edges[index], index, MASS], len(totals))
        pool.tallies, pool.totals, pool.weights = tallies, totals, np.zeros(count)
        pool.shares, pool.judged, pool.changed = np.full(count, 1 / count), self.judged, constants.CHANGED
        pool.ends_by_state = self.judged and all(source.ends_by_state for source in self.sources)
        pool.base_chance = 1 / (rows + 1)

    def weigh(self, model: Model, pool: Pool, rows: int, masked: bool, reward_span: float) -> None:
        """Match each source's actions, and find the shares in which the sources best explain the steps."""
        real = np.flatnonzero(model.own[: model.count, MASS])
        real = real[some_indices(len(real), WEIGHED_EDGES)]
        links, own = model.links[real], model.own[real]
        tries = model.pairs[links[:, ORIGIN], links[:, CHOICE], TRIES]
        votes = own[:, MASS] * np.minimum(
            1, 3 / tries
        )  # a pair tried again and again must not outvote the rest
        self._measure_noise(pool, own, tries)
        stood = (model.visits[:rows, ENTERED] > 0) & (
            model.visits[:rows, 2] + (model.visits[:rows, ENTERED] != REACHED) > 0
        )
        if self.match_actions:
            actions = self.sources[0].actions
            masks = (np.flatnonzero(stood), model.allowed[:rows, :actions][stood]) if masked else None
            if any([source.match(links, votes, pool.novelty, masks) for source in self.sources]):  # noqa: C419
                self.fill(model, pool, rows)
                real = model.edges_for(links[:, :4])
        if self.judged and len(self.sources) > 1:
            known = real < len(pool.tallies)
            pairs = links[known, ORIGIN] * model.choices + links[known, CHOICE]
            known[known] = inside = pairs < len(pool.totals)
            tallies, totals = pool.tallies[real[known]], pool.totals[pairs[inside]]
            noise = pool.reward_noise / np.minimum(own[known, MASS, None], constants.MOST_COUNTS)
            gaps = (tallies[:, :, REWARD] - own[known, REWARD, None]) ** 2
            masses = tallies[:, :, MASS] / (1 + gaps / (2 * noise + (reward_span / 100) ** 2))
            pool.shares = _best_shares(masses, totals, votes[known])
        for index in np.argsort(pool.shares) if masked else ():
            source = self.sources[index]
            lent = ~stood[source.rows]
            model.allowed[source.rows[lent], : source.actions] = source.allowed[lent][:, source.order]

    def _measure_noise(self, pool: Pool, own: Floats, tries: Floats) -> None:
        counts, repeated = own[:, MASS], tries > 1
        alike = (counts * (counts - 1) / np.maximum(tries * (tries - 1), 1))[repeated].sum()
        theirs = np.sum([(source.alike, source.repeats) for source in self.sources], axis=0)
        ours = alike, (counts / tries)[repeated].sum()
        # Two tries agree with the chance 1 / (1 + novelty).
        pool.novelty = max(1e-3, *((repeats + 1) / (same + 1) - 1 for same, repeats in (theirs, ours)))
        noise = np.median([source.reward_noise for source in self.sources])
        pool.reward_noise = max(noise, own[counts > 1, VARIANCE].sum() / max((counts > 1).sum(), 1))

    def measure_errors(self, model: Model, pool: Pool, worth: Floats, noise: float, stakes: float) -> None:
        """The sources are doubted as far as their errors, beyond noise, reach the `stakes` between actions."""
        pairs = np.flatnonzero(model.pairs[:, :, TRIES].ravel()[: len(pool.totals)])
        pairs = pairs[some_indices(len(pairs), WEIGHED_EDGES)]
        errors, variances = _errors(model, pool, worth, pairs, noise)
        known = ~np.isnan(errors)
        if not (self.judged and (count := int(known.sum()))):
            return
        errors, variances = errors[known], variances[known]
        self.shift = _middle(errors, variances)
        level = constants.ERROR_QUANTILE
        excess = ((errors - self.shift) / ndtri(0.5 + level / 2)) ** 2 - variances
        # One standard error below the quantile, so that a few odd pairs are not taken for a trend.
        rank = int(count * level - math.sqrt(count * level * (1 - level)))
        self.error = math.sqrt(max(np.partition(excess, rank)[rank], 0.0))
        self.doubt = min(1.0, self.error / stakes) ** 4 if stakes else 0.0
        pool.most_mass = max(noise / self.error**2, 1e-3) if self.error else math.inf

    def compare_with_promise(self, model: Model, worth: Floats, starts: Floats, gamma: float) -> None:
        """The task disappoints if the best plan has lost most of its lead over taking usual steps for ever."""
        if self.promise is None:
            masses, rewards, discounts, _ = model.pooled[: model.count].T
            chances = masses / np.maximum(model.pairs[*model.links[: model.count, :2].T, TOTAL], 1e-300)
            usual = [
                np.quantile(x, 0.5, weights=chances, method="inverted_cdf") for x in (rewards, discounts)
            ]
            self.horizon = 1 / (1 - usual[1])
            self.aimless = usual[0] * self.horizon
            self.promise = np.where(
                model.pairs[: len(worth), :, TOTAL].any(axis=1), worth - self.aimless, np.nan
            )
        weights = starts[: len(self.promise)] * ~np.isnan(self.promise)
        if self.judged and weights.any():
            lead = weights @ (worth[: len(weights)] - self.aimless - self.shift * self.horizon)
            slack = 1e-3 * abs(self.aimless) * weights.sum()
            self.disappointed = (
                lead <= constants.DISAPPOINTMENT * (weights @ np.nan_to_num(self.promise)) + slack
            )


def _middle(errors: Floats, variances: Floats) -> float:
    """A median, drawn towards 0 while there are few errors, or only noisy ones."""
    middle = float(np.median(errors))
    uncertainty = (np.median(variances) * math.pi / 2 + middle**2) / len(errors)
    return middle * max(0.0, 1 - uncertainty / middle**2) if middle else 0.0


def _best_shares(masses: Floats, totals: Floats, votes: Floats) -> Floats:
    """The shares whose pooled counts make the real edges likeliest, with one vote for each source to begin.

    `masses` (edges, sources) lie on those edges, of the `totals` at their pairs.
    """
    shown = masses.any(axis=1)
    masses, totals, votes = masses[shown], totals[shown], votes[shown]
    shares = np.full(masses.shape[1], 1 / masses.shape[1])
    for _ in range(ROUNDS):
        explained, expected = (votes / (counts @ shares) @ counts for counts in (masses, totals))
        shares = (shares * explained + 1 / len(shares)) / (expected + 1)
        shares /= shares.sum()
    return shares


@kernel
def _errors(model: Model, pool: Pool, worth: Floats, pairs: Ints, noise: float) -> Floats:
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
