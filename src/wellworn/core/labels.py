"""Which actions a solved task's values accept in each state: the labels that prototypes are fitted to."""

import numpy as np

from wellworn.arrays import Array, Floats, sampled
from wellworn.core.solution import Solution
from wellworn.policies.table import ABSENT, TablePolicy

ROUNDING = 1e-6  # of the value itself
NOISE = 0.05  # of the gap between a state's best action and its worst


def acted_states(solution: Solution, most: int | None = None) -> Floats:
    """Real states in which the values can be believed; at most `most`, the same ones every time.

    Tiles are accurate only where the final policy goes, so successful episodes come first there.
    """
    states = solution.states
    if not isinstance(solution.policy, TablePolicy) and len(solution.traces):
        others = sampled(solution.samples, len(solution.traces) // 2)
        states = np.vstack([solution.traces.states, others.states])
    return states if most is None else sampled(states, most)


def tried_actions(solution: Solution, states: Floats) -> Array:
    """(n, actions) flags. A table knows nothing of an action that it never took."""
    policy, edges = solution.policy, solution.edges
    if edges is None or not isinstance(policy, TablePolicy):
        return np.ones((len(states), policy.actions.n), bool)
    tried = np.zeros((policy.table.count, policy.actions.n), bool)
    tried[edges.origins, edges.choices] = True
    rows = policy.table.rows(states)
    return tried[rows] & (rows != ABSENT)[:, None]


def open_scores(solution: Solution, states: Floats) -> Floats:
    """The policy's scores, with each masked action counted as the worst one that is allowed."""
    scores = solution.policy.scores(states)
    masked = np.isinf(scores)
    return np.where(masked, np.where(masked, np.inf, scores).min(axis=1, keepdims=True), scores)


def stakes(solution: Solution, states: Floats) -> Floats:
    """(n,): the gap between each state's best action and its worst."""
    return np.asarray(np.ptp(open_scores(solution, states), axis=1))


def accepted_actions(solution: Solution, states: Floats) -> Array:
    """(n, actions) flags: the greedy action, and the tried ones that tie with it.

    Ties are judged against the gaps between actions. The values' own size is no guide, as it grows
    with the horizon while the cost of one wasted step does not.
    """
    scores = solution.policy.scores(states)
    best = scores.max(axis=1, keepdims=True)
    spread = stakes(solution, states)[:, None]
    tolerance = NOISE * np.minimum(spread, np.median(spread)) + ROUNDING * np.abs(best)
    accepted = (scores >= best - tolerance) & tried_actions(solution, states)
    accepted[np.arange(len(states)), scores.argmax(axis=1)] = True
    return np.asarray(accepted)
