"""An earlier task's model, laid over the new task's table, and what the new steps say about it."""

from dataclasses import replace

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.core.experience import Transitions
from wellworn.core.solution import Solution
from wellworn.learners.linear.core import Agent
from wellworn.learners.sweeping.model import Edges
from wellworn.policies.table import Table
from wellworn.transfer.matching import match_actions

STRAY = 0.02  # the chance given to an outcome that a source never saw
UNTRIED = 0.3  # the chance given to any outcome of a pair that a source never tried
MAX_ROWS = 2**31


def _reward_noise(steps: Transitions, table: Table) -> float:
    """The standard deviation of the reward among steps that made the same move."""
    moves = np.stack([table.rows(steps.states), steps.actions, table.rows(steps.next_states)])
    order = np.lexsort(moves)
    gaps = np.diff(steps.rewards[order])[~np.diff(moves[:, order]).any(axis=0)]
    return float(np.sqrt((gaps**2).mean() / 2)) if len(gaps) else 0.0


class TableSource:
    """A prize is an ending that the source's successful episodes went for."""

    def __init__(self, name: str, solution: Solution, agent: Agent) -> None:
        table, edges = solution.policy.coder, solution.edges
        assert isinstance(table, Table)
        assert edges is not None
        self.name, self.actions, self.samples = name, agent.actions, solution.samples
        self.rows = rows = agent.add_states(table.states[: table.count])
        self.size, self.allowed = int(rows.max()) + 1, solution.policy.allowed
        discounts = edges.discounts / solution.gamma if solution.gamma else np.ones(len(edges))
        self.edges = edges = replace(
            edges, origins=rows[edges.origins], targets=rows[edges.targets], discounts=discounts * agent.gamma
        )
        self.mass = edges.counts + edges.priors
        pairs = edges.pairs(self.actions)
        self.totals = np.bincount(pairs, self.mass, self.size * self.actions).reshape(self.size, self.actions)
        self.chances = self.mass / self.totals[edges.origins, edges.choices]
        self.moves, index = np.unique(edges.origins * MAX_ROWS + edges.targets, return_inverse=True)
        self.move_edges = np.full(
            (len(self.moves), self.actions), -1
        )  # the edge by which each action moves so
        self.move_edges[index, edges.choices] = np.arange(len(edges))

        tries = np.bincount(pairs, edges.counts)[pairs]
        repeats = edges.counts * (edges.counts - 1) / np.maximum(tries - 1, 1)
        self.randomness = float(1 - (repeats.sum() + 1) / (edges.counts[tries > 1].sum() + 1))
        self.reward_noise = _reward_noise(solution.samples, table)

        # In many tasks it is the state entered that ends an episode, by whatever way it is reached.
        ends, seen = discounts < 0.5, edges.counts > 0
        self.ends_by_state = not np.isin(edges.targets[ends & seen], edges.targets[~ends & seen]).any()
        won = solution.traces.rewards[solution.traces.terminated]
        # Ranked by return, a quick fall into a pit may pass for a success.
        won = won[won > 0] if (won > 0).any() else won
        self.prize_reward = float(won.min(initial=np.inf))
        # A prize that shrinks with time, or is drawn at random, may come out far lower than those seen.
        slack = 0.95 if len(won) and np.ptp(won) > 0 and self.prize_reward > 0 else 0.25
        self._least_prize = self.prize_reward - slack * abs(self.prize_reward) if len(won) else np.inf
        self.prizes = ends & (edges.rewards >= self._least_prize) & self.ends_by_state
        self.goals = np.unique(edges.targets[self.prizes])
        self.succeeded = len(solution.traces) > 0
        self.step_reward = float(np.median(edges.rewards[~ends])) if (~ends).any() else 0.0
        self.order = np.arange(self.actions)
        self.score, self.goals_refuted, self.contradicted = 0.0, False, False

    def _edges_like(self, real: Edges) -> Ints:
        """(real edges, old actions): the source's edge that makes the same move, or -1."""
        codes = real.origins * MAX_ROWS + real.targets
        index = np.minimum(np.searchsorted(self.moves, codes), len(self.moves) - 1)
        return np.where((self.moves[index] == codes)[:, None], self.move_edges[index], -1)

    def weigh(self, real: Edges, weights: Floats, masks: tuple[Ints, Array] | None) -> None:
        """Match the actions, and set `score`: the log-likelihood of the real edges, over that of no model."""
        like = self._edges_like(real)
        totals = np.where(
            (real.origins < self.size)[:, None], self.totals[np.minimum(real.origins, self.size - 1)], 0
        )
        # A few tries of a random pair do not show all of its outcomes.
        doubt = np.where(totals > 0, np.maximum(STRAY, self.randomness / (totals + 1)), 1.0)
        chances = (1 - doubt) * np.where(like >= 0, self.chances[like], 0.0) + doubt * UNTRIED
        support = np.zeros((self.actions, self.actions))
        np.add.at(support, real.choices, weights[:, None] * np.log(chances / UNTRIED))
        self.order = match_actions(support + self._mask_support(masks), loyalty=2.5)
        each = np.arange(len(real)), self.order[real.choices]
        self.score = float(support[np.arange(self.actions), self.order].sum())
        self._judge_rewards(real, like[each])

    def _mask_support(self, masks: tuple[Ints, Array] | None) -> Floats | float:
        if masks is None:
            return 0.0
        _, theirs, ours = np.intersect1d(self.rows, masks[0], return_indices=True)
        new, old = masks[1][ours].astype(float), self.allowed[theirs].astype(float)
        return np.asarray(-1.0 * (new.T @ (1 - old) + (1 - new).T @ old))

    def _judge_rewards(self, real: Edges, like: Ints) -> None:
        ended, edges = real.discounts == 0, self.edges
        reached = np.isin(real.targets, self.goals)
        won = ended & self.is_prize(real.rewards)
        elsewhere = won & ~reached & np.isin(real.targets, edges.targets[edges.discounts > 0])
        sure_ways = self.prizes & (self.chances > 0.95) & (self.randomness < 0.02 or edges.counts >= 5)
        failed = ~ended & np.isin(
            real.origins * self.actions + self.order[real.choices],
            edges.pairs(self.actions)[sure_ways],
        )
        self.goals_refuted = bool((reached & ~won).any() or elsewhere.any() or failed.any())
        # Endings are judged above. Other rewards must agree, within their noise, where both saw them.
        shared = (like >= 0) & (ended == (edges.discounts[like] == 0)) & ~reached
        ours, theirs = real.rewards[shared], edges.rewards[like[shared]]
        gaps = np.maximum(0, np.abs(ours - theirs) - 3 * self.reward_noise)
        differ = gaps.sum() > 0.5 * np.maximum(np.abs(ours), np.abs(theirs)).sum()
        self.contradicted = bool(differ or (failed & ~reached).any())

    def is_prize(self, rewards: Floats) -> Array:
        return rewards >= self._least_prize

    def prior(self, weight: float, gamma: float) -> Edges:
        """The source's edges under the new task's action names, with `weight` times its counts as priors."""
        edges = self.edges
        edges = replace(
            edges,
            choices=np.argsort(self.order)[edges.choices],
            counts=np.zeros(len(edges)),
            priors=weight * self.mass,
        )
        if not self.goals_refuted:
            return edges
        rewards = np.where(self.prizes, self.step_reward, edges.rewards)
        return replace(edges, rewards=rewards, discounts=np.where(self.prizes, gamma, edges.discounts))
