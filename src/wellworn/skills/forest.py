"""A forest of randomised trees (after Geurts, Ernst and Wehenkel, 2006), held as plain arrays.

Unlike scikit-learn's, they can test for equality, and answer for one point in microseconds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.kernels.jit import inlined, kernel
from wellworn.rng import below, uniform

TESTS, JUDGES = 24, 192  # tests drawn at a node, and the examples on which they are compared
PROBES = 16  # random draws before a search goes through everything
LEAF = -1


@dataclass(frozen=True, eq=False)
class Forest:
    """A point goes from a node to its child if it passes the test, and otherwise to the node after that."""

    roots: Ints  # (trees,)
    columns: Ints  # (nodes,): the feature that each tests, or LEAF
    thresholds: Floats
    equalities: Array  # flags: whether the test is == and not <=
    children: Ints
    means: Floats  # (nodes, outputs)

    def __deepcopy__(self, _: object) -> Self:
        return self  # it never changes

    def __call__(self, points: Floats) -> Floats:
        """(n, outputs): the mean over the trees, for points (n, d)."""
        tests = self.roots, self.columns, self.thresholds, self.equalities, self.children
        return _predict(*tests, self.means, np.ascontiguousarray(points, float))

    @classmethod
    def of(cls, trees: Sequence["Forest"]) -> Self:
        starts = np.cumsum([0, *(len(tree.columns) for tree in trees[:-1])])
        arrays = {name: [getattr(tree, name) for tree in trees] for name in vars(trees[0])}
        for name in "roots", "children":
            arrays[name] = [nodes + start for nodes, start in zip(arrays[name], starts, strict=True)]
        return cls(**{name: np.concatenate(parts) for name, parts in arrays.items()})

    @classmethod
    def constant(cls, mean: Floats) -> Self:
        root = np.zeros(1, np.int64)
        return cls(root, root + LEAF, np.zeros(1), np.zeros(1, bool), root, mean[None])


def grow_trees(
    count: int,
    points: Floats,
    labels: Ints,
    outputs: int,
    random: Array,
    amounts: Floats | None = None,
    least: int = 3,
) -> list[Forest]:
    """Trees on bootstrap samples. An example's target is its amount at its label, and 0 at the other outputs.

    So without `amounts` they give each label's chance, and with one output they are regression trees.
    A node with fewer than `least` examples is a leaf. A feature that is constant is never tested.
    """
    points, labels = np.ascontiguousarray(points, float), np.ascontiguousarray(labels, np.int64)
    amounts = np.ones(len(labels)) if amounts is None else np.ascontiguousarray(amounts, float)
    root = np.zeros(1, np.int64)
    return [Forest(root, *_grow(points, labels, amounts, outputs, least, random)) for _ in range(count)]


@inlined
def _passes(value: float, threshold: float, equality: bool) -> bool:
    return value == threshold if equality else value <= threshold


@kernel
def _predict(
    roots: Ints,
    columns: Ints,
    thresholds: Floats,
    equalities: Array,
    children: Ints,
    means: Floats,
    points: Floats,
) -> Floats:
    results = np.zeros((len(points), means.shape[1]))
    for row in range(len(points)):
        for node in roots:
            while columns[node] != LEAF:
                passed = _passes(points[row, columns[node]], thresholds[node], equalities[node])
                node = children[node] + (not passed)
            for output in range(means.shape[1]):
                results[row, output] += means[node, output] / len(roots)
    return results


@inlined
def _unlike_example(labels: Ints, amounts: Floats, rows: Ints, first: int, random: Array) -> int:
    """One of the rows whose target differs from the first's, or -1."""
    place = 0
    for attempt in range(PROBES + len(rows)):
        place = below(random, len(rows)) if attempt < PROBES else (place + 1) % len(rows)
        if labels[rows[place]] != labels[first] or amounts[rows[place]] != amounts[first]:
            return int(rows[place])
    return -1


@inlined
def _unlike_column(points: Floats, first: int, second: int, random: Array) -> int:
    column, width = 0, points.shape[1]
    for attempt in range(PROBES + width):
        column = below(random, width) if attempt < PROBES else (column + 1) * (column + 1 < width)
        if points[first, column] != points[second, column]:
            return column
    return LEAF


@kernel
def _best_test(
    points: Floats, labels: Ints, amounts: Floats, rows: Ints, sums: Floats, random: Array
) -> tuple[int, float, bool]:
    """Each candidate parts two examples with different targets. The least squared error wins, as in Gini."""
    best, best_score, judges = (LEAF, 0.0, False), -1.0, min(len(rows), JUDGES)
    for place in range(judges if judges < len(rows) else 0):
        other = place + below(random, len(rows) - place)
        rows[place], rows[other] = rows[other], rows[place]
    for _ in range(min(TESTS, 2 * len(rows))):
        first = rows[below(random, len(rows))]
        second = _unlike_example(labels, amounts, rows, first, random)
        if second < 0:
            break
        column = _unlike_column(points, first, second, random)
        if column == LEAF:
            continue
        ours, theirs = points[first, column], points[second, column]
        # Whole numbers may be names, whose order means nothing.
        equality = ours == np.floor(ours) and theirs == np.floor(theirs) and uniform(random) < 0.5
        low, high = min(ours, theirs), max(ours, theirs)
        threshold = ours if equality else low + uniform(random) * (high - low)
        threshold = threshold if equality or threshold < high else low
        sums[:], passed = 0.0, 0
        for row in rows[:judges]:
            side = int(_passes(points[row, column], threshold, equality))
            sums[side, labels[row]] += amounts[row]
            passed += side
        score = 0.0
        for output in range(sums.shape[1]):
            score += sums[1, output] ** 2 / max(passed, 1) + sums[0, output] ** 2 / max(judges - passed, 1)
        if score > best_score:
            best, best_score = (column, threshold, equality), score
    return best


@kernel
def _grow(
    points: Floats, labels: Ints, amounts: Floats, outputs: int, least: int, random: Array
) -> tuple[Ints, Floats, Array, Ints, Floats]:
    """A node's mean counts its parent's as one more example, so a small leaf is never quite sure."""
    size, count, sums = 2 * len(labels), 1, np.zeros((2, outputs))
    rows = np.empty(len(labels), np.int64)
    for place in range(len(rows)):
        rows[place] = below(random, len(rows))
    columns, children, spans = np.full(size, LEAF), np.zeros(size, np.int64), np.zeros((size, 2), np.int64)
    thresholds, equalities, means = np.zeros(size), np.zeros(size, np.bool_), np.zeros((size, outputs))
    spans[0, 1], node = len(rows), 0
    while node < count:
        start, stop = spans[node, 0], spans[node, 1]
        for row in rows[start:stop]:
            means[node, labels[row]] += amounts[row]
        for output in range(outputs):
            means[node, output] /= stop - start + (node > 0)
        if stop - start >= least:
            column, threshold, equality = _best_test(points, labels, amounts, rows[start:stop], sums, random)
            columns[node], thresholds[node], equalities[node] = column, threshold, equality
        if columns[node] != LEAF:
            middle = start
            for place in range(start, stop):
                if _passes(points[rows[place], columns[node]], thresholds[node], equalities[node]):
                    rows[place], rows[middle] = rows[middle], rows[place]
                    middle += 1
            spans[count, 0], spans[count, 1] = start, middle
            spans[count + 1, 0], spans[count + 1, 1] = middle, stop
            for output in range(outputs):
                means[count, output] = means[count + 1, output] = means[node, output]
            children[node], count = count, count + 2
        node += 1
    return columns[:count], thresholds[:count], equalities[:count], children[:count], means[:count].copy()
