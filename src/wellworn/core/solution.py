"""All that a solved task hands on, whichever method and learner solved it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from wellworn.arrays import Array, Floats, sampled
from wellworn.core.counts import Edges
from wellworn.core.experience import PRIMITIVE, Transitions
from wellworn.policies.policy import NETWORK, Policy
from wellworn.policies.table import TablePolicy

SAMPLES, TRACE_STATES = 2000, 2000
NETWORK_SAMPLES = 10_000  # of a run on networks, whose steps later tasks learn from
SAMPLE_NUMBERS, TRACE_NUMBERS = 800_000, 300_000  # which keep a stored task to a few megabytes


@dataclass(frozen=True, eq=False)
class Solution:
    policy: Policy
    gamma: float
    episodes: Array  # of EPISODE_COLUMNS
    samples: Transitions  # drawn from the whole run, with endings over-represented
    traces: Transitions  # the latest successful episodes, whole unless the last alone is too long
    edges: Edges | None = None  # the model, between the rows of a TablePolicy

    def __deepcopy__(self, _: Any) -> Self:
        return self  # it never changes

    @property
    def states(self) -> Floats:
        """Real states in which the policy has acted."""
        if isinstance(self.policy, TablePolicy) and self.edges is not None:
            return self.policy.table.states[np.unique(self.edges.origins)]
        return np.vstack([self.samples.states, self.traces.states])

    @property
    def moves(self) -> tuple[Floats, Floats]:
        """States, and states that followed them."""
        if isinstance(self.policy, TablePolicy) and self.edges is not None:
            return self.policy.table.states[self.edges.origins], self.policy.table.states[self.edges.targets]
        return self.samples.states, self.samples.next_states

    def after(self, earlier: Self, has_its_model: bool) -> Self:
        """With the experience of the stored task that this one went on from."""
        samples = sample_steps(Transitions.joined([earlier.samples, self.samples]), samples_for(self.policy))
        unskilled = replace(earlier.traces, options=np.full(len(earlier.traces), PRIMITIVE))
        traces, edges = (
            successful_traces(Transitions.joined([unskilled, self.traces]), self.episodes),
            self.edges,
        )
        if not has_its_model and edges is not None and earlier.edges is not None:
            assert isinstance(self.policy, TablePolicy)
            origins, targets = map(self.policy.table.rows, earlier.moves)
            kept = replace(earlier.edges, origins=origins, targets=targets)[targets >= 0]
            edges = Edges.joined([kept, edges]).merged()
        return replace(self, samples=samples, traces=traces, edges=edges)


@dataclass(frozen=True, eq=False)
class Source:
    """An earlier task. A `demonstration` only shows some behaviour: nobody searched it for a better one.

    A `foreign` one's states mean nothing in the task in hand, with which it shares only named features.
    """

    name: str
    solution: Solution
    demonstration: bool = False
    foreign: bool = False

    @property
    def policy(self) -> Policy:
        return self.solution.policy


def _fitting(steps: Transitions, numbers: int) -> int:
    """How many such steps that many numbers hold."""
    return max(1, numbers // (2 * steps.states.shape[1] + steps.actions[:1].size + 1))


def samples_for(policy: Policy) -> int:
    return NETWORK_SAMPLES if policy.kind == NETWORK else SAMPLES


def sample_steps(steps: Transitions, most: int = SAMPLES) -> Transitions:
    random, most = np.random.default_rng(0), min(most, _fitting(steps, SAMPLE_NUMBERS))
    endings = random.permutation(np.flatnonzero(steps.terminated))[: most // 10 + (most < 10)]
    others = random.permutation(np.flatnonzero(~steps.terminated))[:most]
    return steps[np.sort(np.concatenate([endings, others]))]


def successful_traces(steps: Transitions, episodes: Array) -> Transitions:
    finished = steps[(steps.episodes >= 0) & (steps.episodes < len(episodes))]
    good, most = (
        finished[episodes["success"][finished.episodes]],
        min(TRACE_STATES, _fitting(steps, TRACE_NUMBERS)),
    )
    if len(good) <= most:
        return good
    whole = good.episodes > good.episodes[-most - 1]
    return good[whole] if whole.any() else sampled(good[good.episodes == good.episodes[-1]], most)
