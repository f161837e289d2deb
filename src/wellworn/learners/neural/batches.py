"""Random stretches of the replay buffer, a few steps long, as the networks' inputs and targets."""

import numpy as np

from wellworn import rng
from wellworn.arrays import Array, Floats
from wellworn.compiled import TERMINATED
from wellworn.core.replay import ACTION, FIRST, FLAGS, REWARD, ReplayBuffer
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import FixedFloat, FixedInt, IntVector, Matrix, RandomState, Struct, Vector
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

    lent: Matrix  # stretches from elsewhere, as `lent_rows` lays them out
    lent_count: FixedInt  # of the samples in a batch

    actions: Matrix  # each stretch's first
    ends: IntVector  # the entry after its last step, or NOWHERE if it is lent
    rewards: Vector  # discounted, added up, and divided by `reward_scale`
    discounts: Vector  # of the value at its end

    def __init__(self, buffer: ReplayBuffer, inputs: Inputs, random: Array, size: int) -> None:
        super().__init__(buffer=buffer, inputs=inputs, random=random)
        self.actions, self.ends = np.zeros((size, buffer.actions.width)), np.zeros(size)
        self.rewards, self.discounts = np.zeros((2, size))


def lent_rows(states: Floats, actions: Floats, rewards: Floats, discounts: Floats, ends: Floats) -> Floats:
    return np.column_stack([rewards, discounts, actions, states, ends])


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
    for sample in range(batch.lent_count):
        row, first = batch.lent[rng.below(batch.random, len(batch.lent))], 2 + batch.actions.shape[1]
        batch.rewards[sample], batch.discounts[sample] = row[0] / batch.reward_scale, row[1]
        batch.ends[sample] = NOWHERE
        for column in range(batch.actions.shape[1]):
            batch.actions[sample, column] = row[2 + column]
        write_state(batch.inputs, row[first:], at_start, sample)
        write_state(batch.inputs, row[first + buffer.step.width :], at_end, sample)
    for sample in range(batch.lent_count, len(batch.rewards)):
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
        batch.ends[sample] = end
        for column in range(batch.actions.shape[1]):
            batch.actions[sample, column] = entries[arrival, ACTION + column]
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
