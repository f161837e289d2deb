"""Those who act from Python: a user's own learner, and a fixed policy."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numba import types

from wellworn.core.counts import counted_edges
from wellworn.core.events import Event
from wellworn.core.experience import PRIMITIVE
from wellworn.core.protocols import Learner, Problem
from wellworn.core.replay import NEVER, REFUSED, ReplayBuffer, TimeStep, record
from wellworn.core.run import Run
from wellworn.core.solution import Solution, sample_steps, successful_traces
from wellworn.kernels.structs import entry
from wellworn.learners.linear.stepping import BAD, RESET, STALLED
from wellworn.library.imports.imitation import imitate
from wellworn.policies.policy import Policy
from wellworn.policies.table import TablePolicy

IMITATED_STEPS = 20_000


class Outside:
    """Makes any `Learner` a `Driven` one. `action` is 0 while `chosen` awaits the env."""

    def __init__(self, learner: Learner, problem: Problem) -> None:
        self.learner, self.problem, self.action, self.chosen = learner, problem, RESET, None
        self.name, self.gamma = type(learner).__name__, problem.settings.gamma

    def stepper(self) -> tuple[Callable[[float, int], int], Callable[[int], Any]]:
        return partial(record_only, self.problem.buffer), lambda _: self.chosen

    def respond(self, step: TimeStep) -> None:
        actions, self.action, self.chosen = self.problem.actions, RESET, self.learner.respond(step)
        if not step.last:
            step.action[:], step.option = actions.vectors(actions.encode([self.chosen]))[0], PRIMITIVE
            self.action = 0

    def absorb(self, last: int = NEVER) -> None:
        """It learns only from its own steps."""

    def catch_up(self) -> None:
        """It is never behind."""

    def result(self) -> tuple[Any, None]:
        return self.learner.policy(), None

    def conclusions(self) -> list[Event]:
        return []


def record_only(buffer: ReplayBuffer, reward: float, flags: int) -> int:
    """Record the present step, and leave the learning to `respond`."""
    recording = entry(record, ReplayBuffer, types.float64, types.int64)
    return BAD if recording(buffer, reward, flags) == REFUSED else STALLED


class Fixed:
    """A learner that learns nothing."""

    def __init__(self, policy: Any) -> None:
        self._policy = policy

    def respond(self, step: TimeStep) -> Any:
        if step.last:
            return None
        if not isinstance(self._policy, Policy):
            return self._policy(step.observation)
        codes = self._policy.act(step.state[None], step.allowed[None] if step.masked else None)
        return self._policy.actions.decode(codes[0])

    def policy(self) -> Any:
        return self._policy


def imitated(run: Run) -> Solution:
    """What a library can keep of a policy from outside: one of ours that acts alike in the run's states."""
    problem: Problem = run.training.problem
    steps, actions = run.transitions, problem.actions
    shown = steps[-IMITATED_STEPS:]
    states, places = np.unique(shown.states, axis=0, return_inverse=True)
    advice = actions.encode([run.policy(problem.features.observations.restore(state)) for state in states])
    advised = replace(shown, actions=advice[places.ravel()])
    solution = imitate(advised, run.episodes, None, problem.features, actions, run.gamma)
    # The policy follows the advice, but the steps and the model must be the ones that happened.
    coarse, edges = solution.policy.on_grid(), None
    if isinstance(coarse, TablePolicy):
        edges = counted_edges(coarse.table, shown.indexed(actions), run.gamma)
    return replace(
        solution, samples=sample_steps(steps), traces=successful_traces(steps, run.episodes), edges=edges
    )
