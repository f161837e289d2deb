"""The part of a library that one run may draw on."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from wellworn.core.solution import Source
from wellworn.errors import WellwornError, unknown
from wellworn.library.borrowing import revived
from wellworn.library.contents import Contents
from wellworn.library.groups import Group, spaces_key
from wellworn.library.records.abstractions import unpack_abstraction
from wellworn.library.shortlist import SHORTLIST_SIZE
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.skills.skill import Skill
from wellworn.spaces.actions import Actions
from wellworn.spaces.features import Features
from wellworn.spaces.sharing import REMEDY, shared_parts

NAMED_GROUPS = 3  # in an error


class NothingShared(WellwornError):
    """The tasks to draw on have other spaces, and no named part in common with this one."""


class LibraryShelf:
    """The tasks with these spaces or named parts, or only those with these `names`.

    Every call looks at the file again. `features` are those in which the run will meet their skills.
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
            self.features = contents.features_in(group, features)
            usable = [name for x in [group, *self._related()] if x for name in x.names]
            for name in self._names or ():
                if name not in usable:
                    raise self._other_spaces(f"The task {name!r} has", [contents.group_of(name)])
            if not usable and self._names is None and (groups := contents.groups()):
                raise self._other_spaces(f"{contents.store} holds tasks with", groups)

    def _other_spaces(self, subject: str, groups: list[Group]) -> WellwornError:
        def spelled(observations: object, actions: Actions) -> str:
            counted = actions.finite and not actions.discrete.all()  # its name does not show its bounds
            return f"observations {observations} and actions {actions}" + (
                f" ({actions.n} of them)" if counted else ""
            )

        theirs = "; or ".join(spelled(x.features.observations, x.actions) for x in groups[:NAMED_GROUPS])
        return NothingShared(
            f"{subject} {theirs}{'; or others' if len(groups) > NAMED_GROUPS else ''}, but this one has "
            f"{spelled(*self._spaces)}. Use another library for it, or learn it from scratch with "
            f"sources=[]: the run can still be added. {REMEDY}"
        )

    def _group(self) -> Group | None:
        return self._contents.group_for(*self._spaces)

    def _related(self) -> list[Group]:
        """The other groups with these actions and some of these named parts."""
        ours = spaces_key(*self._spaces)
        others = (x for x in self._contents.groups() if x.key != ours and x.key[1:] == ours[1:])
        return [group for group in others if shared_parts(self.features, group.features)]

    def _offered(self, group: Group) -> list[str]:
        return group.names if self._names is None else [name for name in group.names if name in self._names]

    def _sources(self, choose: Callable[[Group], list[str]]) -> list[Source]:
        with self._contents.store.transaction():
            group = self._group()
            sources = [self._contents.task(name).source for name in (choose(group) if group else ())]
        return [
            replace(x, solution=revived(x.solution, self.features), foreign=self._sees_otherwise(x))
            for x in sources
        ]

    def _sees_otherwise(self, source: Source) -> bool:
        """Whether its named parts had other values in the same states, as on another map of this size."""
        ours, theirs = self.features, source.policy.features
        return bool(ours.function and theirs.part_sizes) and not theirs.are_given_by(ours)

    def relatives(self) -> list[Source]:
        with self._contents.store.transaction():
            listed = Group.shortlisted if self._names is None else self._offered
            names = {name for group in self._related() for name in listed(group)}
            latest = [name for name in self._contents.store.names("task") if name in names][-SHORTLIST_SIZE:]
            return [replace(self._contents.task(name).source, foreign=True) for name in latest]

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

    def abstraction(self, name: str) -> Prototypes | None:
        """The prototypes that are stored beside a task, if they live in this run's features."""
        store = self._contents.store
        with store.transaction(), store.decoding(name):
            if (record := store.get("abstraction", name)) is None:
                return None
            policy = unpack_abstraction(record.about, store.arrays(record), None)
        return policy.codebook if policy.features.names == self.features.names else None

    def skills(self) -> list[Skill]:
        with self._contents.store.transaction():
            skills = group.skills() if (group := self._group()) else []
        return [skill for skill in skills if self._names is None or skill.source in self._names]
