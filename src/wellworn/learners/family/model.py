"""What a step does in a family of tasks: one network's features, and a linear *head* on them for each task.

A head gives a step's *effects*: the change of each number of the state, and then the reward.
"""

from functools import lru_cache
from typing import Any, Self

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.core.experience import Transitions
from wellworn.core.solution import Solution
from wellworn.learners.family.regression import BATCH, Regression, deviation, features, ridge
from wellworn.learners.neural.foresight import products
from wellworn.learners.neural.inputs import Inputs, action_inputs
from wellworn.learners.neural.knowledge import Units
from wellworn.learners.neural.network import SINGLE, WIDTH, first_weights

UPDATES, STEPS_AN_UPDATE, LEARNING_RATE = 4000, 2, 1.5e-2
HUBER, OWN_SHARE = 0.1, 0.3  # a source's own outputs count for less, so the shared ones learn first
SOURCE_PENALTY = 10.0
LEAST_ERROR, LEAST_SIZE = 0.005, 0.1  # in the scales of the effects
WORST_MISFIT = 2.0  # that one step can add


def effects_of(steps: Transitions) -> Floats:
    return np.c_[steps.next_states - steps.states, steps.rewards]


def misfits(residuals: Floats, sizes: Floats) -> Floats:
    """Of the moves, and of the rewards: the mean squared error, in units of the effects' usual `sizes`."""
    squares = (residuals / sizes) ** 2
    return np.asarray(np.minimum([squares[:, :-1].mean(axis=1), squares[:, -1]], WORST_MISFIT).mean(axis=1))


class FamilyModel:
    """It never changes. `heads` is (sources, features, effects), in units of `scales`."""

    def __init__(self, solutions: tuple[Solution, ...]) -> None:
        self.solutions = solutions
        self.observations, self.actions = solutions[0].policy.spaces()
        parts = [Transitions.joined([x.samples, x.traces]) for x in solutions]
        self.steps = steps = Transitions.joined(parts)
        self.owners = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        self.units = Units.unknown(self.observations.width).joined(steps.states, steps.rewards)
        self.inputs = Inputs(self.observations)
        self.inputs.standardise(self.units.centres, self.units.spreads)
        # An ending's reward is another matter than a step's, unless all steps are endings.
        self.one_step = bool(steps.terminated.mean() > 0.5)
        usual, effects = self.usual(steps), effects_of(steps)
        sizes = np.sqrt((effects[usual] ** 2).mean(axis=0))
        self.scales = np.where(sizes > 0, sizes, np.r_[np.ones(len(sizes) - 1), self.units.reward_scale / 10])
        causes, effects, owners = self._causes(steps[usual]), effects[usual] / self.scales, self.owners[usual]
        self.weights, self._outputs, self.heads = _learnt(causes, effects, owners, len(parts))
        terms, residuals = features(self.weights, causes, self._outputs), effects.copy()
        self.sizes = np.ones((len(parts), len(sizes)))  # of each source's effects
        self.misfits = np.zeros((len(parts), 2))  # of each source's head, on its own steps
        for source, head in enumerate(self.heads):
            if (own := owners == source).any():
                head += ridge(terms[own], effects[own] - terms[own] @ head, SOURCE_PENALTY)
                residuals[own] -= terms[own] @ head
                self.sizes[source] = np.maximum(np.sqrt((effects[own] ** 2).mean(axis=0)), LEAST_SIZE)
                self.misfits[source] = misfits(residuals[own], self.sizes[source])
        self.errors = np.maximum(deviation(residuals), LEAST_ERROR)
        self.mean_errors = np.abs(residuals).mean(axis=0)

    def __deepcopy__(self, _: Any) -> Self:
        return self

    def usual(self, steps: Transitions) -> Array:
        return ~steps.terminated | self.one_step

    def _causes(self, steps: Transitions) -> Floats:
        actions = action_inputs(self.actions).of(self.actions.vectors(steps.actions))
        states, (first, second) = self.inputs.of(steps.states), products(self.inputs.count)
        return np.c_[states, states[:, first] * states[:, second] / 2, actions]

    def terms(self, steps: Transitions) -> Floats:
        return features(self.weights, self._causes(steps), self._outputs)

    def as_network(self, head: Floats) -> tuple[Array, Array]:
        """The weights of a network with this head, and the linear part beside it."""
        trunk = self.weights[: -self._outputs * (WIDTH + 1)]
        linear = np.c_[head[WIDTH + 1 :].T, np.zeros(head.shape[1])]
        return np.r_[trunk, head[: WIDTH + 1].T.ravel()].astype(SINGLE), linear.astype(SINGLE)


def _learnt(causes: Floats, effects: Floats, owners: Array, sources: int) -> tuple[Array, int, Floats]:
    """The network learns what a linear fit leaves, with outputs that all sources share and some of each's."""
    random, (count, width) = np.random.default_rng(0), effects.shape
    linear = ridge(np.c_[np.ones(count), causes], effects, 1e-3)
    left = effects - linear[0] - causes @ linear[1:]
    sizes = np.maximum(left.std(axis=0), LEAST_SIZE)
    targets, outputs, samples = (left / sizes).astype(SINGLE, "C"), (sources + 1) * width, np.arange(BATCH)
    slopes = np.zeros((sources + 1, width, BATCH), SINGLE)

    def huber(given: Array, drawn: Array) -> Array:
        given, own = given.reshape(slopes.shape), owners[drawn] + 1
        errors = given[0].T + OWN_SHARE * given[own, :, samples] - targets.take(drawn, axis=0)
        errors = np.minimum(np.maximum(errors, -HUBER), HUBER)
        slopes[:] = 0
        slopes[0], slopes[own, :, samples] = errors.T, errors
        return slopes.reshape(outputs, BATCH)

    weights = first_weights(causes.shape[1], outputs, 0.0, random)
    draws = random.integers(count, size=(min(UPDATES, count // STEPS_AN_UPDATE + 1), BATCH))
    Regression(weights, causes.shape[1], outputs, len(draws), LEARNING_RATE).train(causes, draws, huber)
    last = weights[-outputs * (WIDTH + 1) :].reshape(sources + 1, width, WIDTH + 1).transpose(0, 2, 1)
    heads = np.zeros((sources, WIDTH + len(linear), width))
    heads[:, : WIDTH + 1] = (last[0] + OWN_SHARE * last[1:]) * sizes
    heads[:, WIDTH:] += linear
    return weights, outputs, heads


model_of = lru_cache(2)(FamilyModel)
