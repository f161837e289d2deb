"""Floor plans: square grids of cell kinds, with row 0 to the north."""

import numpy as np

from wellworn.arrays import Ints
from wellworn.errors import unknown

FLOOR, WATER, BOX, GOAL = range(4)
SIZE, WATER_CELLS, BOXES = 9, 6, 5

_SYMBOLS = ".~#G"
# The paper shows its plans only as pictures. As there, the three share their water, and differ in
# the goal and a box.
_NAMED = """
    .........   .........   .........
    .......G.   .G.......   .........
    ..#...#..   ..#...#..   ..#...#..
    ..#......   ..#......   ..#......
    ...~~~...   ...~~~...   ...~~~.#.
    ...~~~...   .#.~~~...   ...~~~...
    .......#.   .......#.   .......#.
    ..#......   .........   ....G....
    .........   .........   .........
"""


def named_layout(name: str) -> Ints:
    names = ["A", "B", "C"]
    if str(name).upper() not in names:
        raise unknown("layout", name, names)
    rows = _NAMED.split()[names.index(name.upper()) :: len(names)]
    return np.array([[_SYMBOLS.index(symbol) for symbol in row] for row in rows])


def random_layout(task: int) -> Ints:
    """A plan in which the goal can be reached from every floor cell."""
    random = np.random.default_rng(task)
    floor_cells = SIZE * SIZE - WATER_CELLS - BOXES - 1
    cells = np.repeat([FLOOR, WATER, BOX, GOAL], [floor_cells, WATER_CELLS, BOXES, 1])
    while True:
        grid = random.permutation(cells).reshape(SIZE, SIZE)
        if _is_connected(grid):
            return grid


def _is_connected(grid: Ints) -> bool:
    unreached = set(map(tuple, np.argwhere(grid == FLOOR).tolist()))
    frontier = list(map(tuple, np.argwhere(grid == GOAL).tolist()))
    for row, column in frontier:
        found = unreached & {(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)}
        unreached -= found
        frontier.extend(found)
    return not unreached
