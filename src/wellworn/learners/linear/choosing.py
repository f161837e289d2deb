"""Which choices are open in the present state, and which of them a learner takes."""

import math
from typing import TYPE_CHECKING

import numpy as np

from wellworn.kernels.jit import inlined, kernel
from wellworn.learners.linear.updates import linear_value
from wellworn.policies.options import OUTSIDE
from wellworn.rng import below, uniform

if TYPE_CHECKING:
    from wellworn.learners.linear.core import LinearCore

TIE = 1e-9  # relative: values that differ only by rounding tie, whatever the rewards' unit


@inlined
def permitted(learner: "LinearCore", action: int) -> bool:
    return not learner.step.masked or learner.step.numbers[learner.step.width + action] != 0.0


@inlined
def action_of(learner: "LinearCore", choice: int) -> int:
    if not learner.offers.count or choice < learner.actions:
        return choice
    return int(learner.offers.proposals[learner.place, choice - learner.actions])


@inlined
def can_run(learner: "LinearCore", option: int) -> bool:
    """Whether an option may start, or go on, here."""
    action = learner.offers.proposals[learner.place, option]
    return action != OUTSIDE and permitted(learner, action) and learner.admits(option)


@inlined
def _all_open(learner: "LinearCore") -> bool:
    return not learner.step.masked and not learner.offers.count


@inlined
def candidate(learner: "LinearCore", index: int) -> int:
    return index if _all_open(learner) else int(learner.candidates[index])


@inlined
def list_candidates(learner: "LinearCore") -> None:
    if _all_open(learner):
        learner.candidate_count = learner.actions
        return
    candidates, count = learner.candidates, 0
    for action in range(learner.actions):
        candidates[count] = action
        count += permitted(learner, action)
    if learner.offers.count:
        for index in range(learner.offers.offered[learner.place, 0]):
            option = learner.offers.offered[learner.place, index + 1]
            candidates[count] = learner.actions + option
            count += can_run(learner, option)
    learner.candidate_count = count


@inlined
def evaluate(learner: "LinearCore") -> float:
    """Fill in the candidates' values, and return the best. With none, as at an ending, that is 0."""
    best = second = -math.inf
    leader = 0
    for index in range(learner.candidate_count):
        value = learner.values[index] = learner.value_of(candidate(learner, index))
        leader = index if value > best else leader
        second, best = max(second, min(best, value)), max(best, value)
    learner.leader, learner.runner_up = leader, second
    return best if learner.candidate_count else 0.0


@inlined
def _greedy(learner: "LinearCore", best: float) -> int:
    """Break ties at random, unless options go first: they know where they are going."""
    enough, values = best - TIE * abs(best), learner.values
    if learner.runner_up < enough:
        return candidate(learner, learner.leader)
    ties = last = 0
    for index in range(learner.candidate_count):
        tied = values[index] >= enough
        ties += tied
        last = index if tied else last
    if ties <= 1:
        return candidate(learner, last)
    if candidate(learner, last) >= learner.actions and learner.favours_options():
        for index in range(last):
            ties -= values[index] >= enough and candidate(learner, index) < learner.actions
    skip = below(learner.random, ties)
    while skip:
        last -= 1
        skip -= values[last] >= enough
    return candidate(learner, last)


@kernel
def _guided(learner: "LinearCore", best: float) -> int:
    """The guide's best primitive. Where the guide has no preference, the learner's own greedy choice."""
    guide = learner.exploration.guides[learner.exploration.guide]
    choice, highest, lowest = 0, -math.inf, math.inf
    for action in range(learner.actions):
        if permitted(learner, action):
            value = linear_value(guide, learner.rows, action)
            choice = action if value > highest else choice
            highest, lowest = max(highest, value), min(lowest, value)
    return choice if highest > lowest else _greedy(learner, best)


@inlined
def choose(learner: "LinearCore", best: float, running: bool) -> int:
    """The next choice, after `evaluate`. An option that is `running` goes on until something looks better."""
    if not learner.candidate_count:
        return learner.choice
    if running and learner.value_of(learner.choice) >= best - TIE * np.abs(best):
        return learner.choice
    exploration = learner.exploration
    if learner.offers.count:
        learner.choice_steps = 0
    if learner.replaying and learner.forced >= 0:
        return learner.forced
    if exploration.follow > 0.0:
        following = uniform(learner.random) < exploration.follow
        exploration.follow *= exploration.follow_decay
        if following:
            return _guided(learner, best)
    if exploration.random_steps > 0:
        exploration.random_steps -= 1
    elif exploration.chance == 0.0 or uniform(learner.random) >= exploration.chance:
        return _greedy(learner, best)
    elif exploration.guide_share > 0.0 and uniform(learner.random) < exploration.guide_share:
        return _guided(learner, best)
    return candidate(learner, below(learner.random, learner.candidate_count))
