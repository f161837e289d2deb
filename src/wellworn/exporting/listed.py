"""Tables, tiles and prototypes as graphs. Each gives its actions as flat vectors."""

import numpy as np

from wellworn.exporting.graph import Graph, Tensor
from wellworn.exporting.inputs import Inputs
from wellworn.exporting.searching import closeness, find, is_placed, points_of
from wellworn.policies.abstract import AbstractPolicy
from wellworn.policies.options import Options
from wellworn.policies.table import TablePolicy
from wellworn.policies.tiles import SUBDIVISIONS, TilePolicy
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.skills.prototypes.real import RealPrototypes


def table_actions(graph: Graph, inputs: Inputs, policy: TablePolicy) -> Tensor:
    table, count = policy.table, policy.actions.n
    rows, found = find(graph, inputs.states, table.states[: table.count], policy.features.observations)
    borrowed = _advice(graph, inputs.states, policy.nearest) if policy.nearest else -1
    weights = np.vstack([policy.weights[: table.count], np.zeros(count)])
    scores = graph.Gather(weights, graph.Where(found, rows, borrowed))
    if policy.fallback:
        points = points_of(graph, inputs.states, policy.features)
        advised = graph.Equal(graph.upright(_advice(graph, points, policy.fallback)), np.arange(count))
        needed = graph.upright(graph.And(graph.Not(found), is_placed(graph, points)))
        scores = graph.Where(graph.And(needed, advised), np.inf, scores)
    masks = np.vstack([policy.allowed[: table.count], np.ones(count, bool)])
    seen = graph.Gather(masks, graph.Where(found, rows, -1))
    allowed = graph.And(inputs.allowed, graph.Or(inputs.masked, seen))
    return graph.Gather(policy.actions.points, graph.best(scores, allowed))


def tile_actions(graph: Graph, inputs: Inputs, policy: TilePolicy) -> Tensor:
    tiles, count = policy.tiles, policy.actions.n
    shares = graph.Div(graph.Sub(inputs.states, tiles.low), tiles.high - tiles.low)
    positions = graph.cast(graph.Clip(graph.Mul(shares, 65536.0), 0.0, 65535.0), np.int64)
    stretched = graph.Mul(graph.columns(positions, tiles.dimensions), tiles.counts)
    cells = graph.Div(graph.Add(stretched, tiles.offsets * (65536 // SUBDIVISIONS)), 65536)
    rows = graph.Add(graph.ReduceSum(graph.Mul(cells, tiles.strides), [2], keepdims=0), tiles.firsts)
    # A running sum adds in the learner's order, so that equal values stay equal.
    sums = graph.columns(graph.CumSum(graph.Gather(policy.weights, rows), 1), -1)
    scores = graph.columns(sums, np.arange(count))
    if policy.options.count:
        points = points_of(graph, inputs.states, policy.features)
        for option in range(policy.options.count):
            offered = _offered(graph, points, policy.options, option, count)
            scores = graph.Where(offered, graph.Max(scores, graph.columns(sums, [count + option])), scores)
    return graph.Gather(policy.actions.points, graph.best(scores, inputs.allowed))


def prototype_actions(graph: Graph, inputs: Inputs, policy: AbstractPolicy) -> Tensor:
    codebook, vectors, allowed = policy.codebook, policy.vectors, inputs.allowed
    if allowed is None:
        allowed = graph.constant(np.ones((1, len(vectors)), bool))
    elif isinstance(codebook, RealPrototypes):
        allowed = graph.columns(allowed, policy.action_set.indices(vectors))
    points = points_of(graph, inputs.states, policy.features)
    eligible = graph.columns(allowed, codebook.actions)
    chosen = graph.Where(
        graph.And(graph.any(eligible), is_placed(graph, points)),
        _advice(graph, points, codebook, eligible),
        graph.best(graph.cast(allowed, float)),
    )
    if policy.exceptions:
        rows, found = find(
            graph, inputs.states, np.array(list(policy.exceptions)), policy.features.observations
        )
        exceptions = graph.Gather(np.array(list(policy.exceptions.values())), rows)
        fine = graph.any(graph.And(allowed, graph.Equal(graph.upright(exceptions), np.arange(len(vectors)))))
        chosen = graph.Where(graph.And(found, fine), exceptions, chosen)
    return graph.Gather(vectors, chosen)


def _advice(graph: Graph, points: Tensor, prototypes: Prototypes, eligible: Tensor | None = None) -> Tensor:
    winners = graph.best(closeness(graph, points, prototypes.points, prototypes.relevance), eligible)
    return graph.Gather(prototypes.actions, winners)


def _offered(graph: Graph, points: Tensor, options: Options, option: int, actions: int) -> Tensor:
    """(n, actions): a flag for the option's action, where it may run."""
    whitened = graph.MatMul(graph.Sub(points, options.means[option]), np.tril(options.whiteners[option]).T)
    inside = graph.LessOrEqual(graph.ReduceSum(graph.square(whitened), [1]), options.bounds[option])
    advised = graph.upright(_advice(graph, points, options.skills[option].fragment))
    return graph.And(inside, graph.Equal(advised, np.arange(actions)))
