"""Plane geometry for compiled code. A vector is a complex number, so a product is a rotation."""

import math

from wellworn import rng
from wellworn.arrays import Array
from wellworn.kernels.jit import inlined


@inlined
def squared(vector: complex) -> float:
    return vector.real * vector.real + vector.imag * vector.imag


@inlined
def length(vector: complex) -> float:
    """Like `abs`, without its slow guard against overflow."""
    return math.sqrt(squared(vector))


@inlined
def scaled(vector: complex, size: float) -> complex:
    """The vector of this direction and length. A zero vector counts as pointing along +x."""
    present = length(vector)
    return vector * (size / present) if present > 0.0 else complex(size, 0.0)


@inlined
def capped(vector: complex, limit: float) -> complex:
    return scaled(vector, limit) if squared(vector) > limit * limit else vector


@inlined
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inlined
def unit(degrees: float) -> complex:
    radians = math.radians(degrees)
    return complex(math.cos(radians), math.sin(radians))


@inlined
def angle(start: complex, end: complex) -> float:
    """The turn from one direction to another, in degrees from -180 to 180."""
    turn = end * start.conjugate()
    return math.degrees(math.atan2(turn.imag, turn.real))


@inlined
def jitter(random: Array, limit: float) -> float:
    """A draw from U(-limit, limit)."""
    return limit * (2.0 * rng.uniform(random) - 1.0)


@inlined
def disc(random: Array, radius: float) -> complex:
    """The server's noise: uniform in direction and in length, not in area."""
    # A point that is uniform in the unit disc has a uniform squared length, and its square has that
    # length and a uniform direction. This needs no sine or root.
    while True:
        point = complex(jitter(random, 1.0), jitter(random, 1.0))
        if squared(point) <= 1.0:
            return radius * point * point
