"""Spaces, prototypes and skills as JSON and arrays, and back. Other records are made of these."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from wellworn.arrays import Array
from wellworn.library.records.schema import (
    FINITE,
    Arrays,
    Facts,
    Packed,
    as_stored,
    checked,
    finite,
    indices,
    prefixed,
    reals,
    require,
    under,
    wholes,
)
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.skills.prototypes.real import RealPrototypes
from wellworn.skills.skill import Region, Skill
from wellworn.spaces.actions import Actions
from wellworn.spaces.description import Description
from wellworn.spaces.features import Features
from wellworn.spaces.flat import Observations

__all__ = [
    "Arrays",
    "Packed",
    "check_states",
    "grid_to_ask_for",
    "pack_skills",
    "pack_spaces",
    "prefixed",
    "under",
    "unpack_prototypes",
    "unpack_skills",
    "unpack_spaces",
]


class SpacesFacts(Facts):
    observations: Description
    actions: Description
    action_grid: int | None
    features: Literal["observation", "decoded", "derived", "custom"]
    feature_names: list[str]
    feature_parts: dict[str, PositiveInt] = Field(default_factory=dict)


class SkillFacts(Facts):
    name: str
    source: str
    method: str
    uses: NonNegativeInt
    scale: float = Field(ge=0, le=1)


SPACES = {"states": finite("n", "w"), "points": finite("n", "d")}
PROTOTYPES = {
    "points": finite("d", "M"),
    "actions": indices("M", into="A"),
    "relevance": reals("d", low=0, high=FINITE),
}
VECTORS = {"vectors": finite("M", "a")}  # of prototypes with real actions
SKILLS = {
    "means": finite("K", "d"),
    "covariances": finite("K", "d", "d"),
    "bounds": finite("K"),
    "sizes": wholes("K", low=1),
    "points": finite("d", "M"),
    "actions": indices("M", into="A"),
    "relevances": reals("K", "d", low=0, high=FINITE),
}


@as_stored("states")
def check_states(observations: Observations, *tables: Array) -> None:
    for states in tables:
        observations.check(states)


def grid_to_ask_for(actions: Actions) -> int | None:
    """The `action_grid` that gives these actions again. Naming one forces a list, and cuts whole numbers."""
    uncut = actions.whole & ~actions.discrete & ~actions.real
    return actions.grid if actions.listed and not uncut.any() else None


def pack_spaces(features: Features, actions: Actions) -> Packed:
    facts = SpacesFacts(
        observations=features.observations.space,
        actions=actions.space,
        action_grid=grid_to_ask_for(actions),
        features=features.kind,  # type: ignore[arg-type]
        feature_names=list(map(str, features.names)),
        feature_parts=features.part_sizes,
    )
    return dict(facts), {"states": features.states, "points": features.points}


@as_stored("spaces")
def unpack_spaces(about: Any, arrays: Arrays) -> tuple[Features, Actions]:
    facts = SpacesFacts.read(about)
    observations, kind, names = Observations(facts.observations), facts.features, facts.feature_names
    width = observations.width if kind == "observation" else len(names)
    states, points = checked(arrays, SPACES, w=observations.width, d=width).values()
    check_states(observations, states)
    if kind == "observation":
        require(len(names) == (~observations.text).sum(), "features")
    elif kind == "custom":
        require(names and len(states), "features")
    else:
        is_sorted = observations.space["kind"] == "Discrete" and (np.diff(states[:, 0]) > 0).all()
        require(names and is_sorted, "features")
    require(sum(facts.feature_parts.values()) in (0, len(names)), "named parts")
    features = Features(kind, names, observations, states, points, part_sizes=facts.feature_parts)
    return features, Actions(facts.actions, facts.action_grid)


@as_stored("prototypes")
def unpack_prototypes(arrays: Arrays, features: Features, actions: Actions) -> Prototypes:
    if "vectors" not in arrays:
        return Prototypes(**checked(arrays, PROTOTYPES, d=len(features.names), A=actions.n))
    vectors = _unpack_vectors(arrays, actions)
    own = checked(arrays, PROTOTYPES, d=len(features.names), A=len(vectors), M=len(vectors))
    return RealPrototypes(**own, vectors=vectors)


def _unpack_vectors(arrays: Arrays, actions: Actions) -> Array:
    vectors = checked(arrays, VECTORS, a=actions.width)["vectors"]
    require(not actions.finite, "actions")
    return vectors


def pack_skills(skills: Sequence[Skill]) -> Packed:
    about = [{field: getattr(skill, field) for field in SkillFacts.model_fields} for skill in skills]
    if not skills:
        return about, {}
    real = [x.fragment.vectors for x in skills if isinstance(x.fragment, RealPrototypes)]
    return about, {
        **({"vectors": np.vstack(real)} if real else {}),
        "means": np.array([skill.region.mean for skill in skills]),
        "covariances": np.array([skill.region.covariance for skill in skills]),
        "bounds": np.array([skill.region.bound for skill in skills], float),
        "sizes": np.array([len(skill.fragment) for skill in skills], np.int64),
        "points": np.hstack([skill.fragment.points for skill in skills]),
        "actions": np.hstack([skill.fragment.actions for skill in skills]),
        "relevances": np.array([skill.fragment.relevance for skill in skills]),
    }


@as_stored("skills")
def unpack_skills(about: Any, arrays: Arrays, features: Features, actions: Actions) -> list[Skill]:
    if not about:
        return []
    vectors = None if actions.listed else _unpack_vectors(arrays, actions)
    sizes = {"A": actions.n} if vectors is None else {"A": len(vectors), "M": len(vectors)}
    arrays = checked(arrays, SKILLS, K=len(about), d=len(features.names), **sizes)
    require(arrays["sizes"].sum() == len(arrays["actions"]), "skills")
    np.linalg.cholesky(arrays["covariances"])  # raises unless each is positive definite
    starts, skills = np.cumsum([0, *arrays["sizes"]]), []
    for index, facts in enumerate(about):
        own = slice(starts[index], starts[index + 1])
        region = Region(arrays["means"][index], arrays["covariances"][index], float(arrays["bounds"][index]))
        fragment = Prototypes(arrays["points"][:, own], arrays["actions"][own], arrays["relevances"][index])
        if vectors is not None:
            require(fragment.actions.max() < len(fragment), "skills")
            fragment = RealPrototypes(**vars(fragment), vectors=vectors[own])
        skills.append(Skill(region=region, fragment=fragment, **dict(SkillFacts.read(facts))))
    return skills
