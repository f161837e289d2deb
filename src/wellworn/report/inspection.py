"""What a library holds, in words and as a picture. Everything comes from the file: no env is made."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from wellworn.arrays import Floats
from wellworn.errors import unknown
from wellworn.library import Library, Task
from wellworn.library.borrowing import can_place
from wellworn.library.groups import Group
from wellworn.output.files import write_picture
from wellworn.policies.abstract import AbstractPolicy, name_actions
from wellworn.skills.skill import Skill

LISTED_SKILLS, LISTED_PROTOTYPES, LISTED_FEATURES = 12, 4, 4
LARGEST_GRID = 100


class Inspection:
    """The whole library in brief, or the skills with these `names` in full."""

    def __init__(self, library: Library, names: list[str] | None = None) -> None:
        self.library, self.brief = library, not names
        self.groups = {
            group: sorted(group.skills(), key=lambda skill: -skill.uses) for group in library.groups
        }
        if names:
            known = [skill.name for skills in self.groups.values() for skill in skills]
            for name in names:
                if name not in known:
                    raise unknown("skill", name, known)
            for group, skills in self.groups.items():
                self.groups[group] = [skill for name in names for skill in skills if skill.name == name]

    def lines(self) -> Iterator[str]:
        if not self.groups:
            yield f"{self.library.path} is empty. Add a task with: wellworn learn"
        elif self.brief:
            yield from self._overview()
        else:
            for group, skills in self.groups.items():
                for skill in skills:
                    yield from self._skill_lines(group, skill)

    def _overview(self) -> Iterator[str]:
        tasks, skills = {task.name: task for task in self.library.tasks}, sum(map(len, self.groups.values()))
        several = f", in {len(self.groups):,} groups of spaces" if len(self.groups) > 1 else ""
        yield f"{self.library.path}: {_counted(len(tasks), 'task')}, {_counted(skills, 'skill')}{several}"
        for group in self.groups:
            spaces = f"observations {group.features.observations} and actions {group.actions}"
            yield from ("", f"Tasks with {spaces}, oldest first")
            for name in group.names:
                if name in tasks:  # another process may have removed it
                    yield from self._task_lines(tasks[name])
            yield ""
            yield from self._skills_in_brief(group)
        if skills:
            yield from ("", "See one in full with --skill NAME, or draw them with --picture FILE.")

    def _skills_in_brief(self, group: Group) -> Iterator[str]:
        if not (skills := self.groups[group]):
            yield "No skills: they come from successful episodes."
            return
        runners = "the ILPSS methods run" if group.actions.listed else "SkillWrapper runs"
        yield f"Skills in {group.features}, most used first (only {runners} them)"
        for skill in skills[:LISTED_SKILLS]:
            yield from self._skill_lines(group, skill)
        if rest := skills[LISTED_SKILLS:]:
            yield f"  ... and {len(rest):,} more, such as {rest[0].name}"

    def _task_lines(self, task: Task) -> Iterator[str]:
        about, earns = task.about, task.earns
        span = f"{earns.last:,} {earns.per}s" if earns.last != 1 else earns.per
        yield f"  {task.name}: earns {earns}, over its last {span}"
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

    def _skill_lines(self, group: Group, skill: Skill) -> Iterator[str]:
        features, actions = group.features, group.actions
        faded = f", faded to {skill.scale:.0%}" if skill.scale < 1 else ""
        uses = _counted(skill.uses, "time")
        yield f"  {skill.name}: from {skill.source} by {skill.method}, used {uses}{faded}"

        region, points = skill.region, self._points(group, skill.source)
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
            features, actions, skill.fragment, points, points, name_actions(actions, None, skill.fragment)
        )
        busiest = np.argsort(-np.bincount(policy.winners, minlength=len(policy)), kind="stable")
        listed = busiest[: LISTED_PROTOTYPES if self.brief else None].tolist()
        for prototype in listed:
            yield "; ".join([f"    prototype {policy.title(prototype)}", *policy.traits(prototype)])
        if len(listed) < len(policy):
            yield f"    ... and {len(policy) - len(listed):,} more"

    def _points(self, group: Group, source: str) -> Floats:
        """A task's real states. Without a custom function, only its skills' prototypes can stand for them."""
        if not can_place(group.features):
            return np.vstack([x.fragment.points.T for x in self.groups[group] if x.source == source])
        points = group.features(self.library.task(source).solution.states)
        return points[np.isfinite(points).all(axis=1)]

    def draw(self, path: Path) -> str:
        """Says what it drew. A picture has one set of axes, so it holds the first group that has skills."""
        from wellworn.report.skills import grid_picture, skills_figure

        skilled = [group for group, skills in self.groups.items() if skills]
        if not skilled:
            write_picture(path, skills_figure([], [], np.empty((0, 0)), None))
            return f"There are no skills, and {path} says so."
        group = skilled[0]
        skills, names = self.groups[group], group.features.names
        sources = dict.fromkeys(skill.source for skill in skills[:LISTED_SKILLS])
        points = np.vstack([self._points(group, source) for source in sources])
        backdrop = None
        if len(names) == 2 and len(points) and np.isin(points, np.arange(LARGEST_GRID)).all():
            unvisited = np.ones(points.max(axis=0).astype(int) + 2, bool)
            unvisited[tuple(points.astype(int).T)] = False
            backdrop = grid_picture(unvisited)
        write_picture(path, skills_figure(skills, names, points, backdrop))
        if len(skilled) > 1:
            return f"Drew the skills for {group.features.observations} in {path}. Name others with --skill."
        return f"Drew the skills in {path}."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _pairs(pairs: dict[str, Any] | None, form: str) -> str:
    return ", ".join(form.format(*pair) for pair in (pairs or {}).items())
