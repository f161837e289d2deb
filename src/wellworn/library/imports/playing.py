"""Episodes of a policy from outside, played in an env so that they can be imported."""

import inspect
from collections.abc import Iterable
from copy import copy
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.core import rollouts
from wellworn.core.experience import Episode
from wellworn.errors import WellwornError
from wellworn.learners.drivers import PythonDriver
from wellworn.library.imports.recordings import Played
from wellworn.spaces.actions import Actions
from wellworn.spaces.description import describe
from wellworn.spaces.observations import Observations
from wellworn.spaces.wrappers import DEFAULT_EPISODE_LIMIT, old_gym, time_limit

PLAYED_STEPS = 50_000  # after which a policy starts no further episode
CHANCE_STEPS, FEWEST_CHANCES = 10_000, 5  # of random play, and its episodes
STANDARD_ERRORS = 2.5  # by which a policy must beat random play


def play(
    policy: Any,
    env: gym.Env[Any, Any],
    actions: Actions,
    count: int,
    noise: float,
    seed: np.random.SeedSequence,
) -> list[Episode]:
    """Episodes of a callable, or of an object with `predict`, with a share `noise` of random actions.

    Episodes without noise are the ones to imitate. A table cannot guess what it was not shown, so they go on
    while discrete states are still new; and unless the env tells success, they are judged against chance.
    """
    if not callable(policy) and not hasattr(policy, "predict"):
        raise WellwornError(f"{policy!r:.100} is not a policy. Pass a function, or an object with predict.")
    observations = Observations(describe(env.observation_space))
    _check_api(env, observations, actions)
    random, limit = np.random.default_rng(seed), time_limit(env) or DEFAULT_EPISODE_LIMIT

    def at_random(observation: Any, info: dict[str, Any]) -> Any:
        allowed = _allowed(info, actions)
        return actions[allowed[random.integers(len(allowed))]]

    def guided(start: int) -> Episode:
        decide, advice = _decider(policy, env), []

        def act(observation: Any, info: dict[str, Any]) -> Any:
            advice.append(_valid(decide(observation, info), actions))
            return at_random(observation, info) if random.random() < noise else copy(advice[-1])

        episode = rollouts.play(env, act, limit, start)
        return Played(**vars(episode), advice=advice) if noise else episode

    first_seed, steps, wanted = int(random.integers(2**30)), 0, count
    episodes: list[Episode] = []
    seen: set[bytes] = set()
    while len(episodes) < wanted and steps < PLAYED_STEPS:
        episodes.append(guided(first_seed + len(episodes)))
        steps += len(episodes[-1].rewards)
        if not noise and observations.discrete.all():
            before = len(seen)
            seen.update(map(bytes, observations.flatten(episodes[-1].observations)))
            wanted = len(episodes) + count - 1 if len(seen) > before else wanted
    if not noise and not any("is_success" in episode.info for episode in episodes):
        starts = range(first_seed, first_seed + min(count, len(episodes)))
        _judge(episodes, (rollouts.play(env, at_random, limit, start) for start in starts))
    return episodes


def _check_api(env: gym.Env[Any, Any], observations: Observations, actions: Actions) -> None:
    PythonDriver(env, observations, actions, None).reset(0)
    if len(result := env.step(actions[_allowed(env.reset(seed=0)[1], actions)[0]])) != 5:
        raise old_gym(f"The env's step returned {len(result)} values")


def _allowed(info: dict[str, Any], actions: Actions) -> Any:
    if (mask := info.get("action_mask")) is None:
        return range(actions.n)
    if not len(allowed := np.flatnonzero(actions.mask(mask))):
        raise WellwornError("The action mask allows no action, but the episode goes on. Correct the mask.")
    return allowed


def _judge(episodes: list[Episode], by_chance: Iterable[Episode]) -> None:
    """Mark the better half as successes, but only if they clearly beat random play from the same starts."""
    returns, chance, steps = np.array([episode["return"] for episode in episodes]), [], 0
    for episode in by_chance:
        chance.append(episode["return"])
        if (steps := steps + episode["steps"]) > CHANCE_STEPS and len(chance) >= FEWEST_CHANCES:
            break
    gains = returns[: len(chance)] - chance
    skilled = gains.mean() > STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))
    successes = skilled & (returns >= np.median(returns)) & (returns > np.median(chance))
    for episode, success in zip(episodes, successes, strict=True):
        episode.info = {**episode.info, "is_success": success}


def _decider(policy: Any, env: gym.Env[Any, Any]) -> rollouts.Actor:
    """The policy as a function of observation and info, for one episode."""
    if not hasattr(policy, "predict"):
        return policy if "info" in _parameters(policy) else lambda observation, _: policy(observation)
    # Stable-Baselines3 leaves it to the caller to normalise as in training, and to pass masks and memory.
    normaliser = policy.get_vec_normalize_env() if hasattr(policy, "get_vec_normalize_env") else None
    takes_masks, keywords = "action_masks" in _parameters(policy.predict), {"deterministic": True}

    def predict(observation: Any, info: dict[str, Any]) -> Any:
        if takes_masks:
            has_method = env.has_wrapper_attr("action_masks")
            mask: Any = env.get_wrapper_attr("action_masks")() if has_method else info.get("action_mask")
            keywords["action_masks"] = mask
        observation = normaliser.normalize_obs(observation) if normaliser else observation
        action, memory = policy.predict(observation, **keywords)
        if memory is not None:
            keywords["state"] = memory
        return action

    return predict


def _parameters(function: Any) -> Iterable[str]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # a built-in, such as a table's __getitem__, may not tell
        return ()


def _valid(action: Any, actions: Actions) -> Any:
    """The action in the form that the env expects. One for a Box stays off the grid."""
    if (
        actions.first is not None
        and isinstance(action, int | np.integer)
        and 0 <= int(action) - actions.first < actions.n
    ):
        return int(action)
    nearest = actions[actions.indices([action])[0]]
    return np.array(action, nearest.dtype).reshape(nearest.shape) if actions.grid else nearest
