"""A user's own loop, and wrappers that watch or break an env."""

import gymnasium as gym
import numpy as np


def drive(agent, env, episodes, seed=None):
    """Step an agent through whole episodes."""
    for number in range(episodes):
        (observation, info), over = env.reset(seed=None if number else seed), False
        while not over:
            observation, reward, terminated, truncated, info = env.step(agent.act(observation, info))
            over = agent.observe(observation, reward, terminated, truncated, info)
    return agent


def small_room(**keywords):
    return gym.make("wellworn/Rooms-v0", **{"map": "S.....\n.####.\n......", "goal": (2, 5), **keywords})


def assert_same(first, second):
    """The same episodes, and the same values in the states that were met."""
    assert first.episodes.tolist() == second.episodes.tolist()
    assert first.steps == second.steps
    states = first.solution.states
    assert np.array_equal(first.policy.values(states), second.policy.values(states))


class Watched(gym.Wrapper):
    """Records every action and reset. The step with the number `fails_at` raises `error`."""

    def __init__(self, env, fails_at=None, error=None):
        super().__init__(env)
        self.fails_at, self.error, self.actions, self.resets = fails_at, error, [], []

    def reset(self, *, seed=None, options=None):
        self.resets.append((seed, options))
        return self.env.reset(seed=seed, options=options)

    def step(self, action):
        if len(self.actions) + 1 == self.fails_at:
            self.fails_at = None
            raise self.error
        self.actions.append(action)
        return self.env.step(action)
