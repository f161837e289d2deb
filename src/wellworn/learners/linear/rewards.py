"""The few facts about a task's rewards that give its values their scale."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from wellworn.arrays import Array, Floats


@dataclass(frozen=True)
class RewardRange:
    best_step: float = -math.inf  # of steps that did not end the episode
    best_final: float = -math.inf
    largest: float = 0.0  # in magnitude
    step_total: float = 0.0
    steps: int = 0

    def widened(self, rewards: Floats, terminated: Array) -> Self:
        return type(self)(
            float(rewards[~terminated].max(initial=self.best_step)),
            float(rewards[terminated].max(initial=self.best_final)),
            float(np.abs(rewards).max(initial=self.largest)),
            self.step_total + float(rewards[~terminated].sum()),
            self.steps + int((~terminated).sum()),
        )

    @property
    def mean_step(self) -> float:
        return self.step_total / max(self.steps, 1)

    @property
    def steps_are_free(self) -> bool:
        """Whether a policy can go on for ever at no cost. Zero is an optimistic value only if not."""
        return self.steps > 0 and (self.mean_step >= 0 or self.best_step == 0)
