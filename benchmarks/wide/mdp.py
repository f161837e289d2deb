"""A task as explicit arrays, and the ways to make and to change one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

OUTCOME_ARRAYS = ("probability", "next_state", "reward", "terminated", "noise")


class Outcome(NamedTuple):
    probability: float
    state: tuple[int, ...]
    reward: float
    terminated: bool = False
    noise: float = 0.0  # the standard deviation of a normal draw that is added to the reward


@dataclass(frozen=True, eq=False)
class MDP:
    """The five outcome arrays are states × actions × outcomes. A state is an index into `shape`, raveled."""

    shape: tuple[int, ...]
    probability: np.ndarray
    next_state: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    noise: np.ndarray
    start: np.ndarray  # a probability for each state
    limit: int
    rule: np.ndarray | None = None  # a good simple rule's action in each state
    allowed: np.ndarray | None = None  # states × actions, shown to the learner as an action mask
    reports_success: bool = False  # whether `info` tells of an ending with a positive reward
    discounted: bool = False  # judge by discounted returns, where the discount changes what is best

    def __post_init__(self):
        if {getattr(self, name).shape for name in OUTCOME_ARRAYS} != {self.probability.shape}:
            raise ValueError("The outcome arrays differ in shape. Make each states × actions × outcomes.")
        if not np.prod(self.shape) == self.states == len(self.start):
            raise ValueError(f"shape={self.shape} and start must both cover the {self.states} states.")
        if self.next_state.min() < 0 or self.next_state.max() >= self.states:
            raise ValueError(f"A next state lies outside the {self.states} states.")
        for name, chances in ("outcomes of each action", self.probability), ("starts", self.start):
            if chances.min() < -1e-12 or not np.allclose(chances.sum(axis=-1), 1):
                raise ValueError(f"The {name} need probabilities of at least 0 that sum to 1.")

    @property
    def states(self):
        return self.probability.shape[0]

    @property
    def actions(self):
        return self.probability.shape[1]

    @property
    def mask(self):
        return np.ones((self.states, self.actions), bool) if self.allowed is None else self.allowed

    def scaled(self, factor):
        return replace(self, reward=factor * self.reward, noise=abs(factor) * self.noise, rule=None)

    def with_permuted_controls(self, random):
        """No action keeps its name."""
        order = np.arange(self.actions)
        while (order == np.arange(self.actions)).any():
            random.shuffle(order)
        return self._rearranged(lambda array: array[:, order])

    def with_shuffled_states(self, random):
        order = random.permutation(self.states)
        moved = self._rearranged(lambda array: array[order])
        return replace(moved, next_state=np.argsort(order)[moved.next_state], start=self.start[order])

    def with_shuffled_payoffs(self, random):
        """The same moves, but each pair of a state and an action pays on average what another did."""
        mean = (self.probability * self.reward).sum(axis=2, keepdims=True)
        dealt = random.permutation(mean.ravel()).reshape(mean.shape)
        return replace(self, reward=self.reward - mean + dealt, rule=None)

    def _rearranged(self, pick):
        arrays = {name: pick(getattr(self, name)) for name in OUTCOME_ARRAYS}
        allowed = None if self.allowed is None else pick(self.allowed)
        return replace(self, **arrays, rule=None, allowed=allowed)


def from_arrays(shape, probability, next_state, reward, terminated=False, noise=0.0, **rest):
    """The outcome arrays may be of any shapes that broadcast to states × actions × outcomes."""
    return MDP(shape, *np.broadcast_arrays(probability, next_state, reward, terminated, noise), **rest)


def tabulate(shape, actions, outcomes: Callable, *, starts, limit, rule=None, **rest):
    """`outcomes(*state, action)` yields each `Outcome`, and `rule(*state)` gives an action.

    A next state beyond `shape` is clipped to it. The `starts` are equally likely.
    """
    states = list(np.ndindex(*shape))
    lists = [[Outcome(*x) for x in outcomes(*state, action)] for state in states for action in range(actions)]
    table = np.zeros((len(lists), max(map(len, lists)), 4 + len(shape)))
    for row, entries in zip(table, lists, strict=True):
        row[: len(entries)] = [(x.probability, x.reward, x.terminated, x.noise, *x.state) for x in entries]
    table = table.reshape(len(states), actions, *table.shape[1:])
    probability, reward, ended, noise, *parts = np.moveaxis(table, 3, 0)
    next_state = np.ravel_multi_index([part.astype(int) for part in parts], shape, mode="clip")
    start = np.bincount(np.ravel_multi_index(np.transpose(starts), shape), minlength=len(states))
    advice = rule and np.clip([int(rule(*state)) for state in states], 0, actions - 1)
    return MDP(
        shape, probability, next_state, reward, ended > 0, noise, start / start.sum(), limit, advice, **rest
    )


def rounded(value):
    """The two whole numbers around `value`, as (probability, number), so that their mean is the value."""
    low = int(np.floor(value))
    return (1 - (value - low), low), (value - low, low + 1)
