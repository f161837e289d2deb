"""Tasks with different observations, which share the parts that they name alike."""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).parents[2]))

import wellworn as ww
from benchmarks.curricula.__main__ import main, solved_at
from benchmarks.curricula.cases import CASES
from benchmarks.curricula.tasks import STAGES, Courier, Lake, Rewired, WindyPendulum
from wellworn.cli import demo_curriculum
from wellworn.report.inspection import Inspection


def stored(path, envs, steps):
    """Opened again, so that no function is left of the sources."""
    with ww.Library(path) as library:
        for name, env in envs.items():
            library.add(ww.learn(env, steps=steps, seed=0), name)
    return ww.Library(path)


def ponds(path, wrap=lambda env: env):
    return stored(path, {f"pond {x}": wrap(Lake(size, x)) for x, size in enumerate((4, 6, 8, 8))}, 2000)


def steps_to_solve(library):
    run = ww.learn(Lake(16, 9), library=library, steps=8000, seed=0)
    assert ww.evaluate(run.policy, Lake(16, 9), 1).mean == 1
    return solved_at(run.episodes, CASES["lake-16"])


def test_small_lakes_teach_a_large_one_and_wrong_ones_cost_little(tmp_path):
    scratch = steps_to_solve(None)
    assert steps_to_solve(ponds(tmp_path / "related")) < scratch / 3
    assert steps_to_solve(ponds(tmp_path / "hostile", Rewired)) < 1.5 * scratch


def test_each_task_keeps_the_values_of_its_own_function(tmp_path):
    library, lake = stored(tmp_path / "file", {"first": Lake(8, 2), "second": Lake(8, 3)}, 2000), Lake(8, 2)
    ww.learn(Lake(8, 4), library=library, method="lvq", steps=10, seed=0)
    solution = library.task("first").solution
    for state, point in zip(solution.states, solution.policy.features(solution.states), strict=True):
        parts = lake.portable_features(state[0])
        assert point.tolist() == [*parts["around"].ravel(), *parts["goal"]]


def test_unnamed_vectors_are_refused_with_the_remedy():
    def lake(name):
        return gym.make("FrozenLake-v1", map_name=name)

    library = ww.Library()
    library.add(ww.learn(lake("4x4"), steps=100, features=lambda x: [x // 4, x % 4], seed=0))
    with pytest.raises(ww.WellwornError, match=r"Discrete\(16\).*Discrete\(64\).*features=lambda"):
        ww.learn(lake("8x8"), library=library, features=lambda x: [x // 8, x % 8, 0], steps=1)


def test_other_methods_say_that_they_cannot_cross_spaces(tmp_path):
    run = ww.learn(
        Lake(16, 9), library=stored(tmp_path / "file", {"a": Lake(4, 0)}, 300), method="mean", steps=5
    )
    assert "Only method='auto'" in run.summary()


def test_rooms_of_any_size_share_a_library():
    scratch, helped = demo_curriculum.curriculum(ww.Library())
    assert helped.steps < scratch.steps / 5
    # From corner to corner, no path is shorter than the two sides.
    assert ww.evaluate(helped.policy, helped.env, 1).lengths[0] <= 1.1 * 2 * (demo_curriculum.LARGE - 1)


def test_an_experiment_file_takes_a_curriculum(tmp_path):
    maps = [r"S..\n.#.\n..G", r"S....\n.#.#.\n....G", r"S......\n.#.#.#.\n.......\n.#.#.#.\n......G"]
    (tmp_path / "maps.toml").write_text(
        'env = "wellworn/Rooms-v0"\nepisodes = 8\n[parameters]\nportable = true\n[vary.parameters]\n'
        f"""map = ["{'", "'.join(maps)}"]"""
    )
    found = ww.compare(tmp_path / "maps.toml", seeds=3, jobs=1, best=[7, 5, 1])
    assert found.table["auto"]["regret_ratio"] > 2


def test_sources_with_their_own_sensors_are_chained_and_shown(tmp_path):
    library = stored(tmp_path / "file", {x: Courier((x,), (x,)) for x in STAGES}, 15_000)
    scratch, run = (ww.learn(Courier(), library=x, steps=8000, seed=0) for x in (None, library))
    assert run.episodes["success"].sum() > 8 * max(scratch.episodes["success"].sum(), 1)
    assert run.sources.keys() == set(STAGES)
    library.add(run, "errand")
    told = "\n".join(Inspection(library).lines())
    assert "The skill from 'exit' took" in told
    assert "mostly where observation['done'][1] > 0" in told


def test_compare_takes_stages_that_only_a_later_task_joins(tmp_path):
    family = [*(Courier((x,), (x,)) for x in STAGES), Courier()]
    page = ww.compare(family, seeds=1, steps=3000, jobs=1).report(tmp_path / "report.html").read_text()
    assert "The skill from" in page
    with pytest.raises(ww.WellwornError, match="same names and sizes"):
        ww.compare(family[:2], seeds=1, steps=10, jobs=1)


def test_auto_runs_options_where_the_sources_taught_different_stages(tmp_path):
    library = stored(tmp_path / "stages", {x: Courier((x,)) for x in STAGES}, 20_000)
    auto, ilpss = (
        ww.learn(Courier(), library=library, method=x, steps=3000, seed=0) for x in ("auto", "ilpss")
    )
    assert auto.episodes["success"].sum() >= 0.8 * ilpss.episodes["success"].sum() > 0
    assert "from 'key' took" in auto.summary()
    alike = stored(tmp_path / "alike", {x: Courier(("key",), ("key",)) for x in "ab"}, 5000)
    assert not ww.learn(Courier(("key",), ("key",)), library=alike, steps=10, seed=0).skills


def test_tiles_keep_their_values_beside_a_new_sensor(tmp_path):
    library = stored(tmp_path / "file", {"blind": Courier(("key",), ("key",))}, 20_000)
    scratch, helped = (
        ww.learn(Courier(("key",), ("key", "exit")), library=x, steps=2000, seed=0).episodes["success"].sum()
        for x in (None, library)
    )
    assert helped > 3 * scratch


def test_tiles_follow_advice_when_a_sensor_is_lost(tmp_path):
    library = stored(tmp_path / "file", {"both": Courier(("key",), ("key", "done"))}, 20_000)
    scratch, helped = (
        ww.learn(Courier(("key",), ("key",)), library=x, steps=1500, seed=0).episodes["success"].sum()
        for x in (None, library)
    )
    assert helped > 2 * scratch


def test_networks_act_as_before_beside_a_new_sensor(tmp_path):
    library = stored(tmp_path / "file", {"blind": WindyPendulum(False)}, 500)
    run, env = ww.learn(WindyPendulum(True), library=library, steps=1, seed=0), WindyPendulum(True)
    for seed in range(5):
        observation = env.reset(seed=seed)[0]
        assert run.policy(observation) == pytest.approx(library.task("blind").policy(observation), abs=1e-5)
        assert run.values(observation) == pytest.approx(library.task("blind").values(observation), rel=1e-4)
    library.add(ww.learn(env, library=library, steps=200, seed=0))


def test_a_wide_observation_yields_skills_in_the_numbers_that_matter(tmp_path):
    def wide(task):
        env = gym.make("wellworn/Rooms-v0", task=task, vary="dynamics")
        space = gym.spaces.Box(0, 25, (300,), np.int64)
        return gym.wrappers.TransformObservation(env, lambda x: np.r_[np.zeros(298, int), x], space)

    library = stored(tmp_path / "file", {"wide": wide(0)}, 8000)
    assert library.skills
    assert library.groups[0].features.columns[-2:] == (298, 299)
    run = ww.learn(wide(1), library=library, method="ilpss", episodes=10, seed=0)
    assert run.skill_uses
    library.add(run)
    assert len(ww.learn(wide(2), library=library, steps=5, seed=0).policy.features.names) == 300


def test_the_benchmark_keeps_the_rows_that_it_has(tmp_path, monkeypatch, capsys):
    rows = tmp_path / "rows.csv"
    monkeypatch.setattr(sys, "argv", ["", "lake-16", "--seeds", "1", "--arms", "clone", "--rows", str(rows)])
    main()
    main()
    assert len(rows.read_text().splitlines()) == 2
    assert "lake-16, clone, 1 seeds" in capsys.readouterr().out
