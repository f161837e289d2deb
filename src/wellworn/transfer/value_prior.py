"""`auto` without a model: start from the values of the earlier tasks that fit, under matched action names."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from wellworn.arrays import Ints, sampled
from wellworn.core.events import Kind
from wellworn.core.protocols import Blend, HeadStart, Problem, Review, Values
from wellworn.core.replay import NEVER
from wellworn.core.solution import Source
from wellworn.transfer.dynamics import dynamics_of
from wellworn.transfer.promise import Promise

SHARPNESS, RECENCY = 6.0, 0.15  # log-weight for a perfect fit, and for being one task later
PROBES_PER_ACTION, MAX_PROBES = 3, 40  # random steps, which show what each action does
LAST_WEIGHING, WEIGHED_STEPS = 2048, 256
LEAST_EXPLAINED, LEAST_SHARE = -0.2, 0.005


def probe_steps(problem: Problem) -> int:
    return min(PROBES_PER_ACTION * problem.actions.n, MAX_PROBES)


class ValuePrior:
    def __init__(self, sources: Sequence[Source], match_actions: bool) -> None:
        self._sources, self._matching = list(sources), match_actions
        self.orders: dict[str, Ints] = {}

    def start(self, learner: HeadStart, problem: Problem) -> Review:
        probes, same = probe_steps(problem), np.arange(problem.actions.n)
        self._promise, self._weighing_step = Promise(self._sources, problem), problem.steps + probes
        self._blend(
            learner, problem, {x.name: 0.0 for x in self._sources}, {x.name: same for x in self._sources}
        )
        learner.probe(probes)
        self._episode = self._promise.review(problem).episode
        return Review(self._weighing_step, self._episode)

    def review(self, learner: HeadStart, problem: Problem) -> Review:
        if problem.steps >= self._weighing_step:
            self._weigh(learner, problem)
            self._weighing_step = 2 * problem.steps if problem.steps < LAST_WEIGHING else NEVER
        if problem.helped and len(problem.episodes) >= self._episode:
            self._episode = self._promise.review(problem).episode
        return Review(self._weighing_step, self._episode)

    def _weigh(self, learner: HeadStart, problem: Problem) -> None:
        steps = sampled(problem.transitions(), WEIGHED_STEPS).indexed(problem.actions)
        fits = {x.name: dynamics_of(x.solution).fit(steps, self._matching) for x in self._sources}
        if len(steps) >= 100:
            self._sources = [x for x in self._sources if fits[x.name].explained >= LEAST_EXPLAINED]
        if not self._sources:
            problem.let_go(Kind.MISFIT, "the head start was dropped, as the actions do other things here.")
            return
        explained = {x.name: fits[x.name].explained for x in self._sources}
        self._blend(learner, problem, explained, {name: fit.order for name, fit in fits.items()})

    def _blend(
        self, learner: HeadStart, problem: Problem, explained: dict[str, float], orders: dict[str, Ints]
    ) -> None:
        """Of two sources that fit equally, the later counts more."""
        scores = SHARPNESS * np.array(list(explained.values())) + RECENCY * np.arange(len(explained))
        shares = {
            name: x for name, x in zip(explained, softmax(scores).tolist(), strict=True) if x >= LEAST_SHARE
        }
        moved = sum(abs(shares.get(x, 0) - problem.shares.get(x, 0)) for x in {*shares, *problem.shares})
        if moved < 0.1 and all(np.array_equal(orders[name], self.orders.get(name, ())) for name in shares):
            return
        used = [source for source in self._sources if source.name in shares]
        problem.shares, self.orders = shares, {name: orders[name] for name in shares}
        blend = Blend([source.policy for source in used], list(shares.values()), list(self.orders.values()))
        learner.set_values(Values(blend, np.vstack([source.solution.states for source in used])))
