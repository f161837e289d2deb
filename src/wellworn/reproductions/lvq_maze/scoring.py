"""The camera maze behind a run or a stored task, and exact scores from its shortest paths."""

import re
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.core.run import Run
from wellworn.library import Task
from wellworn.tasks.maze import Maze

MAZE_ID = "wellworn/CameraMaze-v0"


def maze_env(which: int | str) -> gym.Env[Any, Any]:
    """A random layout by its number, or a named one by its letter."""
    if isinstance(which, str):
        return gym.make(MAZE_ID, layout=which)
    return gym.make(MAZE_ID, task=which)


def maze_of(env: Any) -> Maze:
    return env.unwrapped.maze


def state_numbers(maze: Maze, states: Floats) -> Ints:
    """The maze's number for each of these observations, or -1."""
    numbers = {seen.tobytes(): number for number, seen in enumerate(maze.observations)}
    return np.array([numbers.get(state.tobytes(), -1) for state in states.astype(np.float32)], np.int64)


def rebuilt_maze(task: Task) -> gym.Env[Any, Any] | None:
    """The task's env, if it was our maze and shows what the task saw. A library's text never picks code."""
    parameters = task.about.get("parameters")
    if task.about.get("env") != MAZE_ID or not isinstance(parameters, dict):
        return None
    letter = re.fullmatch(r"'([ABCabc])'", str(parameters.get("layout")))
    number = re.fullmatch(r"(?:np\.\w+\()?([0-9]{1,40})\)?", str(parameters.get("task")))
    env = maze_env(letter[1] if letter else int(number[1]) if number else 0)
    return env if (state_numbers(maze_of(env), task.solution.states) >= 0).all() else None


class Mirrored(gym.ObservationWrapper[Array, int, Array]):
    """Near reads as far, and ahead as behind. What is learnt here misleads on the real maze."""

    def observation(self, observation: Array) -> Array:
        distance, direction = observation[-2:]
        return np.append(observation[:-2], [1 - distance, direction - np.copysign(1, direction)]).astype(
            observation.dtype
        )


def greedy_actions(run: Run) -> Ints:
    """The run's action in each of its maze's states."""
    return run.policy.scores(maze_of(run.env).observations.astype(float)).argmax(axis=1)


def policy_ratio(run: Run) -> float:
    """The greedy policy's steps from all starts, over the fewest possible; infinite if it loops."""
    maze = maze_of(run.env)
    return float(maze.policy_steps(greedy_actions(run)).sum() / maze.optimal_steps.sum())


def regret(run: Run) -> Floats:
    """Each episode's steps beyond the shortest path from its start. The run must fit its buffer."""
    maze, steps = maze_of(run.env), run.transitions
    starts = steps.states[np.unique(steps.episodes, return_index=True)[1]][: len(run.episodes)]
    return np.asarray(run.episodes["steps"] - maze.optimal_steps[state_numbers(maze, starts)], float)
