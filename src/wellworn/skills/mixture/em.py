"""The two steps of EM for equations 1-3 of Hawasly and Ramamoorthy, on standardised states.

A Gaussian's log density is linear in the products y[i] * y[j], i <= j, of y = (1, state), and the weighted
sums of those same products are all that the M step needs. So each step is one matrix product.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.skills.mixture.bags import Bag
from wellworn.skills.mixture.products import TILE, add_log_densities, add_weighted_terms

CHUNK = 1024  # states at a time: their working arrays stay in the processor's cache
LOWEST_LOG_SHARE = -100.0  # no weight reaches 0, and no slow subnormal number arises
ANCHOR_COUNT = 1e-10  # holds a component that wins no state where it is


class Components(NamedTuple):
    """Each covariance is axes @ diag(variances) @ axes.T."""

    means: Floats  # components × features
    variances: Floats  # components × features
    axes: Floats  # components × features × features

    def matrices(self, power: int) -> Floats:
        """The covariances for power 1, and their inverses for -1."""
        return np.einsum("kia,kja->kij", self.axes * self.variances[:, None] ** power, self.axes)


class Expectation(NamedTuple):
    log_likelihood: float  # the mean over all states
    weights: Floats  # tasks × components
    moments: Floats  # components × (1 + features) × (1 + features): weighted sums of outer(y, y)


def expect(bags: list[Bag], components: Components, weights: Floats) -> Expectation:
    count, features = components.means.shape
    coefficients = _log_density_coefficients(components)
    terms = coefficients.shape[1]
    padded = np.zeros((count + -count % TILE, terms + -terms % TILE))
    padded[:count, :terms] = coefficients
    left, right = (np.resize(indices, padded.shape[1]) for indices in _pairs(features))
    sums, total = np.zeros((len(bags), *padded.shape)), 0.0
    for task, (states, counts) in enumerate(bags):
        padded[:count, 0] = coefficients[:, 0] + np.log(weights[task])
        for start in range(0, len(counts), CHUNK):
            piece = slice(start, start + CHUNK)
            y = np.ones((1 + features, len(counts[piece])))
            y[1:] = states[:, piece]
            shares = np.zeros((len(padded), y.shape[1]))
            add_log_densities(y, left, right, padded, shares)
            total += _share_out(shares[:count], counts[piece])
            add_weighted_terms(y, left, right, shares, sums[task])
    kept = sums[:, :count, :terms]
    rows, columns = _pairs(features)
    moments = np.empty((count, features + 1, features + 1))
    moments[:, rows, columns] = moments[:, columns, rows] = kept.sum(axis=0)
    won = kept[:, :, 0]
    return Expectation(float(total / won.sum()), won / won.sum(axis=1, keepdims=True), moments)


def maximise(moments: Floats, previous_means: Floats, regularisation: float) -> Components:
    mass = moments[:, 0, :1] + ANCHOR_COUNT
    means = (moments[:, 0, 1:] + ANCHOR_COUNT * previous_means) / mass
    squares = (moments[:, 1:, 1:] + ANCHOR_COUNT * _outer(previous_means)) / mass[:, None]
    variances, axes = np.linalg.eigh(squares - _outer(means))
    return Components(means, np.maximum(variances, 0.0) + regularisation, axes)


def _share_out(shares: Floats, counts: Floats) -> float:
    """Turn weighted log densities into each component's share of the counts; return the log likelihood."""
    peak = shares.max(axis=0)
    shares -= peak
    np.exp(np.maximum(shares, LOWEST_LOG_SHARE, out=shares), out=shares)
    density = shares.sum(axis=0)
    shares *= counts / density
    return (counts * (np.log(density) + peak)).sum()


def _log_density_coefficients(components: Components) -> Floats:
    """Components × terms. The log density is -y @ form @ y / 2."""
    means, precisions = components.means, components.matrices(-1)
    count, features = means.shape
    pull = np.einsum("kij,kj->ki", precisions, means)
    form = np.empty((count, features + 1, features + 1))
    form[:, 0, 0] = (pull * means + np.log(2 * np.pi * components.variances)).sum(axis=1)
    form[:, 0, 1:] = -pull
    form[:, 1:, 1:] = precisions
    rows, columns = _pairs(features)
    return form[:, rows, columns] * np.where(rows == columns, -0.5, -1.0)


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None, :]


@cache
def _pairs(features: int) -> tuple[Ints, ...]:
    return np.triu_indices(features + 1)
