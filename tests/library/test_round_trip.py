"""What goes into a library comes out again, and what is removed is gone."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TransformAction, TransformObservation
from hypothesis import given, settings
from hypothesis import strategies as st
from library.stored import contents, folder_bytes, room, same_learning, solution_digest, solved
from spaces.strategies import action_spaces, observation_spaces

import wellworn as ww
from wellworn.transfer import METHODS


def seen_as(space, see):
    return lambda task: TransformObservation(room(task), lambda x: see(int(x[0]), int(x[1])), space)


def offset(task):
    env = seen_as(spaces.Discrete(30, start=-2), lambda row, column: 6 * row + column - 2)(task)
    return TransformAction(env, {10: 0, 11: 1, 12: 2, 13: 3}.__getitem__, spaces.Discrete(4, start=10))


def diagonals(cell):
    return [cell[0] + cell[1], cell[0] - cell[1], 1.0 * cell[0]]


NESTED = spaces.Dict({("cell", 1): spaces.Tuple([spaces.Discrete(5)]), 7: spaces.Box(0, 5, (1,))})
FAMILIES = {
    "table": (room, {}),
    "tiles": (room, {"representation": "tiles"}),
    "derived": (offset, {}),
    "custom": (room, {"features": diagonals}),
    "custom tiles": (room, {"features": diagonals, "representation": "tiles"}),
    "nested": (seen_as(NESTED, lambda row, column: {("cell", 1): (row,), 7: np.float32([column])}), {}),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_reopening_does_not_change_the_learning_of_any_method(tmp_path, family):
    (make, more), kept_open = FAMILIES[family], ww.Library()
    for task, method in enumerate(["scratch", "ilpss", "ilpss-paper", *METHODS]):
        runs, settings = [], {"method": method, "steps": 400, "seed": task, **more}
        with ww.Library(tmp_path / "file") as reopened:
            for library in kept_open, reopened:
                runs.append(ww.learn(make(task % 2 * 5), library=library, **settings))
                library.add(runs[-1])
        assert same_learning(*runs), method
    assert contents(ww.Library(tmp_path / "file")) == contents(kept_open)
    assert kept_open.skills


def test_a_policy_with_skills_in_custom_features_acts_once_it_has_the_function(tmp_path):
    (make, more), library = FAMILIES["custom tiles"], ww.Library(tmp_path / "file")
    for task in 0, 5:
        run = ww.learn(make(task), library=library, method="ilpss", episodes=20, seed=0, **more)
        kept = library.add(run)
    with pytest.raises(ww.WellwornError, match="same function again"):
        ww.Library(library.path).task(kept.name).policy([0, 0])
    reopened = ww.Library(library.path).task(kept.name, features=diagonals)
    for cell in np.ndindex(5, 6):
        assert reopened.policy(cell) == kept.policy(cell) == run.policy(cell)


class Drawn(gym.Env):
    """Shows a few observations from its space, and insists on actions from its own."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space
        observation_space.seed(0)
        self.shown = [observation_space.sample() for _ in range(4)]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.shown[0], {}

    def step(self, action):
        assert self.action_space.contains(action)
        index = int(self.np_random.integers(4))
        return self.shown[index], float(np.sum(action) > 0), index == 3, False, {"is_success": index == 3}


@settings(derandomize=True, deadline=None, max_examples=15)
@given(observation_spaces, action_spaces, st.text(min_size=1).filter(str.strip), st.sampled_from([1, 60]))
def test_any_supported_env_comes_back(tmp_path_factory, observations, actions, name, steps):
    env, path = Drawn(observations, actions), tmp_path_factory.mktemp("drawn") / "file"
    run = ww.learn(env, steps=steps, seed=0)
    ww.Library(path).add(run, name)
    library = ww.Library(path)
    task = library.task(name)
    assert solution_digest(task.solution) == solution_digest(run.solution)
    for observation in env.shown:
        assert np.array_equal(task.values(observation), run.values(observation))
        assert np.array_equal(task.policy(observation), run.policy(observation))
    library.add(ww.learn(env, library=library, steps=30, seed=1))


def test_looking_and_learning_change_no_byte(tmp_path):
    ww.Library(tmp_path / "file").add(solved(0))
    before, time = folder_bytes(tmp_path), (tmp_path / "file").stat().st_mtime_ns
    for readonly in False, True:
        with ww.Library(tmp_path / "file", readonly=readonly) as library:
            assert contents(library)["tasks"]
            ww.learn(room(1), library=library, steps=50)
    assert (folder_bytes(tmp_path), (tmp_path / "file").stat().st_mtime_ns) == (before, time)


def test_a_refused_add_loses_nothing(tmp_path):
    library, run = ww.Library(tmp_path / "file"), solved(1)
    library.add(solved(0), "taken")
    before = folder_bytes(tmp_path)
    diverged = replace(run, policy=replace(run.policy, weights=run.policy.weights * np.nan))
    for given_run, name, message in [
        (run, "taken", "already has a task named 'taken'"),
        (run, " ", "not usable"),
        (run, "\ud800", "not usable"),
        (run, 3, "not usable"),
        (diverged, None, "overflowed"),
        (solved(1, features=diagonals), None, "features="),
    ]:
        with pytest.raises(ww.WellwornError, match=message):
            library.add(given_run, name)
    assert folder_bytes(tmp_path) == before
    assert library.add(run, "free'; DROP TABLE records; --").name == library.tasks[1].name


def test_a_library_for_another_lake_names_both_spaces():
    library = ww.Library()
    library.add(ww.learn(gym.make("FrozenLake-v1"), steps=50, seed=0))
    large = gym.make("FrozenLake-v1", map_name="8x8")
    with pytest.raises(ww.WellwornError, match=r"Discrete\(16\).*Discrete\(64\)"):
        ww.learn(large, library=library, steps=50)


def test_a_function_that_agrees_only_at_the_start_is_not_taken_for_the_librarys():
    library, env = ww.Library(), gym.make("FrozenLake-v1")
    library.add(ww.learn(env, features=lambda state: divmod(state, 4), steps=200, seed=0))
    with pytest.raises(ww.WellwornError, match="does not reproduce"):
        ww.learn(env, library=library, features=lambda state: (state % 4, state // 4), steps=1)


def test_a_removed_name_can_be_used_again(tmp_path):
    library = ww.Library(tmp_path / "file")
    old = library.add(solved(0), "x")
    library.keep_abstraction("x", ww.abstract(old))
    library.add(solved(1), "y")
    unread = ww.Library(library.path).task("x")
    library.remove("x")
    assert {skill.source for skill in library.skills} == {"y"}
    library.add(solved(2), "x")
    assert solution_digest(library.task("x").solution) == solution_digest(solved(2).solution)
    assert library.abstraction("x") is None
    with pytest.raises(ww.WellwornError, match="has been removed"):
        unread.values([0, 0])
    with pytest.raises(ww.WellwornError, match="Unknown task 'z'"):
        library.remove("z")


@pytest.mark.parametrize("family", ["table", "custom tiles"])
def test_removing_keeps_the_shortlist_full_and_at_last_frees_the_spaces(tmp_path, family):
    (make, more), library = FAMILIES[family], ww.Library(tmp_path / "file")
    for task in range(15):
        library.add(ww.learn(make(task), library=library, method="ilpss", steps=300, seed=0, **more))
    library, names = ww.Library(tmp_path / "file"), [task.name for task in library.tasks]
    for name in np.random.default_rng(0).permutation(names).tolist():
        library.remove(name)
        names.remove(name)
        listed = [task.name for task in library.shortlist()]
        assert listed == [x for x in names if x in listed]
        assert (len(listed), listed[-1:]) == (min(12, len(names)), names[-1:])
        assert {skill.source for skill in library.skills} <= set(names)
    assert contents(library) == contents(ww.Library())
    library.add(ww.learn(gym.make("FrozenLake-v1"), library=library, steps=20))
