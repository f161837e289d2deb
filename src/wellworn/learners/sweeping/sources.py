"""An earlier task's model, laid over the new task's table, and which of its actions is which."""

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.core import constants
from wellworn.core.matching import MAX_MATCHED_ACTIONS, match_actions
from wellworn.core.solution import Source
from wellworn.learners.sweeping.model import CHOICE, MASS, ORIGIN, TARGET, laid_out
from wellworn.policies.table import TablePolicy

MAX_ROWS = 2**31
UNJUDGED_COUNTS = 30  # at one pair, for the baseline that never doubts: with more it does worse
STRAY = 0.02  # the least chance of any outcome, so that one odd step decides nothing


class TableSource:
    """`order` gives its action for each of the new task's. `scale` and `offset` convert its rewards."""

    def __init__(self, source: Source, rows: Ints, gamma: float, judged: bool, heir: bool) -> None:
        policy, edges = source.policy, source.solution.edges
        assert isinstance(policy, TablePolicy)
        assert edges is not None
        self.name, self.demonstration, self.actions = source.name, source.demonstration, policy.actions.n
        self.order, pairs = np.arange(self.actions), edges.pairs(self.actions)
        self.policy, self.table_rows, self.scale, self.offset = policy, rows, 1.0, 0.0
        self.succeeded = bool(source.solution.episodes["success"].any())
        acted = np.unique(edges.origins)
        self.rows, self.allowed = rows[acted], policy.allowed[acted]
        priors = np.bincount(pairs, edges.priors)[pairs]
        tried = np.bincount(pairs, edges.counts)[pairs] > 0
        # What tasks inherited is much the same in each, and must not pass for their agreeing.
        kept = np.where(tried, 1.0, heir) * np.minimum(1, UNJUDGED_COUNTS / np.maximum(priors, 1e-300))
        masses = edges.counts + kept * edges.priors
        totals = np.maximum(np.bincount(pairs, masses)[pairs], 1e-300)
        masses = masses * np.minimum(1, (constants.MOST_COUNTS if judged else UNJUDGED_COUNTS) / totals)
        self.links, self.tallies = laid_out(edges, masses, rows, (source.solution.gamma, gamma))

        tries = np.bincount(pairs, edges.counts)[pairs]
        repeated = tries > 1
        self.repeats = float((edges.counts / np.maximum(tries, 1))[repeated].sum())  # pairs tried twice
        alike = edges.counts * (edges.counts - 1) / np.maximum(tries * (tries - 1), 1)
        self.alike = float(alike[repeated].sum())  # the chances that two tries of those agree
        several = edges.counts > 1
        counts = edges.counts[several]
        self.reward_noise = float(
            (edges.variances[several] * counts / (counts - 1)).sum() / max(len(counts), 1)
        )
        ends = edges.discounts < source.solution.gamma / 2
        seen = edges.counts > 0
        self.ends_by_state = not np.isin(edges.targets[ends & seen], edges.targets[~ends & seen]).any()
        self._moves: tuple[Array, Array, Array] | None = None

    def matched_links(self) -> Ints:
        links = self.links.copy()
        links[:, CHOICE] = np.argsort(self.order)[links[:, CHOICE]]
        return links

    def _index_moves(self) -> tuple[Array, Array, Array]:
        """The sorted codes of its moves, each old action's mass on them, and each pair's whole mass."""
        origins, choices, masses = self.links[:, ORIGIN], self.links[:, CHOICE], self.tallies[:, MASS]
        moves, index = np.unique(origins * MAX_ROWS + self.links[:, TARGET], return_inverse=True)
        on_moves = np.bincount(index * self.actions + choices, masses, len(moves) * self.actions)
        totals = np.bincount(origins * self.actions + choices, masses, (origins.max() + 2) * self.actions)
        return moves, on_moves.reshape(-1, self.actions), totals.reshape(-1, self.actions)

    def match(self, links: Ints, votes: Floats, novelty: float, masks: tuple[Ints, Array] | None) -> bool:
        """Match the actions to these real edges and masks. True if the order has changed."""
        if self.actions > MAX_MATCHED_ACTIONS:
            return False
        moves, on_moves, totals = self._moves = self._moves or self._index_moves()
        codes = links[:, ORIGIN] * MAX_ROWS + links[:, TARGET]
        index = np.minimum(np.searchsorted(moves, codes), len(moves) - 1)
        masses = on_moves[index] * (moves[index] == codes)[:, None]
        totals = totals[np.minimum(links[:, ORIGIN], len(totals) - 1)]
        # Each action's chance of the move, over that of the move by any action.
        chances = masses / np.maximum(totals, 1e-300)
        usual = (chances.sum(axis=1, keepdims=True) + 1e-9) / self.actions
        ratios = (masses / usual + novelty) / (totals + novelty)
        evidence = np.log(np.maximum(ratios, STRAY)) * (votes * masses.any(axis=1))[:, None]
        support = np.eye(self.actions)[links[:, CHOICE]].T @ evidence
        if masks is not None:
            _, theirs, ours = np.intersect1d(self.rows, masks[0], True, return_indices=True)
            new, old = masks[1][ours].astype(float), self.allowed[theirs].astype(float)
            support -= new.T @ (1 - old) + (1 - new).T @ old
        before, self.order = self.order, match_actions(support)
        return bool((before != self.order).any())
