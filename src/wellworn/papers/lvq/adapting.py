"""The LVQ paper's second stage as a learner, so that `learn` and `compare` can run it."""

import numpy as np

from wellworn.core.protocols import Problem
from wellworn.core.replay import TimeStep
from wellworn.papers.lvq.adaptation import AdaptiveLVQ, Player, rate_at
from wellworn.policies.abstract import AbstractPolicy, name_actions
from wellworn.skills.prototypes.nearest import Prototypes


class ModifiedLVQ:
    """It has no values: it acts by its prototypes, and changes them after each episode."""

    def __init__(self, start: Prototypes, problem: Problem, episodes: int, seed: int) -> None:
        self.problem, self.episodes = problem, episodes
        self.lvq = AdaptiveLVQ(start, problem.actions.n, seed=seed)

    def respond(self, step: TimeStep) -> object:
        problem, buffer = self.problem, self.problem.buffer
        if step.first:
            self.player = Player(self.lvq.prototypes, problem.features, problem.actions)
        if not step.last:
            return self.player.choose(step.state, step.allowed if step.masked else None)
        # Where the env does not speak of success, a prize at the end is one.
        succeeded = buffer.results[buffer.episodes - 1, 2] or (step.terminated and step.reward > 0)
        self.lvq.update(*self.player.path(), bool(succeeded), rate_at(buffer.episodes - 1, self.episodes))
        return None

    def policy(self) -> AbstractPolicy:
        features, actions, live = self.problem.features, self.problem.actions, self.lvq.prototypes
        states = np.unique(
            np.vstack([self.problem.transitions().states, self.problem.buffer.step.state]), axis=0
        )
        prototypes, points = (
            Prototypes(live.points, live.actions, live.relevance),
            np.nan_to_num(features(states)),
        )
        return AbstractPolicy(features, actions, prototypes, states, points, name_actions(actions, None))
