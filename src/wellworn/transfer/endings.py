"""Where episodes end. Dynamics cannot show that a goal has moved, so endings are judged on their own."""

from dataclasses import replace

import numpy as np

from wellworn.arrays import Array
from wellworn.learners.sweeping.model import Edges
from wellworn.transfer.table_source import TableSource

CERTAIN_DANGER = 0.7  # the share of the prior at which a state's bad ending is believed without a visit


class Endings:
    """For each of a table's rows: whether it was `entered`, and whether it is among the `goals` that still
    stand. Once none does, the agent is `seeking` until it has found as many as the sources had."""

    def __init__(self, real: Edges, rows: int, sources: list[TableSource]) -> None:
        self.step_reward = float(np.median([source.step_reward for source in sources]))
        self.entered, self._ended, self.goals = np.zeros((3, rows), bool)
        self._rewards, ended = np.full(rows, self.step_reward), real.discounts == 0
        self.entered[real.origins] = self.entered[real.targets] = True
        self._ended[real.targets[ended]], self._rewards[real.targets[ended]] = True, real.rewards[ended]
        for source in sources:
            self.goals[source.goals] |= not source.goals_refuted
        # A source that never found its goal takes a pit for the prize.
        judges = [source for source in sources if 0 < source.prize_reward < np.inf] or sources
        won = ended & np.any([source.is_prize(real.rewards) for source in judges], axis=0)
        wanted = np.median([float(len(source.goals)) for source in sources if source.succeeded] or [np.inf])
        self.wins = int(real.counts[won].sum())
        self.expected = bool(wanted)
        self.seeking = not self.goals.any() and len(np.unique(real.targets[won])) < wanted
        self._prize = max((source.prize_reward for source in sources if len(source.goals)), default=0.0)

    def settled(self, prior: Edges, gamma: float) -> Edges:
        """The prior, with each state that has been entered ending episodes as it really did."""
        ends = prior.discounts == 0
        wrong = self.entered[prior.targets] & (ends != self._ended[prior.targets])
        return _changed(prior, wrong, self._rewards[prior.targets], self._ended[prior.targets], gamma)

    def hopeful(self, prior: Edges, gamma: float, hope: float) -> Edges:
        """The prior, with the benefit of the doubt for states not yet entered, so that they get a visit."""
        targets, ends = prior.targets, prior.discounts == 0
        unseen = ~self.entered[targets]
        danger = (
            np.bincount(targets, prior.priors * ends)[targets] / np.bincount(targets, prior.priors)[targets]
        )
        doubtful = unseen & ends & ~self.goals[targets] & (danger < CERTAIN_DANGER)
        prior = _changed(prior, doubtful, self.step_reward, False, gamma)
        open_ways = unseen & (prior.discounts > 0)
        if not self.seeking:
            return _changed(prior, open_ways & self.goals[targets], self._prize, True, gamma)
        harmless = prior.rewards >= self.step_reward - abs(self.step_reward)
        return _changed(prior, open_ways & harmless, hope, True, gamma)


def _changed(edges: Edges, which: Array, reward: Array | float, ends: Array | bool, gamma: float) -> Edges:
    discounts = np.where(which, np.where(ends, 0.0, gamma), edges.discounts)
    return replace(edges, rewards=np.where(which, reward, edges.rewards), discounts=discounts)
