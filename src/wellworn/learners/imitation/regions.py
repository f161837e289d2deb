"""Which choice leads soonest to a success from where. The leaves of the trees are the choices' regions."""

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.skills.forest import Forest, grow_trees

MEMORY = 2000  # of the latest starts
TREES, LEAST = 8, 16  # for each choice, and the starts that a node needs to split
NEWS = 0.1
SHARPNESS, FLOOR = 12, 0.02


class Regions:
    """A start is worth gamma to the power of the steps that were left to a success, or 0 without one."""

    def __init__(self, choices: int, width: int, random: Array) -> None:
        self.count, self.random, self.new = choices, random, 0
        self.points, self.choices, self.worths = np.empty((0, width)), np.empty(0, np.int64), np.empty(0)
        self.forests: dict[int, Forest] = {}

    def add(self, points: Floats, choices: Ints, worths: Floats) -> None:
        self.points = np.concatenate([self.points, points])[-MEMORY:]
        self.choices = np.concatenate([self.choices, choices])[-MEMORY:]
        self.worths, self.new = np.concatenate([self.worths, worths])[-MEMORY:], self.new + len(worths)
        if self.worths.any() and (self.new >= NEWS * len(self.worths) or not self.forests):
            self.new, self.forests = 0, {x: self._fit(self.choices == x) for x in set(self.choices.tolist())}

    def _fit(self, rows: Array) -> Forest:
        labels = np.zeros(rows.sum(), np.int64)
        return Forest.of(
            grow_trees(TREES, self.points[rows], labels, 1, self.random, self.worths[rows], LEAST)
        )

    def weights(self, point: Floats) -> Floats:
        """For each choice at this point (1, d). One that was never made counts as the best."""
        worths = np.full(self.count, np.nan)
        for choice, forest in self.forests.items():
            worths[choice] = forest(point)[0, 0]
        if not (best := np.fmax.reduce(worths)) > 0:
            return np.ones(self.count)
        return FLOOR + np.nan_to_num(worths / best, nan=1.0) ** SHARPNESS
