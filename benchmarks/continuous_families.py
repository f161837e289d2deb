"""The families of `continuous.py`. `make` draws a task, and `best` says what its starts are worth."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import gymnasium as gym
import numpy as np
import optima
from families import EndsWhen, Permuted

import wellworn as ww

EPISODES = 20


class SameStarts(gym.Wrapper):
    """Episode n starts alike for every arm."""

    def __init__(self, env, seed):
        super().__init__(env)
        self.seeds = iter(range(10**6 * seed, 10**6 * (seed + 1)))

    def reset(self, **_):
        return self.env.reset(seed=next(self.seeds))


def played(env, policy, episodes=EPISODES):
    returns = np.zeros(episodes)
    for episode in range(episodes):
        observation, over = env.reset()[0], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            returns[episode], over = returns[episode] + reward, terminated or truncated
    return returns


def searched(search, **keywords):
    def best(env, library):
        starts = [(env.reset(), np.array(env.unwrapped.state))[1] for _ in range(EPISODES)]
        return search(env.unwrapped, starts, **keywords)

    return best


def long_run(steps):
    """The final policy of a long run on networks, which fine-tunes the library's latest task."""

    def best(env, library):
        run = ww.learn(env.env, steps=steps, library=library, method="last", learner="neural", seed=0)
        return played(env, run.policy)

    return best


def landing_rule(env, library):
    from gymnasium.envs.box2d.lunar_lander import heuristic

    return played(env, lambda observation: heuristic(env, observation))


def physics(name, spread, *attributes):
    def make(random):
        env = gym.make(name)
        for attribute in attributes:
            factor = random.uniform(1 - spread, 1 + spread)
            setattr(env.unwrapped, attribute, factor * getattr(env.unwrapped, attribute))
        return env

    return make


def cart_pole(random):
    core = (
        env := physics("CartPole-v1", 0.25, "masscart", "masspole", "length", "force_mag")(random)
    ).unwrapped
    core.total_mass, core.polemass_length = core.masscart + core.masspole, core.masspole * core.length
    return env


def lander(random):
    gravity, wind = random.uniform(-11.9, -7.2), random.uniform(0, 8)
    return gym.make(
        "LunarLander-v3", gravity=gravity, enable_wind=True, wind_power=wind, max_episode_steps=500
    )


def battery(random):
    return gym.make("wellworn/Battery-v0", task=int(random.integers(1, 10**6)))


def robot(name, limit):
    def make(random):
        env = gym.make(name, max_episode_steps=limit)
        model, (mass, friction, gravity) = env.unwrapped.model, random.uniform(0.7, 1.3, 3)
        for array, factor in (
            (model.body_mass, mass),
            (model.body_inertia, mass),
            (model.opt.gravity, gravity),
        ):
            array *= factor
        model.geom_friction[:, 0] *= friction
        return env

    return make


class HiddenTarget(gym.Wrapper):
    """Reacher with one target, which the observation does not show."""

    def __init__(self, random):
        super().__init__(gym.make("Reacher-v5"))
        angle, distance = random.uniform(-np.pi, np.pi), random.uniform(0.1, 0.2)
        self.target, self.shown = distance * np.array([np.cos(angle), np.sin(angle)]), [0, 1, 2, 3, 6, 7]
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (6,), np.float64)

    def reset(self, **options):
        (observation, info), core = self.env.reset(**options), self.unwrapped
        core.set_state(np.r_[core.data.qpos[:2], self.target], core.data.qvel)
        return observation[self.shown], info

    def step(self, action):
        observation, *rest = self.env.step(action)
        return observation[self.shown], *rest


def negated(env, random):
    return gym.wrappers.TransformReward(env, lambda reward: -reward)


def scrambled(env, random):
    """Each number of the observation stands in another's place."""
    shift, space = random.integers(1, env.observation_space.shape[0]), env.observation_space
    return gym.wrappers.TransformObservation(env, lambda x: np.roll(x, shift), space)


def noisy(env, random):
    return gym.wrappers.TransformObservation(env, lambda x: x + random.normal(0, [0.02, 0.0015]), None)


def unchanged(env, random):
    return env


@dataclass(frozen=True)
class Family:
    make: Callable
    best: Callable
    source_steps: int = 20_000
    sources: int = 5
    tasks: int = 5  # new ones for each library
    source_keywords: dict = field(default_factory=dict)
    source_change: Callable = unchanged
    task_change: Callable = unchanged


car = Family(physics("MountainCar-v0", 0.15, "force", "gravity"), searched(optima.mountain_car), 30_000)
acrobot = Family(
    physics("Acrobot-v1", 0.25, "LINK_MASS_1", "LINK_MASS_2", "LINK_LENGTH_1"),
    searched(optima.acrobot),
)
pendulum = Family(physics("Pendulum-v1", 0.25, "m", "l", "g"), searched(optima.pendulum), 4000)
gridded = replace(pendulum, source_steps=20_000, source_keywords={"action_grid": 5})
landers = Family(lander, landing_rule)
cheetah = Family(robot("HalfCheetah-v5", 250), long_run(25_000), 15_000, 3)
FAMILIES = {
    "mountaincar": car,
    "acrobot": acrobot,
    "cartpole": Family(cart_pole, lambda *_: [500.0] * EPISODES),
    "pendulum": pendulum,
    "pendulum/tiles": gridded,
    "lander/tiles": landers,
    "lander": replace(landers, source_steps=80_000, sources=2, source_keywords={"learner": "neural"}),
    "reacher": Family(HiddenTarget, long_run(8000), 3000),
    "cheetah": cheetah,
    "hopper": Family(robot("Hopper-v5", 400), long_run(30_000), 25_000, 3),
    "mountaincar/moved goal": replace(
        car,
        task_change=lambda env, _: EndsWhen(env, lambda observation: observation[0] <= -1.1),
        best=searched(optima.mountain_car, won=lambda x, v: x <= -1.1),
    ),
    "mountaincar/permuted": replace(car, source_change=Permuted),
    "mountaincar/noisy": replace(car, source_change=noisy, task_change=noisy),
    "acrobot/scrambled": replace(acrobot, source_change=scrambled),
    "pendulum/negated": replace(pendulum, task_change=negated, best=searched(optima.pendulum, sign=-1.0)),
    "pendulum/scrambled": replace(pendulum, source_change=scrambled),
    # These were first run after the defaults were frozen.
    "battery": Family(battery, lambda env, _: played(env, env.unwrapped.rule)),
    "continuous car": Family(physics("MountainCarContinuous-v0", 0.25, "power"), long_run(5000), 10_000, 3),
    "double pendulum": Family(robot("InvertedDoublePendulum-v5", 200), lambda *_: [200 * 9.36], 10_000, 3),
}
