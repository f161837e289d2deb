"""A network that acts as a policy from outside did."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.learners.neural.actor import unit_range
from wellworn.learners.neural.inputs import Inputs, write_states
from wellworn.learners.neural.knowledge import Knowledge, Units, shapes
from wellworn.learners.neural.network import Adam, Network, backward, descend, forward, one_thread
from wellworn.learners.neural.policy import NetworkPolicy
from wellworn.policies.policy import Policy
from wellworn.spaces.actions import Actions
from wellworn.spaces.flat import Observations

BATCH, STEP_SIZE = 128, 1e-2
FEWEST_UPDATES, MOST_UPDATES = 300, 6000  # between them, one for every two states


@dataclass(frozen=True, eq=False, repr=False)
class Imitation(NetworkPolicy):
    """Its networks only choose actions, and know no values.

    Those come from `coarse`, a table or tiles fitted to the same steps, if the actions can be listed.
    """

    coarse: Policy | None = None

    @cached_property
    def network(self) -> NetworkPolicy:
        return NetworkPolicy(self.features, self.actions, self.knowledge)

    def on_grid(self) -> Policy:
        return replace(self.coarse, features=self.features) if self.coarse else self.network

    def values(self, states: Floats) -> Floats:
        return (self.coarse or self.network).values(states)

    def scores(self, states: Floats, allowed: Array | None = None) -> Floats:
        return (self.coarse or self.network).scores(states, allowed)

    def act(self, states: Floats, allowed: Array | None = None) -> Array:
        return self.network.act(states, allowed)


def cloned(
    observations: Observations, actions: Actions, states: Floats, codes: Array, rewards: Floats
) -> Knowledge:
    """Fit the actor to these actions in these states. Finite actions are ranked by the critics instead."""
    inputs, random = Inputs(observations), np.random.default_rng(0)
    units = Units.unknown(observations.width).joined(states, np.resize(rewards, len(states)))
    inputs.standardise(units.centres, units.spreads)
    blank, (actor, critic) = (
        Knowledge.blank(inputs.count, actions, units, random),
        shapes(inputs.count, actions),
    )
    network = Network(blank.actor if actor else blank.critics[0], *(actor or critic), BATCH)
    adam, updates = Adam(len(network.weights)), min(max(len(states) // 2, FEWEST_UPDATES), MOST_UPDATES)
    states, errors = np.require(states, float, ["C", "W"]), _real_errors if actor else _finite_errors
    with one_thread():
        for update in range(updates):
            picked = random.integers(len(states), size=BATCH)
            write_states(inputs, states[picked], network)
            forward(network)
            slopes = errors(network.outputs, codes[picked], actions)
            network.output_slopes[: len(slopes)] = slopes / BATCH
            backward(network, np.bool_(False))
            descend(network, adam, STEP_SIZE * (1 - update / updates))
    weights = network.weights.copy()
    return replace(blank, actor=weights) if actor else replace(blank, critics=np.array([weights, weights]))


def _real_errors(outputs: Array, vectors: Floats, actions: Actions) -> Array:
    """The slopes of the loss that matches tanh, which do not vanish at the bounds as a squared error's do."""
    middle, per_unit = unit_range(actions)
    return np.asarray(np.tanh(outputs[: actions.width]) - np.clip((vectors - middle) * per_unit, -1, 1).T)


def _finite_errors(outputs: Array, choices: Array, actions: Actions) -> Array:
    """The slopes of the cross-entropy. The floor keeps them from turning subnormal, and slow."""
    chances = np.exp(np.maximum(outputs - outputs.max(axis=0), -20))
    chances /= chances.sum(axis=0)
    chances[choices, np.arange(len(choices))] -= 1
    return np.asarray(chances)
