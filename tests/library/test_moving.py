"""Merging libraries, and renaming and replacing tasks."""

import gymnasium as gym
import numpy as np
import pytest
from library.stored import (
    FORK,
    cell_parts,
    contents,
    crossed,
    exit_code,
    folder_bytes,
    library_of,
    names,
    room,
    solution_digest,
    solved,
    started,
)

import wellworn as ww


def lifetime(path, first, second, lake):
    """Two rooms, of which the second runs the first's skills, and a lake between them."""
    library = library_of(path, **{first: solved(0), lake: crossed()})
    library.add(ww.learn(room(5), library=library, method="ilpss", episodes=20, seed=0), second)
    library.keep_abstraction(first, ww.abstract(solved(0)))
    assert library.task(second).about["skill_uses"]
    return library


def without_notes(library):
    """Notes keep the names that they were written with, and so do the skills inside a policy."""
    found = contents(library)
    tasks = [
        (name, {**about, "notes": None, "events": None}, digest) for name, about, digest in found["tasks"]
    ]
    return {**found, "tasks": tasks, "abstractions": [str(library.abstraction(name)) for name, *_ in tasks]}


def test_renaming_gives_the_library_that_the_new_names_would_have(tmp_path):
    library = lifetime(tmp_path / "file", "a", "a/1", "c")
    held = ww.Library(library.path).task("a/1")
    library.rename("a", "first")
    assert held.values([4, 3]).any()
    for old, new in ("c", "lake"), ("a/1", "a"), ("a", "a"):
        library.rename(old, new)
    assert without_notes(ww.Library(library.path)) == without_notes(lifetime(None, "first", "a", "lake"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("a", "b", "already has"),
        ("aa", "c", "Did you mean 'a'"),
        ("a", " ", "not usable"),
        ("a", None, "new name"),
    ],
)
def test_a_refused_renaming_changes_nothing(tmp_path, old, new, message):
    library = library_of(tmp_path / "file", a=solved(0), b=solved(1))
    before = folder_bytes(tmp_path)
    with pytest.raises(ww.WellwornError, match=message):
        library.rename(old, new)
    assert folder_bytes(tmp_path) == before


def test_merging_into_an_empty_library_gives_the_other_under_its_prefix(tmp_path):
    other, library = lifetime(tmp_path / "other", "a", "b", "c"), ww.Library()
    before = folder_bytes(tmp_path)
    assert names(library.merge(other.path, prefix="x ")) == ["x a", "x c", "x b"]
    assert without_notes(library) == without_notes(lifetime(None, "x a", "x b", "x c"))
    assert folder_bytes(tmp_path) == before


def test_merged_tasks_are_the_latest_and_bring_their_skills():
    library = library_of(lake=crossed(), **{f"own {x}": solved(x) for x in range(8)})
    other = library_of(**{f"other {x}": solved(x) for x in range(8, 16)})
    tasks, skills = names(library.tasks + other.tasks), names(library.skills + other.skills)
    library.merge(other)
    assert (names(library.tasks), names(library.skills)) == (tasks, skills)
    assert (len(library.shortlist()), library.shortlist()[-1].name) == (1 + 12, "other 15")
    assert solution_digest(library.task("other 9").solution) == solution_digest(solved(9).solution)
    assert ww.learn(room(9), library=library, sources="other 9", steps=100, seed=0).sources == {"other 9": 1}
    library.add(ww.learn(room(1), library=library, method="ilpss", episodes=10, seed=0))


def test_skills_in_other_derived_coordinates_are_made_again():
    def numbered(task):
        env = gym.wrappers.TransformObservation(
            room(task), lambda x: 6 * x[0] + x[1], gym.spaces.Discrete(30)
        )
        return ww.learn(env, episodes=1 if task else 40, seed=task)

    library, other = library_of(ours=numbered(3)), library_of(theirs=numbered(0))
    library.merge(other)
    features, policy = library.spaces[0], other.task("theirs").policy
    states = other.task("theirs").solution.states
    assert not np.array_equal(features(states), other.spaces[0](states))
    skills = [skill for skill in library.skills if skill.source == "theirs"]
    assert skills
    for skill in skills:
        inside = states[skill.region.contains(features(states))]
        assert policy.best_actions(inside)[np.arange(len(inside)), skill.fragment.act(features(inside))].all()


def test_custom_features_merge_only_with_their_like():
    def swapped(state):
        return {"cell": divmod(state, 4)[::-1], "at start": state == 0}

    library = library_of(ours=crossed(features=cell_parts))
    before = contents(library)
    for run in crossed(), crossed(features=swapped):
        with pytest.raises(ww.WellwornError, match="cannot share skills"):
            library.merge(library_of(room=solved(0), theirs=run))
        assert contents(library) == before
    library.merge(library_of(theirs=crossed(1, features=cell_parts)))
    assert {skill.source for skill in library.skills} == {"ours", "theirs"}


def test_a_refused_merge_changes_nothing(tmp_path):
    library = library_of(tmp_path / "file", a=solved(0), b=solved(1))
    other = library_of(tmp_path / "other", new=solved(2), b=solved(3))
    (tmp_path / "link").hardlink_to(library.path)
    before = folder_bytes(tmp_path)
    for given, prefix, message in [
        (other, "", r"two tasks named 'b'.*prefix="),
        (other, 3, "prefix=3"),
        (other, "\ud800", "not usable"),
        (library, "x", "into itself"),
        (tmp_path / "link", "x", "into itself"),
        (tmp_path / "typo", "", "no library at"),
        ([other], "", "not a library"),
    ]:
        with pytest.raises(ww.WellwornError, match=message):
            library.merge(given, prefix=prefix)
    assert folder_bytes(tmp_path) == before


def test_two_processes_can_merge_each_others_library(tmp_path):
    first, second = (library_of(tmp_path / f"{x}", room=solved(x)) for x in (0, 1))
    gate = FORK.Barrier(2)

    def work(library, other, prefix):
        gate.wait()
        library.merge(other, prefix=prefix)

    children = [started(work, first, second, "2 "), started(work, second, first, "1 ")]
    assert list(map(exit_code, children)) == [0, 0]
    assert [names(x.tasks)[:2] for x in (first, second)] == [["room", "2 room"], ["room", "1 room"]]


def test_replacing_swaps_a_task_whole_or_not_at_all(tmp_path):
    library = library_of(tmp_path / "file", a=solved(0), b=solved(1))
    library.keep_abstraction("a", ww.abstract(solved(0)))
    before = folder_bytes(tmp_path)
    for run, name, message in (solved(2, features=tuple), "a", "features="), (solved(2), None, "its name"):
        with pytest.raises(ww.WellwornError, match=message):
            library.add(run, name, replace=True)
    assert folder_bytes(tmp_path) == before
    library.add(solved(2), "a", replace=True)
    library.add(solved(3), "c", replace=True)
    assert names(library.tasks) == ["b", "a", "c"]
    assert solution_digest(library.task("a").solution) == solution_digest(solved(2).solution)
    assert library.abstraction("a") is None
