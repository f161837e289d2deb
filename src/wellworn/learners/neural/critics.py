"""Twin critics, and how they learn finite actions: clipped double Q-learning (Fujimoto and others, 2018).

With real actions a critic reads the state and the action. With finite ones it has an output for each.
"""

import math

import numpy as np

from wellworn.arrays import Array
from wellworn.kernels.jit import kernel
from wellworn.kernels.structs import FixedFloat, IntVector, Struct, Vector
from wellworn.learners.neural.batches import NOWHERE, Batch, copy_inputs, draw
from wellworn.learners.neural.network import Adam, Network, backward, descend, forward, trail
from wellworn.spaces.actions import Actions


class Critic(Struct):
    live: Network
    slow: Network  # trails the live one, and gives the targets
    adam: Adam

    def __init__(self, weights: Array, inputs: int, outputs: int, batch: int) -> None:
        super().__init__(adam=Adam(len(weights)))
        self.live, self.slow = (Network(weights.copy(), inputs, outputs, batch) for _ in range(2))


class Critics(Struct):
    batch: Batch
    one: Critic
    other: Critic
    step_size: FixedFloat
    trailing: FixedFloat
    chosen: IntVector  # the output that each sample trains
    next_values: Vector
    low: Vector  # of each number of an action
    strides: IntVector  # from those numbers to a finite action's index

    def __init__(self, batch: Batch, weights: Array, inputs: int, outputs: int, actions: Actions) -> None:
        size = len(batch.rewards)
        super().__init__(batch=batch, chosen=np.zeros(size), next_values=np.zeros(size), low=actions.low)
        self.one, self.other = (Critic(own, inputs, outputs, size) for own in weights)
        sizes = actions.sizes if actions.finite else []
        self.strides = np.array([math.prod(sizes[place + 1 :]) for place in range(len(sizes))])


@kernel
def look_ahead(critics: Critics) -> None:
    """Run both slow networks on the first one's inputs."""
    copy_inputs(critics.one.slow, critics.other.slow, len(critics.one.slow.inputs))
    forward(critics.one.slow)
    forward(critics.other.slow)


@kernel
def fit(critics: Critics) -> None:
    """One step of both critics, from the first one's inputs, to the rewards and `next_values`."""
    batch = critics.batch
    copy_inputs(critics.one.live, critics.other.live, len(critics.one.live.inputs))
    for critic in (critics.one, critics.other):
        live = critic.live
        forward(live)
        live.output_slopes[:] = 0.0
        for sample, row in enumerate(critics.chosen):
            target = batch.rewards[sample] + batch.discounts[sample] * critics.next_values[sample]
            live.output_slopes[row, sample] = (live.outputs[row, sample] - target) / len(batch.rewards)
        backward(live, np.bool_(False))
        descend(live, critic.adam, critics.step_size)
        trail(critic.slow, live, critics.trailing)


@kernel
def learn_finite(critics: Critics, updates: int) -> None:
    batch, buffer = critics.batch, critics.batch.buffer
    ones, others = critics.one.slow.outputs, critics.other.slow.outputs
    for _ in range(updates):
        draw(batch, critics.one.live, critics.one.slow)
        look_ahead(critics)
        for sample in range(len(batch.rewards)):
            best, most, masked = 0, -np.inf, buffer.step.masked and batch.ends[sample] != NOWHERE
            for action in range(len(ones)):
                value = ones[action, sample] + others[action, sample]
                if value > most and (not masked or buffer.masks[batch.ends[sample], action]):
                    best, most = action, value
            critics.next_values[sample] = min(ones[best, sample], others[best, sample])
            critics.chosen[sample] = 0
            for column, stride in enumerate(critics.strides):
                critics.chosen[sample] += stride * int(batch.actions[sample, column] - critics.low[column])
        fit(critics)
