import gymnasium as gym
import numpy as np
import pytest
from maze_scores import Mirrored, policy_ratio, regret

import wellworn as ww
from wellworn.reproductions.lvq_maze.scoring import maze_env
from wellworn.transfer.lvq import pooled_prototypes


def library_of(envs, steps=5000):
    library = ww.Library()
    for seed, env in enumerate(envs):
        library.add(ww.learn(env, steps=steps, method="scratch", seed=seed))
    return library


@pytest.fixture(scope="module")
def mazes():
    return library_of(map(maze_env, range(3)))


def total_regret(library, method, **settings):
    runs = [
        ww.learn(maze_env(task), episodes=40, library=library, method=method, seed=task, **settings)
        for task in range(50, 56)
    ]
    return sum(regret(run).sum() for run in runs), runs


def test_the_prior_ranks_the_states_and_actions_of_an_unseen_maze(mazes):
    prior = pooled_prototypes([task.solution for task in mazes.tasks], mazes.spaces[0])
    maze = maze_env(60).unwrapped.maze
    values = prior(maze.observations.astype(float))
    assert values.max() <= 0
    assert np.corrcoef(values.max(axis=1), -maze.optimal_steps)[0, 1] > 0.8
    assert maze.optimal_actions[np.arange(maze.starts), values.argmax(axis=1)].mean() > 0.7


@pytest.mark.parametrize("learner", ["sweeping", "q"])
def test_a_right_prior_halves_the_regret_and_a_wrong_one_costs_little(mazes, learner):
    scratch, _ = total_regret(None, "scratch", learner=learner)
    assert total_regret(mazes, "lvq", learner=learner)[0] < scratch / 2
    misled, _ = total_regret(
        library_of(Mirrored(maze_env(task)) for task in range(2)), "lvq", learner=learner
    )
    assert misled < scratch / 0.75


def test_the_prior_hides_no_shortcut_in_the_end(mazes):
    assert policy_ratio(ww.learn(maze_env(61), steps=30_000, library=mazes, method="lvq", seed=0)) == 1


def test_a_source_with_no_success_gives_no_prior():
    library = library_of([gym.make("MountainCar-v0")], steps=400)
    run = ww.learn(gym.make("MountainCar-v0"), steps=200, library=library, method="lvq", seed=0)
    assert "nothing to pool" in run.summary()


def test_tiles_reach_the_goal_at_once_and_drop_a_reversed_prior():
    library = library_of([gym.make("MountainCar-v0")], steps=25_000)
    scratch, helped = (
        ww.learn(gym.make("MountainCar-v0"), episodes=10, library=library, method=method, seed=1).steps
        for method in ("scratch", "lvq")
    )
    assert helped < 0.85 * scratch
    env = gym.make("MountainCar-v0")
    reversed_car = gym.wrappers.TransformAction(env, lambda action: 2 - action, env.action_space)
    assert "dropped" in ww.learn(reversed_car, episodes=10, library=library, method="lvq", seed=1).summary()


def test_the_papers_guide_shortens_exploration(mazes):
    unguided, runs = total_regret(mazes, "lvq-paper", guide_share=0.0)
    assert runs[0].learner == "q"
    assert total_regret(mazes, "lvq-paper", keep_both=True)[0] < 0.8 * unguided


@pytest.mark.parametrize("method", ["lvq", "lvq-paper"])
def test_states_without_coordinates_yet_get_no_advice(method):
    def lake():
        env = gym.make("FrozenLake-v1", is_slippery=False)
        return gym.wrappers.TransformObservation(env, lambda state: 15 - state, env.observation_space)

    run = ww.learn(lake(), episodes=400, library=library_of([lake()], steps=8), method=method, seed=0)
    assert np.isfinite(run.policy.weights).all()
    assert run.episodes["return"][-20:].mean() > 0.5


@pytest.mark.parametrize(
    ("method", "setting"), [("lvq", "prototypes"), ("lvq-paper", "guide_share"), ("lvq-paper", "guide")]
)
def test_a_bad_setting_is_named(method, setting):
    with pytest.raises(ww.WellwornError, match=f"{setting}=-1"):
        ww.learn(maze_env(0), steps=10, method=method, **{setting: -1})
