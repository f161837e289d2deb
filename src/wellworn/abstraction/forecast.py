"""What a fixed policy earns on a table's learnt model."""

from dataclasses import dataclass

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.core.counts import Edges
from wellworn.kernels.jit import kernel


@dataclass(frozen=True, eq=False)
class Forecast:
    """From each row of a table: the discounted return, the expected steps, and the chance to have ended."""

    values: Floats
    steps: Floats
    ended: Floats


def forecast(edges: Edges, gamma: float, actions: Ints, horizon: int) -> Forecast:
    """The exact mean over all rollouts of `horizon` steps, in which row r takes `actions[r]`.

    A rollout stops, without having ended, where the model has never seen the action taken.
    """
    taken = edges[edges.choices == actions[edges.origins]]
    weights = taken.masses
    chances = weights / np.bincount(taken.origins, weights, len(actions))[taken.origins]
    going_on = taken.discounts / gamma if gamma else np.zeros(len(taken))
    arrays = taken.origins, taken.targets, chances, taken.rewards, going_on
    return Forecast(*_unroll(*arrays, float(gamma), len(actions), horizon))


@kernel
def _unroll(
    origins: Ints,
    targets: Ints,
    chances: Floats,
    rewards: Floats,
    going_on: Floats,
    gamma: float,
    rows: int,
    horizon: int,
) -> Floats:
    later = np.zeros((3, rows))
    for _ in range(horizon):
        now = np.zeros((3, rows))
        for edge in range(len(origins)):
            origin, target, chance, on = origins[edge], targets[edge], chances[edge], going_on[edge]
            now[0, origin] += chance * (rewards[edge] + gamma * on * later[0, target])
            now[1, origin] += chance * (1.0 + on * later[1, target])
            now[2, origin] += chance * (1.0 - on + on * later[2, target])
        later = now
    return later
