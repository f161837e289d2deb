"""What a plan assumes of all that the counts leave open.

One principle drives exploring: be optimistic in proportion to what is not known. A pair's estimate may be off
by its standard error, and it may have an outcome that has not been seen, which is worth the `best_case`.
"""

import math

import numpy as np

from wellworn.arrays import Floats
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import FixedBool, FixedFloat, Matrix, Struct, Vector
from wellworn.learners.sweeping.model import (
    BORROWED,
    DISCOUNT,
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
from wellworn.learners.sweeping.plan import Plan, back_up


class Outlook(Struct):
    """All zero, it takes the counts at face value, and counts on nothing that has no data."""

    worth: Vector  # each row's value at face value, which gives outcomes their spread
    first_values: Matrix  # what a pair without data is worth, or NaN
    unknown: FixedFloat  # the same where that is NaN
    impatience: FixedFloat  # taken off every discount
    exploring: FixedBool  # whether such a pair counts even beside ones with data
    noise: FixedFloat  # the usual variance of an outcome's worth
    confidence: FixedFloat  # standard errors that are added
    best_case: FixedFloat
    unseen: FixedFloat  # tries' worth of the best case

    shifts: Vector  # for each pair: by which real outcomes may be worth more than the sources say
    source_confidence: FixedFloat
    doubt: FixedFloat  # the share of the best case in a pair that only they have tried
    searching: FixedBool  # whether a row that has not been entered counts as unknown


@inlined
def outcome_variance(model: Model, tallies: Floats, worth: Floats, row: int, choice: int) -> float:
    """Of the reward plus the discounted worth of the next state."""
    edge = model.first_out[row, choice]
    total = mean = squares = 0.0
    while edge != NONE:
        mass = tallies[edge, MASS]
        if mass:
            value = tallies[edge, REWARD] + tallies[edge, DISCOUNT] * worth[model.links[edge, TARGET]]
            total, gap = total + mass, value - mean
            mean += gap * (mass / total)
            squares += mass * (gap * (value - mean) + tallies[edge, VARIANCE])
        edge = model.links[edge, NEXT_OUT]
    return max(squares / total, 0.0)


@inlined
def _has_data(model: Model, row: int) -> bool:
    for choice in range(model.choices):
        if model.allowed[row, choice] and model.pairs[row, choice, TOTAL]:
            return True
    return False


@kernel
def price(model: Model, plan: Plan, outlook: Outlook, row: int, choice: int) -> None:
    """Set a pair's base and flows. An edge back to its own row is solved here, as sweeps creep on it."""
    pooled, total, edge = model.pooled, model.pairs[row, choice, TOTAL], model.first_out[row, choice]
    if not total or (outlook.searching and not model.visits[row, ENTERED]):
        base, kept = outlook.first_values[row, choice], 0.0
        if not outlook.exploring and _has_data(model, row):
            base = -math.inf
        elif total or math.isnan(base):
            base = outlook.unknown
    else:
        borrowed = model.pairs[row, choice, BORROWED]
        pair = row * model.choices + choice
        base = borrowed * outlook.shifts[pair] if pair < len(outlook.shifts) else 0.0
        confidence = outlook.confidence + borrowed * (outlook.source_confidence - outlook.confidence)
        if confidence:
            variance = outcome_variance(model, pooled, outlook.worth, row, choice) + outlook.noise / total
            base += confidence * math.sqrt(variance / total)
        hoped = outlook.unseen * (1.0 - borrowed) / (total**2 + outlook.unseen)
        hoped = hoped if model.pairs[row, choice, TRIES] else outlook.doubt
        base, kept = (1.0 - hoped) * base + hoped * outlook.best_case, (1.0 - hoped) / total
    leaving = 1.0
    while edge != NONE:
        base += kept * pooled[edge, MASS] * pooled[edge, REWARD]
        plan.flows[edge] = kept * pooled[edge, MASS] * pooled[edge, DISCOUNT] * (1.0 - outlook.impatience)
        if model.links[edge, TARGET] == row:
            leaving, plan.flows[edge] = leaving - plan.flows[edge], 0.0
        edge = model.links[edge, NEXT_OUT]
    edge, plan.base[row, choice] = model.first_out[row, choice], base / leaving
    while edge != NONE and leaving < 1.0:
        plan.flows[edge] /= leaving
        edge = model.links[edge, NEXT_OUT]
    back_up(model, plan, row, choice)


@kernel
def price_all(model: Model, plan: Plan, outlook: Outlook, rows: int) -> None:
    for row in range(rows):
        for choice in range(model.choices):
            price(model, plan, outlook, row, choice)


@kernel
def own_repeats(model: Model, worth: Floats, rows: int) -> Floats:
    """Over the pairs with several tries: the sum of an outcome's variance in worth, the number of pairs for
    which that is above 0, and the number of all."""
    sums = np.zeros(3)
    for row in range(rows):
        for choice in range(model.choices):
            tries = model.pairs[row, choice, TRIES]
            if tries >= 2.0:
                variance = outcome_variance(model, model.own, worth, row, choice)
                sums[0] += variance * tries / (tries - 1.0)
                sums[1] += variance > 0.0
                sums[2] += 1.0
    return sums


def one_step_values(model: Model, plan: Plan, rows: int) -> Floats:
    """(rows, choices): a plan's action values for taking an action once, and not until it leads elsewhere."""
    links, pooled = model.links[: model.count], model.pooled[: model.count]
    loops = np.flatnonzero((links[:, 0] == links[:, TARGET]) & (pooled[:, MASS] > 0))
    pairs, staying = (links[loops, 0], links[loops, 1]), np.zeros((rows, model.choices))
    np.add.at(staying, pairs, pooled[loops, MASS] * pooled[loops, DISCOUNT] / model.pairs[*pairs, TOTAL])
    return np.asarray((1 - staying) * plan.q[:rows] + staying * plan.values[:rows, None])
