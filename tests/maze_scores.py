"""Exact scores on the camera maze, and a maze that misleads. The LVQ benchmark uses them too."""

import gymnasium as gym
import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.core.run import Run
from wellworn.reproductions.lvq_maze.scoring import maze_of
from wellworn.tasks.maze.states import state_numbers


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
