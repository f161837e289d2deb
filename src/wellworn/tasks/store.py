"""A store that reorders one product, and loses the sales that it cannot serve."""

import math
from functools import cached_property
from numbers import Real
from random import Random
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from scipy.stats import poisson

from wellworn.errors import WellwornError, unknown, whole_number

MOST_STOCK, LARGEST_ORDER, FIRST_STOCK, DAYS = 40, 10, 10, 100
USUAL_DEMAND, MOST_DEMAND = 4.5, 1000


class StoreEnv(gym.Env[Any, Any]):
    """Order each day, so that the shelf is neither full nor empty. There is no goal.

    ## Observations and actions
    The stock (0 to 40) and the order on its way (0 to 10). The action is today's order, of 0 to 10 units,
    which is on the shelf two days later. What does not fit there is thrown away.

    ## Rewards and endings
    Demand is Poisson. Each unit left at the day's end costs `holding_cost`, and each sale lost costs
    `lost_sale_cost`. An episode starts with 10 units, and `gym.make` truncates it after 100 days.

    ## Arguments
    - `task`: task 0 has a mean demand of 4.5, and any other draws one from 2 to 7.
    - `demand`: the mean, in place of the task's.
    - `holding_cost`, `lost_sale_cost`: 1 and 4.

    `rule` is the best base-stock rule. On task 0 it earns -442 on average.
    """

    feature_names = ("stock", "on its way")
    action_names = tuple(f"order {units}" for units in range(LARGEST_ORDER + 1))

    def __init__(
        self,
        task: int = 0,
        *,
        demand: float | None = None,
        holding_cost: float = 1.0,
        lost_sale_cost: float = 4.0,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise unknown("render_mode", render_mode, ())
        # Python keeps `random()` the same across releases, so a task number always means the same task.
        drawn = 2 + 5 * Random(whole_number("task", task)).random()
        if demand is None:
            demand = drawn if task else USUAL_DEMAND
        self.demand = _amount("demand", demand, MOST_DEMAND)
        self.holding_cost = _amount("holding_cost", holding_cost)
        self.lost_sale_cost = _amount("lost_sale_cost", lost_sale_cost)
        self.observation_space = spaces.MultiDiscrete([MOST_STOCK + 1, LARGEST_ORDER + 1])
        self.action_space = spaces.Discrete(LARGEST_ORDER + 1)
        self.stock, self.coming = FIRST_STOCK, 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.stock, self.coming = FIRST_STOCK, 0
        return np.array([self.stock, self.coming]), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if action not in range(LARGEST_ORDER + 1):
            raise WellwornError(
                f"Action {action!r} is outside {self.action_space}. Send one from that space."
            )
        asked = int(self.np_random.poisson(self.demand))
        left, lost = max(self.stock - asked, 0), max(asked - self.stock, 0)
        self.stock, self.coming = min(left + self.coming, MOST_STOCK), int(action)
        cost = self.holding_cost * left + self.lost_sale_cost * lost
        return np.array([self.stock, self.coming]), -cost, False, False, {}

    def rule(self, observation: Any) -> int:
        """Order what brings the stock and the order on its way up to `base_stock`."""
        stock, coming = observation
        return int(min(max(self.base_stock - stock - coming, 0), LARGEST_ORDER))

    @cached_property
    def base_stock(self) -> int:
        """The level at which `rule` costs least over 100 days, by exact evaluation."""
        return min(range(MOST_STOCK + LARGEST_ORDER + 1), key=self._expected_cost)

    def _expected_cost(self, level: int) -> float:
        units, coming = np.arange(MOST_STOCK + 1), np.arange(LARGEST_ORDER + 1)
        leaving = poisson.pmf(units[:, None] - units, self.demand)  # stock × units left
        leaving[:, 0] = poisson.sf(units - 1, self.demand)
        left = leaving @ units
        daily = self.holding_cost * left + self.lost_sale_cost * (self.demand - units + left)
        orders = np.clip(level - units[:, None] - coming, 0, LARGEST_ORDER)
        shelved = np.minimum(units[:, None] + coming, MOST_STOCK)  # units left × order on its way
        costs = np.zeros(orders.shape)
        for _ in range(DAYS):
            costs = daily[:, None] + np.einsum("sl,lcs->sc", leaving, costs[shelved[:, :, None], orders.T])
        return float(costs[FIRST_STOCK, 0])


def _amount(name: str, value: object, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < most:
        below = f" and below {most}" if most < math.inf else ""
        raise WellwornError(f"{name}={value!r} is not usable: give a finite number of at least 0{below}.")
    return float(value)
