"""One time step in compiled code: record it, and choose the next action."""

import math

import numpy as np

from wellworn import rng
from wellworn.core.replay import DUE, ENDED, FIRST, REFUSED, ReplayBuffer, record
from wellworn.kernels.jit import kernel
from wellworn.kernels.structs import (
    FixedBool,
    FixedFloat,
    FixedInt,
    Flags,
    Matrix,
    RandomState,
    Struct,
    Vector,
)
from wellworn.learners.linear.stepping import BAD, RESET, REVIEW, STALLED
from wellworn.learners.neural.actor import log_spread
from wellworn.learners.neural.inputs import Inputs, write_state
from wellworn.learners.neural.network import Network, forward

RANDOM_REACH = 1.5  # a random number is drawn this far out and clipped, so that a third are at a bound


class Behaviour(Struct):
    """`action` is a finite action's index, or 0 for real numbers, which are in the buffer's `step.action`."""

    buffer: ReplayBuffer
    inputs: Inputs
    network: Network  # for one state: the actor, or with finite actions a critic
    random: RandomState
    action: int
    due: FixedInt  # the count of the buffer's entries at which Python has work to do

    chance: FixedFloat  # of starting a random action, which is then held (Dabney and others, 2021)
    longest_hold: FixedInt
    jitter: FixedFloat  # a factor on the actor's spread
    holding: int  # the steps for which the present one still is

    finite: FixedBool
    points: Matrix  # the finite actions
    low: Vector
    high: Vector
    whole: Flags
    single: Flags  # the numbers that the env gets as float32


@kernel
def advance(behaviour: Behaviour, reward: float, flags: int) -> int:
    flags = record(behaviour.buffer, reward, flags)
    if flags == REFUSED:
        return BAD
    masks_real = behaviour.buffer.step.masked and not behaviour.finite
    if flags & ENDED or behaviour.buffer.recorded >= behaviour.due or masks_real:
        return STALLED
    choose(behaviour)
    return REVIEW if flags & DUE else behaviour.action


@kernel
def choose(behaviour: Behaviour) -> None:
    step = behaviour.buffer.step
    if step.flags & ENDED:
        behaviour.action = RESET
        return
    if behaviour.holding and step.flags != FIRST and _is_allowed(behaviour, behaviour.action):
        behaviour.holding -= 1
        return
    at_random, behaviour.holding = rng.uniform(behaviour.random) < behaviour.chance, 0
    if at_random:
        behaviour.holding = int(behaviour.longest_hold ** rng.uniform(behaviour.random)) - 1
    else:
        write_state(behaviour.inputs, step.numbers, behaviour.network, np.int64(0))
        forward(behaviour.network)
    if behaviour.finite:
        _choose_finite(behaviour, at_random)
    else:
        _choose_real(behaviour, at_random)


@kernel
def _is_allowed(behaviour: Behaviour, action: int) -> bool:
    step = behaviour.buffer.step
    return not (behaviour.finite and step.masked) or step.numbers[step.width + action] != 0.0


@kernel
def _choose_finite(behaviour: Behaviour, at_random: bool) -> None:
    best, most = -1, 0.0
    for action in range(len(behaviour.points)):
        score = rng.uniform(behaviour.random) if at_random else behaviour.network.outputs[action, 0]
        if (best < 0 or score > most) and _is_allowed(behaviour, action):
            best, most = action, score
    behaviour.action = best
    for column in range(len(behaviour.low)):
        behaviour.buffer.step.action[column] = behaviour.points[best, column]


@kernel
def _choose_real(behaviour: Behaviour, at_random: bool) -> None:
    outputs, width, behaviour.action = behaviour.network.outputs, len(behaviour.low), 0
    for column in range(width):
        if at_random:
            unit = RANDOM_REACH * (2 * rng.uniform(behaviour.random) - 1)
        else:
            spread = behaviour.jitter * math.exp(log_spread(outputs[width + column, 0]))
            unit = math.tanh(outputs[column, 0] + spread * rng.normal(behaviour.random))
        low, high = behaviour.low[column], behaviour.high[column]
        number = min(max(low + (unit + 1) / 2 * (high - low), low), high)
        number = np.rint(number) if behaviour.whole[column] else number
        behaviour.buffer.step.action[column] = np.float32(number) if behaviour.single[column] else number
