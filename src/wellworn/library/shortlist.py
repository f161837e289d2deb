"""A few tasks that stand for all, so that adding and learning cost the same however many there are."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import FiniteFloat, TypeAdapter

from wellworn.arrays import Array, Floats, sampled
from wellworn.core.solution import Solution
from wellworn.policies.policy import FOREST, NETWORK, Policy

SHORTLIST_SIZE = 12
# name -> its distances from the members that were there when it joined
Shortlist = dict[str, dict[str, FiniteFloat]]
_SCHEMA = TypeAdapter(Shortlist)


def distances(newer: Solution, older: dict[str, Solution]) -> dict[str, float]:
    """How differently each older task values and chooses actions where the newer has been, from 0 to 2."""
    states = sampled(newer.samples.states, 256)
    if any(
        x.policy.kind == FOREST and not x.policy.features.places(states).all()
        for x in (newer, *older.values())
    ):
        return dict.fromkeys(older, 2.0)  # a forest needs a function that is not at hand
    if not newer.policy.actions.finite and any(x.policy.kind == NETWORK for x in (newer, *older.values())):
        return {name: _action_gap(newer.policy, x.policy, states) for name, x in older.items()}
    values, best = _opinions(newer.policy, states)

    def distance(policy: Policy) -> float:
        if not (known := policy.knows(states)).any():
            return 2.0
        ours, (theirs, their_best) = values[known], _opinions(policy, states[known])
        spread = sum(np.abs(x - x.mean()).mean() for x in (ours, theirs))
        agreed = (best[known] & their_best).any(axis=1).mean()
        return float(min(1.0, np.abs(ours - theirs).mean() / (spread or 1.0)) + 1 - agreed)

    return {name: distance(solution.policy) for name, solution in older.items()}


def _action_gap(ours: Policy, theirs: Policy, states: Floats) -> float:
    """Real actions are compared as they are: a network's values for a whole grid are slow, if it has one."""
    if any(x.kind != NETWORK and x.features.kind == "custom" for x in (ours, theirs)):
        return 2.0  # its skills may need a function that is not at hand
    spans = np.maximum(ours.actions.high - ours.actions.low, 1e-300)
    return float(2 * np.minimum(np.abs(ours.act(states) - theirs.act(states)) / spans, 1).mean())


def _opinions(policy: Policy, states: Floats) -> tuple[Floats, Array]:
    """The primitive actions' values, and flags for the best actions."""
    values = policy.values(states)
    if policy.features.kind == "custom" and policy.features.function is None:
        # Its skills would need the function, which `remove` and `merge` are not given.
        return values, values == values.max(axis=1, keepdims=True)
    return values, policy.best_actions(states)


def with_task(shortlist: Shortlist, name: str, solution_of: Callable[[str], Solution]) -> Shortlist:
    """Take in a new task. If that makes too many, the older of the two most alike leaves."""
    shortlist = {**shortlist, name: distances(solution_of(name), {x: solution_of(x) for x in shortlist})}
    if len(shortlist) <= SHORTLIST_SIZE:
        return shortlist
    pairs = ((gap, older) for distances in shortlist.values() for older, gap in distances.items())
    return without_task(shortlist, min(pairs, key=lambda pair: pair[0])[1])


def without_task(shortlist: Shortlist, name: str) -> Shortlist:
    return {
        member: {other: gap for other, gap in distances.items() if other != name}
        for member, distances in shortlist.items()
        if member != name
    }


def checked_shortlist(stored: Any, tasks: list[str]) -> Shortlist:
    """Raises ValueError unless it is a shortlist of those tasks."""
    shortlist = _SCHEMA.validate_python(stored, strict=True)
    strangers = any(gaps.keys() - shortlist.keys() for gaps in shortlist.values())
    if strangers or not 0 < len(shortlist) <= SHORTLIST_SIZE or shortlist.keys() - set(tasks):
        raise ValueError("it does not fit the tasks")
    return shortlist
