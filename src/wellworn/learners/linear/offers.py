"""The options on offer in the states that a learner meets."""

from collections.abc import Sequence

import numpy as np

from wellworn.arrays import Floats, grown
from wellworn.kernels.jit import kernel
from wellworn.kernels.structs import FixedInt, IntMatrix, Matrix, Struct
from wellworn.policies.options import OUTSIDE, Options, offer
from wellworn.skills.skill import Skill


class Offers(Struct):
    """A table has a place for each row. Tiles have two, for the present state and the one before."""

    count: FixedInt
    options: Options
    proposals: IntMatrix  # (places, count): each option's action, or OUTSIDE
    chances: Matrix  # each option's kernel, which is 1 at its mean
    offered: IntMatrix  # (places, 1 + count): a number of options, and then those, which are not OUTSIDE

    def __init__(self, skills: Sequence[Skill] = ()) -> None:
        super().__init__(count=len(skills), options=Options(skills))
        self.proposals, self.chances = np.zeros((2, 0, self.count))
        self.offered = np.zeros((0, 1 + self.count))

    def reserve(self, places: int) -> None:
        self.proposals, self.chances = grown(self.proposals, places, OUTSIDE), grown(self.chances, places)
        self.offered = grown(self.offered, places)

    def withdraw(self) -> None:
        self.options.bounds[:], self.offered[:], self.proposals[:] = -1.0, 0, OUTSIDE

    def fill(self, places: slice, points: Floats) -> None:
        self.proposals[places], self.chances[places] = self.options.offers(points)
        inside = self.proposals[places] != OUTSIDE
        self.offered[places] = np.column_stack([inside.sum(axis=1), np.argsort(~inside, kind="stable")])


@kernel
def fill_place(offers: Offers, place: int, point: Floats) -> None:
    offer(offers.options, point, offers.proposals[place], offers.chances[place])
    count = 0
    for option in range(offers.count):
        offers.offered[place, count + 1] = option
        count += offers.proposals[place, option] != OUTSIDE
    offers.offered[place, 0] = count
