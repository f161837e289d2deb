"""Each kind of policy as JSON and arrays, and back. `CODECS` is closed, so a file can name no other code."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from wellworn.learners.neural.cloning import Imitation
from wellworn.learners.neural.inputs import Inputs
from wellworn.learners.neural.knowledge import Knowledge, Units, shapes
from wellworn.learners.neural.network import weight_count
from wellworn.learners.neural.planning_policy import PlanningPolicy
from wellworn.learners.neural.policy import NetworkPolicy
from wellworn.library.records.foresight import pack_foresight, unpack_foresight
from wellworn.library.records.packing import check_states, pack_skills, unpack_prototypes, unpack_skills
from wellworn.library.records.schema import (
    FINITE,
    LARGEST,
    Arrays,
    Facts,
    Packed,
    Spec,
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
from wellworn.policies.forest import ForestPolicy
from wellworn.policies.options import Options
from wellworn.policies.policy import Policy
from wellworn.policies.table import Table, TablePolicy
from wellworn.policies.tiles import MAX_TILINGS, SUBDIVISIONS, TilePolicy, Tiles
from wellworn.skills.forest import LEAF, Forest
from wellworn.spaces.actions import Actions
from wellworn.spaces.features import Features


@dataclass(frozen=True)
class Codec:
    """A policy's facts and arrays lie beside those of its solution, so their names must differ."""

    pack: Callable[[Any], Packed]
    unpack: Callable[[Any, Arrays, Features, Actions], Policy]


TABLE = {
    "table": finite("rows", "w"),
    "weights": reals("rows", "A"),
    "allowed": flags("rows", "A"),
    "neighbours": flags("rows", optional=True),
}


def _pack_table(policy: TablePolicy) -> Packed:
    return {}, {
        "table": policy.table.states[: policy.table.count],
        "weights": policy.weights,
        "allowed": policy.allowed,
        "neighbours": policy.neighbours,
        **(prefixed("fallback", vars(policy.fallback)) if policy.fallback else {}),
    }


def _unpack_table(about: Any, arrays: Arrays, features: Features, actions: Actions) -> TablePolicy:
    observations, prototypes = features.observations, under("fallback", arrays)
    states, weights, allowed, neighbours = checked(arrays, TABLE, w=observations.width, A=actions.n).values()
    check_states(observations, states)
    table = Table.of(observations, states)
    require(table.count == len(states) > 0, "rows")
    require(allowed.any(axis=1).all(), "masks")
    fallback = unpack_prototypes(prototypes, features, actions) if prototypes else None
    require("vectors" not in prototypes, "prototypes")
    return TablePolicy(features, actions, table, weights, allowed, neighbours, fallback)


class TileFacts(Facts):
    options: list[Any]  # as `pack_skills` gives them
    value_range: list[float] = Field([-math.inf, math.inf], min_length=2, max_length=2)


TILES = {
    "low": finite("w"),
    "high": finite("w"),
    "dimensions": indices("tilings", "group", into="w"),
    "counts": wholes("tilings", "group"),
    "offsets": wholes("tilings", "group", high=SUBDIVISIONS - 1),
}
TILE_WEIGHTS = {"weights": reals("rows", "choices")}


def _pack_tiles(policy: TilePolicy) -> Packed:
    options, option_arrays = pack_skills(policy.options.skills)
    facts = TileFacts(options=options, value_range=list(map(float, policy.value_range)))
    return dict(facts), {
        "weights": policy.weights,
        **prefixed("tiles", policy.tiles.arrays()),
        **prefixed("options", option_arrays),
    }


@as_stored("tiles")
def _unpack_tiles(about: Any, arrays: Arrays, features: Features, actions: Actions) -> TilePolicy:
    facts, grids = (
        TileFacts.read(about),
        checked(under("tiles", arrays), TILES, w=features.observations.width),
    )
    spans, (least, most) = grids["high"] - grids["low"], facts.value_range
    require(np.isfinite(spans).all() and (spans > 0).all(), "tiles")
    require(grids["dimensions"].size and len(grids["dimensions"]) <= 2 * MAX_TILINGS, "tiles")
    require(least <= most and least < math.inf and most > -math.inf, "least and greatest values")
    tiles = Tiles(**grids)
    options = Options(unpack_skills(facts.options, under("options", arrays), features, actions))
    weights = checked(arrays, TILE_WEIGHTS, rows=tiles.size, choices=actions.n + options.count)["weights"]
    return TilePolicy(features, actions, tiles, weights, options, (least, most))


class NetworkFacts(Facts):
    temperature: float = Field(ge=0, le=LARGEST)
    reward_scale: float = Field(gt=0, le=FINITE)
    measured_steps: int = Field(ge=0, le=2**53)


class ImitationFacts(Facts):
    imitates: bool = False
    coarse_kind: Literal["table", "tiles"] | None = None
    coarse: dict[str, Any] = Field(default_factory=dict)  # that policy's facts


NETWORKS = {
    "actor": Spec(np.float32, ("actor",), -1e30, 1e30),
    "critics": Spec(np.float32, ("twins", "critic"), -1e30, 1e30),
    "centres": finite("w"),
    "spreads": reals("w", low=0, high=FINITE),
}


def _pack_network(policy: NetworkPolicy) -> Packed:
    known, units = policy.knowledge, policy.knowledge.units
    facts = NetworkFacts(
        temperature=known.temperature, reward_scale=units.reward_scale, measured_steps=units.count
    )
    arrays = known.actor, known.critics, units.centres, units.spreads
    about, named = dict(facts), dict(zip(NETWORKS, arrays, strict=True))
    if isinstance(policy, PlanningPolicy):
        named |= prefixed("foresight", pack_foresight(policy.foresight))
    if isinstance(policy, Imitation):
        about["imitates"] = True
        if coarse := policy.coarse:
            about["coarse_kind"] = coarse.kind
            about["coarse"], coarse_arrays = CODECS[coarse.kind].pack(coarse)
            named |= prefixed("coarse", coarse_arrays)
    return about, named


def _unpack_network(about: Any, arrays: Arrays, features: Features, actions: Actions) -> NetworkPolicy:
    facts, observations = NetworkFacts.read(about), features.observations
    sizes = [weight_count(*shape) if shape else 0 for shape in shapes(Inputs(observations).count, actions)]
    actor, critics, centres, spreads = checked(
        arrays, NETWORKS, actor=sizes[0], twins=2, critic=sizes[1], w=observations.width
    ).values()
    units = Units(facts.measured_steps, centres, spreads, facts.reward_scale)
    knowledge, copy = Knowledge(actor, critics, facts.temperature, units), ImitationFacts.read(about)
    if model := under("foresight", arrays):
        return PlanningPolicy(features, actions, knowledge, unpack_foresight(model, observations, actions))
    if not copy.imitates:
        return NetworkPolicy(features, actions, knowledge)
    codec = CODECS[copy.coarse_kind] if copy.coarse_kind else None
    coarse = codec.unpack(copy.coarse, under("coarse", arrays), features, actions) if codec else None
    return Imitation(features, actions, knowledge, coarse=coarse)


class ForestFacts(Facts):
    worth: float = Field(ge=-LARGEST, le=LARGEST)


TREES = {
    "columns": wholes("nodes", low=LEAF),
    "roots": indices("trees", into="nodes"),
    "thresholds": finite("nodes"),
    "equalities": flags("nodes"),
    "children": indices("nodes", into="nodes"),
    "means": reals("nodes", "A", low=0, high=1 + 1e-9),
}


def _pack_forest(policy: ForestPolicy) -> Packed:
    return dict(ForestFacts(worth=policy.worth)), prefixed("forest", vars(policy.forest))


def _unpack_forest(about: Any, arrays: Arrays, features: Features, actions: Actions) -> ForestPolicy:
    forest = Forest(**checked(under("forest", arrays), TREES, A=actions.n))
    inner = np.flatnonzero(forest.columns != LEAF)
    # A child comes after its parent, so every walk ends.
    onwards = (inner < forest.children[inner]) & (forest.children[inner] + 1 < len(forest.columns))
    require(len(forest.roots) and onwards.all() and forest.columns.max() <= len(features.names), "trees")
    require(np.allclose(forest.means.sum(axis=1), 1), "chances")
    return ForestPolicy(features, actions, forest, ForestFacts.read(about).worth)


CODECS = {
    ForestPolicy.kind: Codec(_pack_forest, _unpack_forest),
    TablePolicy.kind: Codec(_pack_table, _unpack_table),
    TilePolicy.kind: Codec(_pack_tiles, _unpack_tiles),
    NetworkPolicy.kind: Codec(_pack_network, _unpack_network),
}


def from_format_1(arrays: Arrays) -> tuple[str, Arrays]:
    """The kind of a policy that was stored without one, and its arrays as they are laid out now."""
    if "table" not in arrays:
        return TilePolicy.kind, arrays
    if not (option := under("options", arrays)):
        return TablePolicy.kind, arrays
    # A table's fallback was its only option, and had the last column of the weights.
    [relevance] = option["relevances"]
    fallback = {"points": option["points"], "actions": option["actions"], "relevance": relevance}
    weights = arrays["weights"][:, :-1].copy()
    return TablePolicy.kind, {**arrays, "weights": weights, **prefixed("fallback", fallback)}
