"""A task's model and the values of its states, as plain arrays: what a policy needs to search ahead."""

from dataclasses import dataclass

import numpy as np
from numba import types

from wellworn.arrays import Array, Floats, Ints
from wellworn.kernels.structs import entry
from wellworn.learners.neural.inputs import Inputs, action_inputs
from wellworn.learners.neural.knowledge import Shape
from wellworn.learners.neural.network import Network
from wellworn.learners.neural.paths import Paths, branch, search
from wellworn.spaces.actions import Actions
from wellworn.spaces.flat import Observations

BRANCHES, DEPTH = 24, 10  # of the search: those tried at each step ahead, and the most steps
MULTIPLIED = 8  # the most inputs whose products are taken
CAUTION = 4.0  # a best path grazes the goal, where the least error of the model is a miss


def products(inputs: int) -> Ints:
    """(2, n): the pairs whose products are inputs too. In mechanics, they halve a small network's error."""
    return np.array(np.triu_indices(inputs if inputs <= MULTIPLIED else 0))


def model_shapes(observations: Observations, actions: Actions) -> dict[str, Shape]:
    inputs = Inputs(observations).count
    effects = Shape(inputs + products(inputs).shape[1] + Inputs(actions).count, observations.width + 1)
    return {"effects": effects, "endings": Shape(inputs, 2), "values": Shape(inputs, 1)}


@dataclass(frozen=True, eq=False)
class Foresight:
    """A step's *effects* are the change of each number of the state, and then the reward."""

    centres: Floats  # of the states, as inputs
    spreads: Floats
    low: Floats  # which no path leaves
    high: Floats
    effects: Array  # weights, from a state and an action
    linear: Array  # (effects, those inputs + 1), which adds to them
    endings: Array  # weights, from a next state to an ending's log odds and reward. Empty if there are none
    values: Array  # weights
    scales: Floats  # of the effects, and then of an ending's reward and of a value
    gamma: float

    def paths(self, observations: Observations, actions: Actions, count: int = 0) -> Paths:
        """By default, as many as `best_action` should have."""
        count = count or max(BRANCHES // actions.n, 2)
        paths, shapes = Paths(count, actions.n, observations.width), model_shapes(observations, actions)
        paths.inputs, paths.gamma, paths.ends = Inputs(observations), self.gamma, len(self.endings) > 0
        paths.caution, paths.products = CAUTION, products(paths.inputs.count)
        paths.inputs.standardise(self.centres, self.spreads)
        paths.linear, paths.scales, paths.low, paths.high = self.linear, self.scales, self.low, self.high
        paths.effects = Network(self.effects, *shapes["effects"], count * actions.n)
        paths.values = Network(self.values, *shapes["values"], count * actions.n)
        paths.endings = (
            Network(self.endings, *shapes["endings"], count * actions.n) if paths.ends else paths.effects
        )
        named = action_inputs(actions).of(actions.points).T
        paths.effects.inputs[-1 - len(named) : -1] = np.tile(named, count)
        return paths


def action_values(paths: Paths) -> Floats:
    """(paths, actions), of the paths' present states."""
    entry(branch, Paths)(paths)
    return np.asarray(paths.rewards + paths.discounts * paths.next_values).reshape(len(paths.states), -1)


def best_action(paths: Paths, numbers: Floats) -> int:
    """`numbers` are as in a `TimeStep`."""
    return int(entry(search, Paths, types.float64[::1], types.int64)(paths, numbers, DEPTH))
