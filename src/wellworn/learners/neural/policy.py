"""The policy of a run on networks."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.errors import WellwornError
from wellworn.learners.neural.actor import unit_range
from wellworn.learners.neural.inputs import Inputs, evaluate
from wellworn.learners.neural.knowledge import Knowledge, shapes
from wellworn.learners.neural.network import SINGLE, Network, one_thread
from wellworn.policies.policy import NETWORK, Policy, masked
from wellworn.spaces.actions import Actions


@dataclass(frozen=True, eq=False, repr=False)
class NetworkPolicy(Policy):
    """Real actions are the actor's means. Where the listed ones are asked for, the nearest scores best."""

    kind: ClassVar[str] = NETWORK

    knowledge: Knowledge

    @cached_property
    def inputs(self) -> Inputs:
        inputs, units = Inputs(self.features.observations), self.knowledge.units
        inputs.standardise(units.centres, units.spreads)
        return inputs

    def _outputs(self, network: Network, states: Floats) -> Floats:
        results = np.empty((len(states), *network.outputs.shape))
        evaluate(self.inputs, np.require(states, float, ["C", "W"]), network, results)
        return results.reshape(len(states), network.outputs.size)

    def values(self, states: Floats) -> Floats:
        actions, count = self.actions, self.inputs.count
        if not actions.listed:
            raise WellwornError(
                f"{actions!s:.200} has too many actions to list their values. Call the policy for its action."
            )
        shape, values = shapes(count, actions)[1], []
        for weights in self.knowledge.critics:
            critic = Network(weights, *shape, 1 if actions.finite else actions.n)
            if actions.finite:
                values.append(self._outputs(critic, states))
                continue
            middle, per_unit = unit_range(actions)
            critic.inputs[count:-1] = ((actions.points - middle) * per_unit).T.astype(SINGLE)
            with one_thread():
                values.append(self._outputs(critic, states))
        return (values[0] + values[1]) / 2 * self.knowledge.units.reward_scale

    def scores(self, states: Floats, allowed: Array | None = None) -> Floats:
        if self.actions.finite:
            return super().scores(states, allowed)
        return masked(closeness(self.actions, self.act(states)), allowed)

    def act(self, states: Floats, allowed: Array | None = None) -> Array:
        actions, shape = self.actions, shapes(self.inputs.count, self.actions)[0]
        if shape is None:
            return super().act(states, allowed)
        means = self._outputs(Network(self.knowledge.actor, *shape, 1), states)[:, : actions.width]
        vectors = actions.low + (np.tanh(means) + 1) / 2 * (actions.high - actions.low)
        vectors = actions.rounded(np.clip(vectors, actions.low, actions.high))
        return vectors if allowed is None else within_masks(actions, vectors, allowed)


def closeness(actions: Actions, vectors: Floats) -> Floats:
    """(n, listed actions): minus the squared distance to each, with every range taken as [-1, 1]."""
    per_unit = unit_range(actions)[1]
    gaps = ((vectors[:, [x]] - actions.points[:, x]) * per_unit[x] for x in range(actions.width))
    return -np.asarray(sum(gap**2 for gap in gaps))


def within_masks(actions: Actions, vectors: Floats, allowed: Array) -> Floats:
    """A mask speaks of the listed actions. A vector nearest to a masked one becomes the nearest allowed."""
    fine = allowed[np.arange(len(vectors)), actions.indices(vectors)]
    nearest = masked(closeness(actions, vectors), allowed).argmax(axis=1)
    return np.where(fine[:, None], vectors, actions.points[nearest])
