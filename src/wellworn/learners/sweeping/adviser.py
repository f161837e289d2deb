"""Models for a learner that keeps none: a sweeping learner looks on, and hands over its values."""

from collections.abc import Sequence
from copy import deepcopy

from wellworn.arrays import Array, Floats
from wellworn.core.replay import NEVER
from wellworn.core.solution import Source
from wellworn.learners.linear.learner import LinearLearner
from wellworn.learners.sweeping.learner import Sweeping
from wellworn.learners.sweeping.model import TOTAL
from wellworn.learners.sweeping.outlook import one_step_values
from wellworn.policies.policy import Policy
from wellworn.policies.table import Table

LAST_ADVICE = 30_000  # steps, which the replay buffer can hold


class Adviser:
    def __init__(
        self, advised: LinearLearner, sources: Sequence[Source], match_actions: bool, judged: bool
    ) -> None:
        problem = advised.problem
        self.learner = Sweeping(problem, Table(problem.features.observations), advised.random.copy())
        self.learner.set_models(sources, match_actions, judged)
        self.seen, self.next_step = 0, 0

    def advise(self) -> tuple[Floats, Floats, Array]:
        """States, the values by which it would act in them, and flags for the pairs that it has data on."""
        learner, buffer = self.learner, self.learner.buffer
        learner.absorb(buffer.recorded - self.seen + 1)
        self.seen = buffer.recorded
        self.next_step = buffer.steps + 4 + buffer.steps // 8 if buffer.steps < LAST_ADVICE else NEVER
        model, plan, rows = learner.planner.model, learner.planner.plan, learner.table.count
        return (
            learner.table.states[:rows],
            one_step_values(model, plan, rows),
            model.pairs[:rows, :, TOTAL] > 0,
        )

    def policy(self) -> Policy:
        problem = self.learner.problem
        twin = deepcopy(self, {id(problem.features): problem.features})
        twin.advise()
        return twin.learner.policy()
