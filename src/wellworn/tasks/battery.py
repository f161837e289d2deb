"""A battery that buys power when it is cheap, and sells it when it is dear."""

import math
from numbers import Real
from random import Random
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from wellworn.errors import WellwornError, unknown, whole_number

SELL, IDLE, BUY = range(3)
QUARTERS, HOURS = 4, 24
MEAN_PRICE, NOISE_KEPT = 80.0, 0.7


class BatteryEnv(gym.Env[Any, Any]):
    """Trade power through a daily cycle of noisy prices. There is no goal.

    ## Observations and actions
    The charge (0 to 1), the price of a full charge, and the hour (0 to 23). Actions 0 to 2 sell a quarter,
    idle and buy a quarter. Selling when empty and buying when full do nothing.

    ## Rewards and endings
    The money gained, of which a sale keeps the share `efficiency`. The price is
    80 + `swing` cos(2π(hour - `peak_hour`)/24), plus 0.7 of the last hour's noise and a normal draw with the
    standard deviation `noise`. An episode starts empty at midnight, and `gym.make` truncates it after
    72 hours.

    ## Arguments
    - `task`: task 0 has its peak at 18, a swing of 40 and an efficiency of 0.9. Any other draws them from
      17 to 19, 30 to 50, and 0.85 to 0.95.
    - `peak_hour`, `swing`, `efficiency`: in place of the task's.
    - `noise`: 8.

    `rule` trades by the clock. On task 0 it earns 192.5 on average.
    """

    feature_names, action_names = ("charge", "price", "hour"), ("sell", "idle", "buy")

    def __init__(
        self,
        task: int = 0,
        *,
        peak_hour: float | None = None,
        swing: float | None = None,
        efficiency: float | None = None,
        noise: float = 8.0,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise unknown("render_mode", render_mode, ())
        # Python keeps `random()` the same across releases, so a task number always means the same task.
        random = Random(whole_number("task", task))
        shift, stretch, gain = (2 * random.random() - 1 if task else 0.0 for _ in range(3))
        self.peak_hour = _up_to("peak_hour", 18 + shift if peak_hour is None else peak_hour, HOURS)
        self.swing = _up_to("swing", 40 + 10 * stretch if swing is None else swing, 1000)
        self.efficiency = _up_to("efficiency", 0.9 + 0.05 * gain if efficiency is None else efficiency, 1)
        self.noise = _up_to("noise", noise, 1000)
        self.observation_space = spaces.Box(
            np.array([0, -np.inf, 0]), np.array([1, np.inf, HOURS - 1]), dtype=np.float64
        )
        self.action_space = spaces.Discrete(3)
        self.quarters, self.hour, self.deviation = 0, 0, 0.0

    @property
    def price(self) -> float:
        cycle = math.cos(2 * math.pi * (self.hour - self.peak_hour) / HOURS)
        return MEAN_PRICE + self.swing * cycle + self.deviation

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.quarters, self.hour = 0, 0
        self.deviation = self.np_random.normal(0, self.noise / math.sqrt(1 - NOISE_KEPT**2))
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if action not in (SELL, IDLE, BUY):
            raise WellwornError(
                f"Action {action!r} is outside {self.action_space}. Send one from that space."
            )
        sold = self.quarters - min(max(self.quarters + int(action) - IDLE, 0), QUARTERS)
        earned = sold / QUARTERS * self.price * (self.efficiency if sold > 0 else 1)
        self.quarters, self.hour = self.quarters - sold, (self.hour + 1) % HOURS
        self.deviation = NOISE_KEPT * self.deviation + self.np_random.normal(0, self.noise)
        return self._observation(), earned, False, False, {}

    def rule(self, observation: Any) -> int:
        """Buy in the four hours that are usually cheapest, and sell in the four dearest."""
        since_window = (observation[2] - self.peak_hour + QUARTERS / 2) % HOURS
        if since_window < QUARTERS:
            return SELL
        return BUY if 0 <= since_window - HOURS / 2 < QUARTERS else IDLE

    def _observation(self) -> Any:
        return np.array([self.quarters / QUARTERS, self.price, self.hour])


def _up_to(name: str, value: object, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise WellwornError(f"{name}={value!r} is not usable: give a number from 0 to {most}.")
    return float(value)
