"""What stands between a learner and the bare env."""

from typing import Any

import gymnasium as gym
from gymnasium import wrappers

from wellworn.errors import WellwornError

_ADDED_BY_MAKE = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)


def layers(env: gym.Env[Any, Any]) -> list[Any]:
    """The wrappers, outermost first."""
    return [env, *layers(env.env)] if isinstance(env, gym.Wrapper) else []


def is_plain(env: gym.Env[Any, Any]) -> bool:
    """Whether every wrapper is one that `gym.make` adds by itself."""
    return all(type(layer) in _ADDED_BY_MAKE for layer in layers(env))


def check_single(env: Any) -> None:
    """Refuse what is not one env that waits for `reset`."""
    if isinstance(env, gym.vector.VectorEnv) or hasattr(env, "num_envs"):
        raise WellwornError(
            f"{env} is a vector env, whose automatic resets would join separate episodes. "
            "Pass a single env from gym.make."
        )
    if hasattr(env, "possible_agents"):
        raise WellwornError(
            f"{env} is a PettingZoo env, with several agents. Wrap it as a gym.Env in which one agent "
            "learns, and whose step also plays the others."
        )
    if not all(hasattr(env, name) for name in ("reset", "step", "observation_space", "action_space")):
        raise WellwornError(f"{env!r:.200} is not a Gymnasium env. Pass the result of gym.make(...).")
    if not isinstance(env.observation_space, gym.Space):
        raise old_gym(f"{env} has spaces that are not Gymnasium's")


def old_gym(symptom: str) -> WellwornError:
    return WellwornError(
        f"{symptom}, as in the old Gym API. Port the env to Gymnasium, where reset(seed=...) returns "
        "(observation, info) and step returns five values, or wrap it with Shimmy."
    )
