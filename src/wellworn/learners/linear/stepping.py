"""One time step through a learner, in compiled code: from an env, or again from the replay buffer."""

from typing import TYPE_CHECKING

import numpy as np

from wellworn.core.experience import PRIMITIVE
from wellworn.core.replay import DUE, ENDED, FIRST, REFUSED, History, record
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import FlagMatrix, IntVector, Matrix, Struct, Vector
from wellworn.learners.linear.choosing import action_of, choose, evaluate, list_candidates
from wellworn.learners.linear.exploration import begin_episode
from wellworn.learners.linear.offers import fill_place
from wellworn.policies.table import ABSENT, add_row, find_slot
from wellworn.policies.tiles import activate

if TYPE_CHECKING:
    from wellworn.learners.linear.core import LinearCore

# In place of an action: the episode is over; the step was learnt from, and a review is due; it was only
# recorded, as Python must first make the learner ready; it was bad, and left no trace.
RESET, REVIEW, STALLED, BAD = -1, -2, -3, -4


@kernel
def advance(learner: "LinearCore", reward: float, flags: int) -> int:
    """Record the step whose numbers are in `learner.step`, learn from it, and return the next action."""
    return advance_inline(learner, reward, flags)


@inlined
def advance_inline(learner: "LinearCore", reward: float, flags: int) -> int:
    step, action = learner.step, np.uint64(max(learner.action, 0))
    for column in range(len(step.action)):
        step.action[column] = learner.points[action, column]
    step.option = max(learner.choice - learner.actions, PRIMITIVE) if learner.offers.count else PRIMITIVE
    flags = record(learner.buffer, reward, flags)
    if flags == REFUSED:
        return BAD
    outcome = _react(learner)
    return REVIEW if flags & DUE and outcome != STALLED else outcome


@kernel
def react(learner: "LinearCore") -> int:
    """The same for a step that has been recorded already."""
    return _react(learner)


@inlined
def _react(learner: "LinearCore") -> int:
    if not (learner.is_ready() and _locate(learner)):
        return STALLED
    list_candidates(learner)
    learner.arrive()
    if learner.step.flags == FIRST:
        begin_episode(learner.exploration, learner.buffer, learner.replaying)
        learner.settle_on(choose(learner, evaluate(learner), False))
    else:
        learner.learn()
    learner.action = RESET if learner.step.flags & ENDED else action_of(learner, learner.choice)
    return learner.action


@inlined
def _locate(learner: "LinearCore") -> bool:
    """Find the state's rows and options, unless that takes Python."""
    if learner.tiled:
        return _locate_in_tiles(learner)
    table, state = learner.table, learner.step.numbers
    slot = find_slot(table, state)
    row = table.slots[np.uint64(slot)]
    if row == ABSENT:
        if learner.prepares_rows or table.count == len(learner.weights):
            return False
        row = add_row(table, slot, state)
    learner.rows[0] = learner.place = row
    return True


@kernel
def _locate_in_tiles(learner: "LinearCore") -> bool:
    if learner.awaits_point and not learner.has_point:
        return False
    learner.has_point = False
    activate(learner.tiles, learner.step.numbers, learner.rows)
    if learner.offers.count:
        learner.place = 1 - learner.past_place
        point = learner.point if learner.awaits_point else learner.step.numbers
        fill_place(learner.offers, learner.place, point)
    return True


class Replay(Struct):
    """A `History`, and how far it has been gone through."""

    states: Matrix
    allowed: FlagMatrix
    rewards: Vector
    flags: IntVector
    taken: IntVector  # the action that followed each time step, or -1 after the last
    position: int

    def __init__(self, history: History, actions: IntVector) -> None:
        super().__init__(states=history.states, allowed=history.allowed, rewards=history.rewards)
        self.flags, self.taken = history.flags, np.append(actions[1:], -1)


@kernel
def replay(learner: "LinearCore", steps: Replay) -> bool:
    """Learn from the steps as if the learner had chosen them. False if it stalled, at `steps.position`."""
    step = learner.step
    while steps.position < len(steps.flags):
        index = steps.position
        for column in range(step.width):
            step.numbers[column] = steps.states[index, column]
        for action in range(steps.allowed.shape[1]):
            step.numbers[step.width + action] = steps.allowed[index, action]
        step.reward, step.flags, learner.forced = steps.rewards[index], steps.flags[index], steps.taken[index]
        if react(learner) == STALLED:
            return False
        steps.position += 1
    return True
