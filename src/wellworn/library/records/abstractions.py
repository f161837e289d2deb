"""An abstract policy as JSON and arrays, and back. Unpacking raises ValueError if they do not fit."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from wellworn.errors import WellwornError
from wellworn.library.records.checks import check_states, require, within
from wellworn.library.records.packing import Arrays, Packed, pack_spaces, prefixed, under, unpack_spaces
from wellworn.policies.abstract import AbstractPolicy, RolloutCheck
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.spaces.features import choose_features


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
    features, actions = unpack_spaces(about["spaces"], under("spaces", arrays))
    states, points, sizes = arrays["states"], arrays["points"], arrays["conflict_sizes"]
    for name in "states", "conflicts", "exceptions":
        check_states(arrays[name], features.observations)
    parts, width = under("codebook", arrays), len(features.names)
    require(parts["points"].shape == (width, len(parts["actions"])) and parts["points"].size, "prototypes")
    require(parts["relevance"].shape == (width,) and (parts["relevance"] >= 0).all(), "prototypes")
    require(within(parts["actions"], actions.n) and np.isfinite(parts["points"]).all(), "prototypes")
    require(len(states) and points.shape == (len(states), width) and points.dtype == float, "states")
    require(within(sizes, 2**31) and sizes.sum() == len(arrays["conflicts"]), "conflicts")
    require(within(arrays["exception_actions"], actions.n), "exceptions")
    require(len(about["action_names"]) == actions.n, "action names")
    if function is not None:
        features = features.joined(choose_features(None, features.observations, function, states[0]))
    exceptions = zip(arrays["exceptions"].tolist(), arrays["exception_actions"].tolist(), strict=True)
    return AbstractPolicy(
        features,
        actions,
        Prototypes(**parts),
        states,
        points,
        list(map(str, about["action_names"])),
        fidelity=None if about["fidelity"] is None else float(about["fidelity"]),
        conflicts=np.split(arrays["conflicts"], sizes.cumsum())[:-1],
        exceptions={tuple(state): action for state, action in exceptions},
        check=_unpack_check(about["check"]) if about["check"] else None,
        notes=list(map(str, about["notes"])),
    )


def _unpack_check(facts: Any) -> RolloutCheck:
    starts, lost, lengthened = (int(facts[name]) for name in ("starts", "lost", "lengthened"))
    returns = float(facts["mean_return"]), float(facts["original_return"])
    return RolloutCheck(str(facts["on"]), starts, lost, lengthened, *returns)
