"""The wrapper through which the user's own learner meets a task. It keeps the record and the budget."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import Any, Self

import gymnasium as gym
import numpy as np

from wellworn.core.experience import Episode
from wellworn.errors import WellwornError
from wellworn.spaces.conventions import as_reward, episode_limit, success_in
from wellworn.spaces.statistics import check_steady_rewards


class BudgetSpent(BaseException):
    """A learner asked for a step beyond its budget. Like Ctrl-C, it passes through `except Exception`."""


class Budgeted(gym.Wrapper[Any, Any, Any, Any]):
    """`rows` has the steps, return and success of each episode that ended. Other steps only count."""

    def __init__(
        self,
        env: gym.Env[Any, Any],
        seed: int,
        steps: int,
        success: Callable[[Episode], bool] | None = None,
        max_episode_steps: int | None = None,
        reset_options: dict[str, Any] | None = None,
    ) -> None:
        check_steady_rewards(env)
        super().__init__(env)
        self.rows: list[tuple[int, float, bool]] = []
        self.steps, self.judged, self.cut, self.finished = 0, success is not None, False, False
        self._seed, self._budget, self._success, self._options = seed, steps, success, reset_options
        self._limit, self._seeded = episode_limit(env, max_episode_steps), False
        self._episode: Episode | None = None
        self._succeeded = False
        env.action_space.seed(seed)

    def __deepcopy__(self, _: Any) -> Self:
        return self  # a copied model then steps no env that goes uncounted

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._check_current()
        if seed is not None or not self._seeded:
            # Mixed with ours, so that a learner which always passes 0 still gets independent lifetimes.
            seed = int(np.random.SeedSequence([self._seed, 3, seed or 0]).generate_state(1)[0] >> 1)
        options = options if self._options is None else self._options | (options or {})
        observation, info = self.env.reset(seed=seed, **({} if options is None else {"options": options}))
        self._episode, self._succeeded, self._seeded = Episode([deepcopy(observation)]), False, True
        return observation, info

    def step(self, action: Any) -> Any:
        self._check_current()
        if self.steps >= self._budget:
            self.cut = True
            raise BudgetSpent(f"All {self._budget:,} steps are spent.")
        if (episode := self._episode) is None:
            raise WellwornError(
                "train stepped the env outside an episode. Call env.reset() first, and after each."
            )
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.steps += 1
        episode.rewards.append(as_reward(reward))
        if not self._success and (said := success_in(info)) is not None:
            self.judged, self._succeeded = True, self._succeeded or said
        if self._success:
            episode.observations.append(deepcopy(observation))
            episode.actions.append(deepcopy(action))
            episode.infos.append(dict(info))
        truncated = truncated or len(episode.rewards) >= self._limit
        if terminated or truncated:
            episode.terminated, episode.truncated = bool(terminated), bool(truncated)
            self._record(episode)
        # The last step ends its episode, so that a loop which finishes episodes stops in time.
        return observation, reward, terminated, truncated or self.steps == self._budget, info

    def close(self) -> None:
        """The final policy has yet to be evaluated on this env."""

    def _record(self, episode: Episode) -> None:
        if not math.isfinite(earned := sum(episode.rewards)):
            raise WellwornError(f"An episode has the return {earned}. Correct the env's rewards.")
        succeeded = bool(self._success(episode)) if self._success else self._succeeded
        self.rows.append((len(episode.rewards), earned, succeeded))
        self._episode = None

    def _check_current(self) -> None:
        if self.finished:
            raise WellwornError(
                "train used the env of an earlier task. Learn on the env that this call was given: with "
                "Stable-Baselines3, call model.set_env(env)."
            )
