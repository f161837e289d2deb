"""Recorded behaviour as a table or tiles over the listed actions, with values that every method can use."""

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.core.counts import Edges, counted_edges
from wellworn.core.experience import Transitions
from wellworn.learners.representation import states_recur
from wellworn.policies.policy import Policy
from wellworn.policies.table import Table, TablePolicy
from wellworn.policies.tiles import TilePolicy, Tiles, choose_ranges
from wellworn.skills.prototypes.examples import Examples
from wellworn.skills.prototypes.grlvq import fit_prototypes
from wellworn.spaces.actions import Actions
from wellworn.spaces.features import Features
from wellworn.spaces.flat import Observations

PROTOTYPES, FITTED_STEPS = 32, 4000
SHARPENINGS, SHARPENED_STEPS = 16, 20_000  # further fits, to what is still ranked wrongly
BLURS = (0.1, 0.3, 0.6)  # in standard deviations: values are also fitted this far around the states seen


def coarse_copy(
    shown: Transitions,
    steps: Transitions,
    taught: tuple[Floats, Array],
    succeeded: bool,
    features: Features,
    actions: Actions,
    gamma: float,
) -> tuple[Policy, Edges | None]:
    """A policy that takes the `taught` actions in their states, and for a table the model of all `steps`.

    Its values are the returns that followed in the episodes `shown`, less a margin for any other action.
    """
    steps, states, choices = steps.indexed(actions), taught[0], actions.indices(taught[1])
    returns, observations = _returns(shown, gamma), features.observations
    margin = max(returns.std() / 4, np.abs(shown.rewards).mean()) or 1.0
    table = Table.of(observations, np.vstack([steps.states, steps.next_states]))
    if observations.discrete.all() or (states_recur(table, steps) and _starts_recur(table, steps)):
        values = _table_values(table, shown.states, returns)
        weights = values + margin * _table_preferences(table, states, choices, actions.n)
        decided = np.bincount(table.rows(states), minlength=table.count) > 0
        policy = TablePolicy(features, actions, table, weights, np.ones(weights.shape, bool), decided)
        return policy, counted_edges(table, steps, gamma)
    # Later tasks inherit these tiles, and a policy that failed does not show where they will go.
    ranges = _tight_ranges if succeeded else choose_ranges
    tiles = Tiles.covering(observations, *ranges(observations, steps.states), None, None)
    values = _tile_values(tiles, shown.states, returns)
    weights = values + margin * _tile_preferences(tiles, states, choices, actions.n)
    return TilePolicy(features, actions, tiles, weights), None


def _starts_recur(table: Table, steps: Transitions) -> bool:
    """A fixed policy can merge continuous paths, at a wall for one, but it cannot make their starts meet."""
    rows = table.rows(steps.states)
    episodes = np.cumsum(np.roll(steps.terminated | steps.truncated, 1))
    episodes_by_row = np.bincount(np.unique(rows * len(steps) + episodes - 1) // len(steps))
    return bool((episodes_by_row[rows[np.diff(episodes, prepend=0) > 0]] > 1).any())


def _returns(steps: Transitions, gamma: float) -> Floats:
    """Discounted returns. An episode that was cut short is taken to go on earning at the usual rate."""
    beyond = steps.rewards.mean() / max(1 - gamma, 1e-3)
    returns, following = np.empty(len(steps)), 0.0
    columns = (column.tolist() for column in (steps.rewards, steps.terminated, steps.truncated))
    for index, (reward, terminated, truncated) in reversed(list(enumerate(zip(*columns, strict=True)))):
        returns[index] = following = reward + gamma * (
            0.0 if terminated else beyond if truncated else following
        )
    return returns


def _table_values(table: Table, states: Floats, returns: Floats) -> Floats:
    """(rows, 1). A state that the episodes did not show is taken to be as bad as the worst."""
    rows = table.rows(states)
    visits, totals = np.bincount(rows, minlength=table.count), np.bincount(rows, returns, table.count)
    return np.where(visits, totals / np.maximum(visits, 1), returns.min())[:, None]


def _table_preferences(table: Table, states: Floats, choices: Ints, actions: int) -> Floats:
    """(rows, actions): from 0 for a state's usual action to -1 for one never chosen there."""
    counts = np.zeros((table.count, actions))
    np.add.at(counts, (table.rows(states), choices), 1)
    return np.asarray(counts / np.maximum(counts.max(axis=1, keepdims=True), 1) - 1)


def _tight_ranges(observations: Observations, states: Floats) -> tuple[Floats, Floats]:
    """Whole episodes show where the policy goes, so loose declared bounds need not coarsen the tiles."""
    low, high = choose_ranges(observations, states)
    least, most = np.quantile(states, [0.01, 0.99], axis=0)
    slack = np.where(observations.discrete | (least == most), np.inf, (most - least) / 4)
    tight = np.maximum(low, least - slack), np.minimum(high, most + slack)
    low, high = np.where(tight[0] < tight[1], tight, (low, high))
    return low, high


def _spread_out(tiles: Tiles, states: Floats, most: int) -> Ints:
    """Indices that favour rare states: a good policy idles at its goal, and decides on the way there."""
    cells = tiles.rows(states)[:, -1]
    crowding = np.bincount(cells)[cells]
    return np.argsort(np.random.default_rng(0).exponential(crowding))[:most]


def _around(states: Floats) -> Floats:
    random = np.random.default_rng(0)
    return np.vstack(
        [states + blur * states.std(axis=0) * random.normal(size=states.shape) for blur in BLURS]
    )


def _tile_values(tiles: Tiles, states: Floats, returns: Floats) -> Floats:
    picked = _spread_out(tiles, states, FITTED_STEPS)
    states, returns = states[picked], returns[picked]
    return tiles.fit(np.vstack([states, _around(states)]), np.tile(returns, 1 + len(BLURS))[:, None])


def _tile_preferences(tiles: Tiles, states: Floats, choices: Ints, actions: int) -> Floats:
    """Weights that give 0 to the chosen action and -1 or less to the others. Prototypes fill the gaps."""
    picked = _spread_out(tiles, states, SHARPENED_STEPS)
    states, chosen = states[picked], np.eye(actions, dtype=bool)[choices[picked]]
    examples = Examples(states[:FITTED_STEPS], chosen[:FITTED_STEPS])
    prototypes = fit_prototypes(examples, max_prototypes=PROTOTYPES, fidelity=0.995)
    around = _around(states[:FITTED_STEPS])
    guessed = np.eye(actions, dtype=bool)[prototypes.act(around)]
    weights = tiles.fit(np.vstack([states, around]), np.vstack([chosen, guessed]) - 1.0)
    for _ in range(SHARPENINGS):
        sums = tiles.sums(weights, states)
        weights += tiles.fit(states, np.where(chosen, -sums, np.minimum(-1 - sums, 0)))
    return weights
