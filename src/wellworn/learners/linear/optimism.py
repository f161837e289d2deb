"""What the unknown is worth to a learner without a model. It follows the rewards seen, in any unit."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from wellworn.arrays import Array, Floats

LONGEST_HORIZON = 1000
# Tiles unlearn optimism slowly, so they get a likely value, where a table gets an upper bound.
PRIZE_SHARE, HORIZON_SHARE = 0.2, 0.5  # of the best reward, and of the usual one earned for ever


@dataclass(frozen=True)
class RewardRange:
    best_step: float = -math.inf  # of steps that did not end the episode
    best_final: float = -math.inf
    largest: float = 0.0  # in magnitude
    mean_step: float = 0.0
    steps: int = 0

    @classmethod
    def of(cls, rewards: Floats, terminated: Array) -> Self:
        going_on = rewards[~terminated]
        return cls(
            float(going_on.max(initial=-math.inf)),
            float(rewards[terminated].max(initial=-math.inf)),
            float(np.abs(rewards).max(initial=0.0)),
            float(going_on.sum() / max(len(going_on), 1)),
            len(going_on),
        )

    @property
    def steps_are_free(self) -> bool:
        """Whether a policy can go on for ever at no cost. Zero is an optimistic value only if not."""
        return self.steps > 0 and (self.mean_step >= 0 or self.best_step == 0)

    def optimistic_value(self, gamma: float, tiled: bool) -> float:
        if not self.largest:
            return 1.0  # any number does: with no rewards, all values are in proportion to it
        horizon = 1 / max(1 - gamma, 1 / LONGEST_HORIZON)
        if tiled:
            prize = max(0.0, self.best_final, self.best_step)
            value = max(prize * PRIZE_SHARE, self.mean_step * horizon * HORIZON_SHARE)
            unseen = self.largest * (horizon * HORIZON_SHARE if self.mean_step else 1.0)
        else:
            value, unseen = max(0.0, self.best_final, self.best_step * horizon), self.largest
        return unseen if value == 0 and self.steps_are_free else value


def value_range(lowest: float, highest: float, gamma: float) -> tuple[float, float]:
    """The values that rewards between these two allow."""
    return min(lowest, lowest / (1 - gamma), 0.0), max(highest, highest / (1 - gamma), 0.0)
