"""How much a pooled model may count against the new task's own steps."""

from dataclasses import replace

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.learners.sweeping.model import Edges
from wellworn.transfer.table_source import MAX_ROWS, STRAY

CERTAIN_CAP = 0.03  # where outcomes are certain, one real step must overrule the prior
NOISY_CAPS, USUAL_CAP = np.array([1.0, 3.0, 10.0, 30.0, 100.0]), 10.0
CHANGED = 3.0  # the log-likelihood ratio that marks a pair as unlike the sources'
BENEFIT_OF_DOUBT = 20  # pairs counted as unchanged before any is tried


class PooledPrior:
    """The sources' `edges`, capped by how well they foretold the real ones.

    Of the pairs tried, `repaid_share` gave another reward or ending, and `changed_share` differed in any way.
    """

    def __init__(self, prior: Edges, real: Edges, actions: int, noisy: bool, reward_noise: float) -> None:
        pairs, real_pairs = prior.pairs(actions), real.pairs(actions)
        changed = np.zeros(max(pairs.max(), real_pairs.max(initial=0)) + 1, bool)
        foretold = _foretold(prior, real, actions)
        totals = np.bincount(pairs, prior.priors, len(changed))[real_pairs]
        tried = np.count_nonzero(np.bincount(real_pairs)) + BENEFIT_OF_DOUBT
        changed[real_pairs[_repaid(real, foretold, reward_noise)]] = True
        self.noisy, self.repaid_share = noisy, float(changed.sum() / tried)
        if noisy:
            fits = _fits_of_caps(real, real_pairs, foretold.priors, totals, len(changed))
            changed |= fits[0] - fits[NOISY_CAPS == USUAL_CAP][0] > CHANGED
            best = np.argmax(fits[:, ~changed].sum(axis=1) - np.abs(np.log(NOISY_CAPS / USUAL_CAP)))
            self.edges = _capped(prior, actions, np.where(changed, NOISY_CAPS[0], NOISY_CAPS[best])[pairs])
        else:
            changed[real_pairs[(foretold.priors == 0) & (totals > 0)]] = True
            self.edges = _capped(prior[~np.isin(pairs, real_pairs)], actions, CERTAIN_CAP)
        self.changed_share = float(changed.sum() / tried)


def _foretold(prior: Edges, real: Edges, actions: int) -> Edges:
    """The real edges, with the prior's mass on each, and its mean reward and discount there."""
    codes = np.r_[real.pairs(actions), prior.pairs(actions)] * MAX_ROWS + np.r_[real.targets, prior.targets]
    outcomes = np.unique(codes, return_inverse=True)[1]
    masses, rewards, discounts = (
        np.bincount(outcomes[len(real) :], prior.priors * amounts, len(codes))[outcomes[: len(real)]]
        for amounts in (1.0, prior.rewards, prior.discounts)
    )
    divisors = np.maximum(masses, 1e-300)
    return replace(
        real, priors=masses.astype(float), rewards=rewards / divisors, discounts=discounts / divisors
    )


def _repaid(real: Edges, foretold: Edges, reward_noise: float) -> Array:
    """A prize may depend on the time taken, so an ending's reward is judged only against known noise."""
    variances = reward_noise**2 * (1 / real.counts + 1 / np.maximum(foretold.priors, 1e-300))
    paid = (real.rewards - foretold.rewards) ** 2 > 2 * CHANGED * variances + (1e-6 * real.rewards) ** 2
    paid &= (real.discounts > 0) | (reward_noise > 0)
    ended = np.abs(real.discounts - foretold.discounts) > 0.5
    return np.asarray((foretold.priors > 0) & (paid | ended))


def _fits_of_caps(real: Edges, pairs: Ints, masses: Floats, totals: Array, size: int) -> Floats:
    """(caps, pairs): the log-likelihood of each real step, predicted from the prior and the other steps."""
    chances = (1 - STRAY) * masses / np.maximum(totals, 1e-300) + STRAY
    caps = np.minimum(NOISY_CAPS[:, None], np.maximum(totals, 1e-3))
    tries = np.bincount(pairs, real.counts)[pairs]
    scores = real.counts * np.log((real.counts - 1 + caps * chances) / (tries - 1 + caps))
    return np.array([np.bincount(pairs, row, size) for row in scores])


def _capped(prior: Edges, actions: int, cap: Array | float) -> Edges:
    pairs = prior.pairs(actions)
    return replace(prior, priors=prior.priors * np.minimum(1, cap / np.bincount(pairs, prior.priors)[pairs]))


def without_walls(prior: Edges, actions: int) -> Edges:
    """Less the pairs that mostly stay put or end the episode. A new way is likeliest through those."""
    pairs, blocked = prior.pairs(actions), (prior.origins == prior.targets) | (prior.discounts == 0)
    return prior[np.bincount(pairs, np.where(blocked, -prior.priors, prior.priors))[pairs] >= 0]
