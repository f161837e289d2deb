"""Plays one episode of the drill with a policy, to draw it or to save it as an animation."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.errors import WellwornError
from wellworn.tasks.soccer import picture
from wellworn.tasks.soccer.env import SoccerDrillEnv

Policy = Callable[[Any], Any]
CYCLE_MS, LAST_FRAME_MS = 100, 1000


class Replay(NamedTuple):
    trace: Floats  # (cycles + 1, 5, 2), as `SoccerDrillEnv.trace`
    decision_cycles: Ints  # the row of `trace` at which each action began
    actions: Ints
    reward: float
    outcome: str


def play_episode(env: gym.Env[Any, Any], policy: Policy, *, seed: int | None = None) -> Replay:
    drill = env.unwrapped
    if not isinstance(drill, SoccerDrillEnv):
        raise WellwornError(f'{env} is not the soccer drill. Give gym.make("wellworn/SoccerDrill-v0").')
    observation, _ = env.reset(seed=seed)
    cycles, actions, total, over = [], [], 0.0, False
    while not over:
        cycles.append(drill.state["cycle"])
        actions.append(policy(observation))
        observation, reward, terminated, truncated, _ = env.step(actions[-1])
        total, over = total + float(reward), terminated or truncated
    return Replay(drill.trace, np.array(cycles), np.array(actions), total, drill.outcome)


def save_animation(
    env: gym.Env[Any, Any], policy: Policy, path: str | PathLike[str], *, seed: int | None = None
) -> Replay:
    """Play one episode and save it as a GIF that runs in real time, with one frame a cycle."""
    from PIL import Image

    if Path(path).suffix.lower() != ".gif":
        raise WellwornError(f"Cannot save an animation as {str(path)!r}. Give a name that ends in .gif.")
    replay = play_episode(env, policy, seed=seed)
    frames = [Image.fromarray(picture.draw(replay.trace[: row + 1])) for row in range(len(replay.trace))]
    durations = [CYCLE_MS] * (len(frames) - 1) + [LAST_FRAME_MS]
    try:
        frames[0].save(path, save_all=True, append_images=frames[1:], duration=durations, loop=0)
    except OSError as error:
        raise WellwornError(
            f"Cannot write {str(path)!r}: {error.strerror}. Choose a folder that exists and is writable."
        ) from error
    return replay
