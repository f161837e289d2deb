import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest

import wellworn as ww
from wellworn import learning
from wellworn.cli import demo_rooms as demo
from wellworn.cli import main

ROOMS = ["learn", "wellworn/Rooms-v0", "--episodes", "3"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """The command's exit code or error message, and what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["wellworn", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return run


def tasks():
    with ww.Library("library.ww", readonly=True) as library:
        return {task.name: task.about for task in library.tasks}


def test_learn_takes_parameters_and_several_tasks(run):
    assert run(*ROOMS, "vary=dynamics", "goal=(1,1)", "--vary", "task=4,7")[0] == 0
    code, printed = run(*ROOMS, "--name", "[red]x", "--method", "last", "--setting", "epsilon=0.2")
    assert (code, "Added [red]x to library.ww" in printed) == (0, True)
    assert tasks()["task-2"]["parameters"] == {"vary": "'dynamics'", "goal": "(1, 1)", "task": "7"}
    assert tasks()["[red]x"]["sources"] == {"task-2": 1.0}


def test_learn_sets_attributes(run):
    run(
        "learn",
        "MountainCar-v0",
        "--episodes",
        "1",
        "--seed",
        "0",
        "--vary-set",
        "force=0.05,0",
        "--set",
        "gravity=0",
    )
    strong, stuck = (task["steps"] for task in tasks().values())
    assert strong < stuck == 200


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Taxi-v3"], "Did you mean 'Taxi-v4'"),
        (["Taxi-v4", "is_rany=true"], "Did you mean 'is_rainy'"),
        (["Taxi-v4", "rainy"], "Write KEY=VALUE"),
        (["FrozenLake-v1", "map_name=9x9"], "does not run with map_name='9x9'"),
        (["MountainCar-v0", "--set", "gravty=1"], "Did you mean 'gravity'"),
        (["Taxi-v4", "--method", "best"], "Unknown method 'best'"),
        (["Taxi-v4", "--learner", "sarsaa"], "Did you mean 'sarsa'"),
        (["Taxi-v4", "--import", "./missing.py"], "the path of a .py file"),
        (["Taxi-v4", "--import", "not_a_module"], "Cannot import 'not_a_module'"),
        (["wellworn/Rooms-v0", "--vary", "task=1,-1"], "task=-1"),
        (["wellworn/Rooms-v0", "--vary", "task=1,2", "--name", "one"], "Give each its own --name"),
    ],
)
def test_learn_refuses_bad_input_and_leaves_no_file(run, arguments, message):
    assert message in run("learn", *arguments)[0]
    assert not list(Path().iterdir())


def test_a_taken_name_or_a_read_only_library_is_refused_before_learning(run, monkeypatch):
    run(*ROOMS, "--name", "first")
    monkeypatch.setattr(learning, "learn", lambda *_, **__: pytest.fail("it began to learn"))
    assert (
        "already has a task named 'first'"
        in run(*ROOMS, "--vary", "task=1,2", "--name", "new", "--name", "first")[0]
    )
    Path("library.ww").chmod(0o444)
    if os.access("library.ww", os.W_OK):  # as root
        monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    assert "is read-only" in run(*ROOMS)[0]


def test_ctrl_c_keeps_the_finished_tasks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The second task's car has no engine, so its one episode goes on and on.
    arguments = (
        "learn MountainCar-v0 max_episode_steps=1000000000 --episodes 1 --seed 0 --vary-set force=0.05,0"
    )
    command = [sys.executable, "-m", "wellworn", *arguments.split()]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert any(line.startswith("Added task-1") for line in process.stdout)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert list(tasks()) in (["task-1"], ["task-1", "task-2"]), "the second, if it had taken a step"


def test_compare_resumes_and_report_reads_its_folder(run):
    Path("lakes.toml").write_text('env = "FrozenLake-v1"\n[vary.parameters]\nis_slippery = [true, false]')
    arguments = "compare", "lakes.toml", "--episodes", "5", "--jobs", "1", "--methods", "last,mean"
    assert run(*arguments, "--seeds", "1")[0] == 0
    assert "3 lifetimes were already there" in run(*arguments, "--seeds", "3")[1]
    assert run("report", "wellworn-lakes", "--out", "page.html", "--csv", "table.csv")[0] == 0
    assert Path("page.html").read_bytes() == Path("wellworn-lakes/report.html").read_bytes()
    assert Path("table.csv").read_bytes() == Path("wellworn-lakes/table.csv").read_bytes()
    assert "There is no comparison at typo.wwc" in run("report", "typo.wwc")[0]


def test_a_new_version_starts_afresh_and_report_judges_a_csv_file(run):
    Path("lakes.toml").write_text('env = "FrozenLake-v1"\n[vary.parameters]\nis_slippery = [true, false]')
    arguments = "compare", "lakes.toml", "--episodes", "5", "--jobs", "1", "--seeds", "1", "--version"
    assert ["already there" in run(*arguments, x)[1] for x in "aab"] == [False, True, False]
    rows = [
        f"{x};{y};{z};10;{y + 2 * (x == 'warm')},5" for x in ("cold", "warm") for y in range(3) for z in "ab"
    ]
    Path("curves.csv").write_text("\n".join(["arm;seed;task;steps;return", *rows]))
    code, printed = run("report", "curves.csv", "--scratch", "cold", "--lengths")
    assert (code, printed.startswith("warm helped"), Path("curves-report.html").exists()) == (0, True, True)
    assert (
        "Choose another name"
        in run("report", "curves.csv", "--scratch", "cold", "--lengths", "--csv", "curves.csv")[0]
    )


def test_the_best_return_of_a_corridor():
    # From three, two and one steps away: 8, 9 and 10.
    assert demo.best_return(gym.make("wellworn/Rooms-v0", map="...G")) == pytest.approx(9)


def test_the_demo_halves_regret_and_touches_no_earlier_file(run):
    Path("wellworn-demo").mkdir()
    Path("wellworn-demo/report.html").write_text("mine")
    code, printed = run("demo")
    assert (code, len(re.findall(r"^goal-\d+ .*%$", printed, re.MULTILINE))) == (0, demo.TASKS)
    assert Path("wellworn-demo/report.html").read_text() == "mine"
    with ww.Library("wellworn-demo-2/library.ww", readonly=True) as library:
        assert len(library.tasks) == demo.TASKS
    assert "auto helped" in Path("wellworn-demo-2/report.html").read_text(encoding="utf-8")
    assert ww.Comparison.load("wellworn-demo-2/results.wwc").table["auto"]["regret_ratio"] >= 2
