"""Where EM starts: k-means from greedy k-means++ seeds (Arthur and Vassilvitskii, 2007), on a sample."""

import numpy as np

from wellworn.arrays import Floats
from wellworn.skills.mixture.bags import Bag
from wellworn.skills.mixture.em import Components, maximise

SAMPLE_PER_COMPONENT = 200
RESTARTS, CANDIDATES, ROUNDS = 3, 5, 10


def first_guess(
    bags: list[Bag], count: int, regularisation: float, random: np.random.Generator
) -> tuple[Components, Floats]:
    """Components fitted to the states nearest each mean, and their weights over all tasks."""
    sample = _sample(bags, SAMPLE_PER_COMPONENT * count, random)
    tries = [_k_means(sample, _seeds(sample, count, random)) for _ in range(RESTARTS)]
    means = min(tries, key=lambda centres: _cost(sample, _distances(sample, centres).min(axis=0)))
    nearest = _distances(sample, means).argmin(axis=0)
    lifted = np.vstack([np.ones(len(nearest)), sample.states])
    members = (nearest == index for index in range(count))
    moments = np.array(
        [np.einsum("in,jn->ij", lifted[:, own] * sample.counts[own], lifted[:, own]) for own in members]
    )
    won = moments[:, 0, 0] + 1.0
    return maximise(moments, means, regularisation)._replace(means=means), won / won.sum()


def _sample(bags: list[Bag], size: int, random: np.random.Generator) -> Bag:
    counts = np.concatenate([bag.counts for bag in bags])
    if len(counts) > size:
        counts = np.bincount(_draw(counts, size, random), minlength=len(counts)).astype(np.float64)
    per_bag = np.split(counts > 0, np.cumsum([len(bag.counts) for bag in bags[:-1]], dtype=int))
    states = np.hstack([bag.states.compress(kept, axis=1) for bag, kept in zip(bags, per_bag, strict=True)])
    # Rounding hides the last bits, in which other units differ, so that ties on a grid break the same way.
    return Bag(states.round(6), counts[counts > 0])


def _seeds(sample: Bag, count: int, random: np.random.Generator) -> Floats:
    centres = sample.states.T[_draw(sample.counts, 1, random)]
    nearest = _distances(sample, centres)[0]
    while len(centres) < count:
        candidates = sample.states.T[_draw(sample.counts * nearest, CANDIDATES, random)]
        outcomes = np.minimum(nearest, _distances(sample, candidates))
        best = _cost(sample, outcomes).argmin()
        centres, nearest = np.vstack([centres, candidates[best]]), outcomes[best]
    return centres


def _k_means(sample: Bag, centres: Floats) -> Floats:
    for _ in range(ROUNDS):
        nearest = _distances(sample, centres).argmin(axis=0)
        mass = np.bincount(nearest, sample.counts, len(centres))[:, None]
        sums = np.transpose([np.bincount(nearest, row * sample.counts, len(mass)) for row in sample.states])
        moved = np.divide(sums, mass, out=centres.copy(), where=mass > 0)
        if np.array_equal(moved, centres):
            break
        centres = moved
    return centres


def _draw(chances: Floats, size: int, random: np.random.Generator) -> np.ndarray:
    """Indices in proportion to `chances`; the first index if all are 0."""
    cumulative = np.cumsum(chances)
    return np.searchsorted(cumulative, random.random(size) * cumulative[-1])


def _distances(sample: Bag, centres: Floats) -> Floats:
    """Squared, centres × states."""
    distances = np.zeros((len(centres), len(sample.counts)))
    for feature, coordinates in zip(sample.states, centres.T, strict=True):
        distances += np.square(feature - coordinates[:, None])
    return distances


def _cost(sample: Bag, distances: Floats) -> np.ndarray:
    return (distances * sample.counts).sum(axis=-1)
