"""The demo's curriculum: a few small maps, and then a far larger one that shares only their sensors."""

from typing import NamedTuple

import numpy as np

from wellworn.core.run import Run
from wellworn.families.recipes import Env, Recipe
from wellworn.learning import learn
from wellworn.library import Library

SMALL, LARGE, SOURCES, SOURCE_STEPS, EPISODES = 9, 61, 4, 1000, 5
PILLARS = 0.5  # the share of the cells with odd coordinates that are walls, which can cut nothing off


class Outcome(NamedTuple):
    scratch: Run
    helped: Run


def hall(side: int, number: int, ends: bool = False) -> Env:
    """With `ends`, it is crossed from corner to corner. Otherwise `number` also places the goal."""
    cells = np.full((side, side), ".")
    pillars = cells[1::2, 1::2]
    pillars[np.random.default_rng(number).random(pillars.shape) < PILLARS] = "#"
    if ends:
        cells[-1, 0], cells[0, -1] = "S", "G"
    plan = "\n".join(map("".join, cells))
    return Recipe("wellworn/Rooms-v0", {"map": plan, "task": number, "portable": True})()


def curriculum(library: Library, seed: int = 0) -> Outcome:
    for number in range(1, SOURCES + 1):
        small = learn(hall(SMALL, number), steps=SOURCE_STEPS, seed=seed)
        library.add(small, f"small-{number}")
    scratch, helped = (
        learn(hall(LARGE, seed, ends=True), episodes=EPISODES, library=x, seed=seed) for x in (None, library)
    )
    library.add(helped, "large")
    return Outcome(scratch, helped)
