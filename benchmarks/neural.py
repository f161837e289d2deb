"""The neural learner: its speed and final policies from scratch, beside tiles, and its fine-tuning.

    python benchmarks/neural.py [scratch tiles tuning prototypes memory] [--seeds 5] [--only Pendulum-v1 ...]

It needs the mujoco and box2d extras. The defaults were chosen on seeds below 100, and these start at 100.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

import wellworn as ww

FIRST_SEED, EVALUATED = 100, 10
STEPS = {
    "Pendulum-v1": 4_000,
    "InvertedPendulum-v5": 15_000,
    "MountainCarContinuous-v0": 30_000,
    "wellworn/Battery-v0": 30_000,
    "LunarLander-v3": 100_000,
    "LunarLanderContinuous-v3": 100_000,
    "Hopper-v5": 100_000,
    "HalfCheetah-v5": 100_000,
}
BESIDE_TILES = "Pendulum-v1", "InvertedPendulum-v5", "MountainCarContinuous-v0", "Reacher-v5"


def final_policies(name, steps, learner, seeds):
    ww.learn(gym.make(name), steps=500, learner=learner, seed=0)  # compiling is not timed
    returns, seconds = [], 0.0
    for seed in seeds:
        env, started = gym.make(name), time.process_time()
        run = ww.learn(env, steps=steps, learner=learner, seed=seed)
        seconds += time.process_time() - started
        returns.append(ww.evaluate(run.policy, env, EVALUATED, seed=seed).mean)
    each = ", ".join(f"{x:.1f}" for x in returns)
    speed = steps * len(seeds) / seconds
    print(f"{name}, {steps:,} steps, {learner}: {np.mean(returns):.1f} ({each}); {speed:,.0f} a CPU-second")


def pendulum(random):
    env = gym.make("Pendulum-v1")
    core, (mass, length, gravity) = env.unwrapped, random.uniform(0.7, 1.3, 3)
    core.m, core.l, core.g = mass, length, 10 * gravity
    return env


def fine_tuning(seeds):
    """Three sources of 4,000 steps, and then a new task's first 10 episodes, or 30 with negated rewards."""
    earned = {}
    for seed in seeds:
        random, library = np.random.default_rng(seed), ww.Library()
        for number in range(3):
            library.add(ww.learn(pendulum(random), steps=4_000, seed=1000 * seed + number))
        related = pendulum(random)
        negated = gym.wrappers.TransformReward(related, lambda reward: -reward)
        for name, env, episodes in ("related", related, 10), ("negated", negated, 30):
            for method in "scratch", "last", "auto":
                run = ww.learn(env, episodes=episodes, library=library, method=method, seed=seed)
                earned.setdefault((name, method), []).append(run.episodes["return"].mean())
    for (name, method), returns in earned.items():
        error = np.std(returns, ddof=1) / np.sqrt(len(returns))
        print(f"Pendulum, {name}, {method}: {np.mean(returns):.0f} an episode (standard error {error:.0f})")


def prototypes(name, seeds):
    for seed in seeds:
        policy = ww.abstract(ww.learn(gym.make(name), steps=STEPS[name], seed=seed))
        print(f"{name}, {STEPS[name]:,} steps: {policy.headline}. {policy.check}", flush=True)


def memory(name="HalfCheetah-v5", steps=1_000_000):
    """The size of a stored task after a tenth of the steps, and the process's peak after each tenth."""
    env = gym.make(name)
    run = ww.learn(env, steps=steps // 10, seed=FIRST_SEED)
    with tempfile.TemporaryDirectory() as folder:
        with ww.Library(Path(folder, "one.ww")) as library:
            library.add(run)
        print(
            f"{name}, {run.steps:,} steps: a file of {library.path.stat().st_size / 1e6:.2f} MB", flush=True
        )
    while True:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts in kibibytes
        print(f"{name}, {run.steps:,} steps: a peak of {peak / 1e6:.0f} MB", flush=True)
        if run.steps >= steps:
            break
        run = ww.learn(env, resume=run, steps=steps // 10)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["scratch", "tiles", "tuning"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", nargs="+", default=[*STEPS, *BESIDE_TILES])
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
    for name in filter(options.only.__contains__, STEPS) if "scratch" in options.parts else ():
        final_policies(name, STEPS[name], "neural", seeds)
    for name in filter(options.only.__contains__, BESIDE_TILES) if "tiles" in options.parts else ():
        for learner in "neural", "sarsa":
            final_policies(name, 30_000, learner, seeds)
    if "tuning" in options.parts:
        fine_tuning(seeds)
    for name in filter(options.only.__contains__, list(STEPS)[:3]) if "prototypes" in options.parts else ():
        prototypes(name, seeds)
    if "memory" in options.parts:
        memory()
