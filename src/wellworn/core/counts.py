"""A table's model: how often each action led from one row to another, and what that paid."""

from dataclasses import dataclass

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.core.experience import Columns, Transitions
from wellworn.policies.table import Table


@dataclass(frozen=True, eq=False)
class Edges(Columns):
    """Transitions between rows. A `discount` is the mean over outcomes, in which an ending counts as 0."""

    origins: Ints
    choices: Ints
    targets: Ints
    counts: Floats
    priors: Floats  # pseudo-counts, from earlier tasks
    rewards: Floats
    discounts: Floats
    variances: Floats  # of the reward

    def pairs(self, choices: int) -> Ints:
        return self.origins * choices + self.choices

    @property
    def masses(self) -> Floats:
        return self.counts + self.priors

    def merged(self) -> "Edges":
        """With one edge for each move."""
        links = np.stack([self.origins, self.choices, self.targets])
        codes = np.ravel_multi_index(tuple(links), tuple(links.max(axis=1, initial=0) + 1))
        _, firsts, groups = np.unique(codes, return_index=True, return_inverse=True)
        counts, priors = (np.bincount(groups, x).astype(float) for x in (self.counts, self.priors))

        def mean(values: Floats) -> Floats:
            return np.bincount(groups, self.masses * values) / (counts + priors)

        rewards = mean(self.rewards)
        variances = mean(self.variances + (self.rewards - rewards[groups]) ** 2)
        origins, choices, targets = links[:, firsts]
        return Edges(origins, choices, targets, counts, priors, rewards, mean(self.discounts), variances)


def counted_edges(table: Table, steps: Transitions, gamma: float) -> Edges:
    """The model that these steps show, for a learner that kept none. Their actions must be indices."""
    origins, targets, zeros = table.rows(steps.states), table.rows(steps.next_states), np.zeros(len(steps))
    discounts = gamma * ~steps.terminated
    return Edges(origins, steps.actions, targets, zeros + 1, zeros, steps.rewards, discounts, zeros).merged()
