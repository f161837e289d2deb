"""Random numbers for compiled code: xoshiro256++ (Blackman and Vigna), whose state is four words."""

import math

import numpy as np

from wellworn.arrays import Array
from wellworn.kernels.jit import inlined, kernel


def new_state(seed: int | np.random.SeedSequence | None) -> Array:
    sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
    return sequence.generate_state(4, np.uint64)


@inlined
def uniform(state: Array) -> float:
    """A draw from [0, 1)."""
    a, b, c, d = state[0], state[1], state[2], state[3]
    total = a + d
    bits = ((total << np.uint64(23)) | (total >> np.uint64(41))) + a
    c ^= a
    d ^= b
    state[0] = a ^ d
    state[1] = b ^ c
    state[2] = c ^ (b << np.uint64(17))
    state[3] = (d << np.uint64(45)) | (d >> np.uint64(19))
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@inlined
def below(state: Array, limit: int) -> int:
    """A whole number from 0 to limit - 1."""
    return int(uniform(state) * limit)


@kernel
def normal(state: Array) -> float:
    return math.sqrt(-2.0 * math.log(1.0 - uniform(state))) * math.cos(2.0 * math.pi * uniform(state))
