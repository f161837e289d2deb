"""The evidence on which `auto` runs skills as options."""

from collections.abc import Sequence

import numpy as np

from wellworn.core.protocols import Problem
from wellworn.core.solution import Source
from wellworn.library.borrowing import bag_of
from wellworn.skills.skill import Skill

STATES, OVERLAP = 200, 0.1  # from each source's successes, and the share that may lie in another's regions
NEAR = 1.5  # a start may lie this many times a source's range from its mean


def taught_stages(sources: Sequence[Source], skills: Sequence[Skill], problem: Problem) -> bool:
    """Whether the sources succeeded in different regions, and this task starts near one of them.

    A mean of their values would then be mostly guesses, and each region has only one skill to offer.
    """
    bags = {x.name: bag_of(x.solution, problem.features, STATES) for x in sources}
    if len(bags) < 2 or not all(map(len, bags.values())):
        return False
    start = problem.features(problem.buffer.step.state[None])
    near = any(
        (np.abs(start - bag.mean(axis=0)) <= NEAR * np.ptp(bag, axis=0)).all() for bag in bags.values()
    )
    overlaps = (
        np.any([skill.region.contains(bag) for skill in skills if skill.source != name], axis=0).mean()
        for name, bag in bags.items()
    )
    return near and max(overlaps) < OVERLAP
