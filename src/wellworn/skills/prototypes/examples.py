"""States labelled with the actions that are right in them: what prototypes are fitted to."""

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.errors import WellwornError
from wellworn.skills.prototypes.nearest import Prototypes


class Examples:
    """The distinct rows of `X` (n, d), each with the actions that `accepted` (n, A) allows there.

    Equal rows are merged: their weights add up, and they accept the actions that all of them accept.
    Where no action suits them all, they take the most accepted one, and `conflicts` lists their row
    numbers. Rows of weight 0 are left out.

    `X`, `accepted` and `weights` (summing to 1) have a row for each distinct state. `votes` is the weight
    of the merged rows that accepted each action. `relevance` is 1 / variance, or 0 for a constant feature.
    """

    def __init__(self, X: Array, accepted: Array, weights: Array | None = None) -> None:
        X, accepted = np.asarray(X, np.float64), np.asarray(accepted, bool)
        weights = np.ones(X.shape[:1]) if weights is None else np.asarray(weights, np.float64)
        _check(X, accepted, weights)
        rows = np.flatnonzero(weights)
        X, accepted, weights = X[rows], accepted[rows], weights[rows] / weights.sum()
        first, group = _group_equal_rows(X)

        def totals(columns: Array) -> Floats:
            return np.column_stack([np.bincount(group, column) for column in columns.T])

        self.X, self.weights = X[first], totals(weights[:, None]).ravel()
        self.votes = totals(accepted * weights[:, None])
        self.accepted = totals(~accepted) == 0
        torn = np.flatnonzero(~self.accepted.any(axis=1))
        self.accepted[torn] = self.votes[torn] == self.votes[torn].max(axis=1, keepdims=True)
        members, sizes = rows[np.argsort(group, kind="stable")], np.bincount(group)
        ends = sizes.cumsum()
        self.conflicts: list[Ints] = [members[ends[g] - sizes[g] : ends[g]] for g in torn]
        variance = (self.X - self.X[0]).var(axis=0)  # the shift makes a constant's variance exactly 0
        self.relevance = np.divide(1, variance, out=np.zeros_like(variance), where=variance > 1e-300)

    def __len__(self) -> int:
        return len(self.X)

    def right(self, prototypes: Prototypes) -> Array:
        """For each distinct state, whether the prototypes take an accepted action."""
        return self.accepted[np.arange(len(self)), prototypes.act(self.X)]

    def fidelity(self, prototypes: Prototypes) -> float:
        """The weighted share of states with an accepted action. It is exactly 1 when none is wrong."""
        return max(0.0, 1.0 - float(self.weights[~self.right(prototypes)].sum()))

    def central(self, action: int) -> int:
        """The state nearest to the mean of those that accept the action."""
        states = np.flatnonzero(self.accepted[:, action])
        offsets = self.X[states] - np.average(self.X[states], axis=0, weights=self.weights[states])
        return int(states[(offsets**2 @ self.relevance).argmin()])


def _group_equal_rows(X: Floats) -> tuple[Ints, Ints]:
    """The first row of each group, and each row's group."""
    # Comparing rows as bytes is several times faster than `axis=0`. Adding 0 turns -0.0 into 0.0.
    keys = np.ascontiguousarray(X + 0.0).view(f"V{X.itemsize * X.shape[1]}").ravel()
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return first, group


def _check(X: Floats, accepted: Array, weights: Floats) -> None:
    if not (X.ndim == accepted.ndim == 2 and X.size and X.shape[:1] == accepted.shape[:1] == weights.shape):
        raise WellwornError(
            f"States {X.shape}, accepted actions {accepted.shape} and weights {weights.shape} do not fit. "
            "Give shapes (n, d), (n, A) and (n,), with at least one state."
        )
    for faulty, problem in (
        (~np.isfinite(X).all(axis=1), "has a feature that is not finite. Give finite features"),
        (~accepted.any(axis=1), "accepts no action. Accept at least one, or leave the state out"),
        (~np.isfinite(weights) | (weights < 0), "has an unusable weight. Give finite weights of at least 0"),
    ):
        if faulty.any():
            raise WellwornError(f"State {faulty.argmax()} {problem}.")
    if not weights.any():
        raise WellwornError("Every weight is 0, so there is nothing to fit. Give some state a weight.")
