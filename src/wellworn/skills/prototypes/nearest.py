"""A policy held as prototypes: each state takes the action of the nearest one."""

from dataclasses import dataclass

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.errors import WellwornError
from wellworn.kernels.jit import kernel


@kernel
def nearest(points: Floats, relevance: Floats, start: int, stop: int, x: Floats, scratch: Floats) -> int:
    """The column of `points`, from `start` to `stop - 1`, that is nearest to `x`; the first on a tie.

    Leaves the squared distances in `scratch[: stop - start]`. The range must not be empty.
    """
    # Unsigned indices spare the check for negative ones, which lets the inner loop use SIMD.
    first, count = np.uint64(start), np.uint64(stop - start)
    for j in range(count):
        scratch[j] = 0.0
    # Four features a pass, because writing `scratch` costs more than the arithmetic.
    blocked = len(relevance) // 4 * 4
    for f in range(0, blocked, 4):
        x0, x1, x2, x3 = x[f], x[f + 1], x[f + 2], x[f + 3]
        w0, w1, w2, w3 = relevance[f], relevance[f + 1], relevance[f + 2], relevance[f + 3]
        for j in range(count):
            k = first + j
            scratch[j] += (w0 * (points[f, k] - x0) ** 2 + w1 * (points[f + 1, k] - x1) ** 2) + (
                w2 * (points[f + 2, k] - x2) ** 2 + w3 * (points[f + 3, k] - x3) ** 2
            )
    for f in range(blocked, len(relevance)):
        x0, w0 = x[f], relevance[f]
        for j in range(count):
            scratch[j] += w0 * (points[f, first + j] - x0) ** 2
    best, least = 0, scratch[0]
    for j in range(1, stop - start):
        if scratch[j] < least:
            best, least = j, scratch[j]
    return start + best


@kernel
def _winners(points: Floats, relevance: Floats, X: Floats) -> Ints:
    winners, scratch = np.empty(len(X), np.int64), np.empty(points.shape[1])
    for i in range(len(X)):
        winners[i] = nearest(points, relevance, 0, points.shape[1], X[i], scratch)
    return winners


@dataclass(frozen=True, eq=False)
class Prototypes:
    """M prototypes in d features.

    `points` is (d, M), one prototype a column, because that is the fast layout to search. `actions` is
    (M,) action indices. `relevance` is (d,) weights on squared differences, in the features' own units.
    """

    points: Floats
    actions: Ints
    relevance: Floats

    def __post_init__(self) -> None:
        for name, dtype in ("points", np.float64), ("actions", np.int64), ("relevance", np.float64):
            object.__setattr__(self, name, np.array(getattr(self, name), dtype, order="C"))
        if self.points.shape != self.relevance.shape + self.actions.shape or not (
            self.points.ndim == 2 and self.actions.ndim == 1 and self.points.size
        ):
            raise WellwornError(
                f"Points {self.points.shape}, actions {self.actions.shape} and relevance "
                f"{self.relevance.shape} are no prototypes. Give shapes (d, M), (M,) and (d,), none empty."
            )

    def __len__(self) -> int:
        return len(self.actions)

    def winners(self, X: Array) -> Ints:
        """The index of the nearest prototype for each row of the (n, d) array `X`."""
        X = np.ascontiguousarray(X, np.float64)
        if X.shape[1:] != self.relevance.shape:
            raise WellwornError(
                f"States of shape {X.shape} do not fit these prototypes. Give (n, {len(self.relevance)})."
            )
        return _winners(self.points, self.relevance, X)

    def act(self, X: Array) -> Ints:
        """The winner's action for each row of `X`."""
        return self.actions[self.winners(X)]

    def select(self, keep: Array) -> "Prototypes":
        """The prototypes picked by a mask or by indices."""
        return Prototypes(self.points[:, keep], self.actions[keep], self.relevance)
