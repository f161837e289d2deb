"""What a library holds, in words and as a picture. Everything comes from the file: no env is made."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from wellworn.arrays import Floats
from wellworn.errors import unknown
from wellworn.library import Library, Task
from wellworn.library.borrowing import can_place
from wellworn.output.files import write_picture
from wellworn.policies.abstract import AbstractPolicy, name_actions
from wellworn.skills.skill import Skill

LISTED_SKILLS, LISTED_PROTOTYPES, LISTED_FEATURES = 12, 4, 4
LARGEST_GRID = 100


class Inspection:
    """The whole library in brief, or the skills with these `names` in full."""

    def __init__(self, library: Library, names: list[str] | None = None) -> None:
        self.library, self.spaces, self.brief = library, library.spaces, not names
        skills = {skill.name: skill for skill in sorted(library.skills, key=lambda skill: -skill.uses)}
        for name in names or ():
            if name not in skills:
                raise unknown("skill", name, skills)
        self.skills = [skills[name] for name in names or skills]

    def lines(self) -> Iterator[str]:
        if self.spaces is None:
            yield f"{self.library.path} is empty. Add a task with: wellworn learn"
            return
        if self.brief:
            features, actions = self.spaces
            tasks = self.library.tasks
            contents = f"{_counted(len(tasks), 'task')}, {_counted(len(self.skills), 'skill')}"
            yield f"{self.library.path}: {contents}"
            yield f"Observations {features.observations}, actions {actions}, {features}"
            yield from ("", "Tasks, oldest first")
            for task in tasks:
                yield from self._task_lines(task)
            yield ""
            yield (
                "Skills, most used first (only the ILPSS methods run them)"
                if self.skills
                else "No skills: they come from successful episodes."
            )
        shown = self.skills[: LISTED_SKILLS if self.brief else None]
        for skill in shown:
            yield from self._skill_lines(skill)
        if rest := self.skills[len(shown) :]:
            yield f"  ... and {len(rest):,} more, such as {rest[0].name}"
        if self.brief and shown:
            yield from ("", "See one in full with --skill NAME, or draw them with --picture FILE.")

    def _task_lines(self, task: Task) -> Iterator[str]:
        about = task.about
        yield f"  {task.name}"
        if about.get("env"):
            yield f"    {about['env']} {_pairs(about.get('parameters'), '{}={}')}".rstrip()
        facts = {
            x: about[x]
            for x in ("method", "learner", "steps", "episodes", "successes")
            if about.get(x) is not None
        }
        yield f"    {_pairs(facts, '{} {}')}"
        if sources := about.get("sources"):
            yield f"    reused {_pairs(sources, '{} ({:.0%})')}"
        yield from (f"    {note}" for note in about["notes"])
        if (abstraction := self.library.abstraction(task.name)) is not None:
            yield from (f"    {line}" for line in f"abstraction: {abstraction}".splitlines())

    def _skill_lines(self, skill: Skill) -> Iterator[str]:
        assert self.spaces
        features, actions = self.spaces
        faded = f", faded to {skill.scale:.0%}" if skill.scale < 1 else ""
        uses = _counted(skill.uses, "time")
        yield f"  {skill.name}: from {skill.source} by {skill.method}, used {uses}{faded}"

        region, points = skill.region, self._points(skill.source)
        # The features in which the region is narrowest, beside its source's states, say most about it.
        telling = np.argsort(-points.std(axis=0) / np.maximum(region.reach, 1e-300), kind="stable")
        low, high = region.mean - region.reach, region.mean + region.reach
        ranges = [
            f"{features.names[x]} {low[x]:.3g} to {high[x]:.3g}"
            for x in np.sort(telling[: LISTED_FEATURES if self.brief else None])
        ]
        yield f"    region: {', '.join(ranges)}{', ...' * (len(ranges) < len(telling))}"

        within = region.contains(points)
        points = points[within] if within.any() else skill.fragment.points.T
        policy = AbstractPolicy(
            features, actions, skill.fragment, points, points, name_actions(actions, None)
        )
        busiest = np.argsort(-np.bincount(policy.winners, minlength=len(policy)), kind="stable")
        listed = busiest[: LISTED_PROTOTYPES if self.brief else None].tolist()
        for prototype in listed:
            yield "; ".join([f"    prototype {policy.title(prototype)}", *policy.traits(prototype)])
        if len(listed) < len(policy):
            yield f"    ... and {len(policy) - len(listed):,} more"

    def _points(self, source: str) -> Floats:
        """A task's real states. Without a custom function, only its skills' prototypes can stand for them."""
        assert self.spaces
        features = self.spaces[0]
        if not can_place(features):
            return np.vstack([skill.fragment.points.T for skill in self.skills if skill.source == source])
        points = features(self.library.task(source).solution.states)
        return points[np.isfinite(points).all(axis=1)]

    def draw(self, path: Path) -> None:
        from wellworn.report.skills import grid_picture, skills_figure

        names = self.spaces[0].names if self.spaces else []
        sources = dict.fromkeys(skill.source for skill in self.skills[:LISTED_SKILLS])
        points = np.vstack([np.empty((0, len(names))), *map(self._points, sources)])
        backdrop = None
        if len(names) == 2 and len(points) and np.isin(points, np.arange(LARGEST_GRID)).all():
            unvisited = np.ones(points.max(axis=0).astype(int) + 2, bool)
            unvisited[tuple(points.astype(int).T)] = False
            backdrop = grid_picture(unvisited)
        write_picture(path, skills_figure(self.skills, names, points, backdrop))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _pairs(pairs: dict[str, Any] | None, form: str) -> str:
    return ", ".join(form.format(*pair) for pair in (pairs or {}).items())
