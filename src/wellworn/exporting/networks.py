"""The neural learner's policy as a graph."""

import numpy as np

from wellworn.arrays import Array
from wellworn.exporting.graph import Graph, Tensor
from wellworn.exporting.inputs import Inputs
from wellworn.exporting.searching import closeness, reads_text
from wellworn.learners.neural.actor import unit_range
from wellworn.learners.neural.inputs import LARGEST_INPUT
from wellworn.learners.neural.network import LEAST_VARIANCE, SINGLE, WIDTH
from wellworn.learners.neural.policy import NetworkPolicy


def network_actions(graph: Graph, inputs: Inputs, policy: NetworkPolicy) -> Tensor:
    actions, encoded = policy.actions, _encoded(graph, inputs.states, policy)
    if actions.finite:
        values = [_forward(graph, encoded, policy.inputs.count, x) for x in policy.knowledge.critics]
        return graph.Gather(actions.points, graph.best(graph.Add(*values), inputs.allowed))
    means = graph.columns(
        _forward(graph, encoded, policy.inputs.count, policy.knowledge.actor), range(actions.width)
    )
    shares = graph.Div(graph.Add(graph.Tanh(means), 1.0), 2.0)
    vectors = graph.Min(graph.Add(graph.Mul(shares, actions.high - actions.low), actions.low), actions.high)
    vectors = graph.Where(actions.whole, graph.Round(vectors), vectors)
    if inputs.allowed is None:
        return vectors
    scores = closeness(graph, vectors, actions.points.T, unit_range(actions)[1] ** 2)
    nearest = graph.best(scores, inputs.allowed)
    fine = graph.upright(graph.Equal(graph.best(scores), nearest))
    return graph.Where(fine, vectors, graph.Gather(actions.points, nearest))


def _encoded(graph: Graph, states: Tensor, policy: NetworkPolicy) -> Tensor:
    inputs = policy.inputs
    if inputs.scales[policy.features.observations.text].any():
        raise reads_text()
    standard = graph.Mul(graph.Sub(states, inputs.centres), inputs.scales)
    numbers = graph.columns(graph.Clip(standard, -LARGEST_INPUT, LARGEST_INPUT), inputs.columns)
    flags = graph.cast(graph.Equal(graph.columns(states, inputs.columns), inputs.matches), float)
    return graph.cast(graph.Where(np.isnan(inputs.matches), numbers, flags), SINGLE)


def _forward(graph: Graph, x: Tensor, inputs: int, weights: Array) -> Tensor:
    layers = np.split(weights, np.cumsum([WIDTH * (inputs + 1), WIDTH * (WIDTH + 1)]))
    for depth, flat in enumerate(layers):
        if depth:
            x = graph.Relu(graph.LayerNormalization(x, np.ones(WIDTH, SINGLE), epsilon=LEAST_VARIANCE))
        matrix = flat.reshape(-1, (WIDTH if depth else inputs) + 1)
        x = graph.Gemm(x, matrix[:, :-1], matrix[:, -1], transB=1)
    return graph.cast(x, float)
