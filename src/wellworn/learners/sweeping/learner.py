"""Prioritised sweeping on a counted model: the default learner for a table."""

import math
from collections.abc import Sequence

import numpy as np

from wellworn.arrays import Floats, Ints, grown
from wellworn.core import constants
from wellworn.core.counts import Edges
from wellworn.core.events import Event, Kind
from wellworn.core.matching import matching_events
from wellworn.core.protocols import Values
from wellworn.core.replay import FIRST, NEVER
from wellworn.core.solution import Solution, Source
from wellworn.kernels.jit import kernel
from wellworn.kernels.structs import FixedBool, FixedFloat, FixedInt, entry, method
from wellworn.learners.linear.choosing import action_of, candidate, choose, evaluate
from wellworn.learners.linear.learner import LinearLearner
from wellworn.learners.sweeping.model import (
    ARRIVAL_DISCOUNT,
    ARRIVAL_REWARD,
    CHOICE,
    ENDS,
    ENTERED,
    MASS,
    NEXT_IN,
    NONE,
    ORIGIN,
    STARTS,
    TOTAL,
    TRIES,
    Model,
    count_outcome,
    laid_out,
)
from wellworn.learners.sweeping.outlook import Outlook, one_step_values, price, price_all, usual_noise
from wellworn.learners.sweeping.plan import Plan, queue, sweep
from wellworn.learners.sweeping.pooling import REACHED, Pool, is_belied, pool_all, pool_pair
from wellworn.learners.sweeping.solving import solve
from wellworn.learners.sweeping.sources import TableSource
from wellworn.learners.sweeping.trust import Trust
from wellworn.policies.options import through_options
from wellworn.policies.policy import Policy
from wellworn.policies.table import TablePolicy

WORK_PER_STEP, WORK_PER_NEWS = 8, 1500  # edges that sweeps may pass
REFRESH_GROWTH, SWEEPS, FINAL_SWEEPS = 1.25, 100, 3000


class Sweeping(LinearLearner):
    """Steps keep `plan` current. Whenever they have grown by a quarter, `refresh` solves it afresh."""

    model: Model
    pool: Pool
    plan: Plan
    outlook: Outlook
    whole_options: FixedBool
    refresh_step: int
    refresh_surprises: FixedInt
    least_expected: FixedFloat  # a reward outside this range changes the scale of all values
    most_expected: FixedFloat

    name, plans, models_options = "sweeping", True, False

    @method
    def update(self, gain: float, discount: float, running: bool) -> int:
        """Count the outcome, estimate its pair again, and sweep the change back to its predecessors."""
        model, origin, choice = self.model, self.past_place, self.pupil(0)
        changed = count_outcome(model, origin, choice, self.place, gain, discount)
        if model.visits[self.place, ENTERED] != REACHED:
            _reach(self, gain, discount)
        if not self.replaying:
            self.plan.work += WORK_PER_STEP
            if changed:
                _estimate(self, origin, choice)
            if self.plan.heap.size:
                sweep(model, self.plan)
        return choose(self, evaluate(self), running)

    @method
    def is_ready(self) -> bool:
        roomy = self.model.count < len(self.model.links)
        expected = self.least_expected <= self.step.reward <= self.most_expected
        current = self.model.steps < self.refresh_step and self.pool.surprises < self.refresh_surprises
        return roomy and (self.replaying or (expected and current))

    @method
    def arrive(self) -> None:
        if self.step.masked or self.whole_options:
            _note_choices(self)
        if self.step.flags == FIRST:
            self.model.visits[self.place, STARTS] += 1.0
            if not self.model.visits[self.place, ENTERED]:
                _enter(self, 1.0)

    @method
    def value_of(self, choice: int) -> float:
        choice = choice if self.whole_options else action_of(self, choice)
        return float(self.plan.q[np.uint64(self.place), np.uint64(choice)])

    def forget(self) -> None:
        choices = len(self.values) if self.models_options else self.actions
        self.whole_options, self.model, self.pool = choices > self.actions, Model(choices), Pool()
        self.plan, self.plain = Plan(choices), Plan(choices)
        self.outlook = Outlook(exploring=True, first_values=np.zeros((0, choices)))
        self.trust: Trust | None = None
        self.rewards, self.span = (math.inf, -math.inf), 0.0
        self.refresh_step = self.weighing_step = 0
        super().forget()

    def reserve(self, rows: int) -> None:
        before = len(self.model.pairs)
        super().reserve(rows)
        self.model.reserve_rows(rows, self.actions)
        self.outlook.first_values = grown(self.outlook.first_values, rows, np.nan)
        self._fit_plans()
        self._leave_unknown(before)

    def _fit_plans(self) -> None:
        self.plan.fit(self.model)
        self.plain.fit(self.model)
        self.outlook.worth = self.plain.values

    def _leave_unknown(self, first: int) -> None:
        """Rows that compiled code will hand out later."""
        self.plan.base[first:] = self.plan.q[first:] = self.plan.values[first:] = self.outlook.unknown
        self.plain.values[first:] = self.plain.values[:first].mean() if first else 0.0

    def set_first_values(self, rows: slice, values: Floats) -> None:
        values = self.outlook.first_values[rows] = values[:, : self.model.choices]
        self.plan.base[rows] = self.plan.q[rows] = np.where(np.isnan(values), self.outlook.unknown, values)
        self.plan.values[rows] = self.plan.q[rows, : self.actions].max(axis=1)

    def make_ready(self) -> None:
        super().make_ready()
        self.model.reserve_edges(1)
        self._fit_plans()
        if self.replaying:
            return
        if not self.least_expected <= self.step.reward <= self.most_expected:
            self.refresh()
            self.refresh_step = self.model.steps + 1  # again, once that reward has been counted
        elif self.model.steps >= self.refresh_step or self.pool.surprises >= self.refresh_surprises:
            self.refresh()

    def absorb(self, last: int = NEVER) -> None:
        super().absorb(last)
        self.refresh()
        if not self.step.last:
            entry(_choose_again, type(self))(self)

    def refresh(self) -> None:
        model, pool, rows, trust = self.model, self.pool, self.table.count, self.trust
        reward_span = self._widen_rewards()
        weighing = trust and (model.steps >= self.weighing_step or pool.surprises >= self.refresh_surprises)
        if trust and weighing:
            trust.weigh(model, pool, rows, self.step.masked, reward_span)
            self.weighing_step = 2 * model.steps + 1
            self._fit_plans()
        pool_all(model, pool, rows, not weighing)
        worth = self._solve(self.plain, self._face_value(), SWEEPS)
        noise, randomness = usual_noise(model, self.plain.values, rows)
        known = worth[model.pairs[:rows, :, TOTAL].any(axis=1)]
        best, worst = known.max(initial=-math.inf), known.min(initial=0.0)
        best = best if len(known) else 0.0
        self.span = max(reward_span, max(best, 0.0) - worst)

        stood = model.visits[:rows, ENTERED] > 0
        tries = model.steps / max(1, int(model.allowed[:rows][stood].sum()))
        endings = model.own[: model.count, MASS] @ model.links[: model.count, ENDS] / (model.steps + 1)
        # Errors at the steps of a plan are independent, so each step bears only the root of its share.
        share = math.sqrt(1 - self.gamma * (1 - endings))
        outlook, initial = self.outlook, self.problem.settings.initial_value
        outlook.best_case = best + self.span * constants.REACH * (math.sqrt(1 + tries) - 0.9)
        outlook.unknown = outlook.best_case = outlook.best_case if initial is None else initial
        outlook.noise, outlook.unseen = (
            noise,
            constants.UNSEEN * share * math.sqrt(randomness) * (1 + tries) ** 0.25,
        )
        outlook.confidence = outlook.source_confidence = (
            constants.CONFIDENCE * share * math.sqrt(math.log(math.e + tries))
        )
        if trust and trust.judged:
            self._judge(trust, worth, share)
        self.plan.precision = self.plain.precision = 1e-7 * self.span + 1e-4 * math.sqrt(noise)
        self._solve(self.plan, outlook, SWEEPS)
        self._leave_unknown(rows)
        self.refresh_step = int(model.steps * REFRESH_GROWTH) + 4 + model.count // 256
        self.refresh_surprises = 2 * pool.surprises + 1

    def _widen_rewards(self) -> float:
        """The span of the rewards, which is the unit of everything. Until one is not 0, any unit does."""
        low, high = self.buffer.least_reward, self.buffer.most_reward
        if self.trust and self.trust.doubt < 0.5:
            low, high = min(low, self.trust.reward_range[0]), max(high, self.trust.reward_range[1])
        if self.least_expected == self.most_expected and high > low:
            self.plan.values[:] = 0
            self.plan.precision = self.plain.precision = 1e-7 * (high - low)
        self.least_expected, self.most_expected = low - (high - low), high + (high - low) / 2
        return high - low or 1.0

    def _face_value(self) -> Outlook:
        rows, shift = self.table.count, self.outlook.source_shift
        known = self.plain.values[:rows][self.model.pairs[:rows, :, TOTAL].any(axis=1)]
        unknown = known.mean() if len(known) else 0.0
        first = self.outlook.first_values if self.prior else np.full_like(self.outlook.first_values, np.nan)
        return Outlook(worth=self.plain.values, first_values=first, unknown=unknown, source_shift=shift)

    def _solve(self, plan: Plan, outlook: Outlook, sweeps: int) -> Floats:
        model, rows = self.model, self.table.count
        price_all(model, plan, outlook, rows)
        branching = model.count > 2 * np.count_nonzero(model.pairs[:rows, :, TOTAL])
        solve(model, plan, rows, self.gamma, sweeps, branching)
        return plan.values[:rows]

    def _judge(self, trust: Trust, worth: Floats, share: float) -> None:
        model, outlook, problem, rows = self.model, self.outlook, self.problem, len(worth)
        doubted, disappointed = trust.doubt >= 0.5, trust.disappointed
        q = np.where(
            model.allowed[:rows] & (model.pairs[:rows, :, TOTAL] > 0),
            one_step_values(model, self.plain, rows),
            np.nan,
        )
        q = q[(model.visits[:rows, ENTERED] > 0) & ((~np.isnan(q)).sum(axis=1) > 1)]
        stakes = float(np.nanstd(q, axis=1).mean()) if len(q) else self.span / 100
        trust.measure_errors(model, self.pool, self.plain.values, outlook.noise, stakes)
        trust.compare_with_promise(model, worth, model.visits[:rows, STARTS], self.gamma)
        outlook.source_shift, outlook.source_bonus = trust.shift, outlook.confidence * trust.error
        outlook.source_confidence = (
            -constants.CAUTION * share * (1 - trust.doubt) + trust.doubt * outlook.confidence
        )
        outlook.searching, outlook.doubt = (
            trust.disappointed,
            max(trust.doubt, constants.SEARCH * trust.disappointed),
        )
        if trust.demonstrated and not self.prior:
            # Nobody looked for anything better than a demonstration, and that is left to the explorer.
            shown = self.pool.totals.reshape(-1, model.choices * len(trust.sources)).any(axis=1)
            outlook.first_values[:] = np.nan
            if not trust.disappointed and trust.doubt < 0.5:
                rows_shown = np.flatnonzero(shown)
                outlook.first_values[rows_shown] = worth[rows_shown, None] - self.span
                outlook.unknown = worth[rows_shown].mean()
        if not self.prior:
            shares = zip(trust.sources, self.pool.shares.tolist(), strict=True)
            problem.shares = {x.name: part for x, part in shares if part >= 0.005 and trust.doubt < 0.5}

    def conclusions(self) -> list[Event]:
        if not (trust := self.trust):
            return []
        if trust.doubt >= 0.5:
            text = "The earlier tasks foretold its steps too poorly, so it explored as if from scratch."
            return [Event(Kind.MISFIT, text)]
        return matching_events({x.name: x.order for x in trust.sources if x.name in self.problem.shares})

    def _final_plan(self) -> tuple[Model, Floats]:
        from copy import deepcopy

        twin = deepcopy(
            self,
            {
                id(x): x
                for x in (self.problem, self.buffer, self.step, self.pool, self.trust, self.prior, self.table)
            },
        )
        model, rows = twin.model, self.table.count
        pool_all(model, self.pool, rows, True)
        twin.plain.precision = twin.plan.precision = 1e-9 * self.span + self.plain.precision / 100
        outlook = twin._face_value()
        outlook.unknown = min(0.0, twin.plain.values[:rows].min())
        worth = twin._solve(twin.plain, outlook, FINAL_SWEEPS)
        if self.outlook.noise:
            outlook.noise, outlook.confidence = self.outlook.noise, -constants.CAUTION
            outlook.source_confidence, twin.plan.values[:] = outlook.confidence, twin.plain.values
            cautious = twin._solve(twin.plan, outlook, FINAL_SWEEPS)
            return model, one_step_values(model, twin.plan, rows) + (worth - cautious)[:, None]
        return model, one_step_values(model, twin.plain, rows)

    def policy(self) -> Policy:
        return self.result()[0]

    def result(self) -> tuple[Policy, Edges | None]:
        (model, values), rows = self._final_plan(), self.table.count
        informed = (model.pairs[:rows, :, TOTAL] > 0) | ~np.isnan(self.outlook.first_values[:rows])
        values = np.where(informed, values, -np.inf)
        if self.whole_options:
            values = through_options(values, self.offers.proposals[:rows])
        policy = self.table_policy(values, model.allowed[:rows, : self.actions])
        return policy, None if self.whole_options else model.edges()

    def set_values(self, values: Values) -> None:
        self.prior, self.refresh_step, self.outlook.first_values[:] = values, 0, np.nan
        self.prepare_rows(slice(0, self.table.count))
        self.add_states(values.states)

    def set_models(self, sources: Sequence[Source], match_actions: bool = True, judged: bool = True) -> None:
        tables = [x for x in sources if x.solution.edges is not None and len(x.solution.edges)]
        laid = [TableSource(source, self._rows_of(source.solution), self.gamma) for source in tables]
        self.trust, self.pool = Trust(laid, match_actions, judged) if laid else None, Pool()
        self.outlook = Outlook(exploring=True, first_values=self.outlook.first_values)
        if self.trust:
            self.trust.fill(self.model, self.pool, self.table.count)
        else:
            self.model.keep_own_edges()
            self.model.pairs[:, :, TOTAL] = 0
            self.model.allowed[self.model.visits[:, ENTERED] == 0, : self.actions] = True
        self._fit_plans()
        self.refresh_step = self.weighing_step = 0

    def _rows_of(self, solution: Solution) -> Ints:
        assert isinstance(solution.policy, TablePolicy)
        return self.add_states(solution.policy.table.states)

    def set_experience(self, solution: Solution) -> None:
        if (edges := solution.edges) is None or not isinstance(solution.policy, TablePolicy):
            return super().set_experience(solution)
        rows, real = self._rows_of(solution), edges[edges.counts > 0]
        self.model.add(*laid_out(real, real.counts, rows, (solution.gamma, self.gamma)))
        self.model.allowed[rows, : self.actions] = solution.policy.allowed
        self._fit_plans()

    def drop_prior(self) -> None:
        self.prior, self.outlook.first_values[:] = None, np.nan
        self.set_models(())
        self.set_guides(())
        self.exploration.follow = self.exploration.follow_first = self.exploration.guide_share = 0.0
        if self.offers.count:
            self.offers.withdraw()


@kernel
def _estimate(learner: Sweeping, row: int, choice: int) -> None:
    model, plan = learner.model, learner.plan
    tries = model.pairs[row, choice, TRIES]
    learner.pool.surprises += (
        pool_pair(model, learner.pool, row, choice) and (int(tries) & int(tries - 1)) == 0
    )
    price(model, plan, learner.outlook, row, choice)
    queue(model, plan, row)
    plan.work += int(WORK_PER_NEWS / max(tries, 1.0))


@kernel
def _enter(learner: Sweeping, how: float) -> None:
    learner.model.visits[learner.place, ENTERED] = how
    if learner.outlook.searching:
        for choice in range(learner.model.choices):
            price(learner.model, learner.plan, learner.outlook, learner.place, choice)
        queue(learner.model, learner.plan, learner.place)


@kernel
def _reach(learner: Sweeping, reward: float, discount: float) -> None:
    """One arrival shows whether entering this row ends the episode: tell the sources' other ways in."""
    model, row = learner.model, learner.place
    model.visits[row, ARRIVAL_REWARD], model.visits[row, ARRIVAL_DISCOUNT] = reward, discount
    _enter(learner, REACHED)
    edge = model.first_in[row]
    while edge != NONE:
        if edge < len(learner.pool.tallies) and is_belied(model, learner.pool, edge):
            _estimate(learner, model.links[edge, ORIGIN], model.links[edge, CHOICE])
            learner.refresh_step = 0
        edge = model.links[edge, NEXT_IN]


@kernel
def _note_choices(learner: Sweeping) -> None:
    """Plans count on the choices that were open at a row's latest visit."""
    allowed, index, changed = learner.model.allowed[learner.place], 0, False
    for choice in range(len(allowed)):
        is_open = index < learner.candidate_count and candidate(learner, index) == choice
        index, changed = index + is_open, changed or allowed[choice] != is_open
        allowed[choice] = is_open
    if changed:
        queue(learner.model, learner.plan, learner.place)


@kernel
def _choose_again(learner: Sweeping) -> None:
    learner.choice = choose(learner, evaluate(learner), False)
    learner.action = action_of(learner, learner.choice)
