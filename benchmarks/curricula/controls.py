"""Policies that never learn, which show what learning adds."""

import numpy as np

import wellworn as ww
from wellworn.core.lessons import Lessons, traced_lessons
from wellworn.policies.forest import ForestPolicy
from wellworn.rng import new_state
from wellworn.skills.forest import Forest
from wellworn.skills.prototypes.examples import Examples
from wellworn.skills.prototypes.grlvq import pool_prototypes

PROTOTYPES = 64


def repeating(library, env, seed):
    """Hold a random action for a log-uniform 1 to 32 steps."""
    random, held = np.random.default_rng(seed), []

    def policy(_):
        if not held:
            held.extend([random.integers(env.action_space.n)] * round(32 ** random.random()))
        return held.pop()

    return policy


def _lessons(library, env):
    blank = ww.learn(env, steps=1, seed=0).policy
    parts = [traced_lessons(task.solution, blank.features) for task in library.tasks]
    return Lessons.joined(parts), blank.features, blank.actions


def cloned(library, env, seed):
    """One forest for all the sources' loop-erased successes."""
    lessons, features, actions = _lessons(library, env)
    return ForestPolicy(features, actions, Forest.of(lessons.trees(actions.n, new_state(seed))))


def cloned_by_prototypes(library, env, seed):
    """The same, with each action's share at the nearest GRLVQ prototype in place of the forest's chance."""
    lessons, features, actions = _lessons(library, env)
    examples = Examples(lessons.inputs, np.eye(actions.n, dtype=bool)[lessons.actions])
    prototypes, shares = pool_prototypes(examples, PROTOTYPES, seed=seed)
    return ForestPolicy(features, actions, lambda inputs: shares[prototypes.winners(inputs)])


CONTROLS = {"repeats": repeating, "clone": cloned, "prototypes": cloned_by_prototypes}
