import json
import os
import re
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import gymnasium as gym
import pytest

import wellworn as ww
from wellworn.comparison import running
from wellworn.comparison.results import FORMAT
from wellworn.comparison.workers import local as workers
from wellworn.store import Store

MAP = "......\n.####.\n......\n.##.#.\n......"
SMALL = {"seeds": 3, "episodes": 8, "jobs": 1}


def room(task):
    return gym.make("wellworn/Rooms-v0", map=MAP, goal=(4, 5), slip=0.05 * task)


def rooms():
    return [room(task) for task in range(3)]


def outcome(found):
    lifetimes = found.results.lifetimes
    return {name: [x.arrays["return"].tolist() for x in lifetimes[name]] for name in lifetimes}


@pytest.fixture(scope="module")
def reference():
    return ww.compare(rooms(), **SMALL)


def test_every_form_of_family_gives_the_same_runs(reference, tmp_path):
    path = tmp_path / "rooms.toml"
    path.write_text(
        f'env = "wellworn/Rooms-v0"\nsteps = 5\n[parameters]\nmap = """{MAP}"""\ngoal = [4, 5]\n'
        "[vary.parameters]\nslip = [0.0, 0.05, 0.1]"
    )
    factories = [lambda task=task: room(task) for task in range(3)]
    for family in factories, dict(zip("xyz", rooms(), strict=True)), iter(rooms()), path:
        assert outcome(ww.compare(family, **SMALL)) == outcome(reference)
    assert outcome(ww.compare(room, "auto", [0, 1, 2], tasks=3, episodes=8, jobs=1)) == outcome(reference)


def test_seeds_are_paired_and_the_given_envs_still_wait_for_a_reset():
    envs = rooms()
    found = ww.compare(envs, ["mean"], learner="q", gamma=0.9, **SMALL)
    scratch, mean = ([x.episodes() for x in found.results.lifetimes[name]] for name in ("scratch", "mean"))
    assert all(
        x[0].tolist() == y[0].tolist() and x[1].tolist() != y[1].tolist()
        for x, y in zip(scratch, mean, strict=True)
    )
    assert scratch[0][0].tolist() != scratch[1][0].tolist()
    assert {x[0].tasks[0]["learner"] for x in found.results.lifetimes.values()} == {"q (table)"}
    with pytest.raises(gym.error.ResetNeeded):
        envs[0].step(0)


def test_the_same_task_again_is_helped_by_its_own_values():
    found = ww.compare([room(0)] * 3, ["last"], seeds=5, episodes=30, learner="q", jobs=1)
    assert found.verdicts == {"last": "helped"}


def test_functions_reach_both_arms_and_a_methods_setting_only_its_own():
    keywords = {"success": lambda episode: False, "features": lambda cell: cell[:1], "follow_decay": 0.5}
    found = ww.compare(rooms(), ["prq"], **SMALL, **keywords)
    assert not any(x[0].arrays["success"].any() for x in found.results.lifetimes.values())


def test_returns_that_were_only_ranked_give_no_transfer_in_success():
    found = ww.compare([gym.make("FrozenLake-v1")] * 2, **SMALL)
    assert not found.results.lifetimes["auto"][0].tasks[0]["judged"]
    assert "in success" not in str(found)


def test_a_budget_too_small_for_one_episode_is_reported():
    found = ww.compare([gym.make("MountainCar-v0")] * 2, seeds=3, steps=20, jobs=1)
    assert found.verdicts == {"auto": "inconclusive"}
    assert "12 of 12 runs finished no episode" in str(found)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"family": [room(0)]}, "Give from 2 to 1,000"),
        ({"family": room, "tasks": 10**12}, "Give from 2 to 1,000"),
        ({"family": room(0)}, "is not a family"),
        ({"family": [room(0), 7]}, "7 is not a Gymnasium env"),
        ({"family": [room(0), gym.make("Taxi-v4")]}, "'task 1' has observations Discrete(500)"),
        ({"family": "missing.toml"}, "Cannot read the experiment missing.toml"),
        ({"methods": ["atuo"]}, "Did you mean 'auto'"),
        ({"seeds": [1, 1]}, "all different"),
        ({"seeds": 10**12}, "Give from 1 to 10,000 seeds"),
        ({"episodes": 0}, "episodes=0"),
        ({"best": [1, 2]}, "one for each of 3 tasks"),
        ({"gama": 0.9}, "Did you mean 'gamma'"),
        ({"gamma": 2}, "gamma=2"),
        ({"jobs": 0}, "jobs=0"),
    ],
)
def test_bad_arguments_are_refused_before_a_file_is_made(arguments, message, tmp_path):
    with pytest.raises(ww.WellwornError, match=re.escape(message)):
        ww.compare(**{"family": rooms(), **SMALL, **arguments}, results=tmp_path / "r.wwc")
    assert not list(tmp_path.iterdir())


def test_an_interrupted_comparison_resumes(reference, tmp_path, monkeypatch):
    path, live, calls = tmp_path / "r.wwc", workers.live, []

    def interrupted(family, method, seed, settings):
        if (method, seed) == ("auto", 1):
            raise KeyboardInterrupt
        return live(family, method, seed, settings)

    monkeypatch.setattr(workers, "live", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ww.compare(rooms(), **SMALL, results=path)
    assert "1 paired seed of 3 planned" in str(ww.Comparison.load(path))
    monkeypatch.setattr(running, "rehearse", lambda *_: None)
    monkeypatch.setattr(workers, "live", lambda *job: calls.append(job[1:3]) or live(*job))
    assert outcome(ww.compare(rooms(), **SMALL, results=path)) == outcome(reference)
    assert calls == [("auto", 1), ("scratch", 2), ("auto", 2)]
    assert str(ww.Comparison.load(path)) == str(reference)


def test_only_what_is_unchanged_is_reused(tmp_path, monkeypatch):
    def resumed(family=None, **changes):
        keywords = {"seeds": 1, "episodes": 2, "jobs": 1, "results": tmp_path / "r.wwc"} | changes
        return ww.compare(family or rooms(), **keywords).resumed

    assert resumed() == 0
    assert resumed(best=10) == resumed(seeds=2) == resumed(methods=["last", "auto"]) == 2
    assert resumed(gamma=0.9) == resumed(episodes=3) == resumed([room(0), room(1), room(3)]) == 0
    assert resumed(success=lambda x: len(x.rewards) < 9) == resumed(success=lambda x: len(x.rewards) < 8) == 0
    assert resumed(success=lambda x: len(x.rewards) < 9) == resumed() == 2
    monkeypatch.setattr(running, "source_digest", lambda: "another release")
    assert resumed() == 0


def test_loading_refuses_what_is_not_sound_results(tmp_path):
    path = tmp_path / "r.wwc"
    with pytest.raises(ww.WellwornError, match="There is no comparison"):
        ww.Comparison.load(path)
    assert not path.exists()
    ww.Library(tmp_path / "l.ww").close()
    with pytest.raises(ww.WellwornError, match="not a wellworn comparison"):
        ww.compare(rooms(), **SMALL, results=tmp_path / "l.ww")

    ww.compare(rooms(), **SMALL, results=path)
    with closing(Store(path, FORMAT)) as store:
        record = store.records("lifetime")[0]
        store.put("lifetime", record.name, {"tasks": record.about["tasks"][:2]}, store.arrays(record))
    with pytest.raises(ww.WellwornError, match="damaged"):
        ww.Comparison.load(path)
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version=3")
    with pytest.raises(ww.WellwornError, match="Upgrade wellworn"):
        ww.Comparison.load(path)


SCRIPT = f"""
import json, sys, gymnasium as gym, wellworn as ww

class Own(gym.Wrapper):
    def step(self, action):
        return self.env.step(action if str(action) in {{"0", "1", "2", "3"}} else 0)

family = [Own(gym.make("wellworn/Rooms-v0", map={MAP!r}, goal=(4, 5), slip=0.05 * x)) for x in range(3)]
found = ww.compare(family, seeds=int(sys.argv[1]), episodes=8, jobs=2, results="r.wwc")
returns = {{x: [y.arrays["return"].tolist() for y in lives] for x, lives in found.results.lifetimes.items()}}
print(json.dumps([found.resumed, returns]))
"""


def test_other_processes_and_hash_seeds_give_and_resume_the_same_runs(reference, tmp_path):
    for seeds in "2", "3":
        variables = os.environ | {"PYTHONHASHSEED": seeds}
        printed = subprocess.check_output([sys.executable, "-c", SCRIPT, seeds], cwd=tmp_path, env=variables)
    assert json.loads(printed) == [4, outcome(reference)]


def test_a_dask_cluster_gives_the_same_runs_though_a_worker_dies(cluster, monkeypatch):
    from distributed import Client

    address, machines = cluster.address, cluster.workers
    add, busy = running.ResultsFile.add, []

    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=60)

        def add_then_kill(*arguments):
            add(*arguments)
            if not busy:
                busy.extend(map(len, client.processing().values()))
                machines[0].kill()

        monkeypatch.setattr(running.ResultsFile, "add", add_then_kill)
        found = ww.compare(rooms(), seeds=12, episodes=8, scheduler=address)
        assert [count > 0 for count in busy] == [True, True], "both workers had work when one was killed"
        assert len(client.nthreads()) == 1
    assert outcome(found) == outcome(ww.compare(rooms(), seeds=12, episodes=8, jobs=1))


@pytest.mark.parametrize("cluster", ["0"], indirect=True, ids=["no retries"])
def test_an_env_that_crashes_its_worker_gives_an_error_and_no_endless_wait(cluster):
    here = os.getpid()
    crashing = gym.wrappers.TransformReward(room(0), lambda x: x if os.getpid() == here else os._exit(1))
    with pytest.raises(ww.WellwornError, match="The cluster gave up"):
        ww.compare([crashing] * 2, methods=[], seeds=1, episodes=2, scheduler=cluster.address)


def test_an_env_that_workers_cannot_import_runs_here(reference, monkeypatch):
    module = type(sys)("only_in_this_process")
    module.Own = type("Own", (gym.Wrapper,), {"__module__": module.__name__})
    monkeypatch.setitem(sys.modules, module.__name__, module)
    with pytest.warns(UserWarning, match="This process runs the lifetimes"):
        found = ww.compare([module.Own(env) for env in rooms()], seeds=3, episodes=8, jobs=2)
    assert outcome(found) == outcome(reference)


@pytest.mark.parametrize("keyword", ["resume", "sources", "callback", "until", "library"])
def test_keywords_for_a_single_run_are_refused(keyword):
    with pytest.raises(ww.WellwornError, match=f"{keyword}= has no place in a comparison"):
        ww.compare(rooms(), **SMALL, **{keyword: 1})


def test_a_workers_error_comes_back_without_its_run():
    here = os.getpid()
    failing = gym.wrappers.TransformReward(room(0), lambda x: x / (os.getpid() == here))
    with pytest.raises(ZeroDivisionError) as caught:
        ww.compare([failing] * 2, seeds=1, episodes=2, jobs=2)
    assert not hasattr(caught.value, "run")


def test_settings_that_cannot_be_copied_get_a_warning():
    lock = threading.Lock()
    with pytest.warns(UserWarning, match="carries over"):
        ww.compare(rooms(), **SMALL, success=lambda _: lock.locked())
