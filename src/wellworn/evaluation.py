"""`evaluate`: what a fixed policy earns on an env, and how sure that figure is."""

from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.core.estimates import Estimate, mean_interval
from wellworn.core.rollouts import after_reset, decider, play_from, reader_of, reported_success
from wellworn.errors import WellwornError, whole_number
from wellworn.policies.policy import Actor
from wellworn.progress import progress
from wellworn.spaces.conventions import episode_limit, time_limit
from wellworn.spaces.statistics import check_steady_observations, check_steady_rewards


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """`low` and `high` bound a 95% t interval for the mean return. One episode bounds nothing."""

    returns: Floats
    lengths: Ints
    mean: float
    low: float
    high: float
    success_rate: float | None  # None if the env never spoke of success
    cut: int  # episodes that `evaluate` ended, and not the env

    def __str__(self) -> str:
        count, form = len(self.returns), ",.0f" if 1000 <= abs(self.mean) < 1e9 else ".4g"
        mean, low, high = (format(x, form) for x in (self.mean, self.low, self.high))
        interval = f" (95% interval: {low} to {high})" if count > 1 else ""
        rate = "" if self.success_rate is None else f", {self.success_rate:.0%} successful"
        cut = f" {self.cut:,} did not end, and counted up to step {self.lengths.max():,}." if self.cut else ""
        return (
            f"Mean return {mean}{interval} over {count:,} episode{'s' * (count > 1)}, "
            f"mean length {self.lengths.mean():,.1f}{rate}.{cut}"
        )

    def __repr__(self) -> str:
        return f"<Evaluation: {self}>"


def evaluate(
    policy: Any,
    env: gym.Env[Any, Any],
    episodes: int = 20,
    seed: int | None = None,
    *,
    max_episode_steps: int | None = None,
    reset_options: dict[str, Any] | None = None,
) -> Evaluation:
    """Play `episodes` of a policy, and give their `returns`, the `mean`, and its interval `low` to `high`.

    `policy` is a function of the observation, which also gets the `info` if it has such a parameter, or an
    object with Stable-Baselines3's `predict`. With a `seed`, each episode is reset from a seed of its own,
    so two policies meet the same starts. An episode is cut after `max_episode_steps`: by default the env's
    own time limit, or else 10,000.
    """
    reader, limit = reader_of(env, reset_options), episode_limit(env, max_episode_steps)
    check_steady_rewards(env)
    if isinstance(policy, Actor):
        check_steady_observations(env)
    count = whole_number("episodes", episodes, 1)
    random = None if seed is None else np.random.default_rng(whole_number("seed", seed))
    returns, lengths, reports, cut = [], [], [], 0
    with progress("Evaluating", count) as report:
        for number in range(1, count + 1):
            start = None if random is None else int(random.integers(2**31))
            episode = play_from(
                reader, after_reset(partial(decider, policy, env, number + (start or 0))), limit, start
            )
            if not np.isfinite(episode["return"]):
                raise WellwornError(
                    f"Episode {number} has the return {episode['return']}. Correct the env's rewards."
                )
            returns.append(episode["return"])
            lengths.append(episode["steps"])
            reports.append(reported_success(episode))
            cut += not episode.terminated and episode["steps"] == limit != time_limit(env)
            report(number)
    mean, low, high = map(
        float, mean_interval(np.array(returns)) if count > 1 else Estimate(returns[0], -inf, inf)
    )
    rate = None if reports.count(None) == count else reports.count(True) / count
    return Evaluation(np.array(returns), np.array(lengths), mean, low, high, rate, cut)
