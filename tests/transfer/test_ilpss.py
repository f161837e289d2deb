import math
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import multivariate_normal

import wellworn as ww
from wellworn.transfer.ilpss import Ilpss


def rooms(task=0, **more):
    return gym.make("wellworn/Rooms-v0", task=task, **more)


def car(reverse=False):
    env = gym.make("MountainCar-v0")
    return gym.wrappers.TransformAction(env, lambda action: 2 - action, env.action_space) if reverse else env


def library_of(*envs, method="scratch", **settings):
    library = ww.Library()
    for seed, env in enumerate(envs):
        library.add(ww.learn(env, library=library, method=method, seed=seed, **{"episodes": 200, **settings}))
    return library


def mean_steps(env, library, method, seeds=3, **settings):
    runs = [ww.learn(env, library=library, method=method, seed=seed, **settings) for seed in range(seeds)]
    return np.mean([run.episodes["steps"].mean() for run in runs])


def paper_skills(library):
    return {skill.name: skill for skill in library.skills if skill.method == "ilpss-paper"}


@pytest.fixture(scope="module")
def three_goals():
    return library_of(rooms(0), rooms(1), rooms(2))


@pytest.fixture(scope="module")
def cars():
    return library_of(car(), episodes=150)


@pytest.mark.parametrize("learner", ["sweeping", "q", "sarsa"])
def test_skills_shorten_the_first_episodes_of_a_slippery_copy(learner):
    library, env = library_of(rooms()), rooms(slip=0.1)
    helped, alone = (mean_steps(env, library, x, episodes=30, learner=learner) for x in ("ilpss", "scratch"))
    assert helped < alone / 2


def test_the_gain_on_tiles_comes_from_the_fragments(cars, monkeypatch):
    helped = mean_steps(car(), cars, "ilpss", episodes=5)
    coasting = [
        replace(x, fragment=replace(x.fragment, actions=np.ones(len(x.fragment)))) for x in cars.skills
    ]
    monkeypatch.setattr(Ilpss, "find_skills", lambda *_: coasting)
    assert helped < 160 < mean_steps(car(), cars, "ilpss", episodes=5)


def test_wrong_skills_are_withdrawn_and_the_task_is_still_solved(cars):
    run = ww.learn(car(reverse=True), library=cars, method="ilpss", episodes=120, seed=0)
    assert "dropped" in run.summary()
    assert run.episodes["steps"][-20:].mean() < 170
    assert run.policy.options.count == 0


@pytest.mark.parametrize("learner", ["sweeping", "q"])
def test_a_table_recovers_when_the_goal_has_moved_to_the_far_end(learner):
    def corridor(goal):
        return rooms(map="." * 15 + "S" + "." * 15, goal=(0, goal), max_episode_steps=20)

    library = library_of(corridor(30), episodes=400)
    run = ww.learn(corridor(0), library=library, method="ilpss", learner=learner, episodes=1500, seed=0)
    assert [run.policy(np.array([0, column])) for column in range(1, 16)] == [3] * 15


def test_uses_and_sources_tell_what_ran():
    library = library_of(rooms(0))
    run = ww.learn(rooms(0), library=library, method="ilpss", episodes=50, seed=0)
    assert run.sources == {"task-1": 1.0}
    library.add(run)
    assert {x.name: x.uses for x in library.skills if x.uses} == run.skill_uses != {}


@pytest.mark.parametrize("method", ["ilpss", "ilpss-paper"])
def test_without_skills_it_is_scratch_and_says_so(method):
    lake = gym.make("FrozenLake-v1", map_name="8x8")
    library = library_of(lake, steps=10)
    run, scratch = (
        ww.learn(lake, library=library, method=x, episodes=30, seed=1) for x in (method, "scratch")
    )
    assert "no skills to offer" in run.summary()
    assert run.episodes.tolist() == scratch.episodes.tolist()


@pytest.mark.parametrize("method", ["ilpss", "ilpss-paper"])
@pytest.mark.parametrize(
    "features", [None, lambda state: [state[0], 10 * state[1], 1.0]], ids=["own", "custom"]
)
def test_a_reopened_library_teaches_the_same(method, features, tmp_path):
    def learnt(library):
        return ww.learn(car(), library=library, method=method, episodes=40, seed=0, features=features)

    with ww.Library(tmp_path / "cars.ww") as library:
        library.add(learnt(library))
        library.add(learnt(library))
        before = learnt(library)
    with ww.Library(tmp_path / "cars.ww") as library:
        after = learnt(library)
        library.add(after)
    assert before.skills
    assert before.episodes.tolist() == after.episodes.tolist()


@pytest.mark.parametrize("method", ["ilpss", "ilpss-paper"])
def test_states_that_derived_features_never_placed_are_learnt_without_skills(method):
    def numbered(env):
        return gym.wrappers.TransformObservation(
            env, lambda x: int(25 * x[0] + x[1]), gym.spaces.Discrete(625)
        )

    library = library_of(numbered(rooms(start=(1, 1), goal=(2, 2))), episodes=10)
    run = ww.learn(
        numbered(rooms(start=(1, 1), goal=(23, 23))), library=library, method=method, episodes=60, seed=0
    )
    assert run.skills
    assert np.median(run.episodes["steps"][-10:]) < 80
    library.add(run)


def test_the_paper_pairs_every_kernel_with_every_policy_where_the_density_exceeds_the_cutoff(three_goals):
    run = ww.learn(
        rooms(3), library=three_goals, method="ilpss-paper", steps=10, kernels=5, cutoff=1e-3, seed=0
    )
    assert len({skill.name for skill in run.skills}) == 5 * 3
    cells = np.argwhere(np.ones((25, 25))).astype(float)
    for skill in run.skills + run.repertoire:  # the second lot have shrunk
        density = multivariate_normal(skill.region.mean, skill.region.covariance).pdf(cells)
        assert (skill.region.contains(cells) == (density > 1e-3)).all()


def test_the_paper_can_make_five_options_a_task():
    library = library_of(*map(rooms, range(4)), method="ilpss-paper", kernels=5, options_per_task=5)
    assert [skill.source for skill in paper_skills(library).values()] == [
        f"task-{x // 5 + 1}" for x in range(15)
    ]


def test_the_paper_shrinks_unused_options_and_prunes_them_by_volume(three_goals):
    def learnt(**settings):
        return ww.learn(rooms(3), library=three_goals, method="ilpss-paper", episodes=400, seed=0, **settings)

    run = learnt(forgetting=0.5, kernels=12, least_volume=1e-9)
    unused = [x for x in zip(run.skills, run.repertoire, strict=True) if x[0].name not in run.skill_uses]
    assert 0 < len(unused) < len(run.skills)
    for before, after in unused:
        np.testing.assert_allclose(after.region.covariance, before.region.covariance / 2)
    areas = {x.name: math.pi * x.region.bound * np.linalg.det(x.region.covariance) ** 0.5 for _, x in unused}
    least = np.mean([min(areas.values()), max(areas.values())])
    kept = {skill.name for skill in learnt(forgetting=0.5, kernels=12, least_volume=least).repertoire}
    assert kept == set(run.skill_uses) | {name for name, area in areas.items() if area >= least}


@pytest.mark.parametrize(
    "setting",
    [{"kernels": 0}, {"cutoff": 0}, {"cutoff": math.inf}, {"forgetting": 1.5}, {"least_volume": "big"}],
    ids=str,
)
def test_the_papers_bad_settings_are_named(setting):
    with pytest.raises(ww.WellwornError, match=f"{next(iter(setting))}="):
        ww.learn(rooms(), method="ilpss-paper", steps=1, **setting)


def test_a_one_line_controller_is_enough_of_a_source():
    library = ww.Library()
    library.add_policy(lambda state: 2 * int(state[1] > 0), car())
    assert mean_steps(car(), library, "ilpss", episodes=10) < 160


def test_a_skill_whose_source_never_succeeded_is_not_offered():
    library = library_of(rooms())
    sound = [skill.name for skill in library.skills]
    failed = ww.learn(rooms(1), method="scratch", steps=2, seed=0)
    orphan = replace(library.skills[0], name="orphan", source="failed")
    library.add(replace(failed, method="ilpss", repertoire=(*library.skills, orphan)), "failed")
    assert "orphan" in [skill.name for skill in library.skills]
    run = ww.learn(rooms(), library=library, method="ilpss", episodes=2, seed=0)
    assert [skill.name for skill in run.skills] == sound
