"""The demo's tasks: the same rooms, with the goal in another place each time."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wellworn.comparison.lifetime import SCRATCH, runs_of
from wellworn.families.family import Family
from wellworn.families.recipes import Env, Recipe
from wellworn.library import Library
from wellworn.tasks.rooms import RoomsEnv

TITLE = "Rooms with a moving goal"
TASKS, EPISODES, SEEDS = 8, 30, 10


class Lesson(NamedTuple):
    """One task's regret, summed over its episodes."""

    name: str
    regret: float
    scratch_regret: float


def family() -> Family:
    return {f"goal-{task}": Recipe("wellworn/Rooms-v0", {"task": task}) for task in range(1, TASKS + 1)}


def best_return(env: Env) -> float:
    """The optimal policy's expected return, by value iteration on the rooms' true dynamics."""
    rooms = env.unwrapped
    assert isinstance(rooms, RoomsEnv)
    model, values = rooms.transition_model(), np.zeros(rooms.walls.size)
    while True:
        ahead = model.reward + ~model.terminated * values[model.next_state]
        values, before = (model.probability * ahead).sum(axis=2).max(axis=1), values
        if np.abs(values - before).max() < 1e-8:
            return float(values.reshape(rooms.walls.shape)[tuple(rooms.starts.T)].mean())


def lessons(tasks: Family, best: list[float], library: Library) -> Iterator[Lesson]:
    """The lifetime of the comparison's first seed, a task at a time."""
    helped = runs_of(tasks, "auto", 0, {"episodes": EPISODES}, library)
    alone = runs_of(tasks, SCRATCH, 0, {"episodes": EPISODES}, Library())
    for name, top, *runs in zip(tasks, best, helped, alone, strict=True):
        yield Lesson(name, *(float((top - run.episodes["return"]).sum()) for run in runs))


def new_folder(name: str = "wellworn-demo") -> Path:
    """A folder that did not exist, so nothing in it can be overwritten."""
    folder, numbers = Path(name), count(2)
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        folder = Path(f"{name}-{next(numbers)}")
