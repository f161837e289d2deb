"""The neural learner: its speed and final policies from scratch, and beside tiles.

    python benchmarks/neural.py [scratch tiles prototypes memory] [--seeds 5] [--only Pendulum-v1 ...]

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
    parser.add_argument("parts", nargs="*", default=["scratch", "tiles"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", nargs="+", default=[*STEPS, *BESIDE_TILES])
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
    for name in filter(options.only.__contains__, STEPS) if "scratch" in options.parts else ():
        final_policies(name, STEPS[name], "neural", seeds)
    for name in filter(options.only.__contains__, BESIDE_TILES) if "tiles" in options.parts else ():
        for learner in "neural", "sarsa":
            final_policies(name, 30_000, learner, seeds)
    for name in filter(options.only.__contains__, list(STEPS)[:3]) if "prototypes" in options.parts else ():
        prototypes(name, seeds)
    if "memory" in options.parts:
        memory()
