"""The searches that several kinds of policy need: for an equal state, and for the nearest point."""

from functools import reduce

import numpy as np

from wellworn.arrays import Floats
from wellworn.errors import WellwornError
from wellworn.exporting.graph import Graph, Tensor
from wellworn.spaces.features import Features
from wellworn.spaces.flat import Observations


def find(graph: Graph, states: Tensor, known: Floats, observations: Observations) -> tuple[Tensor, Tensor]:
    """A row of `known` for each state, and whether it is that very state."""
    if (known[:, observations.text] != known[:1, observations.text]).any():
        raise reads_text()
    numbers = np.flatnonzero(~observations.text)
    known = known[:, numbers].astype(np.float32)
    if len(np.unique(known, axis=0)) < len(known):
        raise WellwornError(
            "This policy tells apart states that are equal in float32, the type of the file's input. "
            "Wrap the env so that its observations are smaller numbers, and learn again."
        )
    if not len(known):
        known = np.full((1, len(numbers)), np.nan, np.float32)
    # A random projection names the one candidate, so a state is not compared with every number of every row.
    first = known[0].astype(float)
    direction = np.random.default_rng(0).normal(size=(len(numbers), 1))
    direction /= np.maximum(np.ptp(known - first, axis=0), 1e-30)[:, None]
    direction *= np.ptp(known, axis=0)[:, None] > 0
    states = graph.columns(states, numbers)
    keys = graph.MatMul(graph.Sub(states, first), direction)
    rows = graph.ArgMin(graph.Abs(graph.Sub(keys, ((known - first) @ direction).T)), axis=1, keepdims=0)
    return rows, graph.all(graph.Equal(graph.cast(graph.Gather(known, rows), float), states))


def closeness(graph: Graph, points: Tensor, prototypes: Floats, relevance: Floats) -> Tensor:
    """(n, M): minus the weighted squared distances to `prototypes` (d, M)."""
    terms = [
        graph.Mul(graph.square(graph.Sub(graph.columns(points, [feature]), row)), -relevance[feature])
        for feature, row in enumerate(prototypes)
    ]
    # In the order of `nearest`, so that rounding settles near ties alike.
    blocked = len(terms) // 4 * 4
    pairs = list(map(graph.Add, terms[:blocked:2], terms[1:blocked:2]))
    return reduce(graph.Add, [*map(graph.Add, pairs[::2], pairs[1::2]), *terms[blocked:]])


def points_of(graph: Graph, states: Tensor, features: Features) -> Tensor:
    """As `features(states)`."""
    if features.kind == "observation":
        return graph.columns(states, np.flatnonzero(~features.observations.text))
    if features.kind == "custom":
        raise WellwornError(
            "This policy calls your Python function from features=, which an ONNX file cannot hold. "
            "Make them the env's observation, with gym.wrappers.TransformObservation, and learn again."
        )
    rows, found = find(graph, states, features.states, features.observations)
    padded = np.vstack([features.points, np.full(len(features.names), np.nan)])
    return graph.Gather(padded, graph.Where(found, rows, -1))


def is_placed(graph: Graph, points: Tensor) -> Tensor:
    return graph.all(graph.Equal(points, points))


def reads_text() -> WellwornError:
    return WellwornError(
        "This policy depends on a text in the observation, and the file's input holds only numbers. "
        "Wrap the env so that the text becomes a Discrete number, and learn again."
    )
