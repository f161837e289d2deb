"""The neural learner with a model of the family: it learns from rewritten steps too, and may search ahead."""

import math
from collections.abc import Sequence

from wellworn.arrays import sampled
from wellworn.core.events import Event, Kind
from wellworn.core.matching import matching_events
from wellworn.core.replay import TimeStep
from wellworn.core.solution import Source
from wellworn.errors import WellwornError
from wellworn.learners.family.identifying import Identity
from wellworn.learners.family.planning import foresight_for, planning_pays
from wellworn.learners.family.trust import Family
from wellworn.learners.neural.batches import lent_rows
from wellworn.learners.neural.foresight import Foresight, best_action
from wellworn.learners.neural.knowledge import Knowledge, Units
from wellworn.learners.neural.learner import BATCH, ROUND, NeuralLearner
from wellworn.learners.neural.network import one_thread
from wellworn.learners.neural.paths import Paths
from wellworn.learners.neural.planning_policy import PlanningPolicy
from wellworn.learners.neural.policy import NetworkPolicy
from wellworn.learners.neural.searching import has_news
from wellworn.policies.policy import NETWORK

WEIGHED_STEPS = 3000  # of the task's own, at one look
FIRST_UPDATES, LATER_UPDATES, BURST_ROUND = 6000, 1500, 100
HALF_OWN = 200  # steps, from which half of each batch is the task's own
LEAST_JITTER = 0.3  # of the actor's spread, while nearly all that is learnt from is lent


class FamilyLearner(NeuralLearner):
    """Until `set_models` is called, it is the plain neural learner."""

    family: Family | None
    task: Identity | None
    foresight: Foresight | None
    paths: Paths | None  # of the search

    def drop_prior(self) -> None:
        self.family, self.task, self.batch.lent_count, self.behaviour.jitter = None, None, 0, 1.0
        self._plan_with(None)
        super().drop_prior()

    def probe(self, steps: int) -> None:
        """Until the next round of updates."""
        self.behaviour.chance, self.behaviour.longest_hold = 1.0, 1

    def set_models(self, sources: Sequence[Source], match_actions: bool = True, judged: bool = True) -> None:
        """Identify the task by its steps so far. Each call revises the last one's answer."""
        own, earlier = sampled(self.buffer.transitions(), WEIGHED_STEPS), self.task
        if not len(own):
            raise WellwornError(
                "set_models was called on networks at step 0, and they identify a task by its steps. Call it "
                "from the method's review."
            )
        family = self.family = self.family or Family(sources, match_actions, self.problem)
        with one_thread():
            task = self.task = family.identify(own)
            if task is None:
                return
            anew = not (earlier and (earlier.model, earlier.factor) == (task.model, task.factor))
            if anew:
                self._start_anew(task, family.sources)
            steps, planned = task.steps, self.foresight is not None
            vectors, discounts = self.problem.actions.vectors(steps.actions), self.gamma * ~steps.terminated
            self.batch.lent = lent_rows(steps.states, vectors, steps.rewards, discounts, steps.next_states)
            tried = any(x.policy.kind == NETWORK and not x.policy.plans for x in family.sources)
            if planning_pays(task, rivalled=tried or self.buffer.recorded > len(steps)):
                self._plan_with(
                    foresight_for(task, own, self.gamma, None if anew else self.foresight, self.random)
                )
            else:
                self._plan_with(None)
            if anew or not self.foresight:
                self._rehearse(FIRST_UPDATES if anew or planned else LATER_UPDATES)
        if planned and not self.foresight:
            self.problem.note(Kind.PLANNING, "planning ended, as the model of the family errs too much.")
        elif self.foresight and not planned:
            self.problem.note(Kind.PLANNING, "actions are now planned in the model of the family.")

    def _start_anew(self, task: Identity, sources: Sequence[Source]) -> None:
        """From the networks of the source whose late episodes would earn most here, or else from none."""
        gains, earnings = task.steps.rewards - task.model.steps.rewards, {}
        for index, source in enumerate(sources):
            policy, episodes = source.policy, source.solution.episodes
            if isinstance(policy, NetworkPolicy) and policy.knowledge.units.count and task.factor == 1:
                late = episodes[-max(len(episodes) // 5, 1) :]
                gain = gains[task.model.owners == index][-len(source.solution.traces) :].mean()
                earnings[policy] = (late["return"] + gain * late["steps"]).mean() if len(late) else -math.inf
        if earnings:
            knowledge = max(earnings, key=earnings.__getitem__).knowledge
        else:
            units = Units.unknown(task.steps.states.shape[1]).joined(task.steps.states, task.steps.rewards)
            knowledge = Knowledge.blank(self.inputs.count, self.problem.actions, units, self.random)
        self._start_from(knowledge, self.buffer.recorded + ROUND)
        self.learnt_until, self.informed = self.buffer.recorded, has_news(task.steps, self.problem.actions)
        self._plan_exploring()

    def _rehearse(self, updates: int) -> None:
        """Updates without new steps. Their step size falls to nothing, so that the weights settle."""
        rounds = min(updates, len(self.batch.lent)) // BURST_ROUND
        for left in range(rounds, 0, -1):
            self._learn(BURST_ROUND, min(2 * left / rounds, 1.0))

    def _learn(self, updates: int, pace: float = 1.0) -> None:
        if self.task:
            own, lent = self.buffer.recorded, len(self.batch.lent)
            self.batch.lent_count = BATCH - int(BATCH * max(min(own / HALF_OWN, 1) / 2, own / (own + lent)))
            self.behaviour.jitter = min(LEAST_JITTER + own / lent, 1.0)
        super()._learn(updates, pace)

    def _plan_with(self, foresight: Foresight | None) -> None:
        self.foresight, spaces = foresight, (self.problem.features.observations, self.problem.actions)
        self.paths = foresight.paths(*spaces) if foresight else None

    def catch_up(self) -> None:
        """While the search chooses the actions, the critics rest, and each step comes to Python."""
        if self.paths:
            self.behaviour.due, self.own_episode, self.learnt_until = 0, False, self.buffer.recorded
        else:
            super().catch_up()

    def _choose(self, step: TimeStep) -> None:
        if self.paths and not step.last:
            self.behaviour.action = action = best_action(self.paths, step.numbers)
            step.action[:] = self.behaviour.points[action]
        else:
            super()._choose(step)

    def conclusions(self) -> list[Event]:
        return super().conclusions() + matching_events(self.family.orders if self.family else {})

    def policy(self) -> NetworkPolicy:
        if self.foresight:
            return PlanningPolicy(
                self.problem.features, self.problem.actions, self.keeper.kept, self.foresight
            )
        return super().policy()
