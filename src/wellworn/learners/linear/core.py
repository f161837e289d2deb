"""Everything that a learner holds, and how Python sets it up. `step.py` makes it act and learn."""

from collections.abc import Callable

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.core.replay import ReplayBuffer
from wellworn.core.settings import Settings
from wellworn.errors import WellwornError
from wellworn.kernels.structs import (
    Cube,
    FixedBool,
    FixedFloat,
    FixedInt,
    FlagMatrix,
    IntMatrix,
    IntVector,
    Matrix,
    RandomState,
    Struct,
    Vector,
    grown,
)
from wellworn.learners.linear.rewards import RewardRange
from wellworn.learners.linear.updates import Rates, Traces
from wellworn.learners.sweeping.model import Model
from wellworn.learners.sweeping.planning import solve
from wellworn.policies.options import OUTSIDE, Options
from wellworn.policies.table import ABSENT, Table
from wellworn.policies.tiles import Tiles
from wellworn.spaces.features import Features

Q, SARSA, SWEEPING = range(3)
LEARNER_NAMES = ("q", "sarsa", "sweeping")
NEVER = 2**62
MAX_WEIGHTS = 2**24
OPTION_STEP_CAP = 50
CAUTION = 0.1  # see `Model.caution`
MAX_GAMMA = 1 - 1e-6  # at 1, a free loop would tie with the way to the goal
StateFunction = Callable[[Floats], Floats]


class Agent(Struct):
    """A choice is a primitive action (0 to `actions` - 1) or an option (the numbers after that)."""

    learner: FixedInt
    gamma: FixedFloat
    actions: FixedInt
    random: RandomState
    buffer: ReplayBuffer

    # The driver writes the state and then one mask entry for each action.
    observation: Vector
    masked: FixedBool
    lowest: Vector  # the range outside which a state is refused
    highest: Vector

    tiled: FixedBool
    table: Table
    tiles: Tiles
    weights: Matrix  # (rows, choices)
    flat_weights: Vector  # the same memory
    allowed: FlagMatrix  # for a table: the actions that each row's mask last allowed
    prepares_rows: FixedBool  # whether Python must fill in each new row
    rates: Rates
    traces: Traces
    model: Model
    rows: IntVector  # active for the present state
    past_rows: IntVector  # active where the choice now awaiting its update was made

    epsilon: float
    epsilon_decay: float  # the factor for each episode
    least_epsilon: float
    stall_epsilon: float  # added while returns are far below the best seen; see `begin_episode`
    best_return: float
    recent_return: float
    worst_return: float
    varied_episodes: int  # since two returns first differed
    exploration: float  # the chance in this episode
    guides: Cube  # (n, rows, actions): weights whose greedy action exploration may follow
    guide: int
    guide_share: FixedFloat  # of exploring steps
    follow: float  # the chance to follow the guide at any step: `follow_first`, times `follow_decay` a step
    follow_first: float
    follow_decay: float
    random_steps: int  # coming steps on which the action is drawn at random

    options: Options
    published: FixedBool  # whether options start and end by their kernels, and learn only at their ends
    option_cap: FixedInt
    point: Vector  # the state's features
    awaits_point: FixedBool  # whether Python must work out `point` at each step
    proposals: IntMatrix  # (places, K): each option's action, or OUTSIDE. A table has a place for each row
    chances: Matrix
    offered: IntMatrix  # (places, 1 + K): a count, then the options that are not OUTSIDE
    place: int
    past_place: int

    candidates: IntVector  # the choices open now, primitives first
    values: Vector  # theirs
    candidate_count: int
    leader: int  # the index of the best
    runner_up: float  # the second best value
    choice: int
    action: int  # the one to take next, or -1 between episodes
    forced: FixedInt  # in a replay, the action that was taken; else -1
    replaying: FixedBool
    reward_sum: float  # discounted, since `choice` began
    discount: float
    choice_steps: int
    first_row: int  # where `choice` began, for a table

    episode_limit: FixedInt
    wake_step: FixedInt  # the driver hands back to Python at these counts
    wake_episode: FixedInt
    wake_surprises: FixedInt
    wake_reward: FixedFloat  # or at a larger reward
    wake_final_reward: FixedFloat
    rewarded: FixedBool  # whether any reward so far was not zero
    reward: float  # a step's arguments, kept while it waits for Python
    flags: int

    def __init__(
        self,
        coder: Table | Tiles,
        actions: int,
        features: Features,
        settings: Settings,
        options: Options,
        published: bool,
    ) -> None:
        tiled = isinstance(coder, Tiles)
        name = settings.learner if settings.learner != "auto" else "sarsa" if tiled else "sweeping"
        super().__init__(
            learner=LEARNER_NAMES.index(name),
            gamma=min(settings.gamma, MAX_GAMMA),
            actions=actions,
            tiled=tiled,
        )
        self.coder, self.features, self.settings = coder, features, settings
        self.first_values: StateFunction | None = None
        self.guide_values: list[StateFunction] = []
        self.hope = 0.0  # the value of the unknown, on top of any first values
        self.boldness = 1.0  # a factor on the hope; see `HopeReview`
        self.optimistic = True  # False where the first values are estimates to take as they are
        self.reward_range = RewardRange()
        self.options, self.published, self.option_cap = options, published, OPTION_STEP_CAP
        self.choices, tilings = actions + options.count, len(coder.firsts) if isinstance(coder, Tiles) else 1
        self.action = self.forced = -1
        self.wake_step = self.wake_episode = self.wake_surprises = self.episode_limit = NEVER
        self.wake_reward = self.wake_final_reward = self.worst_return = np.inf
        self.best_return = -np.inf

        observations, largest = features.observations, np.finfo(float).max
        self.lowest = np.where(observations.discrete, observations.low, -largest)
        self.highest = np.where(observations.discrete, observations.high, largest)
        self.rows, self.past_rows = np.zeros(tilings), np.zeros(tilings)
        self.candidates, self.values = np.zeros(self.choices), np.zeros(self.choices)
        self._apply_settings(tilings)

        self.weights, self.allowed = np.zeros((0, self.choices)), np.zeros((0, actions))
        self.guides = np.zeros((0, 0, actions))
        self.proposals, self.chances = np.zeros((2, 0, options.count))
        self.offered = np.zeros((0, 1 + options.count))
        self.point = np.zeros(len(features.names))
        self.prepares_rows = bool(options.count)
        if isinstance(coder, Tiles):
            self.tiles = coder
            self.awaits_point = bool(
                options.count and (features.kind != "observation" or observations.text.any())
            )
        else:
            self.table = coder
        self._reserve(coder.size if isinstance(coder, Tiles) else 64)

    def _apply_settings(self, tilings: int) -> None:
        tuning = self.settings.tuning(self.learner_name, self.tiled)
        first, least = tuning.alpha / tilings, tuning.least_alpha / tilings
        self.rates = Rates(first=first, least=least, patience=tuning.patience, history=np.zeros(0))
        self.traces = Traces(tuning.trace_decay, tilings, self.choices)
        self.model = Model(self.choices, CAUTION)
        self.exploration = self.epsilon = tuning.epsilon
        self.epsilon_decay, self.least_epsilon = np.exp(-tuning.epsilon_decay), tuning.least_epsilon

    @property
    def learner_name(self) -> str:
        return LEARNER_NAMES[self.learner]

    @property
    def used_rows(self) -> int:
        return self.tiles.size if self.tiled else self.table.count

    def _reserve(self, rows: int) -> None:
        if rows * self.choices > MAX_WEIGHTS:
            raise WellwornError(
                f"{rows:,} rows of {self.choices:,} choices are over the limit of {MAX_WEIGHTS:,} values. "
                + ("Lower tiles, tilings or action_grid." if self.tiled else "Use representation='tiles'.")
            )
        self.weights, self.allowed = grown(self.weights, rows, self.hope), grown(self.allowed, rows, True)
        self.flat_weights = self.weights.reshape(-1)
        self.guides = np.pad(self.guides, ((0, 0), (0, rows - self.guides.shape[1]), (0, 0)))
        places = 2 if self.tiled else rows
        self.proposals, self.chances = grown(self.proposals, places, OUTSIDE), grown(self.chances, places)
        self.offered = grown(self.offered, places)
        if not self.tiled:
            self.table.reserve(rows)
        if self.learner == SWEEPING:
            self.model.reserve_rows(rows)
            self.model.q, self.model.allowed = self.weights, self.allowed
            self.model.swept[self.table.count :] = self.hope
            return
        self.rates.history = grown(self.rates.history, self.weights.size)
        if self.learner == SARSA:
            self.traces.places = grown(self.traces.places, self.weights.size, -1)

    def add_states(self, states: Floats) -> Ints:
        """Give these states rows in the table, ready for use, and return the rows."""
        before = self.table.count
        needed = before + int((self.table.rows(states) == ABSENT).sum())
        if needed > len(self.weights):
            self._reserve(max(needed, min(2 * len(self.weights), MAX_WEIGHTS // self.choices)))
        rows = self.table.rows(states, add=True)
        if self.prepares_rows and self.table.count > before:
            new = slice(before, self.table.count)
            self._offer_options(new)
            self._set_first_values(new)
            self._set_guides(new)
        return rows

    def _offer_options(self, rows: slice) -> None:
        if self.options.count:
            self.proposals[rows], self.chances[rows] = self.options.offers(
                self.features(self.table.states[rows])
            )
            inside = self.proposals[rows] != OUTSIDE
            self.offered[rows] = np.column_stack([inside.sum(axis=1), np.argsort(~inside, kind="stable")])

    def _set_first_values(self, rows: slice) -> None:
        first = np.zeros((rows.stop - rows.start, self.choices))
        if self.first_values is not None and len(first):
            first = self._with_options(self.first_values(self.table.states[rows]), self.proposals[rows])
        self.weights[rows] = first + self.hope
        if self.learner == SWEEPING:
            self.model.first_values[rows] = first
            self.model.swept[rows] = self.weights[rows, : self.actions].max(axis=1)

    def _with_options(self, values: Floats, proposals: Ints) -> Floats:
        """Where only the primitives' values are given, an option is worth what its action is."""
        if values.shape[1] == self.choices:
            return values
        return np.hstack([values, np.take_along_axis(values, np.maximum(proposals, 0), axis=1)])

    def _set_guides(self, rows: slice) -> None:
        for guide, values in zip(self.guides, self.guide_values, strict=True):
            guide[rows] = values(self.table.states[rows])

    def start_table_from(self, first_values: StateFunction | None, states: Floats | None = None) -> None:
        """Start each state afresh from `hope` plus `first_values` (n, actions or choices).

        Rows for `states` are prepared at once, which is quicker than one at a time as they turn up.
        """
        self.first_values = first_values
        self.prepares_rows = bool(first_values or self.options.count or self.guide_values)
        self._set_first_values(slice(0, self.table.count))
        if states is not None:
            self.add_states(states)
        if self.learner == SWEEPING:
            solve(self.model, self.table.count)

    def start_tiles_from(self, weights: Floats | None) -> None:
        """Forget the values learnt, and start from `hope` plus these weights (rows, actions or choices)."""
        self.weights[:] = self.hope / len(self.rows)
        if weights is not None:
            self.weights[:, : weights.shape[1]] += weights
        self.rates.history[:] = 0

    def set_hope(self, hope: float) -> None:
        """Change the value of the unknown. Without a model, this suits only the start of learning."""
        if self.learner == SWEEPING:
            self.hope = self.model.hope = hope
            self.weights[self.table.count :] = self.model.swept[self.table.count :] = hope
            solve(self.model, self.table.count)
        else:
            self.weights[:] += (hope - self.hope) / len(self.rows)
            self.hope = hope

    def guide_table_by(self, guides: list[StateFunction], states: Floats) -> None:
        """Let exploration follow these value functions. With tiles, assign weights to `guides`."""
        self.guide_values, self.prepares_rows = guides, True
        self.guides = np.zeros((len(guides), len(self.weights), self.actions))
        if self.table.count:
            self._set_guides(slice(0, self.table.count))
        self.add_states(states)
