"""Masks, success, time limits and endings, in each spelling and at each entrance."""

from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from small_envs import Scripted, driven

import wellworn as ww
from wellworn.spaces.actions import Actions
from wellworn.spaces.description import describe


class Doors(gym.Env):
    """In room n, door n is shut. Door 2 pays most. As in PettingZoo, the last mask allows nothing."""

    action_space = spaces.Discrete(3)

    def __init__(self, spelling):
        self.spelling, self.room, self.observation_space = spelling, 0, spaces.Discrete(4)
        if spelling == "observation":
            parts = {"observation": spaces.Discrete(4), "action_mask": spaces.Box(0, 1, (3,), np.int8)}
            self.observation_space = spaces.Dict(parts)
        if spelling == "method":
            self.action_masks = self.open_doors

    def open_doors(self):
        return (np.arange(3) != self.room) & (self.room < 3)

    def shown(self):
        mask = {"action_mask": self.open_doors().astype(np.int8)}
        if self.spelling == "observation":
            return {"observation": self.room, **mask}, {}
        return self.room, mask if self.spelling == "info" else {}

    def reset(self, *, seed=None, options=None):
        self.room = 0
        return self.shown()

    def step(self, action):
        assert self.open_doors()[action]
        self.room += 1
        observation, info = self.shown()
        return observation, float(action), self.room == 3, False, info


spellings = pytest.mark.parametrize("spelling", ["info", "observation", "method"])


@spellings
@pytest.mark.parametrize("learner", ["q", "sarsa", "sweeping", "neural"])
def test_every_learner_obeys_a_mask_in_learn_and_in_an_agent(spelling, learner):
    env = Doors(spelling)
    run = ww.learn(env, episodes=40, learner=learner, seed=0)
    agent = ww.Agent(env.observation_space, env.action_space, env=env, learner=learner, seed=0)
    assert driven(agent, env, 40).episodes.tolist() == run.episodes.tolist()
    assert ww.evaluate(run.policy, env, 1).lengths == [3]


@spellings
def test_a_mask_is_obeyed_by_imports_skills_and_comparisons(spelling):
    library = ww.Library()
    library.add_policy(ww.learn(Doors(spelling), episodes=20, seed=0).policy, Doors(spelling), episodes=5)
    assert library.tasks[0].about["copy_return"] == 2 + 2 + 1
    wrapped = ww.SkillWrapper(Doors(spelling), library)
    assert wrapped.skills
    assert ww.evaluate(lambda _: wrapped.primitives, wrapped, 1).cut == 0
    assert ww.evaluate(ww.learn(wrapped, episodes=40, seed=0).policy, wrapped, 1).mean == 5
    ww.compare([Doors(spelling), Doors(spelling)], seeds=1, episodes=5, jobs=1)


def flags(*values):
    return np.array(values, np.int8)


@pytest.mark.parametrize(
    ("space", "mask"),
    [
        (spaces.MultiBinary(3), flags(0, 1, 2)),
        (spaces.MultiDiscrete([2, 2]), (flags(0, 1), flags(1, 1))),
        (spaces.MultiDiscrete([[2, 3], [2, 2]]), ((flags(0, 1), flags(1, 0, 1)), (flags(1, 1), flags(1, 0)))),
        (spaces.Tuple([spaces.Discrete(3), spaces.MultiBinary(2)]), (flags(1, 0, 1), flags(2, 0))),
        (
            spaces.Dict([("b", spaces.Discrete(3, start=4)), ("a", spaces.Box(0, 2, (1,), int))]),
            {"b": flags(0, 1, 1), "a": None},
        ),
    ],
)
def test_a_mask_allows_what_gymnasium_samples_under_it(space, mask):
    actions = Actions(describe(space))
    space.seed(0)
    sampled = actions.encode([space.sample(mask) for _ in range(100)])
    assert np.flatnonzero(actions.mask(mask)).tolist() == np.unique(sampled).tolist()


@pytest.mark.parametrize("mask", [(), {"a": [1, 1]}, ([1, 1], [1]), "all", [1, 1, 1]])
def test_a_mask_that_does_not_fit_is_refused(mask):
    with pytest.raises(ww.WellwornError, match="does not fit"):
        Actions(describe(spaces.MultiDiscrete([2, 3]))).mask(mask)


class Reporting(gym.Wrapper):
    """It never ends, and its second step alone carries `said`."""

    def __init__(self, said):
        super().__init__(Scripted(lambda state, action: (min(state + 1, 4), action, False), 5, 2))
        self.said = said

    def step(self, action):
        *outcome, _ = self.env.step(action)
        return *outcome, self.said if outcome[0] == 2 else dict.fromkeys(self.said, 0.0)


@pytest.mark.parametrize(
    ("said", "succeeded"),
    [
        ({"success": 0.0}, False),
        ({"success": np.nan}, False),
        ({"success": 1.0}, True),
        ({"is_success": np.float32(1)}, True),
        ({"is_success": False, "success": np.array([True])}, True),
    ],
)
def test_success_is_read_alike_everywhere(said, succeeded):
    env, limited = Reporting(said), gym.wrappers.TimeLimit(Reporting(said), 4)
    runs = [
        ww.learn(env, episodes=6, max_episode_steps=4, seed=0),
        ww.learn(limited, episodes=6, seed=0),
        driven(ww.Agent(env.observation_space, env.action_space, max_episode_steps=4), env, 6),
        ww.Library().add_policy(lambda _: 1, limited, episodes=6),
    ]
    assert [set(run.episodes["success"]) for run in runs] == [{succeeded}] * 4
    assert ww.evaluate(lambda _: 1, env, 2, max_episode_steps=4).success_rate == succeeded


def test_a_success_that_is_no_flag_is_refused_unless_the_user_judges():
    env = gym.wrappers.TimeLimit(Reporting({"success": "no"}), 4)
    with pytest.raises(ww.WellwornError, match=r"info\['success'\] is 'no'"):
        ww.learn(env, episodes=1)
    assert ww.learn(env, episodes=1, success=lambda _: True).episodes["success"].all()


def test_a_limit_above_the_envs_own_is_refused():
    env = gym.make("MountainCar-v0")
    for entrance in (
        lambda **limit: ww.learn(env, **limit),
        lambda **limit: ww.Agent(env.observation_space, env.action_space, env=env, **limit),
        lambda **limit: ww.evaluate(lambda _: 0, env, **limit),
        lambda **limit: ww.compare([env, env], steps=10, jobs=1, **limit),
    ):
        with pytest.raises(ww.WellwornError, match=r"gym.make\(..., max_episode_steps=1000\)"):
            entrance(max_episode_steps=1000)


def test_an_env_of_several_agents_is_named_as_such():
    env = Doors("info")
    env.possible_agents = ["first", "second"]
    with pytest.raises(ww.WellwornError, match="PettingZoo"):
        ww.learn(env)


def test_several_rewards_can_be_compared_under_a_wrapper_that_weighs_them():
    bare = Scripted(lambda state, action: (0, np.array([action, -1.0]), True), actions=2)
    weighed = gym.wrappers.TransformReward(bare, np.sum)
    assert ww.compare([weighed, weighed], seeds=1, episodes=5, jobs=1).verdicts == {"auto": "inconclusive"}
    with pytest.raises(ww.WellwornError, match="is not one number"):
        ww.compare([bare, bare], seeds=1, episodes=5, jobs=1)


def imported(log, states=1, **keywords):
    both = {"observation_space": spaces.Discrete(states), "action_space": spaces.Discrete(2)}
    return ww.Library().add_episodes(log, gamma=0.9, **both, **keywords)


LAST, NONE = [False, False, True], [False] * 3


@pytest.mark.parametrize(
    ("ending", "value"),
    [
        ({"terminals": NONE, "timeouts": LAST}, 10),
        ({"terminations": NONE, "truncations": LAST}, 10),
        ({"dones": LAST, "infos": [{}, {}, {"TimeLimit.truncated": True}]}, 10),
        ({"dones": NONE}, 10),
        ({"terminals": LAST, "timeouts": NONE}, (1 + 1.9 + 2.71) / 3),
        ({"terminated": True, "truncated": True}, (1 + 1.9 + 2.71) / 3),
        ({"dones": LAST}, (1 + 1.9 + 2.71) / 3),
    ],
)
def test_a_time_limit_in_a_log_is_no_termination(ending, value):
    episode = {"observations": [0] * 4, "actions": [0] * 3, "rewards": [1] * 3, **ending}
    assert imported([episode]).values(0).max() == pytest.approx(value)


FLAT = {
    "observations": [0, 1, 2, 3, 4, 0],
    "actions": [1, 0, 1, 1, 0, 1],
    "rewards": [1, 2, 3, 4, 5, 6],
    "terminals": [0, 1, 0, 0, 0, 0],
}
TIMEOUTS, FOLLOWING = {"timeouts": [0, 0, 0, 0, 1, 0]}, {"next_observations": [1, 5, 3, 4, 5, 1]}


@pytest.mark.parametrize(
    ("more", "moves", "returns"),
    [
        (TIMEOUTS, [(0, 1), (1, 1), (2, 3), (3, 4)], [3, 7]),
        (FOLLOWING, [(0, 1), (1, 5), (2, 3), (3, 4), (4, 5), (0, 1)], [3, 12, 6]),
        (TIMEOUTS | FOLLOWING, [(0, 1), (1, 5), (2, 3), (3, 4), (4, 5), (0, 1)], [3, 12, 6]),
    ],
)
def test_a_d4rl_log_is_split_and_no_step_joins_two_episodes(more, moves, returns):
    task = imported(FLAT | more | {"infos/success": [0, 0, 1, 0, 0, 0]}, 6)
    steps = task.solution.samples
    assert list(zip(steps.states[:, 0], steps.next_states[:, 0], strict=True)) == moves
    assert np.flatnonzero(steps.terminated).tolist() == [1]
    assert task.episodes["return"].tolist() == returns
    assert np.flatnonzero(task.episodes["success"]).tolist() == [1]


@pytest.mark.parametrize(("by_key", "with_reset"), list(product([False, True], repeat=2)))
def test_success_sees_each_steps_info_and_not_the_resets(by_key, with_reset):
    infos = [{"success": x == 0, "cart": {"load": x}} for x in range(1 - with_reset, 4)]
    if by_key:
        loads = np.array([x["cart"]["load"] for x in infos])
        infos = {"success": loads == 0, "cart": {"load": loads}}
    log, seen = [{"observations": [0] * 4, "actions": [0] * 3, "rewards": [1] * 3, "infos": infos}], []
    imported(log, success=lambda episode: seen.extend(x["cart"]["load"] for x in episode.infos))
    assert seen == [1, 2, 3]
    assert not imported(log).episodes["success"].any()
