"""What the copy of a controller earns, and what it is worth to a run on networks with other physics.

    python benchmarks/imported_networks.py [SEEDS]

It needs the mujoco and box2d extras.
"""

import sys

import gymnasium as gym
import numpy as np
from gymnasium.envs.box2d.lunar_lander import heuristic

import wellworn as ww
from wellworn.families.recipes import Recipe

FIRST_SEED, STEPS, EVALUATED = 100, 10_000, 10


def pd(gains):
    return lambda observation: np.clip([observation @ gains], -3, 3)


def landing(name):
    core = gym.make(name).unwrapped
    return name, lambda observation: heuristic(core, observation), {"gravity": -11.0}


CONTROLLERS = {
    "a PD controller": ("InvertedPendulum-v5", pd([0.5, 10, 0.8, 1.2]), {"mass_scale": 1.2}),
    "a poor P controller": ("InvertedPendulum-v5", pd([0, 3, 0, 0]), {"mass_scale": 1.2}),
    "the discrete heuristic": landing("LunarLander-v3"),
    "the continuous heuristic": landing("LunarLanderContinuous-v3"),
}


def returns(run, env):
    """While learning, where an episode weighs its length, and of the final policy."""
    learning = np.average(run.episodes["return"], weights=run.episodes["steps"])
    return learning, ww.evaluate(run.policy, env, EVALUATED, seed=0).mean


if __name__ == "__main__":
    seeds = range(FIRST_SEED, FIRST_SEED + int(sys.argv[1] if sys.argv[1:] else 2))
    for label, (name, controller, physics) in CONTROLLERS.items():
        library, env = ww.Library(), Recipe(name, attributes=physics)()
        about = library.add_policy(controller, gym.make(name), seed=FIRST_SEED).about
        print(
            f"{name}, {label}: earns {about['original_return']:.0f}, and its copy {about['copy_return']:.0f}"
        )
        for method in "auto", "scratch":
            keywords = {"library": library, "method": method, "learner": "neural", "steps": STEPS}
            learning, final = np.mean(
                [returns(ww.learn(env, seed=x, **keywords), env) for x in seeds], axis=0
            )
            print(f"    {method}: {learning:.0f} while learning, and {final:.0f} afterwards", flush=True)
