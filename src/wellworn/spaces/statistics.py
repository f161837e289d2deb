"""Wrappers that rescale by running statistics, under which the same number keeps changing its meaning."""

from typing import Any

from wellworn.errors import WellwornError
from wellworn.spaces.wrappers import layers


def check_steady(env: Any) -> None:
    """For whatever a library keeps or lends."""
    check_steady_observations(env)
    check_steady_rewards(env)


def check_steady_observations(env: Any) -> None:
    if name := _updating(env, "obs_rms"):
        raise WellwornError(
            f"{name} rescales observations by statistics that are still changing. A policy does not keep "
            "those, so it would misread any other such env. Leave the wrapper out, as wellworn's learners "
            "scale observations themselves. Or set its update_running_mean = False, and use that same "
            "obs_rms wherever the policy plays."
        )


def check_steady_rewards(env: Any) -> None:
    if name := _updating(env, "return_rms"):
        raise WellwornError(
            f"{name} rescales rewards by statistics that are still changing, so neither episodes nor tasks "
            "can be compared. Leave the wrapper out, as wellworn's learners take rewards in any units (a "
            "learner of your own can add it inside train). Or set its update_running_mean = False."
        )


def _updating(env: Any, statistics: str) -> str | None:
    """Found by Gymnasium's name for the attribute, which the many copies of its wrappers have kept."""
    for layer in layers(env):
        if statistics in vars(layer) and getattr(layer, "update_running_mean", True):
            return type(layer).__name__
    return None
