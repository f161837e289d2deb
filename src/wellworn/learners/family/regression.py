"""Fitting a network to fixed targets, and a linear map to what it leaves."""

from collections.abc import Callable

import numpy as np
from numba import types

from wellworn.arrays import Array, Floats, Ints
from wellworn.kernels.structs import entry
from wellworn.learners.neural.network import SINGLE, Adam, Network, backward, descend, forward

BATCH, CHUNK = 128, 256
OUTLYING = 3.0  # robust deviations, at which a residual is clipped


class Regression:
    """Trains these weights in place, with a step size that falls to nothing over so many `updates`."""

    def __init__(self, weights: Array, inputs: int, outputs: int, updates: int, step_size: float) -> None:
        self._network, self._adam = Network(weights, inputs, outputs, BATCH), Adam(len(weights))
        self._step_sizes = iter(step_size * np.minimum(np.linspace(1.5, 0, updates, endpoint=False), 1))

    def train(self, inputs: Floats, draws: Ints, slopes: Callable[[Array, Array], Array]) -> None:
        """One update for each row of `draws`. `slopes` takes the outputs, and that row."""
        ahead, back = entry(forward, Network), entry(backward, Network, types.boolean)
        step, network, rows = (
            entry(descend, Network, Adam, types.float64),
            self._network,
            inputs.astype(SINGLE, "C"),
        )
        given, outputs, output_slopes = network.inputs[:-1], network.outputs, network.output_slopes
        for drawn in draws:
            given[:] = rows.take(drawn, axis=0).T
            ahead(network)
            output_slopes[:] = slopes(outputs, drawn)
            back(network, False)
            step(network, self._adam, next(self._step_sizes))


def features(weights: Array, inputs: Floats, outputs: int) -> Floats:
    """(n, features): the last hidden layer with its constant, and then the inputs."""
    network, hidden = Network(weights, inputs.shape[1], outputs, CHUNK), []
    for start in range(0, len(inputs), CHUNK):
        chunk = inputs[start : start + CHUNK]
        network.inputs[:-1, : len(chunk)] = chunk.T
        entry(forward, Network)(network)
        hidden.append(network.second.active[:, : len(chunk)].T.copy())
    return np.hstack([np.vstack(hidden), inputs])


def deviation(residuals: Floats) -> Floats:
    """Of each column, as a Gaussian's would be, but unmoved by collisions."""
    return np.asarray(1.48 * np.median(np.abs(residuals), axis=0))


def ridge(terms: Floats, residuals: Floats, penalty: float) -> Floats:
    """(terms, columns), by a few rounds of Huber's method."""
    solver = np.linalg.solve(terms.T @ terms + penalty * np.eye(terms.shape[1]), terms.T)
    fitted = np.zeros_like(residuals)
    for _ in range(3):
        bound = OUTLYING * deviation(residuals - fitted)
        weights = solver @ (fitted + np.clip(residuals - fitted, -bound, bound))
        fitted = terms @ weights
    return np.asarray(weights)
