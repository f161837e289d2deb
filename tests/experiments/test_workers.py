import importlib
import os
import subprocess
import sys
import threading

import psutil
import pytest
from experiments import toys
from experiments.toys import Levers, levers, play, scripted
from threadpoolctl import threadpool_info

import wellworn as ww
from wellworn.comparison import running
from wellworn.comparison.workers import cluster as dask_workers
from wellworn.comparison.workers.failures import Failure

SMALL = {"train": scripted((1, 1), (2, 2)), "steps": 10, "seeds": 3}

ENDLESS = """
import os, time, gymnasium as gym, wellworn as ww

def train(env, steps, seed, earlier):
    os.write(1, b"%d\\n" % os.getpid())  # in one piece, as both workers write at once
    time.sleep(1000)

ww.compare([gym.make("FrozenLake-v1")] * 2, train=train, steps=10, jobs=2)
"""


@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_workers_end_with_their_parent(how):
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        workers = []
        try:
            workers += [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
            getattr(parent, how)()
            # The pipe closes only when every process that inherited it has ended.
            assert parent.communicate(timeout=60)[0] == b""
        except BaseException:
            for process in parent, *workers:
                process.kill()
            raise


def check_an_error_comes_back_as_itself(**where):
    class Jammed(Exception):
        def __init__(self, lever, force):
            super().__init__(f"lever {lever} jammed at {force}")
            self.lever, self.lock = lever, threading.Lock()

    def train(env, steps, seed, earlier):
        error = Jammed(2, 9.5)
        error.earlier = Jammed(1, 3.0)
        raise error

    with pytest.raises(Jammed, match=r"^lever 2 jammed at 9\.5$") as caught:
        ww.compare(levers(), train=train, steps=10, **where)
    assert caught.value.lever == 2
    assert "in train" in str(caught.value.__cause__)


def test_an_error_of_two_arguments_comes_back_from_a_process():
    check_an_error_comes_back_as_itself(jobs=2)


@pytest.mark.parametrize(
    "error",
    [FileNotFoundError(2, "gone", "map.txt"), UnicodeDecodeError("ascii", b"\xff", 0, 1, "odd"), KeyError(1)],
)
def test_built_in_errors_keep_their_fields(error):
    assert (type(back := Failure.of(error).error()), str(back)) == (type(error), str(error))


def test_a_worker_whose_env_behaves_otherwise_is_refused(monkeypatch):
    monkeypatch.setattr(toys.Levers, "draw", lambda _: 1.0)  # workers import the class as it is in its file
    with pytest.raises(ww.WellwornError, match="On a worker, 'task 0' is not the task that you built"):
        ww.compare(levers(1.0), jobs=2, **SMALL)


def test_workers_do_not_keep_a_module_that_was_edited_and_run_one_thread(tmp_path, monkeypatch):
    def train(env, steps, seed, earlier):
        from edited_settings import LEVER

        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
        play(env, steps, lambda _: LEVER)
        return lambda _: LEVER

    monkeypatch.syspath_prepend(tmp_path)
    for lever in "0", "1 + 1":
        (tmp_path / "edited_settings.py").write_text(f"LEVER = {lever}")
        importlib.reload(importlib.import_module("edited_settings"))
        found = ww.compare([Levers()] * 2, train=train, steps=10, seeds=1, jobs=2)
    assert found.table["transfer"]["policy_return"] == 10


def after_the_first_lifetime(monkeypatch, action):
    add, actions = running.ResultsFile.add, [action]

    def add_then_act(*arguments):
        add(*arguments)
        if actions:
            actions.pop()()

    monkeypatch.setattr(running.ResultsFile, "add", add_then_act)


def stalling(folder):
    """A learner that finishes one lifetime, and then waits until it is killed."""

    def train(env, steps, seed, earlier):
        if earlier and os.getcwd() == str(folder / "machine-1"):
            threading.Event().wait()
        play(env, steps, lambda _: 1)
        return lambda _: 1

    return SMALL | {"train": train}


def test_on_dask_an_error_comes_back_and_losing_the_last_worker_is_reported(
    small_cluster, tmp_path, monkeypatch
):
    check_an_error_comes_back_as_itself(scheduler=small_cluster.address)
    monkeypatch.setattr(dask_workers, "WAIT_FOR_WORKER_SECONDS", 1)
    after_the_first_lifetime(monkeypatch, small_cluster.workers[0].kill)
    with pytest.warns(UserWarning, match="Waiting"), pytest.raises(ww.WellwornError, match="no worker left"):
        ww.compare(levers(), scheduler=small_cluster.address, **stalling(tmp_path))


def test_losing_the_scheduler_is_reported(small_cluster, tmp_path, monkeypatch):
    after_the_first_lifetime(monkeypatch, small_cluster.scheduler.kill)
    with pytest.raises(ww.WellwornError, match=r"scheduler at .* was lost"):
        ww.compare(levers(), scheduler=small_cluster.address, **stalling(tmp_path))


def test_a_late_worker_with_another_gymnasium_is_refused(small_cluster, tmp_path, monkeypatch):
    release = tmp_path / "packages" / "gymnasium-0.1.dist-info"
    release.mkdir(parents=True)
    (release / "METADATA").write_text("Name: gymnasium\nVersion: 0.1\n")

    def replace_the_worker():
        small_cluster.workers[0].kill()
        small_cluster.add_worker(release.parent)

    after_the_first_lifetime(monkeypatch, replace_the_worker)
    with pytest.raises(ww.WellwornError, match="lacks this release of wellworn, Gymnasium"):
        ww.compare(levers(), scheduler=small_cluster.address, **stalling(tmp_path))
