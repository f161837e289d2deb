"""Whether a run imitates its successes: from the start, or once its episodes show that it should."""

from collections.abc import Sequence

import numpy as np

from wellworn.core.events import Kind
from wellworn.core.lessons import MOST_ACTIONS
from wellworn.core.protocols import Method, Problem
from wellworn.core.replay import NEVER
from wellworn.core.settings import Settings
from wellworn.core.solution import Source
from wellworn.errors import WellwornError
from wellworn.learners.imitation.learner import SelfImitation
from wellworn.policies.policy import FOREST
from wellworn.spaces.actions import Actions
from wellworn.spaces.sharing import shared_parts

LAYOUT_LOOKS = (2, 4, 8)  # the episodes after which it looks for new layouts
IMITATION_LOOKS = (2, 32, 64, 128)  # and those after which it may give up imitating
LAYOUT_NUMBERS = 8  # in which two starts must differ: another position alone changes fewer
PATIENCE, LEAST_RATE = 32, 0.25  # episodes, and the share of the later half of them that must succeed
LEVELS, LONG_EPISODE = 32, 10  # the most values that a number of a layout takes; steps


class Watch:
    """Whether a run `imitates`, and the episode at which it is `due` to look again. It changes only once."""

    def __init__(self, problem: Problem, sources: Sequence[Source] = (), allowed: bool = False) -> None:
        features, named = problem.features, problem.settings.learner == "imitation"
        free = allowed and not named and (features.kind == "observation" or bool(features.function))
        self.problem, self.imitates = (
            problem,
            named or (free and sources_call_for_imitation(problem, sources)),
        )
        wide = features.observations.width >= LAYOUT_NUMBERS
        self._looks = () if not free else IMITATION_LOOKS if self.imitates else LAYOUT_LOOKS if wide else ()
        self.due = min(self._looks, default=NEVER)

    def changes(self, learner: object, judged: bool) -> bool:
        """Look, if that is due and an episode has just ended."""
        problem, before = self.problem, self.imitates
        if problem.buffer.episodes < self.due or not problem.buffer.step.last:
            return False
        if not isinstance(learner, SelfImitation):
            if layouts_change(problem):
                problem.note(
                    Kind.OTHER, "episodes began in new layouts, so it turned to imitating successes."
                )
                self.imitates = True
        elif imitation_fails(problem, learner.outcomes, judged):
            problem.let_go(
                Kind.DISAPPOINTED, "imitating successes did not suit this task, so it learnt values."
            )
            self.imitates = False
        later = [x for x in self._looks if x > problem.buffer.episodes and self.imitates == before]
        self.due = min(later, default=NEVER)
        return self.imitates != before


def may_imitate(settings: Settings, method: Method, actions: Actions) -> bool:
    """What the keywords and the actions allow."""
    if settings.learner == "imitation" and not method.suits_imitation():
        raise WellwornError(
            f"method={method.name!r} needs values, which learner='imitation' does not have. Leave out "
            "learner=, or use the method 'auto', 'last' or 'scratch'."
        )
    untouched = settings == Settings(gamma=settings.gamma) and actions.finite and actions.n <= MOST_ACTIONS
    return settings.learner == "imitation" or (untouched and method.suits_imitation())


def sources_call_for_imitation(problem: Problem, sources: Sequence[Source]) -> bool:
    """If they imitated too, or each saw another part of what this task shows, so that it may chain them."""
    views = [set(shared_parts(problem.features, x.policy.features)) for x in sources if x.foreign]
    chained = len(views) == len(sources) > 1 and set().union(*views) not in views
    return chained or any(source.policy.kind == FOREST for source in sources)


def imitation_fails(problem: Problem, outcomes: Sequence[bool], judged: bool) -> bool:
    """Whether the sources were wrong to call for it: it seldom succeeds, or has no success to go by."""
    steps = problem.transitions()
    graded = not judged and len(np.unique(steps.rewards[~(steps.terminated | steps.truncated)])) > 1
    seldom = len(outcomes) >= PATIENCE and bool(np.mean(outcomes[len(outcomes) // 2 :]) < LEAST_RATE)
    return graded or (seldom and not layouts_change(problem))


def layouts_change(problem: Problem) -> bool:
    """Whether only endings have paid, and episodes start in views that differ in many discrete numbers.

    A view then hides much of the state, and what a table learns of one layout is wrong in the next.
    """
    steps = problem.transitions()
    if (
        steps.rewards[~(steps.terminated | steps.truncated)].any()
        or problem.episodes["steps"].mean() < LONG_EPISODE
    ):
        return False
    levels = (np.diff(np.sort(steps.states, axis=0), axis=0) != 0).sum(axis=0) + 1
    starts = steps.states[np.diff(steps.episodes, prepend=-2) != 0]
    # Over a few steps a real number takes few values too, but it does not repeat them.
    discrete = levels.max() <= min(LEVELS, len(steps) / 2)
    return bool(discrete and ((starts != starts[0]).sum(axis=1) >= LAYOUT_NUMBERS).any())
