"""A counted model of a table's transitions. A pair is a row with a choice, and an edge one outcome."""

import numpy as np

from wellworn.arrays import Floats, Ints, grown
from wellworn.core.counts import Edges
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import Cube, FixedInt, FlagMatrix, IntMatrix, IntVector, Matrix, Struct

ORIGIN, CHOICE, TARGET, ENDS, NEXT_OUT, NEXT_IN = range(6)  # of `links`
MASS, REWARD, DISCOUNT, VARIANCE = range(4)  # of an edge's tallies
TRIES, DUE, TOTAL, BORROWED = range(4)  # of `pairs`
ENTERED, ARRIVAL_REWARD, ARRIVAL_DISCOUNT, STARTS = range(4)  # of `visits`
NONE = -1


class Model(Struct):
    """Each edge is on two linked lists: its pair's and its target's.

    `own` tallies this task's steps. `pooled` adds the sources', and is what plans rest on. A pair has its
    TRIES, the number at which it is DUE to be estimated again, its TOTAL pooled mass, and the share of that
    which is BORROWED.
    """

    choices: FixedInt
    count: int
    links: IntMatrix
    own: Matrix
    pooled: Matrix
    first_out: IntMatrix  # (rows, choices)
    first_in: IntVector
    pairs: Cube
    visits: Matrix
    allowed: FlagMatrix  # (rows, choices)
    steps: int

    def __init__(self, choices: int) -> None:
        super().__init__(choices=choices, links=np.zeros((256, 6)), first_in=np.zeros(0))
        self.own, self.pooled = np.zeros((2, 256, 4))
        self.first_out, self.allowed = np.zeros((2, 0, choices))
        self.pairs, self.visits = np.zeros((0, choices, 4)), np.zeros((0, 4))

    def reserve_rows(self, rows: int, primitives: int) -> None:
        before = len(self.allowed)
        self.first_out, self.first_in = grown(self.first_out, rows, NONE), grown(self.first_in, rows, NONE)
        self.pairs, self.visits = grown(self.pairs, rows), grown(self.visits, rows)
        self.allowed = grown(self.allowed, rows)
        self.allowed[before:, :primitives] = True

    def reserve_edges(self, more: int) -> None:
        if self.count + more >= len(self.links):
            capacity = max(2 * self.count, self.count + more + 256)
            self.links, self.own = grown(self.links, capacity), grown(self.own, capacity)
            self.pooled = grown(self.pooled, capacity)

    def edges_for(self, links: Ints) -> Ints:
        """The numbers of these edges (n, 4), which are made if they are new."""
        self.reserve_edges(len(links))
        found = np.empty(len(links), np.int64)
        _find_all(self, np.ascontiguousarray(links), found)
        return found

    def keep_own_edges(self) -> None:
        """Forget the edges that only a source had."""
        real = self.own[: self.count, MASS] > 0
        links, tallies = self.links[: self.count, :4][real], self.own[: self.count][real]
        self.count, self.first_out[:], self.first_in[:], self.own[:] = 0, NONE, NONE, 0
        self.add(links, tallies)

    def add(self, links: Ints, tallies: Floats) -> None:
        """Take these new edges as the task's own."""
        edges = self.edges_for(links)
        self.own[edges] = tallies
        own, (origins, choices) = self.own[: self.count], self.links[: self.count, :2].T
        tries = np.bincount(origins * self.choices + choices, own[:, MASS], self.first_out.size)
        self.pairs[:, :, TRIES], self.steps = tries.reshape(self.first_out.shape), int(tries.sum())
        self.visits[links[:, ORIGIN], ENTERED] = 1

    def edges(self) -> Edges:
        used = np.flatnonzero(self.pooled[: self.count, MASS] > 0)
        counts, (masses, rewards, discounts, variances) = self.own[used, MASS], self.pooled[used].T
        origins, choices, targets = self.links[used, :3].T
        priors = np.maximum(masses - counts, 0)
        return Edges(origins, choices, targets, counts, priors, rewards, discounts, variances)


def laid_out(edges: Edges, masses: Floats, rows: Ints, gammas: tuple[float, float]) -> tuple[Ints, Floats]:
    """Stored edges as links and tallies, under other numbers for the `rows`, and from one gamma to another.

    One that sometimes ended the episode becomes two.
    """
    going_on = (edges.discounts / gammas[0]).round(5).clip(0, 1) if gammas[0] else np.ones(len(edges))
    masses = np.concatenate([masses * going_on, masses * (1 - going_on)])
    which, ends = np.flatnonzero(masses) % len(edges), np.flatnonzero(masses) >= len(edges)
    edges = edges[which]
    links = np.column_stack([rows[edges.origins], edges.choices, rows[edges.targets], ends])
    return links, np.column_stack([masses[masses > 0], edges.rewards, gammas[1] * ~ends, edges.variances])


@inlined
def find_edge(model: Model, origin: int, choice: int, target: int, ends: int) -> int:
    """Find the edge, or make it with no counts."""
    links, edge = model.links, model.first_out[origin, choice]
    while edge != NONE and (links[edge, TARGET] != target or links[edge, ENDS] != ends):
        edge = links[edge, NEXT_OUT]
    if edge == NONE:
        edge = model.count
        model.count += 1
        links[edge, ORIGIN], links[edge, CHOICE] = origin, choice
        links[edge, TARGET], links[edge, ENDS] = target, ends
        links[edge, NEXT_OUT], links[edge, NEXT_IN] = model.first_out[origin, choice], model.first_in[target]
        model.first_out[origin, choice] = model.first_in[target] = edge
        model.pooled[edge, MASS] = 0.0
    return int(edge)


@kernel
def _find_all(model: Model, links: Ints, found: Ints) -> None:
    for index in range(len(links)):
        link = links[index]
        found[index] = find_edge(model, link[ORIGIN], link[CHOICE], link[TARGET], link[ENDS])


@inlined
def count_outcome(
    model: Model, origin: int, choice: int, target: int, reward: float, discount: float
) -> bool:
    """Tally one step. True if its pair should be estimated again: it has news, or an eighth more tries."""
    own, edge = model.own, find_edge(model, origin, choice, target, int(discount == 0.0))
    count = own[edge, MASS] = own[edge, MASS] + 1.0
    gap = reward - own[edge, REWARD]
    own[edge, REWARD] += gap / count
    own[edge, VARIANCE] += (gap * (reward - own[edge, REWARD]) - own[edge, VARIANCE]) / count
    own[edge, DISCOUNT] += (discount - own[edge, DISCOUNT]) / count
    model.steps += 1
    tries = model.pairs[origin, choice, TRIES] = model.pairs[origin, choice, TRIES] + 1.0
    if count > 1.0 and tries < model.pairs[origin, choice, DUE]:
        return False
    model.pairs[origin, choice, DUE] = tries * 1.125
    return True
