"""The task families of `transfer.py`, and the wrapper that counts regret.

Each family makes three kinds of env from a random generator: a `related` task, one with `far` physics,
and one with the dynamics of a given task but `another_goal`.
"""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np

import wellworn  # noqa: F401


class Permuted(gym.ActionWrapper):
    """The same env with its controls relabelled, so that no action keeps its name."""

    def __init__(self, env, random):
        super().__init__(env)
        self.order = np.arange(env.action_space.n)
        while (self.order == np.arange(len(self.order))).any():
            random.shuffle(self.order)

    def _relabel(self, info):
        return {**info, "action_mask": info["action_mask"][self.order]} if "action_mask" in info else info

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        return observation, self._relabel(info)

    def step(self, action):
        *outcome, info = self.env.step(int(self.order[action]))
        return *outcome, self._relabel(info)


class EndsWhen(gym.Wrapper):
    """Moves the goal to wherever `reached(observation)` holds, at -1 a step."""

    def __init__(self, env, reached):
        super().__init__(env)
        self.reached = reached

    def step(self, action):
        observation, _, _, truncated, _ = self.env.step(action)
        reached = bool(self.reached(observation))
        return observation, -1.0, reached, truncated, {"is_success": reached}


class OneLayout(gym.Wrapper):
    def __init__(self, env, layout):
        super().__init__(env)
        self.layout = layout

    def reset(self, **options):
        return self.env.reset(seed=self.layout)


class Regret(gym.Wrapper):
    """Counts each episode's regret outside the learner.

    With an exact model, that is the sum of what each action gave up against the best one. It has the same
    mean as best return minus return, without the env's luck. Otherwise `best_return` is subtracted later.
    """

    def __init__(self, env, model):
        super().__init__(env)
        self.model, self.losses = model, []

    def reset(self, **options):
        self.observation, info = self.env.reset(**options)
        self.loss, self.time = 0.0, 0
        return self.observation, info

    def step(self, action):
        if self.model:
            self.loss += self.model.gap(self.env, self.observation, action, self.time)
        self.observation, reward, terminated, truncated, info = self.env.step(action)
        self.loss -= 0.0 if self.model else float(reward)
        self.time += 1
        if terminated or truncated:
            self.losses.append(self.loss)
        return self.observation, reward, terminated, truncated, info


class ExactModel:
    """Undiscounted optimal action values for each number of steps left, by backward induction."""

    def __init__(self, probability, next_state, reward, terminated, limit, state_of):
        self.limit, self.state_of, self.gaps = limit, state_of, []
        values = np.zeros(len(probability))
        for _ in range(limit):
            q = (probability * (reward + ~terminated * values[next_state])).sum(axis=2)
            self.gaps.append(q.max(axis=1, keepdims=True) - q)
            if len(self.gaps) > 60 and np.allclose(self.gaps[-1], self.gaps[-2], atol=1e-9):
                break
            values = q.max(axis=1)

    def gap(self, env, observation, action, time):
        return self.gaps[min(self.limit - time, len(self.gaps)) - 1][self.state_of(env, observation), action]


@dataclass
class Family:
    episodes: int  # over which regret is counted
    source_episodes: int

    def far(self, random):
        return Permuted(self.related(random), random)

    def model(self, env):
        return None


class MazeWithHiddenGoal(gym.Wrapper):
    """The red goal is only an obstacle, and the episode ends in an unmarked cell."""

    def __init__(self, env, cell):
        super().__init__(env)
        self.maze, self.cell = env.unwrapped.maze, cell

    def reset(self, **options):
        observation, _ = self.env.reset(**options)
        self.state, self.time = self.unwrapped.state, 0
        return observation, {}

    def step(self, action):
        following = self.maze.successors[self.state, action]
        self.state, self.time = following if following < self.maze.starts else self.state, self.time + 1
        reached = bool((self.maze.positions[self.state] == self.cell).all())
        return self.maze.observations[self.state], -1.0, reached, self.time >= 500, {"is_success": reached}


class Maze(Family):
    def related(self, random):
        return gym.make("wellworn/CameraMaze-v0", task=int(random.integers(10**4, 10**6)))

    def another_goal(self, env, random):
        maze = env.unwrapped.maze
        cell = random.choice(maze.positions[: maze.starts][maze.optimal_steps[: maze.starts] >= 7])
        return MazeWithHiddenGoal(gym.make(env.spec), cell)

    def model(self, env):
        maze = env.unwrapped.maze
        ended = (maze.successors >= maze.starts)[:, :, None]
        following = np.where(ended, 0, maze.successors[:, :, None])
        ones = np.ones(ended.shape)
        return ExactModel(ones, following, -ones, ended, 500, lambda env, _: env.unwrapped.state)


def with_physics(env_id, **attributes):
    env = gym.make(env_id)
    for name, factor in attributes.items():
        setattr(env.unwrapped, name, getattr(env.unwrapped, name) * factor)
    env.unwrapped.factors = attributes
    return env


class MountainCar(Family):
    def related(self, random):
        return with_physics(
            "MountainCar-v0", force=random.uniform(0.9, 1.3), gravity=random.uniform(0.8, 1.1)
        )

    def far(self, random):
        return with_physics("MountainCar-v0", force=random.uniform(3, 5), gravity=random.uniform(0.2, 0.5))

    def another_goal(self, env, random):
        other = with_physics("MountainCar-v0", **env.unwrapped.factors)
        return EndsWhen(other, lambda observation: observation[0] <= -1.1)


class Acrobot(Family):
    def related(self, random):
        first, second, length = random.uniform(0.8, 1.2, 3)
        return with_physics("Acrobot-v1", LINK_MASS_1=first, LINK_MASS_2=second, LINK_LENGTH_1=length)

    def far(self, random):
        return with_physics("Acrobot-v1", LINK_MASS_1=4, LINK_MASS_2=0.2, LINK_MOI=random.uniform(0.1, 0.2))

    def another_goal(self, env, random):
        """Fold the elbow while the upper link hangs down."""
        other = with_physics("Acrobot-v1", **env.unwrapped.factors)
        return EndsWhen(other, lambda observation: observation[2] < -0.7 and observation[0] > 0.7)


class MiniGrid(Family):
    def related(self, random):
        import minigrid  # noqa: F401

        return OneLayout(gym.make("MiniGrid-SimpleCrossingS9N2-v0"), int(random.integers(10**6)))

    def another_goal(self, env, random):
        return MiniGridWithHiddenGoal(OneLayout(gym.make(env.unwrapped.spec.id), env.layout))


class MiniGridWithHiddenGoal(gym.Wrapper):
    """The reward lies in the top right corner, not on the green square."""

    def step(self, action):
        observation, _, terminated, truncated, info = self.env.step(action)
        reached = tuple(self.unwrapped.agent_pos) == (7, 1)
        return observation, float(reached), terminated or reached, truncated, info


class LunarLander(Family):
    def related(self, random, gravity=(-11, -8), wind=(0, 8)):
        gravity, wind = random.uniform(*gravity), random.uniform(*wind)
        return gym.make(
            "LunarLander-v3", gravity=gravity, enable_wind=True, wind_power=wind, max_episode_steps=400
        )

    def far(self, random):
        return self.related(random, (-3, -2), (15, 20))

    def another_goal(self, env, random):
        """Fly off the right-hand side."""
        return Escaping(gym.make(env.spec))


class Escaping(gym.Wrapper):
    def step(self, action):
        observation, _, terminated, truncated, info = self.env.step(action)
        final = 100.0 if observation[0] > 0.9 else -100.0
        return observation, final if terminated else 2.0 * float(observation[2]), terminated, truncated, info


FAMILIES = {
    "maze": Maze(50, 300),
    "minigrid": MiniGrid(30, 60),
    "mountaincar": MountainCar(50, 300),
    "acrobot": Acrobot(30, 150),
    "lunarlander": LunarLander(30, 150),
}
