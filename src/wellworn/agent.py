"""`Agent`: a learner with its head start, for a loop that the user writes."""

import math
from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.arrays import Array
from wellworn.compiled import SUCCESS, TERMINATED, TRUNCATED
from wellworn.core.experience import Episode
from wellworn.core.protocols import Learner, Method
from wellworn.core.replay import FIRST, ReplayBuffer
from wellworn.core.run import Run
from wellworn.errors import WellwornError, check_functions
from wellworn.learners.linear.stepping import BAD, RESET
from wellworn.library import Library, Task
from wellworn.spaces.conventions import (
    MASK,
    SUCCESS_KEYS,
    ActionWatch,
    as_reward,
    mask_in,
    mask_method,
    no_action_allowed,
    success_in,
)
from wellworn.spaces.statistics import check_steady
from wellworn.training.outside import record_only
from wellworn.training.setup import DEFAULT_GAMMA, Setup
from wellworn.training.training import Training

_IS_SUCCESS, _SUCCESS = SUCCESS_KEYS
_NOTHING = object()


class Agent:
    """Call `act` with each observation, step the env yourself, and pass what it returned to `observe`.

    The keywords are those of `learn`, less the ones about its loop. `env` is only read: for its time limit,
    `action_masks()` and names for features. Without it or `max_episode_steps`, no episode is ever cut.
    """

    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        *,
        library: Library | None = None,
        method: str | Method = "auto",
        learner: str | Learner = "auto",
        gamma: float = DEFAULT_GAMMA,
        success: Callable[[Episode], bool] | None = None,
        features: Callable[[Any], Any] | None = None,
        seed: int | None = None,
        action_grid: int | None = None,
        max_episode_steps: int | None = None,
        resume: Run | Task | None = None,
        sources: Iterable[str] | None = None,
        callback: Callable[["Agent"], bool | None] | None = None,
        env: gym.Env[Any, Any] | None = None,
        **settings: Any,
    ) -> None:
        check_functions(callback=callback)
        for name in settings.keys() & {"steps", "episodes", "until", "reset_options"}:
            raise WellwornError(
                f"{name}= is about the loop, which is yours with an Agent. Use ww.learn for it."
            )
        if not (isinstance(observation_space, gym.Space) and isinstance(action_space, gym.Space)):
            raise WellwornError(
                "An Agent is made from two spaces. Pass env.observation_space, env.action_space."
            )
        if library is not None or isinstance(resume, Task):
            check_steady(env)
        self._watch = ActionWatch(env) if hasattr(env, "action_space") else None
        self.setup = setup = Setup(
            *(observation_space, action_space, env, library, method, learner, gamma, success, features, seed),
            *(action_grid, max_episode_steps, resume, sources, settings),
        )
        self.training: Training | None = setup.resumed_run()
        self.buffer = (
            self.training.buffer
            if self.training
            else ReplayBuffer(setup.observations, setup.actions, setup.limit)
        )
        self.stopped = False  # whether the callback has returned False
        self._callback, self._success = callback, self.training.success if self.training else success
        self._next, self._acted, self._seen, self._episode = RESET, False, _NOTHING, Episode([])
        self._connect()

    def _connect(self) -> None:
        step = self.buffer.step
        self._write, self._mask = step.observations.writer(step.numbers), step.numbers[step.width :]
        self._mask_shape = self._mask.shape
        self._masked, self._mask_inside = step.masked, MASK in step.observations.space.get("keys", ())
        self._ask_mask = mask_method(self.setup.env, self.buffer.actions)
        if self.training:
            self._actor = self.training.actor
            self._advance, self._decode = self._actor.stepper()

    def __getstate__(self) -> dict[str, Any]:
        connections = "_write", "_mask", "_ask_mask", "_advance", "_decode", "_seen", "_actor"
        return {name: value for name, value in vars(self).items() if name not in connections}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _seen=_NOTHING)
        self._connect()

    def act(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        """The action to take. An observation other than the one last observed starts a new episode."""
        if self._next == RESET or (observation is not self._seen and not self._is_present(observation)):
            self._start_episode(observation, info)
        self._acted = True
        return self._decode(self._next)

    def observe(
        self,
        observation: Any,
        reward: Any,
        terminated: Any,
        truncated: Any,
        info: dict[str, Any] | None = None,
    ) -> bool:
        """Learn from what the env returned for the last action. True if the episode is over."""
        if not self._acted:
            raise WellwornError("observe was called with no action awaiting it. Call act first, once a step.")
        self._write(observation)
        flags = TERMINATED * bool(terminated) | TRUNCATED * bool(truncated) if terminated or truncated else 0
        given = None
        if info:
            given = info.get(MASK)
            speaks = (_IS_SUCCESS in info or _SUCCESS in info) and not self._success
            if speaks and (said := success_in(info)) is not None:
                flags |= SUCCESS * said
                self.training.reports_success = True  # type: ignore[union-attr]
        if self._masked and getattr(given, "shape", None) == self._mask_shape:
            self._mask[...] = given
        elif self._masked or self._mask_inside or given is not None:
            self._read_mask(observation, info)
        if type(reward) is not float and type(reward) is not int:
            reward = as_reward(reward)
        if self._success:
            flags = self._judge(observation, reward, flags, info)
        outcome = self._advance(reward, flags)
        self._next = outcome if outcome >= RESET else self.attend(outcome)
        self._acted, self._seen = False, observation
        if self._next != RESET:
            return False
        if self._callback and (answer := self._callback(self)) is not None and not answer:
            self.stopped = True
        return True

    def run(self) -> Run:
        """The run so far. Taking it does not disturb the agent."""
        return self._started().copy().run()

    @property
    def policy(self) -> Any:
        """The greedy policy so far, which later steps do not change."""
        return self._started().policy()

    @property
    def episodes(self) -> Array:
        """The finished ones, as in `Run.episodes`."""
        return self.buffer.episode_table()

    @property
    def steps(self) -> int:
        return self.buffer.steps

    def __repr__(self) -> str:
        return f"<Agent: {self.buffer.episodes:,} episodes in {self.steps:,} steps>"

    def _started(self) -> Training:
        if self.training is None:
            raise WellwornError("This agent has seen no observation, so it has no run yet. Call act first.")
        return self.training

    def attend(self, outcome: int) -> int:
        """Deal with a step that compiled code handed back, and return the next action's code."""
        if outcome == BAD:
            raise self._refusal()
        training = self._started()
        action = training.attend(outcome)
        if training.actor is not self._actor:
            self._connect()
        return action

    def _refusal(self) -> WellwornError:
        step = self.buffer.step
        step.observations.check(step.state[None])
        if math.isfinite(step.reward):
            return no_action_allowed()
        return WellwornError(
            f"The reward at step {self.steps + 1:,} is {'NaN' if math.isnan(step.reward) else step.reward}, "
            "not a finite number. Correct the env's reward."
        )

    def _is_present(self, observation: Any) -> bool:
        step = self.buffer.step
        return bool((step.observations.flatten([observation])[0] == step.state).all())

    def _start_episode(self, observation: Any, info: dict[str, Any] | None) -> None:
        if self._watch:
            self._watch.check()
        self._write(observation)
        if self._next != RESET:
            self._next = RESET
            self.buffer.abandon_episode()
        self._read_mask(observation, info)
        if self.training is None:
            self._begin()
        else:
            if self.training.actor is not self._actor:
                self._connect()
            outcome = self._advance(0.0, FIRST)
            self._next = outcome if outcome >= RESET else self.attend(outcome)
        self._seen = observation
        if self._success:
            self._episode = Episode([deepcopy(observation)])

    def _begin(self) -> None:
        self.buffer.step.observations.check(self.buffer.step.state[None])
        training = self.setup.fresh(self.buffer)
        if record_only(self.buffer, 0.0, FIRST) == BAD:
            raise self._refusal()
        training.begin()
        self.training, self._next = training, training.actor.action
        self._connect()

    def _read_mask(self, observation: Any, info: dict[str, Any] | None) -> None:
        if (mask := mask_in(observation, info)) is None and self._ask_mask:
            mask = self._ask_mask()
        if mask is None:
            self._mask[:] = 1
            return
        plain = getattr(mask, "shape", None) == self._mask_shape
        self._mask[:] = mask if plain else self.buffer.actions.mask(mask)
        if not self._masked:
            self._masked = True
            self.buffer.expect_masks()

    def _judge(self, observation: Any, reward: float, flags: int, info: dict[str, Any] | None) -> int:
        """The flags, with success as the user's function has it."""
        assert self._success
        episode, steps = self._episode, self.buffer.episode_steps
        # A step that was refused may have left its entries.
        episode.observations[steps + 1 :], episode.infos[steps:] = [deepcopy(observation)], [dict(info or {})]
        episode.actions[steps:], episode.rewards[steps:] = [self._decode(self._next)], [reward]
        episode.terminated = flags & TERMINATED > 0
        episode.truncated = flags & TRUNCATED > 0 or steps + 1 >= self.buffer.episode_limit
        ended = episode.terminated or episode.truncated
        return flags & ~SUCCESS | SUCCESS * bool(ended and np.all(self._success(episode)))
