"""Seeded runs, pinned so that a change of structure can show that it changed no behaviour.

If you change an algorithm on purpose, print the new figures with `python tests/test_pinned_runs.py`.
"""

import json
from functools import cache
from pathlib import Path

import gymnasium as gym
import pytest

import wellworn as ww

PINS = Path(__file__).parent / "fixtures" / "pinned-runs.json"
ENVS = {
    "rooms": lambda task: gym.make("wellworn/Rooms-v0", task=task, vary="dynamics"),
    "taxi": lambda task: gym.make("Taxi-v4", is_rainy=True, rainy_probability=0.9 - task / 10),
    "car": lambda task: gym.make("MountainCar-v0", goal_velocity=task / 100),
}
METHODS = ("scratch", "auto", "last", "prq", "ilpss", "ilpss-paper", "lvq", "lvq-paper")
CASES = [
    f"{env} {learner} {method}"
    for env, learners in [("rooms", ("q", "sarsa", "sweeping")), ("taxi", ("q",)), ("car", ("q", "sarsa"))]
    for learner in learners
    for method in METHODS
]


@cache
def library_for(env, learner):
    library = ww.Library()
    library.add(ww.learn(ENVS[env](0), steps=30_000, learner=learner, seed=0))
    return library


def figures(case):
    env, learner, method = case.split()
    library = library_for(env, learner)
    run = ww.learn(ENVS[env](1), steps=4000, learner=learner, method=method, library=library, seed=1)
    return [len(run.episodes), int(run.episodes["steps"].cumsum().sum()), int(run.episodes["return"].sum())]


@pytest.mark.parametrize("case", CASES)
def test_a_seeded_run_is_as_it_was(case):
    assert figures(case) == json.loads(PINS.read_text())[case]


if __name__ == "__main__":
    print("{\n" + ",\n".join(f' "{case}": {figures(case)}' for case in CASES) + "\n}")
