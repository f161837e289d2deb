"""Episodes of a policy from outside, played in an env so that they can be imported."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.core import rollouts
from wellworn.core.experience import Episode
from wellworn.library.imports.recordings import Played
from wellworn.spaces.actions import Actions
from wellworn.spaces.conventions import SUCCESS_KEYS, Reader, allowed_actions, episode_limit
from wellworn.spaces.description import describe
from wellworn.spaces.flat import Observations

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
    observations = Observations(describe(env.observation_space))
    reader = Reader(env)
    reader.use_masks(actions)
    random, limit = np.random.default_rng(seed), episode_limit(env)

    def at_random(observation: Any, info: dict[str, Any]) -> Any:
        if not actions.listed:
            return actions.restore(actions.rounded(random.uniform(actions.low, actions.high)[None])[0])
        flags = allowed_actions(actions, observation, info)
        allowed = np.arange(actions.n) if flags is None else np.flatnonzero(flags)
        return actions[allowed[random.integers(len(allowed))]]

    def guided(start: int) -> Episode:
        episode = advised(policy, reader, actions, limit, start, at_random, lambda: random.random() < noise)
        return episode if noise else replace(episode, advice=[])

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
    if not noise and all(rollouts.reported_success(episode) is None for episode in episodes):
        starts = range(first_seed, first_seed + min(count, len(episodes)))
        _judge(episodes, (rollouts.play_from(reader, at_random, limit, start) for start in starts))
    return episodes


def advised(
    policy: Any,
    reader: Reader,
    actions: Actions,
    limit: int,
    start: int,
    other: rollouts.Decide,
    overrules: Callable[[], bool] = lambda: True,
) -> Played:
    """An episode in which the policy is asked at every step, and `other` acts whenever it `overrules`."""
    decide, advice = rollouts.decider(policy, reader.env), []

    def act(observation: Any, info: dict[str, Any]) -> Any:
        advice.append(_valid(decide(observation, info), actions))
        return other(observation, info) if overrules() else copy(advice[-1])

    return Played(**vars(rollouts.play_from(reader, act, limit, start)), advice=advice)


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
        episode.info[SUCCESS_KEYS[0]] = bool(success)


def _valid(action: Any, actions: Actions) -> Any:
    """The action in the form that the env expects. One for a Box stays off the grid."""
    if (
        actions.first is not None
        and isinstance(action, int | np.integer)
        and 0 <= int(action) - actions.first < actions.n
    ):
        return int(action)
    return actions.decode(actions.encode([action])[0])
