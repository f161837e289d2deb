"""Going on from a stored task, as a method whose one source is the task itself."""

from dataclasses import dataclass, replace
from typing import ClassVar

from wellworn.core.events import Kind
from wellworn.core.protocols import HeadStart, Method, Problem, Review
from wellworn.core.solution import Source
from wellworn.policies.policy import NETWORK
from wellworn.transfer.family_prior import FamilyPrior


@dataclass
class Resuming(Method):
    name: ClassVar[str] = "resumed"

    def suits_networks(self) -> bool:
        return True

    def suits_imitation(self) -> bool:
        return True

    def start(self, learner: HeadStart, sources: list[Source], problem: Problem) -> Review:
        [task] = sources
        edges, self.explores = task.solution.edges, True
        if not problem.events:
            problem.note(Kind.RESUMED, f"went on from the stored task {task.name!r}.")
        if task.policy.plans and learner.kind == NETWORK:  # its critics alone would play worse than it did
            self._family = FamilyPrior([task], match_actions=False)
            return self._family.start(learner, problem)
        if task.demonstration and learner.plans:
            learner.set_models([task])
            return Review()
        learner.set_experience(task.solution)
        if learner.plans and edges is not None and edges.priors.any():
            # What it had borrowed from earlier tasks is still only borrowed.
            borrowed = replace(edges, counts=0 * edges.counts)[edges.priors > 0]
            learner.set_models([replace(task, solution=replace(task.solution, edges=borrowed))])
        else:
            self.explores = task.demonstration
        return Review()

    def review(self, learner: HeadStart, problem: Problem) -> Review:
        return self._family.review(learner, problem)
