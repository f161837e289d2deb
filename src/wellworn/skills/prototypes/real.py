"""Prototypes with real-valued actions. GRLVQ places them by a few typical actions, and each then takes the
mean action of the states that it wins."""

from dataclasses import dataclass

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.skills.prototypes.examples import Examples
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.spaces.actions import Actions

TOLERANCE = 0.1  # of each number's range: actions that differ by less count as alike
CLUSTERING_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class RealPrototypes(Prototypes):
    """`actions` index the rows of `vectors`, in place of the listed actions."""

    vectors: Floats  # (M, action numbers)


def alike(actions: Actions, ours: Array, theirs: Array) -> Array:
    """Flags for the pairs of codes that are the same action, or nearly so in their real numbers."""
    if actions.finite:
        return np.asarray(ours == theirs)
    return np.asarray((np.abs(ours - theirs) <= TOLERANCE * actions.real * _spans(actions)).all(axis=1))


def _spans(actions: Actions) -> Floats:
    return np.where(actions.high > actions.low, actions.high - actions.low, 1.0)


def _nearest(vectors: Floats, centres: Floats, actions: Actions) -> Ints:
    return np.asarray((((vectors[:, None] - centres) / _spans(actions)) ** 2).sum(axis=2).argmin(axis=1))


def _means(vectors: Floats, groups: Ints) -> Floats:
    """One for each group that has members."""
    return np.array([vectors[groups == group].mean(axis=0) for group in np.unique(groups)])


def typical_actions(vectors: Floats, count: int, actions: Actions) -> Floats:
    """Up to `count` centres by k-means. They start far apart, as a rare strong action may matter most."""
    centres = vectors.mean(axis=0, keepdims=True)
    for _ in range(count):
        gaps = (vectors - centres[_nearest(vectors, centres, actions)]) / _spans(actions)
        centres = np.vstack([centres, vectors[(gaps**2).sum(axis=1).argmax()]])
    centres = centres[1:]
    for _ in range(CLUSTERING_ROUNDS):
        centres = _means(vectors, _nearest(vectors, centres, actions))
    return centres


class RealExamples(Examples):
    """States `X` (n, d) with real actions (n, numbers). Each accepts the nearest of `count` typical ones."""

    def __init__(self, X: Floats, vectors: Floats, count: int, actions: Actions) -> None:
        self.typical, self._shown, self._actions = (
            typical_actions(vectors, count, actions),
            (X, vectors),
            actions,
        )
        super().__init__(X, np.eye(len(self.typical))[_nearest(vectors, self.typical, actions)])

    def right(self, prototypes: Prototypes) -> Array:
        return super().right(
            self.labelled(prototypes) if isinstance(prototypes, RealPrototypes) else prototypes
        )

    def labelled(self, prototypes: Prototypes) -> Prototypes:
        """Any prototypes of these actions, with the nearest typical action for each."""
        vectors = vectors_of(prototypes, self._actions)
        return Prototypes(
            prototypes.points, _nearest(vectors, self.typical, self._actions), prototypes.relevance
        )

    def realised(self, fitted: Prototypes) -> RealPrototypes:
        """Those of the prototypes fitted to these examples that win a state, with their mean actions."""
        (X, vectors), actions = self._shown, self._actions
        winners = fitted.winners(X)
        means = actions.rounded(np.clip(_means(vectors, winners), actions.low, actions.high))
        return RealPrototypes(
            fitted.points[:, np.unique(winners)], np.arange(len(means)), fitted.relevance, means
        )


def vectors_of(prototypes: Prototypes, actions: Actions) -> Floats:
    """(M, action numbers): each prototype's action."""
    return (prototypes.vectors if isinstance(prototypes, RealPrototypes) else actions.points)[
        prototypes.actions
    ]
