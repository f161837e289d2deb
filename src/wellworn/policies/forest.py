"""A policy that draws its actions from a forest's chances."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.kernels.jit import kernel
from wellworn.policies.policy import FOREST, Actor, Policy
from wellworn.skills.forest import Forest
from wellworn.spaces.actions import Actions
from wellworn.spaces.flat import Observations

UNKNOWN = -1  # in place of the previous action
SHARPNESS = 2.0  # the power of the chances, for a policy that succeeds
DOUBT = 0.01  # the share of draws that ignore the forest
STAYED, LEFT = range(2)
AVERSION = 4.0  # the power of the count of tries that went in a circle


def inputs_of(points: Floats, previous: Ints | int = UNKNOWN) -> Floats:
    """What a forest sees: the features, and the last action that changed the state."""
    inputs = np.empty((len(points), points.shape[1] + 1))
    inputs[:, :-1], inputs[:, -1] = points, previous
    return inputs


@kernel
def _draw(
    chances: Floats, sharpness: float, tries: Floats, aversion: float, allowed: Array, luck: float
) -> int:
    totals, total, action = np.empty(len(chances)), 0.0, 0
    for action in range(len(chances)):
        totals[action] = chances[action] ** sharpness
    floor = DOUBT * totals.sum() / len(chances)
    for action in range(len(chances)):
        penalty = (1 + tries[STAYED, action]) * (1 + tries[LEFT, action]) ** aversion
        total += allowed[action] * (totals[action] + floor) / penalty
        totals[action] = total
    for action in range(len(chances)):
        if totals[action] > luck * total:
            break
    return action


class Trail:
    """What one episode has tried in each state, which makes it less likely there next time.

    To come back after leaving is to go in a circle. To stay says less, as a view may not show progress.
    """

    tries: Floats  # (2, actions), in the present state

    def __init__(self, actions: int) -> None:
        self._state, self._all = b"", np.ones(actions, bool)
        self._tries: dict[bytes, Floats] = {}
        self.action = self.previous = UNKNOWN  # the last one, and the last that changed the state

    def __len__(self) -> int:
        """The states that it has been in."""
        return len(self._tries)

    def arrive(self, state: Floats) -> None:
        key = state.tobytes()
        if self.action != UNKNOWN:
            self.tries[STAYED if key == self._state else LEFT, self.action] += 1
        if key != self._state:
            if key not in self._tries:
                self._tries[key] = np.zeros((2, len(self._all)))
            self._state, self.previous, self.tries = key, self.action, self._tries[key]

    def novelty(self) -> Floats:
        """Chances for one who has no guide, and so shuns staying as much as going in a circle."""
        return (1 + self.tries[STAYED]) ** (1 - AVERSION)

    def draw(
        self, chances: Floats, sharpness: float, allowed: Array | None, random: np.random.Generator
    ) -> int:
        allowed = self._all if allowed is None else allowed
        self.action = _draw(chances, sharpness, self.tries, AVERSION, allowed, random.random())
        return self.action

    def forget_others(self) -> None:
        self._tries = {self._state: self.tries}


@dataclass(frozen=True, eq=False, repr=False)
class ForestPolicy(Policy):
    """Calling it draws an action, since a view that hides part of the state traps a greedy policy in loops.

    It has no values of its own: an action's is `worth`, less in proportion as the action is less likely.
    """

    kind: ClassVar[str] = FOREST

    forest: Forest
    worth: float = 1.0  # the mean return of the successes that it imitates

    def chances(self, states: Floats, previous: Ints | int = UNKNOWN) -> Floats:
        return self.forest(inputs_of(self.features(states), previous))

    def values(self, states: Floats) -> Floats:
        chances = self.chances(states)
        return self.worth - (abs(self.worth) or 1.0) * (1 - chances / chances.max(axis=1, keepdims=True))

    def player(self, seed: int | None = None) -> "Player":
        return Player(self, seed or 0, one_episode=True)

    @cached_property
    def _caller(self) -> "Player":
        return Player(self, 0, one_episode=False)

    def __call__(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        return self._caller(observation, info)

    def predict(self, *arguments: Any, **keywords: Any) -> tuple[Any, None]:
        return self._caller.predict(*arguments, **keywords)


class Player(Actor):
    """A forest policy with its random numbers, and a trail for each row of a batch.

    Where it cannot tell when an episode starts, it remembers its tries only while the state stays the same.
    """

    def __init__(self, policy: ForestPolicy, seed: int, one_episode: bool) -> None:
        self._policy, self._random, self._one_episode = policy, np.random.default_rng(seed), one_episode
        self._trails: list[Trail] = []

    def spaces(self) -> tuple[Observations, Actions]:
        return self._policy.spaces()

    def act(self, states: Floats, allowed: Array | None = None) -> Array:
        actions = self._policy.actions
        if len(self._trails) != len(states):
            self._trails = [Trail(actions.n) for _ in states]
        for trail, state in zip(self._trails, states, strict=True):
            trail.arrive(state)
            if not self._one_episode:
                trail.forget_others()
        chances = self._policy.chances(states, np.array([trail.previous for trail in self._trails]))
        masks = [None] * len(states) if allowed is None else allowed
        draws = zip(self._trails, chances, masks, strict=True)
        chosen = np.array([x.draw(row, SHARPNESS, mask, self._random) for x, row, mask in draws], int)
        return chosen if actions.finite else actions.points[chosen]
