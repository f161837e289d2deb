"""Random stretches of the replay buffer, a few steps long, as the networks' inputs and targets."""

import numpy as np

from wellworn import rng
from wellworn.arrays import Array
from wellworn.compiled import TERMINATED
from wellworn.core.replay import ACTION, FIRST, FLAGS, REWARD, ReplayBuffer
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import FixedFloat, FixedInt, IntVector, RandomState, Struct, Vector
from wellworn.learners.neural.inputs import Inputs, write_state
from wellworn.learners.neural.network import Network

NOWHERE = -1


class Batch(Struct):
    buffer: ReplayBuffer
    inputs: Inputs
    random: RandomState
    gamma: FixedFloat
    lookahead: FixedInt  # the most steps in a stretch
    reward_scale: FixedFloat

    arrivals: IntVector  # the entry after each stretch's first step, which holds its action
    ends: IntVector  # the entry after its last
    rewards: Vector  # discounted, added up, and divided by `reward_scale`
    discounts: Vector  # of the value at its end

    def __init__(self, buffer: ReplayBuffer, inputs: Inputs, random: Array, size: int) -> None:
        super().__init__(buffer=buffer, inputs=inputs, random=random)
        self.arrivals, self.ends = np.zeros((2, size), np.int64)
        self.rewards, self.discounts = np.zeros((2, size))


@inlined
def _following(buffer: ReplayBuffer, place: int) -> int:
    """The entry that one step led to from this one, if it is held."""
    capacity, after = len(buffer.entries), place + 1
    if after == capacity:
        after = capacity // 2
    elif after == capacity // 2 and buffer.recorded > capacity:
        return NOWHERE  # the gap between the run's start and the ring
    newest = after == buffer.position if buffer.recorded > capacity else place + 1 == buffer.recorded
    if newest or buffer.entries[after, FLAGS] == FIRST:
        return NOWHERE
    return after


@kernel
def draw(batch: Batch, at_start: Network, at_end: Network) -> None:
    """Fill the batch, and the two networks' inputs with its states. The buffer must hold a step."""
    buffer, entries, state = batch.buffer, batch.buffer.entries, ACTION + len(batch.buffer.step.action)
    for sample in range(len(batch.rewards)):
        start = arrival = NOWHERE
        while arrival == NOWHERE:
            start = rng.below(batch.random, min(buffer.recorded, len(entries)))
            arrival = _following(buffer, start)
        end, earned, discount = arrival, entries[arrival, REWARD], batch.gamma
        for _ in range(batch.lookahead - 1):
            after = _following(buffer, end)
            if after == NOWHERE:
                break
            end, earned, discount = after, earned + discount * entries[after, REWARD], discount * batch.gamma
        batch.arrivals[sample], batch.ends[sample] = arrival, end
        batch.rewards[sample] = earned / batch.reward_scale
        batch.discounts[sample] = 0.0 if int(entries[end, FLAGS]) & TERMINATED else discount
        write_state(batch.inputs, entries[start, state:], at_start, sample)
        write_state(batch.inputs, entries[end, state:], at_end, sample)


@kernel
def copy_inputs(source: Network, target: Network, rows: int) -> None:
    for row in range(rows):
        theirs, ours = source.inputs[row], target.inputs[row]
        for sample in range(len(ours)):
            ours[sample] = theirs[sample]
