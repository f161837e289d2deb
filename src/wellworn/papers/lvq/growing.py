"""The LVQ paper's abstraction and common abstract policy, on raw features and one action a state."""

from dataclasses import dataclass

import numpy as np

from wellworn import rng
from wellworn.arrays import Array, Floats, Ints
from wellworn.errors import WellwornError, whole_number
from wellworn.kernels.jit import inlined, kernel
from wellworn.skills.prototypes.cover import grow
from wellworn.skills.prototypes.examples import Examples
from wellworn.skills.prototypes.nearest import Prototypes, nearest


@inlined
def move(points: Floats, winner: int, x: Floats, rate: float) -> None:
    """The paper's Equation 4: towards `x` for a positive rate, away from it for a negative one."""
    for feature in range(len(x)):
        points[feature, winner] += rate * (x[feature] - points[feature, winner])


@kernel
def lvq_pass(
    points: Floats, actions: Ints, relevance: Floats, X: Floats, labels: Ints, order: Ints, rate: float
) -> None:
    """Steps 2 to 6 of the paper's LVQ for each state in `order`, moving `points` in place."""
    scratch = np.empty(len(actions))
    for i in order:
        winner = nearest(points, relevance, 0, len(actions), X[i], scratch)
        move(points, winner, X[i], rate if actions[winner] == labels[i] else -rate)


def growing_lvq(
    X: Array, actions: Array, *, rate: float = 0.05, passes: int = 200, seed: int | None = 0
) -> Prototypes:
    """Start with one prototype an action, and add more after each pass until every state is right.

    `X` is (n, d) and `actions` is (n,) indices. Equal states with different actions take the commonest,
    or growth would never end.

    Reconstructed, since the paper leaves them to an earlier one: each pass adds one wrong state for each
    action that has any, and the rate falls linearly to 0 over `passes`, after which only adding goes on.
    """
    labels = _labels(X, actions)
    examples = Examples(X, labels[:, None] == np.arange(labels.max(initial=0) + 1))
    X, labels = examples.X, examples.accepted.argmax(axis=1)
    random, classes = np.random.default_rng(seed), np.unique(labels)
    prototypes = Prototypes(X[[examples.central(label) for label in classes]].T, classes, np.ones(X.shape[1]))
    for done in range(whole_number("passes", passes, 1)):
        points, order = prototypes.points, random.permutation(len(X))
        lvq_pass(
            points, prototypes.actions, prototypes.relevance, X, labels, order, rate * (1 - done / passes)
        )
        wrong = order[~examples.right(prototypes)[order]]
        if not len(wrong):
            return prototypes
        added = wrong[np.unique(labels[wrong], return_index=True)[1]]
        prototypes = Prototypes(
            np.hstack([points, X[added].T]),
            np.append(prototypes.actions, labels[added]),
            prototypes.relevance,
        )
    return grow(prototypes, examples, len(X), rng.new_state(seed), candidates=1)


@dataclass(frozen=True, eq=False)
class Flags:
    """For each prototype, whether it ever gave the right action, and the wrong one, on another task."""

    prototypes: Prototypes
    correct: Array
    wrong: Array

    def counts(self) -> dict[str, int]:
        """The four rows of the paper's Table 2."""
        kinds = np.bincount(self.correct + 2 * self.wrong, minlength=4).tolist()
        return {"correct only": kinds[1], "wrong only": kinds[2], "both": kinds[3], "nothing": kinds[0]}

    def common_policy(self, *, keep_both: bool = False) -> Prototypes | None:
        """The common abstract policy, or None if the tasks share nothing.

        The paper's results keep the prototypes that were only correct. Its method section also keeps
        those that were both correct and wrong: that reading is `keep_both`.
        """
        keep = self.correct if keep_both else self.correct & ~self.wrong
        return self.prototypes.select(keep) if keep.any() else None


def flag_prototypes(prototypes: Prototypes, X: Array, actions: Array) -> Flags:
    """Try one task's prototypes on another task's states `X` and their `actions`.

    Reconstructed, since the paper's listing is lost: each winner is flagged and does not move.
    """
    winners = prototypes.winners(X)
    right = prototypes.actions[winners] == _labels(X, actions)
    everyone = np.arange(len(prototypes))
    return Flags(prototypes, np.isin(everyone, winners[right]), np.isin(everyone, winners[~right]))


def _labels(X: Array, actions: Array) -> Ints:
    labels = np.asarray(actions)
    if labels.shape != (len(X),) or labels.dtype.kind not in "iu" or (labels < 0).any():
        raise WellwornError(
            f"Actions of shape {labels.shape} and type {labels.dtype} do not label {len(X)} states. "
            "Give one action index, counting from 0, for each state."
        )
    return labels.astype(np.int64)
