"""`auto` on tiles: start from the values of the earlier tasks that fit, under matched action names."""

from dataclasses import dataclass, field

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.core.experience import Transitions
from wellworn.learners.drivers import replay
from wellworn.learners.linear.core import NEVER, Agent
from wellworn.learners.linear.optimism import expect_rewards
from wellworn.learners.linear.rewards import RewardRange
from wellworn.library import Task
from wellworn.transfer.dynamics import dynamics_of
from wellworn.transfer.matching import relabelled, relabelling, softmax
from wellworn.transfer.method import LEAST_SHARE, Method, weights_in

SHARPNESS, RECENCY = 6.0, 0.15  # log-weight for a perfect fit, and for being one task later
HEAD_START = 10  # sign changes that each step size starts with
# The first errors mostly say that all values are off, not that an action is bad. So at first a share of each
# update goes to all actions alike, which keeps the preferences. It fades, and faster after failures.
SHARED, SHARED_DECAY, SHARED_SETBACK = 0.7, 0.99, 0.3
PATIENCE = 5  # failed episodes in a row
PROBES_PER_ACTION, MAX_PROBES = 3, 40  # random steps, which show what each action does
LAST_WEIGHING, WEIGHED_STEPS = 2048, 256
LEAST_EXPLAINED = -0.2
WATCHED_EPISODES, LAST_EPISODE = 30, 300


class _Source:
    def __init__(self, task: Task, agent: Agent) -> None:
        solution = task.solution
        self.name, self.dynamics, self.weights = (
            task.name,
            dynamics_of(solution),
            weights_in(agent.tiles, solution),
        )
        self.order, self.explained, self.share = np.arange(agent.actions), 0.0, 0.0
        self.terminates = bool(solution.traces.terminated.all(where=_last_steps(solution.traces)))
        returns = solution.episodes["return"]
        late = returns[-max(5, len(returns) // 5) :]
        level, poor = late.mean(), np.quantile(returns, 0.05)
        # A failure is nearly as bad as the source's worst, far below its usual, and beyond its bad luck.
        self.failure = min(poor + (level - poor) / 4, level - 0.7 * abs(level), np.quantile(late, 0.1))
        # An imported policy, or a run that never improved, may be no better than chance.
        improved = len(returns) >= 10 and level > returns[:5].mean() + late.std() / 2
        self.proven = task.about.get("method") != "imported" and bool(improved or task.about.get("sources"))

    def disappointed(self, earned: float, terminated: bool) -> bool:
        return (self.terminates and not terminated) or earned < self.failure


def _last_steps(traces: Transitions) -> Array:
    return np.diff(traces.episodes, append=-1) != 0


@dataclass
class ValuePrior(Method):
    tasks: list[Task] = field(default_factory=list)

    def start(self, agent: Agent) -> None:
        buffer = agent.buffer
        self._trusted = [_Source(task, agent) for task in self.tasks]
        self._setbacks, self._first_episode, self._on_trial = 0, buffer.episodes, False
        # Reaching an end is some sign of competence, so there the trial can wait.
        self._trial_episode = 10 if all(source.terminates for source in self._trusted) else 3
        expect_rewards(agent, *(task.solution.samples for task in self.tasks))
        self._stall_epsilon, agent.stall_epsilon = agent.stall_epsilon, 0.0
        agent.traces.shared = SHARED
        agent.random_steps = min(PROBES_PER_ACTION * agent.actions, MAX_PROBES)
        self.wake_step = self._weighing_step = buffer.steps + agent.random_steps
        self.wake_episode = buffer.episodes + 1
        self._restart(agent)

    def _mixture(self, agent: Agent) -> Floats:
        """The trusted sources' weights, less the hope. Of two that fit equally, the later counts more."""
        scores = SHARPNESS * np.array([x.explained for x in self._trusted]) + RECENCY * np.arange(
            len(self._trusted)
        )
        for source, share in zip(self._trusted, softmax(scores), strict=True):
            source.share = float(share)
        self.sources = {x.name: x.share for x in self._trusted if x.share >= LEAST_SHARE}
        weights = sum(x.share * x.weights[:, x.order] for x in self._trusted if x.share >= LEAST_SHARE)
        return np.asarray(weights) / sum(self.sources.values()) - agent.hope / len(agent.rows)

    def _restart(self, agent: Agent) -> None:
        self._prior = self._mixture(agent)
        agent.start_tiles_from(self._prior)
        agent.rates.history[:] = HEAD_START

    def revise(self, agent: Agent) -> None:
        buffer, before = agent.buffer, self._matching()
        weighing = buffer.steps >= self._weighing_step
        if weighing:
            self._weigh(agent)
            self._weighing_step = 2 * buffer.steps if buffer.steps < LAST_WEIGHING else NEVER
        if buffer.episodes >= self.wake_episode:
            self._after_episode(agent)
        elif self._on_trial and self._trial_is_lost(agent):
            self._end_trial(agent)
        self.wake_step = min(self._weighing_step, buffer.steps + 20 if self._on_trial else NEVER)
        if not self._trusted:
            self._give_up(agent)
        elif before != self._matching():
            # What was learnt under other sources or action names is void, but the steps are still true.
            self._restart(agent)
            replay(agent)
        elif weighing:
            prior, self._prior = self._prior, self._mixture(agent)
            agent.weights[:] += self._prior - prior

    def _matching(self) -> list[tuple[str, list[int]]]:
        return [(source.name, source.order.tolist()) for source in self._trusted]

    def _distrust(self, agent: Agent, sources: list[_Source], reason: str) -> None:
        if sources:
            self._trusted = [source for source in self._trusted if source not in sources]
            names = ", ".join(repr(source.name) for source in sources)
            self.note(agent, f"stopped trusting {names}, as {reason}")

    def _weigh(self, agent: Agent) -> None:
        steps = agent.buffer.transitions().thinned(WEIGHED_STEPS)
        fits = {source: source.dynamics.fit(steps) for source in self._trusted}
        for source, fit in fits.items():
            source.order, source.explained = fit.order, fit.explained
        self._distrust(agent, [x for x in self._trusted if fits[x].rewards_differ], "the rewards differ")
        if len(steps) >= 100:
            self._distrust(
                agent,
                [x for x in self._trusted if x.explained < LEAST_EXPLAINED],
                "the actions do other things",
            )

    def _after_episode(self, agent: Agent) -> None:
        buffer = agent.buffer
        episodes = buffer.episodes - self._first_episode
        self.wake_episode = buffer.episodes + 1
        agent.traces.shared *= SHARED_DECAY
        if self._on_trial:
            self._end_trial(agent)
            if buffer.returns[-1] >= self._bar:
                self._distrust(
                    agent, [x for x in self._trusted if not x.proven], "random actions did as well"
                )
        elif episodes <= WATCHED_EPISODES:
            self._judge_episode(agent)
        if episodes == self._trial_episode and sum(x.share for x in self._trusted if not x.proven) > 0.5:
            self._begin_trial(agent)
        elif episodes == WATCHED_EPISODES:
            agent.stall_epsilon = self._stall_epsilon
        elif episodes >= LAST_EPISODE:
            agent.traces.shared, self.wake_episode = 0.0, NEVER

    def _begin_trial(self, agent: Agent) -> None:
        """Spend an episode on random actions, to see what chance earns."""
        helped = agent.buffer.returns[-self._trial_episode :]
        self._bar, self._before_trial = helped.mean() - helped.std() / 2, agent.weights.copy()
        self._on_trial, agent.random_steps = True, NEVER

    def _trial_is_lost(self, agent: Agent) -> bool:
        """Where every step costs, that is clear as soon as it has cost too much."""
        rewards = agent.reward_range
        at_best = agent.buffer.episode_return + max(0, rewards.best_final)
        return bool(rewards.best_step < 0 and at_best < self._bar)

    def _end_trial(self, agent: Agent) -> None:
        self._on_trial, agent.random_steps, agent.weights[:] = False, 0, self._before_trial
        agent.traces.clear()

    def _judge_episode(self, agent: Agent) -> None:
        buffer = agent.buffer
        episode = buffer.transitions(last=min(int(buffer.results[buffer.episodes - 1, 0]) + 1, 2000))
        failed = [
            x for x in self._trusted if x.disappointed(buffer.returns[-1], bool(episode.terminated[-1]))
        ]
        moved = [source for source in failed if source.dynamics.missed_prizes(episode) >= 3]
        self._distrust(agent, moved, "the goal was no longer there")
        if sum(source.share for source in failed) <= 0.5:
            self._setbacks = 0
            return
        self._setbacks += 1
        agent.traces.shared *= SHARED_SETBACK
        if self._setbacks >= PATIENCE:
            self._distrust(agent, self._trusted, "episodes kept failing")

    def _give_up(self, agent: Agent) -> None:
        self.notes.append("No earlier task fitted, so learning began again from scratch on the steps so far.")
        self.sources, self.wake_step, self.wake_episode, self._on_trial = {}, NEVER, NEVER, False
        agent.reward_range, agent.traces.shared, agent.random_steps = RewardRange(), 0.0, 0
        expect_rewards(agent, agent.buffer.transitions())
        agent.start_tiles_from(None)
        replay(agent)

    def stop(self, agent: Agent) -> None:
        if self._on_trial:
            self._end_trial(agent)
        self.notes += [
            relabelling(x.name, x.order)
            for x in self._trusted
            if x.name in self.sources and relabelled(x.order)
        ]
