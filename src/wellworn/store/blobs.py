"""Arrays of numbers as compressed `.npy` data."""

import io
import math
import zlib
from functools import lru_cache
from tokenize import TokenError
from typing import Any

import numpy as np

from wellworn.arrays import Array
from wellworn.errors import WellwornError

MAX_ARRAY_BYTES = 2**29
TIGHTEST_PACKING = 1100  # more than zlib can reach
MAGIC = np.lib.format.magic(1, 0)
LONGEST_HEADER = 256


def encode(array: Array) -> bytes:
    if array.nbytes > MAX_ARRAY_BYTES:
        raise WellwornError(
            f"An array of {array.nbytes:,} bytes is over the limit of {MAX_ARRAY_BYTES:,}. "
            "Use a smaller representation."
        )
    buffer, plain = io.BytesIO(), np.asarray(array, array.dtype.newbyteorder("<"), order="C")
    np.lib.format.write_array(buffer, plain, (1, 0), allow_pickle=False)
    return zlib.compress(buffer.getbuffer(), 1)


def decode(data: bytes) -> Array:
    """Judge the header's claims before any memory is taken. Raises ValueError or zlib.error."""
    head = zlib.decompressobj().decompress(data, LONGEST_HEADER)
    start = len(MAGIC) + 2 + int.from_bytes(head[len(MAGIC) :][:2], "little")
    dtype, shape = _read_header(head[:start])
    size = math.prod(shape) * dtype.itemsize
    if size > TIGHTEST_PACKING * len(data) or not all(0 <= x <= MAX_ARRAY_BYTES for x in (size, *shape)):
        raise ValueError(f"an array claims the shape {shape}, which its {len(data):,} bytes cannot hold")
    whole = zlib.decompressobj().decompress(data, start + size + 1)
    array = np.frombuffer(whole, dtype, offset=start).reshape(shape)
    # Compiled code takes a flag's byte to be 0 or 1.
    return np.array(array.view(np.uint8), bool) if dtype.kind == "b" else array.copy()


@lru_cache(1024)  # parsing takes longer than most of our arrays do, and the columns of a table share headers
def _read_header(header: bytes) -> tuple[np.dtype[Any], tuple[int, ...]]:
    stream = io.BytesIO(header)
    try:
        is_npy = stream.read(len(MAGIC)) == MAGIC
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    except (SyntaxError, TokenError) as error:
        raise ValueError("an array's header makes no sense") from error
    if not is_npy or fortran_order or dtype.kind not in "biuf" or dtype != dtype.newbyteorder("<"):
        raise ValueError("an array does not hold plain numbers")
    return dtype, shape
