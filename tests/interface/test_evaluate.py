"""`ww.evaluate`, for our policies and anyone's."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from small_envs import Scripted
from stepping import Watched, small_room

import wellworn as ww


def pays_the_action(**keywords):
    return Scripted(lambda _, action: (0, action, False), actions=3, **{"limit": 4, **keywords})


def test_the_interval_is_students_and_a_seed_repeats_it():
    env = gym.make("CartPole-v1")
    found, again, other = (ww.evaluate(lambda x: int(x[2] > 0), env, seed=seed) for seed in (0, 0, 1))
    assert len(found.returns) == 20
    assert found.returns.tolist() == again.returns.tolist() != other.returns.tolist()
    expected = found.returns.mean(), *stats.ttest_1samp(found.returns, 0).confidence_interval()
    assert (found.mean, found.low, found.high) == pytest.approx(expected)
    assert (found.success_rate, found.cut) == (None, 0)


def test_two_policies_meet_the_same_starts():
    first, second = (Watched(gym.make("FrozenLake-v1")) for _ in range(2))
    ww.evaluate(lambda _: 0, first, 5, 7)
    ww.evaluate(lambda _: 1, second, 5, 7)
    assert first.resets == second.resets
    assert len(set(first.resets)) == 5


def test_it_reads_well_and_one_episode_bounds_nothing():
    policy = ww.learn(small_room(), episodes=30, seed=0).policy
    assert repr(ww.evaluate(policy, small_room(), 3)) == (
        "<Evaluation: Mean return 4 (95% interval: 4 to 4) over 3 episodes, "
        "mean length 7.0, 100% successful.>"
    )
    once = ww.evaluate(policy, small_room(), 1)
    assert (once.low, once.mean, once.high) == (-np.inf, 4, np.inf)
    assert "interval" not in str(once)


class Counter:
    """Has a memory, as a recurrent Stable-Baselines3 model does."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        assert deterministic
        return np.array(2 if state is None else 1), "later"


@pytest.mark.parametrize(
    ("policy", "earned"),
    [
        ([2].__getitem__, 8),
        (lambda observation: np.array([1]), 4),
        (lambda observation, *, info: len(info) + 1, 4),
        (SimpleNamespace(predict=lambda observation: 2), 8),
        (SimpleNamespace(predict=lambda observation, **keywords: (keywords["deterministic"], None)), 4),
        (Counter(), 5),
    ],
)
def test_any_callable_or_predictor_plays(policy, earned):
    env = pays_the_action()
    assert ww.evaluate(policy, env, 2).returns.tolist() == [earned] * 2
    assert {type(action) for _, action in env.taken} == {int}


@pytest.mark.parametrize("by_method", [False, True], ids=["info", "action_masks"])
def test_masks_reach_every_kind_of_policy(by_method):
    env = pays_the_action(mask=None if by_method else lambda _: [1, 1, 0])
    if by_method:
        env.action_masks = lambda: np.array([True, True, False])
    ours = ww.learn(pays_the_action(), episodes=20, seed=0).policy
    model = SimpleNamespace(predict=lambda _, action_masks=None: (np.flatnonzero(action_masks)[-1], None))
    for policy in ours, model, lambda _, info: np.flatnonzero(info["action_mask"])[-1]:
        assert ww.evaluate(policy, env, 2).mean == 4
    assert ww.evaluate(ours, pays_the_action(), 2).mean == 8


def test_an_env_that_never_ends_is_cut_and_that_is_said():
    assert ww.evaluate(lambda _: 1, pays_the_action(limit=None), 1).mean == 10_000
    found = ww.evaluate(lambda _: 1, pays_the_action(limit=None), 3, max_episode_steps=50)
    assert (found.mean, found.cut) == (50, 3)
    assert "3 did not end" in str(found)


def test_reset_options_reach_every_reset():
    near_the_top = {"low": 0.48, "high": 0.49}
    assert ww.evaluate(lambda _: 2, gym.make("MountainCar-v0"), 5, 0, reset_options=near_the_top).low > -20


def test_an_outside_policy_may_see_more_numbers_than_wellworn_could_learn_from():
    space = gym.spaces.Box(0, 1, (100, 100), float)
    env = gym.wrappers.TransformObservation(pays_the_action(), lambda _: np.ones(space.shape), space)
    assert ww.evaluate(lambda picture: int(picture.max()), env, 2).mean == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"policy": 3}, "3 is not a policy"),
        ({"policy": lambda _: 7}, "The action 7 is outside Discrete"),
        ({"policy": lambda _: 0.5}, "The action 0.5 is outside"),
        ({"policy": lambda _: None}, "The action None is outside"),
        ({"env": "Taxi-v4"}, "is not a Gymnasium env"),
        ({"env": Scripted(lambda *_: (0, np.nan, True))}, "has the return nan"),
        ({"episodes": 0}, "episodes=0"),
        ({"seed": -1}, "seed=-1"),
        ({"max_episode_steps": 0}, "max_episode_steps=0"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ww.WellwornError, match=message):
        ww.evaluate(**{"policy": lambda _: 0, "env": pays_the_action(), **arguments})


def test_a_run_or_a_policy_of_other_spaces_is_refused():
    run = ww.learn(gym.make("Taxi-v4"), episodes=1, seed=0)
    with pytest.raises(ww.WellwornError, match=r"Pass its \.policy"):
        ww.evaluate(run, run.env)
    with pytest.raises(ww.WellwornError, match=r"Discrete\(500\).*Discrete\(16\)"):
        ww.evaluate(run.policy, gym.make("FrozenLake-v1"))
