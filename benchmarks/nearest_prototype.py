"""The compiled search for the nearest prototype against NumPy, one observation at a time."""

from functools import partial
from time import process_time

import numpy as np

from wellworn.skills.prototypes.nearest import nearest

FEATURES = 38


def numpy_nearest(rows, relevance, x):
    return ((rows - x) ** 2 @ relevance).argmin()


def timed(search, X):
    """The answers, and the microseconds a search in the best of five passes."""
    passes = []
    for _ in range(5):
        began = process_time()
        answers = [search(x) for x in X]
        passes.append(process_time() - began)
    return answers, min(passes) / len(X) * 1e6


def compare(count):
    random = np.random.default_rng(0)
    rows, relevance = random.random((count, FEATURES)), random.random(FEATURES)
    X = random.random((1_000_000 // count, FEATURES))
    points, scratch = rows.T.copy(), np.empty(count)
    expected, slow = timed(partial(numpy_nearest, rows, relevance), X)
    found, fast = timed(lambda x: nearest(points, relevance, 0, count, x, scratch), X)
    assert found == expected
    print(f"{count:>5} prototypes: NumPy {slow:.1f} µs, compiled {fast:.1f} µs, {slow / fast:.1f}x")


if __name__ == "__main__":
    compare(200)
    compare(5000)
