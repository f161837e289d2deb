"""Tasks of different spaces in one file, and the shelf that a run draws on."""

import gymnasium as gym
import numpy as np
import pytest
from library.stored import cell_parts, contents, crossed, lake, library_of, names, room, solved, steered

import wellworn as ww
from wellworn.spaces.description import describe


def shelf_for(library, run, sources=None):
    return library.shelf(run.policy.features, run.policy.actions, sources)


@pytest.fixture(scope="module")
def mixed():
    return library_of(a=solved(0), lake=crossed(), b=solved(1), c=solved(2), pond=crossed(1))


def test_each_group_is_the_library_that_its_tasks_would_make_alone(tmp_path):
    runs = {
        f"{kind} {x}": run for x in range(14) for kind, run in [("room", solved(x)), ("lake", crossed(x % 2))]
    }
    together = contents(library_of(tmp_path / "file", **runs))
    alone = [
        contents(library_of(**{x: runs[x] for x in runs if x.startswith(kind)})) for kind in ("room", "lake")
    ]
    for part in "shortlist", "skills", "spaces":
        assert together[part] == alone[0][part] + alone[1][part]
    assert [name for name, *_ in together["tasks"]] == list(runs)


def test_a_group_goes_with_its_last_task():
    library = library_of(room=solved(0), lake=crossed())
    library.remove("room")
    assert contents(library) == contents(library_of(lake=crossed()))
    library.add(solved(1), "room")
    assert contents(library) == contents(library_of(lake=crossed(), room=solved(1)))


def test_a_shelf_holds_only_the_tasks_with_its_spaces(mixed):
    shelf = shelf_for(mixed, solved(0))
    assert names(shelf.everything()) == names(shelf.shortlist()) == ["a", "b", "c"]
    assert names(shelf.latest()) == ["c"]
    assert {skill.source for skill in shelf.skills()} <= {"a", "b", "c"} < {x.source for x in mixed.skills}
    with pytest.raises(ww.WellwornError, match="Unknown task 'lake'"):
        shelf.named("lake")
    assert set(ww.learn(lake(), library=mixed, steps=200, seed=0).sources) <= {"lake", "pond"}


@pytest.mark.parametrize(("sources", "expected"), [(["b", "a"], ["a", "b"]), ("b", ["b"]), ([], [])])
def test_names_narrow_a_shelf(mixed, sources, expected):
    shelf = shelf_for(mixed, solved(0), sources)
    assert names(shelf.everything()) == names(shelf.shortlist()) == expected
    assert names(shelf.latest()) == expected[-1:]
    assert {skill.source for skill in shelf.skills()} == set(expected)


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        (["a", "lakke"], "Did you mean 'lake'"),
        (["lake"], r"'lake' has observations Discrete\(16\).*MultiDiscrete"),
        (3, "sources=3"),
        ([["a"]], "Unknown task"),
    ],
)
def test_bad_names_are_explained(mixed, sources, message):
    with pytest.raises(ww.WellwornError, match=message):
        shelf_for(mixed, solved(0), sources)


def test_other_spaces_are_refused_unless_nothing_is_asked_for(mixed):
    run = ww.learn(lake(8), steps=20, seed=0)
    with pytest.raises(
        ww.WellwornError, match=r"MultiDiscrete.*Discrete\(16\).*Discrete\(64\).*sources=\[\]"
    ):
        shelf_for(mixed, run)
    assert shelf_for(mixed, run, []).everything() == shelf_for(ww.Library(), run).everything() == []


def test_only_an_import_is_a_demonstration():
    library = library_of(learnt=solved(0))
    library.add_policy(solved(0).policy, room(0), episodes=2)
    assert [source.demonstration for source in shelf_for(library, solved(0)).everything()] == [False, True]


def test_real_actions_and_their_grid_come_back(tmp_path):
    taken = []
    env = gym.wrappers.TransformAction(
        steered(0), lambda x: taken.append(x.tolist()) or x, steered(0).action_space
    )
    library_of(tmp_path / "file", room=solved(0), fine=ww.learn(env, action_grid=9, steps=100, seed=0))
    library = ww.Library(tmp_path / "file")
    assert library.task("fine").solution.samples.actions.tolist() == taken
    assert [library.grid_for(describe(x.action_space)) for x in (env, room(0), gym.make("Taxi-v4"))] == [
        9,
        None,
        None,
    ]
    assert ww.learn(steered(1), library=library, steps=20, seed=0).policy.actions.n == 9


def test_a_dict_of_features_names_its_parts(tmp_path):
    library_of(tmp_path / "file", lake=crossed(features=cell_parts))
    library = ww.Library(tmp_path / "file")
    features = library.task("lake", features=cell_parts).policy.features
    assert features.names == ["at start", "cell[0]", "cell[1]"]
    point = features(np.array([[6.0]]))[0]
    assert {name: point[part].tolist() for name, part in features.parts.items()} == {
        "at start": [0],
        "cell": [1, 2],
    }
    with pytest.raises(ww.WellwornError, match="does not reproduce"):
        library.task("lake", features=lambda state: {"at start": state == 0, "place": divmod(state, 4)})


@pytest.mark.parametrize(
    "features",
    [
        lambda x: {},
        lambda x: {1: x},
        lambda x: {"a": "b"},
        lambda x: {"a": [], "b": x},
        lambda x: {f"{x}": x},
    ],
)
def test_a_dict_of_features_must_keep_its_names_and_hold_numbers(features):
    with pytest.raises(ww.WellwornError, match="features gave"):
        ww.Library().add(ww.learn(lake(), features=features, episodes=20, seed=0))


def test_events_come_back_as_data(tmp_path):
    library = library_of(tmp_path / "file", first=solved(0))
    run = ww.learn(room(0), library=library, episodes=5, seed=0)
    library.add(run, "second")
    task = ww.Library(library.path).task("second")
    assert run.events
    assert (task.events, task.about["notes"]) == (run.events, run.notes)


def test_a_run_without_a_step_is_refused():
    env = room(0)
    agent = ww.Agent(env.observation_space, env.action_space)
    agent.act(*env.reset(seed=0))
    run = agent.run()
    with pytest.raises(ww.WellwornError, match="taken no step"):
        ww.Library().add(run)
