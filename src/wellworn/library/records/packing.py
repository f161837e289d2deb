"""Solutions, skills and spaces as JSON and arrays, and back.

Compiled code indexes by these arrays, so unpacking checks every shape and index, and raises ValueError.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wellworn.arrays import Array
from wellworn.core.experience import PRIMITIVE, Transitions
from wellworn.core.solution import EPISODE_COLUMNS, Solution
from wellworn.learners.sweeping.model import Edges
from wellworn.library.records.checks import (
    FINITE,
    are_flags,
    are_real,
    are_texts,
    as_stored,
    check_states,
    require,
    within,
)
from wellworn.policies.linear import Policy
from wellworn.policies.options import Options
from wellworn.policies.table import Table
from wellworn.policies.tiles import MAX_TILINGS, SUBDIVISIONS, Tiles
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.skills.skill import Region, Skill
from wellworn.spaces.actions import Actions
from wellworn.spaces.features import Features
from wellworn.spaces.observations import Observations

Arrays = dict[str, Array]
Packed = tuple[Any, Arrays]


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}."): x for name, x in arrays.items() if name.startswith(f"{prefix}.")}


def pack_spaces(features: Features, actions: Actions) -> Packed:
    about = {
        "observations": features.observations.space,
        "actions": actions.space,
        "action_grid": actions.grid,
        "features": features.kind,
        "feature_names": features.names,
    }
    return about, {"states": features.states, "points": features.points}


@as_stored()
def unpack_spaces(about: Any, arrays: Arrays) -> tuple[Features, Actions]:
    observations, kind, names = Observations(about["observations"]), about["features"], about["feature_names"]
    states, points = arrays["states"], arrays["points"]
    require(are_texts(names), "feature names")
    check_states(states, observations)
    if kind == "observation":
        require(len(names) == (~observations.text).sum(), "features")
    else:
        require(names and are_real(points, len(states), len(names), low=-FINITE, high=FINITE), "features")
        ordered = observations.space["kind"] == "Discrete" and (np.diff(states[:, 0]) > 0).all()
        require(len(states) if kind == "custom" else kind in ("decoded", "derived") and ordered, "features")
    return Features(kind, names, observations, states, points), Actions(
        about["actions"], about["action_grid"]
    )


def check_belongs(features: Features, actions: Actions, spaces: tuple[Features, Actions]) -> None:
    """A task's arrays will meet states from the library's spaces, and points from its custom function."""
    require(str(features.observations) == str(spaces[0].observations), "observations and the library's")
    require((str(actions), actions.n) == (str(spaces[1]), spaces[1].n), "actions and the library's")
    require((features.kind == "custom") == (spaces[0].kind == "custom"), "features and the library's")
    require(features.kind != "custom" or features.names == spaces[0].names, "features and the library's")


def pack_skills(skills: Sequence[Skill]) -> Packed:
    about = [
        {"name": x.name, "source": x.source, "method": x.method, "uses": x.uses, "scale": x.scale}
        for x in skills
    ]
    if not skills:
        return about, {}
    return about, {
        "means": np.array([skill.region.mean for skill in skills]),
        "covariances": np.array([skill.region.covariance for skill in skills]),
        "bounds": np.array([skill.region.bound for skill in skills], float),
        "sizes": np.array([len(skill.fragment) for skill in skills], np.int64),
        "points": np.hstack([skill.fragment.points for skill in skills]),
        "actions": np.hstack([skill.fragment.actions for skill in skills]),
        "relevances": np.array([skill.fragment.relevance for skill in skills]),
    }


@as_stored()
def unpack_skills(about: Any, arrays: Arrays, features: Features, actions: Actions) -> list[Skill]:
    if not about:
        return []
    count, width = len(about), len(features.names)
    sizes, prototypes = arrays["sizes"], len(arrays["actions"])
    require(within(sizes, prototypes + 1, 1) and sizes.shape == (count,), "skills")
    require(sizes.sum() == prototypes and within(arrays["actions"], actions.n), "skills")
    shapes = {"means": (count, width), "covariances": (count, width, width), "bounds": (count,)}
    for name, shape in {**shapes, "points": (width, prototypes)}.items():
        require(are_real(arrays[name], *shape, low=-FINITE, high=FINITE), "skills")
    require(are_real(arrays["relevances"], count, width, low=0, high=FINITE), "skills")
    for facts in about:
        require(are_texts([facts["name"], facts["source"], facts["method"]]), "skills")
        require(isinstance(facts["uses"], int) and facts["uses"] >= 0 and 0 <= facts["scale"] <= 1, "skills")
    np.linalg.cholesky(arrays["covariances"])
    ends = np.cumsum(sizes)
    return [
        Skill(
            region=Region(
                arrays["means"][index], arrays["covariances"][index], float(arrays["bounds"][index])
            ),
            fragment=Prototypes(
                arrays["points"][:, end - size : end],
                arrays["actions"][end - size : end],
                arrays["relevances"][index],
            ),
            **facts,
        )
        for index, (facts, size, end) in enumerate(zip(about, sizes, ends, strict=True))
    ]


def pack_solution(solution: Solution) -> Packed:
    policy, coder = solution.policy, solution.policy.coder
    spaces, space_arrays = pack_spaces(policy.features, policy.actions)
    options, option_arrays = pack_skills(policy.options.skills)
    arrays = {
        "weights": policy.weights,
        "allowed": policy.allowed,
        **(
            {"table": coder.states[: coder.count]}
            if isinstance(coder, Table)
            else prefixed("tiles", coder.arrays())
        ),
        **prefixed("spaces", space_arrays),
        **prefixed("options", option_arrays),
        **prefixed("episodes", {name: solution.episodes[name] for name in EPISODE_COLUMNS.names or ()}),
        **prefixed("samples", solution.samples.columns()),
        **prefixed("traces", solution.traces.columns()),
        **(prefixed("edges", solution.edges.columns()) if solution.edges is not None else {}),
    }
    return {"gamma": solution.gamma, "spaces": spaces, "options": options}, arrays


@as_stored()
def unpack_solution(about: Any, arrays: Arrays) -> Solution:
    features, actions = unpack_spaces(about["spaces"], under("spaces", arrays))
    options = Options(unpack_skills(about["options"], under("options", arrays), features, actions))
    observations, weights, edges = features.observations, arrays["weights"], None
    coder: Table | Tiles
    if "table" in arrays:
        coder = _unpack_table(arrays["table"], observations)
        rows = masks = coder.count
        edges = _unpack_edges(under("edges", arrays), rows, actions)
    else:
        coder = _unpack_tiles(under("tiles", arrays), observations)
        rows, masks = coder.size, 0
    require(are_flags(arrays["allowed"], masks, actions.n) and arrays["allowed"].any(axis=1).all(), "masks")
    require(are_real(weights, rows, actions.n + options.count) and 0 <= about["gamma"] <= 1, "values")
    episodes = _unpack_episodes(under("episodes", arrays))
    samples, traces = (
        _unpack_steps(under(name, arrays), observations, actions) for name in ("samples", "traces")
    )
    policy = Policy(features, actions, coder, weights, arrays["allowed"], options)
    return Solution(policy, float(about["gamma"]), episodes, samples, traces, edges)


def _unpack_edges(arrays: Arrays, rows: int, actions: Actions) -> Edges:
    edges = Edges(**arrays)
    count = len(edges)
    require(count and {column.shape for column in arrays.values()} == {(count,)}, "edges")
    require(within(edges.origins, rows) and within(edges.targets, rows), "edges")
    require(within(edges.choices, actions.n) and are_real(edges.rewards, count), "edges")
    require(are_real(edges.counts, count, low=0) and are_real(edges.priors, count, low=0), "edges")
    require((edges.counts + edges.priors > 0).all(), "edges")
    require(are_real(edges.discounts, count, low=-1e-9, high=1 + 1e-9), "edges")  # means, so rounded
    return edges


def _unpack_episodes(arrays: Arrays) -> Array:
    count = len(arrays["steps"])
    require(arrays["steps"].ndim == 1 and within(arrays["steps"], 2**53, 1), "episodes")
    require(are_real(arrays["return"], count) and are_flags(arrays["success"], count), "episodes")
    episodes = np.empty(count, EPISODE_COLUMNS)
    for name in EPISODE_COLUMNS.names or ():
        episodes[name] = arrays[name]
    return episodes


def _unpack_table(states: Array, observations: Observations) -> Table:
    check_states(states, observations)
    table = Table(observations)
    table.reserve(max(1, len(states)))
    table.rows(states, add=True)
    require(table.count == len(states) > 0, "rows")
    return table


def _unpack_tiles(arrays: Arrays, observations: Observations) -> Tiles:
    low, high, dimensions = arrays["low"], arrays["high"], arrays["dimensions"]
    require(all(are_real(x, observations.width, low=-FINITE, high=FINITE) for x in (low, high)), "tiles")
    require(dimensions.ndim == 2 and len(dimensions) <= 2 * MAX_TILINGS, "tiles")
    require(np.isfinite(high - low).all() and (low < high).all(), "tiles")
    require(
        dimensions.shape == arrays["counts"].shape == arrays["offsets"].shape and dimensions.size, "tiles"
    )
    require(within(dimensions, len(low)) and within(arrays["counts"], 2**31), "tiles")
    require(within(arrays["offsets"], SUBDIVISIONS), "tiles")
    return Tiles(**arrays)


def _unpack_steps(arrays: Arrays, observations: Observations, actions: Actions) -> Transitions:
    steps = Transitions(**arrays)
    count = len(steps)
    require(steps.actions.shape == steps.episodes.shape == steps.options.shape == (count,), "steps")
    require(within(steps.actions, actions.n) and within(steps.episodes, 2**53), "steps")
    require(within(steps.options, 2**31, PRIMITIVE) and are_real(steps.rewards, count), "steps")
    require(are_flags(steps.terminated, count) and are_flags(steps.truncated, count), "steps")
    require(steps.states.shape == steps.next_states.shape, "steps")
    check_states(steps.states, observations)
    check_states(steps.next_states, observations)
    return steps
