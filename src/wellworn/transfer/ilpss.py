"""The repaired ILPSS: start by trusting the library's skills, and withdraw them if they earn nothing.

A state starts at the value that the skills' sources gave it. Only the skills say which action is better
there, so nothing is optimistic, and the learner does not have to try every option in every state.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from wellworn.arrays import Floats
from wellworn.core.run import Run
from wellworn.core.solution import Solution
from wellworn.learners.linear.core import NEVER, SWEEPING, Agent
from wellworn.learners.linear.optimism import expect_rewards
from wellworn.library.borrowing import revived
from wellworn.policies.options import OUTSIDE, Options
from wellworn.skills.regions import sampled
from wellworn.skills.skill import REPAIRED, Skill
from wellworn.transfer.baselines import table_states
from wellworn.transfer.skill_method import SkillMethod

TABLE_MARGIN = 1.5  # how far an action that no skill takes starts behind, in the sources' action gaps
TILE_MARGIN = 0.4  # the same for tiles, whose gaps are mostly noise, as a share of the values' size
TRACED_STATES, FITTED_STATES = 300, 3000
CAUTION, DOUBTS = 1.0, 5  # pseudo-counts in a model: of the first value, and of tries that varied
PATIENCE = 20  # successes that the sources would have had, while this task has none
PROOF = 10  # good episodes, after which the skills stay


@dataclass
class Ilpss(SkillMethod):
    _withdrawn: bool = field(default=False, init=False)
    _good_episodes: int = field(default=0, init=False)

    def find_skills(self) -> list[Skill]:
        """Those whose source has successful traces, without which nothing says what a skill is worth."""
        skills = [skill for skill in self.library.skills if skill.method == REPAIRED]
        return [skill for skill in skills if len(self.library.task(skill.source).solution.traces)]

    @cached_property
    def _sources(self) -> "_Sources":
        names = dict.fromkeys(skill.source for skill in self.skills())
        return _Sources([revived(self.library.task(name).solution, self.features) for name in names])

    def start(self, agent: Agent) -> None:
        if not self.skills():
            return
        sources_ = self._sources
        agent.optimistic = False
        expect_rewards(agent, *(solution.samples for solution in sources_.solutions))
        if self._withdrawn:
            self._withdraw(agent)
            return
        if agent.tiled:
            size = np.sqrt(np.mean(sources_.traced**2))
            behind = TILE_MARGIN * size * (np.arange(agent.choices) < agent.actions)
            agent.start_tiles_from(self._tile_values(agent) - behind / len(agent.rows))
        else:
            # Without optimism, one unlucky outcome could close a door for good. So a model assumes that
            # outcomes are random until they prove not to be, and leans on the first values meanwhile.
            agent.model.caution = CAUTION
            agent.model.second_tries = agent.model.second_outcomes = DOUBTS
            states = table_states(sources_.solutions, len(agent.lowest))
            agent.start_table_from(lambda states: self._table_values(agent, states), states)
        self.wake_episode = agent.buffer.episodes + sources_.patience

    def _tile_values(self, agent: Agent) -> Floats:
        solutions = self._sources.solutions
        states = np.vstack([sampled(x.states, FITTED_STATES // len(solutions)) for x in solutions])
        return agent.tiles.fit(states, self._sources.values(states)).repeat(agent.choices, axis=1)

    def _table_values(self, agent: Agent, states: Floats) -> Floats:
        proposals, _ = agent.options.offers(self.features(states))
        votes = (proposals[:, :, None] == np.arange(agent.actions)).sum(axis=1)
        most = votes.max(axis=1, keepdims=True)
        behind = TABLE_MARGIN * self._sources.gap * (most - votes) / np.maximum(most, 1)
        return self._sources.values(states) - behind

    def revise(self, agent: Agent) -> None:
        buffer, sources_ = agent.buffer, self._sources
        before, self._good_episodes = self._good_episodes, int((buffer.returns > sources_.bar).sum())
        self._withdrawn = self._good_episodes == before
        settled = self._withdrawn or self._good_episodes >= PROOF
        self.wake_episode = NEVER if settled else buffer.episodes + sources_.patience
        if self._withdrawn:
            self._withdraw(agent)
            self.notes.append(
                f"The skills were withdrawn after episode {buffer.episodes:,}: "
                f"{sources_.patience:,} episodes in a row had returned no more than {sources_.bar:.4g}."
            )

    def _withdraw(self, agent: Agent) -> None:
        agent.options.bounds[:] = -1.0
        agent.offered[:], agent.proposals[:] = 0, OUTSIDE
        if agent.tiled:
            # What tiles learnt under wrong skills has spread everywhere, so it goes too.
            agent.start_tiles_from(self._tile_values(agent))
            return
        learnt = agent.weights.copy()
        agent.optimistic = True
        expect_rewards(agent, agent.buffer.transitions())
        agent.start_table_from(None)
        if agent.learner != SWEEPING:
            np.copyto(agent.weights, learnt, where=agent.rates.history.reshape(learnt.shape) != 0)

    def finish(self, run: Run) -> None:
        super().finish(run)
        if self._withdrawn:
            weights = run.policy.weights[:, : run.policy.actions.n].copy()
            run.policy = replace(run.policy, weights=weights, options=Options())


class _Sources:
    """What the skills' source tasks say about a task like theirs.

    `traced` has the values of states on their successful traces, and `gap` is the mean lead of the best
    action there. A return above `bar` is like a success of theirs, and is due within `patience` episodes.
    """

    def __init__(self, solutions: list[Solution]) -> None:
        self.solutions = solutions
        scores = np.vstack([x.policy.scores(sampled(x.traces.states, TRACED_STATES)) for x in solutions])
        self.traced = scores.max(axis=1)
        self.gap = float((self.traced - scores.mean(axis=1, where=np.isfinite(scores))).mean())

        recent = np.concatenate([x.episodes[x.traces.episodes.min() :] for x in solutions])
        modest = np.quantile(recent["return"][recent["success"]], 0.1)
        worst = min(x.episodes["return"][~x.episodes["success"]].min(initial=np.inf) for x in solutions)
        self.bar = float(max(min(modest / 4, modest * 1.5), worst if worst < modest else -np.inf))
        self.patience = math.ceil(PATIENCE / recent["success"].mean())

    def values(self, states: Floats) -> Floats:
        """(n, 1): each state's mean value over the sources that know it."""
        known = np.array([x.policy.knows(states) for x in self.solutions])
        best = np.array([x.policy.scores(states).max(axis=1) for x in self.solutions])
        # Where a source hardly went, its value can be so low that it would act as a wall.
        total = np.maximum(best, self.traced.min()).sum(axis=0, where=known)
        return np.where(known.any(axis=0), total / np.maximum(known.sum(axis=0), 1), self.traced.mean())[
            :, None
        ]
