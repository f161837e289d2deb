"""`lvq-paper`: Q-learning whose exploration follows the LVQ paper's abstract policy."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.core.events import Kind
from wellworn.core.labels import acted_states
from wellworn.core.protocols import HeadStart, Method, Problem, Review, Shelf, Values
from wellworn.core.settings import Settings
from wellworn.core.solution import Solution, Source
from wellworn.errors import WellwornError, fraction, whole_number
from wellworn.library.borrowing import points_of
from wellworn.papers.lvq.adapting import ModifiedLVQ
from wellworn.papers.lvq.growing import flag_prototypes, growing_lvq
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.spaces.features import Features

EPSILON_DECAY = 0.01  # in ε = exp(−episode · decay); the paper gives the formula but no value
ALPHA = 0.5  # constant, as in Equation 1, which gives no value either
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

    With `adapting_episodes`, a lifetime has the paper's three stages: the task after the first adapts that
    one's prototypes by LVQ alone over so many episodes, and later tasks draw the common policy from those.
    """

    name: ClassVar[str] = "lvq-paper"

    guide_share: float = 0.5
    keep_both: bool = False
    guide: Prototypes | None = None
    adapting_episodes: int | None = None

    def __post_init__(self) -> None:
        fraction("guide_share", self.guide_share)
        if self.adapting_episodes is not None:
            whole_number("adapting_episodes", self.adapting_episodes, 1)
        self._adapting_seed: int | None = None  # in the second stage
        if not isinstance(self.guide, Prototypes | None):
            raise WellwornError(f"guide={self.guide!r:.200} is not a set of Prototypes. Leave it out.")

    def prescribe(self, settings: Settings) -> Settings:
        """One-step Q-learning with the paper's Equations 1 and 2."""
        return replace(
            settings,
            learner="q" if settings.learner == "auto" else settings.learner,
            alpha=ALPHA if settings.alpha is None else settings.alpha,
            epsilon=1.0 if settings.epsilon is None else settings.epsilon,
            epsilon_decay=EPSILON_DECAY if settings.epsilon_decay is None else settings.epsilon_decay,
        )

    def choose_sources(self, shelf: Shelf, problem: Problem, random: np.random.Generator) -> list[Source]:
        if not (sources := shelf.shortlist()) or self.guide is not None:
            return sources
        pairs = ((source.solution, *learnt_pairs(source.solution)) for source in sources)
        others = [(points_of(x, problem.features, states), actions) for x, states, actions in pairs]
        stored = [shelf.abstraction(x.name) if self.adapting_episodes else None for x in sources]
        place = max((number for number, x in enumerate(stored) if x), default=-1)
        latest, seed = others.pop(place), int(random.integers(2**32))
        self.guide = prototypes = stored[place] or growing_lvq(*latest, seed=seed)
        self._adapting_seed = seed if self.adapting_episodes and not others else None
        if others:
            points, actions = map(np.concatenate, zip(*others, strict=True))
            self.guide = flag_prototypes(prototypes, points, actions).common_policy(keep_both=self.keep_both)
        if self.guide is None:
            text = "The earlier tasks share no prototype, so exploration had no guide."
            problem.note(Kind.NOTHING_TO_REUSE, text, timed=False)
        else:
            problem.shares = {source.name: 1 / len(sources) for source in sources}
        return sources

    def own_learner(self, problem: Problem) -> ModifiedLVQ | None:
        if self._adapting_seed is None or not (self.guide and self.adapting_episodes):
            return None
        return ModifiedLVQ(self.guide, problem, self.adapting_episodes, self._adapting_seed)

    def start(self, learner: HeadStart, sources: list[Source], problem: Problem) -> Review:
        if (guide := self.guide) is None or self._adapting_seed is not None:
            return Review()
        if not 0 <= guide.actions.min() <= guide.actions.max() < problem.actions.n:
            raise WellwornError(
                f"The guide uses actions {np.unique(guide.actions).tolist()}, but this task has "
                f"{problem.actions.n}. Take the guide from a task of its family."
            )
        states = np.vstack([acted_states(source.solution, MOST_STATES) for source in sources])
        advice = partial(_advice, guide, problem.features, problem.actions.n)
        learner.set_guides([Values(advice, states if learner.kind == "tiles" else states[:0])])
        learner.follow(0, 0.0, exploring=self.guide_share)
        return Review()


def _advice(guide: Prototypes, features: Features, actions: int, states: Floats) -> Floats:
    points = features(states)
    return np.asarray(np.eye(actions)[guide.act(points)] * ~np.isnan(points[:, :1]))
