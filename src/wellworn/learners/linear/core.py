"""The compiled half of a learner on a table or tiles. A subclass adds `update`, to learn from a step."""

import numpy as np

from wellworn.compiled import TERMINATED
from wellworn.core.replay import ENDED, ReplayBuffer, TimeStep
from wellworn.kernels.structs import (
    FixedBool,
    FixedFloat,
    FixedInt,
    FlagMatrix,
    IntVector,
    Matrix,
    RandomState,
    Struct,
    Vector,
    method,
)
from wellworn.learners.linear.choosing import can_run, permitted
from wellworn.learners.linear.exploration import Exploration
from wellworn.learners.linear.offers import Offers
from wellworn.learners.linear.updates import linear_value
from wellworn.policies.options import STEP_CAP
from wellworn.policies.table import Table
from wellworn.policies.tiles import Tiles


class LinearCore(Struct):
    """A choice is a primitive action (0 to `actions` - 1) or an option (the numbers after that)."""

    buffer: ReplayBuffer
    step: TimeStep
    gamma: FixedFloat
    actions: FixedInt
    points: Matrix  # each action's numbers
    random: RandomState
    exploration: Exploration
    offers: Offers

    tiled: FixedBool
    table: Table
    tiles: Tiles
    weights: Matrix  # (rows, choices)
    allowed: FlagMatrix  # for a table: what each row's mask last allowed
    prepares_rows: FixedBool  # whether Python must fill in each new row of a table
    awaits_point: FixedBool  # whether Python must work out the features at each step on tiles
    has_point: bool
    point: Vector

    rows: IntVector  # active for the present state
    past_rows: IntVector  # active where the choice now awaiting its update was made
    place: int  # in `offers`; for a table, the row
    past_place: int
    candidates: IntVector  # the choices open now, primitives first
    values: Vector  # theirs
    candidate_count: int
    leader: int  # the index of the best
    runner_up: float  # the second best value
    choice: int
    choice_steps: int
    action: int  # the one to take next, or RESET
    forced: int  # in a replay, the action that was taken; else -1
    replaying: FixedBool

    @method
    def is_ready(self) -> bool:
        """Whether the present step can be learnt from without `make_ready`."""
        return True

    @method
    def update(self, gain: float, discount: float, running: bool) -> int:
        """Learn that the last choice earned `gain`, and return the next. An ending has the `discount` 0."""
        raise NotImplementedError

    @method
    def arrive(self) -> None:
        if self.step.masked and not self.tiled:
            for action in range(self.actions):
                self.allowed[self.place, action] = permitted(self, action)

    @method
    def value_of(self, choice: int) -> float:
        if self.tiled:
            return linear_value(self.weights, self.rows, choice)
        return float(self.weights[np.uint64(self.place), np.uint64(choice)])

    @method
    def discount_ahead(self) -> float:
        """A time limit is no termination: the value beyond it still counts."""
        return 0.0 if self.step.flags & TERMINATED else self.gamma

    @method
    def may_go_on(self) -> bool:
        """Whether an option is running that can take another step."""
        if not self.offers.count or self.choice < self.actions or self.step.flags & ENDED or self.forced >= 0:
            return False
        self.choice_steps += 1
        return self.choice_steps < STEP_CAP and can_run(self, self.choice - self.actions)

    @method
    def settle_on(self, choice: int) -> None:
        self.choice, self.past_place = choice, self.place
        if self.needs_past_rows():
            for index in range(len(self.rows)):
                self.past_rows[index] = self.rows[index]

    @method
    def needs_past_rows(self) -> bool:
        return self.tiled

    # Intra-option learning (Sutton, Precup and Singh, 1999): each step teaches its action, and every option
    # that would have taken it.

    @method
    def learn(self) -> None:
        self.settle_on(self.update(self.step.reward, self.discount_ahead(), self.may_go_on()))

    @method
    def pupil_count(self) -> int:
        return 1 + int(self.offers.offered[self.past_place, 0]) if self.offers.count else 1

    @method
    def pupil(self, index: int) -> int:
        """The choices that the step teaches, in turn; -1 for none."""
        if index == 0:
            return self.action
        option = self.offers.offered[self.past_place, index]
        agrees = self.offers.proposals[self.past_place, option] == self.action
        return int(self.actions + option) if agrees else -1

    @method
    def admits(self, option: int) -> bool:
        return True

    @method
    def favours_options(self) -> bool:
        return True
