"""A pair's outcomes: this task's own counts, and each source's as far as the own ones bear it out."""

import math

import numpy as np

from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import Cube, FixedBool, FixedFloat, Matrix, Struct, Vector
from wellworn.learners.sweeping.model import (
    ARRIVAL_DISCOUNT,
    ARRIVAL_REWARD,
    BORROWED,
    DISCOUNT,
    ENDS,
    ENTERED,
    MASS,
    NEXT_OUT,
    NONE,
    REWARD,
    TARGET,
    TOTAL,
    TRIES,
    VARIANCE,
    Model,
)

REACHED = 2.0  # in `visits[:, ENTERED]`: by a step, so that it is known whether that ends the episode


class Pool(Struct):
    """With no sources, the pooled tallies are the own ones."""

    tallies: Cube  # (the model's first edges, sources, 4)
    totals: Matrix  # (the model's first pairs, sources)
    shares: Vector
    weights: Vector  # scratch, for one pair
    judged: FixedBool
    ends_by_state: FixedBool  # whether, in the sources, the state entered decides if an episode ends
    changed: FixedFloat  # the chance that a pair is like none of the sources'
    novelty: FixedFloat  # a Dirichlet prior's mass, which is near 0 where outcomes are certain
    base_chance: FixedFloat  # of one outcome, under that prior
    reward_noise: FixedFloat  # the usual variance of an edge's reward
    most_masses: Vector  # that the sources may have at each pair, once it has been tried
    surprises: int

    def __init__(self, judged: bool = False) -> None:
        super().__init__(tallies=np.zeros((0, 0, 4)), totals=np.zeros((0, 0)), most_masses=np.zeros(0))
        self.judged, (self.shares, self.weights) = judged, np.zeros((2, 0))


@inlined
def _log_rising(start: float, count: float) -> float:
    return math.log(start) if count == 1.0 else math.lgamma(start + count) - math.lgamma(start)


@kernel
def _weigh_sources(model: Model, pool: Pool, row: int, choice: int) -> float:
    """Set each source's weight at this pair, and return the chance that the pair is like one of theirs.

    The evidence is the Dirichlet-multinomial likelihood of the own counts after a source's, against that
    of the own counts alone. So scratch is one more source, and noise is no misfit.
    """
    weights, totals = pool.weights, pool.totals[row * model.choices + choice]
    tries, edge = model.pairs[row, choice, TRIES], model.first_out[row, choice]
    weights[:] = 0.0
    if tries and pool.judged:
        base, alone = pool.novelty * pool.base_chance, _log_rising(pool.novelty, tries)
        for source in range(len(weights)):
            if totals[source]:
                weights[source] = alone - _log_rising(totals[source] + pool.novelty, tries)
        while edge != NONE:
            count = model.own[edge, MASS]
            if edge < len(pool.tallies) and count:
                alone = _log_rising(base, count)
                for source in range(len(weights)):
                    mass = pool.tallies[edge, source, MASS]
                    if mass:
                        weights[source] += _log_rising(mass + base, count) - alone
            edge = model.links[edge, NEXT_OUT]
    evidence = knowing = best = 0.0
    for source in range(len(weights)):
        share = pool.shares[source] * (totals[source] > 0.0)
        weights[source] = share * math.exp(min(max(weights[source], -600.0), 600.0))
        evidence, knowing, best = evidence + weights[source], knowing + share, max(best, weights[source])
    if not best:
        return 0.0
    for source in range(len(weights)):
        weights[source] /= best
    if not (tries and pool.judged):
        return 1.0
    return evidence / (evidence + knowing * pool.changed / (1.0 - pool.changed))


@inlined
def borrow(model: Model, pool: Pool, edge: int) -> tuple[float, float, float, float]:
    """The sources' tallies of an edge, under the present `weights`."""
    mass = reward = discount = variance = 0.0
    if edge >= len(pool.tallies):
        return mass, reward, discount, variance
    for source in range(len(pool.weights)):
        weight = pool.weights[source] * pool.tallies[edge, source, MASS]
        mass += weight
        reward += weight * pool.tallies[edge, source, REWARD]
        discount += weight * pool.tallies[edge, source, DISCOUNT]
        variance += weight * pool.tallies[edge, source, VARIANCE]
    if not mass:
        return mass, reward, discount, variance
    if is_belied(model, pool, edge):
        arrival = model.visits[model.links[edge, TARGET]]
        return mass, arrival[ARRIVAL_REWARD], arrival[ARRIVAL_DISCOUNT], 0.0
    return mass, reward / mass, discount / mass, variance / mass


@inlined
def is_belied(model: Model, pool: Pool, edge: int) -> bool:
    """Whether another way into the edge's target has shown that it is wrong about ending the episode."""
    target = model.links[edge, TARGET]
    if not pool.ends_by_state or model.visits[target, ENTERED] != REACHED:
        return False
    return bool((model.visits[target, ARRIVAL_DISCOUNT] == 0.0) != (model.links[edge, ENDS] == 1))


@kernel
def pool_pair(model: Model, pool: Pool, row: int, choice: int) -> bool:
    """Set the pair's pooled tallies. True if its own steps contradict the sources."""
    own, pooled, tries = model.own, model.pooled, model.pairs[row, choice, TRIES]
    known = row * model.choices + choice < len(pool.totals)
    trust = _weigh_sources(model, pool, row, choice) if known else 0.0
    borrowed = shared = gap = noise = 0.0
    edge = model.first_out[row, choice]
    while edge != NONE:
        mass, reward, discount, variance = borrow(model, pool, edge) if trust else (0.0, 0.0, 0.0, 0.0)
        pooled[edge, MASS], pooled[edge, REWARD] = mass, reward
        pooled[edge, DISCOUNT], pooled[edge, VARIANCE] = discount, variance
        borrowed += mass
        count = own[edge, MASS]
        if mass and count:
            shared, gap = shared + count, gap + count * (own[edge, REWARD] - reward)
            variance = max(variance, own[edge, VARIANCE], pool.reward_noise)
            noise += count * variance * (1.0 + count / mass)
        edge = model.links[edge, NEXT_OUT]

    # The sources' rewards move to the own ones, as far as the gap lies beyond two standard errors.
    belief = max(0.0, 1.0 - 4.0 * noise / gap**2) if gap and pool.judged else 0.0
    correction = belief * gap / shared if belief else 0.0
    pair = row * model.choices + choice
    most = pool.most_masses[pair] if pair < len(pool.most_masses) else math.inf
    scale = trust * min(1.0, most / borrowed) if tries and borrowed else 1.0
    edge = model.first_out[row, choice]
    while edge != NONE:
        mass = own[edge, MASS] + scale * pooled[edge, MASS]
        share = own[edge, MASS] / mass if mass else 0.0
        pooled[edge, MASS], pooled[edge, REWARD] = mass, pooled[edge, REWARD] + correction
        for column in (REWARD, DISCOUNT, VARIANCE):
            pooled[edge, column] = share * own[edge, column] + (1.0 - share) * pooled[edge, column]
        edge = model.links[edge, NEXT_OUT]
    total = model.pairs[row, choice, TOTAL] = tries + scale * borrowed
    model.pairs[row, choice, BORROWED] = (1.0 - belief) * scale * borrowed / total if total else 0.0
    return borrowed > 0.0 and (
        trust < 0.5
        or (belief > 0.5 and abs(correction) > 1e-9 * abs(pooled[model.first_out[row, choice], REWARD]))
    )


@kernel
def pool_all(model: Model, pool: Pool, rows: int, only_tried: bool) -> None:
    for row in range(rows):
        for choice in range(model.choices):
            if not only_tried or model.pairs[row, choice, TRIES]:
                pool_pair(model, pool, row, choice)
