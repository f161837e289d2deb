from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from maze_scores import Mirrored
from typer.testing import CliRunner

import wellworn as ww
from wellworn.cli import app
from wellworn.core.labels import accepted_actions
from wellworn.core.rollouts import play, reader_of
from wellworn.library.records.abstractions import pack_abstraction, unpack_abstraction
from wellworn.reproductions.lvq_maze.scoring import maze_env, maze_of, rebuilt_maze
from wellworn.skills.prototypes.nearest import Prototypes


class Line(gym.Env):
    """Action 11 steps right and 10 left, to a goal at 5. There is no time limit."""

    observation_space = gym.spaces.Discrete(6)

    def __init__(self, actions=2, step_reward=-1.0):
        self.action_space, self.step_reward = gym.spaces.Discrete(actions, start=12 - actions), step_reward

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place = max(0, self.place + {10: -1, 11: 1}[action])
        done = self.place == 5
        return self.place, 1.0 if done else self.step_reward, done, False, {"is_success": done}


def learnt(env, steps=5000, **more):
    return ww.learn(env, steps=steps, method="scratch", seed=0, **more)


def true_steps(policy, env):
    maze = maze_of(env)
    return maze.policy_steps(np.array([policy(seen) for seen in maze.observations]))


@pytest.fixture(scope="module")
def run():
    return learnt(maze_env(7))


@pytest.fixture(scope="module")
def policy(run):
    return ww.abstract(run)


def test_a_maze_becomes_a_few_prototypes_with_shortest_paths(run, policy):
    assert policy.prototypes.shape == (len(policy.actions), 38)
    assert len(policy) <= 12
    assert (policy.fidelity, policy.exceptions, policy.check.lost, policy.check.starts) == (1, {}, 0, 276)
    shortest = maze_of(run.env).optimal_steps
    assert np.array_equal(true_steps(policy, run.env), shortest)
    assert policy.check.mean_return == pytest.approx(-((1 - 0.99**shortest) / 0.01).mean())
    assert "forward" in str(policy)


@pytest.mark.parametrize("gamma", [0.8, 0.99, 1.0])
def test_ties_are_the_truly_optimal_actions_at_any_discount(gamma):
    run = learnt(maze_env(8), gamma=gamma)
    maze = maze_of(run.env)
    assert np.array_equal(
        accepted_actions(run.solution, maze.observations.astype(float)), maze.optimal_actions
    )


def test_an_untried_action_is_no_tie():
    run = learnt(maze_env(8), steps=40)
    states, steps = run.solution.states, run.transitions
    taken = {(state.tobytes(), action) for state, action in zip(steps.states, steps.actions, strict=True)}
    assert {(states[x].tobytes(), a) for x, a in np.argwhere(accepted_actions(run.solution, states))} <= taken


@settings(derandomize=True, deadline=None, max_examples=8)
@given(task=st.integers(0, 99), size=st.integers(1, 3), steps=st.sampled_from([400, 3000]))
def test_exceptions_keep_every_start_however_few_the_prototypes(task, size, steps):
    run = learnt(maze_env(task), steps)
    policy, maze = ww.abstract(run, max_prototypes=size), maze_of(run.env)
    known = (maze.observations[:, None] == run.solution.states).all(axis=2).any(axis=1)
    assert len(policy) <= size
    assert policy.check.lost == policy.check.lengthened == 0
    assert (true_steps(policy, run.env) <= true_steps(run.policy, run.env))[known].all()


def test_real_states_are_real(run):
    policy = ww.abstract(run, real_states=True)
    assert (policy.prototypes[:, None] == maze_of(run.env).observations).all(axis=2).any(axis=1).all()
    assert np.array_equal(true_steps(policy, run.env), maze_of(run.env).optimal_steps)


def test_adapting_an_old_abstraction_gives_shortest_paths(policy):
    critic = learnt(maze_env(9))
    adapted = ww.abstract(critic, start=policy)
    assert np.array_equal(true_steps(adapted, critic.env), maze_of(critic.env).optimal_steps)
    with pytest.raises(ww.WellwornError, match="38 observation features"):
        ww.abstract(learnt(Line(), 100), start=policy)


def test_the_papers_abstraction_copies_the_greedy_policy(run, policy):
    published = ww.abstract(run, method="lvq-paper")
    assert all(published(seen) == run.policy(seen) for seen in maze_of(run.env).observations)
    assert len(published) > 5 * len(policy)


def test_an_explanation_adds_up_by_hand():
    base = ww.abstract(learnt(Line(), 100), features=lambda place: [place, 1.0])
    policy = replace(base, codebook=Prototypes([[0, 4], [0, 1]], [0, 1], [1, 2]))
    # At (1, 1), the rival is further by 9 - 1 in the first feature, and nearer by 2 in the second.
    why = policy.explain(1)
    assert (why.prototype, why.action, why.rival) == (0, 10, 1)
    assert why.features == {"feature 0": 0.8, "feature 1": -0.2}
    masked = {"action_mask": np.array([0, 1])}
    assert policy(1, masked) == 11
    assert "masked" in str(policy.explain(1, masked))
    with pytest.raises(ww.WellwornError, match="allows no action"):
        policy(1, {"action_mask": np.zeros(2)})


def test_constant_features_are_reported_as_aliased_and_still_act_right(run):
    policy = ww.abstract(run, features=lambda seen: [3.0])
    assert len(policy) == 1
    assert policy.fidelity < 0.7
    assert list(map(len, policy.aliased)) == [276]
    assert "Aliased" in str(policy)
    assert np.array_equal(true_steps(policy, run.env), maze_of(run.env).optimal_steps)


@pytest.mark.parametrize("env", [Line(), Line(actions=1), Line(step_reward=0.0)])
def test_a_line_in_derived_features_needs_one_prototype(env):
    assert ww.abstract(learnt(env, 300)).actions.tolist() == [11]


def test_a_rollout_ends_without_a_time_limit():
    assert play(reader_of(Line()), lambda *_: 10, 30)["steps"] == 30


def test_taxi_earns_as_much_and_keeps_to_the_mask():
    run = learnt(gym.make("Taxi-v4"), 20_000)
    policy = ww.abstract(run)
    assert len(policy) < 120
    for seed in range(20):
        assert (
            play(reader_of(run.env), policy, 200, seed)["return"]
            == play(reader_of(run.env), run.policy, 200, seed)["return"]
        )
    assert {policy(state, {"action_mask": np.eye(6)[3]}) for state in range(500)} == {3}


def test_mountain_car_reaches_the_flag_with_a_handful():
    run = learnt(gym.make("MountainCar-v0"), 40_000)
    policy = ww.abstract(run, rollouts=4)
    assert policy.check.on == "env"
    assert len(policy) <= 32
    assert np.mean([play(reader_of(run.env), policy, 200, seed).terminated for seed in range(10)]) >= 0.9


def test_an_unsolved_run_says_so():
    assert "No episode succeeded" in str(ww.abstract(learnt(gym.make("MountainCar-v0"), 300), rollouts=1))


@pytest.mark.parametrize(
    "wrong", [{"max_prototypes": 0}, {"start": 3}, {"features": 3}, {"method": "tree"}, {"env": Line()}]
)
def test_bad_arguments_are_refused(run, wrong):
    with pytest.raises(ww.WellwornError):
        ww.abstract(run, **wrong)


def test_it_survives_reopening_with_exceptions_and_custom_features(run, tmp_path):
    def bearing(seen):
        return seen[-2:]

    with ww.Library(tmp_path / "a.ww") as library:
        policy = ww.abstract(library.add(run, "maze"), features=bearing, max_prototypes=4)
        library.keep_abstraction("maze", policy)
    assert policy.exceptions
    assert policy.conflicts
    library, views = ww.Library(tmp_path / "a.ww", readonly=True), maze_of(run.env).observations
    reopened = library.abstraction("maze", bearing)
    assert list(map(reopened, views)) == list(map(policy, views))
    assert str(library.abstraction("maze")) == str(policy)
    with pytest.raises(ww.WellwornError, match="features="):
        library.abstraction("maze")(views[0])
    with pytest.raises(ww.WellwornError, match="does not reproduce"):
        library.abstraction("maze", lambda seen: seen[:2])


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("codebook.actions", lambda x: x + 3),
        ("codebook.points", lambda x: x[1:]),
        ("codebook.relevance", lambda x: x[1:]),
        ("points", lambda x: x[1:]),
        ("conflict_sizes", lambda x: np.array([2])),
    ],
)
def test_damaged_arrays_are_refused(policy, name, damage):
    about, arrays = pack_abstraction(policy)
    with pytest.raises(ValueError, match=r"the array|do not fit"):
        unpack_abstraction(about, {**arrays, name: damage(arrays[name])}, None)


def test_only_our_own_unwrapped_maze_is_rebuilt(run):
    library = ww.Library()
    task = library.add(run)
    assert np.array_equal(maze_of(rebuilt_maze(task)).grid, maze_of(run.env).grid)
    for which in "B", np.int64(7):
        assert rebuilt_maze(library.add(learnt(maze_env(which), 50)))
    assert rebuilt_maze(library.add(learnt(Mirrored(maze_env(7)), 50))) is None
    for about in {"env": "module:Name"}, {"parameters": {"task": "3 + 4"}}:
        assert rebuilt_maze(replace(task, about=task.about | about)) is None


@pytest.mark.parametrize("env", [maze_env(7), Line()])
def test_the_command_draws_cards_and_writes_the_library_only_when_asked(env, tmp_path):
    path, out = tmp_path / "a.ww", tmp_path / "cards.svg"
    with ww.Library(path) as library:
        library.add(learnt(env), r"$\nonsense$")
    before, command = path.read_bytes(), ["abstract", str(path), "--out", str(out)]
    assert "fidelity 100%" in CliRunner().invoke(app, command, catch_exceptions=False).output
    assert ("<image" in out.read_text(encoding="utf-8")) == (not isinstance(env, Line))
    assert path.read_bytes() == before
    CliRunner().invoke(app, [*command, "--store"], catch_exceptions=False)
    assert "as stored" in CliRunner().invoke(app, command).output
