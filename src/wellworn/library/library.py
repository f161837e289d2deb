"""The library: tasks and skills over one `Store`."""

from collections.abc import Callable, Iterable
from os import PathLike
from typing import Any, Self

from wellworn.core.run import Run
from wellworn.errors import WellwornError
from wellworn.library import changes, moving
from wellworn.library.contents import Contents
from wellworn.library.groups import Group, spaces_key
from wellworn.library.imports.adding import Imports
from wellworn.library.records.abstractions import pack_abstraction, unpack_abstraction
from wellworn.library.shelf import LibraryShelf
from wellworn.library.task import Earnings, Task, about_task
from wellworn.policies.abstract import AbstractPolicy
from wellworn.skills.skill import Skill
from wellworn.spaces.actions import Actions
from wellworn.spaces.description import Description
from wellworn.spaces.features import Features, choose_features
from wellworn.spaces.statistics import check_steady
from wellworn.store import Format, Store

FORMAT = Format("library", application_id=int.from_bytes(b"WWLB"), version=2, removable="task")


class Library(Imports):
    """Opens or creates one file; with no path it lives in memory. With `readonly`, the file must exist.

    Nothing is read until it is needed, and every call sees what other processes have added since.
    A copy, as a worker process gets, opens the same file. The copy of a library in memory is separate.
    """

    def __init__(self, path: str | PathLike[str] | None = None, *, readonly: bool = False) -> None:
        if not isinstance(path, str | PathLike | None):
            raise WellwornError(f"{path!r} is not a path. Give a file name, or none for a library in memory.")
        self.__setstate__(Store(path, FORMAT, readonly))

    def __getstate__(self) -> Store:
        return self._store

    def __setstate__(self, store: Store) -> None:
        self._store, self._contents, self.path = store, Contents(store), store.path

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        contents = f"{self._store.count('task')} tasks, {len(self.skills)} skills"
        return f"<Library {self.path or 'in memory'}: {contents}>"

    @property
    def tasks(self) -> list[Task]:
        """Oldest first."""
        return self.latest(-1)

    def latest(self, number: int) -> list[Task]:
        return [self._contents.as_task(record) for record in self._store.records("task", number)]

    def task(self, name: str, features: Callable[[Any], Any] | None = None) -> Task:
        """A policy that runs skills in custom features needs that function again, here or from `learn`."""
        task = self._contents.task(name)
        if features is not None:
            given = choose_features(
                None, task.policy.features.observations, features, task.solution.states[0]
            )
            self._contents.features_in(self._contents.group_of(name), given)
        return task

    @property
    def groups(self) -> list[Group]:
        """The tasks by their spaces. Each group has `features`, `actions`, `names` and `skills()`."""
        return self._contents.groups()

    def shortlist(self) -> list[Task]:
        """For each group, up to 12 tasks that differ as much as possible. Its latest is always among them."""
        with self._store.transaction():
            return [self.task(name) for group in self.groups for name in group.shortlisted()]

    @property
    def skills(self) -> list[Skill]:
        with self._store.transaction():
            return [skill for group in self.groups for skill in group.skills()]

    @property
    def spaces(self) -> tuple[Features, Actions] | None:
        """The first group's features, with their observation space, and its actions."""
        return next(((group.features, group.actions) for group in self.groups), None)

    def grid_for(self, actions: Description, observations: Description | None = None) -> int | None:
        """The grid of the tasks with this action space, by preference those with these observations."""
        return self._contents.grid_for(actions, observations)

    def features_for(self, features: Features) -> Features:
        """The features in which a task that comes with these will meet the skills for its observations."""
        alike = (x for x in self.groups if str(x.features.observations) == str(features.observations))
        return self._contents.features_in(next(alike, None), features)

    def shelf(
        self, features: Features, actions: Actions, names: str | Iterable[str] | None = None
    ) -> LibraryShelf:
        """What a run may draw on: the tasks with its spaces, or only those with these names."""
        return LibraryShelf(self._contents, features, actions, names)

    def free_name(self, name: str | None) -> str:
        """That name if a new task may take it, or for None one that it may take."""
        return self._contents.free_name(name)

    def add(self, run: Run, name: str | None = None, replace: bool = False) -> Task:
        """Store a task and update the skills. Once this returns, the task survives a crash.

        With `replace`, it takes the place of any task of that name, and becomes the latest.
        """
        if not isinstance(run, Run):
            raise WellwornError(f"{run!r:.200} is not a run. Pass what ww.learn returned.")
        if not run.steps:
            raise WellwornError("This run has taken no step, so it has nothing to store. Learn first.")
        if replace and name is None:
            raise WellwornError("replace=True does not say which task to replace. Give its name too.")
        check_steady(run.env)
        about = {**about_task(run.env, run.solution, run.events), **_about_run(run)}
        with self._store.transaction(write=True):
            if replace and name in self._store.names("task"):
                changes.remove(self._contents, str(name))
            task = changes.insert(self._contents, run.solution, name, about, run)
            if isinstance(run.policy, AbstractPolicy):  # the task's own policy only imitates it
                self.keep_abstraction(task.name, run.policy)
            return task

    def remove(self, name: str) -> None:
        """Forget a task, and the skills that borrowed its policy."""
        changes.remove(self._contents, name)

    def rename(self, old: str, new: str) -> None:
        """Give a task another name. Its skills, its abstraction and other tasks' `sources` follow."""
        moving.rename(self._contents, old, new)

    def merge(self, other: "Library | str | PathLike[str]", prefix: str = "") -> list[Task]:
        """Copy in every task of another library, or none, with their skills and abstractions.

        They become the latest, each with `prefix` before its name. The other library is only read.
        """
        if isinstance(other, str | PathLike):
            with Library(other, readonly=True) as opened:
                return self.merge(opened, prefix)
        if not isinstance(other, Library):
            raise WellwornError(f"{other!r:.200} is not a library. Pass a ww.Library, or its path.")
        return moving.merge(self._contents, other._contents, prefix)

    def keep_abstraction(self, name: str, policy: AbstractPolicy) -> None:
        """Store the result of `ww.abstract` beside the task of that name."""
        with self._store.transaction(write=True):
            group, packed = self._contents.group_of(name), pack_abstraction(policy)
            if spaces_key(*policy.spaces()) != group.key:
                raise WellwornError(
                    f"The task {name!r} has observations {group.features.observations} and actions "
                    f"{group.actions}, but this abstraction has observations {policy.features.observations} "
                    f"and actions {policy.action_set}. Keep it beside the task that it came from."
                )
            self._store.put("abstraction", name, *packed)

    def abstraction(self, name: str, features: Callable[[Any], Any] | None = None) -> AbstractPolicy | None:
        """The abstraction stored beside a task, if any. One in custom features needs that function again."""
        with self._store.transaction(), self._store.decoding(name):
            self.task(name)
            record = self._store.get("abstraction", name)
            return unpack_abstraction(record.about, self._store.arrays(record), features) if record else None


def _about_run(run: Run) -> dict[str, Any]:
    if len(run.episodes):
        earns = Earnings.of(run.episodes, run.solution.samples.rewards, whole=False)
    else:
        steps, rewards = run.reward_curve
        earns = Earnings.of(run.episodes, rewards, whole=False)
        earns = earns.model_copy(update={"last": earns.last * int(steps[0])})  # each point spans that many
    return {
        "method": run.method,
        "learner": run.learner,
        "steps": int(run.steps),
        "sources": {name: float(share) for name, share in run.sources.items()},
        "skill_uses": {name: int(uses) for name, uses in run.skill_uses.items()},
        "earns": earns,
    }
