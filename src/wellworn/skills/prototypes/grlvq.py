"""The repaired abstraction: as few prototypes as give the examples' actions, and a pool over many tasks."""

import numpy as np

from wellworn import rng
from wellworn.arrays import Array, Floats
from wellworn.errors import WellwornError, whole_number
from wellworn.skills.prototypes.cover import cover, first_prototype, grow, prune
from wellworn.skills.prototypes.descent import Descent
from wellworn.skills.prototypes.examples import Examples
from wellworn.skills.prototypes.nearest import Prototypes

_MOST_TRAINED = 64  # beyond this size, real states mend the remaining errors
_STEPS, _QUICK_STEPS = 400, 120
_GROWTH_CANDIDATES = 16
_FAILED_REMOVALS = 3
# The fidelities at which each loss is tried: many errors may be noise, and a few are worth mending.
_TOLERANT_BELOW, _STRICT_FROM = 0.96, 0.9


def fit_prototypes(
    examples: Examples,
    *,
    max_prototypes: int | None = None,
    fidelity: float = 1.0,
    start: Prototypes | None = None,
    seed: int | None = 0,
) -> Prototypes:
    """Few prototypes that reach `fidelity` on the examples: grow and train until they do, then prune.

    Only `max_prototypes` can keep them from it, and the result is then the most faithful set found.
    `start` gives prototypes to adapt, such as an earlier task's.
    """
    if not 0 < fidelity <= 1:
        raise WellwornError(f"fidelity={fidelity!r} is not a share of states. Give above 0 and up to 1.")
    limit = len(examples) if max_prototypes is None else whole_number("max_prototypes", max_prototypes, 1)
    search = _Search(examples, fidelity, seed)
    prototypes = first_prototype(examples) if start is None else search.adopt(start, limit)
    prototypes = search.grow(prototypes, min(limit, _MOST_TRAINED))
    if search.suffices(prototypes):
        return search.shrink(prototypes)
    return search.complete(prototypes, limit)


def pool_prototypes(
    examples: Examples, count: int = 24, *, seed: int | None = 0
) -> tuple[Prototypes, Floats]:
    """Up to `count` prototypes for the states of several tasks together, and their (M, A) shares.

    A share is the part of the prototype's states, by weight, in which the action was accepted. There are
    fewer prototypes where more would not be more faithful, or would win no state.
    """
    prototypes = _Search(examples, 1.0, seed).grow(first_prototype(examples), whole_number("count", count, 1))
    used, winners = np.unique(prototypes.winners(examples.X), return_inverse=True)
    votes = np.column_stack([np.bincount(winners, column) for column in examples.votes.T])
    shares = votes / np.bincount(winners, examples.weights)[:, None]
    return Prototypes(prototypes.points[:, used], shares.argmax(axis=1), prototypes.relevance), shares


class _Search:
    """The moves of one fit, with its goal and its random state."""

    def __init__(self, examples: Examples, fidelity: float, seed: int | None) -> None:
        self.examples, self.goal, self.seed = examples, fidelity, seed
        self.descent, self.random = Descent(examples, seed), rng.new_state(seed)
        # Each step on several batches is noisy, so patience gains less there.
        self.steps = _STEPS if len(self.descent.X) == 1 else _QUICK_STEPS

    def suffices(self, prototypes: Prototypes) -> bool:
        return self.examples.fidelity(prototypes) >= self.goal

    def train(self, prototypes: Prototypes, patience: int = 1) -> Prototypes:
        """The most faithful of the prototypes as they are, after the tolerant loss, and after the strict."""
        best, reached = prototypes, self.examples.fidelity(prototypes)
        for tolerant in True, False:
            if reached < self.goal and (reached < _TOLERANT_BELOW if tolerant else reached >= _STRICT_FROM):
                trained = self.descent.train(best, patience * self.steps, self.goal, tolerant)
                if (fidelity := self.examples.fidelity(trained)) >= reached:
                    best, reached = trained, fidelity
        return best

    def adopt(self, start: Prototypes, limit: int) -> Prototypes:
        """The `limit` most useful of the starting prototypes."""
        actions = self.examples.accepted.shape[1]
        if start.actions.min() < 0 or start.actions.max() >= actions:
            raise WellwornError(
                f"The starting prototypes use actions {np.unique(start.actions).tolist()}, but the examples "
                f"have {actions}. Start from a task with the same actions."
            )
        winners, right = start.winners(self.examples.X), self.examples.right(start)
        use = np.bincount(winners, self.examples.weights * right, len(start))
        return start.select(np.sort(np.argsort(-use, kind="stable")[:limit]))

    def grow(self, prototypes: Prototypes, limit: int) -> Prototypes:
        """Add and train in rounds until the goal or the limit; the most faithful round wins."""
        best = prototypes = self.train(prototypes)
        size = len(prototypes)
        while size < limit and not self.suffices(best):
            size = min(limit, size + 1 + size // 3)
            added = grow(prototypes, self.examples, size - len(prototypes), self.random, _GROWTH_CANDIDATES)
            prototypes = self.train(added, patience=2 if size == limit else 1)
            best = max(best, prototypes, key=self.examples.fidelity)
        return best

    def shrink(self, prototypes: Prototypes) -> Prototypes:
        """Remove the least missed prototypes, for as long as training makes up for them."""
        failures = 0
        prototypes = prune(prototypes, self.examples)
        order = self._least_missed(prototypes)
        while failures < min(_FAILED_REMOVALS, len(order)):
            smaller = self.train(prototypes.select(np.arange(len(prototypes)) != order[failures]), patience=2)
            if self.suffices(smaller):
                prototypes = prune(smaller, self.examples)
                failures, order = 0, self._least_missed(prototypes)
            else:
                failures += 1
        return prototypes

    def _least_missed(self, prototypes: Prototypes) -> Array:
        if len(prototypes) == 1:
            return np.empty(0, np.int64)
        others = ~np.eye(len(prototypes), dtype=bool)
        return np.argsort(
            [-self.examples.fidelity(prototypes.select(keep)) for keep in others], kind="stable"
        )

    def complete(self, prototypes: Prototypes, limit: int) -> Prototypes:
        """Mend with real states what training could not, up to the limit."""
        best = prototypes
        while len(prototypes) < limit and not self.suffices(best):
            count = min(limit - len(prototypes), 1 + len(prototypes) // 4)
            larger = grow(prototypes, self.examples, count, self.random)
            if len(larger) == len(prototypes):
                break
            prototypes, best = larger, max(best, larger, key=self.examples.fidelity)
        if limit >= len(self.examples) and not self.suffices(best):
            best = cover(self.examples, seed=self.seed)
        return prune(best, self.examples)
