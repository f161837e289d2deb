"""The policy of a run that planned its actions in a model."""

from dataclasses import dataclass

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.learners.neural.foresight import Foresight, action_values, best_action
from wellworn.learners.neural.network import one_thread
from wellworn.learners.neural.policy import NetworkPolicy

CHUNK = 64  # states that are valued at once


@dataclass(frozen=True, eq=False, repr=False)
class PlanningPolicy(NetworkPolicy):
    """It acts by the run's own search, and its values look one step ahead. The critics serve later tasks."""

    foresight: Foresight
    plans = True

    def values(self, states: Floats) -> Floats:
        paths = self.foresight.paths(*self.spaces(), min(len(states), CHUNK))
        values = np.zeros((len(states), self.actions.n))
        with one_thread():
            for start in range(0, len(states), CHUNK):
                count = len(chunk := states[start : start + CHUNK])
                paths.states[:count] = chunk
                values[start : start + count] = action_values(paths)[:count]
        return values

    def act(self, states: Floats, allowed: Array | None = None) -> Array:
        paths = self.foresight.paths(*self.spaces())
        masks = np.ones((len(states), self.actions.n)) if allowed is None else allowed
        return np.array([best_action(paths, x) for x in np.c_[states, masks].astype(float, "C")], np.int64)
