"""The ILPSS paper's first experiment (section IV-A): skills and kernels in rooms whose goal moves."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.comparison.lifetime import runs_of
from wellworn.families.family import Family
from wellworn.families.recipes import Recipe
from wellworn.library import Library
from wellworn.skills.mixture import SharedMixture
from wellworn.skills.skill import Skill
from wellworn.tasks.rooms import RoomsEnv

ROOMS = "wellworn/Rooms-v0"
SKILL_TASKS, KERNEL_TASKS, EPISODES = 25, 30, 300
KERNEL_COUNTS = (4, 12)  # the paper's |K|, and about one for each doorway
SMDP_Q = {"learner": "q", "steps": 200_000}  # sweeping a model of a thousand options takes minutes
NEAR = 2.0  # cells


@dataclass(frozen=True)
class Survey:
    visits: Ints  # rows × columns: how often successful traces passed each cell
    means: dict[int, Floats]  # for each count of kernels, (count, 2)


def stock_rooms() -> RoomsEnv:
    rooms = gym.make(ROOMS).unwrapped
    assert isinstance(rooms, RoomsEnv)
    return rooms


def _family(seed: int, count: int) -> Family:
    return {f"goal-{x + 1}": Recipe(ROOMS, {"task": 100 * seed + x}) for x in range(count)}


def acquired_skills(method: str, tasks: int = SKILL_TASKS) -> list[Skill]:
    """Figure 2: what one lifetime ends with."""
    library = Library()
    for _ in runs_of(_family(0, tasks), method, 0, SMDP_Q, library):
        pass
    return [skill for skill in library.skills if skill.method == method]


def survey(seed: int) -> Survey:
    """Figure 3: the successful traces of 30 tasks, and kernels fitted to the same traces."""
    runs = runs_of(_family(seed, KERNEL_TASKS), "scratch", seed, {"episodes": EPISODES}, Library())
    bags = [run.solution.traces.states for run in runs]
    visits = np.zeros(stock_rooms().walls.shape, np.int64)
    np.add.at(visits, tuple(np.vstack(bags).astype(int).T), 1)
    return Survey(
        visits, {count: SharedMixture(count, seed=seed).fit(bags).means_ for count in KERNEL_COUNTS}
    )


def near_doorway(points: Array, doorways: Ints) -> Floats:
    """(n,): 1 for each point within `NEAR` cells of a doorway, and else 0."""
    return np.asarray(np.linalg.norm(points[:, None] - doorways, axis=2).min(axis=1) <= NEAR, float)
