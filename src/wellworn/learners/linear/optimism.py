"""How much the unknown is worth. It follows the rewards seen, so exploring does not depend on their unit."""

import numpy as np

from wellworn.compiled import TERMINATED
from wellworn.core.experience import Transitions
from wellworn.core.replay import FLAGS, REWARD
from wellworn.learners.linear.core import SWEEPING, Agent

LONGEST_HORIZON = 1000
PRIZE_SHARE, HORIZON_SHARE = 0.2, 0.5  # for tiles: of the best reward, and of the usual one earned for ever
STALL_EPSILON = 0.3


def _hope(agent: Agent) -> float:
    if agent.settings.initial_value is not None:
        return agent.settings.initial_value
    rewards = agent.reward_range
    if not agent.optimistic:
        return 0.0
    if not rewards.largest:
        return 1.0  # any number does: with no rewards, all values are in proportion to it
    horizon = 1 / max(1 - agent.gamma, 1 / LONGEST_HORIZON)
    if agent.tiled:
        # Tiles unlearn optimism slowly, so they get a likely value, where a table gets an upper bound.
        prize = max(0.0, rewards.best_final, rewards.best_step)
        hope = max(prize * PRIZE_SHARE, rewards.mean_step * horizon * HORIZON_SHARE)
        unseen = rewards.largest * (horizon * HORIZON_SHARE if rewards.step_total else 1.0)
    else:
        hope, unseen = max(0.0, rewards.best_final, rewards.best_step * horizon), rewards.largest
    return agent.boldness * (unseen if hope == 0 and rewards.steps_are_free else hope)


def expect_rewards(agent: Agent, *experience: Transitions) -> None:
    """Set the agent's hope from steps seen before it starts to learn: its own, or those of earlier tasks."""
    for steps in experience:
        agent.reward_range = agent.reward_range.widened(steps.rewards, steps.terminated)
    update_hope(agent)


def update_hope(agent: Agent) -> None:
    rewards = agent.reward_range
    agent.rewarded = rewards.largest > 0 or not agent.optimistic or agent.settings.initial_value is not None
    if (hope := _hope(agent)) != agent.hope:
        agent.set_hope(hope)
    if agent.tiled and agent.settings.epsilon is None:
        agent.stall_epsilon = STALL_EPSILON * rewards.steps_are_free
    if agent.learner == SWEEPING:
        # A model can be solved again, so there the hope rises with each clearly better reward.
        agent.wake_reward = rewards.best_step + 0.01 * rewards.largest
        agent.wake_final_reward = rewards.best_final + 0.01 * rewards.largest


def meet_first_reward(agent: Agent, reward: float, terminated: bool) -> None:
    """Put the values learnt so far, which are all in proportion to the hope, into this reward's unit."""
    idled = agent.buffer.steps > 0
    agent.reward_range = agent.reward_range.widened(
        np.array([reward, 0.0][: 1 + idled]), np.array([terminated, False][: 1 + idled])
    )
    if agent.learner != SWEEPING:
        hope = _hope(agent)
        agent.weights[:] *= hope / agent.hope
        agent.hope = hope
    else:
        agent.set_hope(_hope(agent))
    update_hope(agent)


def notice_reward(agent: Agent) -> None:
    """Raise the hope if the latest step woke Python with its reward."""
    entry = agent.buffer.latest
    terminated = int(entry[FLAGS]) & TERMINATED > 0
    if (
        entry[REWARD] > (agent.wake_final_reward if terminated else agent.wake_reward)
        and agent.buffer.stepped
    ):
        agent.reward_range = agent.reward_range.widened(entry[[REWARD]], np.array([terminated]))
        agent.model.ceiling = max(agent.model.ceiling, entry[REWARD])
        update_hope(agent)
