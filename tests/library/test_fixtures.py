"""Files that releases wrote. If one of these fails, mend the reader: users have such files."""

import json
import shutil

import numpy as np
import pytest
from library.stored import FIXTURES, cell_parts, room

import wellworn as ww
from wellworn.transfer import METHODS

# name -> method, steps, the sum of the returns, skills in its policy, and the values at (4, 3)
TASKS = {
    "table-1.ww": {
        "corner": ("scratch", 367, 293, 0, [6.7329, 8.9, 7.811, 6.7329]),
        "top": ("auto", 342, 318, 0, [4.6089, 4.6089, 3.5628, 2.5272]),
        "café": ("ilpss-paper", 450, 210, 0, [5.6656, 5.6656, 6.7329, 7.811]),
    },
    "tiles-1.ww": {
        "dry": ("scratch", 705, 395, 0, [-4.2488, 8.8999, -6.5054, -6.5212]),
        "slippery": ("ilpss", 482, 618, 4, [6.1837, 8.9, 7.0333, 6.1837]),
        "shown": ("imported", 5, 6, 0, [6.1, 8.9, 6.1, 6.1]),
    },
}


@pytest.mark.parametrize("file", TASKS)
def test_the_tasks_are_as_they_were_written(file):
    library = ww.Library(FIXTURES / file, readonly=True)
    assert [task.name for task in library.tasks] == [x.name for x in library.shortlist()] == list(TASKS[file])
    for task in library.tasks:
        *facts, values = TASKS[file][task.name]
        about = task.about
        assert [
            about["method"],
            about["steps"],
            task.episodes["return"].sum(),
            task.policy.options.count if task.policy.kind == "tiles" else 0,
        ] == facts
        assert task.values([4, 3]) == pytest.approx(values, abs=1e-4)


@pytest.mark.parametrize("answers", ["answers-1.json", "answers-2.json"])
def test_every_policy_answers_as_it_did_before_it_was_stored(answers):
    for key, rows in json.loads((FIXTURES / answers).read_text(encoding="utf-8")).items():
        file, name = key.split()
        task = ww.Library(FIXTURES / file, readonly=True).task(name)
        for observation, action, values in rows:
            assert np.asarray(task.policy(observation)).tolist() == action, key
            assert task.values(observation) == pytest.approx(values, abs=1e-6), key


def test_places_on_a_grid_become_the_actions_that_were_taken():
    samples = ww.Library(FIXTURES / "box-1.ww", readonly=True).task("steered").solution.samples
    stored = [4, 2, 3, 2, 0, 0, 1, 0]
    assert samples.actions[:8].tolist() == np.linspace([-1], [1], 5)[stored].tolist()


def test_what_an_old_task_earns_comes_from_its_episodes():
    first, _, imported = ww.Library(FIXTURES / "tiles-1.ww", readonly=True).tasks
    assert first.earns.mean == pytest.approx(first.episodes["return"][-10:].mean())
    assert imported.earns.mean == 6
    assert [event.text for event in imported.events] == imported.about["notes"]
    brief = ww.Library(FIXTURES / "fallback-1.ww", readonly=True).task("brief")
    assert (len(brief.episodes), brief.earns.per, brief.earns.mean) == (0, "step", -1)


def test_a_file_of_format_2_keeps_its_groups():
    library = ww.Library(FIXTURES / "mixed-2.ww", readonly=True)
    assert [x.names for x in library.groups] == [["table", "tiles", "shown"], ["steered"], ["named"]]
    assert all(group.skills() for group in library.groups)
    assert library.task("tiles").policy.options.count
    assert library.task("named", features=cell_parts).policy.features.parts["cell"] == slice(1, 3)
    assert [event.kind for event in library.task("shown").events] == ["imported"]
    assert library.abstraction("table")([4, 4]) == 1


def test_the_skills_are_as_they_were_written():
    table, tiles = (ww.Library(FIXTURES / file, readonly=True).skills for file in TASKS)
    assert [skill.method for skill in table] == ["ilpss"] * 12 + ["ilpss-paper"] * 8
    assert [(skill.source, len(skill.fragment), skill.uses) for skill in tiles] == [
        *[("dry", 2, 51), ("dry", 3, 40), ("dry", 1, 37), ("dry", 2, 25)],
        *[("slippery", 2, 0), ("slippery", 3, 0), ("slippery", 1, 0)],
    ]


@pytest.mark.parametrize(
    ("file", "name", "size"), [("table-1.ww", "corner", 5), ("tiles-1.ww", "slippery", 6)]
)
def test_a_policy_and_its_abstraction_still_reach_the_goal(file, name, size):
    library, env = ww.Library(FIXTURES / file, readonly=True), room(0)
    assert len(library.abstraction(name).prototypes) == size
    for policy in library.task(name).policy, library.abstraction(name):
        for seed in range(10):
            (cell, _), ended, cut = env.reset(seed=seed), False, False
            while not (ended or cut):
                cell, _, ended, cut, _ = env.step(policy(cell))
            assert ended


@pytest.mark.parametrize(("file", "representation"), [("table-1.ww", "table"), ("tiles-1.ww", "tiles")])
def test_every_method_learns_from_an_old_file_and_adds_to_it(tmp_path, file, representation):
    library = ww.Library(shutil.copy(FIXTURES / file, tmp_path))
    settings = {"library": library, "representation": representation, "episodes": 10, "seed": 0}
    runs = {method: ww.learn(room(0), method=method, **settings) for method in METHODS}
    assert runs["auto"].sources
    assert runs["auto"].steps < runs["scratch"].steps
    library.add(runs["auto"], "new")
    assert [task.name for task in ww.Library(library.path).tasks] == [*TASKS[file], "new"]


def test_the_comparison_is_as_it_was_written(tmp_path):
    comparison = ww.Comparison.load(FIXTURES / "comparison-1.db")
    lifetimes = comparison.results.lifetimes
    returns = {method: [x.arrays["return"].sum() for x in lifetimes[method]] for method in lifetimes}
    assert returns == {"scratch": [-129, -119, -132], "auto": [-35, -43, -48]}
    assert comparison.table["auto"]
    assert lifetimes["auto"][0].skills()[0][0].name == "task 0/1"
    assert "task 1" in comparison.report(tmp_path / "page.html").read_text(encoding="utf-8")
