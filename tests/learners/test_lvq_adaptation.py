from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import wellworn as ww
from wellworn.papers.lvq.adaptation import AdaptiveLVQ, adapt_by_reward, move_winners
from wellworn.reproductions.lvq_maze.scoring import maze_env, maze_of
from wellworn.skills.prototypes.nearest import Prototypes


class Corridor(gym.Env):
    """Action 11 walks to the goal at 3 and action 10 stays. There is no time limit."""

    observation_space, action_space = gym.spaces.Box(0, 3, (1,)), gym.spaces.Discrete(2, start=10)

    def reset(self, *, seed=None, options=None):
        self.place = np.zeros(1, np.float32)
        return self.place, {}

    def step(self, action):
        self.place += {10: 0, 11: 1}[action]
        return self.place, -1.0, self.place[0] == 3, False, {}


def test_late_steps_of_a_success_pull_hardest_and_a_failure_pushes():
    path, winners = np.array([[1.0], [1.0]]), np.arange(2)
    for success, expected in (True, [0.05, 0.1]), (False, [-0.00005, -0.00005]):
        points = np.zeros((1, 2))
        move_winners(points, path, winners, success, 0.001)
        assert points[0] == pytest.approx(expected)


def test_a_failure_adds_another_action_and_the_unused_are_deleted():
    learner = AdaptiveLVQ(
        Prototypes([[0.0, 9.0]], [0, 0], [1.0]), actions=2, unused_limit=2, seed=0, trials=1
    )
    learner.update(np.zeros((4, 1)), np.zeros(4, int), False, 0.001)
    assert len(learner.prototypes) == 3
    assert learner.prototypes.act([[0]]) == [1]
    learner.update(np.zeros((1, 1)), np.zeros(1, int), True, 0.001)
    assert learner.prototypes.points.tolist() == [[0, 0]]


def test_a_prototype_is_added_only_after_several_trials():
    learner, sizes = AdaptiveLVQ(Prototypes([[0.0]], [0], [1.0]), actions=2, seed=0), []
    for _ in range(3):
        learner.update(np.zeros((4, 1)), np.zeros(4, int), False, 0.001)
        sizes.append(len(learner.prototypes))
    assert sizes == [1, 1, 2]


def standing_still():
    policy = ww.abstract(ww.learn(Corridor(), steps=30, method="scratch", seed=0))
    return replace(policy, codebook=Prototypes([[0.0]], [0], [1.0]))


def test_a_wrong_policy_is_mended_on_a_plain_env():
    result = adapt_by_reward(
        standing_still(),
        Corridor(),
        episodes=5,
        max_steps=20,
        trials=1,
        success=lambda x: x.terminated,
        seed=0,
    )
    # The success drags the added prototype off the start, so a second failure has to add another.
    assert result.episodes["steps"].tolist() == [20, 3, 20, 3, 3]
    assert result.episodes["success"].tolist() == [False, True, False, True, True]


def test_layout_a_adapts_to_another_maze_and_repeats_with_a_seed():
    start = ww.abstract(ww.learn(maze_env("A"), steps=5000, method="scratch", seed=0), method="lvq-paper")
    env = maze_env(2)
    adapted, maze = adapt_by_reward(start, env, episodes=3000, max_steps=100, seed=0).policy, maze_of(env)
    before, after = (
        np.isfinite(maze.policy_steps(p.codebook.act(maze.observations))).mean() for p in (start, adapted)
    )
    assert before < 0.6
    assert after > 0.9
    first, second = (adapt_by_reward(start, env, episodes=20, seed=1).policy for _ in range(2))
    assert np.array_equal(first.prototypes, second.prototypes)


def test_an_unfit_env_is_refused():
    with pytest.raises(ww.WellwornError, match="is_success"):
        adapt_by_reward(standing_still(), Corridor(), episodes=5, max_steps=20)
    with pytest.raises(ww.WellwornError, match=r"Box\(shape=\(4,\)\)"):
        adapt_by_reward(standing_still(), gym.make("CartPole-v1"), episodes=1)
