"""An agent in the user's own loop."""

import gymnasium as gym
import numpy as np
import pytest
from small_envs import Scripted
from stepping import Watched, assert_same, drive, small_room

import wellworn as ww


def agent_for(env, /, **keywords):
    return ww.Agent(env.observation_space, env.action_space, **{"seed": 0, **keywords})


@pytest.mark.parametrize(
    ("name", "steps", "least"), [("Taxi-v4", 20_000, 5), ("MountainCar-v0", 30_000, -170)]
)
def test_the_users_loop_learns_and_fills_a_library(name, steps, least):
    env, library = gym.make(name), ww.Library()
    agent = ww.Agent(env.observation_space, env.action_space, library=library, seed=0)
    observation, info = env.reset(seed=0)
    for _ in range(steps):
        observation, reward, terminated, truncated, info = env.step(agent.act(observation, info))
        agent.observe(observation, reward, terminated, truncated, info)
        if terminated or truncated:
            observation, info = env.reset()
    assert not library.tasks
    task = library.add(agent.run())
    assert agent.steps == task.about["steps"] == steps
    assert ww.evaluate(task.policy, env, seed=1).mean > least
    assert ww.learn(env, library=library, episodes=3, seed=0).sources == {task.name: 1.0}


@pytest.mark.parametrize("name", ["Taxi-v4", "MountainCar-v0", "Pendulum-v1"])
def test_it_takes_the_steps_that_learn_takes(name):
    learnt, stepped = Watched(gym.make(name)), Watched(gym.make(name))
    run = ww.learn(learnt, episodes=12, seed=3)
    agent = drive(agent_for(stepped, seed=3, env=stepped), stepped, 12, seed=learnt.resets[0][0])
    assert np.array_equal(stepped.actions, learnt.actions)
    assert_same(agent.run(), run)


@pytest.mark.parametrize("name", ["Taxi-v4", "MountainCar-v0"])
@pytest.mark.parametrize("method", ["scratch", "auto", "ilpss", "lvq", "prq"])
def test_taking_a_run_disturbs_neither_the_agent_nor_earlier_runs(name, method):
    env, library = gym.make(name), ww.Library()
    library.add(ww.learn(env, episodes=60, seed=1))
    calm = drive(agent_for(env, library=library, method=method), env, 6, seed=0)
    agent, taken = agent_for(env, library=library, method=method), []
    observation, info = env.reset(seed=0)
    while agent.steps < calm.steps:
        action = agent.act(observation, info)
        if agent.steps % 97 == 50:
            run = agent.run()
            taken.append((run, observation, run.values(observation), run.steps))
            agent.policy(observation)
        observation, *outcome, info = env.step(action)
        if agent.observe(observation, *outcome, info):
            observation, info = env.reset()
    assert_same(agent.run(), calm.run())
    assert taken
    for run, observation, values, steps in taken:
        assert np.array_equal(run.values(observation), values)
        assert run.steps == steps == len(run.transitions)


def test_observing_before_acting_is_refused_and_loses_nothing():
    env = gym.make("Taxi-v4")
    agent = agent_for(env)
    for episode in range(3):
        with pytest.raises(ww.WellwornError, match="act"):
            agent.observe(0, 1.0, False, False, {})
        drive(agent, env, 1, seed=None if episode else 0)
    assert_same(agent.run(), drive(agent_for(env), env, 3, seed=0).run())


def test_observing_twice_is_refused():
    agent = agent_for(gym.make("FrozenLake-v1"))
    agent.act(0)
    agent.observe(1, 0.0, False, False)
    with pytest.raises(ww.WellwornError, match="act"):
        agent.observe(2, 0.0, False, False)
    assert agent.steps == 1


@pytest.mark.parametrize(
    ("observation", "reward", "message"),
    [(99, 0.0, "99"), ("left", 0.0, "'left'"), (1, np.nan, "(?i)nan"), (1, [1, 2], "reward")],
)
def test_a_bad_step_is_refused_and_can_be_given_again(observation, reward, message):
    agent = agent_for(gym.make("FrozenLake-v1"))
    agent.act(0)
    with pytest.raises(ww.WellwornError, match=message):
        agent.observe(observation, reward, False, False)
    assert agent.observe(1, 2.0, True, False) is True
    assert agent.episodes[["steps", "return"]].tolist() == [(1, 2.0)]
    assert agent.run().transitions.states.tolist() == [[0]]


def test_acting_twice_gives_one_action():
    agent = agent_for(gym.make("Taxi-v4"), learner="q", epsilon=1.0)
    assert len({agent.act(7) for _ in range(20)}) == 1
    assert agent.steps == 0


def test_acting_on_another_observation_leaves_the_episode_unfinished():
    agent = agent_for(gym.make("FrozenLake-v1"))
    agent.act(0)
    assert agent.observe(1, 5.0, False, False) is False
    agent.act(8)
    agent.observe(9, 1.0, True, False)
    assert (agent.steps, agent.episodes[["steps", "return"]].tolist()) == (2, [(1, 1.0)])
    steps = agent.run().transitions
    assert np.hstack([steps.states, steps.next_states]).tolist() == [[0, 1], [8, 9]]


def test_an_episode_has_no_limit_unless_one_is_given():
    env = Scripted(lambda state, action: (0, 1.0, False), actions=2, limit=12_000)
    assert drive(agent_for(env), env, 1).episodes["steps"].tolist() == [12_000]
    assert drive(agent_for(env, max_episode_steps=7), env, 2).episodes["steps"].tolist() == [7, 7]


def test_masks_are_obeyed():
    env = Scripted(lambda state, action: (1 - state, action, False), 2, 3, 20, mask=lambda x: [1, x, 0])
    drive(agent_for(env), env, 10)
    assert set(env.taken) == {(0, 0), (1, 0), (1, 1)}


def test_a_callback_can_mark_the_agent_as_stopped():
    env = small_room()
    agent = agent_for(env, callback=lambda agent: len(agent.episodes) < 2)
    assert [drive(agent, env, 1, seed=0).stopped for _ in range(2)] == [False, True]


@pytest.mark.parametrize("key", ["is_success", "success"])
def test_success_in_any_step_counts(key):
    agent = agent_for(gym.make("FrozenLake-v1"))
    for reached in True, False:
        agent.act(0)
        agent.observe(1, 0.0, False, False, {key: reached})
        agent.act(1)
        agent.observe(2, 0.0, False, True, {key: False})
    assert agent.run().episodes["success"].tolist() == [True, False]


def test_mistakes_in_making_one_are_named():
    env = gym.make("Taxi-v4")
    with pytest.raises(ww.WellwornError, match="Did you mean 'gamma'"):
        agent_for(env, gama=0.9)
    with pytest.raises(ww.WellwornError, match="space"):
        ww.Agent(env, env.action_space)
