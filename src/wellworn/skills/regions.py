"""From tasks' bags of states to Gaussian kernels, and from a kernel to a region (ILPSS, II and III-B)."""

import math
from dataclasses import dataclass

import numpy as np

from wellworn.arrays import Floats, Ints, sampled
from wellworn.skills.mixture import SharedMixture
from wellworn.skills.skill import Region

PROBE_STATES = 100  # from each task, to judge similarity
ITERATIONS, TOLERANCE = 15, 1e-2
QUANTILE = 0.95


@dataclass(frozen=True, eq=False)
class Kernels:
    means: Floats  # (K, d)
    covariances: Floats  # (K, d, d)
    tasks: Ints  # the bags that were fitted, oldest first
    weights: Floats  # (len(tasks), K)


def fit_kernels(bags: list[Floats], count: int, tasks: int, states: int, regularisation: float) -> Kernels:
    """Fit `count` kernels to at most `states` states, from the `tasks` bags that are most like the last."""

    def fitted(which: Ints, size: int) -> SharedMixture:
        mixture = SharedMixture(
            count, max_iter=ITERATIONS, tol=TOLERANCE, seed=0, regularisation=regularisation
        )
        return mixture.fit([sampled(bags[index], size) for index in which])

    chosen = np.arange(len(bags))
    if len(bags) > tasks:
        chosen = most_similar(fitted(chosen, PROBE_STATES).weights_, tasks)
    mixture = fitted(chosen, max(1, states // len(chosen)))
    return Kernels(mixture.means_, mixture.covariances_, chosen, mixture.weights_)


def most_similar(weights: Floats, count: int) -> Ints:
    """The `count` rows of mixture weights nearest the last row, in order. The newer wins a tie."""
    gaps = np.abs(weights - weights[-1]).sum(axis=1)
    return np.sort(len(gaps) - 1 - np.argsort(gaps[::-1], kind="stable")[:count])


def quantile_region(mean: Floats, covariance: Floats) -> Region:
    """The repaired region, which does not depend on units: it holds 95% of the kernel's mass, or more.

    With many features, a new task is likely to differ in one of them, so there the ellipsoid is widened.
    """
    from scipy.special import chdtri

    widening = max(1.0, math.sqrt(len(mean) / 2))
    return Region(mean, covariance, widening * float(chdtri(len(mean), 1 - QUANTILE)))


def density_region(mean: Floats, covariance: Floats, log_cutoff: float) -> Region:
    """The published region: where the kernel's density exceeds Ψ. If that is nowhere, `bound` is negative."""
    log_peak = -0.5 * np.linalg.slogdet(2 * math.pi * covariance)[1]
    return Region(mean, covariance, float(2 * (log_peak - log_cutoff)))


def log_volume(region: Region) -> float:
    if region.bound <= 0:
        return -math.inf
    half = len(region.mean) / 2
    ball = half * math.log(math.pi * region.bound) - math.lgamma(half + 1)
    return ball + 0.5 * float(np.linalg.slogdet(region.covariance)[1])
