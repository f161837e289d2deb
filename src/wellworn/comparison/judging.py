"""What fixed policies earn outside the budget: each run's final one, a random one, and the user's rules."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from wellworn.core.rollouts import Decide, decider, reader_of
from wellworn.errors import WellwornError
from wellworn.families.makers import Maker, opened
from wellworn.families.recipes import Env
from wellworn.families.trials import difference, random_policy
from wellworn.policies.policy import Actor
from wellworn.spaces.conventions import MASK, as_reward, episode_limit
from wellworn.spaces.seeding import seeded

LEARNT_FOR_EACH, MOST_EPISODES = 25, 20  # one episode of evaluation for so many of learning
FEWEST_RANDOM, RANDOM_SHARE, REFERENCE_EPISODES = 3, 0.005, 30  # the share is of one arm's budget


class Played(NamedTuple):
    rewards: list[float]
    terminated: bool


class Judge:
    """`settings` are keywords of `learn`. `evaluations` is the user's count of episodes for a policy."""

    def __init__(
        self, family: Mapping[str, Maker], settings: dict[str, Any], evaluations: int | None
    ) -> None:
        self.makers, self.settings, self.evaluations = list(family.values()), settings, evaluations
        self.options = settings.get("reset_options")

    def final_policy(self, policy: Any, env: Env, seed: int, learnt: int) -> dict[str, Any]:
        """Facts for the lifetime. The env is the one it learnt on, so a wrapper's statistics still fit."""
        count = min(max(1, round(learnt / LEARNT_FOR_EACH)), MOST_EPISODES)
        count = count if self.evaluations is None else self.evaluations
        if policy is None or not count:
            return {}
        episodes = list(self._episodes(policy, env, seed, count))
        returns, steps = [sum(x.rewards) for x in episodes], [len(x.rewards) for x in episodes]
        endings = [x.rewards[-1] * x.terminated for x in episodes]
        return {"policy": {"returns": returns, "steps": steps, "endings": endings}}

    def twin(self, policy: Any, position: int, seed: int, earned: dict[str, Any]) -> int | None:
        """The task before, if neither a trial nor this policy's first episode can tell the two apart."""
        before, own = self.makers[position - 1], self.makers[position]
        if not position or own.expected is None or before.expected is None:
            return None
        if before is not own:
            if difference(own.expected, before.expected):
                return None
            with opened(before) as env, seeded(env, seed, self.options):
                [episode] = self._episodes(policy, env, seed, 1, earned["steps"][0] + 1)
            if (sum(episode.rewards), len(episode.rewards)) != (earned["returns"][0], earned["steps"][0]):
                return None
        return position - 1

    def chance(self, lifetimes: int) -> Iterator[tuple[list[float], float, float | None]]:
        """For each task, a random policy's returns, its mean steps, and its usual reward on the way."""
        episodes, steps = (
            RANDOM_SHARE * lifetimes * self.settings.get(x, math.inf) for x in ("episodes", "steps")
        )
        for position, maker in enumerate(self.makers if self.evaluations != 0 else ()):
            with opened(maker) as env, seeded(env, position, self.options):
                decide, played = random_policy(env.action_space, position), list[list[float]]()
                for start in _starts(position, REFERENCE_EPISODES):
                    played.append(self._play(decide, env, start).rewards)
                    if len(played) >= FEWEST_RANDOM and (
                        len(played) >= episodes or sum(map(len, played)) >= steps
                    ):
                        break
            on_the_way = [reward for rewards in played for reward in rewards[:-1]]
            usual = float(np.median(on_the_way)) if on_the_way else None
            yield list(map(sum, played)), sum(map(len, played)) / len(played), usual

    def rules(self, given: Any) -> dict[str, list[list[float]]]:
        """Each rule's returns on each task."""
        earned: dict[str, list[list[float]]] = {}
        for name, rule in given.items() if isinstance(given, Mapping) else [("rule", given)]:
            policies = rule if isinstance(rule, list | tuple) else [rule] * len(self.makers)
            if len(policies) != len(self.makers):
                raise WellwornError(
                    f"The rule {name!r} lists {len(policies)} policies. Give one policy, or one for each of "
                    f"{len(self.makers)} tasks."
                )
            earned[str(name)] = []
            for position, (maker, policy) in enumerate(zip(self.makers, policies, strict=True)):
                with opened(maker) as env, seeded(env, position, self.options):
                    episodes = self._episodes(policy, env, position, REFERENCE_EPISODES)
                    earned[str(name)].append([sum(x.rewards) for x in episodes])
        return earned

    def _episodes(
        self, policy: Any, env: Env, seed: int, count: int, most: float = math.inf
    ) -> Iterator[Played]:
        steady = isinstance(policy, Actor) and policy.player() is policy  # else it draws its actions
        ours = _remembering(decider(policy, env), env) if steady else None
        for start in _starts(seed, count):
            yield self._play(ours or decider(policy, env, start), env, start, most)

    def _play(self, decide: Decide, env: Env, seed: int, most: float = math.inf) -> Played:
        """Unlike `rollouts.play`, it keeps no observations, which would double the cost."""
        reader, rewards = reader_of(env, self.options), list[float]()
        (observation, info), step = reader.reset(seed), reader.step
        for _ in range(int(min(most, episode_limit(env, self.settings.get("max_episode_steps"))))):
            observation, reward, terminated, truncated, info = step(decide(observation, info))
            rewards.append(reward if type(reward) is float else as_reward(reward))
            if terminated or truncated:
                break
        if not math.isfinite(sum(rewards)):
            raise WellwornError(f"An episode has the return {sum(rewards)}. Correct the env's rewards.")
        return Played(rewards, bool(terminated))


def _starts(seed: int, count: int) -> list[int]:
    """Seeds that learning never used, and that are the same for every arm."""
    return list((np.random.SeedSequence([seed, 2]).generate_state(count) >> 1).tolist())


def _remembering(decide: Decide, env: Env) -> Decide:
    """Such policies keep no memory, so a state that recurs need not be worked out again."""
    if not isinstance(env.observation_space, gym.spaces.Discrete | gym.spaces.MultiDiscrete | gym.spaces.Box):
        return decide
    if not isinstance(env.action_space, gym.spaces.Discrete):
        return decide
    known: dict[Any, Any] = {}

    def remembered(observation: Any, info: dict[str, Any]) -> Any:
        key = np.asarray(observation).tobytes(), MASK in info and np.asarray(info[MASK]).tobytes()
        if key not in known:
            known[key] = decide(observation, info)
        return known[key]

    return remembered
