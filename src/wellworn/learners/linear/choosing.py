"""Which choices are open in the present state, and which of them the agent takes."""

import math

import numpy as np

from wellworn.kernels.jit import inlined, kernel
from wellworn.learners.linear.core import SWEEPING, Agent
from wellworn.learners.linear.updates import linear_value
from wellworn.policies.options import OUTSIDE
from wellworn.rng import below, uniform

NEGLECT = 5.0  # each action is owed the square root of its state's tries, over this
TIE = 1e-9  # relative: values that differ only by rounding tie, whatever the rewards' unit


@inlined
def permitted(agent: Agent, action: int) -> bool:
    return not agent.masked or agent.observation[len(agent.lowest) + action] != 0.0


@inlined
def action_of(agent: Agent, choice: int) -> int:
    if not agent.options.count or choice < agent.actions:
        return choice
    return int(agent.proposals[agent.place, choice - agent.actions])


@inlined
def can_run(agent: Agent, option: int) -> bool:
    """Whether an option may start, or go on, here. As published, its kernel is the chance that it may."""
    action = agent.proposals[agent.place, option]
    if action == OUTSIDE or not permitted(agent, action):
        return False
    return not agent.published or uniform(agent.random) < agent.chances[agent.place, option]


@inlined
def _all_open(agent: Agent) -> bool:
    return not agent.masked and not agent.options.count


@inlined
def _candidate(agent: Agent, index: int) -> int:
    return index if _all_open(agent) else int(agent.candidates[index])


@inlined
def list_candidates(agent: Agent) -> None:
    if _all_open(agent):
        agent.candidate_count = agent.actions
        return
    candidates, count = agent.candidates, 0
    for action in range(agent.actions):
        candidates[count] = action
        count += permitted(agent, action)
    if agent.options.count:
        for index in range(agent.offered[agent.place, 0]):
            option = agent.offered[agent.place, index + 1]
            candidates[count] = agent.actions + option
            count += can_run(agent, option)
    agent.candidate_count = count


@inlined
def value_of(agent: Agent, choice: int) -> float:
    if agent.tiled:
        return linear_value(agent.weights, agent.rows, choice)
    if agent.learner == SWEEPING and not agent.published:
        choice = action_of(agent, choice)
    return float(agent.weights[np.uint64(agent.place), np.uint64(choice)])


@inlined
def evaluate(agent: Agent) -> float:
    """Fill in the candidates' values, and return the best."""
    best = second = -math.inf
    leader = 0
    for index in range(agent.candidate_count):
        value = agent.values[index] = value_of(agent, _candidate(agent, index))
        leader = index if value > best else leader
        second, best = max(second, min(best, value)), max(best, value)
    agent.leader, agent.runner_up = leader, second
    return best


@inlined
def _greedy(agent: Agent, best: float) -> int:
    """Break ties at random, except that a repaired option beats a primitive: it knows where it is going."""
    enough, values = best - TIE * abs(best), agent.values
    if agent.runner_up < enough:
        return _candidate(agent, agent.leader)
    ties = last = 0
    for index in range(agent.candidate_count):
        tied = values[index] >= enough
        ties += tied
        last = index if tied else last
    if ties <= 1:
        return _candidate(agent, last)
    if _candidate(agent, last) >= agent.actions and not agent.published:
        for index in range(last):
            ties -= values[index] >= enough and _candidate(agent, index) < agent.actions
    skip = below(agent.random, ties)
    while skip:
        last -= 1
        skip -= values[last] >= enough
    return _candidate(agent, last)


@kernel
def _guided(agent: Agent, best: float) -> int:
    """The guide's best primitive. Where the guide has no preference, the agent's own greedy choice."""
    choice, highest, lowest = 0, -math.inf, math.inf
    for action in range(agent.actions):
        if permitted(agent, action):
            value = linear_value(agent.guides[agent.guide], agent.rows, action)
            choice = action if value > highest else choice
            highest, lowest = max(highest, value), min(lowest, value)
    return choice if highest > lowest else _greedy(agent, best)


@kernel
def begin_episode(agent: Agent) -> None:
    """Set this episode's exploration.

    Where steps are free, a greedy learner can settle into a loop that earns nothing and teaches nothing.
    So there it explores more, the further its recent returns lie below the best that it has seen.
    """
    agent.follow, agent.exploration = agent.follow_first, agent.epsilon
    buffer = agent.buffer
    if agent.replaying or not buffer.episodes:
        return
    agent.epsilon = max(agent.epsilon * agent.epsilon_decay, agent.least_epsilon)
    if agent.stall_epsilon:
        earned = buffer.results[buffer.episodes - 1, 1]
        agent.best_return, agent.worst_return = (
            max(agent.best_return, earned),
            min(agent.worst_return, earned),
        )
        span = agent.best_return - agent.worst_return
        agent.varied_episodes += span > 0.0
        agent.recent_return += (earned - agent.recent_return) / min(max(agent.varied_episodes, 1), 30)
        shortfall = (agent.best_return - agent.recent_return) / span if span > 0.0 else 1.0 * (earned == 0.0)
        agent.exploration += agent.stall_epsilon * shortfall**4


@kernel
def _neglected(agent: Agent) -> int:
    """A primitive that has had too few of this state's tries, or -1.

    Where outcomes are random, a little bad luck could otherwise rule out the best action for good.
    """
    total, fewest, rarest = 0.0, math.inf, -1
    for action in range(agent.actions):
        if permitted(agent, action):
            tries = agent.model.totals[agent.place, action]
            total += tries
            rarest, fewest = (action, tries) if tries < fewest else (rarest, fewest)
    return rarest if (NEGLECT * (fewest + 1.0)) ** 2 < total else -1


@inlined
def choose(agent: Agent, best: float) -> int:
    if agent.forced >= 0:
        return agent.forced
    if agent.follow > 0.0:
        following = uniform(agent.random) < agent.follow
        agent.follow *= agent.follow_decay
        if following:
            return _guided(agent, best)
    rarest = _neglected(agent) if agent.learner == SWEEPING and agent.model.second_outcomes > 0 else -1
    if rarest >= 0:
        return rarest
    if agent.random_steps > 0:
        agent.random_steps -= 1
    elif agent.exploration == 0.0 or uniform(agent.random) >= agent.exploration:
        return _greedy(agent, best)
    elif agent.guide_share > 0.0 and uniform(agent.random) < agent.guide_share:
        return _guided(agent, best)
    return _candidate(agent, below(agent.random, agent.candidate_count))
