"""Following a policy whose networks cannot be fine-tuned, until the learner's own earn as much."""

import numpy as np

from wellworn.policies.policy import Policy

FIRST_EPISODES = 3  # which the policy plays alone, to show what it earns here
LESS, MORE, MOST = 0.1, 0.2, 0.9  # changes in its share of the steps after an episode, and the largest
SLACK = 0.05  # of its return, or the spread of its returns if that is more
PROOF = 5  # episodes in a row that the learner must play as well alone
PATIENCE = 10_000  # steps, after which the largest share falls


class Guide:
    """Its share of the steps shrinks while episodes earn what it did alone, and grows when they do not."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self.share = policy, 1.0
        self._returns: list[float] = []
        self._steps = self._proven = 0

    @property
    def outgrown(self) -> bool:
        """Where episodes are too long to judge by, it only gives a start."""
        return self._proven >= PROOF or (not self._returns and self._steps >= PATIENCE)

    def takes_step(self, random: np.random.Generator) -> bool:
        self._steps += 1
        return random.random() < self.share * min(PATIENCE / self._steps, 1)

    def count_episode(self, earned: float) -> None:
        if len(self._returns) < FIRST_EPISODES:
            self._returns.append(earned)
            self.share = 1.0 if len(self._returns) < FIRST_EPISODES else MOST
            return
        level = float(np.mean(self._returns))
        slack = max(SLACK * abs(level), float(np.std(self._returns, ddof=1)))
        kept_up = earned >= level - slack
        self._proven = self._proven + 1 if kept_up and not self.share else 0
        share = self.share / 2 if earned > level + 2 * slack else self.share
        self.share = min(max(round(share - LESS if kept_up else share + MORE, 2), 0.0), MOST)
