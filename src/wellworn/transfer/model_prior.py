"""`auto` on a table: earlier tasks' models become pseudo-counts, as far as the new steps bear them out."""

from dataclasses import dataclass, field

import numpy as np

from wellworn.arrays import Ints
from wellworn.core.solution import counted_edges
from wellworn.learners.linear.core import NEVER, SWEEPING, Agent
from wellworn.learners.linear.optimism import expect_rewards
from wellworn.learners.linear.rewards import RewardRange
from wellworn.learners.sweeping.model import ALARM, Edges, Model
from wellworn.learners.sweeping.planning import endless_value, solve
from wellworn.library import Task
from wellworn.transfer.endings import Endings
from wellworn.transfer.matching import relabelled, relabelling, softmax
from wellworn.transfer.method import LEAST_SHARE, Method
from wellworn.transfer.pseudo_counts import PooledPrior, without_walls
from wellworn.transfer.table_source import TableSource

SATURATION = 10.0  # the steps' worth of evidence that the sources' weights may rest on
LEAST_SCORE, LENIENCY = -0.3, 10.0  # log-likelihood over that of no model: for each step, and in all
LAST_CHANCE = 200  # steps after which sources that all misfit are not weighed again
NOISY = 0.01  # the chance that two tries of a pair differ
MOST_REPAID = 0.15  # the share of tried pairs whose rewards or endings may belie the sources
# Exploring resumes in full after this many steps for each known pair: a prior can hide a new shortcut.
EXPIRY, NOISY_EXPIRY = 30, 600
PATIENCE = 2  # it also does after this many steps for each known state with no goal and no new state


@dataclass
class ModelPrior(Method):
    """Sweeping keeps the model and follows it at every step. Others get its values at each revision."""

    tasks: list[Task] = field(default_factory=list)

    def start(self, agent: Agent) -> None:
        self._sources = [TableSource(task.name, task.solution, agent) for task in self.tasks]
        self._weights: dict[TableSource, float] = {}
        self._lending: list[TableSource] | None = None
        self._caution, self._progress, self._deadline = agent.model.caution, -1, NEVER
        self._retired = self._told_of_goal = self._walls_doubted = False
        pairs = max(int(np.count_nonzero(source.totals)) for source in self._sources)
        noisy = any(source.randomness > NOISY or source.reward_noise for source in self._sources)
        self._expiry = agent.buffer.steps + pairs * (NOISY_EXPIRY if noisy else EXPIRY)
        late = [task.episodes[-20:] for task in self.tasks]
        steps_a_success = max(
            (int(x["steps"].sum() / x["success"].sum()) for x in late if x["success"].sum() > 2), default=0
        )
        rewards = np.concatenate([source.edges.rewards for source in self._sources])
        self._best_reward = rewards.max() if rewards.any() else np.inf
        self._patience = PATIENCE * max(agent.table.count, 2 * steps_a_success)
        self.revise(agent)

    def revise(self, agent: Agent) -> None:
        steps, real = agent.buffer.steps, _real_edges(agent)
        self._weigh(agent, real)
        self._expect_their_rewards(agent)
        endings = self._endings(agent, real)
        pooled = self._pooled(agent, real, endings)
        self._set_deadline(steps, real, endings)
        if pooled and pooled.repaid_share > MOST_REPAID:
            self._sources, self.sources = [], {}
            self._retire(agent, real, "the rewards differed, so learning went on from scratch")
        elif not self._weights and steps > LAST_CHANCE:
            self._retire(agent, real, "no earlier task fitted, so learning went on from scratch")
        elif steps >= self._deadline:
            self._retire(agent, real, "the earlier tasks led to no goal, so learning went on from scratch")
        elif steps >= self._expiry or (agent.learner != SWEEPING and agent.buffer.wrapped):
            self._retire(agent, real, "the earlier tasks had done their part, and full exploring resumed")
        else:
            self._walls_doubted |= steps >= self._doubting_step
            self._lean_on_sources(agent, real, pooled, endings)
            if not self._walls_doubted and endings and _sees_no_way(agent, endings):
                self._walls_doubted = True
                self._lean_on_sources(agent, real, pooled, endings)
            self._set_alarms(agent, endings)

    def _set_deadline(self, steps: int, real: Edges, endings: Endings | None) -> None:
        """While a goal is awaited or all rewards are alike, wins or new states must keep coming."""
        wins = endings.wins if endings else 0
        progress = wins + len(np.union1d(real.origins, real.targets))
        unpaid = (real.rewards == real.rewards[:1]).all() and (real.rewards < self._best_reward).all()
        if not (unpaid or (endings and endings.expected)):
            self._deadline = NEVER
        elif progress > self._progress or self._deadline == NEVER:
            self._progress, self._deadline = progress, steps + self._patience + steps * bool(wins)

    @property
    def _doubting_step(self) -> int:
        return self._deadline - self._patience // 2

    def _expect_their_rewards(self, agent: Agent) -> None:
        lending = [source for source in self._sources if not source.contradicted]
        if lending != self._lending:
            self._lending, agent.reward_range = lending, RewardRange()
            expect_rewards(agent, agent.buffer.transitions(), *(source.samples for source in lending))

    def _lean_on_sources(
        self, agent: Agent, real: Edges, pooled: PooledPrior | None, endings: Endings | None
    ) -> None:
        prior = self._prior(agent, real, pooled)
        if prior is not None and endings:
            prior = endings.hopeful(prior, agent.gamma, agent.hope)
            if not self._told_of_goal and all(source.goals_refuted for source in self._weights):
                self._told_of_goal = True
                self.note(agent, "the goal had moved, so only the dynamics were reused")
        agent.model.caution = 0.0 if self._weights else self._caution
        # The more pairs have turned out changed, the more an untried one is worth a look.
        _plan(agent, real, prior, doubt=pooled.changed_share if pooled else 0.0)

    def _set_alarms(self, agent: Agent, endings: Endings | None) -> None:
        steps, episodes, model = agent.buffer.steps, agent.buffer.episodes, agent.model
        if endings and agent.learner == SWEEPING:
            model.unsure[: len(endings.goals)], model.alarms[: len(endings.goals)] = (
                ~endings.entered,
                endings.goals,
            )
        model.surprises %= ALARM
        agent.wake_surprises = 2 * model.surprises + 1
        deadline = self._deadline if self._walls_doubted else self._doubting_step
        self.wake_step, self.wake_episode = min(max(2 * steps, 4), self._expiry, deadline), NEVER
        if agent.learner != SWEEPING or (endings and endings.seeking):
            # While seeking, any episode may be the one that finds the goal.
            self.wake_episode = episodes + 1 + episodes // 8
        if endings and endings.seeking and not self._walls_doubted:
            # The search cannot run out of states sooner than this.
            unseen = max(int((~endings.entered).sum()), len(endings.entered) // 16, 16)
            self.wake_step = min(self.wake_step, steps + unseen)

    def _retire(self, agent: Agent, real: Edges, reason: str) -> None:
        self.note(agent, reason)
        self._retired, agent.model.caution = True, self._caution
        self.wake_step = self.wake_episode = agent.wake_surprises = NEVER
        agent.model.alarms[:] = False
        if agent.learner == SWEEPING and real.rewards.any():
            # The sources' prizes may be far above any here.
            agent.reward_range = RewardRange()
            expect_rewards(agent, agent.buffer.transitions())
        if agent.learner == SWEEPING or not agent.buffer.wrapped:
            _plan(agent, real, None)

    def stop(self, agent: Agent) -> None:
        """Let the final policy, and later tasks, keep what the sources know of the states never reached."""
        if agent.learner == SWEEPING or not (self._retired or agent.buffer.wrapped):
            real = _real_edges(agent)
            self._weigh(agent, real)
            pooled = self._pooled(agent, real, self._endings(agent, real))
            _plan(agent, real, self._prior(agent, real, pooled))
        self.notes += [relabelling(x.name, x.order) for x in self._weights if relabelled(x.order)]

    def _weigh(self, agent: Agent, real: Edges) -> None:
        # A pair that was tried again and again must not outvote the rest.
        pairs = real.pairs(agent.actions)
        votes = real.counts / np.maximum(np.bincount(pairs, real.counts)[pairs] / 3, 1)
        stood = _rows_stood_in(agent, real)
        for source in self._sources:
            source.weigh(real, votes, (stood, agent.allowed[stood]) if agent.masked else None)
        least = LEAST_SCORE * votes.sum() - LENIENCY
        fitting = [source for source in self._sources if source.score > least and not source.contradicted]
        # Related tasks differ in places, and averaging them beats choosing one. So evidence saturates.
        scores = np.array([source.score for source in fitting]) * min(1.0, SATURATION / max(votes.sum(), 1))
        shares = dict(zip(fitting, softmax(scores).tolist(), strict=True)) if fitting else {}
        self._weights = {
            x: share / max(shares.values()) for x, share in shares.items() if share >= LEAST_SHARE
        }
        self.sources = {source.name: shares[source] for source in self._weights}

    def _endings(self, agent: Agent, real: Edges) -> Endings | None:
        by_state = self._weights and all(source.ends_by_state for source in self._weights)
        return Endings(real, agent.table.count, list(self._weights)) if by_state else None

    def _pooled(self, agent: Agent, real: Edges, endings: Endings | None) -> PooledPrior | None:
        if not self._weights:
            return None
        prior = Edges.joined([source.prior(weight, agent.gamma) for source, weight in self._weights.items()])
        randomness, reward_noise = np.average(
            [(x.randomness, x.reward_noise) for x in self._weights],
            axis=0,
            weights=list(self._weights.values()),
        )
        noisy = reward_noise > 0 or max(randomness, agent.model.randomness / 2) > NOISY
        prior = endings.settled(prior, agent.gamma) if endings else prior
        return PooledPrior(prior, real, agent.actions, noisy, reward_noise)

    def _prior(self, agent: Agent, real: Edges, pooled: PooledPrior | None) -> Edges | None:
        """The edges to plan with. This also lends the sources' action masks to the rows not yet seen."""
        if not pooled:
            return None
        prior, agent.model.noisy = pooled.edges, pooled.noisy
        if self._walls_doubted:
            prior = without_walls(prior, agent.actions)
        if agent.masked:
            stood = _rows_stood_in(agent, real)
            for source in sorted(self._weights, key=self._weights.__getitem__):
                lent = ~np.isin(source.rows, stood) & ~source.allowed.all(axis=1)
                agent.allowed[source.rows[lent]] = source.allowed[lent][:, source.order]
        return prior


def _sees_no_way(agent: Agent, endings: Endings) -> bool:
    """Whether the plan for the present state is worth no more than walking on for ever."""
    if not endings.expected or not agent.buffer.steps or agent.action < 0:
        return False
    return bool(
        agent.weights[agent.place].max() <= endless_value(endings.step_reward, agent.gamma) * (1 - 1e-9)
    )


def _real_edges(agent: Agent) -> Edges:
    if agent.learner == SWEEPING:
        return agent.model.real_edges()
    return counted_edges(agent.table, agent.buffer.transitions(), agent.gamma)


def _rows_stood_in(agent: Agent, real: Edges) -> Ints:
    stood = np.zeros(len(agent.weights), bool)
    stood[real.origins] = stood[real.targets[real.discounts > 0]] = True
    stood[agent.place] |= agent.buffer.position > 0 and agent.action >= 0
    return np.flatnonzero(stood)


def _plan(agent: Agent, real: Edges, prior: Edges | None, doubt: float = 0.0) -> None:
    rows, model = agent.table.count, agent.model
    edges = real if prior is None else Edges.joined([prior, real])
    if prior is None:
        agent.allowed[np.setdiff1d(np.arange(rows), _rows_stood_in(agent, real))] = True
    if agent.learner != SWEEPING:
        model = Model(agent.choices, caution=0.0)
        model.reserve_rows(len(agent.weights))
        model.q, model.allowed = agent.weights, agent.allowed
        model.hope, model.noisy = agent.hope, agent.model.noisy
        # A value that the model gave counts as learnt, so the final policy may use it.
        history, known = agent.rates.history, edges.pairs(agent.choices)
        history[known] = np.where(history[known], history[known], 1.0)
    model.doubt = doubt
    model.set_edges(edges)
    solve(model, rows)
