"""An earlier task's policy, in a task that observes all that it did and more."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.policies.policy import Policy
from wellworn.spaces.features import Features
from wellworn.spaces.sharing import state_columns


@dataclass(frozen=True, eq=False, repr=False)
class LiftedPolicy(Policy):
    """It ignores the new parts. It is only ever a head start, so no library stores one."""

    kind: ClassVar[str] = "lifted"

    original: Policy
    columns: Ints  # of this task's states, for each number of the original's

    @classmethod
    def of(cls, original: Policy, features: Features) -> Self | None:
        """None unless these observations hold all of the original's."""
        columns = state_columns(features.observations, original.features.observations)
        if columns is None or original.features.kind != "observation":
            return None
        return cls(features, original.actions, original, columns)

    def _seen(self, states: Floats) -> Floats:
        return np.ascontiguousarray(states[:, self.columns])

    def values(self, states: Floats) -> Floats:
        return self.original.values(self._seen(states))

    def knows(self, states: Floats) -> Array:
        return self.original.knows(self._seen(states))

    def act(self, states: Floats, allowed: Array | None = None) -> Array:
        return self.original.act(self._seen(states), allowed)
