"""`auto` helps where the library fits, lets go where it does not, and says which happened."""

from functools import cache

import gymnasium as gym
import numpy as np
import pytest
from small_envs import Scripted, mountain_car, optimal_values, relabelled

import wellworn as ww

SEEDS = range(3)


def library_of(envs, episodes):
    library = ww.Library()
    for index, env in enumerate(envs):
        library.add(ww.learn(env, episodes=episodes, seed=100 + index), f"source {index}")
    return library


def steps(env, library, episodes, **arguments):
    """Mean steps an episode with `auto` and from scratch, and the last `auto` run."""
    runs = [
        [ww.learn(env, episodes=episodes, library=given, seed=seed, **arguments) for seed in SEEDS]
        for given in (library, None)
    ]
    return *(np.mean([run.episodes["steps"] for run in arm]) for arm in runs), runs[0][-1]


def rooms(task=0, **arguments):
    return gym.make("wellworn/Rooms-v0", task=task, **arguments)


@pytest.mark.parametrize("vary", ["goal", "dynamics"])
def test_models_carry_over_between_rooms(vary):
    helped, scratch, run = steps(
        rooms(9, vary=vary), library_of([rooms(x, vary=vary) for x in range(3)], 200), 30
    )
    assert helped < scratch / 2
    assert "Reused the models" in run.summary()


@pytest.mark.parametrize("learner", ["q", "sarsa"])
def test_a_learner_without_a_model_gains_too(learner):
    library = library_of([rooms(x, vary="dynamics") for x in range(3)], 200)
    helped, scratch, _ = steps(rooms(9, vary="dynamics"), library, 30, learner=learner)
    assert helped < scratch / 2


def test_a_moved_goal_is_noticed_and_the_dynamics_are_kept():
    library = library_of([rooms(goal=(2, 2))] * 2, 200)
    helped, scratch, run = steps(rooms(goal=(22, 22)), library, 30)
    assert helped < scratch / 1.5
    assert "a search for more began" in run.summary()


def test_relabelled_actions_are_matched_on_a_table():
    helped, scratch, run = steps(rooms(), library_of([relabelled(rooms(), [1, 2, 3, 0])], 200), 30)
    assert helped < scratch / 2
    assert "matched to actions [3, 0, 1, 2]" in run.summary()


def test_the_fitting_source_is_picked_out():
    windy = [rooms(wind=0.7, wind_direction=direction) for direction in ("up", "left")]
    run = ww.learn(rooms(), library=library_of([windy[0], rooms(), windy[1]], 30), episodes=30, seed=0)
    assert run.sources["source 1"] > 0.8


def test_a_door_that_no_source_saw_open_is_found():
    old, new = "S..#...\n...#..G\n...#...\n.......", "S..#...\n......G\n...#...\n...#..."
    run = ww.learn(rooms(map=new), library=library_of([rooms(map=old)], 50), episodes=10, seed=0)
    assert run.episodes["steps"][0] < 200
    assert run.episodes["steps"][-1] == 7


def test_a_prior_does_not_hide_a_shortcut_for_ever():
    old, new = "S#G\n.#.\n.#.\n...", "S.G\n.#.\n.#.\n..."
    run = ww.learn(rooms(map=new), library=library_of([rooms(map=old)], 50), episodes=400, seed=0)
    assert run.episodes["steps"][[0, -1]].tolist() == [8, 2]


def test_a_model_that_leads_to_no_reward_is_given_up():
    def corridor(prize):
        def rule(state, action):
            if action == 1:
                return min(state + 1, 29), prize * (state == 29), False
            return 0, 0.0, action == 2

        return Scripted(rule, 30, 3, limit=100)

    # The sources explored all of it and found nothing, so their model offers no reason to move.
    run = ww.learn(corridor(1.0), library=library_of([corridor(0.0)] * 2, 300), episodes=300, seed=0)
    assert run.episodes["return"][-1] == 71


def test_a_prize_that_moved_to_another_action_is_looked_for():
    def shelf(place):
        def rule(state, action):
            won = state == place and action == 2
            return min(max(state + (1, -1, 0)[action], 0), 59), 10.0 if won else -0.1, won

        return Scripted(rule, 60, 3, limit=300)

    run = ww.learn(shelf(40), library=library_of([shelf(55)] * 2, 50), episodes=4, seed=0)
    assert run.episodes["steps"][-1] == 41


def test_noisy_sources_with_other_rewards_do_not_spoil_the_final_policy():
    def ring(seed):
        means, noise = np.random.default_rng(seed).random((10, 3)), np.random.default_rng(0)

        def rule(state, action):
            return (state + 1) % 10, means[state, action] + noise.normal(0, 0.1), False

        return Scripted(rule, 10, 3, limit=50), means

    env, means = ring(1)
    run = ww.learn(env, library=library_of([ring(2)[0]] * 2, 50), episodes=20, seed=0)
    assert np.mean([means[x].max() - means[x, run.policy(x)] for x in range(10)]) < 0.01


def test_values_with_a_wrong_prior_still_reach_value_iteration():
    layout = "....\n.##.\n...G"
    env = rooms(map=layout, slip=0.1)
    library = library_of([rooms(map=layout, goal=(0, 0), slip=0.4)], 300)
    run = ww.learn(env, library=library, steps=100_000, gamma=0.9, seed=0)
    truth = optimal_values(*env.unwrapped.transition_model(), 0.9).reshape(3, 4, 4)
    for cell in env.unwrapped.starts:
        assert run.values(cell).max() == pytest.approx(truth[*cell].max(), abs=0.1)


def test_a_best_arm_that_moved_is_given_up():
    def bandit(means, random):
        return Scripted(lambda state, action: (0, random.normal(means[action], 0.5), True), actions=3)

    random = np.random.default_rng(0)
    library = library_of([bandit([2, 1, 0], random)] * 3, 300)
    run = ww.learn(bandit([0, 1, 0], random), library=library, episodes=200, seed=0)
    assert run.policy(0) == 1
    assert run.episodes["return"].mean() > 0.7


@pytest.mark.parametrize("order", [[0, 1, 2], [1, 2, 0]])
def test_prototypes_carry_over_between_mazes(order):
    mazes = [gym.make("wellworn/CameraMaze-v0", task=task) for task in range(4)]
    helped, scratch, run = steps(mazes[3], library_of([relabelled(x, order) for x in mazes[:3]], 200), 20)
    assert helped < scratch / 2
    assert "pooled prototypes" in run.summary()


@cache
def cars(order=(0, 1, 2)):
    return library_of([relabelled(mountain_car(force), order) for force in (1.1, 1.2, 1.3)], 150)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)])
def test_values_carry_over_between_cars(order):
    helped, scratch, run = steps(mountain_car(1.15), cars(order), 20, representation="linear")
    assert helped < scratch - 40
    assert ("matched to actions [2, 1, 0]" in run.summary()) == (order != (0, 1, 2))


def test_noisy_observations_do_not_hide_reversed_controls():
    env, random = mountain_car(1.15), np.random.default_rng(0)
    noisy = gym.wrappers.TransformObservation(env, lambda x: x + random.normal(0, [0.02, 0.0015]), None)
    helped, scratch, _ = steps(noisy, cars((2, 1, 0)), 20, representation="linear")
    assert helped < scratch - 30


class Plane(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 1, (2,), float), gym.spaces.Discrete(4)

    def __init__(self, goal):
        self.goal = goal

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.time = self.np_random.uniform(0.4, 0.6, 2), 0
        return self.place, {}

    def step(self, action):
        move = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)][action]) * 0.05 + self.np_random.normal(0, 0.01, 2)
        self.place, self.time = np.clip(self.place + move, 0, 1), self.time + 1
        reached = bool(np.linalg.norm(self.place - self.goal) < 0.12)
        return self.place, -1.0, reached, self.time == 300, {"is_success": reached}


def test_tiles_recover_from_a_goal_that_moved():
    library = library_of([Plane((0.9, 0.9))] * 2, 100)
    helped, scratch, run = steps(Plane((0.1, 0.1)), library, 60, representation="linear")
    assert helped < scratch / 0.8
    assert run.episodes["success"][-10:].all()


def test_tiles_ignore_sources_that_never_succeeded():
    run = ww.learn(mountain_car(), library=library_of([mountain_car(0.01)], 3), episodes=2, seed=0)
    assert run.sources == {}
    assert "nothing was reused" in run.summary()


@pytest.mark.parametrize(("method", "expected"), [("last", [1, 6]), ("mean", [2.5, 4]), ("max", [4, 6])])
def test_baselines_start_from_earlier_values(method, expected):
    def chain(rewards):
        return Scripted(lambda state, action: (state + 1, rewards[action] * state, state == 1), 3, 2)

    library = ww.Library()
    for rewards in [4.0, 2.0], [1.0, 6.0]:
        library.add(ww.learn(chain(rewards), episodes=50, learner="q", epsilon=1, seed=0))
    run = ww.learn(chain([0, 0]), steps=1, library=library, method=method, learner="q")
    assert run.values(1).tolist() == expected


def test_policy_reuse_comes_to_follow_the_right_source():
    library = library_of([rooms(goal=goal) for goal in [(2, 2), (22, 22), (2, 22)]], 200)
    run = ww.learn(rooms(goal=(22, 22)), library=library, method="prq", learner="q", episodes=100, seed=0)
    assert max(run.sources, key=run.sources.get) == "source 1"
