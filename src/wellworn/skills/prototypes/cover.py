"""Prototypes that are real states: add those that mend the most errors, then drop the needless.

A greedy form of the condensed and reduced nearest neighbour rules (Hart, 1968; Gates, 1972).
"""

import numpy as np

from wellworn import rng
from wellworn.arrays import Array, Floats, Ints
from wellworn.kernels.jit import kernel
from wellworn.skills.prototypes.examples import Examples
from wellworn.skills.prototypes.nearest import Prototypes, nearest

_CANDIDATES = 6


def cover(
    examples: Examples, *, relevance: Floats | None = None, most: int | None = None, seed: int | None = 0
) -> Prototypes:
    """Prototypes picked among the examples that give every example an accepted action.

    Features are standardised unless `relevance` is given. The one that `fit_prototypes` learns needs
    far fewer states. With `most`, growth stops at that many, right or not.
    """
    first = first_prototype(examples)
    if relevance is not None:
        first = Prototypes(first.points, first.actions, relevance)
    return prune(grow(first, examples, most - 1 if most else len(examples), rng.new_state(seed)), examples)


def first_prototype(examples: Examples) -> Prototypes:
    """A central state of the most accepted action."""
    action = int((examples.weights @ examples.accepted).argmax())
    return Prototypes(examples.X[examples.central(action), :, None], np.array([action]), examples.relevance)


def grow(
    prototypes: Prototypes, examples: Examples, count: int, random: Array, candidates: int = _CANDIDATES
) -> Prototypes:
    """Add up to `count` wrongly labelled states, each the best of `candidates` drawn, until none is left."""
    X, winners = examples.X, prototypes.winners(examples.X)
    states, actions = _grow(
        X,
        X.T.copy(),
        examples.accepted,
        examples.weights,
        prototypes.relevance,
        prototypes.points.T[winners].T.copy(),
        prototypes.actions[winners],
        min(count, len(X)),
        candidates,
        random,
    )
    points = np.hstack([prototypes.points, X[states].T])
    return Prototypes(points, np.append(prototypes.actions, actions), prototypes.relevance)


def prune(prototypes: Prototypes, examples: Examples) -> Prototypes:
    """Drop each prototype whose loss turns no right state wrong."""
    points, actions, relevance = prototypes.points, prototypes.actions, prototypes.relevance
    winners = prototypes.winners(examples.X)
    return prototypes.select(_needed(points, actions, relevance, examples.X, examples.accepted, winners))


@kernel
def _grow(
    X: Floats,
    columns: Floats,
    accepted: Array,
    weights: Floats,
    relevance: Floats,
    winning_points: Floats,
    taken: Ints,
    count: int,
    candidates: int,
    random: Array,
) -> tuple[Ints, Ints]:
    """The states to add and their actions. `columns` is `X` transposed; `taken` is each state's action."""
    n = len(X)
    states, actions, wrong = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(n, np.int64)
    reach, distances, gains = np.empty(n), np.empty(n), np.empty(accepted.shape[1])
    for i in range(n):
        nearest(winning_points, relevance, i, i + 1, X[i], distances)
        reach[i] = distances[0]
    for added in range(count):
        errors = 0
        for i in range(n):
            if reach[i] > 0.0 and not accepted[i, taken[i]]:  # nothing can win a state at distance 0
                wrong[errors] = i
                errors += 1
        if errors == 0:
            return states[:added], actions[:added]
        best = -np.inf
        for drawn in range(min(candidates, errors)):
            pick = drawn + rng.below(random, errors - drawn)
            state, wrong[pick] = wrong[pick], wrong[drawn]
            nearest(columns, relevance, 0, n, X[state], distances)
            gains.fill(0.0)
            for i in range(n):
                if distances[i] < reach[i]:
                    for action in range(len(gains)):
                        gains[action] += weights[i] * (int(accepted[i, action]) - int(accepted[i, taken[i]]))
            for action in range(len(gains)):
                if accepted[state, action] and gains[action] > best:
                    best, states[added], actions[added] = gains[action], state, action
        nearest(columns, relevance, 0, n, X[states[added]], distances)
        for i in range(n):
            if distances[i] < reach[i]:
                reach[i], taken[i] = distances[i], actions[added]
    return states, actions


@kernel
def _needed(
    points: Floats, actions: Ints, relevance: Floats, X: Floats, accepted: Array, winners: Ints
) -> Array:
    count = left = len(actions)
    kept, heirs, distances = np.ones(count, np.bool_), np.empty(len(X), np.int64), np.empty(count)
    for dropped in range(count):
        if left == 1:
            break
        kept[dropped] = False
        for i in range(len(X)):
            if winners[i] == dropped:
                nearest(points, relevance, 0, count, X[i], distances)
                heir = -1
                for j in range(count):
                    if kept[j] and (heir < 0 or distances[j] < distances[heir]):
                        heir = j
                heirs[i] = heir
                if accepted[i, actions[dropped]] and not accepted[i, actions[heir]]:
                    kept[dropped] = True
                    break
        if not kept[dropped]:
            left -= 1
            for i in range(len(X)):
                if winners[i] == dropped:
                    winners[i] = heirs[i]
    return kept
