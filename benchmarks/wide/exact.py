"""Exact returns and optima, for a learner that discounts and cannot see the time."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

GAMMA = 0.99


class Exact:
    """Solves one MDP. A policy is an action for each state, or states × actions of probabilities."""

    def __init__(self, mdp):
        self.mdp = mdp
        self._reward = (mdp.probability * mdp.reward).sum(axis=2)
        onward = (mdp.probability * ~mdp.terminated).reshape(self._reward.size, -1)
        pairs, outcomes = np.nonzero(onward)
        targets = mdp.next_state.reshape(onward.shape)[pairs, outcomes]
        self._moves = csr_array((onward[pairs, outcomes], (pairs, targets)), (len(onward), mdp.states))
        self._barred = np.where(mdp.mask, 0.0, -np.inf)
        self._discount = GAMMA if mdp.discounted else 1.0
        self._ends = mdp.discounted or bool(mdp.terminated.any())
        self._tolerance = 1e-10 * np.abs(self._reward).max()

    def _action_values(self, values, discount=None):
        return self._reward + (discount or self._discount) * (self._moves @ values).reshape(
            self._reward.shape
        )

    def _settled(self, change):
        # Where nothing ends, a change that all states share no longer affects any comparison of actions.
        return (np.abs(change).max() if self._ends else np.ptp(change)) <= self._tolerance

    @cached_property
    def best_policy(self):
        """The best stationary policy under the learner's discount."""
        values = np.zeros(self.mdp.states)
        while True:
            q = self._action_values(values, GAMMA) + self._barred
            values, before = q.max(axis=1), values
            if self._settled(values - before):
                return q.argmax(axis=1)

    def episode_return(self, policy):
        """The expected return of an episode, up to the time limit."""
        chances = np.eye(self.mdp.actions)[policy] if np.ndim(policy) == 1 else policy
        values = np.zeros(self.mdp.states)
        for left in reversed(range(self.mdp.limit)):
            values, before = np.einsum("sa,sa->s", chances, self._action_values(values)), values
            if self._settled(values - before):
                return float(self.mdp.start @ (values + left * (values - before)))
        return float(self.mdp.start @ values)

    @cached_property
    def best_return(self):
        return self.episode_return(self.best_policy)

    @cached_property
    def random_return(self):
        return self.episode_return(self.mdp.mask / self.mdp.mask.sum(axis=1, keepdims=True))

    @cached_property
    def clocked_return(self):
        """The optimum of a policy that does see the time, which bounds every other."""
        values = np.zeros(self.mdp.states)
        for _ in range(self.mdp.limit):
            values = (self._action_values(values) + self._barred).max(axis=1)
        return float(self.mdp.start @ values)

    @property
    def random_regret(self):
        return self.best_return - self.random_return

    def score(self, policy):
        """0 for the random policy, and 1 for the best."""
        return (self.episode_return(policy) - self.random_return) / self.random_regret

    @cached_property
    def gaps(self):
        """(steps left - 1) × states × actions: what an action loses, if the best policy takes over after it.

        Over an episode their expected sum is exactly `best_return` minus the behaviour's expected return.
        The last table also holds for any longer time.
        """
        values, tables = np.zeros(self.mdp.states), []
        for time in reversed(range(self.mdp.limit)):
            q = self._action_values(values)
            values, before = q[np.arange(len(q)), self.best_policy], values
            tables.append(self._discount**time * (values[:, None] - q))
            if not self.mdp.discounted and self._settled(values - before):
                break
        return np.array(tables)
