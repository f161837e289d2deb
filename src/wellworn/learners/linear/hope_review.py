"""Corrections to a sweeping agent's optimism that only its whole model can show."""

from wellworn.learners.linear.core import NEVER, SWEEPING, Agent
from wellworn.learners.linear.optimism import update_hope
from wellworn.learners.sweeping.model import NONE
from wellworn.learners.sweeping.planning import solve

FIRST_REVIEW = 32  # steps
BOLDNESS = 2.0
CREEP = 2e-3  # a relative change in value that the sweeps should not have left waiting


class HopeReview:
    """Holds a sweeping agent's hope against its model, whenever the steps have grown by a tenth."""

    def __init__(self, agent: Agent) -> None:
        steps, adaptive = agent.buffer.steps, agent.optimistic and agent.settings.initial_value is None
        reviewed = agent.learner == SWEEPING and adaptive and not agent.published
        self.wake_step = steps + FIRST_REVIEW if reviewed else NEVER
        self._edges, self._news_step, self._ceiling_step = 0, steps, 0

    def revise(self, agent: Agent, helped: bool) -> None:
        model, steps, rewards = agent.model, agent.buffer.steps, agent.reward_range
        self.wake_step = steps + max(FIRST_REVIEW, steps // 10)
        if model.count != self._edges or agent.boldness > 1:
            self._edges, self._news_step = model.count, steps
        # The first prize found is worth as much as the unknown, and is nearer. So it can end the search.
        stalled = steps >= 2 * self._news_step and rewards.steps_are_free and not helped
        boldness = BOLDNESS if stalled and _left_untried(agent) else 1.0
        if boldness != agent.boldness:
            agent.boldness = boldness
            update_hope(agent)
        if agent.hope <= max(0.0, rewards.best_final) or (rewards.best_step <= 0 and boldness == 1):
            return
        # The hope supposes that the best step can be had for ever, which noise or a single bonus belies.
        if model.caution and model.second_outcomes and steps >= self._ceiling_step:
            self._ceiling_step = steps + steps // 2
            _set_ceiling(agent)
        elif model.heap.size and model.heap.priorities[0] > CREEP * abs(model.swept[model.heap.rows[0]]):
            solve(model, agent.table.count)


def _left_untried(agent: Agent) -> bool:
    """Whether a state in which the agent has acted has an action that it never took."""
    untried = agent.model.first_out[: agent.table.count, : agent.actions] == NONE
    return bool((untried & agent.allowed[: agent.table.count])[~untried.all(axis=1)].any())


def _set_ceiling(agent: Agent) -> None:
    """Let a tried pair hope for no more than the best state is worth without any optimism."""
    model, rows, rewards = agent.model, agent.table.count, agent.reward_range
    caution, model.caution, model.hope = model.caution, 0.0, 0.0
    solve(model, rows)
    model.ceiling = max(model.swept[:rows].max(), rewards.best_final, rewards.best_step)
    model.caution, model.hope = caution, agent.hope
    solve(model, rows)
