"""The learner that imitates successes, on the real MiniGrid."""

import pickle

import gymnasium as gym
import minigrid  # noqa: F401
import numba
import numpy as np
import pytest

import wellworn as ww
from wellworn import rng
from wellworn.compiled import TERMINATED
from wellworn.library.records.solutions import pack_solution, unpack_solution


def door(size=5):
    return gym.make(f"MiniGrid-DoorKey-{size}x{size}-v0")


def rewired(env):
    return gym.wrappers.TransformAction(env, lambda action: (action + 2) % 7, env.action_space)


def successes(policy, env, episodes=20):
    return (ww.evaluate(policy, env, episodes, seed=0).returns > 0).mean()


@pytest.fixture(scope="module")
def small():
    return ww.learn(door(), steps=6000, seed=0)


@pytest.fixture(scope="module")
def library(small, tmp_path_factory):
    path = tmp_path_factory.mktemp("doors") / "library.ww"
    with ww.Library(path) as library:
        library.add(small, "small")
    return ww.Library(path, readonly=True)


def test_the_default_imitates_where_layouts_change(small):
    assert (small.learner, small.representation) == ("imitation", "forest")
    assert ww.evaluate(small.policy, door(), seed=0).mean > 0.9


def test_one_layout_or_rewards_on_the_way_keep_their_table():
    class OneLayout(gym.Wrapper):
        def reset(self, *, seed=None, options=None):
            return self.env.reset(seed=1)

    for env in OneLayout(door()), gym.wrappers.TransformReward(door(), lambda reward: reward - 1):
        assert ww.learn(env, episodes=9, max_episode_steps=40, seed=0).learner == "sweeping"


@numba.njit
def reset_among_noise(world, random, out):
    world[0] = out[0] = 0
    for column in range(1, len(world)):
        world[column] = out[column] = rng.below(random, 4)


@numba.njit
def walk(world, random, action, out):
    world[0] = max(world[0] + 2 * action - 1, 0)
    for column in range(len(world)):
        out[column] = world[column]
    return (1.0, TERMINATED) if world[0] == 12 else (0.0, 0)


def test_a_compiled_env_changes_learner_as_a_python_one_does():
    def corridor():
        spaces = gym.spaces.MultiDiscrete([13] * 24), gym.spaces.Discrete(2)
        return gym.wrappers.TimeLimit(ww.CompiledEnv(*spaces, reset_among_noise, walk, world=[0] * 24), 100)

    compiled, stepped = (ww.learn(x, episodes=30, seed=0) for x in (corridor(), gym.Wrapper(corridor())))
    assert compiled.learner == "imitation"
    assert compiled.episodes.tolist() == stepped.episodes.tolist()


def test_a_small_task_teaches_a_larger_one_and_says_so(library):
    run = ww.learn(door(8), library=library, episodes=20, seed=0)
    assert (run.episodes["return"] > 0).sum() >= 18
    assert run.steps < 20 * 640 / 4
    assert run.sources == {"small": 1.0}
    assert "The skill from 'small' advised" in run.summary()


def test_a_source_with_other_controls_is_left_out(library):
    run = ww.learn(rewired(door()), library=library, steps=8000, seed=0)
    assert not run.sources
    assert successes(run.policy, rewired(door())) >= 0.9


def test_rewards_on_the_way_end_the_imitation_that_a_source_began(library):
    random = np.random.default_rng(0)
    env = gym.wrappers.TransformReward(door(), lambda _: random.random())
    assert ww.learn(env, library=library, episodes=3, max_episode_steps=40, seed=0).learner != "imitation"


def test_it_resumes_exactly_and_an_agent_takes_the_same_steps(library):
    env, keywords = door(6), {"library": library, "seed": 3}
    whole = ww.learn(env, episodes=8, **keywords)
    first = ww.learn(env, episodes=3, **keywords)
    assert ww.learn(env, resume=first, episodes=5).episodes.tolist() == whole.episodes.tolist()
    agent = ww.Agent(env.observation_space, env.action_space, **keywords)
    for episode in range(8):
        (observation, info), over = env.reset(seed=None if episode else agent.setup.env_seed), False
        while not over:
            observation, *outcome = env.step(agent.act(observation, info))
            over = agent.observe(observation, *outcome)
        agent.run()
    assert agent.episodes["steps"].tolist() == whole.episodes["steps"].tolist()


def test_a_stored_task_plays_and_goes_on_as_it_was(small, library):
    task = library.task("small")
    ours, stored = (ww.evaluate(x, door(6), 5, seed=1).lengths for x in (small.policy, task.policy))
    assert ours.tolist() == stored.tolist()
    longer = ww.learn(door(), resume=task, episodes=10, seed=0)
    assert longer.learner == "imitation"
    assert longer.episodes["return"][-10:].mean() > 0.85


def test_until_stops_it(library):
    run = ww.learn(door(6), library=library, until=0.8, steps=5000, seed=0)
    assert run.steps < 5000
    assert ww.evaluate(run.policy, door(6), seed=0).mean > 0.8


def test_calling_and_predicting_need_no_word_of_episodes(small):
    policy = pickle.loads(pickle.dumps(small.policy))
    assert successes(lambda observation: policy(observation), door()) == 1
    envs = gym.vector.SyncVectorEnv([door] * 3)
    observations, wins = envs.reset(seed=0)[0], 0
    for _ in range(60):
        observations, rewards, *_ = envs.step(policy.predict(observations)[0])
        wins += (rewards > 0).sum()
    assert wins >= 9


def test_masks_are_obeyed():
    class Masked(gym.Wrapper):
        def action_masks(self):
            return np.arange(7) != 4

        def step(self, action):
            assert action != 4
            return self.env.step(action)

    run = ww.learn(Masked(door()), learner="imitation", steps=500, seed=0)
    ww.evaluate(run.policy, Masked(door()), 1, seed=0)


def test_prototypes_explain_a_forest(small):
    explained = ww.abstract(small, max_prototypes=8, rollouts=1)
    assert explained.fidelity > 0.6


@pytest.mark.parametrize(("array", "value"), [("children", 0), ("columns", 149), ("means", 0.0)])
def test_a_senseless_forest_is_refused_before_compiled_code_walks_it(small, array, value):
    facts, arrays = pack_solution(small.solution)
    arrays[f"forest.{array}"] = arrays[f"forest.{array}"].copy()
    arrays[f"forest.{array}"][0] = value + (array == "columns")
    with pytest.raises(ValueError, match="do not fit"):
        unpack_solution(facts, arrays)


@pytest.mark.parametrize(
    ("keywords", "message"), [({"method": "mean"}, "needs values"), ({"alpha": 0.1}, "tables and tiles")]
)
def test_what_it_cannot_do_is_explained(keywords, message):
    with pytest.raises(ww.WellwornError, match=message):
        ww.learn(door(), learner="imitation", steps=1, **keywords)
