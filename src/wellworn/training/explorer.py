"""The share of steps that goes to exploring as if there were no library, so that a prior can hide nothing."""

import math

import numpy as np

from wellworn.core import constants
from wellworn.core.protocols import Review
from wellworn.core.replay import ReplayBuffer

GROWTH = 1.25  # of the steps from one turn to the next, so that the hand-overs stay cheap
LONGEST_WAIT, LONGEST_NEED = 30_000, 1000  # steps: what the replay buffer holds, and what any turn is owed
RECENT_EPISODES = 20


class Turns:
    """When the explorer acts, and what it has earned. A turn starts with an episode, and has room for one."""

    def __init__(self, buffer: ReplayBuffer, wait: int) -> None:
        self.buffer, self.running = buffer, False
        self.last_step, self.first_episode = buffer.steps + wait, buffer.episodes
        self.step = buffer.steps + max(wait, 1)  # at which to start or end one
        self.returns: list[float] = []  # of its whole episodes
        self.rivals: list[float] = []  # those that the learner with the head start earned just before

    def _needed(self) -> float:
        buffer = self.buffer
        recent = buffer.results[max(buffer.episodes - 5, 0) : buffer.episodes, 0]
        return min(float(np.median(recent)) if len(recent) else buffer.steps, LONGEST_NEED)

    @property
    def review(self) -> Review:
        if self.running or self.buffer.steps < self.step:
            return Review(step=self.step)
        return Review(step=self.step + LONGEST_NEED, episode=self.buffer.episodes + 1)

    def begins(self) -> bool:
        buffer = self.buffer
        if buffer.steps < self.step + (0 if buffer.step.last else LONGEST_NEED):
            return False
        owed, needed = constants.EXPLORER_SHARE * (buffer.steps - self.last_step), self._needed()
        if owed < needed:
            self.step = max(self.last_step + math.ceil(needed / constants.EXPLORER_SHARE), buffer.steps + 1)
            return False
        earlier = buffer.returns[max(self.first_episode, buffer.episodes - RECENT_EPISODES) :].tolist()
        self.rivals = [*self.rivals, *earlier][-RECENT_EPISODES:]
        self.running, self.last_step, self.step = True, buffer.steps, buffer.steps + math.ceil(owed)
        self.first_episode = buffer.episodes + (not buffer.step.last)
        return True

    def ends(self) -> bool:
        if self.buffer.steps < self.step:
            return False
        self.end()
        return True

    def end(self) -> None:
        buffer = self.buffer
        self.returns = [*self.returns, *buffer.returns[self.first_episode :].tolist()][-RECENT_EPISODES:]
        self.running, self.first_episode = False, buffer.episodes + (not buffer.step.last)
        self.step = buffer.steps + min(math.ceil(buffer.steps * (GROWTH - 1)), LONGEST_WAIT)

    def has_overtaken(self) -> bool:
        """Whether the explorer's latest episodes earned clearly more: by three standard errors."""
        if len(self.rivals) < 5:
            return False
        rivals = np.array(self.rivals)
        for count in 3, RECENT_EPISODES:
            if len(latest := self.returns[-count:]) == count:
                spread = max(rivals.std(ddof=1), np.std(latest))
                lead = np.mean(latest) - rivals.mean() - 1e-9 * abs(rivals.mean())
                if lead > 3 * spread * math.sqrt(1 / count + 1 / len(rivals)):
                    return True
        return False
