"""The one reader of how envs spell masks, success and time limits, and of whether they keep to the API."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import wrappers

from wellworn.arrays import Array
from wellworn.errors import WellwornError, whole_number
from wellworn.spaces.actions import Actions
from wellworn.spaces.wrappers import check_single, layers, old_gym

Info = dict[str, Any]
DEFAULT_EPISODE_LIMIT = 10_000  # for an env that has no time limit
MASK = "action_mask"  # in the info (Gymnasium), or in the info or a Dict observation (PettingZoo)
SUCCESS_KEYS = ("is_success", "success")  # Gymnasium-Robotics' and Stable-Baselines3's; Meta-World's
# In logs: as Minari, Gymnasium and D4RL name the two ways in which an episode ends.
TERMINATION_KEYS = ("terminations", "terminated", "terminals")
TRUNCATION_KEYS = ("truncations", "truncated", "timeouts")
# The old Gym API and Stable-Baselines3 have one flag for both, and tell a time limit in the info.
DONE_KEYS, TIMED_OUT = ("dones", "done"), "TimeLimit.truncated"


def mask_in(observation: Any, info: Mapping[str, Any] | None) -> Any:
    """The mask as the env gave it, or None."""
    mask = info.get(MASK) if info else None
    return observation.get(MASK) if mask is None and isinstance(observation, dict) else mask


def allowed_actions(actions: Actions, observation: Any, info: Mapping[str, Any] | None) -> Array | None:
    """A flag for each listed action, or None without a mask."""
    if (mask := mask_in(observation, info)) is None:
        return None
    if not (allowed := actions.mask(mask)).any():
        raise no_action_allowed()
    return allowed


def no_action_allowed() -> WellwornError:
    return WellwornError(
        "The action mask allows no action, but the episode goes on. Correct the mask, or end the episode."
    )


def success_in(info: Mapping[str, Any]) -> bool | None:
    """Whether this step reports a success, or None if it does not say. One such step makes an episode one."""
    said = None
    for key in SUCCESS_KEYS:
        if (flag := info.get(key)) is not None:
            try:
                said = said or bool(flag > 0)  # so NaN, which some give until the end, is no success
            except (TypeError, ValueError):
                raise WellwornError(
                    f"info[{key!r}] is {flag!r:.200}, which is not one flag, so it cannot tell a success. "
                    "Make it True or False, or give it another name."
                ) from None
    return said


def time_limit(env: Any) -> int | None:
    limits = [layer._max_episode_steps for layer in layers(env) if isinstance(layer, wrappers.TimeLimit)]
    return min(limits, default=None)


def episode_limit(env: Any, asked: int | None = None) -> int:
    """The step at which an episode is cut, if the env has not ended it."""
    own = time_limit(env)
    if asked is None:
        return own or DEFAULT_EPISODE_LIMIT
    if whole_number("max_episode_steps", asked, 1) > (own or asked):
        raise WellwornError(
            f"max_episode_steps={asked} is above the env's own time limit of {own}, which comes first. "
            f"Raise that one: gym.make(..., max_episode_steps={asked})."
        )
    return asked


def as_reward(reward: Any) -> float:
    try:
        return float(reward) if isinstance(reward, np.generic) else float(np.asarray(reward).item())
    except (TypeError, ValueError):
        raise WellwornError(
            f"The reward {reward!r:.200} is not one number. Correct the env's reward."
        ) from None


def bad_step(result: Any) -> WellwornError:
    if isinstance(result, tuple) and len(result) == 4:
        return old_gym("The env's step returned 4 values")
    return WellwornError(
        f"The env's step returned {result!r:.200}. It must return (observation, reward, terminated, "
        "truncated, info), where info is a dict."
    )


def has_mask_method(env: Any) -> bool:
    return isinstance(env, gym.Env) and env.has_wrapper_attr("action_masks")


def mask_method(env: Any, actions: Actions) -> Callable[[], Any] | None:
    """What gives the present mask of an env that has sb3-contrib's `action_masks()`."""
    if not has_mask_method(env):
        return None
    own, ends = env.get_wrapper_attr("action_masks"), np.cumsum(actions.sizes)[:-1]
    if not callable(own):
        return None
    # Its masks lie end to end, which for two binary dimensions cannot be told by their number.
    return (lambda: tuple(np.split(np.ravel(own()), ends))) if len(ends) else own


class ActionWatch:
    """Some envs, such as highway-env's, make their spaces anew at each reset."""

    def __init__(self, env: Any) -> None:
        self.env, self._space = env, env.action_space

    def check(self) -> None:
        """After a reset."""
        if (space := self.env.action_space) is not self._space and space != self._space:
            raise WellwornError(
                f"The env's actions changed from {self._space} to {space} at a reset. If they settle at the "
                "first, reset the env once before you take its spaces or wrap it. If they keep changing, "
                'declare them all, and give the allowed ones as info["action_mask"].'
            )


class Reader:
    """An env's `reset` and `step`, with any mask from `action_masks()` put into the info."""

    def __init__(self, env: Any, reset_options: Info | None = None) -> None:
        check_single(env)
        if not isinstance(reset_options, Mapping | None):
            raise WellwornError(f"reset_options={reset_options!r:.200} is not usable: give a dict.")
        if not any(
            x.name == "seed" or x.kind == x.VAR_KEYWORD
            for x in inspect.signature(env.reset).parameters.values()
        ):
            raise old_gym("The env's reset takes no seed")
        self.env, self.options = env, reset_options
        self._masks: Callable[[], Any] | None = None
        self.step: Callable[[Any], Any] = env.step

    def use_masks(self, actions: Actions) -> None:
        self._masks = mask_method(self.env, actions)
        self.step = self._masked_step if self._masks else self.env.step

    def reset(self, seed: int | None = None) -> tuple[Any, Info]:
        keywords: Info = {} if seed is None else {"seed": seed}
        if self.options is not None:
            keywords["options"] = dict(self.options)  # some envs take entries out
        result = self.env.reset(**keywords)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise old_gym("The env's reset returned no (observation, info) pair")
        return result[0], self.with_mask(result[1])

    def with_mask(self, info: Info) -> Info:
        return {**info, MASK: self._masks()} if self._masks else info

    def _masked_step(self, action: Any) -> Any:
        *outcome, info = self.env.step(action)
        return *outcome, self.with_mask(info)
