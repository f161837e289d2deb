"""Keeping a model's plans current: all that is done now and then, and not at each step."""

import math
from copy import copy, deepcopy

import numpy as np

from wellworn.arrays import Array, Floats, grown
from wellworn.core import constants
from wellworn.kernels.structs import FixedFloat, FixedInt, Struct
from wellworn.learners.sweeping.forecasts import Forecasts
from wellworn.learners.sweeping.model import ARRIVAL_DISCOUNT, ENDS, ENTERED, MASS, STARTS, TOTAL, Model
from wellworn.learners.sweeping.outlook import Outlook, one_step_values, own_repeats, price_all
from wellworn.learners.sweeping.plan import Plan
from wellworn.learners.sweeping.pooling import REACHED, Pool, pool_all
from wellworn.learners.sweeping.solving import solve
from wellworn.learners.sweeping.trust import Trust

REFRESH_GROWTH, SWEEPS, FINAL_SWEEPS = 1.25, 100, 3000  # limits on the work
LEAST_HORIZON = 1000  # steps that a plan looks ahead while learning, if gamma allows


class Planner(Struct):
    """`plan` is optimistic, and decides the actions. `plain` takes the counts at face value, which gives the
    optimism its scale. Both are solved afresh when the steps have grown by a quarter, the surprises have
    doubled, or a reward lies far outside those seen."""

    model: Model
    pool: Pool
    plan: Plan
    outlook: Outlook
    due_step: int
    due_surprises: FixedInt
    least_expected: FixedFloat
    most_expected: FixedFloat

    def __init__(self, choices: int, gamma: float, initial_value: float | None) -> None:
        super().__init__(model=Model(choices), pool=Pool(), plan=Plan(choices))
        self.plain, self.gamma, self.initial_value = Plan(choices), gamma, initial_value
        self.outlook = Outlook(exploring=True, first_values=np.zeros((0, choices)), shifts=np.zeros(0))
        self.trust: Trust | None = None
        self.span, self.weighing_step = 1.0, 0
        self.absorbed = 0  # steps that another took, which earn this learner no further optimism

    def reserve(self, rows: int, primitives: int) -> None:
        before = len(self.model.pairs)
        self.model.reserve_rows(rows, primitives)
        self.outlook.first_values = grown(self.outlook.first_values, rows, np.nan)
        self.fit_plans()
        self._leave_unknown(before)

    def fit_plans(self) -> None:
        self.plan.fit(self.model)
        self.plain.fit(self.model)
        self.outlook.worth = self.plain.values

    def _leave_unknown(self, first: int) -> None:
        """Rows that compiled code will hand out later."""
        self.plan.base[first:] = self.plan.q[first:] = self.plan.values[first:] = self.outlook.unknown
        self.plain.values[first:] = self.plain.values[:first].mean() if first else 0.0

    def use(self, trust: Trust | None) -> None:
        self.trust, self.pool, self.due_step, self.weighing_step = (
            trust,
            trust.pool if trust else Pool(),
            0,
            0,
        )
        self.outlook = Outlook(exploring=True, first_values=self.outlook.first_values, shifts=np.zeros(0))
        self.model.allowed[~self._stood(len(self.model.pairs))] = True
        self.fit_plans()

    def _stood(self, rows: int) -> Array:
        """Flags for the rows in which a choice has been made, or is about to be."""
        visits = self.model.visits[:rows]
        return (visits[:, ENTERED] > 0) & (
            (visits[:, ENTERED] != REACHED) | (visits[:, ARRIVAL_DISCOUNT] > 0)
        )

    def assess(self, rows: int, masked: bool, least_reward: float, most_reward: float) -> None:
        """The first half of a refresh: pool the counts, solve them at face value, and judge the sources."""
        model, pool, trust = self.model, self.pool, self.trust
        weighing = model.steps >= self.weighing_step or pool.surprises >= self.due_surprises
        if trust and weighing:
            trust.weigh(rows, self._stood(rows) if masked else None, most_reward - least_reward or 1.0)
            self.weighing_step = 2 * model.steps + 1
            self.fit_plans()
        pool_all(model, pool, rows, not weighing)
        reward_span = self._expect_rewards(least_reward, most_reward)
        # With no discount, the least bonus would be worth a detour, however near the time limit.
        horizon = max(LEAST_HORIZON, 10 * model.steps / max(model.visits[:rows, STARTS].sum(), 1))
        self.outlook.impatience = max(0.0, self.gamma - 1 + 1 / horizon)
        known = model.pairs[:rows, :, TOTAL].any(axis=1)
        unknown = self.plain.values[:rows][known].mean() if known.any() else 0.0
        worth = self._solve(self.plain, self._face_value(unknown), rows, SWEEPS)[known]
        self.best = worth.max() if len(worth) else 0.0
        self.span = max(reward_span, max(self.best, 0.0) - worth.min(initial=0.0))
        repeats = own_repeats(model, self.plain.values, rows)
        if trust:
            said = Forecasts.of(model, pool, self.plain.values)
            repeats += (1 - trust.doubt) * said.repeats()
        self.outlook.noise, self.randomness = (
            repeats[0] / max(repeats[2], 1),
            (repeats[1] + 1) / (repeats[2] + 1),
        )
        if trust and pool.judged:
            trust.judge(said, self.plain.values[:rows], self.outlook.noise, self._stakes(rows), self.span)

    def _expect_rewards(self, low: float, high: float) -> float:
        """The span of the rewards, which is the unit of everything. Until one is not 0, any unit does."""
        if self.trust and self.trust.doubt < 0.5:
            low, high = min(low, self.trust.reward_range[0]), max(high, self.trust.reward_range[1])
        if self.least_expected == self.most_expected and high > low:
            self.plan.values[:] = 0
            self.plan.precision = self.plain.precision = 1e-7 * (high - low)
        self.least_expected, self.most_expected = low - (high - low), high + (high - low) / 2
        return high - low or 1.0

    def _stakes(self, rows: int) -> float:
        """The usual standard deviation of a visited row's action values."""
        informed = self.model.allowed[:rows] & (self.model.pairs[:rows, :, TOTAL] > 0)
        chosen = (self.model.visits[:rows, ENTERED] > 0) & (informed.sum(axis=1) > 1)
        if not chosen.any():
            return self.span / 4
        values = np.where(informed, one_step_values(self.model, self.plain, rows), 0.0)[chosen]
        return float(values.std(axis=1, where=informed[chosen]).mean())

    def replan(self, rows: int) -> None:
        """The second half: set the optimism, which grows slowly with the mean tries of a pair, and solve."""
        model, outlook, trust = self.model, self.outlook, self.trust
        pairs = max(1, int(model.allowed[:rows][model.visits[:rows, ENTERED] > 0].sum()))
        tries = (model.steps - self.absorbed) / pairs
        endings = model.own[: model.count, MASS] @ model.links[: model.count, ENDS] / (model.steps + 1)
        # Errors at the steps of a plan are independent, so each step bears only the root of its share.
        share = math.sqrt(1 - self.gamma * (1 - endings))
        reach = math.sqrt(1 + tries + (model.steps / pairs) ** 2 / constants.LONG_RUN) - 0.9
        best_case = self.best + self.span * reach
        outlook.unknown = outlook.best_case = best_case if self.initial_value is None else self.initial_value
        # Where no pair has shown two outcomes, one try tells all. Where a good part have, any may hide one.
        outlook.unseen = constants.UNSEEN * share * min(1.0, self.randomness / constants.RANDOM)
        outlook.confidence = constants.CONFIDENCE * share * math.sqrt(math.log(math.e + tries))
        outlook.source_confidence = outlook.confidence
        if trust and self.pool.judged:
            outlook.shifts = trust.errors.shifts + outlook.confidence * trust.errors.spreads
            outlook.source_confidence = (
                trust.doubt * outlook.confidence - (1 - trust.doubt) * constants.CAUTION * share
            )
            outlook.searching = trust.disappointed
            outlook.doubt = max(trust.doubt, constants.SEARCH * trust.disappointed)
        self.plan.precision = self.plain.precision = 1e-7 * self.span + 1e-4 * math.sqrt(outlook.noise)
        self._solve(self.plan, outlook, rows, SWEEPS)
        self._leave_unknown(rows)
        self.due_step = int(model.steps * REFRESH_GROWTH) + 4 + model.count // 256
        self.due_surprises = 2 * self.pool.surprises + 1

    def _face_value(self, unknown: float) -> Outlook:
        ours = self.outlook
        return Outlook(
            impatience=ours.impatience,
            worth=self.plain.values,
            first_values=ours.first_values,
            shifts=self.trust.errors.shifts if self.trust else ours.shifts,
            unknown=unknown,
        )

    def _solve(self, plan: Plan, outlook: Outlook, rows: int, sweeps: int) -> Floats:
        price_all(self.model, plan, outlook, rows)
        branching = self.model.count > 2 * np.count_nonzero(self.model.pairs[:rows, :, TOTAL])
        solve(self.model, plan, rows, self.gamma * (1 - outlook.impatience), sweeps, bool(branching))
        return plan.values[:rows]

    def conclude(self, rows: int) -> tuple[Model, Floats]:
        """An up-to-date copy of the model, and final action values, which are -inf where nothing is known.

        They rank actions cautiously, and stand at the level that the counts give at face value.
        """
        final = copy(self)
        model, plain = final.model, final.plain = deepcopy((self.model, self.plain))
        pool_all(model, self.pool, rows, True)
        plain.precision = 1e-9 * self.span + plain.precision / 100
        outlook, plan = final._face_value(min(0.0, plain.values[:rows].min())), plain
        outlook.impatience = 0.0
        worth = final._solve(plain, outlook, rows, FINAL_SWEEPS)
        if self.outlook.noise:
            outlook.noise, plan = self.outlook.noise, deepcopy(plain)
            outlook.confidence = outlook.source_confidence = -constants.CONFIDENCE
            final._solve(plan, outlook, rows, FINAL_SWEEPS)
        values = one_step_values(model, plan, rows) + (worth - plan.values[:rows])[:, None]
        informed = (model.pairs[:rows, :, TOTAL] > 0) | ~np.isnan(outlook.first_values[:rows])
        return model, np.where(informed, values, -np.inf)
