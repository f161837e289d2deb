"""What Q-learning, Sarsa(λ) and sweeping share: values in a table or tiles, options, masks and guides."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numba import types

from wellworn.arrays import Array, Floats, Ints, grown
from wellworn.core.counts import Edges
from wellworn.core.events import Event
from wellworn.core.protocols import Blend, Problem, Values
from wellworn.core.replay import NEVER, TimeStep
from wellworn.core.solution import Solution, Source
from wellworn.errors import WellwornError
from wellworn.kernels.structs import (
    entry,
)
from wellworn.learners.linear.core import LinearCore
from wellworn.learners.linear.exploration import Exploration
from wellworn.learners.linear.offers import Offers
from wellworn.learners.linear.stepping import RESET, STALLED, Replay, advance, react, replay
from wellworn.learners.representation import Coder
from wellworn.policies.policy import Policy
from wellworn.policies.table import ABSENT, Table, TablePolicy
from wellworn.policies.tiles import TilePolicy, Tiles
from wellworn.skills.skill import Skill

MAX_WEIGHTS = 2**24
MAX_GAMMA = 1 - 1e-6  # at 1, a free loop would tie with the way to the goal
FIRST_ROWS = 64


class LinearLearner(LinearCore):
    """The Python half: room for values, replaying, and the verbs of a head start."""

    name = ""

    def __init__(self, problem: Problem, coder: Coder, random: Array) -> None:
        buffer, tiled = problem.buffer, isinstance(coder, Tiles)
        super().__init__(buffer=buffer, step=buffer.step, random=random, action=RESET, forced=-1, tiled=tiled)
        self.problem, self.tuning = problem, problem.settings.tuning(self.name, tiled)
        self.gamma, self.actions = min(problem.settings.gamma, MAX_GAMMA), problem.actions.n
        self.points, self.exploration = problem.actions.points, Exploration(self.tuning, self.actions)
        setattr(self, "tiles" if tiled else "table", coder)
        self.rows, self.past_rows = np.zeros((2, len(self.tiles.firsts) if tiled else 1))
        self.point = np.zeros(len(problem.features.names))
        self.prior: Values | None = None
        self.guides: Sequence[Values] = ()
        self.set_options(())

    @property
    def kind(self) -> str:
        return "tiles" if self.tiled else "table"

    @property
    def plans(self) -> bool:
        return not self.tiled

    @property
    def coder(self) -> Coder:
        return self.tiles if self.tiled else self.table

    # What a run asks of it.

    def stepper(self) -> tuple[Callable[[float, int], int], Callable[[int], Any]]:
        actions, compiled = self.problem.actions, entry(advance, type(self), types.float64, types.int64)
        return partial(
            compiled, self
        ), actions.__getitem__ if actions.first is None else actions.first.__add__

    def catch_up(self) -> None:
        if self.behind:
            self.absorb()

    def unaided(self, classes: Mapping[str, type], random: Array) -> Any:
        coder = self.tiles if self.tiled else Table(self.problem.features.observations)
        return classes[self.name](self.problem, coder, random)

    def respond(self, step: TimeStep) -> Any:
        while entry(react, type(self))(self) == STALLED:
            self.make_ready()
        return None if step.last else self.problem.actions[self.action]

    def policy(self) -> Policy:
        raise NotImplementedError

    def result(self) -> tuple[Policy, Edges | None]:
        """The policy, and the model between its rows if the learner keeps one."""
        return self.policy(), None

    def explorer_wait(self) -> int:
        """The steps for which the head start is followed before the explorer gets its share."""
        return 0

    def has_head_start(self) -> bool:
        return bool(self.prior or self.offers.count or len(self.exploration.guides))

    def conclusions(self) -> list[Event]:
        """What the learner itself now holds of its head start."""
        return []

    def absorb(self, last: int = NEVER) -> None:
        """Learn from the `last` time steps, which another took. It ends with a choice for the present one."""
        history, flags = self.buffer.history(last), self.step.flags
        steps, self.replaying = Replay(history, self.problem.actions.indices(history.actions)), True
        try:
            while not entry(replay, type(self), Replay)(self, steps):
                self.make_ready()
        finally:
            self.replaying, self.forced, self.behind = False, -1, False
            self.step.flags = flags
        self.action = RESET if self.step.last else self.action

    def make_ready(self) -> None:
        state = self.step.state[None]
        if not self.tiled:
            self.add_states(state)
        elif self.awaits_point:
            self.point[:], self.has_point = self.problem.features(state)[0], True

    # Rows.

    def forget(self) -> None:
        """Start with no values, so that the replay buffer must be absorbed again."""
        self.weights, self.allowed = np.zeros((0, len(self.values))), np.zeros((0, self.actions))
        self.behind = True
        self.reserve(self.tiles.size if self.tiled else max(FIRST_ROWS, len(self.table.states)))
        if not self.tiled:
            self.prepare_rows(slice(0, self.table.count))

    def reserve(self, rows: int) -> None:
        choices = len(self.values)
        if rows * choices > MAX_WEIGHTS:
            raise WellwornError(
                f"{rows:,} rows of {choices:,} choices are over the limit of {MAX_WEIGHTS:,} values. "
                + ("Lower tiles, tilings or action_grid." if self.tiled else "Use representation='tiles'.")
            )
        self.weights = grown(self.weights, rows)
        self.offers.reserve(2 if self.tiled else rows)
        if not self.tiled:
            self.table.reserve(rows)
            self.allowed, guides = grown(self.allowed, rows, True), self.exploration.guides
            self.exploration.guides = np.pad(guides, ((0, 0), (0, rows - guides.shape[1]), (0, 0)))

    def add_states(self, states: Floats) -> Ints:
        """Give these states rows in the table, ready for use, and return the rows."""
        before, rows = self.table.count, self.table.rows(states)
        if (new := rows == ABSENT).any():
            needed = before + int(new.sum())
            if needed > len(self.weights):
                needed = before + Table.of(self.problem.features.observations, states[new]).count
            if needed > len(self.weights):
                self.reserve(max(needed, min(2 * len(self.weights), MAX_WEIGHTS // len(self.values))))
            rows = self.table.rows(states, add=True)
            self.prepare_rows(slice(before, self.table.count))
        return rows

    def prepare_rows(self, rows: slice) -> None:
        self.prepares_rows = bool(self.prior or self.guides or self.offers.count)
        if not len(states := self.table.states[rows]):
            return
        if self.offers.count:
            self.offers.fill(rows, self.problem.features(states))
        for weights, guide in zip(self.exploration.guides, self.guides, strict=True):
            weights[rows] = np.nan_to_num(guide.function(states))
        if self.prior:
            values = self.prior.function(states)
            # An option is worth what its action is.
            options = np.take_along_axis(values, np.maximum(self.offers.proposals[rows], 0), axis=1)
            self.set_first_values(rows, np.hstack([values[:, : self.actions], options]))

    def set_first_values(self, rows: slice, values: Floats) -> None:
        """`values` (rows, choices) are NaN where the prior knows nothing."""
        raise NotImplementedError

    def tile_weights(self, values: Values) -> Floats:
        """(rows, actions): exact for a blend of policies on these very tiles, and otherwise fitted."""
        blend = values.function
        if isinstance(blend, Blend):
            exact = [x.weights for x in blend.policies if isinstance(x, TilePolicy) and x.tiles == self.tiles]
            if [weights.shape[1] for weights in exact] == [self.actions] * len(blend.policies):
                parts = zip(exact, blend.shares, blend.orders, strict=True)
                total = sum(share * weights[:, order] for weights, share, order in parts)
                return np.asarray(total) / sum(blend.shares)
        targets = values.function(values.states)
        known = ~np.isnan(targets).any(axis=1)
        if not known.any():
            return np.zeros((self.tiles.size, self.actions))
        return self.tiles.fit(values.states[known], targets[known])

    def table_policy(self, values: Floats, allowed: Array) -> TablePolicy:
        """From (rows, actions) values, which are -inf for an action that nothing is known of."""
        untried = np.isinf(values)
        worst = np.where(untried, np.inf, values).min(axis=1, keepdims=True)
        known = np.isfinite(worst[:, 0])
        worst[~known] = 0.0
        table = Table.of(self.problem.features.observations, self.table.states[: self.table.count])
        allowed = allowed | ~allowed.any(axis=1, keepdims=True)
        # Such an action ranks just below the worst that is known.
        values = np.where(untried, worst - 1e-4 * np.abs(worst) - 1e-300 * known[:, None], values)
        return TablePolicy(self.problem.features, self.problem.actions, table, values, allowed, known)

    # The `HeadStart` verbs.

    def set_options(self, skills: Sequence[Skill]) -> None:
        features, self.offers = self.problem.features, Offers(skills)
        self.candidates, self.values = np.zeros((2, self.actions + len(skills)))
        plain = features.kind == "observation" and not features.observations.text.any()
        self.awaits_point, self.choice = bool(skills and self.tiled and not plain), 0
        self.forget()

    def set_values(self, values: Values) -> None:
        raise NotImplementedError

    def set_policy(self, policy: Policy) -> None:
        raise WellwornError(f"learner={self.name!r} has no networks to fine-tune. Use set_values.")

    def set_experience(self, solution: Solution) -> None:
        self.set_values(Values(Blend([solution.policy], [1.0], [slice(None)]), solution.states))

    def set_models(self, sources: Sequence[Source], match_actions: bool = True, judged: bool = True) -> None:
        raise WellwornError(
            "Models are for tables, and this task's states call for tiles. Use representation='table' if "
            "they do recur, or another method."
        )

    def set_guides(self, guides: Sequence[Values]) -> None:
        if self.tiled:
            weights = np.array([self.tile_weights(guide) for guide in guides])
            self.exploration.guides = weights.reshape(len(guides), self.tiles.size, self.actions)
            return
        self.guides, self.exploration.guides = (
            guides,
            np.zeros((len(guides), *self.allowed.shape))[..., : self.actions],
        )
        prior, self.prior = self.prior, None  # whose values the rows have, or have outgrown
        self.prepare_rows(slice(0, self.table.count))
        self.prior = prior
        for guide in guides:
            self.add_states(guide.states)

    def follow(self, guide: int, chance: float, decay: float = 1.0, exploring: float = 0.0) -> None:
        exploration = self.exploration
        if not 0 <= guide < len(exploration.guides):
            raise WellwornError(f"There is no guide {guide!r} to follow. Call set_guides first.")
        exploration.guide, exploration.guide_share = guide, exploring
        exploration.follow_first, exploration.follow_decay = chance, decay

    def drop_prior(self) -> None:
        raise NotImplementedError

    def drop_guides(self) -> None:
        self.set_guides(())
        self.exploration.follow = self.exploration.follow_first = self.exploration.guide_share = 0.0

    def probe(self, steps: int) -> None:
        self.exploration.random_steps = steps
