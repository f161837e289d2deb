"""The result of learning one task."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.core.counts import Edges, counted_edges
from wellworn.core.events import Event
from wellworn.core.experience import PRIMITIVE, Transitions
from wellworn.core.mapping import draw_map
from wellworn.core.replay import ReplayBuffer
from wellworn.core.solution import Solution, sample_steps, samples_for, successful_traces
from wellworn.policies.policy import Policy
from wellworn.policies.table import TablePolicy
from wellworn.skills.skill import Skill


@dataclass(eq=False, repr=False)
class Run:
    """`policy(observation, info=None)` is the greedy action, and `episodes` has the columns "steps",
    "return" and "success". `sources` gives each earlier task's share in what was reused, and `events`
    say what was decided on the way."""

    policy: Any  # a Policy, unless the learner was the user's own
    episodes: Array
    steps: int
    method: str
    learner: str
    gamma: float
    env: Any
    buffer: ReplayBuffer
    training: Any  # what `resume=` goes on from
    model: Edges | None = None
    imitation: Callable[["Run"], Solution] | None = None  # what stands in for a policy from outside
    earlier: Solution | None = None  # the stored task that it went on from
    skills: tuple[Skill, ...] = ()  # those that the learner was offered
    sources: dict[str, float] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    ranked: bool = False  # whether success was only a rank by return
    repertoire: tuple[Skill, ...] | None = None  # what the library should keep of this method's own skills

    def values(self, observation: Any) -> Floats:
        """The primitive actions' values, in the env's reward units and without exploration bonus."""
        return self._valued_policy.values_of(observation)

    @property
    def _valued_policy(self) -> Policy:
        return self.policy if isinstance(self.policy, Policy) else self.solution.policy

    @property
    def representation(self) -> str:
        return self.policy.kind if isinstance(self.policy, Policy) else "its own"

    @property
    def notes(self) -> list[str]:
        return list(map(str, self.events))

    @property
    def reward_curve(self) -> tuple[Floats, Floats]:
        """Steps, and the mean reward a step leading up to each: a curve that needs no episodes."""
        return self.buffer.reward_curve()

    @cached_property
    def transitions(self) -> Transitions:
        """The run's first steps and its latest: up to 65,536 in all."""
        return self.buffer.transitions()

    @cached_property
    def solution(self) -> Solution:
        if self.imitation:
            return self.imitation(self)
        steps, policy, edges = self.transitions, self.policy, self.model
        if edges is None and isinstance(policy, TablePolicy):
            edges = counted_edges(policy.table, steps.indexed(policy.actions), self.gamma)
        solution = Solution(
            policy,
            self.gamma,
            self.episodes,
            sample_steps(steps, samples_for(policy)),
            successful_traces(steps, self.episodes),
            edges,
        )
        if self.earlier:
            solution = solution.after(self.earlier, has_its_model=self.model is not None)
        return replace(solution, policy=replace(policy, features=policy.features.extended(*solution.moves)))

    @property
    def skill_uses(self) -> dict[str, int]:
        """How often each skill started in the latest successful episodes."""
        traces = self.solution.traces
        new_option = np.diff(traces.options, prepend=PRIMITIVE) != 0
        new_episode = np.diff(traces.episodes, prepend=-1) != 0
        started = traces.options[(new_option | new_episode) & (traces.options != PRIMITIVE)]
        # The imitating learner runs whole tasks as skills, and these are not the library's.
        return dict(Counter(self.skills[option].name for option in started if self.skills))

    @property
    def _title(self) -> str:
        return f"{self.method} with {self.learner} ({self.representation})"

    def summary(self) -> str:
        lines = [f"{self._title}: {len(self.episodes):,} episodes in {self.steps:,} steps."]
        if len(self.episodes):
            last = self.episodes[-max(1, len(self.episodes) // 10) :]
            rate = "" if self.ranked else f", {last['success'].mean():.0%} successful"
            lines.append(
                f"Last {len(last):,} episodes: mean return {last['return'].mean():.4g}, "
                f"mean length {last['steps'].mean():,.1f}{rate}."
            )
        elif len(rewards := self.reward_curve[1][np.isfinite(self.reward_curve[1])]):
            late = rewards[-max(1, len(rewards) // 10) :].mean()
            lines.append(f"No episode has ended. The latest steps earned {late:.4g} each.")
        return "\n".join([*lines, *self.notes])

    def plot(self, path: str | PathLike[str]) -> Path:
        """Save the learning curve as a .png, .svg or .pdf picture."""
        from wellworn.output.curve import curve_figure
        from wellworn.output.files import write_picture

        write_picture(Path(path), curve_figure(self._title, self.episodes, self.reward_curve))
        return Path(path)

    def plot_policy(self, path: str | PathLike[str]) -> Path:
        """Save a map of which action a policy over one or two features takes where."""
        return draw_map(self.solution, path, self._title, self.env)

    def _repr_html_(self) -> str:
        from wellworn.output.curve import curve_html

        return curve_html(self.summary(), self._title, self.episodes, self.reward_curve)

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return f"<Run: {self.summary()}>"
