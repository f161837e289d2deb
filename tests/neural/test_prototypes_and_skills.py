"""Prototypes and skills with real actions, on a task whose best actions are known."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box

import wellworn as ww
from wellworn.report.cards import cards_figure
from wellworn.report.inspection import Inspection


class Levels(gym.Env):
    """One step. The best action is -0.7 left of zero and 0.3 right of it, and no grid has either."""

    def __init__(self, width):
        self.observation_space, self.action_space = Box(-1, 1, (1,)), Box(-1, 1, (width,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = (self.np_random.choice([-1, 1]) * self.np_random.uniform(0.5, 1, 1)).astype(np.float32)
        return self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return (
            self.seen,
            1 - float(np.abs(action - (0.3 if self.seen[0] > 0 else -0.7)).mean()),
            True,
            False,
            {},
        )


@pytest.fixture(scope="module")
def runs():
    return {width: ww.learn(Levels(width), steps=1500, seed=0) for width in (1, 9)}


@pytest.mark.parametrize("width", [1, 9])
def test_two_prototypes_take_the_two_real_actions_and_are_kept(runs, width, tmp_path):
    policy = ww.abstract(runs[width])
    assert np.sort(policy.actions.mean(axis=1)) == pytest.approx([-0.7, 0.3], abs=0.08)
    assert policy.check.mean_return == pytest.approx(
        ww.evaluate(policy, Levels(width), 50, seed=0).mean, abs=0.03
    )
    assert policy.check.mean_return >= 0.98 * policy.check.original_return
    with ww.Library(tmp_path / "levels.ww") as library:
        library.add(runs[width], "levels")
        library.keep_abstraction("levels", policy)
    kept = ww.Library(tmp_path / "levels.ww").abstraction("levels")
    assert str(kept) == str(policy)
    assert kept([0.8]).tolist() == kept.explain([0.8]).action.tolist() == policy([0.8]).tolist()
    assert len(ww.abstract(runs[width], start=kept)) == 2
    titles = [card.get_suptitle() for card in cards_figure(kept).subfigs]
    assert any(f"{policy([0.8])[0]:.3g}" in title for title in titles)


def test_real_prototypes_keep_to_masks_and_can_start_those_of_tiles(runs):
    policy = ww.abstract(runs[1])
    assert policy([0.8], {"action_mask": np.array([1, 1, 0, 0, 0])}).tolist() == policy([-0.8]).tolist()
    assert policy.explain([0.8], {"action_mask": np.array([0, 0, 0, 0, 1])}).action.tolist() == [1]
    tiled = ww.abstract(ww.learn(Levels(1), steps=1000, learner="sarsa", seed=0), start=policy)
    assert sorted(tiled.actions.ravel()) == [-0.5, 0.5]


def test_skills_run_where_the_actions_cannot_be_listed(runs, tmp_path):
    with ww.Library(tmp_path / "levels.ww") as library:
        library.add(runs[9], "levels")
    merged = ww.Library()
    merged.merge(library.path)
    assert "prototype 0: action [" in "\n".join(Inspection(merged).lines())
    env = pickle.loads(pickle.dumps(ww.SkillWrapper(Levels(9), merged)))
    assert (env.primitives, env.action_space.n) == (0, len(merged.skills))
    rewards = [env.step(env.reset(seed=seed)[1]["action_mask"].argmax())[1] for seed in range(30)]
    assert np.mean(rewards) > 0.8  # the best constant action earns 0.5
