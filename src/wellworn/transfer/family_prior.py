"""`auto` on networks: when the learner looks at its model of the family, and what the sources promise."""

from collections.abc import Sequence

from wellworn.arrays import Ints
from wellworn.core.events import Kind
from wellworn.core.protocols import HeadStart, Problem, Review
from wellworn.core.replay import NEVER
from wellworn.core.solution import Source
from wellworn.policies.policy import FOREST, NETWORK
from wellworn.transfer.promise import Promise
from wellworn.transfer.value_prior import probe_steps

FIRST_LOOK, GROWTH = 20, 3  # steps, unless actions are probed; and their growth from one look to the next
WIDEST = 128  # numbers in a state, beyond which the model costs too much


def modelled_sources(sources: Sequence[Source], problem: Problem) -> list[Source]:
    """Stored steps lack their masks, and a demonstration's do not show what other actions would do."""
    observations = problem.features.observations
    if problem.buffer.step.masked or observations.whole.all() or observations.width > WIDEST:
        return []
    return [x for x in sources if not (x.demonstration or x.foreign or x.policy.kind == FOREST)]


class FamilyPrior:
    def __init__(self, sources: Sequence[Source], match_actions: bool) -> None:
        self._sources, self._matching = list(sources), match_actions
        self.orders: dict[str, Ints] = {}  # the learner reports its own

    def start(self, learner: HeadStart, problem: Problem) -> Review:
        actions, latest = problem.actions, self._sources[-1]
        self._promise, self._first, problem.shares = (
            Promise(self._sources, problem),
            problem.steps,
            {latest.name: 1.0},
        )
        self._look = probe_steps(problem) if actions.finite else FIRST_LOOK
        if latest.policy.kind == NETWORK or not actions.finite:
            learner.set_policy(latest.policy)
        if actions.finite:
            learner.probe(self._look)
        self._episode = self._promise.review(problem).episode
        return Review(self._first + self._look, self._episode)

    def review(self, learner: HeadStart, problem: Problem) -> Review:
        if (steps := problem.steps - self._first) >= self._look:
            learner.set_models(self._sources, self._matching)
            self._look = GROWTH * steps
        if any(event.kind == Kind.RESCALED_REWARDS for event in problem.events):
            self._episode = NEVER  # what the sources earned promises nothing then
        if problem.helped and problem.buffer.episodes >= self._episode:
            self._episode = self._promise.review(problem).episode
        return Review(self._first + self._look, self._episode)
