"""The step machine behind every learner: take in one outcome, learn from it, and choose the next action."""

import math

import numpy as np

from wellworn.compiled import TERMINATED, TRUNCATED
from wellworn.core.experience import PRIMITIVE
from wellworn.core.replay import ENDED, FIRST, record
from wellworn.kernels.jit import inlined, kernel
from wellworn.learners.linear.choosing import (
    TIE,
    action_of,
    begin_episode,
    can_run,
    choose,
    evaluate,
    list_candidates,
    permitted,
    value_of,
)
from wellworn.learners.linear.core import SARSA, SWEEPING, Agent, Q
from wellworn.learners.linear.updates import linear_value, mark, nudge, smdp_target, spread
from wellworn.learners.sweeping.model import count_outcome, queue, sweep
from wellworn.policies.options import OUTSIDE, offer
from wellworn.policies.table import ABSENT, add_row, find_slot
from wellworn.policies.tiles import activate

# What `step` returns in place of an action. After the last four it has done nothing yet.
RESET, WAKE, NEEDS_ROOM, NEEDS_POINT, NEEDS_UNIT, REFUSED = -1, -2, -3, -4, -5, -6
HAS_POINT = 16  # a flag


@kernel
def step(agent: Agent, reward: float, flags: int) -> int:
    """The state is in `agent.observation`. After WAKE, the next action (or RESET) is in `agent.action`."""
    return _step(agent, reward, flags)


@inlined
def quick_step(agent: Agent, reward: float, flags: int) -> int:
    """The same, for a compiled loop. From the copy under this test, the compiler drops what cannot apply."""
    if agent.learner == Q and not (
        agent.tiled or agent.options.count or agent.published or agent.replaying or agent.masked
    ):
        return _step(agent, reward, flags)
    return step(agent, reward, flags)


@inlined
def _step(agent: Agent, reward: float, flags: int) -> int:
    obstacle = _locate(agent, reward, flags)
    if obstacle:
        agent.reward, agent.flags = reward, flags
        return obstacle
    flags &= ~HAS_POINT
    buffer = agent.buffer
    if not agent.replaying:
        if flags != FIRST and buffer.episode_steps + 1 >= agent.episode_limit:
            flags |= TRUNCATED
        option = agent.choice - agent.actions if agent.choice >= agent.actions else PRIMITIVE
        record(buffer, agent.action, option, reward, flags, agent.observation)
    _respond(agent, reward, flags)

    wake = buffer.steps >= agent.wake_step or buffer.episodes >= agent.wake_episode
    if flags != FIRST:
        wake |= reward > (agent.wake_final_reward if flags & TERMINATED else agent.wake_reward)
        wake |= agent.model.surprises >= agent.wake_surprises
    return WAKE if wake else agent.action


@inlined
def _locate(agent: Agent, reward: float, flags: int) -> int:
    """Find the state's rows, options and candidates. Return 0, or what Python must see to first."""
    observation = agent.observation
    if not math.isfinite(reward):
        return REFUSED
    for column in range(len(agent.lowest)):
        value, highest = observation[column], agent.highest[column]
        if not agent.lowest[column] <= value <= highest or (highest < 1e300 and value != np.floor(value)):
            return REFUSED
    if not agent.rewarded and reward != 0.0:
        return NEEDS_UNIT
    if agent.tiled:
        if agent.awaits_point and not flags & HAS_POINT:
            return NEEDS_POINT
        _locate_in_tiles(agent)
    else:
        table = agent.table
        slot = find_slot(table, observation)
        row = table.slots[np.uint64(slot)]
        if row == ABSENT:
            if agent.prepares_rows or table.count == len(agent.weights):
                return NEEDS_ROOM
            row = add_row(table, slot, observation)
        if agent.learner == SWEEPING and agent.model.count == len(agent.model.links):
            return NEEDS_ROOM
        agent.rows[0] = agent.place = row
        if agent.masked:
            _remember_mask(agent, row)
    list_candidates(agent)
    return 0 if agent.candidate_count or flags & ENDED else REFUSED


@kernel
def _locate_in_tiles(agent: Agent) -> None:
    activate(agent.tiles, agent.observation, agent.rows)
    if agent.options.count:
        place = agent.place = 1 - agent.past_place
        point = agent.point if agent.awaits_point else agent.observation
        offer(agent.options, point, agent.proposals[place], agent.chances[place])
        count = 0
        for option in range(agent.options.count):
            agent.offered[place, count + 1] = option
            count += agent.proposals[place, option] != OUTSIDE
        agent.offered[place, 0] = count


@kernel
def _remember_mask(agent: Agent, row: int) -> None:
    for action in range(agent.actions):
        agent.allowed[row, action] = permitted(agent, action)
    if agent.learner == SWEEPING:
        queue(agent.model, row)


@inlined
def _respond(agent: Agent, reward: float, flags: int) -> None:
    first, ended = flags == FIRST, flags & ENDED > 0
    terminated = flags & TERMINATED > 0
    was_option = agent.options.count > 0 and not first and agent.choice >= agent.actions
    if first:
        begin_episode(agent)
    elif agent.options.count or agent.published:
        agent.reward_sum += agent.discount * reward
        agent.discount *= agent.gamma
        agent.choice_steps += 1
    running = was_option and not ended and agent.forced < 0
    running = (
        running and agent.choice_steps < agent.option_cap and can_run(agent, agent.choice - agent.actions)
    )
    if running and agent.published:
        agent.action = action_of(agent, agent.choice)
        return

    # As published, an update spans a whole option. Repaired, every step has one.
    gain, discount = (agent.reward_sum, agent.discount) if agent.published else (reward, agent.gamma)
    if agent.learner == SWEEPING and not first:
        tried = agent.choice if agent.published else agent.action
        count_outcome(
            agent.model, agent.past_place, tried, agent.place, gain, 0.0 if terminated else discount
        )
        sweep(agent.model)
    best = evaluate(agent) if agent.candidate_count else 0.0
    if agent.learner == Q and not first:
        _update_one_step(agent, smdp_target(gain, discount, best, terminated))
        if agent.tiled or agent.place == agent.past_place:
            best = evaluate(agent) if agent.candidate_count else 0.0

    # An option is interrupted once something else looks better.
    running = running and value_of(agent, agent.choice) >= best - TIE * abs(best)
    choice = agent.choice if running or not agent.candidate_count else choose(agent, best)
    if agent.learner == SARSA and not first:
        following = value_of(agent, choice) if agent.candidate_count else 0.0
        _update_traced(agent, smdp_target(gain, discount, following, terminated), 0.0 if ended else discount)
    if not running:
        if (
            was_option
            and agent.learner == Q
            and not agent.tiled
            and not agent.published
            and agent.choice_steps > 1
        ):
            target = smdp_target(agent.reward_sum, agent.discount, best, terminated)
            _move(agent, agent.first_row, agent.choice, target)
        agent.choice, agent.first_row = choice, agent.place
        agent.reward_sum, agent.discount, agent.choice_steps = 0.0, 1.0, 0
    agent.past_place = agent.place
    if agent.tiled or agent.learner == SARSA:
        for index in range(len(agent.rows)):
            agent.past_rows[index] = agent.rows[index]
    agent.action = RESET if ended else action_of(agent, choice)


@inlined
def _move(agent: Agent, row: int, choice: int, target: float) -> None:
    nudge(agent.weights, agent.rates, row, choice, target - agent.weights[np.uint64(row), np.uint64(choice)])


@inlined
def _lesson(agent: Agent, index: int) -> int:
    """The choices that a step teaches, in turn; -1 for none. First the action, and then, by intra-option
    learning, each option on offer that would have taken it."""
    if index == 0:
        return agent.choice if agent.published else agent.action
    option = agent.offered[agent.past_place, index]
    return int(agent.actions + option) if agent.proposals[agent.past_place, option] == agent.action else -1


@inlined
def _lesson_count(agent: Agent) -> int:
    return 1 if agent.published or not agent.options.count else 1 + int(agent.offered[agent.past_place, 0])


@inlined
def _update_one_step(agent: Agent, target: float) -> None:
    for index in range(_lesson_count(agent)):
        choice = _lesson(agent, index)
        if choice >= 0 and not agent.tiled:
            _move(agent, agent.past_place, choice, target)
        elif choice >= 0:
            error = target - linear_value(agent.weights, agent.past_rows, choice)
            for row in agent.past_rows:
                nudge(agent.weights, agent.rates, row, choice, error)


@kernel
def _update_traced(agent: Agent, target: float, discount: float) -> None:
    shared = target - linear_value(agent.weights, agent.past_rows, agent.choice)
    for index in range(_lesson_count(agent)):
        choice = _lesson(agent, index)
        if choice >= 0:
            error = (
                shared
                if choice == agent.choice
                else target - linear_value(agent.weights, agent.past_rows, choice)
            )
            mark(agent.traces, agent.weights, agent.rates, agent.past_rows, choice, error, error - shared)
    spread(agent.traces, agent.flat_weights, shared, discount * agent.traces.decay)
