"""The map of a finished policy."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from wellworn.arrays import sampled
from wellworn.core.solution import Solution
from wellworn.errors import WellwornError
from wellworn.policies.abstract import name_actions
from wellworn.spaces.features import choose_features

MOST_STATES = 20_000


def draw_map(solution: Solution, path: str | PathLike[str], title: str, env: Any = None) -> Path:
    """Only states in which it has acted are drawn, since elsewhere its choice is a guess."""
    from wellworn.output.files import write_picture
    from wellworn.output.policy_map import map_figure

    policy, states = solution.policy, sampled(solution.states, MOST_STATES)
    features, actions = policy.features, policy.actions
    if len(features.names) > 2:  # the observation itself may have few enough
        features = choose_features(env, features.observations, None, states[0])
    if len(features.names) > 2 or not (actions.finite or actions.width == 1):
        raise WellwornError(
            f"A map needs at most two features and one action at a time, but this has {policy.features} "
            f"and actions {actions}. Draw its prototypes with `wellworn abstract` instead."
        )
    names = name_actions(actions, env) if actions.finite else None
    figure = map_figure(features(states), np.ravel(policy.act(states)), features.names, names, title)
    write_picture(Path(path), figure)
    return Path(path)
