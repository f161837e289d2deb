"""Going on from a run, or from a library's task."""

import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from stepping import assert_same, drive, small_room

import wellworn as ww

ENVS = {
    "table": lambda: gym.make("Taxi-v4", is_rainy=True),
    "tiles": lambda: gym.make("MountainCar-v0"),
    "real actions": lambda: gym.make("Pendulum-v1"),
    "compiled": lambda: gym.make("wellworn/Rooms-v0", slip=0.2),
    "compiled table": lambda: ww.compile_table(gym.make("Taxi-v4")),
}


def in_parts(env, unit, first, second, **keywords):
    return ww.learn(env, resume=ww.learn(env, seed=0, **{unit: first}, **keywords), **{unit: second})


@pytest.mark.parametrize("kind", ENVS)
def test_five_episodes_and_then_seven_are_the_run_of_twelve(kind):
    assert_same(in_parts(ENVS[kind](), "episodes", 5, 7), ww.learn(ENVS[kind](), episodes=12, seed=0))


@pytest.mark.parametrize("kind", ENVS)
def test_an_episode_that_a_budget_of_steps_cut_short_counts_as_steps_and_gets_no_row(kind):
    env = ENVS[kind]()
    first = ww.learn(env, episodes=2, seed=0)
    run = ww.learn(env, resume=ww.learn(env, resume=first, steps=1), episodes=3)
    assert run.episodes["return"][:2].tolist() == first.episodes["return"].tolist()
    assert (len(run.episodes), run.steps) == (5, run.episodes["steps"].sum() + 1)


@pytest.mark.parametrize("learner", ["q", "sarsa"])
def test_a_run_keeps_its_settings(learner):
    keywords = {"learner": learner, "gamma": 0.9, "epsilon": 0.5, "epsilon_decay": 0.1}
    whole = ww.learn(ENVS["table"](), episodes=12, seed=0, **keywords)
    assert_same(in_parts(ENVS["table"](), "episodes", 5, 7, **keywords), whole)


@pytest.mark.parametrize("kind", ["table", "tiles", "compiled"])
@pytest.mark.parametrize(
    "method", ["auto", "ilpss", "ilpss-paper", "lvq", "lvq-paper", "mean", "prq", "pooled"]
)
def test_it_is_exact_with_a_library_too(kind, method):
    library = ww.Library()
    library.add(ww.learn(ENVS[kind](), episodes=60, seed=1))
    whole = ww.learn(ENVS[kind](), episodes=12, seed=0, library=library, method=method)
    parts = in_parts(ENVS[kind](), "episodes", 5, 7, library=library, method=method)
    assert_same(parts, whole)
    assert parts.sources == whole.sources


def test_the_earlier_run_stays_as_it_was_and_can_be_resumed_again():
    env = small_room()
    first = ww.learn(env, episodes=2, seed=0, learner="q")
    once, twice = (ww.learn(env, resume=first, episodes=7) for _ in range(2))
    assert_same(first, ww.learn(small_room(), episodes=2, seed=0, learner="q"))
    assert_same(once, twice)


def test_an_agent_and_learn_go_on_from_each_other():
    env = gym.make("Taxi-v4")
    agent = ww.Agent(env.observation_space, env.action_space, resume=ww.learn(env, episodes=3, seed=0))
    run = ww.learn(env, resume=drive(agent, env, 4).run(), episodes=5)
    assert_same(run, ww.learn(env, episodes=12, seed=0))


@pytest.mark.parametrize("kind", ["table", "tiles", "compiled"])
def test_a_pickled_run_acts_alike_and_goes_on_alike(kind):
    run = ww.learn(ENVS[kind](), episodes=5, seed=0)
    copy = pickle.loads(pickle.dumps(run))
    assert_same(copy, run)
    assert copy.summary() == run.summary()
    assert_same(ww.learn(copy.env, resume=copy, episodes=7), ww.learn(run.env, resume=run, episodes=7))


GO_ON = """
import sys, gymnasium as gym, wellworn as ww
with ww.Library("kept.ww") as library:
    run = ww.learn(gym.make(sys.argv[1]), resume=library.task("first"), episodes=20, seed=1)
    library.add(run, "first", replace=True)
"""


@pytest.mark.parametrize(("name", "least"), [("Taxi-v4", 0), ("MountainCar-v0", -170)])
def test_a_stored_agent_goes_on_in_another_process(name, least, tmp_path):
    env = gym.make(name)
    agent = drive(ww.Agent(env.observation_space, env.action_space, seed=0), env, 250, seed=0)
    with ww.Library(tmp_path / "kept.ww") as library:
        library.add(agent.run(), "first")
    subprocess.run([sys.executable, "-c", GO_ON, name], cwd=tmp_path, check=True)
    with ww.Library(tmp_path / "kept.ww") as library:
        [task] = library.tasks
        assert task.episodes["return"][:250].tolist() == agent.episodes["return"].tolist()
        assert (len(task.episodes), task.about["steps"]) == (270, task.episodes["steps"].sum())
        assert task.episodes["return"][250:].mean() > least > task.episodes["return"][:20].mean()


def test_a_task_keeps_its_discount():
    library, env = ww.Library(), small_room()
    task = library.add(ww.learn(env, episodes=20, gamma=0.8, seed=0))
    run, start = ww.learn(env, resume=task, episodes=1, seed=0), env.reset()[0]
    assert run.gamma == 0.8
    assert np.max(run.values(start)) == pytest.approx(np.max(task.values(start)), rel=0.01)


@pytest.mark.parametrize("stored", [False, True], ids=["run", "task"])
def test_other_spaces_are_refused_and_nothing_is_lost(stored):
    env = gym.make("Taxi-v4")
    run = ww.learn(env, episodes=5, seed=0)
    earlier = ww.Library().add(run) if stored else run
    with pytest.raises(ww.WellwornError, match=r"Discrete\(500\).*Discrete\(16\)"):
        ww.learn(gym.make("FrozenLake-v1"), resume=earlier, episodes=1)
    assert_same(ww.learn(env, resume=run, episodes=7), ww.learn(env, episodes=12, seed=0))


@pytest.mark.parametrize(
    "setting", [{"gamma": 0.5}, {"learner": "sarsa"}, {"method": "ilpss"}, {"alpha": 0.3}]
)
def test_a_setting_that_conflicts_is_refused(setting):
    env = small_room()
    run = ww.learn(env, episodes=2, seed=0, gamma=0.9)
    with pytest.raises(ww.WellwornError, match=next(iter(setting))):
        ww.learn(env, resume=run, episodes=1, **setting)
    assert len(ww.learn(env, resume=run, episodes=1, gamma=0.9).episodes) == 3


def test_only_a_run_or_a_task_can_be_resumed():
    with pytest.raises(ww.WellwornError, match="resume='first'"):
        ww.learn(small_room(), resume="first", episodes=1)


def test_a_pickled_run_goes_on_as_the_original_does():
    library = ww.Library()
    library.add(ww.learn(gym.make("MountainCar-v0"), episodes=100, seed=0))
    run = ww.learn(gym.make("MountainCar-v0"), library=library, episodes=40, seed=1, representation="linear")
    twin = pickle.loads(pickle.dumps(run))
    ours, theirs = (ww.learn(x.env, resume=x, episodes=60).episodes.tolist() for x in (run, twin))
    assert ours == theirs
