"""Gradient descent on prototypes and feature relevance (GRLVQ: Hammer and Villmann, 2002).

A state's margin is μ = (d⁺ − d⁻) / (d⁺ + d⁻), from its squared distances to the nearest prototype with an
accepted action and the nearest without one. It is negative when the state is labelled rightly. Adam
(Kingma and Ba, 2015) lowers the mean of a loss in μ. The strict loss, softplus(40 μ), works hardest on the
worst states, and so removes the last errors. On noisy labels it would pull all prototypes together; the
tolerant loss, a sigmoid, gives up on states that are far on the wrong side.
"""

import math

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.kernels.jit import inlined, kernel
from wellworn.skills.prototypes.examples import Examples
from wellworn.skills.prototypes.nearest import Prototypes

_STRICT_SHARPNESS, _TOLERANT_SHARPNESS, _RATE = 40.0, 20.0, 0.04
_BATCH = 256
_LEAST_SCALE = 1e-3  # a feature that varies keeps a little weight, so that distinct states stay distinct


class Descent:
    """The examples, standardised and dealt into batches, ready to train any prototypes."""

    def __init__(self, examples: Examples, seed: int | None) -> None:
        self.varying = examples.relevance > 0
        X = examples.X[:, self.varying]
        self.mean, self.spread = X.mean(axis=0), examples.relevance[self.varying] ** -0.5
        batches = max(1, len(X) // _BATCH)
        size = -(-len(X) // batches)
        order = np.resize(np.random.default_rng(seed).permutation(len(X)), (batches, size))
        self.X = ((X - self.mean) / self.spread)[order].transpose(0, 2, 1).copy()
        self.accepted = examples.accepted[order].transpose(0, 2, 1).copy()
        self.weights = examples.weights[order]
        self.weights.flat[len(X) :] = 0.0  # repeats that fill the last batch

    def train(self, prototypes: Prototypes, steps: int, fidelity: float, tolerant: bool) -> Prototypes:
        """Take up to `steps` steps, stopping once a pass over the examples reaches `fidelity`."""
        points, relevance = prototypes.points.copy(), np.zeros(len(self.varying))
        scales = np.sqrt(prototypes.relevance[self.varying]) * self.spread
        scales = scales / np.sqrt(np.mean(scales**2)) if scales.any() else np.ones_like(scales)
        rows = np.vstack([(points[self.varying].T - self.mean) / self.spread, scales]).copy()
        _descend(
            rows, prototypes.actions, self.X, self.accepted, self.weights, steps, 1.0 - fidelity, tolerant
        )
        points[self.varying] = (rows[:-1] * self.spread + self.mean).T
        relevance[self.varying] = (np.maximum(rows[-1], _LEAST_SCALE) / self.spread) ** 2
        return Prototypes(points, prototypes.actions, relevance)


@inlined
def _find_rivals(
    rows: Floats, actions: Ints, X: Floats, accepted: Array, least: Floats, rivals: Ints
) -> None:
    """For each column of `X`, the nearest wrong prototype (row 0) and right one (row 1), and how far."""
    features, size = X.shape
    distances = np.empty(size)
    least.fill(np.inf)
    for j in range(len(actions)):
        distances.fill(0.0)
        for f in range(features):
            weight, value = rows[-1, f] ** 2, rows[j, f]
            for i in range(size):
                distances[i] += weight * (X[f, i] - value) ** 2
        action = actions[j]
        for side in range(2):
            for i in range(size):
                closer = (accepted[action, i] == side) & (distances[i] < least[side, i])
                rivals[side, i] = j if closer else rivals[side, i]
                least[side, i] = distances[i] if closer else least[side, i]


@inlined
def _add_gradient(
    rows: Floats, X: Floats, weights: Floats, least: Floats, rivals: Ints, tolerant: bool, gradient: Floats
) -> float:
    """Add the batch's gradient, up to a constant factor, and return the weight of its wrong states."""
    errors, last = 0.0, len(rows) - 1
    sharpness = _TOLERANT_SHARPNESS if tolerant else _STRICT_SHARPNESS
    for i in range(len(weights)):
        far, near = least[0, i], least[1, i]
        if near >= far:
            errors += weights[i]
        total = near + far
        if not 0.0 < total < np.inf or sharpness * (near - far) < -8.0 * total:
            continue
        sigmoid = 1.0 / (1.0 + math.exp(sharpness * (far - near) / total))
        slope = weights[i] * sigmoid * (1.0 - sigmoid if tolerant else 1.0) / total**2
        pull, push, right, wrong = slope * far, slope * near, rivals[1, i], rivals[0, i]
        for f in range(len(X)):
            scale, to_right, to_wrong = rows[last, f], X[f, i] - rows[right, f], X[f, i] - rows[wrong, f]
            gradient[right, f] -= pull * scale * scale * to_right
            gradient[wrong, f] += push * scale * scale * to_wrong
            gradient[last, f] += scale * (pull * to_right**2 - push * to_wrong**2)
    return errors


@kernel
def _descend(
    rows: Floats,
    actions: Ints,
    X: Floats,
    accepted: Array,
    weights: Floats,
    steps: int,
    allowed: float,
    tolerant: bool,
) -> None:
    """Train `rows` in place: one prototype a row, then the square roots of the relevances."""
    batches, features, size = X.shape
    gradient, mean, square = np.zeros(rows.shape), np.zeros(rows.shape), np.zeros(rows.shape)
    least, rivals = np.empty((2, size)), np.zeros((2, size), np.int64)
    errors = 0.0
    for step in range(steps):
        batch = step % batches
        gradient.fill(0.0)
        _find_rivals(rows, actions, X[batch], accepted[batch], least, rivals)
        errors += _add_gradient(rows, X[batch], weights[batch], least, rivals, tolerant, gradient)
        if batch == batches - 1:
            if errors <= allowed:
                return
            errors = 0.0
        rate = _RATE * min(1.0, 2.0 - 2.0 * step / steps)
        rate *= math.sqrt(1.0 - 0.99 ** (step + 1.0)) / (1.0 - 0.9 ** (step + 1.0))
        for j in range(len(rows)):
            for f in range(features):
                mean[j, f] += 0.1 * (gradient[j, f] - mean[j, f])
                square[j, f] += 0.01 * (gradient[j, f] ** 2 - square[j, f])
                rows[j, f] -= rate * mean[j, f] / (math.sqrt(square[j, f]) + 1e-12)
        for f in range(features):
            rows[-1, f] = max(rows[-1, f], _LEAST_SCALE)
