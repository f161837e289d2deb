"""A pinhole camera that casts one ray a pixel through the grid (Amanatides and Woo, 1987)."""

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.kernels.jit import inlined, kernel
from wellworn.tasks.maze.layouts import BOX

# One step in (row, column) for north, east, south and west.
COMPASS = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]])

# What a ray can hit: the four kinds of cell, the four walls in compass order, and the sky.
WALL, SKY = 4, 8
COLOURS = np.array(
    [
        [0.75, 0.72, 0.65],  # floor
        [0.10, 0.35, 0.90],  # water
        [0.08, 0.08, 0.08],  # box
        [0.90, 0.10, 0.10],  # goal
        [0.95, 0.85, 0.20],  # north wall
        [0.15, 0.65, 0.25],  # east wall
        [0.60, 0.30, 0.70],  # south wall
        [0.95, 0.55, 0.15],  # west wall
        [0.85, 0.93, 1.00],  # sky
    ]
)

# The light on a block's side, by the way the ray crosses it. Without it, a box that fills the view would
# hide the heading, and states that need different actions would look the same.
LIGHT = np.array([1.0, 0.7, 0.55, 0.85])

# Heights, in cells. Boxes and the goal stand taller than the eye, so their tops are never seen.
EYE, BLOCK_HEIGHT, WALL_HEIGHT = 0.5, 0.8, 1.5


@inlined
def _cast(grid: Ints, row: int, column: int, south: float, east: float, up: float) -> tuple[int, float]:
    """What the ray from the middle of a cell along (south, east, up) hits first, and the light there."""
    row_span, column_span = abs(1.0 / south), abs(1.0 / east)
    next_row, next_column = row_span / 2, column_span / 2
    while True:
        height = EYE + up * min(next_row, next_column)
        if height <= 0.0:
            return grid[row, column], 1.0
        if next_row < next_column:
            row += 1 if south > 0 else -1
            next_row += row_span
            facing = 2 if south > 0 else 0
        else:
            column += 1 if east > 0 else -1
            next_column += column_span
            facing = 1 if east > 0 else 3
        if not (0 <= row < grid.shape[0] and 0 <= column < grid.shape[1]):
            return WALL + facing if height <= WALL_HEIGHT else SKY, 1.0
        if grid[row, column] >= BOX and height <= BLOCK_HEIGHT:
            return grid[row, column], LIGHT[facing]


@kernel
def photograph(grid: Ints, positions: Ints, headings: Ints, rays: int, images: Floats) -> None:
    """Add each state's view to the zeroed (n, height, width, 3) `images`.

    The view is 90° wide and a pixel is the mean of `rays` × `rays` rays.
    """
    height, width = images.shape[1] * rays, images.shape[2] * rays
    for state in range(len(images)):
        south, east = COMPASS[headings[state], 0], COMPASS[headings[state], 1]
        row, column = positions[state, 0], positions[state, 1]
        for y in range(height):
            up = (height - 2 * y - 1) / width
            for x in range(width):
                right = (2 * x + 1 - width) / width
                hit, light = _cast(grid, row, column, south + right * east, east - right * south, up)
                for channel in range(3):
                    images[state, y // rays, x // rays, channel] += light * COLOURS[hit, channel] / rays**2
