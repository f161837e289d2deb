"""The families of benchmarks/families.py whose observations are their states, read from the envs' models."""

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from scipy.ndimage import label

import wellworn  # noqa: F401

from ..exact import Exact
from ..family import Family
from ..mdp import from_arrays


def rooms(**settings):
    env = gym.make("wellworn/Rooms-v0", **settings).unwrapped
    start = np.zeros(env.walls.shape)
    start[tuple(env.starts.T)] = 1 / len(env.starts)
    model = env.transition_model()
    return from_arrays(env.walls.shape, *model, start=start.ravel(), limit=2000, reports_success=True)


def toy_text(env, shape, **rest):
    table = np.zeros((4, env.observation_space.n, env.action_space.n, 3))
    for state, choices in env.P.items():
        for action, entries in choices.items():
            table[:, state, action, : len(entries)] = np.transpose(entries)
    probability, next_state, reward, ended = table
    arrays = probability, next_state.astype(int), reward, ended > 0
    return from_arrays(shape, *arrays, start=env.initial_state_distrib, limit=200, **rest)


class RoomsGoal(Family):
    has_goal = True

    def related(self, random):
        return rooms(task=int(random.integers(10**6)))


class RoomsDynamics(Family):
    has_goal = True

    def related(self, random):
        return rooms(task=int(random.integers(10**6)), vary="dynamics")

    def shortcut(self, random):
        """One more door is open, which saves at least a quarter of the way from a fixed start."""
        while True:
            env = gym.make("wellworn/Rooms-v0", task=int(random.integers(10**6)), vary="dynamics").unwrapped
            if all(env.doors):
                continue
            doors = list(env.doors)
            doors[random.choice(np.flatnonzero(np.logical_not(doors)))] = True
            same = {"goal": env.goal, "start": random.choice(env.starts), "slip": env.slip}
            pair = rooms(doors=env.doors, **same), rooms(doors=doors, **same)
            long, short = (11 - Exact(task).best_return for task in pair)
            if short < 0.75 * long:
                return pair


class Lake(Family):
    """One 10 × 10 lake for each seed, in which every task redraws a fifth of the cells, and its own slip."""

    has_goal = True

    def __init__(self, random):
        self.cells = np.array(
            [list(row) for row in generate_random_map(10, 0.85, int(random.integers(10**6)))]
        )

    def related(self, random):
        while True:
            cells = self.cells.copy()
            redrawn = (random.random(cells.shape) < 0.2) & np.isin(cells, ["F", "H"])
            cells[redrawn] = random.choice(["F", "H"], redrawn.sum(), p=[0.85, 0.15])
            regions = label(cells != "H")[0]
            if regions[0, 0] == regions[-1, -1]:
                rows = ["".join(row) for row in cells]
                env = gym.make("FrozenLake-v1", desc=rows, success_rate=random.uniform(0.7, 0.95))
                # Undiscounted, dawdling in safety would beat the policy that the learner is asked to find.
                return toy_text(env.unwrapped, cells.shape, discounted=True)


class Taxi(Family):
    has_goal = True

    def related(self, random):
        env = gym.make("Taxi-v4", is_rainy=True, rainy_probability=random.uniform(0.7, 0.95)).unwrapped
        return toy_text(env, (5, 5, 5, 4), allowed=np.array([env.action_mask(x) for x in range(500)], bool))


FAMILIES = {"rooms-goal": RoomsGoal, "rooms-dynamics": RoomsDynamics, "lake": Lake, "taxi": Taxi}
