"""An earlier task's networks, with inputs for the sensors that it lacked."""

from dataclasses import replace

import numpy as np

from wellworn.arrays import Array
from wellworn.learners.neural.inputs import Inputs
from wellworn.learners.neural.network import SINGLE, WIDTH
from wellworn.learners.neural.policy import NetworkPolicy
from wellworn.policies.lifted import LiftedPolicy
from wellworn.policies.policy import Policy


def widened(policy: Policy) -> Policy:
    """The new inputs have weights of 0, so it acts as before. Any other policy, or a clone, stays."""
    if not (isinstance(policy, LiftedPolicy) and type(policy.original) is NetworkPolicy):
        return policy
    known, observations = policy.original.knowledge, policy.features.observations
    inputs = Inputs(observations)
    kept = np.concatenate([np.flatnonzero(inputs.columns == column) for column in policy.columns])

    def wider(weights: Array, others: int) -> Array:
        """`others` counts the first layer's columns after those of the state."""
        size = WIDTH * (len(kept) + others)
        first = np.zeros((WIDTH, inputs.count + others), SINGLE)
        first[:, np.r_[kept, -others:0]] = weights[:size].reshape(WIDTH, -1)
        return np.concatenate([first.ravel(), weights[size:]])

    centres, spreads = np.zeros((2, observations.width))
    centres[policy.columns], spreads[policy.columns] = known.units.centres, known.units.spreads
    measured = np.isin(np.arange(observations.width), policy.columns)
    real = 0 if policy.actions.finite else policy.actions.width
    knowledge = replace(
        known,
        actor=wider(known.actor, 1) if real else known.actor,
        critics=np.array([wider(critic, real + 1) for critic in known.critics]),
        units=replace(known.units, centres=centres, spreads=spreads, measured=measured),
    )
    return NetworkPolicy(policy.features, policy.actions, knowledge)
