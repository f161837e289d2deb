"""The evidence on which `auto` runs skills as options."""

from collections.abc import Sequence

import numpy as np

from wellworn.arrays import Floats
from wellworn.core.protocols import Problem
from wellworn.core.solution import Source
from wellworn.library.borrowing import bag_of
from wellworn.skills.skill import Skill

STATES, OVERLAP = 200, 0.1  # from each source's successes, and the share that may lie in another's regions


def taught_stages(sources: Sequence[Source], skills: Sequence[Skill], problem: Problem) -> bool:
    """Whether the sources succeeded in different regions, and this task starts in one of them.

    A mean of their values would then be mostly guesses, and each region has only one skill to offer.
    """

    def covered(points: Floats, without: str | None = None) -> float:
        inside = [skill.region.contains(points) for skill in skills if skill.source != without]
        return float(np.any(inside, axis=0).mean())

    if len(sources) < 2 or not covered(problem.features(problem.buffer.step.state[None])):
        return False
    bags = {x.name: bag_of(x.solution, problem.features, STATES) for x in sources}
    return all(len(bag) and covered(bag, name) < OVERLAP for name, bag in bags.items())
