"""Tile coding: a state activates one row of weights in each of several offset grids."""

import math
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.errors import WellwornError
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import IntMatrix, IntVector, Struct, Vector
from wellworn.policies.options import Options, through_options
from wellworn.policies.policy import Policy, masked
from wellworn.spaces.flat import Observations

MAX_ROWS = 2**22
MAX_TILINGS = 8192
SUBDIVISIONS = 16  # the offsets that a grid can have along one dimension
TILES_BY_GROUP_SIZE = {1: 10, 2: 7, 3: 5, 4: 4}


class Tiles(Struct):
    """Each grid spans a few dimensions. States beyond `low` and `high` fall in the outermost tiles."""

    low: Vector
    high: Vector
    dimensions: IntMatrix  # (tilings, group size)
    counts: IntMatrix  # tiles along each of those dimensions; 0 pads a smaller group
    offsets: IntMatrix
    strides: IntMatrix
    firsts: IntVector  # each grid's first row
    size: int
    positions: IntVector  # scratch: the state, from 0 to 2**16 - 1 along each dimension

    def __init__(self, low: Floats, high: Floats, dimensions: Ints, counts: Ints, offsets: Ints) -> None:
        sides = np.where(counts > 0, counts + 1, 1)
        sizes = sides.astype(float).prod(axis=1)
        if sizes.sum() > MAX_ROWS:
            raise WellwornError(
                f"This tile coding needs {sizes.sum():,.0f} tiles, and the limit is {MAX_ROWS:,}. "
                "Lower tiles or tilings."
            )
        super().__init__(low=low, high=high, dimensions=dimensions, counts=counts, offsets=offsets)
        self.strides = np.where(counts > 0, np.cumprod(sides, axis=1) // sides, 0)
        self.firsts, self.size = np.cumsum(sizes) - sizes, int(sizes.sum())
        self.positions = np.zeros(len(low))

    @classmethod
    def covering(
        cls, observations: Observations, low: Floats, high: Floats, tiles: int | None, tilings: int | None
    ) -> Self:
        """Grids over the whole state where it is small, and otherwise over small groups of dimensions."""
        if (tilings or 0) > MAX_TILINGS:
            raise WellwornError(f"tilings={tilings:,} is over the limit of {MAX_TILINGS:,}. Lower it.")
        groups = _groups(np.flatnonzero(~observations.text).tolist(), tilings)
        dimensions, counts, offsets = np.zeros((3, len(groups), max(map(len, groups))), np.int64)
        seen: dict[tuple[int, int], int] = {}
        for index, group in enumerate(groups):
            for place, dimension in enumerate(group):
                turn = seen[dimension, len(group)] = seen.get((dimension, len(group)), -1) + 1
                count = min(tiles or TILES_BY_GROUP_SIZE[len(group)], MAX_ROWS)
                # Odd multiples keep the grids off the diagonal (Miller and Glanz); 7 spreads out a few.
                offset = turn * 7 * (2 * place + 1) % SUBDIVISIONS
                if observations.discrete[dimension]:
                    count, offset = min(int(high[dimension] - low[dimension]), 31) + 1, 0
                dimensions[index, place], counts[index, place], offsets[index, place] = (
                    dimension,
                    count,
                    offset,
                )
        return cls(low, high, dimensions, counts, offsets)

    def arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in ("low", "high", "dimensions", "counts", "offsets")}

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Tiles) and all(
            np.array_equal(array, getattr(other, name)) for name, array in self.arrays().items()
        )

    def rows(self, states: Floats) -> Ints:
        """(n, tilings) active rows."""
        rows = np.empty((len(states), len(self.firsts)), np.int64)
        _activate_all(self, np.require(states, float, ["C", "W"]), rows)
        return rows

    def sums(self, weights: Floats, states: Floats) -> Floats:
        """(n, choices): the weights (rows, choices) added up over each state's active rows."""
        sums = np.zeros((len(states), weights.shape[1]))
        _add_up(weights, self.rows(states), sums)
        return sums

    def fit(self, states: Floats, values: Floats, passes: int = 6) -> Floats:
        """Weights whose sums approach `values` (n, choices) at `states`, and their mean far from those."""
        weights = np.tile(values.mean(axis=0) / len(self.firsts), (self.size, 1))
        order = np.random.default_rng(0).permutation(len(states))
        _descend(weights, self.rows(states[order]), np.ascontiguousarray(values[order], float), passes)
        return weights


@dataclass(frozen=True, eq=False, repr=False)
class TilePolicy(Policy):
    """An action is worth the best choice that leads to it: itself, or an option that would take it."""

    kind: ClassVar[str] = "tiles"

    tiles: Tiles
    weights: Floats  # (rows, actions + options)
    options: Options = field(default_factory=Options)
    value_range: tuple[float, float] = (-math.inf, math.inf)  # what the rewards allow

    def values(self, states: Floats) -> Floats:
        return np.clip(self.tiles.sums(self.weights, states)[:, : self.actions.n], *self.value_range)

    def scores(self, states: Floats, allowed: Array | None = None) -> Floats:
        scores = self.tiles.sums(self.weights, states)
        if self.options.count:
            scores = through_options(scores, self.options.offers(self.features(states))[0])
        return masked(scores, allowed)


def _groups(dimensions: list[int], tilings: int | None) -> list[tuple[int, ...]]:
    width = len(dimensions)
    if width <= 2 or (tilings and width <= 4):
        return [tuple(dimensions)] * (tilings or 8)
    random = np.random.default_rng(0)

    def some(size: int, wanted: int) -> list[tuple[int, ...]]:
        if math.comb(width, size) > wanted:
            return [tuple(sorted(random.choice(dimensions, size, replace=False))) for _ in range(wanted)]
        return list(combinations(dimensions, size)) * (wanted // math.comb(width, size))

    joint = tilings or max(32, width)
    return some(1, width) + some(2, joint // 4) + some(3, joint - joint // 4)


def choose_ranges(observations: Observations, states: Floats, loosest: float = 200) -> tuple[Floats, Floats]:
    """The declared bounds, unless they are over `loosest` times the range seen: then that with a margin."""
    least, most = states.min(axis=0), states.max(axis=0)
    spread = most - least
    with np.errstate(over="ignore", invalid="ignore"):
        declared = observations.high - observations.low
    overshot = (least < observations.low - declared / 2) | (most > observations.high + declared / 2)
    informative = (declared < 1e30) & ((spread == 0) | (declared < loosest * spread)) & ~overshot
    keep = observations.discrete | informative
    # Bounds that are merely loose promise more room than the first steps have used.
    margin = np.where(
        spread > 0,
        np.where((declared < 1e30) & ~overshot, spread, spread / 4),
        np.maximum(np.abs(most), 1e-9),
    )
    low, high = (
        np.where(keep, observations.low, least - margin),
        np.where(keep, observations.high, most + margin),
    )
    return low, np.where(high > low, high, low + 1)


@inlined
def activate(tiles: Tiles, state: Floats, rows: Ints) -> None:
    for column in range(len(tiles.low)):
        share = (state[column] - tiles.low[column]) / (tiles.high[column] - tiles.low[column])
        tiles.positions[column] = int(min(max(share * 65536.0, 0.0), 65535.0))
    positions, dimensions, counts = tiles.positions, tiles.dimensions, tiles.counts
    offsets, strides = tiles.offsets, tiles.strides
    for tiling in range(len(rows)):
        row = tiles.firsts[tiling]
        for place in range(dimensions.shape[1]):
            position = positions[np.uint64(dimensions[tiling, place])] * counts[tiling, place]
            row += ((position + offsets[tiling, place] * (65536 // SUBDIVISIONS)) >> 16) * strides[
                tiling, place
            ]
        rows[tiling] = row


@kernel
def _activate_all(tiles: Tiles, states: Floats, rows: Ints) -> None:
    for index in range(len(states)):
        activate(tiles, states[index], rows[index])


@kernel
def _add_up(weights: Floats, rows: Ints, sums: Floats) -> None:
    for index in range(len(rows)):
        for row in rows[index]:
            for choice in range(weights.shape[1]):
                sums[index, choice] += weights[row, choice]


@kernel
def _descend(weights: Floats, rows: Ints, values: Floats, passes: int) -> None:
    for done in range(passes):
        rate = 1.0 / (rows.shape[1] * (2.0 + done))
        for index in range(len(rows)):
            for choice in range(weights.shape[1]):
                error = values[index, choice]
                for row in rows[index]:
                    error -= weights[row, choice]
                for row in rows[index]:
                    weights[row, choice] += rate * error
