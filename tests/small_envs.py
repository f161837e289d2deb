"""Envs small enough to solve on paper, and the solver that checks the learners."""

import gymnasium as gym
import numpy as np


class Scripted(gym.Env):
    """`rule(state, action)` gives the next state, the reward, and whether the episode terminates."""

    def __init__(self, rule, states=1, actions=1, limit=None, mask=None):
        self.observation_space, self.action_space = gym.spaces.Discrete(states), gym.spaces.Discrete(actions)
        self.rule, self.limit, self.mask, self.taken = rule, limit, mask, []

    def _info(self):
        return {} if self.mask is None else {"action_mask": np.array(self.mask(self.state), np.int8)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.time = 0, 0
        return 0, self._info()

    def step(self, action):
        self.taken.append((self.state, action))
        self.state, reward, terminated = self.rule(self.state, action)
        self.time += 1
        return self.state, reward, terminated, self.time == self.limit, self._info()


class Opaque(gym.Wrapper):
    """Changes nothing, but keeps the compiled loop away, and counts the steps."""

    steps = 0

    def step(self, action):
        self.steps += 1
        return self.env.step(action)


def relabelled(env, order):
    return gym.wrappers.TransformAction(env, lambda action: order[action], env.action_space)


def mountain_car(force=1.0):
    env = gym.make("MountainCar-v0")
    env.unwrapped.force *= force
    return env


def optimal_values(probability, next_state, reward, terminated, gamma):
    """Action values by value iteration, from arrays of states x actions x outcomes."""
    q = np.zeros(probability.shape[:2])
    for _ in range(2000):
        q = (probability * (reward + gamma * ~terminated * q.max(axis=1)[next_state])).sum(axis=2)
    return q


def driven(agent, env, episodes):
    """The run of an agent that a user's own loop steps."""
    for _ in range(episodes):
        (observation, info), over = env.reset(), False
        while not over:
            observation, *outcome, info = env.step(agent.act(observation, info))
            over = agent.observe(observation, *outcome, info)
    return agent.run()
