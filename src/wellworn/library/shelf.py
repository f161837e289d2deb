"""The part of a library that one run may draw on."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from wellworn.core.solution import Source
from wellworn.errors import WellwornError, unknown
from wellworn.library.borrowing import revived
from wellworn.library.contents import Contents
from wellworn.library.groups import Group
from wellworn.skills.skill import Skill
from wellworn.spaces.actions import Actions
from wellworn.spaces.features import Features

NAMED_GROUPS = 3  # in an error


class LibraryShelf:
    """The tasks with these spaces, or only those with these `names`. Every call looks at the file again.

    `features` are those in which the run will meet their skills.
    """

    def __init__(
        self, contents: Contents, features: Features, actions: Actions, names: str | Iterable[str] | None
    ) -> None:
        if not isinstance(names, Iterable | None):
            raise WellwornError(f"sources={names!r:.200} is not usable: give a list of the tasks' names.")
        self._contents, self._spaces = contents, (features.observations, actions)
        self._names = None if names is None else [names] if isinstance(names, str) else list(names)
        with contents.store.transaction():
            group = self._group()
            for name in self._names or ():
                if group is None or name not in group.names:
                    raise self._other_spaces(f"The task {name!r} has", [contents.group_of(name)])
            if group is None and self._names is None and (groups := contents.groups()):
                raise self._other_spaces(f"{contents.store} holds tasks with", groups)
            self.features = contents.features_in(group, features)

    def _other_spaces(self, subject: str, groups: list[Group]) -> WellwornError:
        def spelled(observations: object, actions: Actions) -> str:
            counted = actions.finite and not actions.discrete.all()  # its name does not show its bounds
            return f"observations {observations} and actions {actions}" + (
                f" ({actions.n} of them)" if counted else ""
            )

        theirs = "; or ".join(spelled(x.features.observations, x.actions) for x in groups[:NAMED_GROUPS])
        return WellwornError(
            f"{subject} {theirs}{'; or others' if len(groups) > NAMED_GROUPS else ''}, but this one has "
            f"{spelled(*self._spaces)}. Use another library for it, or learn it from scratch with "
            "sources=[]: the run can still be added."
        )

    def _group(self) -> Group | None:
        return self._contents.group_for(*self._spaces)

    def _offered(self, group: Group) -> list[str]:
        return group.names if self._names is None else [name for name in group.names if name in self._names]

    def _sources(self, choose: Callable[[Group], list[str]]) -> list[Source]:
        with self._contents.store.transaction():
            group = self._group()
            sources = [self._contents.task(name).source for name in (choose(group) if group else ())]
        return [replace(source, solution=revived(source.solution, self.features)) for source in sources]

    def shortlist(self) -> list[Source]:
        return self._sources(Group.shortlisted if self._names is None else self._offered)

    def latest(self) -> list[Source]:
        return self._sources(lambda group: self._offered(group)[-1:])

    def everything(self) -> list[Source]:
        return self._sources(self._offered)

    def named(self, name: str) -> Source:
        if sources := self._sources(lambda group: [x for x in self._offered(group) if x == name]):
            return sources[0]
        raise unknown("task", name, self._offered(group) if (group := self._group()) else ())

    def skills(self) -> list[Skill]:
        with self._contents.store.transaction():
            skills = group.skills() if (group := self._group()) else []
        return [skill for skill in skills if self._names is None or skill.source in self._names]
