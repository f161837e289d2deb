"""Imports with real states or actions: the copy still works, and a run on networks starts from it."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box

import wellworn as ww
from wellworn.learners.neural.guiding import Guide


def pole():
    pytest.importorskip("mujoco")
    return gym.make("InvertedPendulum-v5", max_episode_steps=200)


def balance(observation):
    return np.clip([observation @ [0.5, 10, 0.8, 1.2]], -3, 3)


def earned(policy, env, episodes=5):
    return ww.evaluate(policy, env, episodes, seed=7).mean


@pytest.fixture(scope="module")
def poles(tmp_path_factory):
    with ww.Library(tmp_path_factory.mktemp("imports") / "poles.ww") as library:
        library.add_policy(balance, pole(), "pd", episodes=5)
        library.add_policy(lambda x: [3.0], pole(), "shove", episodes=5)
    return ww.Library(library.path, readonly=True)


def test_a_pd_controller_still_balances_and_both_returns_are_stated(poles):
    task = poles.task("pd")
    assert earned(task.policy, pole()) == earned(balance, pole()) == 200
    assert (task.about["original_return"], task.about["copy_return"]) == (200, 200)
    assert "the original earns 200 an episode, and the stored copy 200" in task.about["notes"][0]


@pytest.mark.parametrize("method", ["auto", "last"])
def test_it_gives_a_heavier_pole_a_head_start(poles, method):
    env = pole()
    env.unwrapped.model.body("pole").mass *= 1.2
    run = ww.learn(env, library=poles, sources=["pd"], method=method, steps=1000, seed=0)
    assert (run.learner, run.sources) == ("neural", {"pd": 1.0})
    assert run.episodes["return"].mean() > 100  # scratch earns under 10
    assert earned(ww.Library().add(run).policy, env, 2) == 200


@pytest.mark.parametrize("method", ["auto", "last"])
def test_a_failing_controller_has_its_return_stated_and_changes_nothing(poles, method):
    stated = poles.task("shove").about["original_return"]
    assert stated == pytest.approx(earned(lambda x: [3.0], pole()), abs=0.5)
    run = ww.learn(pole(), library=poles, sources=["shove"], method=method, steps=500, seed=0)
    assert run.episodes.tolist() == ww.learn(pole(), steps=500, seed=0).episodes.tolist()


@pytest.mark.parametrize("continuous", [False, True])
def test_the_landers_heuristic_still_lands(continuous):
    pytest.importorskip("Box2D")
    from gymnasium.envs.box2d.lunar_lander import heuristic

    env = gym.make("LunarLander-v3", continuous=continuous)
    original = lambda x: heuristic(env.unwrapped, x)  # noqa: E731
    task = ww.Library().add_policy(original, env, episodes=12)
    assert task.about["copy_return"] >= 0.95 * task.about["original_return"]
    assert earned(task.policy, env, 10) >= 0.95 * earned(original, env, 10) > 190


class Mirror(gym.Env):
    """One step, which pays for repeating the observation."""

    def __init__(self, width):
        self.observation_space, self.action_space = Box(-1, 1, (1,)), Box(-1, 1, (width,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.np_random.uniform(-0.9, 0.9, 1).astype(np.float32)
        return self.seen, {}

    def step(self, action):
        return self.seen, 1 - float(np.abs(action - self.seen).mean()), True, False, {}


@pytest.mark.parametrize("width", [1, 9])
def test_policies_logs_and_own_learners_keep_actions_that_no_grid_has(width):
    def repeat(observation):
        return np.repeat(observation, width)

    class Own:
        respond, policy = staticmethod(lambda step: repeat(step.observation)), staticmethod(lambda: repeat)

    env, library = Mirror(width), ww.Library()
    log = [([[x], [x]], [repeat(x)], [1.0]) for x in np.linspace(-0.9, 0.9, 50)]
    library.add_policy(repeat, env)
    library.add_episodes(log, env=env)
    library.add(ww.learn(env, learner=Own(), steps=50, seed=0))
    for task in library.tasks:
        assert task.policy([0.27]) == pytest.approx(repeat(0.27), abs=0.05)


def test_a_mediocre_import_is_outgrown():
    env, library = Mirror(1), ww.Library()
    library.add_policy(lambda x: x / 3, env)
    run = ww.learn(env, library=library, steps=1500, seed=0)
    assert run.sources
    assert earned(run.policy, env, 50) > 0.95  # the import earns 0.7


def test_a_guide_yields_to_good_episodes_and_comes_back_after_bad_ones():
    guide, shares = Guide(None), []
    for value in [100] * 5 + [10, 100, 300, 300, 100]:
        guide.count_episode(value)
        shares.append(guide.share)
    assert shares == [1, 1, 0.9, 0.8, 0.7, 0.9, 0.8, 0.3, 0.05, 0]
    for _ in range(5):
        assert not guide.outgrown
        guide.count_episode(100)
    assert guide.outgrown


def test_an_import_does_not_displace_tiles_that_were_learnt():
    env, library = gym.make("MountainCar-v0"), ww.Library()
    library.add_policy(lambda x: 2 * (x[1] >= 0), env, episodes=3)
    assert ww.learn(env, library=library, steps=10, seed=0).learner == "neural"
    library.add(ww.learn(env, steps=10, representation="tiles", seed=0))
    assert ww.learn(env, library=library, steps=10, seed=0).representation == "tiles"
