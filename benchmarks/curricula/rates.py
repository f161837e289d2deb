"""What imitating costs beside MiniGrid's own steps, and what a tree costs beside scikit-learn's.

python -m benchmarks.curricula.rates
"""

import math
import time

from sklearn.ensemble import ExtraTreesClassifier

import wellworn as ww
from wellworn.rng import new_state

from .cases import minigrid

STEPS, TREES, REPEATS = 10_000, 16, 3  # the quickest repeat counts


def timed(function, *arguments, **keywords):
    started = time.process_time()
    return function(*arguments, **keywords), time.process_time() - started


def replay(env, actions):
    env.reset(seed=0)
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()


library = ww.Library()
library.add(ww.learn(minigrid("DoorKey-5x5-v0")(0), steps=4000, seed=0))  # which also compiles
for name, earlier in ("DoorKey-5x5-v0", None), ("DoorKey-16x16-v0", library):
    env = minigrid(name)(0)
    learning = alone = math.inf
    for _ in range(REPEATS):
        run, seconds = timed(ww.learn, env, steps=STEPS, library=earlier, seed=0)
        learning, alone = min(learning, seconds), min(alone, timed(replay, env, run.transitions.actions)[1])
    print(f"{name}: {STEPS / learning:,.0f} steps a second while learning, {STEPS / alone:,.0f} alone")
lessons = run.training.learner.guide.own
_, ours = timed(lessons.trees, 7, new_state(0), TREES)
_, theirs = timed(
    ExtraTreesClassifier(TREES, max_features=24, bootstrap=True).fit, lessons.inputs, lessons.actions
)
print(f"{TREES} trees on {len(lessons):,} steps: {1000 * ours:.0f} ms, scikit-learn's {1000 * theirs:.0f} ms")
