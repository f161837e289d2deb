"""Prioritised sweeping on a counted model: the default learner for a table."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.core import constants
from wellworn.core.counts import Edges
from wellworn.core.events import Event, Kind
from wellworn.core.protocols import Values
from wellworn.core.replay import FIRST, NEVER
from wellworn.core.solution import Solution, Source
from wellworn.kernels.jit import kernel
from wellworn.kernels.structs import FixedBool, entry, method
from wellworn.learners.linear.choosing import action_of, candidate, choose, evaluate
from wellworn.learners.linear.learner import LinearLearner
from wellworn.learners.sweeping.model import ENTERED, STARTS, count_outcome, laid_out
from wellworn.learners.sweeping.news import WORK_PER_STEP, enter, estimate, reach
from wellworn.learners.sweeping.plan import queue, sweep
from wellworn.learners.sweeping.planner import Planner
from wellworn.learners.sweeping.pooling import REACHED, Pool
from wellworn.learners.sweeping.sources import TableSource
from wellworn.learners.sweeping.trust import Demonstration, Trust
from wellworn.learners.sweeping.weighing import lay_in
from wellworn.policies.options import through_options
from wellworn.policies.policy import Policy
from wellworn.policies.table import TablePolicy


class Sweeping(LinearLearner):
    planner: Planner
    whole_options: FixedBool  # whether options have pairs of their own, or stand for their actions

    name, models_options = "sweeping", False

    @method
    def update(self, gain: float, discount: float, running: bool) -> int:
        """Count the outcome, estimate its pair again, and sweep the change back to its predecessors."""
        planner, origin, choice = self.planner, self.past_place, self.pupil(0)
        changed = count_outcome(planner.model, origin, choice, self.place, gain, discount)
        if planner.model.visits[self.place, ENTERED] != REACHED:
            reach(planner, self.place, gain, discount)
        if not self.replaying:
            planner.plan.work += WORK_PER_STEP
            if changed:
                estimate(planner, origin, choice)
            if planner.plan.heap.size:
                sweep(planner.model, planner.plan)
        return choose(self, evaluate(self), running)

    @method
    def is_ready(self) -> bool:
        planner = self.planner
        expected = planner.least_expected <= self.step.reward <= planner.most_expected
        current = planner.model.steps < planner.due_step and planner.pool.surprises < planner.due_surprises
        return planner.model.count < len(planner.model.links) and (self.replaying or (expected and current))

    @method
    def arrive(self) -> None:
        if self.step.masked or self.whole_options:
            _note_choices(self)
        if self.step.flags == FIRST:
            self.planner.model.visits[self.place, STARTS] += 1.0
            if not self.planner.model.visits[self.place, ENTERED]:
                enter(self.planner, self.place, 1.0)

    @method
    def value_of(self, choice: int) -> float:
        choice = choice if self.whole_options else action_of(self, choice)
        return float(self.planner.plan.q[np.uint64(self.place), np.uint64(choice)])

    def forget(self) -> None:
        choices = len(self.values) if self.models_options else self.actions
        self.whole_options = choices > self.actions
        self.planner = Planner(choices, self.gamma, self.problem.settings.initial_value)
        super().forget()

    def reserve(self, rows: int) -> None:
        super().reserve(rows)
        self.planner.reserve(rows, self.actions)

    def set_first_values(self, rows: slice, values: Floats) -> None:
        plan, outlook = self.planner.plan, self.planner.outlook
        values = outlook.first_values[rows] = values[:, : self.planner.model.choices]
        plan.base[rows] = plan.q[rows] = np.where(np.isnan(values), outlook.unknown, values)
        plan.values[rows] = plan.q[rows, : self.actions].max(axis=1)

    def make_ready(self) -> None:
        super().make_ready()
        planner, model = self.planner, self.planner.model
        model.reserve_edges(1)
        planner.fit_plans()
        if self.replaying:
            return
        if not planner.least_expected <= self.step.reward <= planner.most_expected:
            self.refresh()
            planner.due_step = model.steps + 1  # again, once that reward has been counted
        elif model.steps >= planner.due_step or planner.pool.surprises >= planner.due_surprises:
            self.refresh()

    def absorb(self, last: int = NEVER) -> None:
        before = self.planner.model.steps
        super().absorb(last)
        self.planner.absorbed += self.planner.model.steps - before
        self.refresh()
        if not self.step.last:
            entry(_choose_again, type(self))(self)

    def refresh(self) -> None:
        planner, rows, problem = self.planner, self.table.count, self.problem
        trust, disappointed = planner.trust, planner.trust and planner.trust.disappointed
        planner.assess(rows, self.step.masked, self.buffer.least_reward, self.buffer.most_reward)
        if trust and trust.misfit:
            problem.note(Kind.MISFIT, "the earlier tasks' models were dropped, as they foretold too little.")
            problem.shares = {}
            self.set_models(())
            return self.refresh()
        if trust and planner.pool.judged:
            problem.shares = trust.shares
            if (
                trust.disappointed
                and not disappointed
                and not any(x.kind == Kind.DISAPPOINTED for x in problem.events)
            ):
                text = "the task paid too little by the earlier tasks' models, so a search for more began."
                problem.note(Kind.DISAPPOINTED, text)
        if self.prior and isinstance(shown := self.prior.function, Demonstration):
            shown.worth, shown.span = planner.plain.values.copy(), planner.span
            planner.outlook.first_values[:rows] = shown(self.table.states[:rows])
        planner.replan(rows)

    def explorer_wait(self) -> int:
        trust = self.planner.trust
        pairs = max(int(source.allowed.sum()) for source in trust.sources) if trust else 0
        return int(constants.EXPLORER_WAIT * pairs)

    def has_head_start(self) -> bool:
        return bool(self.planner.trust) or super().has_head_start()

    def conclusions(self) -> list[Event]:
        return self.planner.trust.events() if self.planner.trust else []

    def policy(self) -> Policy:
        return self.result()[0]

    def result(self) -> tuple[Policy, Edges | None]:
        rows = self.table.count
        planner = self.planner
        if self.prior and self.prior.optimistic:
            planner = deepcopy(planner)
            planner.outlook.first_values[:] = np.nan
        model, values = planner.conclude(rows)
        if self.whole_options:
            values = through_options(values, self.offers.proposals[:rows])
        policy = self.table_policy(values, model.allowed[:rows, : self.actions])
        return policy, None if self.whole_options else model.edges()

    def set_values(self, values: Values) -> None:
        self.prior, self.planner.due_step = values, 0
        self.prepare_rows(slice(0, self.table.count))
        self.add_states(values.states)

    def set_models(self, sources: Sequence[Source], match_actions: bool = True, judged: bool = True) -> None:
        planner, model = self.planner, self.planner.model
        if self.prior and isinstance(self.prior.function, Demonstration):
            self.prior, planner.outlook.first_values[:] = None, np.nan
        tables = [x for x in sources if x.solution.edges is not None and len(x.solution.edges)]
        if not (
            laid := [
                TableSource(x, self._rows_of(x.solution), self.gamma, judged, x is tables[-1]) for x in tables
            ]
        ):
            model.keep_own_edges()
            return planner.use(None)
        trust = Trust(laid, self.table.states[: self.table.count], model, Pool(judged), match_actions)
        lay_in(laid, model, trust.pool, self.table.count)
        planner.use(trust)
        if judged and trust.demonstrated and not self.prior:
            self.set_values(Values(Demonstration(trust), self.table.states[:0]))

    def _rows_of(self, solution: Solution) -> Ints:
        assert isinstance(solution.policy, TablePolicy)
        return self.add_states(solution.policy.table.states)

    def set_experience(self, solution: Solution) -> None:
        if (edges := solution.edges) is None or not isinstance(solution.policy, TablePolicy):
            return super().set_experience(solution)
        rows, real, model = self._rows_of(solution), edges[edges.counts > 0], self.planner.model
        model.add(*laid_out(real, real.counts, rows, (solution.gamma, self.gamma)))
        model.allowed[rows, : self.actions] = solution.policy.allowed
        self.planner.fit_plans()

    def drop_prior(self) -> None:
        self.prior, self.planner.outlook.first_values[:] = None, np.nan
        self.set_models(())
        self.drop_guides()
        if self.offers.count:
            self.offers.withdraw()


@kernel
def _note_choices(learner: Sweeping) -> None:
    """Plans count on the choices that were open at a row's latest visit."""
    planner, index, changed = learner.planner, 0, False
    allowed = planner.model.allowed[learner.place]
    for choice in range(len(allowed)):
        is_open = index < learner.candidate_count and candidate(learner, index) == choice
        index, changed = index + is_open, changed or allowed[choice] != is_open
        allowed[choice] = is_open
    if changed:
        queue(planner.model, planner.plan, learner.place)


@kernel
def _choose_again(learner: Sweeping) -> None:
    learner.choice = choose(learner, evaluate(learner), False)
    learner.action = action_of(learner, learner.choice)
