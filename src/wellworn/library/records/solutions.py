"""A solution as JSON and arrays, and back: its policy, its episodes, its steps and its model."""

from typing import Any

from pydantic import Field

from wellworn.arrays import Array
from wellworn.core.counts import Edges
from wellworn.core.experience import ABANDONED, PRIMITIVE, Transitions, episode_table
from wellworn.core.solution import Solution
from wellworn.errors import WellwornError
from wellworn.library.records.packing import check_states, pack_spaces, unpack_spaces
from wellworn.library.records.policies import CODECS, from_format_1
from wellworn.library.records.schema import (
    FINITE,
    Arrays,
    Facts,
    Packed,
    as_stored,
    checked,
    finite,
    flags,
    indices,
    prefixed,
    reals,
    require,
    under,
    wholes,
)
from wellworn.policies.policy import Policy
from wellworn.policies.table import TablePolicy


class SolutionFacts(Facts):
    gamma: float = Field(ge=0, le=1)
    spaces: dict[str, Any]  # as `pack_spaces` gives them
    kind: str | None = None


EPISODES = {"steps": wholes("n", low=1, high=2**53), "return": reals("n"), "success": flags("n")}
STEPS = {
    "states": finite("n", "w"),
    "actions": indices("n", into="A"),
    "rewards": reals("n"),
    "next_states": finite("n", "w"),
    "terminated": flags("n"),
    "truncated": flags("n"),
    "episodes": wholes("n", low=ABANDONED, high=2**53),
    "options": wholes("n", low=PRIMITIVE),
}
REAL_STEPS = {**STEPS, "actions": reals("n", "a")}
EDGES = {
    "origins": indices("n", into="rows"),
    "choices": indices("n", into="A"),
    "targets": indices("n", into="rows"),
    "counts": reals("n", low=0),
    "priors": reals("n", low=0),
    "rewards": reals("n"),
    "discounts": reals("n", low=-1e-9, high=1 + 1e-9),  # means, so rounded
    "variances": reals("n", low=0, high=FINITE, optional=True),
}


def pack_solution(solution: Solution) -> Packed:
    policy = solution.policy
    if policy.kind not in CODECS:
        raise WellwornError(
            f"A library cannot store a policy of the kind {policy.kind!r}. Import it with add_policy."
        )
    spaces, space_arrays = pack_spaces(policy.features, policy.actions)
    facts = SolutionFacts(gamma=float(solution.gamma), spaces=spaces, kind=policy.kind)
    policy_facts, policy_arrays = CODECS[policy.kind].pack(policy)
    return {**dict(facts), **policy_facts}, {
        **policy_arrays,
        **prefixed("spaces", space_arrays),
        **prefixed("episodes", {name: solution.episodes[name] for name in EPISODES}),
        **prefixed("samples", solution.samples.columns()),
        **prefixed("traces", solution.traces.columns()),
        **(prefixed("edges", solution.edges.columns()) if solution.edges is not None else {}),
    }


@as_stored("actions")
def unpack_solution(about: Any, arrays: Arrays) -> Solution:
    facts = SolutionFacts.read(about)
    kind, arrays = from_format_1(arrays) if facts.kind is None else (facts.kind, arrays)
    if kind not in CODECS:
        raise ValueError(f"its policy is of the kind {kind!r:.50}, which only a newer wellworn could read")
    policy = CODECS[kind].unpack(about, arrays, *unpack_spaces(facts.spaces, under("spaces", arrays)))
    samples, traces = (_unpack_steps(under(name, arrays), policy) for name in ("samples", "traces"))
    edges = _unpack_edges(under("edges", arrays), policy.on_grid())
    return Solution(policy, facts.gamma, unpack_episodes(arrays), samples, traces, edges)


def unpack_episodes(arrays: Arrays) -> Array:
    return episode_table(*checked(under("episodes", arrays), EPISODES).values())


def _unpack_steps(arrays: Arrays, policy: Policy) -> Transitions:
    observations, actions = policy.spaces()
    if not actions.finite and arrays["actions"].ndim == 2:
        columns = checked(arrays, REAL_STEPS, w=observations.width, a=actions.width)
    else:
        columns = checked(arrays, STEPS, w=observations.width, A=actions.n)
        if not actions.finite:  # places on the grid, as format 1 kept them
            columns["actions"] = actions.vectors(columns["actions"])
    check_states(observations, columns["states"], columns["next_states"])
    return Transitions(**columns)


def _unpack_edges(arrays: Arrays, policy: Policy) -> Edges | None:
    if not arrays or not isinstance(policy, TablePolicy):
        return None
    edges = Edges(**checked(arrays, EDGES, rows=policy.table.count, A=policy.actions.n))
    require(len(edges) and (edges.masses > 0).all(), "edges")
    return edges
