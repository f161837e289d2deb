"""Abstraction, adaptation and transfer on random camera mazes, end to end through `ww.learn`.

Run it whole, or name parts: python benchmarks/lvq.py abstraction adaptation transfer controller
Settings were chosen on layouts below 4000. The figures come from layouts 5000 and up.
"""

import sys
from functools import cache
from pathlib import Path
from time import process_time
from unittest.mock import patch

import gymnasium as gym
import numpy as np
from sklearn.tree import DecisionTreeClassifier

import wellworn as ww
from wellworn.abstraction import adapt_by_reward
from wellworn.reproductions.lvq_maze.scoring import maze_env, maze_of
from wellworn.transfer import lvq

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from maze_scores import Mirrored, greedy_actions, regret

LAYOUTS, TARGETS, TUNING = range(5000, 5100), range(5200, 5240), range(100, 110)
SOURCE_STEPS, CRITIC_STEPS, EPISODES, WINDOW = 5000, 20_000, 1000, 20
BUDGETS = (200 * 1.25 ** np.arange(25)).astype(int).tolist()
maze_env = cache(maze_env)


@cache
def source(task, mirrored=False):
    env = Mirrored(maze_env(task)) if mirrored else maze_env(task)
    return ww.learn(env, steps=SOURCE_STEPS, method="scratch", seed=task)


def library_of(runs):
    library = ww.Library()
    for run in runs:
        library.add(run)
    return library


def true_steps(policy, task):
    """From each start of the real maze, which the policy's own check never saw."""
    maze = maze_of(maze_env(task))
    return maze.policy_steps(np.array([policy(seen) for seen in maze.observations]))


def spread(numbers):
    return f"median {np.median(numbers):.4g}, most {np.max(numbers):.4g}"


def abstraction():
    ww.abstract(source(0))  # compile first
    sizes, seconds, harmed, exceptions = {}, [], 0, 0
    for task in LAYOUTS:
        run, began = source(task), process_time()
        policy = ww.abstract(run)
        seconds.append(process_time() - began)
        harmed += (true_steps(policy, task) > true_steps(run.policy, task)).sum()
        exceptions += len(policy.exceptions)
        tree = DecisionTreeClassifier(random_state=0).fit(maze_of(run.env).observations, greedy_actions(run))
        for name, size in {
            "ww.abstract": len(policy),
            "real states": len(ww.abstract(run, real_states=True)),
            "as published": len(ww.abstract(run, method="lvq-paper")),
            "decision tree": tree.get_n_leaves(),
        }.items():
            sizes.setdefault(name, []).append(size)
    print(f"Abstraction on {len(LAYOUTS)} layouts")
    for name, counts in sizes.items():
        print(f"  size, {name}: {spread(counts)}")
    print(f"  starts lost or lengthened {harmed}; exceptions {exceptions}; seconds {spread(seconds)}")


def adaptation():
    def repaired(old, task):
        library = library_of([old])
        critic = ww.learn(maze_env(task), steps=CRITIC_STEPS, library=library, method="lvq", seed=task)
        return ww.abstract(critic, start=ww.abstract(old))

    def published(old, task):
        start = ww.abstract(old, method="lvq-paper")
        return adapt_by_reward(start, maze_env(task), episodes=5000, seed=task).policy

    print("Adaptation from the layout before")
    for adapt, layouts in (repaired, LAYOUTS), (published, LAYOUTS[:10]):
        policies = {task: adapt(source(task - 1), task) for task in layouts}
        ratios = np.array(
            [
                np.minimum(true_steps(policy, task), 500).sum() / maze_of(maze_env(task)).optimal_steps.sum()
                for task, policy in policies.items()
            ]
        )
        print(
            f"  {adapt.__name__}, {len(layouts)} layouts: steps over optimal {spread(ratios)}, within 1.05x "
            f"on {(ratios <= 1.05).mean():.0%}; prototypes {spread(list(map(len, policies.values())))}"
        )


class TreeCells:
    """A tree's leaves in place of the prototypes' cells. All else in the prior stays the same."""

    def __init__(self, examples, count):
        tree = DecisionTreeClassifier(max_leaf_nodes=count, random_state=0)
        self.tree = tree.fit(examples.X, examples.accepted, examples.weights).tree_
        self.leaves = np.flatnonzero(self.tree.children_left < 0)

    def __len__(self):
        return len(self.leaves)

    def winners(self, points):
        return np.searchsorted(self.leaves, self.tree.apply(points.astype(np.float32)))


def tree_prior(*arguments, fit=lvq.pooled_prototypes):
    with patch.object(lvq, "pool_prototypes", lambda examples, count: (TreeCells(examples, count), None)):
        return fit(*arguments)


def preferences_only(*arguments, fit=lvq.pooled_prototypes):
    prior = fit(*arguments)
    prior.slopes[:], prior.levels[:] = 0, prior.top
    return prior


def measure(task, frozen, **settings):
    """Regret in 50 and in all episodes, steps until it acts well, whether it did, and steps until the
    frozen greedy policy is good."""
    run = ww.learn(maze_env(task), episodes=EPISODES, seed=task, **settings)
    wasted, steps = regret(run), run.episodes["steps"]
    good = np.convolve(steps - 1.2 * (steps - wasted), np.ones(WINDOW), "valid") <= 0
    acting = steps[: WINDOW + good.argmax()].sum() if good.any() else steps.sum()
    return (
        wasted[:50].sum(),
        wasted.sum(),
        acting,
        good.any(),
        frozen_steps(task, settings) if frozen else np.nan,
    )


def frozen_steps(task, settings):
    maze = maze_of(maze_env(task))
    for budget in BUDGETS:
        steps = maze.policy_steps(
            greedy_actions(ww.learn(maze_env(task), steps=budget, seed=task, **settings))
        )
        if (steps <= 1.1 * maze.optimal_steps + 2).mean() >= 0.9:
            break
    return budget


def helped(settings, count, fit=lvq.pooled_prototypes, mirrored=False, frozen=False):
    """Four sets of sources, each serving a quarter of the targets. A set's prior is fitted once."""
    rows = []
    for group in range(4):
        library = library_of(source(6000 + 10 * group + x, mirrored) for x in range(count))
        prior = fit([task.solution for task in library.tasks], library.spaces[0])
        # Only prototypes can serve the frozen policy as a fallback.
        finish = lvq.Lvq.finish if frozen else lambda *_: None
        with (
            patch.object(lvq, "pooled_prototypes", return_value=prior),
            patch.object(lvq.Lvq, "finish", finish),
        ):
            rows += [measure(x, frozen, library=library, method="lvq", **settings) for x in TARGETS[group::4]]
    return np.mean(rows, axis=0)


def tuned(learner):
    grid = [
        {"learner": learner, "epsilon": epsilon, "initial_value": value}
        for epsilon in (0.0, 0.05)
        for value in (None, -3, -6, -10)
    ]
    return min(grid, key=lambda x: sum(measure(task, False, method="scratch", **x)[2] for task in TUNING))


def transfer():
    for learner in "sweeping", "q":
        settings = tuned(learner)
        scratch = np.mean([measure(x, True, method="scratch", **settings) for x in TARGETS], axis=0)
        print(f"Transfer to {len(TARGETS)} layouts with {settings}: means, and scratch over each")
        print(
            f"  {'':<30}" + "".join(f"{x:>17}" for x in ("regret, 50", "regret, 1000", "acts well", "frozen"))
        )
        arms = {
            "scratch": scratch,
            **{f"lvq, {n} sources": helped(settings, n, frozen=n in (2, 10)) for n in (1, 2, 5, 10)},
            **{f"tree, {n} sources": helped(settings, n, tree_prior) for n in (2, 10)},
            "preferences only, 10 sources": helped(settings, 10, preferences_only),
            "wrong prior, 5 sources": helped(settings, 5, mirrored=True),
        }
        for name, row in arms.items():
            cells = (
                "" if np.isnan(row[x]) else f"{row[x]:,.0f} ({scratch[x] / row[x]:.2f}x)"
                for x in (0, 1, 2, 4)
            )
            print(f"  {name:<30}" + "".join(f"{cell:>17}" for cell in cells) + f"   acted well: {row[3]:.0%}")


def controller():
    def rock(observation):
        return 2 if observation[1] >= 0 else 0

    env = gym.make("MountainCar-v0")
    backwards = gym.wrappers.TransformAction(env, lambda action: 2 - action, env.action_space)
    print("MountainCar from a one-line controller: mean steps an episode over 50 episodes, 10 seeds")
    library = ww.Library()
    library.add_policy(rock, env)
    for name, target in ("as it is", env), ("controls reversed", backwards):
        for method in "scratch", "lvq":
            runs = [
                ww.learn(target, episodes=50, library=library, method=method, seed=x) for x in range(20, 30)
            ]
            print(f"  {name}, {method}: {np.mean([run.steps for run in runs]) / 50:.0f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (abstraction, adaptation, transfer, controller)}
    for name in sys.argv[1:] or parts:
        parts[name]()
