"""What both forms of ILPSS share: they offer skills as options, and report which ones were used."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from wellworn.core.run import Run
from wellworn.library.borrowing import MAX_FEATURES
from wellworn.skills.skill import Skill
from wellworn.transfer.method import Method


@dataclass
class SkillMethod(Method):
    reuses: ClassVar[bool] = True

    def find_skills(self) -> list[Skill]:
        raise NotImplementedError

    @cached_property
    def _found(self) -> list[Skill]:
        return self.find_skills() if 0 < len(self.features.names) <= MAX_FEATURES else []

    def skills(self) -> list[Skill]:
        return self._found

    def finish(self, run: Run) -> None:
        """A task's share in `sources` is its skills' share of the uses."""
        if not run.skills:
            if len(self.features.names) > MAX_FEATURES:
                reason = f"regions allow {MAX_FEATURES} features. Pass fewer with features="
            else:
                reason = "they come from the successful episodes of a library's tasks"
            run.notes.append(f"There were no skills to offer, so it learnt from scratch: {reason}.")
            return
        uses, by_source = run.skill_uses, Counter[str]()
        for skill in run.skills:
            by_source[skill.source] += uses.get(skill.name, 0)
        run.sources = {name: count / by_source.total() for name, count in by_source.items() if count}
        run.notes.append(
            f"Of {len(run.skills):,} skills on offer, {len(uses):,} ran in the latest successes."
        )
