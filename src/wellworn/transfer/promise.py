"""When a head start of values is let go: the run earns little more than its sources did when they began."""

import math
from collections.abc import Sequence

import numpy as np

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
            floor = min(x[: len(returns)].mean() for x in self._returns)
            # Scratch would earn the floor, so only a run hardly above it has nothing to lose. A source that
            # began well shows no floor, so the level must also be missed by a share of its own size.
            kept, earned = constants.DISAPPOINTMENT, returns.mean()
            bar = min(floor + kept**2 * (level - floor), level - kept * abs(level))
            if earned + returns.std() / math.sqrt(len(returns)) <= bar:
                text = f"{len(returns)} episodes earned {earned:.4g} each, and its sources {level:.4g}."
                problem.let_go(Kind.DISAPPOINTED, f"the head start was dropped, as {text}")
        return Review(episode=self._first + max(FIRST_LOOK, 2 * len(returns)))
