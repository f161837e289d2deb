"""The two matrix products of EM, over terms y[left[t]] * y[right[t]] that are formed in registers.

Both work on tiles of several terms and components at once, so that each number loaded is used many times.
The caller pads terms and components to multiples of TILE. Unlike BLAS, they round the same way whatever
the number of threads.
"""

from functools import partial

from wellworn.arrays import Floats, Ints
from wellworn.kernels.jit import inlined, kernel

TILE = 4
Four = tuple[float, float, float, float]

# Sums are vectorised only if they may be reordered. No other part of fastmath is needed.
vectorised = partial(kernel, fastmath={"reassoc", "contract"})


@inlined
def _four(table: Floats, row: int, start: int) -> Four:
    return table[row, start], table[row, start + 1], table[row, start + 2], table[row, start + 3]


@vectorised
def add_log_densities(y: Floats, left: Ints, right: Ints, coefficients: Floats, out: Floats) -> None:
    """out[k, n] += the sum over t of coefficients[k, t] * term t of state n."""
    for k in range(0, len(out), TILE):
        for t in range(0, len(left), TILE):
            i0, i1, i2, i3 = left[t], left[t + 1], left[t + 2], left[t + 3]
            j0, j1, j2, j3 = right[t], right[t + 1], right[t + 2], right[t + 3]
            a, b = _four(coefficients, k, t), _four(coefficients, k + 1, t)
            c, d = _four(coefficients, k + 2, t), _four(coefficients, k + 3, t)
            for n in range(y.shape[1]):
                p, q = y[i0, n] * y[j0, n], y[i1, n] * y[j1, n]
                r, s = y[i2, n] * y[j2, n], y[i3, n] * y[j3, n]
                out[k, n] += a[0] * p + a[1] * q + a[2] * r + a[3] * s
                out[k + 1, n] += b[0] * p + b[1] * q + b[2] * r + b[3] * s
                out[k + 2, n] += c[0] * p + c[1] * q + c[2] * r + c[3] * s
                out[k + 3, n] += d[0] * p + d[1] * q + d[2] * r + d[3] * s


@vectorised
def add_weighted_terms(y: Floats, left: Ints, right: Ints, shares: Floats, out: Floats) -> None:
    """out[k, t] += the sum over n of shares[k, n] * term t of state n."""
    for k in range(0, len(out), TILE):
        for t in range(0, len(left), 2):
            i0, j0, i1, j1 = left[t], right[t], left[t + 1], right[t + 1]
            ap = bp = cp = dp = aq = bq = cq = dq = 0.0
            for n in range(y.shape[1]):
                p, q = y[i0, n] * y[j0, n], y[i1, n] * y[j1, n]
                a, b, c, d = shares[k, n], shares[k + 1, n], shares[k + 2, n], shares[k + 3, n]
                ap, bp, cp, dp = ap + a * p, bp + b * p, cp + c * p, dp + d * p
                aq, bq, cq, dq = aq + a * q, bq + b * q, cq + c * q, dq + d * q
            for offset, (first, second) in enumerate(((ap, aq), (bp, bq), (cp, cq), (dp, dq))):
                out[k + offset, t] += first
                out[k + offset, t + 1] += second
