"""A small network, its gradient and its optimiser.

Two hidden layers (linear, layer norm without gain or offset, ReLU) lead to a linear one. Activations are
(features, batch), so every loop runs along the batch and vectorises without `fastmath`, under which fresh
and cached code would round differently. A last row of ones carries the biases.
"""

from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from wellworn.arrays import Array
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import SingleMatrix, SingleVector, Struct

WIDTH = 64
SINGLE = np.float32
LEAST_VARIANCE = 1e-5
MOMENTUM, SQUARES_KEPT, WEIGHT_DECAY = 0.9, 0.999, 0.01
GENTLE_STEPS = 50  # over which the step size rises: Adam's first steps move every weight by all of it


class Layer(Struct):
    normed: SingleMatrix  # (WIDTH, batch), before the ReLU
    active: SingleMatrix  # (WIDTH + 1, batch)
    slopes: SingleMatrix  # of the loss: in `active`, and then in the sums that were normed
    moments: SingleMatrix  # (3, batch): one over each sample's standard deviation, and two rows of scratch

    def __init__(self, batch: int) -> None:
        super().__init__(normed=np.zeros((WIDTH, batch), SINGLE), moments=np.zeros((3, batch), SINGLE))
        self.active, self.slopes = np.ones((2, WIDTH + 1, batch), SINGLE)


class Network(Struct):
    """Fill `inputs` and call `forward`. Then fill `output_slopes` and call `backward`."""

    weights: SingleVector
    gradient: SingleVector
    inputs: SingleMatrix  # (inputs + 1, batch)
    input_slopes: SingleMatrix
    first: Layer
    second: Layer
    outputs: SingleMatrix  # (outputs, batch)
    output_slopes: SingleMatrix

    def __init__(self, weights: Array, inputs: int, outputs: int, batch: int) -> None:
        assert len(weights) == weight_count(inputs, outputs)
        super().__init__(weights=weights, gradient=np.zeros(len(weights), SINGLE))
        self.first, self.second = Layer(batch), Layer(batch)
        self.inputs, self.input_slopes = np.ones((2, inputs + 1, batch), SINGLE)
        self.outputs, self.output_slopes = np.zeros((2, outputs, batch), SINGLE)


class Adam(Struct):
    means: SingleVector
    squares: SingleVector
    steps: int

    def __init__(self, size: int) -> None:
        super().__init__(means=np.zeros(size), squares=np.zeros(size))


def weight_count(inputs: int, outputs: int) -> int:
    return WIDTH * (inputs + 1) + (WIDTH + outputs) * (WIDTH + 1)


def first_weights(inputs: int, outputs: int, gain: float, random: np.random.Generator) -> Array:
    """`gain` scales the last layer. Random first biases keep the layer norm from hiding an input's size."""
    layers = [
        np.c_[random.normal(0, size / np.sqrt(columns), (rows, columns)), random.normal(0, bias, rows)]
        for rows, columns, size, bias in (
            (WIDTH, inputs, 1, 0.3),
            (WIDTH, WIDTH, 1, 0),
            (outputs, WIDTH, gain, 0),
        )
    ]
    return np.concatenate([layer.ravel() for layer in layers]).astype(SINGLE)


def scale_outputs(weights: Array, outputs: int, factor: float) -> None:
    """In place, for one network's weights or for rows of them."""
    weights[..., -outputs * (WIDTH + 1) :] *= factor


def one_thread() -> AbstractContextManager[Any]:
    """BLAS would split these products between threads, which is slower at this size."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    import_module("scipy.linalg.cython_blas")  # the controller sees only what is loaded
    return ThreadpoolController()


@inlined
def _matrices(network: Network, flat: Array) -> tuple[Array, Array, Array]:
    second = WIDTH * len(network.inputs)
    third = second + WIDTH * (WIDTH + 1)
    return (
        flat[:second].reshape(WIDTH, len(network.inputs)),
        flat[second:third].reshape(WIDTH, WIDTH + 1),
        flat[third:].reshape(len(network.outputs), WIDTH + 1),
    )


@kernel
def forward(network: Network) -> None:
    first, second, third = _matrices(network, network.weights)
    np.dot(first, network.inputs, network.first.normed)
    _activate(network.first)
    np.dot(second, network.first.active, network.second.normed)
    _activate(network.second)
    np.dot(third, network.second.active, network.outputs)


@kernel
def _activate(layer: Layer) -> None:
    scales, means, batch = layer.moments[0], layer.moments[1], layer.moments.shape[1]
    for sample in range(batch):
        scales[sample] = means[sample] = 0.0
    for unit in range(WIDTH):
        normed = layer.normed[unit]
        for sample in range(batch):
            means[sample] += normed[sample] * SINGLE(1 / WIDTH)
    for unit in range(WIDTH):
        normed = layer.normed[unit]
        for sample in range(batch):
            centred = normed[sample] - means[sample]
            scales[sample] += centred * centred
    for sample in range(batch):
        scales[sample] = SINGLE(1) / np.sqrt(scales[sample] * SINGLE(1 / WIDTH) + SINGLE(LEAST_VARIANCE))
    for unit in range(WIDTH):
        normed, active = layer.normed[unit], layer.active[unit]
        for sample in range(batch):
            value = (normed[sample] - means[sample]) * scales[sample]
            normed[sample], active[sample] = value, SINGLE(0) if value < 0 else value


@kernel
def backward(network: Network, to_inputs: np.bool_) -> None:
    """From `output_slopes` to `input_slopes`, or else to the weights' `gradient`.

    Numba would compile it again for each literal True or False.
    """
    first, second, third = _matrices(network, network.weights)
    np.dot(third.T, network.output_slopes, network.second.slopes)
    upper = _through_activation(network.second)
    np.dot(second.T, upper, network.first.slopes)
    lower = _through_activation(network.first)
    if to_inputs:
        np.dot(first.T, lower, network.input_slopes)
        return
    first, second, third = _matrices(network, network.gradient)
    np.dot(lower, network.inputs.T, first)
    np.dot(upper, network.first.active.T, second)
    np.dot(network.output_slopes, network.second.active.T, third)


@kernel
def _through_activation(layer: Layer) -> Array:
    scales, means, aligned = layer.moments[0], layer.moments[1], layer.moments[2]
    for sample in range(len(scales)):
        means[sample] = aligned[sample] = 0.0
    for unit in range(WIDTH):
        normed, slopes = layer.normed[unit], layer.slopes[unit]
        for sample in range(len(scales)):
            slope = slopes[sample] * SINGLE(normed[sample] > 0)
            slopes[sample] = slope
            means[sample] += slope
            aligned[sample] += slope * normed[sample]
    for unit in range(WIDTH):
        normed, slopes = layer.normed[unit], layer.slopes[unit]
        for sample in range(len(scales)):
            shared = (means[sample] + normed[sample] * aligned[sample]) * SINGLE(1 / WIDTH)
            slopes[sample] = (slopes[sample] - shared) * scales[sample]
    return layer.slopes[:WIDTH]


@kernel
def descend(network: Network, adam: Adam, step_size: float) -> None:
    """One step of AdamW (Loshchilov and Hutter, 2019) along the network's `gradient`."""
    adam.steps += 1
    step_size *= min(adam.steps / GENTLE_STEPS, 1.0)
    rate = SINGLE(step_size * np.sqrt(1 - SQUARES_KEPT**adam.steps) / (1 - MOMENTUM**adam.steps))
    kept = SINGLE(1 - step_size * WEIGHT_DECAY)
    weights, gradient, means, squares = network.weights, network.gradient, adam.means, adam.squares
    for index in range(len(weights)):
        slope = gradient[index] + SINGLE(1e-15)  # an idle weight's moments would turn subnormal, and slow
        mean = SINGLE(MOMENTUM) * means[index] + SINGLE(1 - MOMENTUM) * slope
        square = SINGLE(SQUARES_KEPT) * squares[index] + SINGLE(1 - SQUARES_KEPT) * slope * slope
        means[index], squares[index] = mean, square
        weights[index] = kept * weights[index] - rate * mean / (np.sqrt(square) + SINGLE(1e-8))


@kernel
def trail(follower: Network, leader: Network, share: float) -> None:
    """Move the follower's weights that share of the way to the leader's."""
    ours, theirs = follower.weights, leader.weights
    for index in range(len(ours)):
        ours[index] += SINGLE(share) * (theirs[index] - ours[index])
