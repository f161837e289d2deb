"""Paths through a task's model, in compiled code: one step ahead for every action, and a beam search."""

import math

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.kernels.jit import kernel
from wellworn.kernels.structs import (
    FixedBool,
    FixedFloat,
    IntMatrix,
    IntVector,
    Matrix,
    SingleMatrix,
    Struct,
    Vector,
)
from wellworn.learners.neural.batches import copy_inputs
from wellworn.learners.neural.inputs import Inputs, write_state
from wellworn.learners.neural.network import Network, forward

EARNED, DISCOUNT, FIRST_ACTION = range(3)  # a path's tallies


class Paths(Struct):
    """`Foresight.paths` makes one. Each action of each path is a *branch*, in the order of the paths."""

    inputs: Inputs
    products: IntMatrix
    effects: Network  # the rows of its inputs that name the actions never change
    linear: SingleMatrix
    linear_effects: SingleMatrix
    ends: FixedBool  # whether an episode can
    endings: Network
    caution: FixedFloat  # log odds taken from a welcome ending, and added to any other
    values: Network
    scales: Vector
    low: Vector
    high: Vector
    gamma: FixedFloat

    states: Matrix  # (paths, width)
    next_states: Matrix  # (branches, width)
    rewards: Vector  # expected, with an ending's
    discounts: Vector  # gamma, times the chance of no ending
    next_values: Vector

    tallies: Matrix  # (paths, 3)
    branch_tallies: Matrix
    best: IntVector  # branches
    scores: Vector  # theirs

    def __init__(self, count: int, actions: int, width: int) -> None:
        branches = count * actions
        super().__init__(states=np.zeros((count, width)), next_states=np.zeros((branches, width)))
        self.rewards, self.discounts, self.next_values = np.zeros((3, branches))
        self.tallies, self.branch_tallies = np.zeros((count, 3)), np.zeros((branches, 3))
        self.best, self.scores = np.zeros((2, count))
        self.linear_effects = np.zeros((width + 1, branches))


@kernel
def branch(paths: Paths) -> None:
    effects, (branches, width) = paths.effects, paths.next_states.shape
    actions, scales = branches // len(paths.states), paths.scales
    for one in range(branches):
        write_state(paths.inputs, paths.states[one // actions], effects, one)
    for pair in range(paths.products.shape[1]):
        first, second = effects.inputs[paths.products[0, pair]], effects.inputs[paths.products[1, pair]]
        product = effects.inputs[paths.inputs.count + pair]
        for one in range(branches):
            product[one] = first[one] * second[one] / 2
    forward(effects)
    np.dot(paths.linear, effects.inputs, paths.linear_effects)
    for one in range(branches):
        state, moved = paths.states[one // actions], paths.next_states[one]
        for row in range(width):
            change = (effects.outputs[row, one] + paths.linear_effects[row, one]) * scales[row]
            moved[row] = min(max(state[row] + change, paths.low[row]), paths.high[row])
        paths.rewards[one] = (effects.outputs[width, one] + paths.linear_effects[width, one]) * scales[width]
        write_state(paths.inputs, moved, paths.values, one)
    forward(paths.values)
    if paths.ends:
        copy_inputs(paths.values, paths.endings, paths.inputs.count)
        forward(paths.endings)
    for one in range(branches):
        value = paths.next_values[one] = paths.values.outputs[0, one] * scales[width + 2]
        paths.discounts[one] = paths.gamma
        if paths.ends:
            reward, final = paths.rewards[one], paths.endings.outputs[1, one] * scales[width + 1]
            doubt = math.copysign(paths.caution, reward + paths.gamma * value - final)
            survival = 1 / (1 + math.exp(paths.endings.outputs[0, one] + doubt))
            paths.rewards[one] = survival * reward + (1 - survival) * final
            paths.discounts[one] *= survival


@kernel
def _follow_best(paths: Paths, live: int, allowed: Floats, at_root: bool) -> int:
    """Replace the `live` paths by their best branches, best first. Returns how many there are."""
    scores, best, found = paths.scores, paths.best, 0
    for path in range(live):
        before = paths.tallies[path]
        for action in range(len(allowed)):
            one = path * len(allowed) + action
            after = paths.branch_tallies[one]
            after[EARNED] = before[EARNED] + before[DISCOUNT] * paths.rewards[one]
            after[DISCOUNT] = before[DISCOUNT] * paths.discounts[one]
            after[FIRST_ACTION] = action if at_root else before[FIRST_ACTION]
            score = after[EARNED] + after[DISCOUNT] * paths.next_values[one]
            if (at_root and not allowed[action]) or (found == len(best) and score <= scores[found - 1]):
                continue
            found = min(found + 1, len(best))
            place = found - 1
            while place and scores[place - 1] < score:
                scores[place], best[place] = scores[place - 1], best[place - 1]
                place -= 1
            scores[place], best[place] = score, one
    for path in range(found):
        for row in range(paths.states.shape[1]):
            paths.states[path, row] = paths.next_states[best[path], row]
        for row in range(3):
            paths.tallies[path, row] = paths.branch_tallies[best[path], row]
    return found


@kernel
def search(paths: Paths, numbers: Array, depth: int) -> int:
    """The first action of the best path. `numbers` are a state, and then a 0 or 1 for each action."""
    tallies, live, width = paths.tallies, 1, paths.states.shape[1]
    tallies[0, EARNED], tallies[0, DISCOUNT] = 0.0, 1.0
    for row in range(width):
        paths.states[0, row] = numbers[row]
    for level in range(depth):
        branch(paths)
        live, agreed = _follow_best(paths, live, numbers[width:], level == 0), True
        for path in range(live):
            agreed &= tallies[path, FIRST_ACTION] == tallies[0, FIRST_ACTION]
        if agreed:
            break
    return int(tallies[0, FIRST_ACTION])
