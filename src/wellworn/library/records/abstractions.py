"""An abstract policy as JSON and arrays, and back."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from wellworn.errors import WellwornError
from wellworn.library.records.packing import check_states, pack_spaces, unpack_prototypes, unpack_spaces
from wellworn.library.records.schema import (
    Arrays,
    Facts,
    Packed,
    checked,
    finite,
    indices,
    prefixed,
    require,
    under,
    wholes,
)
from wellworn.policies.abstract import AbstractPolicy, RolloutCheck
from wellworn.skills.prototypes.real import RealPrototypes
from wellworn.spaces.features import choose_features


class CheckFacts(Facts):
    on: str
    starts: int
    lost: int
    lengthened: int
    mean_return: float
    original_return: float


class AbstractionFacts(Facts):
    spaces: dict[str, Any]  # as `pack_spaces` gives them
    action_names: list[str]
    fidelity: float | None
    check: CheckFacts | None
    notes: list[str]


ABSTRACTION = {
    "states": finite("n", "w"),
    "points": replace(finite("n", "d"), nan=True),  # derived features may not have placed a state
    "conflicts": finite("aliased", "w"),
    "conflict_sizes": wholes("conflicts"),
    "exceptions": finite("exceptions", "w"),
    "exception_actions": indices("exceptions", into="A"),
}


def pack_abstraction(policy: AbstractPolicy) -> Packed:
    if not isinstance(policy, AbstractPolicy):
        raise WellwornError(f"{policy!r:.200} is not an abstraction. Pass what ww.abstract returned.")
    spaces, space_arrays = pack_spaces(policy.features, policy.action_set)
    about = {
        "spaces": spaces,
        "action_names": policy.action_names,
        "fidelity": policy.fidelity,
        "check": asdict(policy.check) if policy.check else None,
        "notes": policy.notes,
    }
    no_states = policy.states[:0]
    return about, {
        **prefixed("spaces", space_arrays),
        **prefixed("codebook", vars(policy.codebook)),
        "states": policy.states,
        "points": policy.points,
        "conflicts": np.vstack([no_states, *policy.conflicts]),
        "conflict_sizes": np.array(list(map(len, policy.conflicts)), np.int64),
        "exceptions": np.vstack([no_states, *policy.exceptions]),
        "exception_actions": np.array(list(policy.exceptions.values()), np.int64),
    }


def unpack_abstraction(about: Any, arrays: Arrays, function: Callable[[Any], Any] | None) -> AbstractPolicy:
    """Without its `function`, a policy in custom features can be read but cannot act."""
    facts = AbstractionFacts.read(about)
    features, actions = unpack_spaces(facts.spaces, under("spaces", arrays))
    observations, codebook = (
        features.observations,
        unpack_prototypes(under("codebook", arrays), features, actions),
    )
    choices = len(codebook.vectors) if isinstance(codebook, RealPrototypes) else actions.n
    own = checked(arrays, ABSTRACTION, w=observations.width, d=len(features.names), A=choices)
    states, sizes = own["states"], own["conflict_sizes"]
    check_states(observations, states, own["conflicts"], own["exceptions"])
    require(len(states) and sizes.sum() == len(own["conflicts"]), "states")
    require(len(facts.action_names) == choices, "action names")
    if function is not None:
        features = features.joined(choose_features(None, observations, function, states[0]))
    exceptions = zip(own["exceptions"].tolist(), own["exception_actions"].tolist(), strict=True)
    return AbstractPolicy(
        features,
        actions,
        codebook,
        states,
        own["points"],
        facts.action_names,
        fidelity=facts.fidelity,
        conflicts=np.split(own["conflicts"], sizes.cumsum())[:-1],
        exceptions={tuple(state): action for state, action in exceptions},
        check=RolloutCheck(**dict(facts.check)) if facts.check else None,
        notes=facts.notes,
    )
