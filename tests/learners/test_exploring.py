"""Reward structures on which simple optimism explores too much, or too little."""

import gymnasium as gym
import numpy as np
import pytest
from small_envs import Scripted

import wellworn as ww

SIDE = 7


class Grid(gym.Env):
    """From corner to corner, with free steps. A `key` pays 0.5 once, and only then does the goal pay."""

    action_space = gym.spaces.Discrete(4)

    def __init__(self, prize=1.0, key=None, pits=(), noise=0.0, blurred=False):
        self.prize, self.key, self.pits, self.noise, self.blurred = prize, key, pits, noise, blurred
        box, cells = gym.spaces.Box(-1, SIDE, (2,), float), gym.spaces.MultiDiscrete([SIDE, SIDE, 2])
        self.observation_space = box if blurred else cells

    def _seen(self):
        return (
            self.cell + self.np_random.uniform(-0.3, 0.3, 2)
            if self.blurred
            else np.r_[self.cell, self.has_key]
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.has_key, self.time = np.zeros(2, int), self.key is None, 0
        return self._seen(), {}

    def step(self, action):
        self.cell = np.clip(self.cell + np.array([(1, 0), (0, 1), (-1, 0), (0, -1)][action]), 0, SIDE - 1)
        found, fell = tuple(self.cell) == self.key and not self.has_key, tuple(self.cell) in self.pits
        self.has_key, self.time = self.has_key or found, self.time + 1
        won = self.has_key and self.cell.min() == SIDE - 1
        reward = self.prize * won + 0.5 * found - fell + self.np_random.normal(0, self.noise)
        return self._seen(), reward, won or fell, self.time == 60, {"is_success": won}


def success_rate(env, last, seeds=range(4), **arguments):
    return np.mean([ww.learn(env, seed=seed, **arguments).episodes["success"][-last:] for seed in seeds])


def test_a_bonus_that_is_paid_once_is_not_hoped_for_for_ever():
    assert success_rate(Grid(key=(0, 5)), 50, episodes=100) > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_lucky_rewards_do_not_mislead_the_final_policy(seed):
    run = ww.learn(Grid(noise=0.1), episodes=300, seed=seed)
    assert ww.evaluate(run.policy, Grid(), 1).success_rate == 1


def test_tiles_find_the_goal_when_the_first_reward_is_a_pit():
    assert success_rate(Grid(pits=[(2, 2)], blurred=True), 20, steps=10_000) > 0.8


def test_a_larger_prize_in_the_library_does_no_harm():
    library = ww.Library()
    library.add(ww.learn(Grid(prize=100), steps=2500, seed=9))
    assert success_rate(Grid(), 60, episodes=60, library=library) > 0.85


def test_without_a_discount_the_policy_still_heads_for_the_goal():
    assert ww.learn(Grid(), episodes=100, gamma=1, seed=0).episodes["steps"][-1] == 2 * (SIDE - 1)


@pytest.mark.parametrize("seed", range(4))
def test_a_small_prize_nearby_does_not_end_the_search(seed):
    def chain(state, action):
        return (0, 2.0, False) if action else (min(state + 1, 4), 10.0 * (state == 4), False)

    assert ww.learn(Scripted(chain, 5, 2, limit=100), steps=10_000, seed=seed).episodes["return"][-1] == 960


@pytest.mark.parametrize("seed", range(4))
def test_riverswim_is_swum(seed):
    random = np.random.default_rng(seed)

    def river(state, right):
        if not right:
            return max(state - 1, 0), 0.005 * (state == 0), False
        after = min(max(state + random.choice([-1, 0, 1], p=[0.05, 0.6, 0.35]), 0), 5)
        return after, float(state == after == 5), False

    policy = ww.learn(Scripted(river, 6, 2, limit=200), steps=30_000, seed=seed).policy
    assert [policy(state) for state in range(6)] == [1] * 6


def test_a_large_prize_at_the_far_end_is_preferred():
    def corridor(state, right):
        after = state + (1 if right else -1)
        return after, {-1: 10.0, 10: 100.0}.get(after, -1.0), after in (-1, 10)

    env = gym.wrappers.TransformObservation(Scripted(corridor, 12, 2, limit=100), lambda x: x + 1, None)
    assert ww.learn(env, steps=2000, seed=0).episodes["return"][-1] == 91


def test_tiles_claim_no_value_that_the_rewards_rule_out():
    run = ww.learn(gym.make("MountainCar-v0"), steps=3000, seed=0)
    states = np.random.default_rng(0).uniform([-1.2, -0.07], [0.6, 0.07], (500, 2))
    assert run.policy.values(states).max() <= 0


def test_bits_that_never_recur_get_a_learner_that_generalises():
    class Bits(gym.Env):
        observation_space, action_space = gym.spaces.MultiBinary(60), gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.bits = self.np_random.integers(2, size=60, dtype=np.int8)
            return self.bits, {}

        def step(self, action):
            return self.bits, float(action == self.bits[7]), True, False, {}

    run = ww.learn(Bits(), steps=5000, seed=0)
    assert run.representation == "tiles"
    assert ww.evaluate(run.policy, Bits(), 200, seed=1).mean > 0.95


@pytest.mark.parametrize("factor", [10, 30, np.array([1, 17])])
def test_bounds_that_are_far_too_wide_do_not_stop_learning(factor):
    env = gym.make("MountainCar-v0")
    space = gym.spaces.Box(
        env.observation_space.low * factor, env.observation_space.high * factor, dtype=float
    )
    env = gym.wrappers.TransformObservation(env, lambda x: x, space)
    assert np.mean([ww.learn(env, steps=40_000, seed=x).episodes["return"][-30:] for x in range(3)]) > -160
