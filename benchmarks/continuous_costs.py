"""What the model of a family costs: over a default run, as a library grows, and beside tiles on soccer.

python benchmarks/continuous_costs.py [speed growth soccer] [--only acrobot ...] [--cache FOLDER]
"""

import argparse
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from continuous import library_for, task_for
from continuous_families import FAMILIES

import wellworn as ww

SEED = 100


def timed(work, *arguments, **keywords):
    started = time.process_time()
    return work(*arguments, **keywords), time.process_time() - started


def speed(options):
    for name in options.only:
        library = library_for(name, SEED, "auto", options.cache)
        run, seconds = timed(ww.learn, env := task_for(name, SEED), library=library, seed=SEED)
        late, frozen = run.episodes["return"][-20:].mean(), ww.evaluate(run.policy, env, 20).mean
        print(f"{name}: {run.steps / seconds:,.0f} steps a CPU-second; late {late:.1f}, frozen {frozen:.1f}")


def growth(options):
    """A library of MountainCars, in which 20 tasks recur."""
    random, library = np.random.default_rng(SEED), ww.Library()
    runs = [ww.learn(FAMILIES["mountaincar"].make(random), steps=10_000, seed=seed) for seed in range(20)]
    adding = []
    for size in range(1, 101):
        adding.append(timed(library.add, runs[size % 20])[1])
        if size in (20, 100):
            _, seconds = timed(
                ww.learn, task_for("mountaincar", SEED), library=library, steps=2000, seed=SEED
            )
            print(f"{size} tasks: add {np.median(adding[-5:]):.3f} s; 2,000 steps {seconds:.1f} s")


def soccer(options):
    """The first 100 episodes against team 4, after 3,000 against each of the others."""
    teams, earned = [gym.make("wellworn/SoccerDrill-v0", task=task) for task in range(4)], {}
    for seed in range(SEED, SEED + 10):
        library = ww.Library()
        for team in range(3):
            library.add(ww.learn(teams[team], episodes=3000, seed=10 * seed + team))
        for arm, given in ("scratch", None), ("auto", library):
            returns = ww.learn(teams[3], episodes=3000, library=given, seed=seed).episodes["return"]
            earned.setdefault(arm, []).append([returns[:100].mean(), returns[-500:].mean()])
        if seed < SEED + 5:
            run = ww.learn(teams[3], episodes=100, library=library, learner="neural", seed=seed)
            earned.setdefault("auto on networks", []).append([run.episodes["return"].mean()])
    for arm, rows in earned.items():
        errors = np.std(rows, axis=0, ddof=1) / len(rows) ** 0.5
        print(f"{arm}: first 100 and last 500 {np.mean(rows, axis=0).round(3)}, errors {errors.round(3)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, growth, soccer)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--only", nargs="+", default=["mountaincar", "acrobot", "cartpole", "pendulum"])
    parser.add_argument("--cache", type=Path, default=Path("continuous-sources"))
    options = parser.parse_args()
    options.cache.mkdir(exist_ok=True)
    for part in options.parts:
        parts[part](options)
