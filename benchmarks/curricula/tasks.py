"""The benchmark's own envs, and what makes a source hostile."""

import math

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

STAGES = ("key", "chest", "exit")
LEFT, FORWARD, RIGHT, USE = range(4)


class Courier(gym.Env):
    """A wheeled robot must use each of the `stages` in turn, and is paid 1 at the end.

    It senses the distance and bearing of each thing in `sensors`, and with "done" which stages are over.
    A current may turn it at each step, by an amount that is drawn for each episode.
    """

    STRIDE, TURN, REACH, CURRENT = 0.05, math.pi / 8, 0.12, 0.25

    def __init__(self, stages=STAGES, sensors=(*STAGES, "done"), current=False):
        self.stages, self.sensors, self.has_current = stages, sensors, current
        thing = spaces.Box(np.array([0, -math.pi]), np.array([1.5, math.pi]), dtype=float)
        parts = dict.fromkeys(STAGES, thing) | {
            "done": spaces.Box(0, 1, (2,), float),
            "current": spaces.Box(-self.CURRENT, self.CURRENT, (1,), float),
        }
        self.observation_space = spaces.Dict({name: parts[name] for name in sensors})
        self.action_space, self.limit = spaces.Discrete(4), 400 if len(stages) > 1 else 150

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        (self.x, self.y), *places = self.np_random.uniform(0.1, 0.9, (4, 2)).tolist()
        self.places, self.heading = (
            dict(zip(STAGES, places, strict=True)),
            self.np_random.uniform(0, math.tau),
        )
        self.current = self.has_current * self.np_random.uniform(-self.CURRENT, self.CURRENT)
        self.stage, self.steps = STAGES.index(self.stages[0]), 0
        return self._observation(), {}

    def _sensed(self, name):
        if name == "done":
            return self.stage > 0, self.stage > 1
        if name == "current":
            return (self.current,)
        across, along = self.places[name][0] - self.x, self.places[name][1] - self.y
        return math.hypot(across, along), math.remainder(math.atan2(along, across) - self.heading, math.tau)

    def _observation(self):
        return {name: np.array(self._sensed(name), float) for name in self.sensors}

    def step(self, action):
        self.heading += self.current + self.TURN * (int(action == LEFT) - int(action == RIGHT))
        if action == FORWARD:
            self.x = min(max(self.x + self.STRIDE * math.cos(self.heading), 0), 1)
            self.y = min(max(self.y + self.STRIDE * math.sin(self.heading), 0), 1)
        used = action == USE and self._sensed(STAGES[self.stage])[0] < self.REACH
        done = bool(used and STAGES[self.stage] == self.stages[-1])
        self.stage, self.steps = self.stage + (used and not done), self.steps + 1
        return self._observation(), float(done), done, self.steps >= self.limit, {"is_success": done}


class Lake(gym.Wrapper):
    """FrozenLake on a random map that is not slippery, with features that mean the same on every map."""

    def __init__(self, size, seed):
        plan = generate_random_map(size, seed=seed)
        super().__init__(gym.make("FrozenLake-v1", desc=plan, is_slippery=False, max_episode_steps=25 * size))
        self.size = size
        self.cells = np.pad(np.array([list(row) for row in plan]) == "H", 1).astype(int)
        self.cells[[0, -1]] = self.cells[:, [0, -1]] = 2

    def portable_features(self, observation):
        row, column = divmod(int(observation), self.size)
        way = np.sign([self.size - 1 - row, self.size - 1 - column])
        return {"around": self.cells[row : row + 3, column : column + 3], "goal": way}


class WindyPendulum(gym.Wrapper):
    """Pendulum with a torque from the wind, which is drawn for each episode and may have a sensor."""

    def __init__(self, senses_wind):
        super().__init__(gym.make("Pendulum-v1"))
        parts = {"arm": self.env.observation_space, "wind": spaces.Box(-1, 1, (1,), float)}
        self.observation_space = spaces.Dict(parts if senses_wind else {"arm": parts["arm"]})

    def _observation(self, arm):
        return {x: {"arm": arm, "wind": np.array([self.wind])}[x] for x in self.observation_space}

    def reset(self, *, seed=None, options=None):
        arm, info = self.env.reset(seed=seed)
        self.wind = self.np_random.uniform(-1, 1)
        return self._observation(arm), info

    def step(self, action):
        self.unwrapped.state[1] += 3 * self.wind * self.unwrapped.dt
        arm, *rest = self.env.step(action)
        return self._observation(arm), *rest


class Rewired(gym.ActionWrapper):
    """Each action does what another should."""

    def action(self, action):
        if isinstance(self.action_space, spaces.Box):
            return -action
        return (action + 2) % self.action_space.n
