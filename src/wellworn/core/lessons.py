"""What to do where: the examples that successes give, in the features of the task in hand."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from wellworn.arrays import Array, Floats, Ints, sampled
from wellworn.core.experience import Columns, Transitions
from wellworn.core.labels import stakes
from wellworn.core.solution import Solution
from wellworn.policies.forest import UNKNOWN, inputs_of
from wellworn.policies.table import TablePolicy
from wellworn.skills.forest import Forest, grow_trees
from wellworn.spaces.actions import Actions
from wellworn.spaces.features import Features
from wellworn.spaces.sharing import shared_columns

TREES = 16
CELLS = 32  # along a real number's range in an episode. Two states in one cell count as the same
BLANKED = 5  # one example in so many hides its previous action, so that a forest can also do without
TIE = 1e-3  # of a table's best value
MOST_ROWS = 4000
MOST_ACTIONS = 64  # since each node of a forest has a chance for every action


@dataclass(frozen=True, eq=False)
class Lessons(Columns):
    inputs: Floats  # (n, features + 1), as `inputs_of` gives them
    actions: Ints

    def trees(self, actions: int, random: Array, count: int = TREES) -> list[Forest]:
        return grow_trees(count, self.inputs, self.actions, actions, random)


def erase_loops(states: Floats) -> Ints:
    """The steps that remain of an episode when, from each state, it goes on from that state's last visit."""
    low, span, whole = states.min(axis=0), np.ptp(states, axis=0), (states == states.round()).all(axis=0)
    cells = np.where(whole, states, np.floor((states - low) / np.where(span > 0, span, 1) * CELLS)) + 0.0
    keys = [cell.tobytes() for cell in cells]
    last, kept = {key: step for step, key in enumerate(keys)}, [-1]
    while kept[-1] + 1 < len(keys):
        kept.append(last[keys[kept[-1] + 1]])
    return np.array(kept[1:], np.int64)


def split_episodes(steps: Transitions) -> list[Transitions]:
    starts = np.flatnonzero(np.diff(steps.episodes, prepend=-2))
    return [steps[start:stop] for start, stop in pairwise([*starts, len(steps)])]


def erased_episodes(steps: Transitions) -> list[Transitions]:
    return [episode[erase_loops(episode.states)] for episode in split_episodes(steps)]


def lessons_along(path: Transitions, features: Features, actions: Actions) -> Lessons:
    """From one erased episode."""
    taken = actions.indices(path.actions)
    previous = np.append(UNKNOWN, taken[:-1])
    previous[path.episodes[0] % BLANKED :: BLANKED] = UNKNOWN
    return Lessons(inputs_of(features(path.states), previous), taken)


def traced_lessons(solution: Solution, features: Features) -> Lessons:
    """From an earlier task's successes, in these features. Those that it did not have are 0."""
    policy = solution.policy
    paths = erased_episodes(solution.traces[policy.features.places(solution.traces.states)])
    nothing = Lessons(inputs_of(np.empty((0, len(policy.features.names)))), np.empty(0, np.int64))
    lessons = Lessons.joined([nothing, *(lessons_along(x, policy.features, policy.actions) for x in paths)])
    return _translated(lessons, policy.features, features)


def best_lessons(solution: Solution, features: Features) -> Lessons:
    """The same, but a table gives every best action of every row, which its successes alone do not show."""
    policy = solution.policy
    if not isinstance(policy, TablePolicy):
        return traced_lessons(solution, features)
    states = sampled(solution.states, MOST_ROWS)
    gaps = stakes(solution, states)
    states = states[(gaps > 1e-9 * gaps.max()) & policy.features.places(states)]
    rows, actions = np.nonzero(policy.best_actions(states, TIE))
    return _translated(Lessons(inputs_of(policy.features(states)[rows]), actions), policy.features, features)


def fatal_steps(solution: Solution, features: Features) -> tuple[Lessons, Array]:
    """Some of an earlier task's steps, with flags for those that ended an episode in failure."""
    policy = solution.policy
    steps = solution.samples[policy.features.places(solution.samples.states)]
    successes = np.flatnonzero(solution.episodes["success"])
    fatal = steps.terminated & (steps.rewards <= 0) & ~np.isin(steps.episodes, successes)
    taken = Lessons(inputs_of(policy.features(steps.states)), policy.actions.indices(steps.actions))
    return _translated(taken, policy.features, features), fatal


def _translated(lessons: Lessons, theirs: Features, ours: Features) -> Lessons:
    here, there = shared_columns(ours, theirs)
    points = np.zeros((len(lessons), len(ours.names)))
    points[:, here] = lessons.inputs[:, there]
    return replace(lessons, inputs=np.c_[points, lessons.inputs[:, -1]])
