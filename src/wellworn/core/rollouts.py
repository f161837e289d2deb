"""Two ways to see what a fixed policy earns: on the env itself, and on a table's learnt model."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.core.experience import Episode
from wellworn.kernels.jit import kernel
from wellworn.learners.sweeping.model import Edges

Actor = Callable[[Any, dict[str, Any]], Any]


def play(env: gym.Env[Any, Any], policy: Actor, most_steps: int, seed: int | None = None) -> Episode:
    """One episode, cut after `most_steps` even if the env has no time limit."""
    observation, info = env.reset(seed=seed)
    episode = Episode([deepcopy(observation)])
    while not (episode.terminated or episode.truncated):
        episode.actions.append(policy(observation, info))
        observation, reward, terminated, truncated, info = env.step(episode.actions[-1])
        episode.observations.append(deepcopy(observation))
        episode.rewards.append(float(np.asarray(reward).item()))
        episode.terminated, episode.truncated = terminated, truncated or len(episode.rewards) >= most_steps
    episode.info = info
    return episode


@dataclass(frozen=True, eq=False)
class Forecast:
    """From each row of a table: the discounted return, the expected steps, and the chance to have ended."""

    values: Floats
    steps: Floats
    ended: Floats


def forecast(edges: Edges, gamma: float, actions: Ints, horizon: int) -> Forecast:
    """The exact mean over all rollouts of `horizon` steps, in which row r takes `actions[r]`.

    A rollout stops, without having ended, where the model has never seen the action taken.
    """
    taken = edges[edges.choices == actions[edges.origins]]
    weights = taken.counts + taken.priors
    chances = weights / np.bincount(taken.origins, weights, len(actions))[taken.origins]
    going_on = taken.discounts / gamma if gamma else np.zeros(len(taken))
    arrays = taken.origins, taken.targets, chances, taken.rewards, going_on
    return Forecast(*_unroll(*arrays, float(gamma), len(actions), horizon))


@kernel
def _unroll(
    origins: Ints,
    targets: Ints,
    chances: Floats,
    rewards: Floats,
    going_on: Floats,
    gamma: float,
    rows: int,
    horizon: int,
) -> Floats:
    later = np.zeros((3, rows))
    for _ in range(horizon):
        now = np.zeros((3, rows))
        for edge in range(len(origins)):
            origin, target, chance, on = origins[edge], targets[edge], chances[edge], going_on[edge]
            now[0, origin] += chance * (rewards[edge] + gamma * on * later[0, target])
            now[1, origin] += chance * (1.0 + on * later[1, target])
            now[2, origin] += chance * (1.0 - on + on * later[2, target])
        later = now
    return later
