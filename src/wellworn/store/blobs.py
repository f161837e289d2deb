"""Arrays of numbers as compressed `.npy` data."""

import io
import math
import re
import zlib

import numpy as np

from wellworn.arrays import Array
from wellworn.errors import WellwornError

MAX_ARRAY_BYTES = 2**29
TIGHTEST_PACKING = 1100  # more than zlib can reach
# Only the header that `encode` writes. NumPy's own parser takes longer than most of our arrays do.
_HEADER = re.compile(
    rb"\x93NUMPY\x01\x00..\{'descr': '(\|[biu]1|<[iuf][248])', 'fortran_order': False, "
    rb"'shape': \(([0-9, ]*)\), \} *\n",
    re.DOTALL,
)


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
    header = _HEADER.match(zlib.decompressobj().decompress(data, 256))
    if header is None:
        raise ValueError("an array does not hold plain numbers")
    dtype, shape = np.dtype(header[1].decode()), tuple(map(int, header[2].replace(b",", b" ").split()))
    size = math.prod(shape) * dtype.itemsize
    if size > TIGHTEST_PACKING * len(data) or max((size, *shape)) > MAX_ARRAY_BYTES:
        raise ValueError(f"an array claims the shape {shape}, which its {len(data):,} bytes cannot hold")
    whole = zlib.decompressobj().decompress(data, header.end() + size + 1)
    array = np.frombuffer(whole, dtype, offset=header.end()).reshape(shape)
    # Compiled code takes a flag's byte to be 0 or 1.
    return np.array(array.view(np.uint8), bool) if dtype.kind == "b" else array.copy()
