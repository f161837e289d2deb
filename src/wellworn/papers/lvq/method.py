"""`lvq-paper`: Q-learning whose exploration follows the LVQ paper's abstract policy."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.core.labels import acted_states
from wellworn.core.settings import Settings
from wellworn.core.solution import Solution
from wellworn.errors import WellwornError, fraction
from wellworn.learners.linear.core import Agent
from wellworn.papers.lvq.growing import flag_prototypes, growing_lvq
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.transfer.method import Method

EPSILON_DECAY = 0.01  # in ε = exp(−episode · decay); the paper gives the formula but no value
MOST_STATES = 2000


def learnt_pairs(solution: Solution) -> tuple[Floats, Ints]:
    """What the paper calls a learned policy: states, each with one greedy action."""
    states = acted_states(solution, MOST_STATES)
    return states, solution.policy.scores(states).argmax(axis=1)


@dataclass
class LvqPaper(Method):
    """One source gives its abstract policy. Several give the common abstract policy: the latest one's
    prototypes that were only ever correct on the others, or with `keep_both` those correct at least once.

    `guide` takes ready-made prototypes in place of those. `guide_share` of the exploring steps follow them,
    which is reconstructed: the paper does not say how they guide.
    """

    reuses: ClassVar[bool] = True
    guide_share: float = 0.5
    keep_both: bool = False
    guide: Prototypes | None = None

    def __post_init__(self) -> None:
        fraction("guide_share", self.guide_share)
        if not isinstance(self.guide, Prototypes | None):
            raise WellwornError(f"guide={self.guide!r:.200} is not a set of Prototypes. Leave it out.")
        self._tasks = self.library.shortlist()
        if self._tasks and self.guide is None:
            self.guide = self._abstract_policy()

    def _abstract_policy(self) -> Prototypes | None:
        pairs = (learnt_pairs(task.solution) for task in self._tasks)
        *others, latest = ((self.features(states), actions) for states, actions in pairs)
        guide: Prototypes | None
        guide = prototypes = growing_lvq(*latest, seed=int(self.random.integers(2**32)))
        if others:
            points, actions = map(np.concatenate, zip(*others, strict=True))
            guide = flag_prototypes(prototypes, points, actions).common_policy(keep_both=self.keep_both)
        if guide is None:
            self.notes.append("The earlier tasks share no prototype, so exploration had no guide.")
        else:
            self.sources = {task.name: 1 / len(self._tasks) for task in self._tasks}
        return guide

    def adjusted(self, settings: Settings) -> Settings:
        """One-step Q-learning with the paper's Equation 2."""
        return replace(
            settings,
            learner="q" if settings.learner == "auto" else settings.learner,
            epsilon=1.0 if settings.epsilon is None else settings.epsilon,
            epsilon_decay=EPSILON_DECAY if settings.epsilon_decay is None else settings.epsilon_decay,
        )

    def start(self, agent: Agent) -> None:
        guide = self.guide
        if guide is None:
            return
        if not 0 <= guide.actions.min() <= guide.actions.max() < agent.actions:
            raise WellwornError(
                f"The guide uses actions {np.unique(guide.actions).tolist()}, but this task has "
                f"{agent.actions}. Take the guide from a task of its family."
            )

        def preferences(states: Floats) -> Floats:
            points = self.features(states)
            return np.asarray(np.eye(agent.actions)[guide.act(points)] * ~np.isnan(points[:, :1]))

        if agent.tiled:
            states = np.vstack([acted_states(task.solution, MOST_STATES) for task in self._tasks])
            agent.guides = agent.tiles.fit(states, preferences(states))[None]
        else:
            agent.guide_table_by([preferences], np.empty((0, len(agent.lowest))))
        agent.guide_share = self.guide_share
