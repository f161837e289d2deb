"""Small envs and learners whose right answers can be worked out by hand."""

import gymnasium as gym
import numpy as np


class Levers(gym.Env):
    """Lever n pays n, plus noise, for five steps. So lever 2 earns 10, and a random policy 5."""

    observation_space = gym.spaces.Discrete(1)

    def __init__(self, noise=0.0, bonus=0.0):
        self.action_space, self.noise, self.bonus, self.time = gym.spaces.Discrete(3), noise, bonus, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return 0, {}

    def draw(self):
        return self.np_random.normal()

    def step(self, action):
        self.time += 1
        return 0, float(action + self.bonus + self.noise * self.draw()), False, self.time == 5, {}


class Corridor(gym.Env):
    """Action 1 goes on and action 0 stays. The goal pays 1, and nothing else does."""

    observation_space = gym.spaces.Discrete(64)

    def __init__(self, length=4, prize=1.0):
        self.action_space, self.length, self.prize, self.place = gym.spaces.Discrete(2), length, prize, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += int(action)
        return self.place, self.prize * (self.place == self.length), self.place == self.length, False, {}


def levers(noise=0.0):
    return [Levers(noise, bonus) for bonus in (0.0, 0.2, -0.2)]


def play(env, steps, policy):
    observation, _ = env.reset()
    for _ in range(steps):
        observation, _, terminated, truncated, _ = env.step(policy(observation))
        if terminated or truncated:
            observation, _ = env.reset()


def scripted(alone, helped):
    """A `train` that takes one action while it learns and another in the end: a pair for each arm."""

    def train(env, steps, seed, earlier):
        learning, final = helped if earlier else alone
        random = np.random.default_rng([seed, len(earlier)])
        play(env, steps, lambda _: learning(random) if callable(learning) else learning)
        return lambda _: final

    return train
