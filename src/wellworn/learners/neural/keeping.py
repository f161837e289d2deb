"""Which weights a run hands over, so that a network that unlearns does not take the policy with it."""

import math
from collections import deque

import numpy as np

from wellworn.arrays import Array
from wellworn.learners.neural.knowledge import Knowledge

STRETCH_EPISODES, STRETCH_STEPS = 3, 2000  # a stretch of the curve has at least that many of both
LUCK = 1.5  # standard errors that the best of many stretches may owe to chance
EXCUSE = 0.75  # those granted to the latest. One failure among perfect episodes costs 1, and must count


class Keeper:
    """Holds a running mean of the weights, and what that was at the end of the best stretch of episodes."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.latest = self._best = knowledge
        self._episodes = deque[tuple[int, float]]()
        self._steps = self._unjudged_steps = 0
        self._best_score = self._latest_score = -math.inf

    @property
    def has_unlearnt(self) -> bool:
        return self._latest_score < self._best_score

    @property
    def kept(self) -> Knowledge:
        return self._best if self.has_unlearnt else self.latest

    def count_episode(self, steps: int, earned: float) -> None:
        episodes = self._episodes
        episodes.append((steps, earned))
        self._steps, self._unjudged_steps = self._steps + steps, self._unjudged_steps + steps
        while len(episodes) > STRETCH_EPISODES and self._steps - episodes[0][0] >= STRETCH_STEPS:
            self._steps -= episodes.popleft()[0]
        whole = len(episodes) >= STRETCH_EPISODES and self._steps >= STRETCH_STEPS
        if whole and self._unjudged_steps >= STRETCH_STEPS // 20:
            returns, self._unjudged_steps = np.array([earned for _, earned in episodes]), 0
            mean, error = float(returns.mean()), float(returns.std(ddof=1)) / math.sqrt(len(returns))
            score, self._latest_score = mean - LUCK * error, mean + EXCUSE * error
            if score >= self._best_score:
                self._best, self._best_score = self.latest, score

    def count_earlier(self, episodes: Array) -> None:
        """The present weights are what a run with these episodes handed over."""
        for steps, earned in zip(episodes["steps"].tolist(), episodes["return"].tolist(), strict=True):
            self.count_episode(steps, earned)
