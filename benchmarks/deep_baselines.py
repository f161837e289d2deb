"""The neural learner beside Stable-Baselines3 and SBX, in CPU time on one thread.

    python benchmarks/deep_baselines.py [scores rate] [--seeds 2] [--cap 180] [--only Pendulum-v1]

`scores` is the time until the greedy policy earns a score, with each library's defaults. `rate` is the steps
a second on HalfCheetah, with our network size, batch and updates for all. It needs the mujoco extra, torch,
stable-baselines3 and sbx-rl, which are best kept in an environment of their own.
"""

import argparse
import os
import time
from copy import deepcopy

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"

import gymnasium as gym
import sbx
import stable_baselines3 as sb3
import torch

import wellworn as ww
from wellworn.learners.neural import learner, network

FIRST_SEED, EVALUATED = 100, 10
SCORES = {"Pendulum-v1": (-200, 500), "InvertedPendulum-v5": (1000, 1000)}  # and the steps between looks
WARM_STEPS, TIMED_STEPS = 1000, 3000


def ours(name, seed):
    """Gives a function that learns for more steps, and returns the policy and the count of all its steps."""
    env, run = gym.make(name), None

    def go_on(steps):
        nonlocal run
        run = ww.learn(env, steps=steps, resume=run) if run else ww.learn(env, steps=steps, seed=seed)
        return run.policy, run.steps

    return go_on


def theirs(algorithm, **settings):
    def start(name, seed):
        model = algorithm("MlpPolicy", gym.make(name), seed=seed, device="cpu", **deepcopy(settings))
        return lambda steps: (model.learn(steps, reset_num_timesteps=False), model.num_timesteps)

    return start


def time_to_score(start, name, seed, cap):
    """Evaluations are not timed. JAX's compiling is, since every process repeats it."""
    (score, spell), go_on, seconds = SCORES[name], start(name, seed), 0.0
    while seconds < cap:
        started = time.process_time()
        policy, steps = go_on(spell)
        seconds += time.process_time() - started
        if (earned := ww.evaluate(policy, gym.make(name), EVALUATED, seed=0).mean) >= score:
            return f"{seconds:.1f} s, {steps:,} steps"
    return f"not reached in {seconds:.0f} s and {steps:,} steps; it earns {earned:.0f}"


def scores(names, seeds, cap):
    arms = {"wellworn": ours, "SBX SAC": theirs(sbx.SAC), "Stable-Baselines3 SAC": theirs(sb3.SAC)}
    # On-policy learning is the quicker way to balance, but its defaults do not swing a pendulum up.
    on_policy = {"SBX PPO": theirs(sbx.PPO), "Stable-Baselines3 PPO": theirs(sb3.PPO)}
    for name in names:
        ours(name, 0)(WARM_STEPS)  # reads the compiled code from its cache
        for arm, start in (arms if name == "Pendulum-v1" else arms | on_policy).items():
            for seed in seeds:
                print(f"{name}, {arm}, seed {seed}: {time_to_score(start, name, seed, cap)}", flush=True)


def rate():
    alike = {
        "policy_kwargs": {"net_arch": [network.WIDTH] * 2},
        "batch_size": learner.BATCH,
        "train_freq": learner.ROUND,
        "gradient_steps": learner.ROUND,
    }
    arms = {
        "wellworn": ours,
        "SBX SAC": theirs(sbx.SAC, policy_delay=2, **alike),
        "Stable-Baselines3 TD3": theirs(sb3.TD3, **alike),  # its SAC cannot update the actor half as often
    }
    for arm, start in arms.items():
        go_on = start("HalfCheetah-v5", FIRST_SEED)
        go_on(WARM_STEPS)
        started = time.process_time()
        steps = go_on(TIMED_STEPS)[1] - WARM_STEPS
        print(
            f"HalfCheetah-v5, {arm}: {steps / (time.process_time() - started):,.0f} steps a CPU-second",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["scores", "rate"])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--cap", type=float, default=180, help="CPU-seconds for one run")
    parser.add_argument("--only", nargs="+", default=list(SCORES), choices=SCORES)
    options = parser.parse_args()
    torch.set_num_threads(1)
    if "rate" in options.parts:
        rate()
    if "scores" in options.parts:
        scores(options.only, range(FIRST_SEED, FIRST_SEED + options.seeds), options.cap)
