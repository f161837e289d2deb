"""A counted model of a table's transitions, and prioritised sweeping over it.

Sweeps use small backups (van Seijen and Sutton, 2013): a change in one state's value reaches each
predecessor through a single edge.
"""

import math
from dataclasses import dataclass

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.core.experience import Columns
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import (
    FixedBool,
    FixedFloat,
    FlagMatrix,
    Flags,
    IntMatrix,
    IntVector,
    Matrix,
    Struct,
    Vector,
    grown,
)
from wellworn.learners.sweeping.heap import Heap, pop, push

ORIGIN, CHOICE, TARGET, NEXT_OUT, NEXT_IN = range(5)
COUNT, PRIOR, REWARD, DISCOUNT, REAL_REWARD, REAL_DISCOUNT = range(6)
NONE = -1
STUCK = 6  # tries in a row that went nowhere, though a prior keeps promising more
ALARM = 2**32  # more surprises than any method waits for
PRECISION = 1e-7  # a relative change in value below this is not swept
BACKUPS_PER_STEP, BACKUPS_PER_NEWS, MAX_BACKUPS = 16, 300, 3000


@dataclass(frozen=True, eq=False)
class Edges(Columns):
    """Transitions between rows. A `discount` is the mean over outcomes, in which an ending counts as 0."""

    origins: Ints
    choices: Ints
    targets: Ints
    counts: Floats
    priors: Floats  # pseudo-counts
    rewards: Floats
    discounts: Floats

    def pairs(self, choices: int) -> Ints:
        return self.origins * choices + self.choices


class Model(Struct):
    """A pair is a row with a choice. Each edge is on two linked lists: its pair's and its target's."""

    count: int
    links: IntMatrix  # (capacity, 5)
    tallies: Matrix  # (capacity, 6)
    first_out: IntMatrix  # (rows, choices)
    first_in: IntVector
    q: Matrix  # the agent's weights
    first_values: Matrix  # what an untried pair is worth, less `hope`
    hope: FixedFloat  # the optimistic value of the unknown
    caution: FixedFloat  # pseudo-counts of `hope` for a tried pair, if outcomes were wholly random
    ceiling: FixedFloat  # the most that those pseudo-counts are worth
    doubt: FixedFloat  # pseudo-counts of `hope` for each of a prior's, until the pair is really tried
    totals: Matrix  # each pair's counts of all kinds
    allowed: FlagMatrix
    swept: Vector  # each row's value as its predecessors last heard it
    heap: Heap
    budget: int
    second_tries: int
    second_outcomes: int  # second tries that gave something new, or 1 once a later try has
    unsure: Flags  # rows for which the prior only guesses whether entering ends the episode
    alarms: Flags  # rows whose first entering Python wants to hear of at once
    noisy: FixedBool  # whether real rewards and endings are averaged with the prior's, or overrule them
    surprises: int  # outcomes that the prior gave no chance

    def __init__(self, choices: int, caution: float) -> None:
        heap = Heap(rows=np.zeros(0), priorities=np.zeros(0), places=np.zeros(0))
        super().__init__(links=np.zeros((256, 5)), tallies=np.zeros((256, 6)), heap=heap, caution=caution)
        self.ceiling = math.inf
        self.first_out, self.first_values, self.totals = np.zeros((3, 0, choices))
        self.first_in, self.swept, self.unsure, self.alarms = np.zeros((4, 0))

    def reserve_rows(self, rows: int) -> None:
        for owner, name, fill in [
            *((self, name, NONE) for name in ("first_out", "first_in")),
            *((self, name, 0) for name in ("first_values", "totals", "swept", "unsure", "alarms")),
            *((self.heap, name, NONE) for name in ("rows", "priorities", "places")),
        ]:
            setattr(owner, name, grown(getattr(owner, name), rows, fill))

    def reserve_edges(self, more: int) -> None:
        if self.count + more > len(self.links):
            capacity = 2 * (self.count + more)
            self.links, self.tallies = grown(self.links, capacity), grown(self.tallies, capacity)

    def edges(self) -> Edges:
        links, tallies = self.links[: self.count, :3].T.copy(), self.tallies[: self.count, :4].T.copy()
        return Edges(*links, *tallies)

    def real_edges(self) -> Edges:
        """What the steps alone have shown."""
        real = np.flatnonzero(self.tallies[: self.count, COUNT])
        origins, choices, targets = self.links[real, :3].T
        counts, rewards, discounts = self.tallies[real][:, [COUNT, REAL_REWARD, REAL_DISCOUNT]].T
        return Edges(origins, choices, targets, counts, np.zeros(len(real)), rewards, discounts)

    def set_edges(self, edges: Edges) -> None:
        """Replace the model. Repeated edges merge; put a prior's before the real ones."""
        self.count = 0
        self.first_out[:], self.first_in[:] = NONE, NONE
        self.reserve_edges(len(edges) + 2)
        links = np.column_stack([edges.origins, edges.choices, edges.targets])
        _insert_all(
            self, links, np.column_stack([edges.counts, edges.priors, edges.rewards, edges.discounts])
        )

    @property
    def randomness(self) -> float:
        return float(_randomness(self))


@inlined
def _randomness(model: Model) -> float:
    return model.second_outcomes / (model.second_tries + 1.0)


@inlined
def best_value(q: Floats, allowed: Array, row: int) -> float:
    """Over the primitives: an option may not be on offer, so no plan can count on it."""
    best = -math.inf
    for choice in range(allowed.shape[1]):
        best = max(best, q[row, choice] if allowed[row, choice] else -math.inf)
    return best if best > -math.inf else 0.0


@kernel
def _edge(model: Model, origin: int, choice: int, target: int) -> int:
    """Find the edge, or make it with no counts."""
    links, edge = model.links, model.first_out[origin, choice]
    while edge != NONE and links[edge, TARGET] != target:
        edge = links[edge, NEXT_OUT]
    if edge == NONE:
        edge = model.count
        model.count += 1
        links[edge, ORIGIN], links[edge, CHOICE], links[edge, TARGET] = origin, choice, target
        links[edge, NEXT_OUT], links[edge, NEXT_IN] = model.first_out[origin, choice], model.first_in[target]
        model.first_out[origin, choice] = model.first_in[target] = edge
        for column in range(6):
            model.tallies[edge, column] = 0.0
    return int(edge)


@inlined
def _tally(model: Model, edge: int, count: float, prior: float, reward: float, discount: float) -> None:
    tallies = model.tallies
    tallies[edge, COUNT] += count
    tallies[edge, PRIOR] += prior
    counts, priors = tallies[edge, COUNT], tallies[edge, PRIOR]
    share = count / (counts + priors * model.noisy) if counts else prior / priors
    tallies[edge, REWARD] += share * (reward - tallies[edge, REWARD])
    tallies[edge, DISCOUNT] += share * (discount - tallies[edge, DISCOUNT])
    if count:
        tallies[edge, REAL_REWARD] += count / counts * (reward - tallies[edge, REAL_REWARD])
        tallies[edge, REAL_DISCOUNT] += count / counts * (discount - tallies[edge, REAL_DISCOUNT])


@kernel
def _insert_all(model: Model, links: Ints, tallies: Floats) -> None:
    for index in range(len(links)):
        edge = _edge(model, links[index, ORIGIN], links[index, CHOICE], links[index, TARGET])
        count, prior = tallies[index, COUNT], tallies[index, PRIOR]
        _tally(model, edge, count, prior, tallies[index, REWARD], tallies[index, DISCOUNT])


@kernel
def back_up(model: Model, row: int, choice: int) -> float:
    """Recompute a pair's value from all of its edges, and return how often it was really tried."""
    tallies, edge = model.tallies, model.first_out[row, choice]
    unknown = model.first_values[row, choice] + model.hope
    if edge == NONE:
        model.q[row, choice], model.totals[row, choice] = unknown, 0.0
        return 0.0
    total, tries = model.caution * _randomness(model), 0.0
    value = total * min(unknown, model.first_values[row, choice] + model.ceiling)
    while edge != NONE:
        weight = tallies[edge, COUNT] + tallies[edge, PRIOR]
        value += weight * (
            tallies[edge, REWARD] + tallies[edge, DISCOUNT] * model.swept[model.links[edge, TARGET]]
        )
        total += weight
        tries += tallies[edge, COUNT]
        edge = model.links[edge, NEXT_OUT]
    doubted = 0.0 if tries else model.doubt * total
    value, total = value + doubted * unknown, total + doubted
    model.q[row, choice], model.totals[row, choice] = value / total, total
    return float(tries)


@inlined
def queue(model: Model, row: int) -> None:
    value = best_value(model.q, model.allowed, row)
    change = abs(value - model.swept[row])
    if change > PRECISION * abs(value):
        push(model.heap, row, change)


@kernel
def count_outcome(
    model: Model, origin: int, choice: int, target: int, reward: float, discount: float
) -> None:
    had_prior = model.first_out[origin, choice] != NONE
    edge = _edge(model, origin, choice, target)
    tallies = model.tallies
    seen, expected = tallies[edge, COUNT] > 0.0, tallies[edge, PRIOR] > 0.0
    same_reward = abs(reward - tallies[edge, REWARD]) <= 1e-9 * abs(reward)
    model.surprises += had_prior and not seen and not (expected and (same_reward or model.unsure[target]))
    if model.alarms[target] and model.unsure[target]:
        model.surprises += ALARM
    if model.unsure[target]:
        _settle_ending(model, target, reward, discount)
    _tally(model, edge, 1.0, 0.0, reward, discount)
    tries = back_up(model, origin, choice)
    foreseen = seen or (expected and same_reward)
    model.budget += 1 + int(BACKUPS_PER_STEP / tries) if foreseen else BACKUPS_PER_NEWS
    if expected and origin == target and tries == tallies[edge, COUNT] == STUCK:
        model.surprises += ALARM
    model.second_tries += tries == 2.0
    if not (seen and same_reward) and (tries == 2.0 or (tries > 2.0 and not model.second_outcomes)):
        model.second_outcomes += 1
        if model.second_outcomes in (1, 8, 64):
            # Pairs that were tried while outcomes seemed certain may have been unlucky.
            refresh(model, len(model.q))
            model.budget = MAX_BACKUPS
    queue(model, origin)


@kernel
def _settle_ending(model: Model, row: int, reward: float, discount: float) -> None:
    """One arrival shows whether entering this row ends the episode: tell the prior's other ways in."""
    model.unsure[row] = False
    edge, tallies = model.first_in[row], model.tallies
    while edge != NONE:
        if (
            tallies[edge, PRIOR]
            and not tallies[edge, COUNT]
            and abs(tallies[edge, DISCOUNT] - discount) > 1e-9
        ):
            tallies[edge, REWARD], tallies[edge, DISCOUNT] = reward, discount
            model.budget += BACKUPS_PER_NEWS // 2
            back_up(model, model.links[edge, ORIGIN], model.links[edge, CHOICE])
            queue(model, model.links[edge, ORIGIN])
        edge = model.links[edge, NEXT_IN]


@kernel
def sweep(model: Model) -> None:
    links, tallies = model.links, model.tallies
    model.budget = min(model.budget, MAX_BACKUPS)
    while model.heap.size and model.budget > 0:
        model.budget -= 1
        row = pop(model.heap)
        change = best_value(model.q, model.allowed, row) - model.swept[row]
        model.swept[row] += change
        edge = model.first_in[row]
        while edge != NONE:
            origin, choice = links[edge, ORIGIN], links[edge, CHOICE]
            share = (tallies[edge, COUNT] + tallies[edge, PRIOR]) / model.totals[origin, choice]
            model.q[origin, choice] += share * tallies[edge, DISCOUNT] * change
            queue(model, origin)
            edge = links[edge, NEXT_IN]


@kernel
def refresh(model: Model, rows: int) -> None:
    """Make every pair agree with `swept`, as small backups assume."""
    for row in range(rows):
        for choice in range(model.q.shape[1]):
            back_up(model, row, choice)
        queue(model, row)
