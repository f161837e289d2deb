"""When a head start of values is let go: the run earns little more than its sources did when they began."""

import math
from collections.abc import Sequence

import numpy as np

from wellworn.arrays import Floats
from wellworn.core import constants
from wellworn.core.events import Kind
from wellworn.core.protocols import Problem, Review
from wellworn.core.solution import Source

FIRST_LOOK, LAST_LOOK = 5, 320  # episodes; after that, the explorer alone stands guard


class Promise:
    def __init__(self, sources: Sequence[Source], problem: Problem) -> None:
        self._returns = [x.solution.episodes["return"] for x in sources if len(x.solution.episodes)]
        self._first = len(problem.episodes)

    def review(self, problem: Problem) -> Review:
        """Look at the returns so far, and say when to look again."""
        returns = problem.episodes["return"][self._first :]
        if not self._returns or len(returns) > LAST_LOOK:
            return Review()
        if len(returns) >= FIRST_LOOK:
            level = float(np.median([x[-max(5, len(x) // 5) :].mean() for x in self._returns]))
            if _falls_short(returns, level, floor=min(x[: len(returns)].mean() for x in self._returns)):
                text = (
                    f"{len(returns)} episodes earned {returns.mean():.4g} each, and its sources {level:.4g}."
                )
                problem.let_go(Kind.DISAPPOINTED, f"the head start was dropped, as {text}")
        return Review(episode=self._first + max(FIRST_LOOK, 2 * len(returns)))


def _falls_short(returns: Floats, level: float, floor: float) -> bool:
    """Scratch would earn the `floor`, so a run that is hardly above it has nothing to lose."""
    kept, hopeful = constants.DISAPPOINTMENT, returns.mean() + returns.std() / math.sqrt(len(returns))
    if floor < level - kept * abs(level):
        return bool(hopeful <= floor + kept**2 * (level - floor))
    # Sources that began well show no floor. Returns that are all alike have found one.
    return bool(hopeful < level - (kept if np.ptp(returns) == 0 else 1 - kept) * abs(level))
