"""The library: tasks and skills over one `Store`."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from itertools import count
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from wellworn.core.run import Run
from wellworn.core.solution import Solution
from wellworn.errors import WellwornError, unknown
from wellworn.library import upkeep
from wellworn.library.borrowing import revived
from wellworn.library.imports import adding as imports
from wellworn.library.records import packing
from wellworn.library.shortlist import SHORTLIST_SIZE, Shortlist, checked_shortlist, with_task, without_task
from wellworn.library.task import Task, about_task, checked_about
from wellworn.skills.skill import Skill
from wellworn.spaces.actions import Actions
from wellworn.spaces.features import Features, choose_features
from wellworn.spaces.observations import Observations
from wellworn.store import Format, Record, Store

if TYPE_CHECKING:
    from wellworn.policies.abstract import AbstractPolicy

FORMAT = Format("library", application_id=int.from_bytes(b"WWLB"), version=1)


class Library:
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
        self._store, self.path = store, store.path
        self._custom: Features | None = None  # the library's custom features, once their function is given
        self._spaces = lru_cache(1)(partial(_read_spaces, store))
        self._solution = lru_cache(2 * SHORTLIST_SIZE)(partial(_read_solution, store, self._spaces))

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
        return [self._task(record) for record in self._store.records("task", number)]

    def task(self, name: str, features: Callable[[Any], Any] | None = None) -> Task:
        """A policy that runs skills in custom features needs that function again, here or from `learn`."""
        record = self._store.get("task", name) if isinstance(name, str) else None
        if record is None:
            raise unknown("task", name, self._store.names("task"))
        task = self._task(record)
        if features is not None:
            observations = task.policy.features.observations
            self.features_for(choose_features(None, observations, features, task.solution.states[0]))
        return task

    def shortlist(self) -> list[Task]:
        """Up to 12 tasks that differ as much as possible, oldest first. The latest is always among them."""
        with self._store.transaction():
            members = self._shortlist()
            return [self.task(name) for name in self._store.names("task") if name in members]

    @property
    def skills(self) -> list[Skill]:
        with self._store.transaction():
            record, spaces = self._store.get("state", "skills"), self.spaces
            if record is None or spaces is None:
                return []
            with self._store.decoding("skills"):
                return packing.unpack_skills(record.about, self._store.arrays(record), *spaces)

    @property
    def spaces(self) -> tuple[Features, Actions] | None:
        """The features, with their observation space, and the actions. The first task sets them."""
        with self._store.transaction():
            record = self._store.get("state", "spaces")
            if record is None and self._store.count("task"):
                raise self._store.damaged("it has tasks but no spaces")
            return self._spaces(record) if record else None

    @property
    def action_grid(self) -> int | None:
        return spaces[1].grid if (spaces := self.spaces) else None

    def check_spaces(self, observations: Observations, actions: Actions) -> None:
        if spaces := self.spaces:
            ours, theirs = (str(spaces[0].observations), str(spaces[1])), (str(observations), str(actions))
            if ours != theirs:
                raise WellwornError(
                    f"{self._store} holds tasks with observations {ours[0]} and actions {ours[1]}, "
                    f"but this one has observations {theirs[0]} and actions {theirs[1]}. "
                    "Use another library for it."
                )

    def features_for(self, features: Features) -> Features:
        """The features in which a task that comes with these will meet the library's skills."""
        if spaces := self.spaces:
            features = replace(spaces[0].joined(features), observations=features.observations)
        self._custom = features if features.function else None
        return features

    def add(self, run: Run, name: str | None = None) -> Task:
        """Store a task and update the skills. Once this returns, the task survives a crash."""
        if not isinstance(run, Run):
            raise WellwornError(f"{run!r:.200} is not a run. Pass what ww.learn returned.")
        about = about_task(run.env, run.solution)
        about.update(
            {
                key: getattr(run, key)
                for key in ("method", "learner", "steps", "sources", "skill_uses", "notes")
            }
        )
        return self.insert(run.solution, name, about, run)

    add_policy = imports.add_policy
    add_episodes = imports.add_episodes
    add_minari = imports.add_minari

    def insert(
        self, solution: Solution, name: str | None, about: dict[str, Any], run: Run | None = None
    ) -> Task:
        """The one transaction behind `add` and the imports."""
        policy, store = solution.policy, self._store
        facts, arrays = packing.pack_solution(solution)
        try:
            packing.unpack_solution(facts, arrays)
        except ValueError as error:
            raise WellwornError(
                f"This task could not be read back, because {error}. Its numbers may have overflowed: "
                "scale down the env's rewards, or lower the learning rate."
            ) from error
        with store.transaction(write=True):
            name = self.free_name(name)
            self.check_spaces(policy.features.observations, policy.actions)
            features = self.features_for(policy.features).extended(*solution.moves)
            store.put("state", "spaces", *packing.pack_spaces(features, policy.actions))
            task = self._task(store.put("task", name, {"task": about, "solution": facts}, arrays))
            self._keep_shortlist(self._shortlist(), task, features)
            skills = self.skills
            if run and policy.features.names == features.names:
                # The run's own skills may name a task that has been removed since, or is in another library.
                tasks = set(store.names("task"))
                skills = [skill for skill in upkeep.after_run(skills, run) if skill.source in tasks]
            self._keep_skills(skills, task, features)
            return task

    def _keep_shortlist(self, shortlist: Shortlist, newcomer: Task, features: Features) -> None:
        def solution_of(name: str) -> Solution:
            return revived(self.task(name).solution, features)

        self._store.put("state", "shortlist", with_task(shortlist, newcomer.name, solution_of))

    def _keep_skills(self, skills: list[Skill], newest: Task, features: Features) -> None:
        others = [task for task in self.shortlist() if task.name != newest.name]
        skills = upkeep.with_skills_of(newest, skills, others, features)
        self._store.put("state", "skills", *packing.pack_skills(skills))

    def keep_abstraction(self, name: str, policy: "AbstractPolicy") -> None:
        """Store the result of `ww.abstract` beside the task of that name."""
        from wellworn.library.records.abstractions import pack_abstraction

        with self._store.transaction(write=True):
            self.task(name)
            facts, arrays = pack_abstraction(policy)
            self.check_spaces(policy.features.observations, policy.action_set)
            self._store.put("abstraction", name, facts, arrays)

    def abstraction(self, name: str, features: Callable[[Any], Any] | None = None) -> "AbstractPolicy | None":
        """The abstraction stored beside a task, if any. One in custom features needs that function again."""
        from wellworn.library.records.abstractions import unpack_abstraction

        with self._store.transaction(), self._store.decoding(name):
            self.task(name)
            record = self._store.get("abstraction", name)
            return unpack_abstraction(record.about, self._store.arrays(record), features) if record else None

    def remove(self, name: str) -> None:
        """Forget a task, and the skills that borrowed its policy."""
        store = self._store
        with store.transaction(write=True):
            if name not in (names := store.names("task")):
                raise unknown("task", name, names)
            shortlist = self._shortlist()
            store.delete("task", name)
            store.delete("abstraction", name)
            if not (names := store.names("task")):
                for state in store.names("state"):
                    store.delete("state", state)
                return
            assert self.spaces
            features, shortlist = self.spaces[0], without_task(shortlist, name)
            outsiders = [other for other in names if other not in shortlist]
            if outsiders and len(shortlist) < SHORTLIST_SIZE:
                self._keep_shortlist(shortlist, self.task(outsiders[-1]), features)
            else:
                store.put("state", "shortlist", shortlist)
            # The latest task may have lent nothing, because the removed one's skills did the same.
            self._keep_skills([x for x in self.skills if x.source != name], self.task(names[-1]), features)

    def free_name(self, name: str | None) -> str:
        """That name if a new task may take it, or for None one that it may take."""
        if name is None:
            names = (f"task-{number}" for number in count(self._store.count("task") + 1))
            return next(name for name in names if not self._store.get("task", name))
        if not isinstance(name, str) or not name.strip() or name != name.encode(errors="replace").decode():
            raise WellwornError(f"name={name!r} is not usable. Give some text, or no name.")
        if self._store.get("task", name):
            raise WellwornError(
                f"{self._store} already has a task named {name!r}. Choose another name, or remove it."
            )
        return name

    def _shortlist(self) -> Shortlist:
        with self._store.decoding("shortlist"):
            record = self._store.get("state", "shortlist")
            return checked_shortlist(record.about, self._store.names("task")) if record else {}

    def _task(self, record: Record) -> Task:
        with self._store.decoding(record.name):
            return Task(record.name, checked_about(record.about["task"]), partial(self._load, record))

    def _load(self, record: Record) -> Solution:
        solution, custom = self._solution(record), self._custom
        return (
            revived(solution, custom)
            if custom and custom.names == solution.policy.features.names
            else solution
        )


def _read_spaces(store: Store, record: Record) -> tuple[Features, Actions]:
    with store.decoding(record.name):
        return packing.unpack_spaces(record.about, store.arrays(record))


def _read_solution(store: Store, spaces_of: Callable[[Record], Any], record: Record) -> Solution:
    with store.transaction(), store.decoding(record.name):
        solution = packing.unpack_solution(record.about["solution"], store.arrays(record))
        if (spaces := store.get("state", "spaces")) is None:
            raise ValueError("the library has no spaces")
        packing.check_belongs(solution.policy.features, solution.policy.actions, spaces_of(spaces))
        return solution
