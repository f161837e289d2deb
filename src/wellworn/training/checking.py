"""`until=`: whether the greedy policy earns a given mean return, found with few episodes."""

import math
from typing import Any

import numpy as np

from wellworn.core.events import Kind
from wellworn.errors import WellwornError
from wellworn.training.training import Training

FEWEST, MOST = 10, 50  # greedy episodes on which a policy can pass
RECENT = 10  # episodes of learning, whose returns can bring a check forward


class Checks:
    """Call `after_episode` after each one. A check that is failing ends early, and delays the next."""

    def __init__(self, target: Any) -> None:
        if (
            isinstance(target, bool)
            or not isinstance(target, int | float | np.number)
            or not np.isfinite(target)
        ):
            raise WellwornError(f"until={target!r} is not usable: give a finite mean return.")
        self.target, self.policy, self.passed = float(target), None, False
        self._first, self._earliest, self._latest = 0, 1, RECENT

    def after_episode(self, training: Training) -> None:
        episodes, returns = training.buffer.episodes, training.buffer.returns
        if self.policy is None:
            promising = episodes >= self._earliest and returns[-RECENT:].mean() >= self.target
            if promising or episodes >= self._latest:
                self.policy, self._first = training.policy(), episodes
                training.hand_to(self.policy)
            return
        returns = returns[self._first :]
        count, lead = len(returns), returns.mean() - self.target + 1e-9 * abs(self.target)
        error = returns.std(ddof=1) / math.sqrt(count) if count > 1 else math.inf
        self.passed = (count >= FEWEST and lead >= 2 * error) or (count >= MOST and lead >= error / 2)
        if self.passed:
            text = (
                f"the greedy policy earned {returns.mean():.4g} over {count} episodes, so learning stopped."
            )
            training.problem.note(Kind.STOPPED, text)
        elif count >= MOST or (count >= 3 and lead < -error):
            self.policy, self._earliest = None, episodes + 2 * count
            self._latest = episodes + max(4 * count, episodes // 10)
            training.take_back()
