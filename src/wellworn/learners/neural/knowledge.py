"""All that the networks have learnt, as plain arrays: what a policy holds, and what a run starts from."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.learners.neural.network import SINGLE, first_weights, scale_outputs
from wellworn.spaces.actions import Actions

FIRST_TEMPERATURE = 0.02
ACTOR_GAIN, CRITIC_GAIN = 0.05, 0.1
REWARDS_IN_A_UNIT = 10  # standard deviations, which keeps values near 1


class Shape(NamedTuple):
    inputs: int
    outputs: int


def shapes(inputs: int, actions: Actions) -> tuple[Shape | None, Shape]:
    """The actor's, which finite actions do not need, and a critic's."""
    if actions.finite:
        return None, Shape(inputs, actions.n)
    return Shape(inputs, 2 * actions.width), Shape(inputs + actions.width, 1)


@dataclass(frozen=True, eq=False)
class Units:
    """What states and rewards are measured against, as `count` steps have shown it."""

    count: int
    centres: Floats
    spreads: Floats
    reward_scale: float
    measured: Array | bool = True  # for each number: False if those steps lacked it

    @classmethod
    def unknown(cls, width: int) -> Self:
        return cls(0, np.zeros(width), np.zeros(width), 1.0)

    def joined(self, states: Floats, rewards: Floats) -> Self:
        """With these steps counted too."""
        count = self.count + len(rewards)
        new, old = len(rewards) / count, self.count / count
        centres = states[0] + (states - states[0]).mean(axis=0)
        own = (states - centres).var(axis=0)
        earlier = np.where(self.measured, self.centres, centres)
        variances = old * np.where(self.measured, self.spreads**2, own) + new * own
        variances += old * new * (centres - earlier) ** 2
        # Constant rewards have no spread, but they do have a size.
        scale = REWARDS_IN_A_UNIT * max(rewards.std(), np.sqrt((rewards**2).mean()) / 2)
        scale = float(np.sqrt(old * self.reward_scale**2 + new * scale**2))
        return type(self)(count, old * earlier + new * centres, np.sqrt(variances), scale or 1.0)


@dataclass(frozen=True, eq=False)
class Knowledge:
    actor: Array  # (weights,), and empty with finite actions
    critics: Array  # (2, weights), whose outputs are in units of the reward scale
    temperature: float
    units: Units

    @classmethod
    def blank(cls, inputs: int, actions: Actions, units: Units, random: np.random.Generator) -> Self:
        actor, critic = shapes(inputs, actions)
        return cls(
            first_weights(*actor, ACTOR_GAIN, random) if actor else np.zeros(0, SINGLE),
            np.array([first_weights(*critic, CRITIC_GAIN, random) for _ in range(2)]),
            FIRST_TEMPERATURE,
            units,
        )

    def is_finite(self) -> bool:
        units = self.units
        parts = self.actor, self.critics, self.temperature, units.centres, units.spreads, units.reward_scale
        return all(np.isfinite(part).all() for part in parts)

    def towards(self, newer: Self, share: float, outputs: int) -> Self:
        """A step of a running mean of the weights. `outputs` is how many a critic has."""
        critics = self.critics.copy()
        scale_outputs(critics, outputs, kept_values(self.units, newer.units))
        actor = self.actor + SINGLE(share) * (newer.actor - self.actor)
        return replace(newer, actor=actor, critics=critics + SINGLE(share) * (newer.critics - critics))


def kept_values(old: Units, new: Units) -> float:
    """The factor for a critic's outputs that keeps their meaning. A jump in scale only makes them smaller."""
    return min(old.reward_scale / new.reward_scale, 2.0) if old.count else 1.0
