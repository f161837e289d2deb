"""A copy is played beside its original, since a few wrong actions can ruin an episode."""

from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.core import rollouts
from wellworn.core.experience import Episode
from wellworn.learners.neural.cloning import Imitation
from wellworn.library.imports.imitation import Lessons
from wellworn.library.imports.playing import advised
from wellworn.policies.policy import Policy
from wellworn.spaces.conventions import Reader, episode_limit

STARTS, STEPS = 20, 10_000  # after either, the original plays no further episode
KEPT, REFITS = 0.95, 3  # the share of its return that a copy should keep, and the attempts to mend one


@dataclass(frozen=True)
class Check:
    """Mean returns from the same starts, which the copy had not been shown."""

    starts: int
    original: float
    copy: float

    @property
    def passed(self) -> bool:
        return self.copy >= self.original - (1 - KEPT) * abs(self.original)

    def __str__(self) -> str:
        return (
            f"From {self.starts} fresh start{'s' * (self.starts > 1)} the original earns {self.original:.4g} "
            f"an episode, and the stored copy {self.copy:.4g}."
            + " The copy falls short: more episodes= may help, unless the original has a memory."
            * (not self.passed)
        )


@dataclass(frozen=True)
class Original:
    policy: Any
    env: gym.Env[Any, Any]
    episodes: int
    seed: np.random.SeedSequence

    def checked(self, copy: Policy, lessons: Lessons) -> tuple[Policy, Check]:
        """A network that falls short also learns what the original does in the states to which it strays
        (DAgger; Ross, Gordon and Bagnell, 2011). The attempt that earns most is kept."""
        reader, limit, actions = Reader(self.env), episode_limit(self.env), copy.actions
        reader.use_masks(actions)
        seeds = iter(self.seed.generate_state((1 + REFITS) * STARTS).tolist())
        before: dict[int, Episode] = {}
        while len(before) < min(STARTS, self.episodes) and sum(x["steps"] for x in before.values()) < STEPS:
            start = next(seeds)
            before[start] = rollouts.play_from(reader, rollouts.decider(self.policy, self.env), limit, start)
        original = float(np.mean([episode["return"] for episode in before.values()]))

        def attempt(policy: Policy) -> tuple[Policy, Check]:
            returns = [rollouts.play_from(reader, policy, limit, start)["return"] for start in before]
            return policy, Check(len(before), original, float(np.mean(returns)))

        attempts = [attempt(copy)]
        while isinstance(copy, Imitation) and not attempts[-1][1].passed and len(attempts) <= REFITS:
            for _ in before:
                played = advised(self.policy, reader, actions, limit, next(seeds), copy)
                states = copy.features.observations.flatten(played.observations[:-1])
                lessons = lessons.with_more(states, actions.encode(played.advice))
            copy = replace(copy, knowledge=lessons.learnt(*copy.spaces()))
            attempts.append(attempt(copy))
        return max(attempts, key=lambda pair: pair[1].copy)
