"""What an imported controller, or a log of it, is worth to each method; and what a bad one costs.

Each seed makes its own source and its own target physics. A ratio above 1 beats scratch.
"""

import sys

import gymnasium as gym
import numpy as np

import wellworn as ww
from wellworn.comparison.analysis import intervals
from wellworn.core.rollouts import play, reader_of

METHODS, EPISODES, RECORDED = ("auto", "ilpss", "lvq"), 10, 20


def car(random=None):
    env = gym.make("MountainCar-v0", max_episode_steps=1000)
    if random:
        env.unwrapped.force *= random.uniform(0.8, 1.2)
        env.unwrapped.gravity *= random.uniform(0.8, 1.2)
    return env


def pendulum(random=None):
    return gym.make("Pendulum-v1", g=random.uniform(8, 12) if random else 10.0)


def rock(observation):
    return 2 if observation[1] >= 0 else 0


def swing_up(observation):
    cosine, sine, speed = observation
    if cosine > 0.85:
        return np.clip(-10 * sine - 2 * speed, -2, 2)
    return 2.0 if speed * (15 * (1 - cosine) - speed**2 / 2) >= 0 else -2.0


def recorded(library, policy, env, seed):
    episodes = [
        play(reader_of(env), lambda x, _: policy(x), 1000, RECORDED * seed + index)
        for index in range(RECORDED)
    ]
    library.add_episodes(episodes, action_space=env.action_space)


def played(library, policy, env, seed, **options):
    library.add_policy(policy, env, seed=seed, **options)


def vouched_for(library, policy, env, seed):
    """Its owner wrongly calls every episode a success."""
    played(library, policy, env, seed, success=lambda episode: True)


def sources(random):
    mirrored = gym.wrappers.TransformAction(car(), lambda action: 2 - action, gym.spaces.Discrete(3))
    return {
        "MountainCar, controller": (car, played, rock, car()),
        "MountainCar, 20 episodes of it": (car, recorded, rock, car()),
        "MountainCar, from reversed controls": (car, played, lambda x: 2 - rock(x), mirrored),
        "MountainCar, reversed controller": (car, played, lambda x: 2 - rock(x), car()),
        "MountainCar, random": (car, played, lambda _: random.integers(3), car()),
        "MountainCar, reversed, called a success": (car, vouched_for, lambda x: 2 - rock(x), car()),
        "Pendulum, swing-up controller": (pendulum, played, swing_up, pendulum()),
        "Pendulum, constant torque": (pendulum, played, lambda _: 1.0, pendulum()),
        "Pendulum, 20 episodes of it": (pendulum, recorded, lambda _: [1.0], pendulum()),
    }


def costs(name, seed):
    """The negated return of the first episodes, for scratch and then for each method."""
    random, library = np.random.default_rng(seed), ww.Library()
    family, add, policy, source = sources(random)[name]
    target = family(random)
    add(library, policy, source, seed)
    return [
        -ww.learn(target, episodes=EPISODES, library=library, method=method, learner="sarsa", seed=seed)
        .episodes["return"]
        .mean()
        for method in ("scratch", *METHODS)
    ]


def main(seeds):
    print(f"Cost an episode over the first {EPISODES}, scratch / method. {len(seeds)} seeds, 95% intervals.")
    print(f"{'source':<40}{'scratch':>8}" + "".join(f"{method:>22}" for method in METHODS))
    for name in sources(None):
        scratch, *others = np.array([costs(name, seed) for seed in seeds]).T
        cells = ("{:.2f} ({:.2f} to {:.2f})".format(*intervals.ratio(scratch, other)) for other in others)
        print(f"{name:<40}{scratch.mean():>8.0f}" + "".join(f"{cell:>22}" for cell in cells), flush=True)


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or range(12))
