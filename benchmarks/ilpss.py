"""ILPSS, as published and repaired: what it costs as tasks pile up, and what it gains over scratch.

Run it with `growth` or `regret` for one part. Regret is the return lost against the optimal policy in the
rooms, and against the best 20 episodes of any arm elsewhere. No task here was used to choose the defaults.
"""

import sys
import time
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import gymnasium as gym
import numpy as np

import wellworn as ww
from wellworn.cli.demo_rooms import best_return
from wellworn.comparison.analysis import intervals
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.transfer.ilpss import Ilpss

FIRST_TASK, SOURCES = 1000, 3


def rooms(vary, task):
    return gym.make("wellworn/Rooms-v0", task=task, vary=vary)


def car(task, reverse=False):
    env, random = gym.make("MountainCar-v0"), np.random.default_rng(task)
    env.unwrapped.force *= random.uniform(0.85, 1.3)
    env.unwrapped.gravity *= random.uniform(0.85, 1.1)
    return gym.wrappers.TransformAction(env, lambda action: 2 - action, env.action_space) if reverse else env


doors, goals = partial(rooms, "dynamics"), partial(rooms, "goal")
# A name, the sources, the target, the learner, episodes a task, and the number of libraries
FAMILIES = [
    ("rooms, dynamics change", doors, doors, "sweeping", 200, 30),
    ("rooms, dynamics change", doors, doors, "q", 1000, 15),
    ("rooms, goal moves", goals, goals, "sweeping", 200, 30),
    ("rooms, goal moves", goals, goals, "q", 1000, 15),
    ("MountainCar, physics change", car, car, "sarsa", 100, 6),
    ("MountainCar, controls reversed", car, partial(car, reverse=True), "sarsa", 100, 6),
]


def random_policies(skills, actions, random):
    return [
        replace(x, fragment=replace(x.fragment, actions=random.integers(actions, size=len(x.fragment))))
        for x in skills
    ]


def repeated_actions(skills, actions, random):
    """In each region, one option for each action, which only repeats it."""
    return [
        replace(x, fragment=Prototypes(x.fragment.points[:, :1], [action], x.fragment.relevance))
        for x in skills
        for action in range(actions)
    ]


def values_only(skills, actions, random):
    """Empty regions leave only the state values that `ilpss` starts from."""
    return [replace(x, region=replace(x.region, bound=-1.0)) for x in skills]


CONTROLS = {"random policies": random_policies, "repeat action": repeated_actions, "values only": values_only}
ARMS = ("scratch", "ilpss-paper", "ilpss", *CONTROLS)


def returns_of(arm, env, library, seed, settings):
    control = nullcontext()
    if arm in CONTROLS:
        skills = CONTROLS[arm](library.skills, env.action_space.n, np.random.default_rng(seed))
        control, arm = patch.object(Ilpss, "find_skills", return_value=skills), "ilpss"
    with control:
        return ww.learn(env, library=library, method=arm, seed=seed, **settings).episodes["return"]


def regrets(source, target, seed, settings):
    first, library = FIRST_TASK + 10 * seed, ww.Library()
    for task in range(first, first + SOURCES):
        library.add(ww.learn(source(task), method="scratch", seed=task, **settings))
    env = target(first + SOURCES)
    returns = np.array([returns_of(arm, env, library, first + SOURCES, settings) for arm in ARMS])
    known = hasattr(env.unwrapped, "transition_model")
    best = best_return(env) if known else np.sort(returns, axis=None)[-20:].mean()
    return best - returns.mean(axis=1)


def shown(above, below):
    return "{:.2f} ({:.2f}-{:.2f})".format(*intervals.ratio(above, below))


def regret():
    print(f"Scratch's regret over each arm's, after {SOURCES} tasks learnt from scratch (95% intervals)\n")
    print("| family | learner |", " | ".join(ARMS[1:]), "|")
    for name, source, target, learner, episodes, seeds in FAMILIES:
        settings = {"learner": learner, "episodes": episodes}
        scratch, *arms = np.array([regrets(source, target, seed, settings) for seed in range(seeds)]).T
        print(f"| {name} | {learner} |", " | ".join(shown(scratch, arm) for arm in arms), "|", flush=True)


def lifetime(method, seed):
    """For each of 25 moving goals: seconds to learn, seconds to add, skills on offer, and goals reached."""
    library = ww.Library()
    for task in range(FIRST_TASK + 25 * seed, FIRST_TASK + 25 * (seed + 1)):
        env, started = goals(task), time.process_time()
        run = ww.learn(env, library=library, method=method, learner="q", steps=100_000, seed=task)
        learnt = time.process_time()
        library.add(run)
        added = time.process_time()
        yield (
            learnt - started,
            added - learnt,
            len(run.skills),
            run.episodes["success"].sum(),
        )


def growth(seeds=3):
    print(f"Lifetimes of 25 moving goals with q, 100,000 steps each ({seeds} seeds; median times)\n")
    print("| method | task | ms to learn | ms to add | skills on offer | goals reached, over scratch's |")
    list(lifetime("ilpss", seeds))  # compiles
    lives = {x: np.array([list(lifetime(x, seed)) for seed in range(seeds)]) for x in ARMS[:3]}
    for method in ARMS[1:3]:
        for task in 5, 25:
            near = slice(task - 3, task)
            learning, adding = 1000 * np.median(lives[method][:, near, :2], axis=(0, 1))
            skills = lives[method][:, task - 1, 2].mean()
            gain = lives[method][:, near, 3].mean() / lives["scratch"][:, near, 3].mean()
            figures = f"{learning:.0f} | {adding:.0f} | {skills:.0f} | {gain:.2f}"
            print(f"| {method} | {task - 2}-{task} | {figures} |")


if __name__ == "__main__":
    for part in growth, regret:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
            print()
