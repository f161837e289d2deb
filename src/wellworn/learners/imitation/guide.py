"""One forest for the run's own successes and those of the sources that agree with them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wellworn import rng
from wellworn.arrays import Array, Floats, Ints
from wellworn.core.lessons import TREES, Lessons
from wellworn.skills.forest import Forest

MEMORY = 3000  # of the run's latest erased steps. The sources' steps give way as it fills
LENT = 300  # of each source's. More would outvote what the new task teaches
NEWS = 0.12  # the share of them that must be new for a refit
FEWEST_TREES = 3  # in a refit
AGREEMENT = 1.25  # times chance: what a source must give the run's own successful actions to stay pooled


@dataclass(eq=False)
class Teacher:
    """An earlier task's lessons, and the forest that they alone give."""

    name: str
    lessons: Lessons
    forest: Forest
    length: float  # of its usual success
    complete: bool  # whether it had all of this task's features
    agreement: float = 0.0  # the chances that it gave the run's successful actions, summed
    judged: int = 0
    trusted: bool = True  # which counts until a success can judge it

    def chances_of(self, lessons: Lessons) -> Floats:
        return self.forest(lessons.inputs)[np.arange(len(lessons)), lessons.actions]

    @property
    def pooled(self) -> bool:
        agrees = self.agreement * self.forest.means.shape[1] >= AGREEMENT * self.judged
        return self.complete and (agrees if self.judged else self.trusted)


class Guide:
    """`forest` is None while there is nothing to imitate."""

    def __init__(self, actions: int, random: Array) -> None:
        self.actions, self.random = actions, random
        self.forest: Forest | None = None
        self.teachers: Sequence[Teacher] = ()
        self._own: list[Lessons] = []  # joined only when they are needed, as that copies them all
        self.count = 0  # of those that it remembers
        self.trees: list[Forest] = []
        self.new = 0

    @property
    def own(self) -> Lessons | None:
        if len(self._own) > 1:
            self._own = [Lessons.joined(self._own)]
        self._own = [lessons[-MEMORY:] for lessons in self._own]
        return self._own[0] if self._own else None

    def learn_from(self, teachers: Sequence[Teacher]) -> None:
        self.teachers = teachers
        self._refit(TREES)

    def add(self, lessons: Lessons) -> None:
        """Those of one success."""
        self._own.append(lessons)
        self.count, self.new = min(self.count + len(lessons), MEMORY), self.new + len(lessons)
        for teacher in self.teachers:
            teacher.agreement += float(teacher.chances_of(lessons).sum())
            teacher.judged += len(lessons)

    def distrust(self) -> None:
        for teacher in self.teachers:
            teacher.trusted = False
        self._refit(TREES)

    def keep(self, forest: Forest) -> None:
        """Go on from a forest that has learnt all the lessons so far."""
        self.trees, self.forest, self.new = [forest], forest, 0

    def advisers(self, lessons: Lessons) -> Ints:
        """For each lesson, the pooled teacher that gave its action most chance, if over a half; or -1."""
        chances = [x.chances_of(lessons) * x.pooled for x in self.teachers]
        return np.argmax([np.full(len(lessons), 0.5), *chances], axis=0) - 1

    def catch_up(self) -> None:
        """The oldest trees make way, in proportion to the news."""
        if self.count and self.new >= NEWS * self.count:
            self._refit(min(max(math.ceil(2 * TREES * self.new / self.count), FEWEST_TREES), TREES))

    def _refit(self, count: int) -> None:
        parts, self.new = [self.own] if self.own else [], 0
        share = 1 - sum(map(len, parts)) / MEMORY
        draws = np.random.default_rng(rng.below(self.random, 2**32))
        lent = [teacher.lessons[-LENT:] for teacher in self.teachers if teacher.pooled]
        parts += [lessons[draws.random(len(lessons)) < share] for lessons in lent if share]
        if parts:
            pooled = Lessons.joined(parts) if parts[1:] else parts[0]
            self.trees = [*self.trees, *pooled.trees(self.actions, self.random, count)][-TREES:]
        else:
            self.trees = []
        self.forest = Forest.of(self.trees) if self.trees else None
