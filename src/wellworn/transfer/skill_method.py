"""What both forms of ILPSS share: they offer skills as options, and report which ones were used."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from wellworn.core.events import Event, Kind
from wellworn.core.experience import PRIMITIVE
from wellworn.core.protocols import Method, Problem, Shelf
from wellworn.core.run import Run
from wellworn.core.solution import Source
from wellworn.core.usage import usage_event
from wellworn.library.borrowing import MAX_FEATURES
from wellworn.skills.skill import Skill

DESCRIBED = 4  # the skills that took most steps


@dataclass
class SkillMethod(Method):
    skills: list[Skill] = field(default_factory=list, init=False, repr=False)

    def find_skills(self, shelf: Shelf, problem: Problem) -> list[Skill]:
        raise NotImplementedError

    def choose_sources(self, shelf: Shelf, problem: Problem, random: np.random.Generator) -> list[Source]:
        if 0 < len(problem.features.names) <= MAX_FEATURES:
            self.skills = self.find_skills(shelf, problem)
        return [shelf.named(name) for name in dict.fromkeys(skill.source for skill in self.skills)]

    def finish(self, run: Run) -> None:
        """A task's share in `sources` is its skills' share of the uses."""
        if not self.skills:
            features = run.training.problem.features
            if features.kind == "custom" and len(features.names) > MAX_FEATURES:
                reason = f"regions allow {MAX_FEATURES} features. Pass fewer with features="
            else:
                reason = "they come from the successful episodes of a library's tasks"
            text = f"There were no skills to offer, so it learnt from scratch: {reason}."
            run.events.append(Event(Kind.NOTHING_TO_REUSE, text))
            return
        run.skills = tuple(self.skills)
        uses, by_source = run.skill_uses, Counter[str]()
        for skill in run.skills:
            by_source[skill.source] += uses.get(skill.name, 0)
        run.sources = {name: count / by_source.total() for name, count in by_source.items() if count}
        text = f"Of {len(run.skills):,} skills on offer, {len(uses):,} ran in the latest successes."
        run.events.append(Event(Kind.SKILLS, text))
        traces, features = run.solution.traces, run.training.problem.features
        if uses:
            points, steps = (
                features(traces.states),
                Counter(traces.options[traces.options != PRIMITIVE].tolist()),
            )
            for option, _ in steps.most_common(DESCRIBED):
                subject = f"The skill {run.skills[option].name!r} from {run.skills[option].source!r} took"
                run.events.append(usage_event(subject, traces.options == option, points, features.names))
