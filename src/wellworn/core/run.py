"""The result of learning one task."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.core.experience import PRIMITIVE, Transitions
from wellworn.core.replay import ReplayBuffer
from wellworn.core.solution import Solution, counted_edges, sample_steps, successful_traces
from wellworn.learners.sweeping.model import Edges
from wellworn.policies.linear import Policy
from wellworn.policies.table import Table
from wellworn.skills.skill import Skill


@dataclass(eq=False, repr=False)
class Run:
    """`policy(observation, info=None)` is the greedy action, and `episodes` has the columns "steps",
    "return" and "success". `sources` gives each earlier task's share in what was reused, and `notes`
    says what was decided on the way."""

    policy: Policy
    episodes: Array
    steps: int
    method: str
    learner: str
    gamma: float
    env: Any
    buffer: ReplayBuffer
    model: Edges | None
    skills: tuple[Skill, ...] = ()  # those that the learner was offered
    sources: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    ranked: bool = False  # whether success was only a rank by return
    repertoire: tuple[Skill, ...] | None = None  # what the library should keep of this method's own skills

    def values(self, observation: Any) -> Floats:
        """The primitive actions' values, in the env's reward units and without exploration bonus."""
        return self.policy.values(self.policy.features.observations.flatten([observation]))[0]

    @property
    def representation(self) -> str:
        return "table" if isinstance(self.policy.coder, Table) else "tiles"

    @cached_property
    def transitions(self) -> Transitions:
        """The run's first steps and its latest: up to 65,536 in all."""
        return self.buffer.transitions()

    @cached_property
    def solution(self) -> Solution:
        steps, policy, edges = self.transitions, self.policy, self.model
        if edges is None and isinstance(policy.coder, Table):
            edges = counted_edges(policy.coder, steps, self.gamma)
        traces = successful_traces(steps, self.episodes)
        solution = Solution(policy, self.gamma, self.episodes, sample_steps(steps), traces, edges)
        return replace(solution, policy=replace(policy, features=policy.features.extended(*solution.moves)))

    @property
    def skill_uses(self) -> dict[str, int]:
        """How often each skill started in the latest successful episodes."""
        traces = self.solution.traces
        fresh = (np.diff(traces.options, prepend=PRIMITIVE) != 0) | (
            np.diff(traces.episodes, prepend=-1) != 0
        )
        started = traces.options[fresh & (traces.options != PRIMITIVE)]
        return dict(Counter(self.skills[option].name for option in started))

    def summary(self) -> str:
        lines = [
            f"{self.method} with {self.learner} ({self.representation}): "
            f"{len(self.episodes):,} episodes in {self.steps:,} steps."
        ]
        if len(self.episodes):
            last = self.episodes[-max(1, len(self.episodes) // 10) :]
            rate = "" if self.ranked else f", {last['success'].mean():.0%} successful"
            lines.append(
                f"Last {len(last):,} episodes: mean return {last['return'].mean():.4g}, "
                f"mean length {last['steps'].mean():,.1f}{rate}."
            )
        return "\n".join([*lines, *self.notes])

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return f"<Run: {self.summary()}>"
