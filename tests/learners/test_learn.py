"""`ww.learn` with its defaults, on the spaces and envs that users bring."""

import os
import subprocess
import sys
from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation, TransformReward
from small_envs import Opaque, Scripted

import wellworn as ww
from wellworn.transfer import METHODS


def greedy_return(env, policy, episodes=10):
    total = 0.0
    for seed in range(episodes):
        (observation, info), done = env.reset(seed=seed), False
        while not done:
            observation, reward, terminated, truncated, info = env.step(policy(observation, info))
            total, done = total + reward, terminated or truncated
    return total / episodes


@pytest.mark.parametrize(
    ("env_id", "steps", "representation", "least"),
    [
        ("Taxi-v4", 10_000, "table", 6),
        ("FrozenLake-v1", 30_000, "table", 0.5),
        ("MountainCar-v0", 40_000, "tiles", -160),
        ("Acrobot-v1", 20_000, "tiles", -130),
        ("CartPole-v1", 100_000, "tiles", 150),
        ("Pendulum-v1", 4_000, "network", -250),
    ],
)
def test_defaults_solve_stock_envs(env_id, steps, representation, least):
    env = gym.make(env_id)
    run = ww.learn(env, steps=steps, seed=0)
    assert (run.steps, run.representation) == (steps, representation)
    assert greedy_return(env, run.policy, 20) > least


@pytest.mark.parametrize(("env_id", "least"), [("Pendulum-v1", -350), ("MountainCarContinuous-v0", 80)])
def test_tiles_solve_real_actions_on_a_grid(env_id, least):
    env = gym.make(env_id)
    assert greedy_return(env, ww.learn(env, steps=30_000, seed=0, learner="sarsa").policy, 20) > least


def test_defaults_solve_the_camera_maze_with_a_table():
    env = gym.make("wellworn/CameraMaze-v0", task=7)
    run, maze = ww.learn(env, steps=100_000, seed=0), env.unwrapped.maze
    steps = maze.policy_steps(np.array([run.policy(seen) for seen in maze.observations]))
    assert run.representation == "table"
    assert steps.tolist() == maze.optimal_steps.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_defaults_beat_the_fourth_soccer_team(seed):
    run = ww.learn(gym.make("wellworn/SoccerDrill-v0", task=3), episodes=6000, seed=seed)
    assert run.episodes["return"][-1000:].mean() >= 0.45


def test_blackjack_sticks_on_20_and_hits_on_8():
    library = ww.Library()
    task = library.add(ww.learn(gym.make("Blackjack-v1"), episodes=30_000, seed=0))
    assert [task.policy((20, 10, 0)), task.policy((8, 10, 0))] == [0, 1]


@pytest.mark.parametrize(
    ("env_id", "learner"),
    [
        *(("wellworn/Rooms-v0", learner) for learner in ("q", "sarsa", "sweeping")),
        ("wellworn/CameraMaze-v0", "auto"),
        ("wellworn/SoccerDrill-v0", "sarsa"),
        ("wellworn/SoccerDrill-v0", "q"),
    ],
)
@pytest.mark.parametrize("method", ["auto", "ilpss"])
def test_both_drivers_give_the_same_curve(env_id, learner, method):
    library = ww.Library()
    library.add(ww.learn(gym.make(env_id, task=0), steps=10_000, seed=1))
    chosen = {"steps": 5000, "learner": learner, "library": library, "method": method, "seed": 3}
    wrapped = Opaque(gym.make(env_id, task=1))
    compiled, python = ww.learn(gym.make(env_id, task=1), **chosen), ww.learn(wrapped, **chosen)
    assert wrapped.steps == 5000
    assert compiled.episodes.tolist() == python.episodes.tolist()
    assert np.array_equal(compiled.policy.weights, python.policy.weights)


def test_a_wrapper_around_a_compiled_env_is_obeyed():
    run = ww.learn(TransformReward(gym.make("wellworn/Rooms-v0"), lambda _: 2.0), episodes=3, seed=0)
    assert run.episodes["return"].tolist() == (2.0 * run.episodes["steps"]).tolist()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "MountainCar-v0"])
def test_every_step_counts_and_any_run_serves_any_method(env_id, method):
    library = ww.Library()
    for source in "scratch", method:
        library.add(ww.learn(gym.make(env_id), steps=8000, method=source, library=library, seed=0))
    env = Opaque(gym.make(env_id))
    run = ww.learn(env, steps=777, method=method, library=library, seed=1)
    assert env.steps == run.steps == 777
    assert len(library.tasks) == 2
    assert env.action_space.contains(run.policy(env.reset()[0]))


@pytest.mark.parametrize("unit", [2.0**-20, 2.0**20])
@pytest.mark.parametrize(
    ("env_id", "learner"),
    [
        ("FrozenLake-v1", "auto"),
        ("FrozenLake-v1", "q"),
        ("Taxi-v4", "auto"),
        ("CartPole-v1", "sarsa"),
        ("CartPole-v1", "auto"),
    ],
)
def test_the_unit_of_reward_changes_nothing(env_id, learner, unit):
    def lifetime(scale):
        library = ww.Library()
        for seed in range(2):
            env = TransformReward(gym.make(env_id), lambda reward: reward * scale)
            library.add(run := ww.learn(env, steps=3000, learner=learner, library=library, seed=seed))
        return run

    plain, scaled = lifetime(1.0), lifetime(unit)
    assert scaled.episodes["steps"].tolist() == plain.episodes["steps"].tolist()
    states = plain.solution.samples.states[:200]
    assert scaled.policy.values(states) / unit == pytest.approx(plain.policy.values(states))


@pytest.mark.parametrize("bounds", ["scaled", "infinite", "float32 max"])
def test_the_units_of_observations_change_nothing(bounds):
    def lifetime(scale):
        library = ww.Library()
        for seed in range(2):
            env = gym.make("CartPole-v1")
            high = {"scaled": env.observation_space.high * scale, "infinite": np.inf}.get(
                bounds, np.finfo("f").max
            )
            env = TransformObservation(env, lambda x: x * scale, spaces.Box(-high, high, (4,)))
            library.add(run := ww.learn(env, steps=4000, library=library, seed=seed))
        return run.episodes["steps"]

    plain = lifetime(np.ones(4, np.float32))
    assert plain.mean() > 50
    assert lifetime(np.float32([2**-14, 2**10, 1, 2**20])).tolist() == plain.tolist()


class Guess(gym.Env):
    """One step: the reward is 1 for the action that `answer(observation)` gives."""

    def __init__(self, observation_space, action_space, answer):
        self.observation_space, self.action_space, self.answer = observation_space, action_space, answer
        self.sent = set()

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.observation_space.seed(seed)
        self.shown = self.observation_space.sample()
        return self.shown, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.sent.add(str(action))
        return self.shown, float(np.array_equal(action, self.answer(self.shown))), True, False, {}


@pytest.mark.parametrize(
    ("observations", "actions", "answer", "count"),
    [
        (spaces.Discrete(5, start=-2), spaces.Discrete(2, start=10), lambda x: 10 + (x > 0), 2),
        (spaces.MultiDiscrete([2, 3]), spaces.MultiDiscrete([2, 3]), lambda x: x, 6),
        (spaces.MultiBinary(3), spaces.Box(-1, 1, (1,)), lambda x: [x[0] - 0.5], 5),
        (spaces.Box(-1, 1, (2,)), spaces.Discrete(2), lambda x: int(x[0] > 0), 2),
        (spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1)]), spaces.Discrete(3), lambda x: x[0], 3),
        (
            spaces.Dict(a=spaces.Discrete(2), b=spaces.MultiBinary(2)),
            spaces.Discrete(2),
            lambda x: x["b"][1],
            2,
        ),
    ],
)
def test_spaces(observations, actions, answer, count, tmp_path):
    env = Guess(observations, actions, answer)
    ww.Library(tmp_path / "guess.ww").add(ww.learn(env, episodes=3000, seed=0))
    assert len(env.sent) == count
    assert greedy_return(env, ww.Library(tmp_path / "guess.ww").tasks[0].policy, 100) >= 0.95


def test_a_huge_discrete_space_is_hashed():
    env = TransformObservation(gym.make("Taxi-v4"), lambda x: x * 10**9, spaces.Discrete(500 * 10**9))
    run = ww.learn(env, steps=5000, seed=0)
    assert run.episodes.tolist() == ww.learn(gym.make("Taxi-v4"), steps=5000, seed=0).episodes.tolist()


def test_the_representation_can_be_overridden():
    tiled = ww.learn(gym.make("wellworn/Rooms-v0"), steps=100, representation="tiles", tilings=3)
    assert tiled.policy.tiles.rows(np.ones((1, 2))).shape == (1, 3)
    assert ww.learn(gym.make("MountainCar-v0"), steps=500, representation="table").representation == "table"


def test_a_hole_is_no_success():
    run = ww.learn(gym.make("FrozenLake-v1"), episodes=300, seed=0)
    assert 0 < run.episodes["success"].sum() < 300
    assert run.episodes["success"].tolist() == (run.episodes["return"] == 1).tolist()
    assert "ranked by return" in run.summary()


def test_with_no_success_there_are_no_skills_and_a_reason():
    run, library = ww.learn(gym.make("FrozenLake-v1", desc=["SH", "HG"]), episodes=50, seed=0), ww.Library()
    library.add(run)
    assert library.skills == []
    assert "No episode succeeded" in run.summary()
    assert run.values(0).tolist() == [0, 0, 0, 0]


def test_a_success_function_sees_the_whole_episode_and_overrules_the_env():
    seen = []

    def short(episode):
        seen.append((len(episode.observations) - 1, sum(episode.rewards)))
        return episode["steps"] < 15

    run = ww.learn(gym.make("wellworn/Rooms-v0"), episodes=40, success=short, seed=0)
    assert run.episodes.tolist() == [(steps, earned, steps < 15) for steps, earned in seen]


def test_one_seed_gives_one_result_in_any_process():
    program = (
        "import gymnasium as gym, wellworn as ww\n"
        "library = ww.Library()\n"
        "for seed in range(3):\n"
        "    library.add(run := ww.learn(gym.make('Blackjack-v1'), steps=500, library=library, seed=seed))\n"
        "print(run.episodes.tolist(), run.policy.weights.tolist())"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env={**os.environ, "PYTHONHASHSEED": salt})
        for salt in "12"
    }
    assert len(outputs) == 1


def test_learning_is_quiet_off_a_terminal(capfd):
    ww.learn(Scripted(lambda state, action: (0, 1.0, True)), steps=300_000)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("env_id", ["Taxi-v4", "MountainCar-v0"])
def test_a_run_can_be_copied_or_sent_to_another_process(env_id):
    run = ww.learn(gym.make(env_id), steps=2000, seed=0)
    states = run.transitions.states
    expected, copied = run.policy.values(states), deepcopy(run)
    del run
    assert np.array_equal(copied.policy.values(states), expected)
    assert ww.Library().add(copied).about["steps"] == 2000
