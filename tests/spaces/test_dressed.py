"""One small task, dressed in spaces that hold the same thing, is learnt as well in each."""

from functools import cache
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

import wellworn as ww
from wellworn.core.rollouts import play, reader_of

SIDE, GOAL, EPISODES = 6, (5, 4), 40


def bits(row, column):
    return np.eye(SIDE)[[row, column]]


# Each has a space, and what it shows of a cell.
VIEWS = {
    "cells": (MultiDiscrete([SIDE, SIDE]), lambda *cell: np.array(cell)),
    "numbered from -7": (Discrete(SIDE**2, start=-7), lambda row, column: SIDE * row + column - 7),
    "integer Box": (Box(0, SIDE - 1, (2,), np.uint8), lambda *cell: np.array(cell, np.uint8)),
    "endless integer Box": (Box(0, np.inf, (2,), np.int64), lambda *cell: np.array(cell)),
    "MultiBinary": (MultiBinary([2, SIDE]), lambda *cell: bits(*cell).astype(np.int8)),
    "boolean Box": (Box(0, 1, (2, SIDE), bool), lambda *cell: bits(*cell).astype(bool)),
    "loose Box": (Box(-1e6, 1e6, (2,)), lambda *cell: np.float32(cell)),
    "false bounds": (Box(0, 1, (2,)), lambda *cell: np.float32(cell) * 1000 - 50),
    "still sensors": (Box(-np.inf, np.inf, (5,)), lambda *cell: np.float32([0, *cell, 9.81, -1e9])),
    "nested": (
        Dict(row=Discrete(SIDE), rest=Tuple([Box(0, SIDE, (), int), Box(3, 3, (1,))])),
        lambda row, column: {"row": row, "rest": (np.array(column), np.float32([3]))},
    ),
}
# Each has a space, and the move from 0 to 3 that an action stands for.
CONTROLS = {
    "moves": (Discrete(4), int),
    "numbered from -2": (Discrete(4, start=-2), lambda x: x + 2),
    "integer Box": (Box(1, 4, (1,), np.int32), lambda x: x[0] - 1),
    "scalar Box": (Box(0, 3, (), np.uint8), int),
    "boolean Box": (Box(0, 1, (2,), bool), lambda x: 2 * x[0] + x[1]),
    "MultiBinary": (MultiBinary(2), lambda x: 2 * x[0] + x[1]),
    "Tuple": (Tuple([Discrete(2), Box(0, 1, (1,), int)]), lambda x: 2 * x[0] + x[1][0]),
    "Dict": (
        Dict(axis=Discrete(2), way=Tuple([MultiDiscrete([2, 1])])),
        lambda x: 2 * x["axis"] + x["way"][0][0],
    ),
}


class Yard(gym.Env):
    """Each step costs 1, from a random cell of the first row to the goal."""

    def __init__(self, view, control):
        (self.observation_space, self.show), (self.action_space, self.read) = VIEWS[view], CONTROLS[control]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.time = [0, int(self.np_random.integers(SIDE))], 0
        return self.show(*self.cell), {}

    def step(self, action):
        assert action in self.action_space
        axis, way = divmod(int(self.read(action)), 2)
        self.cell[axis] = min(max(self.cell[axis] + 2 * way - 1, 0), SIDE - 1)
        self.time += 1
        there = tuple(self.cell) == GOAL
        return self.show(*self.cell), -1.0, there, self.time == 60, {"is_success": there}


def outcome(view, control, seed):
    """Steps from scratch, steps with the stored run, and what its stored policy earns."""
    env, library = Yard(view, control), ww.Library()
    first = ww.learn(env, episodes=EPISODES, seed=seed)
    earned = ww.evaluate(library.add(first).policy, env, 6, seed).mean
    return first.steps, ww.learn(env, episodes=EPISODES, library=library, seed=seed).steps, earned


plain = cache(lambda seed: outcome("cells", "moves", seed))
DRESSES = [pair for pair in product(VIEWS, CONTROLS) if pair != ("cells", "moves")]
# Every view and every control, and then some pairs by lot.
CHOSEN = [
    *zip(VIEWS, [*CONTROLS, *CONTROLS][1:], strict=False),
    *(DRESSES[x] for x in np.random.default_rng(0).permutation(len(DRESSES))[:6]),
]


@pytest.mark.parametrize(("seed", "dress"), list(enumerate(CHOSEN)), ids=str)
def test_learning_and_transfer_are_no_worse_in_any_dress(seed, dress):
    (alone, helped, earned), usual = outcome(*dress, seed), plain(seed)
    assert alone <= 1.1 * usual[0]
    assert helped <= 1.1 * usual[1] < alone
    assert earned == usual[2]


@pytest.mark.parametrize("control", ["Tuple", "Dict"])
def test_actions_with_parts_pass_through_imports_and_skills(control):
    env, library = Yard("cells", control), ww.Library()
    policy = ww.learn(env, episodes=EPISODES, seed=0).policy
    log = [play(reader_of(env), policy, 60, seed) for seed in range(20)]
    best = ww.evaluate(policy, env, 5, seed=0).mean
    for task in library.add_policy(lambda x: policy(x), env, episodes=8), library.add_episodes(log, env=env):
        assert ww.evaluate(task.policy, env, 5, seed=0).mean == best
    wrapped = ww.SkillWrapper(env, library)
    assert ww.learn(wrapped, episodes=5, seed=0).episodes["success"].any()


def test_a_box_of_booleans_is_learnt_exactly_as_bits_are_though_its_states_seldom_recur():
    def steps(space):
        env, random = Yard("cells", "moves"), np.random.default_rng(0)
        env.observation_space = space
        env.show = lambda *cell: np.append(bits(*cell), random.integers(2, size=8)).astype(space.dtype)
        return ww.learn(env, steps=2000, seed=0).episodes["steps"].tolist()

    assert steps(Box(0, 1, (20,), bool)) == steps(MultiBinary(20))


def test_every_whole_number_of_a_box_is_sent_and_an_endless_one_is_refused():
    env, sent = Yard("cells", "moves"), set()
    env.action_space, env.read = Box(0, 6, (1,), int), lambda x: sent.add(int(x[0])) or 0
    ww.learn(env, steps=300, seed=0)
    assert sent == set(range(7))
    env.action_space = Box(0, np.inf, (1,), np.int64)
    with pytest.raises(ww.WellwornError, match="unbounded"):
        ww.learn(env)
