"""The two loops that connect an env to the step machine. From one seed they give the same run."""

import math
from collections.abc import Callable
from copy import deepcopy
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
from numba import types

from wellworn.compiled import RESET_TYPE, STEP_TYPE, SUCCESS, TERMINATED, TRUNCATED, CompiledEnv, Reset, Step
from wellworn.core.experience import Episode
from wellworn.core.replay import ACTION, ENDED, FIRST, FLAGS, REWARD, STATE
from wellworn.errors import WellwornError
from wellworn.kernels.jit import kernel
from wellworn.kernels.structs import RandomState, Struct, Vector
from wellworn.learners.linear.core import Agent
from wellworn.learners.linear.optimism import meet_first_reward
from wellworn.learners.linear.step import (
    HAS_POINT,
    NEEDS_POINT,
    NEEDS_ROOM,
    NEEDS_UNIT,
    RESET,
    WAKE,
    quick_step,
    step,
)
from wellworn.spaces.actions import Actions
from wellworn.spaces.observations import Observations
from wellworn.spaces.wrappers import is_plain, old_gym


@cache
def _step_entry() -> Callable[[Agent, float, int], int]:
    """`step` without Numba's look at the arguments' types, which would take longer than the step."""
    return step.compile((Agent._numba_type_, types.float64, types.int64))  # type: ignore[attr-defined]


def complete(agent: Agent, outcome: int) -> int:
    """Clear whatever held up a step, and finish the step."""
    while outcome < WAKE:
        state, flags = agent.observation[None, : len(agent.lowest)], agent.flags
        if outcome == NEEDS_ROOM:
            agent.add_states(state)
            agent.model.reserve_edges(1)
        elif outcome == NEEDS_UNIT:
            meet_first_reward(agent, agent.reward, flags & TERMINATED > 0)
        elif outcome == NEEDS_POINT:
            agent.point[:] = agent.features(state)[0]
            flags |= HAS_POINT
        else:
            agent.features.observations.check(state)
            if not math.isfinite(agent.reward):
                reward = "NaN" if math.isnan(agent.reward) else agent.reward
                raise WellwornError(
                    f"The reward at step {agent.buffer.steps + 1:,} is {reward}, not a finite number. "
                    "Correct the env's reward."
                )
            raise WellwornError(
                "The action mask allows no action, but the episode goes on. Correct the mask."
            )
        outcome = _step_entry()(agent, agent.reward, flags)
    return outcome


def begin(agent: Agent) -> None:
    """Show the agent the first state of all."""
    complete(agent, _step_entry()(agent, 0.0, FIRST))


def replay(agent: Agent) -> None:
    """Teach the agent what its buffer holds. It ends in the present state, with a fresh action."""
    entries, width = agent.buffer.in_order(), len(agent.lowest)
    taken = [*np.maximum(entries[1:, ACTION], 0).astype(int).tolist(), -1]
    masked, act = agent.masked, _step_entry()
    agent.replaying, agent.masked = True, False
    agent.traces.clear()
    for entry, action in zip(entries, taken, strict=True):
        agent.observation[:width], agent.forced = entry[STATE:], action
        if action < 0:
            agent.masked = masked
        complete(agent, act(agent, entry[REWARD], int(entry[FLAGS])))
    agent.replaying = False


class PythonDriver:
    """Drives any env through its `reset` and `step`."""

    def __init__(
        self,
        env: gym.Env[Any, Any],
        observations: Observations,
        actions: Actions,
        success: Callable[[Episode], bool] | None,
    ) -> None:
        self.env, self.actions, self.success = env, actions, success
        self.observation = np.ones(observations.width + actions.n)
        self.masked = self.reports_success = False
        self._mask = self.observation[observations.width :]
        self._write = observations.writer(self.observation)
        self._episode = Episode([])

    def reset(self, seed: int | None = None) -> None:
        try:
            result = self.env.reset() if seed is None else self.env.reset(seed=seed)
        except TypeError as error:
            if "seed" in str(error):
                raise old_gym("The env's reset takes no seed") from error
            raise
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise old_gym("The env's reset returned no (observation, info) pair")
        self._write(result[0])
        self._read_mask(result[1])
        if self.success:
            self._episode = Episode([deepcopy(result[0])])

    def _read_mask(self, info: dict[str, Any]) -> None:
        mask = info.get("action_mask")
        self.masked |= mask is not None
        self._mask[:] = 1 if mask is None else self.actions.mask(mask)

    def advance(self, agent: Agent) -> None:
        """Run until the agent wakes Python."""
        env_step, act, write, actions = self.env.step, _step_entry(), self._write, self.actions
        first, masked, judged = actions.first, agent.masked, self.success is not None
        mask, mask_shape = self._mask, self._mask.shape
        action = agent.action
        while action != WAKE:
            if action == RESET:
                self.reset()
                masked = agent.masked = self.masked
                action = act(agent, 0.0, FIRST)
            else:
                sent = actions[action] if first is None else first + action
                result = env_step(sent)
                try:
                    observation, reward, terminated, truncated, info = result
                    given = info.get("action_mask")
                except (TypeError, ValueError, AttributeError):
                    raise _bad_step(result) from None
                write(observation)
                if masked and getattr(given, "shape", None) == mask_shape:
                    mask[...] = given
                elif masked or given is not None:
                    self._read_mask(info)
                    masked = agent.masked = self.masked
                flags = 0
                if terminated or truncated:
                    flags = TERMINATED * bool(terminated) | TRUNCATED * bool(truncated)
                    self.reports_success |= "is_success" in info
                    flags |= SUCCESS * bool(info.get("is_success"))
                if type(reward) is not float and type(reward) is not int:
                    reward = _number(reward)
                if judged:
                    flags = self._judge(agent, actions[action], observation, reward, flags, info)
                action = act(agent, reward, flags)
            if action < WAKE:
                action = complete(agent, action)

    def _judge(
        self, agent: Agent, action: Any, observation: Any, reward: float, flags: int, info: Any
    ) -> int:
        assert self.success
        episode = self._episode
        episode.observations.append(deepcopy(observation))
        episode.actions.append(action)
        episode.rewards.append(reward)
        flags |= TRUNCATED * (len(episode.rewards) >= agent.episode_limit)
        if not flags & ENDED:
            return flags
        episode.terminated, episode.truncated, episode.info = (
            flags & TERMINATED > 0,
            flags & TRUNCATED > 0,
            info,
        )
        return flags & ENDED | SUCCESS * bool(self.success(episode))


def _bad_step(result: Any) -> WellwornError:
    if isinstance(result, tuple) and len(result) == 4:
        return old_gym("The env's step returned 4 values")
    return WellwornError(
        f"The env's step returned {result!r:.200}. It must return (observation, reward, terminated, "
        "truncated, info), where info is a dict."
    )


def _number(reward: Any) -> float:
    try:
        return float(reward) if isinstance(reward, np.generic) else float(np.asarray(reward).item())
    except (TypeError, ValueError):
        raise WellwornError(
            f"The reward {reward!r:.200} is not one number. Correct the env's reward."
        ) from None


class CompiledDriver(PythonDriver):
    """Drives a `CompiledEnv` without leaving compiled code."""

    @staticmethod
    def can_drive(env: gym.Env[Any, Any]) -> bool:
        core = getattr(env, "unwrapped", None)
        return (
            isinstance(core, CompiledEnv)
            and is_plain(env)
            and core.render_mode != "human"
            and all(
                getattr(getattr(core, name), "__func__", None) is getattr(CompiledEnv, name)
                for name in ("reset", "step")
            )
        )

    def advance(self, agent: Agent) -> None:
        core: Any = self.env.unwrapped
        self.reports_success = core.reports_success
        env, outcome = _EnvState(world=core.world, random=core.random), 0
        while outcome != WAKE:
            outcome = complete(agent, _loop_entry()(agent, core.reset_kernel, core.step_kernel, env))


class _EnvState(Struct):
    """Arrays read from a Struct are not reference-counted, which spares the env's functions that cost."""

    world: Vector
    random: RandomState


@kernel
def _loop(agent: Agent, reset: Reset, env_step: Step, env: _EnvState) -> int:
    action = agent.action
    while action >= RESET:
        reward, flags = 0.0, FIRST
        if action == RESET:
            reset(env.world, env.random, agent.observation)
        else:
            reward, flags = env_step(env.world, env.random, action, agent.observation)
            flags &= ENDED | SUCCESS
        action = quick_step(agent, reward, flags)
    return action


@cache
def _loop_entry() -> Callable[..., int]:
    """With explicit function types, one cached loop serves every compiled env."""
    reset, env_step = types.FunctionType(RESET_TYPE), types.FunctionType(STEP_TYPE)
    return _loop.compile((Agent._numba_type_, reset, env_step, _EnvState._numba_type_))  # type: ignore[attr-defined]
