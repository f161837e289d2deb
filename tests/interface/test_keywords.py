"""`until`, `callback`, `sources` and `reset_options`, and the run that an error carries."""

import signal
import subprocess
import sys

import gymnasium as gym
import pytest
from stepping import Watched, assert_same, small_room

import wellworn as ww


@pytest.mark.parametrize(("name", "target"), [("Taxi-v4", 6), ("MountainCar-v0", -150), ("CartPole-v1", 100)])
def test_until_stops_with_a_policy_that_earns_it_and_counts_every_step(name, target):
    env = Watched(gym.make(name))
    run = ww.learn(env, until=target, steps=300_000, seed=0)
    assert len(env.actions) == run.steps == run.episodes["steps"].sum() < 150_000
    assert ww.evaluate(run.policy, env, 50, seed=1).high >= target


def test_until_judges_the_greedy_policy_and_not_the_exploring_one():
    run = ww.learn(small_room(), until=4, steps=50_000, learner="q", epsilon=0.5, seed=0)
    assert run.steps < 50_000
    assert ww.evaluate(run.policy, small_room(), 1).mean == 4


def test_a_return_out_of_reach_uses_exactly_the_budget():
    assert ww.learn(small_room(), until=100, steps=3000, seed=0).steps == 3000
    assert len(ww.learn(small_room(), until=4, episodes=7, seed=0).episodes) == 7


@pytest.mark.parametrize("make", [small_room, lambda: gym.make("Taxi-v4")], ids=["compiled", "python"])
def test_a_callback_sees_each_episode_and_only_false_stops(make):
    seen = []
    watched = ww.learn(make(), episodes=6, seed=0, callback=lambda agent: seen.append(len(agent.episodes)))
    assert seen == [1, 2, 3, 4, 5, 6]
    assert_same(watched, ww.learn(make(), episodes=6, seed=0))
    assert_same(ww.learn(make(), episodes=50, seed=0, callback=lambda x: x.episodes.size < 6), watched)


def test_a_stopped_run_can_be_resumed():
    env = small_room()
    stopped = ww.learn(env, episodes=50, seed=0, callback=lambda agent: len(agent.episodes) < 5)
    assert_same(ww.learn(env, resume=stopped, episodes=7), ww.learn(env, episodes=12, seed=0))


@pytest.fixture(scope="module")
def library():
    library = ww.Library()
    for name, goal in {"near": (0, 4), "far": (2, 5), "below": (2, 2)}.items():
        library.add(ww.learn(small_room(goal=goal), episodes=30, seed=0), name)
    return library


@pytest.mark.parametrize(
    "method", ["auto", "last", "mean", "max", "prq", "lvq", "pooled", "ilpss", "ilpss-paper"]
)
def test_only_the_named_sources_are_drawn_on(library, method):
    run = ww.learn(small_room(), library=library, method=method, sources=["far"], episodes=5, seed=0)
    assert {*run.sources, *(skill.source for skill in run.skills)} == {"far"}


def test_no_sources_is_learning_from_scratch(library):
    run = ww.learn(small_room(), library=library, sources=[], episodes=5, seed=0)
    assert_same(run, ww.learn(small_room(), episodes=5, seed=0))


def test_reset_options_reach_every_reset():
    env, options = Watched(gym.make("MountainCar-v0")), {"low": 0.45, "high": 0.46}
    run = ww.learn(env, episodes=4, reset_options=options, seed=0)
    assert [given for _, given in env.resets] == [options] * len(env.resets)
    assert run.transitions.states[0, 0] > 0.44


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"until": "high"}, "until='high'"),
        ({"until": float("nan")}, "until=nan"),
        ({"callback": 3}, "callback=3"),
        ({"reset_options": 3}, "reset_options=3"),
        ({"sources": ["nera"]}, "Did you mean 'near'"),
        ({"sources": ["near"], "library": None}, "library"),
    ],
)
def test_bad_keywords_are_refused_before_any_step(library, keywords, message):
    env = Watched(small_room())
    with pytest.raises(ww.WellwornError, match=message) as caught:
        ww.learn(env, **{"library": library, "episodes": 1, **keywords})
    assert (env.actions, caught.value.run) == ([], None)


@pytest.mark.parametrize("name", ["Taxi-v4", "MountainCar-v0"])
@pytest.mark.parametrize("kind", [ConnectionError, TypeError, KeyboardInterrupt])
def test_an_error_comes_through_with_the_run_so_far(name, kind):
    error = kind("the simulator went away")
    env = Watched(gym.make(name), fails_at=701, error=error)
    with pytest.raises(kind) as caught:
        ww.learn(env, steps=5000, seed=0)
    assert caught.value is error
    assert_same(error.run, ww.learn(gym.make(name), steps=700, seed=0))
    assert ww.Library().add(error.run).about["steps"] == 700
    resets = len(env.resets)
    assert ww.learn(env, resume=error.run, steps=1).steps == 701
    assert len(env.resets) == resets + 1, "the env's state is unknown after a fault"


INTERRUPTED = '''
import os, signal, sys, threading, gymnasium as gym, wellworn as ww
signal.signal(signal.SIGINT, signal.default_int_handler)

class Alarm(ww.Method):
    """Has another thread send the signal, so that it arrives anywhere in the loop, compiled or not."""

    def choose_sources(self, shelf, problem, random):
        return shelf.latest()

    def start(self, learner, sources, problem):
        return ww.Review(step=1000)

    def review(self, learner, problem):
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
        return ww.Review()

env, library = gym.make(sys.argv[1]), ww.Library()
library.add(ww.learn(env, steps=100, seed=0))
try:
    ww.learn(env, library=library, method=Alarm(), steps=10**12, seed=0)
except KeyboardInterrupt as error:
    assert error.run.steps >= error.run.episodes["steps"].sum()
    assert ww.learn(env, resume=error.run, steps=100).steps == error.run.steps + 100
    ww.Library("kept.ww").add(error.run, "partial")
    raise
'''


@pytest.mark.parametrize("name", ["Taxi-v4", "wellworn/Rooms-v0"])
def test_ctrl_c_carries_the_run_so_far(name, tmp_path):
    child = subprocess.run([sys.executable, "-c", INTERRUPTED, name], cwd=tmp_path, timeout=300, check=False)
    assert child.returncode == -signal.SIGINT
    assert ww.Library(tmp_path / "kept.ww").task("partial").about["steps"] >= 1000
