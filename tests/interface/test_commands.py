"""Going on, stopping early, and evaluating from the command line."""

import shlex
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from stepping import Watched, small_room
from typer.testing import CliRunner

import wellworn as ww
from wellworn.cli import app, shared

ROOM = "wellworn/Rooms-v0", "map=S....G"


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def tasks():
    with ww.Library("library.ww", readonly=True) as library:
        return {task.name: task.about for task in library.tasks}


def way_on(printed):
    return shlex.split(printed.partition("To go on: wellworn ")[2].splitlines()[0])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_resume_replaces_the_task_unless_a_new_name_is_given():
    run("learn", *ROOM, "--episodes", "5", "--gamma", "0.9", "--name", "hall")
    assert "Replaced hall" in run("learn", *ROOM, "--episodes", "7", "--resume", "hall")
    run("learn", *ROOM, "--episodes", "1", "--resume", "hall", "--name", "longer")
    assert {name: about["episodes"] for name, about in tasks().items()} == {"hall": 12, "longer": 13}
    assert ww.Library("library.ww").task("longer").solution.gamma == 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*ROOM, "--resume", "hal"], "Did you mean 'hall'"),
        ([*ROOM, "--source", "hal"], "Did you mean 'hall'"),
        ([*ROOM, "--resume", "hall", "--vary", "slip=0,0.1"], "goes on with one task"),
        ([*ROOM, "--resume", "hall", "-l", "typo.ww"], "There is no library"),
        (["Taxi-v4", "--resume", "hall"], r"Discrete\(500\)"),
        ([*ROOM, "--curve", "curve.txt"], "no name for a picture"),
        ([*ROOM, "--reset-option", "low"], "Write KEY=VALUE"),
    ],
)
def test_mistakes_are_refused_and_change_nothing(arguments, message):
    run("learn", *ROOM, "--episodes", "2", "--name", "hall")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(ww.WellwornError, match=message):
        run("learn", *arguments)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_until_sources_and_curves():
    run("learn", *ROOM, "--vary", "slip=0,0.01,0.02", "--until", "5", "--seed", "0", "--curve", "c/hall.svg")
    assert all(about["episodes"] < 200 for about in tasks().values())
    assert sorted(path.name for path in Path("c").iterdir()) == ["hall-1.svg", "hall-2.svg", "hall-3.svg"]
    sources = "--source", "task-1", "--source", "task-2"
    run("learn", *ROOM, "--episodes", "2", "--method", "mean", *sources, "--curve", "one.png")
    assert set(tasks()["task-4"]["sources"]) == {"task-1", "task-2"}
    assert Path("one.png").exists()


def test_reset_options_reach_learn_and_evaluate():
    past_the_goal = "--reset-option", "low=0.55", "--reset-option", "high=0.56", "--set", "gravity=0"
    run("learn", "MountainCar-v0", "--episodes", "3", "--seed", "0", "--set", "force=0", *past_the_goal)
    assert tasks()["task-1"]["steps"] == 3
    assert "Mean return -1 " in run("evaluate", "--env", "MountainCar-v0", "--set", "force=0", *past_the_goal)


def test_evaluate_plays_a_task_and_only_reads_the_library():
    run("learn", *ROOM, "--episodes", "20", "--seed", "0", "--name", "hall")
    run("learn", *ROOM, "--steps", "1", "--seed", "0", "--method", "scratch")
    before, env = Path("library.ww").read_bytes(), ("--env", ROOM[0], "--parameter", ROOM[1])
    printed = run("evaluate", "library.ww", "hall", *env, "--episodes", "4")
    assert "Mean return 6 (95% interval: 6 to 6) over 4 episodes" in printed
    assert "'task-2'" in run("evaluate", *env, "--max-episode-steps", "10")
    with pytest.raises(ww.WellwornError, match="Use an env of the same family"):
        run("evaluate", "--env", "Taxi-v4")
    assert Path("library.ww").read_bytes() == before


def test_a_fault_in_the_env_stores_the_task_and_says_how_to_go_on(monkeypatch):
    def make(note, slip):
        assert (note, slip) == ("12", 0.1)
        return Watched(small_room(), fails_at=52, error=ZeroDivisionError())

    monkeypatch.setitem(gym.registry, "Frail-v0", gym.envs.registration.EnvSpec("Frail-v0", make))
    arguments = ["learn", "Frail-v0", "note='12'", "--vary", "slip=0.1", "--name", "a b", "--method", "prq"]
    result = CliRunner().invoke(
        app, [*arguments, "--setting", "follow_decay=0.5", "--setting", "epsilon=0.3"]
    )
    assert isinstance(result.exception, ZeroDivisionError)
    assert tasks()["a b"]["steps"] == 50  # one more step was the trial that every env gets
    assert "epsilon=0.3" in way_on(result.output)
    run(*way_on(result.output), "--steps", "20")
    assert {name: about["steps"] for name, about in tasks().items()} == {"a b": 70}


INTERRUPTING = """
import os, signal, gymnasium as gym
signal.signal(signal.SIGINT, signal.default_int_handler)

class Impatient(gym.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        if self.steps == 1000:
            os.kill(os.getpid(), signal.SIGINT)
        return self.env.step(action)

gym.register("Impatient-v0", lambda: Impatient(gym.make("Taxi-v4")))
"""


def test_ctrl_c_stores_the_task_and_says_how_to_go_on():
    def wellworn(*arguments):
        return subprocess.run([sys.executable, "-m", "wellworn", *arguments], capture_output=True, text=True)

    Path("impatient.py").write_text(INTERRUPTING)
    stopped = wellworn("learn", "Impatient-v0", "--import", "impatient.py")
    assert (stopped.returncode, "Traceback" in stopped.stderr) == (130, False)
    steps = tasks()["task-1"]["steps"]
    assert 990 < steps < 100_000
    assert wellworn(*way_on(stopped.stdout), "--steps", "500").returncode == 0
    assert {name: about["steps"] for name, about in tasks().items()} == {"task-1": steps + 500}


def test_compiling_is_announced_only_while_the_cache_is_empty(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("wellworn.kernels.jit.cache_folder", lambda: tmp_path)
    (tmp_path / "learners").mkdir()  # Numba makes its folders on import
    shared.announce_compiling()
    assert "only this once" in capsys.readouterr().err
    (tmp_path / "learners" / "code").touch()
    shared.announce_compiling()
    assert not capsys.readouterr().err
