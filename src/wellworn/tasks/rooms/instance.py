"""From a map and a task number to one solvable task."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from random import Random
from typing import Any

import numpy as np
from scipy.ndimage import label

from wellworn.arrays import Array, Ints
from wellworn.errors import WellwornError, unknown, whole_number
from wellworn.tasks.rooms.layout import Cell, Layout

DIRECTIONS = ("up", "right", "down", "left")
FAMILIES = ("goal", "dynamics")
MOST_DRAWN_SLIP = MOST_DRAWN_WIND = 0.2
SPARE_DOOR_OPEN = 0.5


@dataclass(frozen=True)
class Instance:
    walls: Array  # rows × columns, shut doors included
    doors: tuple[bool, ...]
    goal: Cell
    starts: Ints  # n × 2
    slip: float
    wind: float
    wind_direction: str


def draw_instance(
    layout: Layout,
    task: int,
    vary: str,
    *,
    goal: Cell | None,
    start: Cell | None,
    doors: Sequence[bool] | None,
    slip: float | None,
    wind: float | None,
    wind_direction: str | None,
) -> Instance:
    """Whatever is None comes from the map or the task's draw."""
    if vary not in FAMILIES:
        raise unknown("value of vary", vary, FAMILIES)
    if wind_direction not in (None, *DIRECTIONS):
        raise unknown("wind_direction", wind_direction, DIRECTIONS)
    # Python keeps `random()` the same across releases, so a task number always means the same task.
    random = Random(whole_number("task", task))
    goal_draw, slip_draw, wind_draw, direction_draw = (random.random() for _ in range(4))
    dynamic = vary == "dynamics"
    goal = layout.goal if goal is None else _checked_cell("goal", goal, layout)
    start = layout.start if start is None else _checked_cell("start", start, layout)

    door_numbers, door_count = label(layout.doorways)
    if doors is not None:
        is_open = _checked_doors(doors, door_count)
    elif dynamic:
        occupied = {door_numbers[cell] for cell in (goal, start) if cell is not None}
        is_open = _draw_doors(layout, door_numbers, occupied, random)
    else:
        is_open = (True,) * door_count
    walls = layout.walls | ~np.array([True, *is_open])[door_numbers]

    areas, _ = label(~walls)
    for name, cell in (("goal", goal), ("start", start)):
        if cell is not None and walls[cell]:
            raise WellwornError(
                f"The {name} {layout.describe(cell)} is in a wall or a shut door. Choose a free cell."
            )
    if goal is None:
        places = _goal_places(layout, areas, start)
        row, column = places[-1 if dynamic else int(goal_draw * len(places))].tolist()
        goal = row, column
    return Instance(
        walls,
        is_open,
        goal,
        _starts(layout, areas, start, goal),
        dynamic * MOST_DRAWN_SLIP * slip_draw if slip is None else _checked_chance("slip", slip),
        dynamic * MOST_DRAWN_WIND * wind_draw if wind is None else _checked_chance("wind", wind),
        wind_direction or DIRECTIONS[int(4 * direction_draw) if dynamic else 0],
    )


def _draw_doors(layout: Layout, door_numbers: Ints, occupied: set[int], random: Random) -> tuple[bool, ...]:
    """Keep a random spanning tree of doors open (Kruskal), so that no room is cut off; toss for the rest."""
    rooms, room_count = label(~layout.walls & ~layout.doorways)
    padded = np.pad(rooms, 1)
    rooms_at: dict[int, set[int]] = defaultdict(set)
    for beside in (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]):
        touching = layout.doorways & (beside > 0)
        for door, room in zip(door_numbers[touching].tolist(), beside[touching].tolist(), strict=True):
            rooms_at[door].add(room)
    parent = list(range(room_count + 1))

    def root(room: int) -> int:
        while parent[room] != room:
            parent[room] = parent[parent[room]]
            room = parent[room]
        return room

    is_open = dict.fromkeys(range(1, door_numbers.max() + 1), True)
    for door in sorted(is_open, key=lambda _: random.random()):
        apart = {root(room) for room in rooms_at[door]}
        is_open[door] = random.random() < SPARE_DOOR_OPEN or len(apart) > 1 or door in occupied
        for room in apart:
            parent[room] = min(apart)
    return tuple(is_open.values())


def _goal_places(layout: Layout, areas: Ints, start: Cell | None) -> Ints:
    allowed = (areas > 0) & ~layout.doorways
    if start is not None:
        allowed &= areas == areas[start]
        allowed[start] = False
    if not allowed.any():
        reach = f"within reach of the start {layout.describe(start)}" if start else f"in {layout.source}"
        raise WellwornError(f"There is no floor for a goal {reach}. Add some, typed as dots.")
    return np.argwhere(allowed)


def _starts(layout: Layout, areas: Ints, start: Cell | None, goal: Cell) -> Ints:
    starts = np.argwhere(areas) if start is None else np.array([start])
    starts = starts[(starts != goal).any(axis=1)]
    if not len(starts):
        raise WellwornError(
            f"The goal {layout.describe(goal)} is the only place to start. Start on another free cell."
        )
    cut_off = starts[areas[starts[:, 0], starts[:, 1]] != areas[goal]]
    if len(cut_off):
        remedy = "" if start else ", wall up that area, or fix the start with S or start="
        raise WellwornError(
            f"The goal {layout.describe(goal)} cannot be reached from "
            f"{layout.describe(tuple(cut_off[0].tolist()))}. Open a way between them{remedy}."
        )
    return starts


def _checked_cell(name: str, cell: Any, layout: Layout) -> Cell:
    rows, columns = layout.walls.shape
    match cell.tolist() if isinstance(cell, np.ndarray) else cell:
        case (Integral() as row, Integral() as column) if row in range(rows) and column in range(columns):
            return int(row), int(column)
    raise WellwornError(
        f"{name}={cell!r} is not on the map. Give (row, column), from (0, 0) to ({rows - 1}, {columns - 1})."
    )


def _checked_doors(doors: Any, count: int) -> tuple[bool, ...]:
    listed = doors.tolist() if isinstance(doors, np.ndarray) else doors
    if not isinstance(listed, list | tuple) or len(listed) != count or any(x not in (0, 1) for x in listed):
        raise WellwornError(
            f"doors={doors!r} does not fit the map. Give True (open) or False for each of its {count} doors, "
            "in reading order."
        )
    return tuple(map(bool, listed))


def _checked_chance(name: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise WellwornError(f"{name}={value!r} is not usable: give a probability of at least 0 and below 1.")
    return float(value)
