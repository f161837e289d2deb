import runpy
import sys
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_an_example_fills_its_library(script, monkeypatch, capsys):
    if script.stem == "lunar_lander":
        pytest.importorskip("Box2D")
    monkeypatch.setattr(sys, "argv", [str(script), "4"])
    names = runpy.run_path(str(script), run_name="__main__")
    tasks, printed = names["library"].tasks, capsys.readouterr().out
    assert len(tasks) >= 3
    assert all(len(task.episodes) == 4 and task.name in printed for task in tasks)
    env = names["run"].env
    assert env.action_space.contains(tasks[0].policy(env.reset(seed=0)[0]))
