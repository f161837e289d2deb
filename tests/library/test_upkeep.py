from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import wellworn as ww
from wellworn.library import upkeep


def rooms_run(task, **more):
    env = gym.make("wellworn/Rooms-v0", task=task)
    return ww.learn(env, **{"method": "scratch", "episodes": 120, "seed": task, **more})


def library_of(*runs):
    library = ww.Library()
    for run in runs:
        library.add(run)
    return library


def described(skills):
    return [(x.name, x.region.covariance.tolist(), x.fragment.points.tolist(), x.uses) for x in skills]


class Short(gym.Env):
    """Three steps, each worth 1 if its action is 1. `see` turns the step's number into an observation."""

    action_space = gym.spaces.Discrete(2)

    def __init__(self, space, see):
        self.observation_space, self.see = space, see

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.see(0, self.np_random), {}

    def step(self, action):
        self.time += 1
        return (
            self.see(self.time, self.np_random),
            float(action),
            self.time == 3,
            False,
            {"is_success": action},
        )


def test_a_tables_fragments_are_exact_inside_their_regions():
    run = rooms_run(0)
    skills, states = library_of(run).skills, run.solution.states
    assert len(skills) > 1
    for skill in skills:
        inside = states[skill.region.contains(states)]
        assert run.policy.best_actions(inside)[np.arange(len(inside)), skill.fragment.act(inside)].all()
    traced = run.solution.traces.states
    assert np.any([skill.region.contains(traced) for skill in skills], axis=0).mean() > 0.85


def test_skills_stay_few_keep_their_names_and_come_out_the_same_every_time():
    runs, library, seen = [rooms_run(task) for task in range(14)], ww.Library(), {}
    for run in runs:
        task = library.add(run)
        skills = library.skills
        assert len({skill.name for skill in skills}) == len(skills) <= upkeep.MAX_SKILLS
        assert task.name in {skill.source for skill in skills}
        for entry in described(skills):
            assert seen.setdefault(entry[0], entry) == entry
    assert described(library_of(*runs).skills) == described(library.skills)


def test_a_repeated_task_adds_no_copies_and_lends_once_the_original_is_removed():
    run = rooms_run(0)
    library = library_of(run, run, run)
    assert len(library.skills) < 2 * len(library_of(run).skills)
    library.remove("task-1")
    library.remove("task-2")
    assert {skill.source for skill in library.skills} == {"task-3"}
    library.remove("task-3")
    assert library.skills == []


def test_no_success_gives_no_skills():
    run = ww.learn(gym.make("FrozenLake-v1", map_name="8x8"), method="scratch", steps=12, seed=0)
    assert library_of(run).skills == []


def test_an_offered_skill_that_is_never_used_fades_and_goes():
    run = rooms_run(0)
    skills = library_of(run).skills
    ignoring = replace(run, skills=(skills[0],))
    once = upkeep.after_run(skills, ignoring)
    np.testing.assert_allclose(once[0].region.covariance, 0.8 * skills[0].region.covariance)
    assert described(once[1:]) == described(skills[1:])
    for _ in range(4):
        once = upkeep.after_run(once, ignoring)
    assert once[0].scale == pytest.approx(0.8**5)
    assert described(upkeep.after_run(once, ignoring)) == described(skills[1:])


def test_a_repertoire_replaces_only_its_own_methods_skills():
    run = rooms_run(0)
    library = library_of(run)
    before = library.skills
    old, new, orphan = (replace(before[0], name=name, method="ilpss-paper") for name in "abc")
    library.add(replace(run, method="ilpss-paper", repertoire=(old,)))
    library.add(replace(run, method="ilpss-paper", repertoire=(new, replace(orphan, source="elsewhere"))))
    assert [skill.name for skill in library.skills if skill.method == "ilpss-paper"] == ["b"]
    assert {x.name for x in before} & {x.name for x in library.skills if x.method == "ilpss"}


@pytest.mark.parametrize(
    ("space", "see"),
    [
        (gym.spaces.Discrete(1), lambda time, random: 0),
        (gym.spaces.Discrete(9), lambda time, random: time + int(random.integers(5))),
        (gym.spaces.Box(0, 1e9, (3,), float), lambda time, random: np.array([1e8, 0, random.random()])),
        (gym.spaces.Box(0, 1, (150,), float), lambda time, random: random.random(150)),
    ],
    ids=["one state", "derived", "constant features", "150 features"],
)
def test_awkward_features_give_skills_that_take_the_rewarded_action(space, see):
    runs = [ww.learn(Short(space, see), method="scratch", episodes=400, seed=seed) for seed in (0, 1)]
    library = library_of(*runs)
    points = library.spaces[0](runs[1].solution.traces.states)
    assert np.any([skill.region.contains(points) for skill in library.skills], axis=0).mean() > 0.8
    for skill in library.skills:
        assert np.isfinite(skill.region.reach).all()
        assert not skill.region.contains(np.full((1, points.shape[1]), np.nan)).any()
        assert skill.fragment.act(points[skill.region.contains(points)]).mean() > 0.6


def test_skills_survive_reopening_and_removal_without_their_custom_features(tmp_path):
    with ww.Library(tmp_path / "rooms.ww") as library:
        for task in 0, 1:
            library.add(rooms_run(task, library=library, features=lambda cell: [cell[0] + cell[1], cell[0]]))
        before = described([skill for skill in library.skills if skill.source == "task-1"])
    with ww.Library(tmp_path / "rooms.ww") as library:
        library.remove("task-2")
        assert described(library.skills) == before != []
