"""A finished value function, and its greedy policy."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.errors import WellwornError
from wellworn.learners.linear.core import SWEEPING, Agent
from wellworn.learners.sweeping.planning import solve
from wellworn.policies.options import OUTSIDE, Options
from wellworn.policies.table import ABSENT, Table
from wellworn.policies.tiles import Tiles
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.skills.skill import Region, Skill
from wellworn.spaces.actions import Actions
from wellworn.spaces.features import Features


@dataclass(frozen=True, eq=False)
class Policy:
    """Call it with an observation. The other methods take (n, width) states and give (n, actions)."""

    features: Features
    actions: Actions
    coder: Table | Tiles
    weights: Floats  # (rows, actions + options)
    allowed: Array  # (rows, actions) for a table: the action masks as they were seen
    options: Options = field(default_factory=Options)  # for a table, only a fallback: see below

    def __call__(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        state = self.features.observations.flatten([observation])
        mask = None if info is None else info.get("action_mask")
        if mask is not None and not (mask := self.actions.mask(mask)).any():
            raise WellwornError("The action mask allows no action. Ask only while the episode goes on.")
        return self.actions[int(self.scores(state, mask).argmax())]

    def _sums(self, states: Floats) -> Floats:
        if isinstance(self.coder, Tiles):
            return self.coder.sums(self.weights, states)
        unseen = np.finfo(float).tiny * (np.arange(self.weights.shape[1]) >= self.actions.n)
        return self._look_up(self.weights, states, unseen)

    def _look_up(self, array: Array, states: Floats, default: Any) -> Array:
        rows = self.coder.rows(states)
        return np.where((rows != ABSENT)[:, None], array[rows], default)

    def falling_back_on(self, prototypes: Prototypes) -> Self:
        """This table, with an option that can start anywhere but wins only in states without a row."""
        width = len(self.features.names)
        anywhere = Skill(
            "fallback", Region(np.zeros(width), np.eye(width), np.finfo(float).max), prototypes, ""
        )
        weights = np.column_stack([self.weights, self.weights.min(axis=1)])
        return replace(self, weights=weights, options=Options([anywhere]))

    def knows(self, states: Floats) -> Array:
        """(n,): whether each state has values of its own. Tiles give values everywhere."""
        return (
            np.ones(len(states), bool) if isinstance(self.coder, Tiles) else self.coder.rows(states) != ABSENT
        )

    def values(self, states: Floats) -> Floats:
        """The primitive actions' values; 0 for a state that a table never saw."""
        return self._sums(states)[:, : self.actions.n]

    def scores(self, states: Floats, mask: Array | None = None) -> Floats:
        """What the greedy policy ranks actions by: an action is worth the best choice that leads to it,
        and -inf if it is masked."""
        scores = self._sums(states)
        if self.options.count:
            scores = _through_options(scores, self.options.offers(self.features(states))[0])
        if mask is None and isinstance(self.coder, Table):
            mask = self._look_up(self.allowed, states, True)
        return scores if mask is None else np.where(mask, scores, -np.inf)

    def best_actions(self, states: Floats, tolerance: float = 1e-6) -> Array:
        """Flags for the actions within a relative `tolerance` of the best."""
        scores = self.scores(states)
        best = scores.max(axis=1, keepdims=True)
        return np.asarray(scores >= best - tolerance * np.abs(best))


def _through_options(values: Floats, proposals: Array) -> Floats:
    actions = values.shape[1] - proposals.shape[1]
    flat = values[:, :actions].copy()
    rows, options = np.nonzero(proposals != OUTSIDE)
    np.maximum.at(flat, (rows, proposals[rows, options]), values[rows, actions + options])
    return flat


def final_policy(agent: Agent, actions: Actions) -> Policy:
    """What the agent has learnt, with its optimism taken out. The agent cannot go on afterwards."""
    if not agent.rewarded:
        agent.weights[:] = 0
    if agent.tiled:
        no_masks = np.ones((0, actions.n), bool)
        return Policy(agent.features, actions, agent.tiles, agent.weights, no_masks, agent.options)
    count, model = agent.table.count, agent.model
    allowed = agent.allowed[:count].copy()
    allowed |= ~allowed.any(axis=1, keepdims=True)
    if agent.learner == SWEEPING:
        tried = model.first_out[:count] >= 0
    else:
        tried = agent.rates.history.reshape(agent.weights.shape)[:count] != 0
    tried |= not agent.optimistic
    if agent.learner == SWEEPING:
        model.caution, model.hope = 0.0, min(0.0, model.swept[:count].min()) * agent.optimistic
        primitives = tried[:, : actions.n]
        agent.allowed[:count] &= primitives | ~primitives.any(axis=1, keepdims=True)
        solve(model, count)
    values = np.where(tried, agent.weights[:count], -np.inf)
    if agent.learner != SWEEPING or agent.published:
        values = _through_options(values, agent.proposals[:count])
    values = values[:, : actions.n]
    # Nothing is known of an untried action, so it ranks just below the worst tried one.
    untried = np.isinf(values)
    worst = np.where(untried, np.inf, values).min(axis=1, keepdims=True)
    worst = np.where(np.isinf(worst), 0.0, worst)
    values = np.where(untried, worst - 1e-4 * np.abs(worst), values)
    return Policy(agent.features, actions, agent.table, values, allowed)
