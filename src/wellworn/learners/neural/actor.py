"""The actor for real actions, and its learning: a soft actor-critic (Haarnoja and others, 2018).

The network gives the mean and the spread of a Gaussian, and tanh squashes a draw from it into (-1, 1).
The entropy bonus is left out of the critics' targets, so that their values are those of the rewards alone.
"""

import math

import numpy as np

from wellworn import rng
from wellworn.arrays import Array, Floats
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import FixedFloat, Matrix, Struct, Vector
from wellworn.learners.neural.batches import copy_inputs, draw
from wellworn.learners.neural.critics import Critics, fit, look_ahead
from wellworn.learners.neural.network import Adam, Network, backward, descend, forward
from wellworn.spaces.actions import Actions

NOISE_POOL = 4096  # normal draws that are made once and reused, as drawing costs as much as a network
SPREAD_CENTRE, SPREAD_REACH, SPREAD_START = -2.0, 3.0, 0.6  # of the bounded logarithm of the spread
TEMPERATURE_STEP, MOST_TEMPERATURE = 0.004, 1e3


class Actor(Struct):
    network: Network  # its outputs are the means, and then what sets the spreads
    adam: Adam
    temperature: float  # the price of entropy, in scaled rewards
    wanted_entropy: FixedFloat  # for each number of the action
    least_temperature: FixedFloat
    updates: int
    pool: Vector
    noise: Matrix  # (action numbers, batch)
    offsets: Matrix  # the noise times the spread
    log_spreads: Matrix
    log_density: float  # the mean over the latest actions
    middle: Vector  # of each number's range
    per_unit: Vector  # what takes its distance from there into [-1, 1]

    def __init__(self, network: Network, actions: Actions, random: np.random.Generator) -> None:
        super().__init__(network=network, adam=Adam(len(network.weights)))
        shape = actions.width, network.outputs.shape[1]
        self.noise, self.offsets, self.log_spreads = np.zeros((3, *shape))
        self.pool = random.standard_normal(NOISE_POOL + shape[1])
        self.middle, self.per_unit = unit_range(actions)


def unit_range(actions: Actions) -> tuple[Floats, Floats]:
    """`(action - middle) * per_unit` lies in [-1, 1]."""
    reach = (actions.high - actions.low) / 2
    return actions.low + reach, 1 / np.where(reach > 0, reach, np.inf)


@inlined
def log_spread(output: float) -> float:
    squashed = 1 - 2 / (1 + math.exp(2 * (output + SPREAD_START)))  # tanh, several times faster
    return SPREAD_CENTRE + SPREAD_REACH * squashed


@kernel
def draw_noise(actor: Actor, random: Array) -> None:
    for row in range(len(actor.noise)):
        start = rng.below(random, NOISE_POOL)
        for sample in range(actor.noise.shape[1]):
            actor.noise[row, sample] = actor.pool[start + sample]


@kernel
def propose(actor: Actor, critic: Network) -> None:
    """Write the actions that `noise` gives, in the actor's states, below those states in the critic."""
    forward(actor.network)
    outputs, (width, batch) = actor.network.outputs, actor.noise.shape
    first, total = len(critic.inputs) - 1 - width, 0.0
    for row in range(width):
        product = 1.0
        for sample in range(batch):
            noise, spread = actor.noise[row, sample], log_spread(outputs[width + row, sample])
            offset = math.exp(spread) * noise
            drawn = outputs[row, sample] + offset
            tail = math.exp(-2 * abs(drawn))
            actor.offsets[row, sample], actor.log_spreads[row, sample] = offset, spread
            critic.inputs[first + row, sample] = math.copysign((1 - tail) / (1 + tail), drawn)
            # 1 - tanh² is 4 tail / (1 + tail)², whose logarithm stays finite where tanh rounds to 1.
            total += 2 * abs(drawn) - spread - noise * noise / 2
            product *= 1 + tail
        total += 2 * math.log(product)
    actor.log_density = total / batch - width * math.log(4 * math.sqrt(2 * math.pi))


@kernel
def actor_gradient(actor: Actor, one: Network, other: Network) -> None:
    """Of temperature times log density, less the lower critic's value, at the states in `one`."""
    network, (width, batch) = actor.network, actor.noise.shape
    first = len(network.inputs) - 1
    copy_inputs(one, network, first)
    propose(actor, one)
    copy_inputs(one, other, len(one.inputs))
    forward(one)
    forward(other)
    for sample in range(batch):
        lower = one.outputs[0, sample] <= other.outputs[0, sample]
        one.output_slopes[0, sample], other.output_slopes[0, sample] = lower, not lower
    backward(one, np.bool_(True))
    backward(other, np.bool_(True))
    for row in range(width):
        for sample in range(batch):
            action = one.inputs[first + row, sample]
            gain = one.input_slopes[first + row, sample] + other.input_slopes[first + row, sample]
            of_draw = 2 * actor.temperature * action - gain * (1 - action * action)
            of_spread = of_draw * actor.offsets[row, sample] - actor.temperature
            squashed = (actor.log_spreads[row, sample] - SPREAD_CENTRE) / SPREAD_REACH
            network.output_slopes[row, sample] = of_draw / batch
            network.output_slopes[width + row, sample] = of_spread * SPREAD_REACH * (1 - squashed**2) / batch
    backward(network, np.bool_(False))


@kernel
def learn_real(actor: Actor, critics: Critics, updates: int) -> None:
    batch, one, other, width = critics.batch, critics.one, critics.other, len(actor.noise)
    for _ in range(updates):
        draw(batch, one.live, actor.network)
        copy_inputs(actor.network, one.slow, batch.inputs.count)
        draw_noise(actor, batch.random)
        propose(actor, one.slow)
        look_ahead(critics)
        for sample in range(len(batch.rewards)):
            critics.next_values[sample] = min(one.slow.outputs[0, sample], other.slow.outputs[0, sample])
            for row in range(width):
                distance = batch.actions[sample, row] - actor.middle[row]
                one.live.inputs[batch.inputs.count + row, sample] = distance * actor.per_unit[row]
        fit(critics)
        actor.updates += 1
        if actor.updates % 2 == 0:
            draw_noise(actor, batch.random)
            actor_gradient(actor, one.live, other.live)
            descend(actor.network, actor.adam, critics.step_size)
            shortfall = min(max(2 * (actor.log_density / width + actor.wanted_entropy), -1.0), 1.0)
            warmer = actor.temperature * math.exp(TEMPERATURE_STEP * shortfall)
            actor.temperature = min(max(warmer, actor.least_temperature), MOST_TEMPERATURE)
