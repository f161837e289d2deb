"""Q-learning and Sarsa(λ), on a table or on tiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wellworn.arrays import Floats, grown
from wellworn.core.events import Event
from wellworn.core.protocols import Values
from wellworn.core.replay import ENDED, NEVER
from wellworn.core.solution import Source
from wellworn.kernels.structs import FixedBool, FixedInt, Vector, method
from wellworn.learners.linear.choosing import choose, evaluate
from wellworn.learners.linear.learner import LinearLearner
from wellworn.learners.linear.optimism import RewardRange, value_range
from wellworn.learners.linear.updates import Rates, Traces, linear_value, mark, nudge, spread
from wellworn.learners.sweeping.adviser import Adviser
from wellworn.policies.options import through_options
from wellworn.policies.policy import Policy
from wellworn.policies.tiles import TilePolicy

STALL_EPSILON = 0.3
HEAD_START = 10  # sign changes that a step size starts with, where tiles start from earlier values
OPTION_LEAD = 0.4  # of options over primitives on tiles, as a share of the values' size
# The first errors of earlier values mostly say that all are off, and not that an action is bad. So at first
# this share of each update goes to all actions alike, which keeps the preferences.
SHARED, SHARED_DECAY = 0.7, 0.99


class TemporalDifference(LinearLearner):
    rates: Rates
    rewarded: FixedBool  # whether any reward so far was not zero, so that the optimism has its unit
    advice_step: FixedInt  # at which to consult the adviser

    def forget(self) -> None:
        tuning, tilings = self.tuning, len(self.rows)
        self.rates = Rates(first=tuning.alpha / tilings, least=tuning.least_alpha / tilings)
        self.rates.patience, self.rates.history = tuning.patience, np.zeros(0)
        self.adviser: Adviser | None = None
        self.advice_step, steps = NEVER, self.buffer.transitions()
        self._expect(RewardRange.of(steps.rewards, steps.terminated))
        super().forget()

    def _expect(self, rewards: RewardRange) -> None:
        settings = self.problem.settings
        self.optimism = rewards.optimistic_value(self.gamma, self.tiled)
        if settings.initial_value is not None:
            self.optimism = settings.initial_value
        self.rewarded = rewards.largest > 0
        if self.tiled and settings.epsilon is None and not self.prior:
            self.exploration.stall_epsilon = STALL_EPSILON * rewards.steps_are_free

    def reserve(self, rows: int) -> None:
        before = len(self.weights)
        super().reserve(rows)
        self.weights[before:] = self.optimism / len(self.rows)
        self.rates.history = grown(self.rates.history, self.weights.size)

    @method
    def is_ready(self) -> bool:
        return (self.rewarded or self.step.reward == 0.0) and self.buffer.steps < self.advice_step

    def make_ready(self) -> None:
        super().make_ready()
        if self.buffer.steps >= self.advice_step:
            self._consult()
        if self.rewarded or self.step.reward == 0.0:
            return
        rewards, terminated, before = [self.step.reward], [self.step.terminated], self.optimism
        if self.buffer.steps > 1:
            rewards, terminated = [*rewards, 0.0], [*terminated, False]
        self._expect(RewardRange.of(np.array(rewards), np.array(terminated)))
        if self.prior or self.adviser:
            self.optimism = before
        elif before != self.optimism:
            # The values so far are all in proportion to the optimism, so they change their unit with it.
            self.weights[:] *= self.optimism / before

    def set_first_values(self, rows: slice, values: Floats) -> None:
        self.weights[rows] = np.where(np.isnan(values), self.optimism, values)

    def set_values(self, values: Values) -> None:
        self.prior, self.exploration.stall_epsilon = values, 0.0
        self.forget()
        if self.tiled:
            weights = self.tile_weights(values)
            self.weights[:, : self.actions], self.rates.history[:] = weights, HEAD_START
            lead = OPTION_LEAD * np.sqrt(np.mean(self.tiles.sums(weights, values.states[:1000]) ** 2))
            self.weights[:, self.actions :] = weights.mean(axis=1, keepdims=True)
            self.weights[:, : self.actions] -= bool(self.offers.count) * lead / len(self.rows)
            return
        if self.problem.settings.initial_value is None:
            self.optimism = float(np.fmax.reduce(values.function(values.states), axis=None, initial=0.0))
        self.weights[:] = self.optimism
        self.prepare_rows(slice(0, self.table.count))
        self.add_states(values.states)

    def set_models(self, sources: Sequence[Source], match_actions: bool = True, judged: bool = True) -> None:
        if self.tiled:
            super().set_models(sources)
        self.forget()
        self.adviser = Adviser(self, sources, match_actions, judged) if sources else None

    def absorb(self, last: int = NEVER) -> None:
        self.advice_step = NEVER
        super().absorb(last)
        if self.adviser:
            self._consult()

    def _consult(self) -> None:
        assert self.adviser
        states, values, informed = self.adviser.advise()
        rows, self.optimism = self.add_states(states), float(values.max())
        self.weights[self.table.count :], self.weights[rows, : self.actions] = self.optimism, values
        history = self.rates.history.reshape(self.weights.shape)
        history[rows, : self.actions] += informed & (
            history[rows, : self.actions] == 0
        )  # known, to the policy
        self.advice_step = self.adviser.next_step

    def explorer_wait(self) -> int:
        return self.adviser.learner.explorer_wait() if self.adviser else 0

    def has_head_start(self) -> bool:
        return bool(self.adviser) or super().has_head_start()

    def conclusions(self) -> list[Event]:
        return self.adviser.learner.conclusions() if self.adviser else []

    def drop_prior(self) -> None:
        self.prior = None
        self.drop_guides()
        self.set_options(())

    def policy(self) -> Policy:
        """What has been learnt, with the optimism taken out."""
        informed = self.rewarded or self.has_head_start() or self.problem.settings.initial_value is not None
        weights, problem = self.weights * bool(informed), self.problem
        if self.tiled:
            bounds = value_range(self.buffer.least_reward, self.buffer.most_reward, self.gamma)
            limits = (-np.inf, np.inf) if self.prior else bounds
            return TilePolicy(
                problem.features, problem.actions, self.tiles, weights, self.offers.options, limits
            )
        if self.adviser and self.advice_step < NEVER:
            return self.adviser.policy()  # its own values are still mostly the adviser's optimistic ones
        count = self.table.count
        known = self.rates.history.reshape(weights.shape)[:count] != 0
        if self.prior:
            known[:, : self.actions] |= ~np.isnan(self.prior.function(self.table.states[:count]))
        values = through_options(np.where(known, weights[:count], -np.inf), self.offers.proposals[:count])
        return self.table_policy(values, self.allowed[:count])


class QLearning(TemporalDifference):
    name = "q"

    @method
    def update(self, gain: float, discount: float, running: bool) -> int:
        """One-step Q-learning (Watkins, 1989): move towards the gain plus the best value ahead."""
        best = evaluate(self)
        target = gain + discount * best
        for index in range(self.pupil_count()):
            choice = self.pupil(index)
            if choice >= 0 and self.tiled:
                error = target - linear_value(self.weights, self.past_rows, choice)
                for row in self.past_rows:
                    nudge(self.weights, self.rates, row, choice, error)
            elif choice >= 0:
                error = target - self.weights[np.uint64(self.past_place), np.uint64(choice)]
                nudge(self.weights, self.rates, self.past_place, choice, error)
        if self.tiled or self.place == self.past_place:
            best = evaluate(self)
        return choose(self, best, running)


class Sarsa(TemporalDifference):
    traces: Traces
    flat_weights: Vector  # the same memory as `weights`

    name = "sarsa"

    @method
    def update(self, gain: float, discount: float, running: bool) -> int:
        """Sarsa(λ) with replacing traces (Singh and Sutton, 1996): the target follows the next choice."""
        following = choose(self, evaluate(self), running)
        target = gain + (discount * self.value_of(following) if self.candidate_count else 0.0)
        shared = target - linear_value(self.weights, self.past_rows, self.choice)
        for index in range(self.pupil_count()):
            choice = self.pupil(index)
            if choice >= 0:
                error = (
                    shared
                    if choice == self.choice
                    else target - linear_value(self.weights, self.past_rows, choice)
                )
                mark(self.traces, self.weights, self.rates, self.past_rows, choice, error, error - shared)
        ended = self.step.flags & ENDED > 0
        spread(self.traces, self.flat_weights, shared, 0.0 if ended else discount * self.traces.decay)
        if ended and self.traces.shared:
            self.traces.shared *= SHARED_DECAY if self.traces.shared > 0.03 else 0.0
        return following

    @method
    def needs_past_rows(self) -> bool:
        return True

    def __setstate__(self, fields: dict[str, Any]) -> None:
        super().__setstate__(fields)
        self.flat_weights = self.weights.reshape(-1)

    def forget(self) -> None:
        self.traces = Traces(self.tuning.trace_decay, len(self.rows), len(self.values))
        super().forget()

    def reserve(self, rows: int) -> None:
        super().reserve(rows)
        self.flat_weights = self.weights.reshape(-1)
        self.traces.places = grown(self.traces.places, self.weights.size, -1)

    def absorb(self, last: int = NEVER) -> None:
        self.traces.clear()
        super().absorb(last)

    def set_values(self, values: Values) -> None:
        super().set_values(values)
        self.traces.shared = SHARED * (self.tiled and not self.offers.count)

    def set_guides(self, guides: Sequence[Values]) -> None:
        super().set_guides(guides)
        self.traces.shared *= not guides  # a guide keeps the preferences, so the values need not
