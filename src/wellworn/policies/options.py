"""Skills in the form that a learner can execute: where each may run, and what it does there."""

import math
from collections.abc import Sequence

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.kernels.jit import kernel
from wellworn.kernels.structs import Cube, FixedInt, IntVector, Matrix, Struct, Vector
from wellworn.skills.prototypes.nearest import nearest
from wellworn.skills.skill import Skill

OUTSIDE = -1
STEP_CAP = 50  # after which an option ends


class Options(Struct):
    count: FixedInt
    means: Matrix  # (K, d)
    whiteners: Cube  # (K, d, d): inverse Cholesky factors of the covariances
    bounds: Vector
    points: Matrix  # (d, all fragments' prototypes)
    actions: IntVector
    relevances: Matrix  # (K, d)
    starts: IntVector  # (K + 1,): each fragment's first column
    scratch: Vector

    def __init__(self, skills: Sequence[Skill] = ()) -> None:
        super().__init__(count=len(skills))
        self.skills = tuple(skills)
        if not skills:
            return
        self.means = np.array([skill.region.mean for skill in skills])
        self.whiteners = np.linalg.inv(np.linalg.cholesky([skill.region.covariance for skill in skills]))
        self.bounds = np.array([skill.region.bound for skill in skills])
        self.points = np.hstack([skill.fragment.points for skill in skills])
        self.actions = np.hstack([skill.fragment.actions for skill in skills])
        self.relevances = np.array([skill.fragment.relevance for skill in skills])
        self.starts = np.cumsum([0, *(len(skill.fragment) for skill in skills)])
        self.scratch = np.zeros(np.diff(self.starts).max())

    def offers(self, points: Floats) -> tuple[Ints, Floats]:
        """`offer` for each of n points: two arrays (n, K)."""
        actions, chances = np.empty((len(points), self.count), np.int64), np.empty((len(points), self.count))
        if self.count:
            _offer_all(self, np.require(points, float, ["C", "W"]), actions, chances)
        return actions, chances


def through_options(values: Floats, proposals: Ints) -> Floats:
    """(n, actions): each action's value, or that of the best option which proposes it, if that is higher."""
    actions = values.shape[1] - proposals.shape[1]
    flat = values[:, :actions].copy()
    rows, options = np.nonzero(proposals != OUTSIDE)
    np.maximum.at(flat, (rows, proposals[rows, options]), values[rows, actions + options])
    return flat


@kernel
def offer(options: Options, point: Floats, actions: Ints, chances: Floats) -> None:
    """Each option's action at `point`, or OUTSIDE, and its kernel there, normalised to 1 at the mean."""
    width = options.means.shape[1]
    for option in range(options.count):
        distance = 0.0
        for row in range(width):
            whitened = 0.0
            for column in range(row + 1):
                whitened += options.whiteners[option, row, column] * (
                    point[column] - options.means[option, column]
                )
            distance += whitened * whitened
        actions[option], chances[option] = OUTSIDE, 0.0
        if distance <= options.bounds[option]:
            start, stop = options.starts[option], options.starts[option + 1]
            winner = nearest(options.points, options.relevances[option], start, stop, point, options.scratch)
            actions[option], chances[option] = options.actions[winner], math.exp(-0.5 * distance)


@kernel
def _offer_all(options: Options, points: Floats, actions: Ints, chances: Floats) -> None:
    for index in range(len(points)):
        offer(options, points[index], actions[index], chances[index])
