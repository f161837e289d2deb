"""The drill as an RGB image, with the line at the top."""

from functools import cache

import numpy as np

from wellworn.arrays import Array
from wellworn.tasks.soccer.drill import END, HALF_WIDTH, LINE

PIXELS_A_METRE, MARGIN, TAIL_CYCLES = 10, 1.5, 8
SURROUND, GRASS, CHALK, END_ZONE = (30, 70, 45), (52, 120, 72), (235, 240, 235), (215, 200, 110)
ATTACKER, DEFENDER, WHITE = (110, 190, 255), (235, 95, 45), (255, 255, 255)
COLOURS = (ATTACKER, ATTACKER, DEFENDER, DEFENDER, WHITE)
RADII = (0.6, 0.6, 0.6, 0.6, 0.3)  # larger than life, to be seen


@cache
def _field() -> tuple[Array, Array]:
    """Each pixel's place as a complex number, and the image of the empty field."""
    step = 1.0 / PIXELS_A_METRE
    x = np.arange(-HALF_WIDTH - MARGIN + step / 2, HALF_WIDTH + MARGIN, step)[None, :]
    y = np.arange(END + MARGIN - step / 2, -MARGIN, -step)[:, None]
    inside = (abs(x) < HALF_WIDTH) & (y > 0.0) & (y < END)
    image = np.where(inside[..., None], GRASS, SURROUND).astype(float)
    # The end zone is brightest where the reward is highest.
    glow = inside * (y > LINE) * (1.0 - abs(x) / HALF_WIDTH)
    image += glow[..., None] * np.subtract(END_ZONE, GRASS)
    image[inside & (abs(y - LINE) < step)] = CHALK
    return x + 1j * y, image.astype(np.uint8)


def draw(trace: Array) -> Array:
    """The last cycle of a `trace` of shape (cycles, 5, 2), with dots for the cycles just before."""
    places, image = _field()
    image = image.copy()

    def dot(x: float, y: float, radius: float, colour: tuple[int, int, int]) -> None:
        rows = np.flatnonzero(abs(places[:, 0].imag - y) <= radius)
        row, column = np.nonzero(abs(places[rows] - complex(x, y)) <= radius)
        image[rows[row], column] = colour

    for positions in trace[-TAIL_CYCLES:-1]:
        for (x, y), colour in zip(positions, COLOURS, strict=True):
            dot(x, y, 0.12, colour)
    for (x, y), radius, colour in zip(trace[-1], RADII, COLOURS, strict=True):
        dot(x, y, radius, colour)
    return image
