"""Stable-Baselines3's PPO on a MountainCar variant, with and without a library's skills as extra actions.

Every arm has the same settings and the same budget of primitive steps. `make stable-baselines` runs all;
name some to run only those: python benchmarks/stable_baselines.py skills masked-skills
"""

import sys
from functools import partial

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import wellworn as ww
from wellworn.comparison.analysis import intervals

BUDGET, LIMIT, TESTS = 30_000, 1000, 3
SOURCES = (0.001, 0.0025), (0.0012, 0.0027)  # force and gravity
TARGET = 0.0009, 0.0027
SOURCE_EPISODES = 100
REPEATS, SEEDS = 20, range(10)
SETTINGS = {"n_steps": 128, "batch_size": 64, "n_epochs": 4, "learning_rate": 1e-3, "gae_lambda": 0.98}


def car(force, gravity):
    env = gym.make("MountainCar-v0", max_episode_steps=LIMIT)
    env.unwrapped.force, env.unwrapped.gravity = force, gravity
    return env


class Repeating(gym.Wrapper):
    """The control: each primitive again as a long action, which knows nothing of the task."""

    def __init__(self, env):
        super().__init__(env)
        self.action_space = gym.spaces.Discrete(6)

    def step(self, action):
        total = 0.0
        for _ in range(REPEATS if action >= 3 else 1):
            observation, reward, terminated, truncated, info = self.env.step(action % 3)
            total += reward
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


class Counting(gym.Wrapper):
    """Lies inside the other wrappers, so it sees primitive steps."""

    steps = goals = 0

    def step(self, action):
        result = self.env.step(action)
        self.steps += 1
        self.goals += result[2] and self.steps <= BUDGET
        return result


class UntilSpent(BaseCallback):
    def __init__(self, counter):
        super().__init__()
        self.counter = counter

    def _on_step(self):
        return self.counter.steps < BUDGET


def train(wrap, seed, learner=PPO):
    """Goals reached within the budget, and then the greedy policy's mean steps an episode."""
    counter = Counting(car(*TARGET))
    env = wrap(counter)
    normaliser = VecNormalize(DummyVecEnv([lambda: env]))
    model = learner("MlpPolicy", normaliser, seed=seed, device="cpu", **SETTINGS)
    model.learn(BUDGET, UntilSpent(counter))
    goals, counter.steps = counter.goals, 0
    for start in range(TESTS):
        observation, ended = env.reset(seed=10**6 + start)[0], False
        while not ended:
            masks = {"action_masks": env.action_masks()} if learner is MaskablePPO else {}
            action, _ = model.predict(normaliser.normalize_obs(observation), deterministic=True, **masks)
            observation, _, terminated, truncated, _ = env.step(int(action))
            ended = terminated or truncated
    return goals, counter.steps / TESTS


def learnt_library(seed):
    library = ww.Library()
    for physics in SOURCES:
        library.add(ww.learn(car(*physics), episodes=SOURCE_EPISODES, library=library, seed=seed))
    return library


def shown(estimate):
    return "{:.1f} ({:.1f} to {:.1f})".format(*estimate)


def main(names):
    torch.set_num_threads(1)
    libraries = {seed: learnt_library(seed) for seed in SEEDS}
    cost = np.mean([sum(task.about["steps"] for task in x.tasks) for x in libraries.values()])
    print(f"{len(SEEDS)} seeds, {BUDGET:,} primitive steps, 95% intervals. A library cost {cost:,.0f} steps.")
    skilled = {seed: partial(ww.SkillWrapper, library=library) for seed, library in libraries.items()}
    arms = {
        "primitives": lambda seed: train(lambda env: env, seed),
        "repeats": lambda seed: train(Repeating, seed),
        "skills": lambda seed: train(skilled[seed], seed),
        "masked-skills": lambda seed: train(skilled[seed], seed, MaskablePPO),
    }
    print(f"{'actions':<14}{'goals while learning':>28}{'greedy steps an episode':>32}   by seed")
    for name in names or arms:
        goals, lengths = np.array([arms[name](seed) for seed in SEEDS], float).T
        row = f"{name:<14}{shown(intervals.mean(goals)):>28}{shown(intervals.mean(lengths)):>32}"
        print(row, " ", lengths.round().astype(int), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
