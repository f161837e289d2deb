"""All that a solved task hands on, whichever method and learner solved it."""

from dataclasses import dataclass

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.core.experience import Transitions
from wellworn.learners.sweeping.model import Edges
from wellworn.policies.linear import Policy
from wellworn.policies.table import Table

EPISODE_COLUMNS = np.dtype([("steps", np.int64), ("return", np.float64), ("success", np.bool_)])
MAX_SAMPLES, MAX_ENDINGS, MAX_TRACE_STATES = 2000, 200, 2000


@dataclass(frozen=True, eq=False)
class Solution:
    policy: Policy
    gamma: float
    episodes: Array  # of EPISODE_COLUMNS
    samples: Transitions  # drawn from the whole run, with endings over-represented
    traces: Transitions  # the latest successful episodes, whole unless the last alone is too long
    edges: Edges | None  # the model, for a table

    @property
    def states(self) -> Floats:
        """Real states in which the policy has acted."""
        coder = self.policy.coder
        if isinstance(coder, Table) and self.edges is not None:
            return coder.states[np.unique(self.edges.origins)]
        return np.vstack([self.samples.states, self.traces.states])

    @property
    def moves(self) -> tuple[Floats, Floats]:
        """States, and states that followed them."""
        coder = self.policy.coder
        if isinstance(coder, Table) and self.edges is not None:
            return coder.states[self.edges.origins], coder.states[self.edges.targets]
        return self.samples.states, self.samples.next_states


def sample_steps(steps: Transitions) -> Transitions:
    random = np.random.default_rng(0)
    endings = random.permutation(np.flatnonzero(steps.terminated))[:MAX_ENDINGS]
    others = random.permutation(np.flatnonzero(~steps.terminated))[:MAX_SAMPLES]
    return steps[np.sort(np.concatenate([endings, others]))]


def successful_traces(steps: Transitions, episodes: Array) -> Transitions:
    finished = steps[steps.episodes < len(episodes)]
    good = finished[episodes["success"][finished.episodes]]
    if len(good) > MAX_TRACE_STATES:
        whole = good.episodes > good.episodes[-MAX_TRACE_STATES - 1]
        good = (
            good[whole] if whole.any() else good[good.episodes == good.episodes[-1]].thinned(MAX_TRACE_STATES)
        )
    return good


def counted_edges(table: Table, steps: Transitions, gamma: float) -> Edges:
    """The model that these steps show, for a learner that kept none."""
    links = np.stack([table.rows(steps.states), steps.actions, table.rows(steps.next_states)])
    codes = np.ravel_multi_index(tuple(links), tuple(links.max(axis=1, initial=0) + 1))
    _, firsts, groups, counts = np.unique(codes, return_index=True, return_inverse=True, return_counts=True)
    rewards, discounts = (np.bincount(groups, x) / counts for x in (steps.rewards, gamma * ~steps.terminated))
    origins, choices, targets = links[:, firsts]
    return Edges(origins, choices, targets, counts.astype(float), np.zeros(len(counts)), rewards, discounts)
