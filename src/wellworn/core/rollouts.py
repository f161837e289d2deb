"""Episodes of a fixed policy, whether ours or from outside."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.core.experience import Episode
from wellworn.errors import WellwornError
from wellworn.policies.policy import Actor
from wellworn.spaces.actions import Actions
from wellworn.spaces.conventions import Reader, as_reward, bad_step, has_mask_method, mask_in, success_in
from wellworn.spaces.description import describe, spelled
from wellworn.spaces.flat import Observations
from wellworn.spaces.seeding import seeded
from wellworn.spaces.wrappers import check_single

Decide = Callable[[Any, dict[str, Any]], Any]


def reader_of(env: Any, reset_options: dict[str, Any] | None = None) -> Reader:
    """Only an env with `action_masks()` needs spaces that wellworn supports."""
    reader = Reader(env, reset_options)
    if has_mask_method(env):
        reader.use_masks(Actions(describe(env.action_space)))
    return reader


def check_fit(observations: Observations, actions: Actions, env: Any) -> None:
    check_single(env)
    ours = spelled(observations.space), spelled(actions.space)
    theirs = spelled(describe(env.observation_space)), spelled(describe(env.action_space))
    if ours != theirs:
        raise WellwornError(
            f"The policy has observations {ours[0]} and actions {ours[1]}, but the env has {theirs[0]} "
            f"and {theirs[1]}. Use an env of the same family."
        )


def play(env: Reader, decide: Decide, most_steps: int, seed: int | None = None) -> Episode:
    """One episode, cut after `most_steps` even if the env has no time limit."""
    observation, info = env.reset(seed)
    episode = Episode([deepcopy(observation)])
    while not (episode.terminated or episode.truncated):
        episode.actions.append(decide(observation, info))
        result = env.step(deepcopy(episode.actions[-1]))
        try:
            observation, reward, terminated, truncated, info = result
            episode.infos.append(dict(info))
        except (TypeError, ValueError):
            raise bad_step(result) from None
        episode.observations.append(deepcopy(observation))
        episode.rewards.append(as_reward(reward))
        episode.terminated = bool(terminated)
        episode.truncated = bool(truncated) or len(episode.rewards) >= most_steps
    return episode


def play_from(env: Reader, decide: Decide, most_steps: int, start: int | None) -> Episode:
    """An episode that `start` repeats, even in an env that draws from generators of its own."""
    if start is None:
        return play(env, decide, most_steps)
    with seeded(env.env, start, env.options):
        return play(env, decide, most_steps, start)


def after_reset(make: Callable[[], Decide]) -> Decide:
    """Made at its first step, since an env's spaces may settle only at the reset."""
    made = cache(make)
    return lambda observation, info: made()(observation, info)


def reported_success(episode: Episode) -> bool | None:
    """Whether any step reported a success, or None if none spoke of it."""
    reports = [report for info in episode.infos if (report := success_in(info)) is not None]
    return any(reports) if reports else None


def decider(policy: Any, env: Any, seed: int | None = None) -> Decide:
    """A callable, or an object with `predict`, as a function of observation and info.

    It may keep a memory, so make one for each episode.
    """
    decide: Decide
    if isinstance(policy, Actor):
        check_fit(*policy.spaces(), env)
        return policy.player(seed)
    if hasattr(policy, "predict"):
        decide = _predictor(policy)
    elif not callable(policy):
        remedy = "its .policy" if hasattr(policy, "policy") else "a function, or an object with predict"
        raise WellwornError(f"{policy!r:.100} is not a policy. Pass {remedy}.")
    elif "info" in _parameters(policy):
        decide = lambda observation, info: policy(observation, info=info)  # noqa: E731
    else:
        decide = lambda observation, _: policy(observation)  # noqa: E731
    return lambda observation, info: _fitted(decide(observation, info), env.action_space)


def _predictor(policy: Any) -> Decide:
    """Stable-Baselines3 leaves it to the caller to normalise as in training, and to pass masks and memory."""
    normaliser = policy.get_vec_normalize_env() if hasattr(policy, "get_vec_normalize_env") else None
    parameters = _parameters(policy.predict)
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values())
    keywords: dict[str, Any] = {"deterministic": True} if takes_any or "deterministic" in parameters else {}

    def predict(observation: Any, info: dict[str, Any]) -> Any:
        if "action_masks" in parameters:
            mask = mask_in(observation, info)
            keywords["action_masks"] = np.hstack(mask) if isinstance(mask, tuple) else mask
        result = policy.predict(
            normaliser.normalize_obs(observation) if normaliser else observation, **keywords
        )
        action, memory = result if isinstance(result, tuple) and len(result) == 2 else (result, None)
        if memory is not None:
            keywords["state"] = memory
        return action

    return predict


def _parameters(function: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # a built-in, such as a table's __getitem__, may not tell
        return {}


def _fitted(action: Any, space: gym.Space[Any]) -> Any:
    """The action in the form that envs expect: many use a Discrete one as a key, which an array cannot be."""
    if not isinstance(space, gym.spaces.Discrete | gym.spaces.Box):
        return action
    try:
        numbers = np.asarray_chkfinite(action, float).reshape(space.shape or ())
    except (TypeError, ValueError):
        raise _outside(action, space) from None
    if isinstance(space, gym.spaces.Box):
        return numbers.astype(space.dtype)
    if (number := int(numbers)) != numbers or not 0 <= number - int(space.start) < space.n:
        raise _outside(action, space)
    return number


def _outside(action: Any, space: gym.Space[Any]) -> WellwornError:
    return WellwornError(f"The action {action!r:.200} is outside {space}. Give actions from that space.")
