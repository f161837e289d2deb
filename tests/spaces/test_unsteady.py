"""Spaces that settle late, statistics that keep moving, and generators that no seed reaches."""

import gymnasium as gym
import numpy as np
import pytest
from experiments.toys import Levers, play
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TransformReward
from small_envs import driven

import wellworn as ww
from wellworn.families.recipes import FixedReset


class Configured(Levers):
    """As highway-env after `configure`: it declares three levers, and each reset makes the true spaces."""

    def __init__(self, levers=6):
        super().__init__()
        self.levers = levers

    def reset(self, *, seed=None, options=None):
        self.action_space = gym.spaces.Discrete((options or {}).get("levers", self.levers))
        self.observation_space = gym.spaces.Discrete(2)
        return super().reset(seed=seed)

    def step(self, action):
        assert action in self.action_space
        return super().step(action)


@pytest.mark.parametrize("levers", [2, 6])
def test_spaces_are_read_after_the_first_reset(levers):
    best, library, options = 5 * (levers - 1), ww.Library(), {"levers": levers}
    policy = library.add(ww.learn(Configured(4), episodes=30, seed=0, reset_options=options)).policy
    assert ww.evaluate(policy, Configured(4), 1, reset_options=options).mean == best
    assert library.add_policy(policy, Configured(levers), episodes=2).about["copy_return"] == best
    assert len(library.groups) == 1
    assert ww.learn(Configured(levers), episodes=2, library=library, method="last").sources


def test_a_learner_in_a_comparison_gets_the_settled_spaces():
    def train(env, steps, seed, earlier):
        last = env.action_space.n - 1
        play(env, steps, lambda _: last)
        return lambda _: last

    found = ww.compare([Configured(), Configured()], train=train, steps=10, seeds=1, jobs=1)
    assert {x for life in found.results.lifetimes.values() for x in life[0].arrays["return"]} == {25}


def test_spaces_that_were_taken_too_early_or_keep_changing_are_refused():
    env, growing = Configured(), Configured()
    agent = ww.Agent(env.observation_space, env.action_space, env=env)
    for entrance in (
        lambda: driven(agent, env, 1),
        ww.SkillWrapper(Configured(), ww.Library()).reset,
        lambda: ww.learn(growing, callback=lambda _: setattr(growing, "levers", 7), episodes=2),
    ):
        with pytest.raises(ww.WellwornError, match=r"changed from Discrete\(\d\) to .* reset the env once"):
            entrance()


def cart(wrapper):
    return TransformReward(wrapper(gym.make("CartPole-v1")), float)


@pytest.mark.parametrize("wrapper", [NormalizeObservation, NormalizeReward])
def test_running_statistics_are_refused_wherever_they_would_mislead(wrapper):
    env, library = cart(wrapper), ww.Library()
    run = ww.learn(env, steps=50, seed=0)
    for entrance in (
        lambda: library.add(run),
        lambda: ww.learn(env, library=library),
        lambda: ww.Agent(env.observation_space, env.action_space, env=env, library=library),
        lambda: ww.evaluate(run.policy, cart(wrapper)),
        lambda: library.add_policy(lambda _: 0, env),
        lambda: ww.compare([cart(wrapper), cart(wrapper)], steps=10, jobs=1),
    ):
        with pytest.raises(ww.WellwornError, match=f"{wrapper.__name__} .* update_running_mean = False"):
            entrance()
    env.set_wrapper_attr("update_running_mean", False)
    kept = library.add(run).policy
    assert ww.evaluate(kept, env, 2, seed=0).mean == ww.evaluate(run.policy, env, 2, seed=0).mean


def test_skills_and_a_users_learner_refuse_the_statistics_that_concern_them():
    with pytest.raises(ww.WellwornError, match="NormalizeObservation"):
        ww.SkillWrapper(cart(NormalizeObservation), ww.Library())
    with pytest.raises(ww.WellwornError, match=r"NormalizeReward .* inside train"):
        ww.compare([cart(NormalizeReward)] * 2, train=lambda *_: None, steps=10, jobs=1)


class OwnNoise(Levers):
    def __init__(self, source):
        super().__init__(noise=1.0)
        self.random = np.random.default_rng() if source == "own" else np.random

    def draw(self):
        return self.random.normal()


@pytest.mark.parametrize("source", ["own", "global"])
def test_two_policies_meet_the_same_noise_though_the_env_ignores_its_seed(source):
    env = OwnNoise(source)
    worse, better, other = (
        ww.evaluate(lambda _, x=x: x, env, 4, seed) for x, seed in [(0, 0), (1, 0), (0, 1)]
    )
    assert better.returns - worse.returns == pytest.approx([5] * 4)
    assert len({*worse.returns, *other.returns}) == 8
    about = ww.Library().add_policy(lambda _: 2, env, episodes=3).about
    assert about["copy_return"] == about["original_return"]


def test_a_fixed_reset_leaves_noise_in_a_generator_that_the_reset_seeds():
    class Reseeding(OwnNoise):  # as MinAtar does
        def reset(self, *, seed=None, options=None):
            self.random = np.random.RandomState(seed)
            return super().reset(seed=seed)

    assert len(set(ww.evaluate(lambda _: 0, FixedReset(Reseeding("own"), 3), 4, seed=0).returns)) == 4
