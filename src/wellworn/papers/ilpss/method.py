"""ILPSS as published (Hawasly and Ramamoorthy, 2013): Algorithm 1 before learning, Algorithm 2 after."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count, islice
from numbers import Real
from typing import ClassVar

import numpy as np

from wellworn.arrays import Floats
from wellworn.core.protocols import HeadStart, Problem, Review, Shelf
from wellworn.core.run import Run
from wellworn.core.solution import Source
from wellworn.errors import WellwornError, whole_number
from wellworn.library.borrowing import SourcePolicy, bag_of
from wellworn.papers.ilpss.smdp import SmdpQLearning, SmdpSarsa, SmdpSweeping
from wellworn.skills.mixture.bags import centre_and_scale, make_bags
from wellworn.skills.regions import density_region, fit_kernels, log_volume
from wellworn.skills.skill import PUBLISHED, Skill
from wellworn.spaces.features import Features
from wellworn.transfer.skill_method import SkillMethod

REGULARISATION = 1e-3  # of each feature's variance: a straight corridor has none across it
# Ψ and Υ for each feature, measured in standard deviations of the traces so that any units do.
DEFAULT_CUTOFF, DEFAULT_SIDE = 0.1, 0.5


@dataclass
class IlpssPaper(SkillMethod):
    """Every kernel with every earlier policy becomes an option, and stays until forgetting prunes it."""

    name: ClassVar[str] = PUBLISHED
    learners: ClassVar[Mapping[str, type]] = {
        "q": SmdpQLearning,
        "sarsa": SmdpSarsa,
        "sweeping": SmdpSweeping,
    }

    kernels: int = 4  # |K|
    cutoff: float | None = None  # Ψ, a density in the features' units
    forgetting: float = 0.8  # ξ
    least_volume: float | None = None  # Υ, a volume in the features' units
    options_per_task: int | None = None  # None for all; otherwise the newest policies lend first
    sampled_tasks: int = 10
    sampled_states: int = 5000

    def __post_init__(self) -> None:
        for name in "kernels", "sampled_tasks", "sampled_states":
            whole_number(name, getattr(self, name), 1)
        if self.options_per_task is not None:
            whole_number("options_per_task", self.options_per_task, 1)
        for name, most in ("cutoff", math.inf), ("least_volume", math.inf), ("forgetting", 1):
            value = getattr(self, name)
            given = value is not None or name == "forgetting"
            if given and not (isinstance(value, Real) and 0 < float(value) <= most and math.isfinite(value)):
                limit = " and up to 1" if most == 1 else ""
                raise WellwornError(f"{name}={value!r} is not usable: give a number above 0{limit}.")

    def find_skills(self, shelf: Shelf, problem: Problem) -> list[Skill]:
        """Algorithm 1, lines 3 to 10."""
        stored, features = [skill for skill in shelf.skills() if skill.method == PUBLISHED], problem.features
        bags = [(task, bag_of(task.solution, features, self.sampled_states)) for task in shelf.everything()]
        if not (bags := [(task, bag) for task, bag in bags if len(bag)]):
            return []
        # The volume of a box whose sides are the standard deviations of the successful states.
        self._log_unit = float(np.log(centre_and_scale(make_bags(bag for _, bag in bags))[1]).sum())
        self._width = len(features.names)
        return stored + list(islice(self._new_options(stored, bags, features), self.options_per_task))

    def start(self, learner: HeadStart, sources: list[Source], problem: Problem) -> Review:
        learner.set_options(self.skills)
        return Review()

    def _new_options(
        self, stored: list[Skill], traced: list[tuple[Source, Floats]], features: Features
    ) -> Iterator[Skill]:
        tasks, bags = zip(*traced, strict=True)
        fit = fit_kernels(list(bags), self.kernels, self.sampled_tasks, self.sampled_states, REGULARISATION)
        log_cutoff = (
            math.log(self.cutoff) if self.cutoff else self._width * math.log(DEFAULT_CUTOFF) - self._log_unit
        )
        regions = [
            density_region(*kernel, log_cutoff) for kernel in zip(fit.means, fit.covariances, strict=True)
        ]
        taken = {skill.name for skill in stored}
        for task in reversed(tasks):
            source = SourcePolicy.of(task.solution, features)
            names = (name for x in count(1) if (name := f"{task.name}/{len(tasks)}.{x}") not in taken)
            for region in regions:
                if (examples := source.examples(region)) is not None:
                    yield Skill(next(names), region, source.fragment(examples), task.name, PUBLISHED)

    def finish(self, run: Run) -> None:
        """Algorithm 2."""
        super().finish(run)
        uses, kept = run.skill_uses, []
        for skill in run.skills:
            skill = skill.after_task(uses.get(skill.name, 0), self.forgetting)
            if skill.name not in uses:
                # A narrower kernel has a higher peak, so its density meets the same Ψ at a larger bound.
                bound = skill.region.bound - len(skill.region.mean) * math.log(self.forgetting)
                skill = replace(skill, region=replace(skill.region, bound=bound))
            if skill.name in uses or log_volume(skill.region) >= self._log_least_volume():
                kept.append(skill)
        if run.skills:
            run.repertoire = tuple(kept)

    def _log_least_volume(self) -> float:
        if self.least_volume:
            return math.log(self.least_volume)
        return self._width * math.log(DEFAULT_SIDE) + self._log_unit
