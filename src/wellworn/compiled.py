"""Envs whose reset and step are Numba functions, so that a learner can run without Python in the loop."""

from collections.abc import Callable
from functools import cache
from typing import Any

import gymnasium as gym
import numba
import numpy as np
from numba import types
from numba.core.errors import NumbaError
from numba.extending import is_jitted

from wellworn import rng
from wellworn.arrays import Array, Floats
from wellworn.errors import WellwornError

TERMINATED, TRUNCATED, SUCCESS = 1, 2, 4

Reset = Callable[[Floats, Array, Floats], None]
Step = Callable[[Floats, Array, int, Floats], tuple[float, int]]


RESET_TYPE = types.none(types.float64[::1], types.uint64[::1], types.float64[::1])
STEP_TYPE = types.Tuple((types.float64, types.int64))(
    types.float64[::1], types.uint64[::1], types.int64, types.float64[::1]
)


@cache
def _conformed(reset: Reset, step: Step) -> tuple[Reset, Step]:
    """A user's functions with the exact types that the compiled loop calls."""
    if step.__module__.startswith("wellworn."):
        return reset, step  # wrapping would cost them their disk cache
    own_reset = reset if is_jitted(reset) else numba.njit(reset)
    own_step = step if is_jitted(step) else numba.njit(step)

    def typed_reset(world: Floats, random: Array, out: Floats) -> None:
        own_reset(world, random, out)

    def typed_step(world: Floats, random: Array, action: int, out: Floats) -> tuple[float, int]:
        reward, flags = own_step(world, random, action, out)
        return float(reward), int(flags)

    try:
        return numba.njit(RESET_TYPE)(typed_reset), numba.njit(STEP_TYPE)(typed_step)
    except NumbaError as error:
        raise WellwornError(
            f"Numba cannot compile {reset.__name__}(world, random, out) and {step.__name__}(world, random, "
            f"action, out) -> (reward, flags). Correct them by what it says:\n{error}"
        ) from None


class CompiledEnv(gym.Env[Any, Any]):
    """A Gymnasium env made of two Numba functions and one array.

    `world` is a flat float64 array with all of the env's settings and state, and `random` is a state
    for `wellworn.rng`. Both functions write the observation's numbers to the start of `out`:

        reset(world, random, out) -> None
        step(world, random, action, out) -> (reward, flags)

    `action` counts from 0, and `flags` is a sum of TERMINATED, TRUNCATED and SUCCESS. With `masked`,
    one number for each action follows the observation in `out`: 1 if it is allowed, else 0. With
    `reports_success`, `info["is_success"]` tells whether SUCCESS was set.

    A subclass that overrides `reset` or `step` is driven from Python, like any other env.
    """

    action_space: gym.spaces.Discrete

    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.spaces.Discrete,
        reset: Reset,
        step: Step,
        world: Floats,
        *,
        masked: bool = False,
        reports_success: bool = True,
    ) -> None:
        if not isinstance(action_space, gym.spaces.Discrete) or observation_space.shape is None:
            raise WellwornError(
                f"A compiled env cannot have observations {observation_space} with actions {action_space}. "
                "Use Discrete actions, and Discrete, MultiDiscrete, MultiBinary or Box observations."
            )
        self.observation_space, self.action_space = observation_space, action_space
        self.reset_kernel, self.step_kernel = _conformed(reset, step)
        self.world = np.array(world, np.float64).ravel()
        self.masked, self.reports_success = masked, reports_success
        self.random = rng.new_state(None)
        self._width = int(np.prod(observation_space.shape))
        self.out = np.zeros(self._width + masked * int(action_space.n))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.random[:] = rng.new_state(seed)
        self.reset_kernel(self.world, self.random, self.out)
        return self._observation(), self._info(0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        index = int(action) - int(self.action_space.start)
        if not 0 <= index < self.action_space.n:
            raise WellwornError(
                f"Action {action!r} is outside {self.action_space}. Send one from that space."
            )
        reward, flags = self.step_kernel(self.world, self.random, index, self.out)
        return (
            self._observation(),
            reward,
            bool(flags & TERMINATED),
            bool(flags & TRUNCATED),
            self._info(flags),
        )

    def _observation(self) -> Any:
        space = self.observation_space
        if isinstance(space, gym.spaces.Discrete):
            return int(self.out[0])
        return self.out[: self._width].astype(space.dtype).reshape(space.shape or ())

    def _info(self, flags: int) -> dict[str, Any]:
        info: dict[str, Any] = {"is_success": bool(flags & SUCCESS)} if self.reports_success else {}
        if self.masked:
            info["action_mask"] = self.out[self._width :].astype(np.int8)
        return info
