"""A library's records read as tasks and groups. Nothing here changes the file."""

from functools import lru_cache, partial
from itertools import count
from typing import Any

from wellworn.arrays import Array, Floats
from wellworn.core.solution import Solution
from wellworn.errors import WellwornError, unknown
from wellworn.library.borrowing import revived
from wellworn.library.groups import Group, SpacesKey, read_membership, spaces_key, state_name
from wellworn.library.records.packing import grid_to_ask_for, unpack_spaces
from wellworn.library.records.schema import checked, require
from wellworn.library.records.solutions import STEPS, unpack_episodes, unpack_solution
from wellworn.library.shortlist import SHORTLIST_SIZE
from wellworn.library.task import Task, TaskFacts
from wellworn.spaces.actions import Actions
from wellworn.spaces.description import Description, spelled
from wellworn.spaces.features import Features
from wellworn.spaces.flat import Observations
from wellworn.store import Record, Store

CACHED_GROUPS = 64


class Contents:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._custom: dict[SpacesKey, Features] = {}  # groups' custom features, once their function is given
        self._spaces = lru_cache(CACHED_GROUPS)(partial(_read_spaces, store))
        self._solution = lru_cache(2 * SHORTLIST_SIZE)(partial(_read_solution, store, self._spaces))

    def __reduce__(self) -> tuple[Any, ...]:
        return Contents, (self.store,)

    def task(self, name: str) -> Task:
        record = self.store.get("task", name) if isinstance(name, str) else None
        if record is None:
            raise unknown("task", name, self.store.names("task"))
        return self.as_task(record)

    def as_task(self, record: Record) -> Task:
        with self.store.decoding(record.name):
            about = TaskFacts.read(record.about["task"]).plain()
        return Task(
            record.name, about, partial(self._load, record), partial(_read_rewards, self.store, record)
        )

    def _load(self, record: Record) -> Solution:
        solution = self._solution(record)
        custom = self._custom.get(spaces_key(*solution.policy.spaces()))
        if custom is None or not custom.agrees_with(solution.policy.features):
            return solution
        return revived(solution, custom)

    def free_name(self, name: str | None) -> str:
        """That name if a new task may take it, or for None one that it may take."""
        if name is None:
            names = (f"task-{number}" for number in count(self.store.count("task") + 1))
            return next(name for name in names if not self.store.get("task", name))
        if not isinstance(name, str) or not name.strip() or name != name.encode(errors="replace").decode():
            raise WellwornError(f"name={name!r} is not usable. Give some text, or no name.")
        if self.store.get("task", name):
            raise WellwornError(
                f"{self.store} already has a task named {name!r}. Choose another name, or remove it."
            )
        return name

    def groups(self) -> list[Group]:
        """In the order of their oldest tasks."""
        with self.store.transaction():
            members: dict[int, list[str]] = {}
            for name, number in read_membership(self.store).items():
                members.setdefault(number, []).append(name)
            return [
                Group(self.store, number, *self._spaces(_spaces_record(self.store, number)), names)
                for number, names in members.items()
            ]

    def group_for(self, observations: Observations, actions: Actions) -> Group | None:
        key = spaces_key(observations, actions)
        return next((group for group in self.groups() if group.key == key), None)

    def group_of(self, name: str) -> Group:
        for group in self.groups():
            if name in group.names:
                return group
        raise unknown("task", name, self.store.names("task"))

    def grid_for(self, actions: Description, observations: Description | None = None) -> int | None:
        groups = [group for group in self.groups() if spelled(group.actions.space) == spelled(actions)]
        alike = [x for x in groups if observations and str(x.features.observations) == spelled(observations)]
        return grid_to_ask_for((alike or groups)[0].actions) if groups else None

    def features_in(self, group: Group | None, features: Features) -> Features:
        """The group's features for a task that comes with these. Its tasks get any custom function back."""
        if group is None:
            return features
        features = group.features_for(features)
        if features.function:
            self._custom[group.key] = features
        return features


def _spaces_record(store: Store, number: int) -> Record:
    if (record := store.get("state", state_name("spaces", number))) is None:
        raise store.damaged("it has tasks but no spaces")
    return record


def _read_spaces(store: Store, record: Record) -> tuple[Features, Actions]:
    with store.decoding(record.name):
        return unpack_spaces(record.about, store.arrays(record))


def _read_solution(store: Store, spaces_of: Any, record: Record) -> Solution:
    with store.transaction(), store.decoding(record.name):
        solution = unpack_solution(record.about["solution"], store.arrays(record))
        features, actions = spaces_of(_spaces_record(store, read_membership(store)[record.name]))
        # Its arrays will meet states from its group's spaces, and points from its custom function.
        own = solution.policy.features
        same_spaces = spaces_key(*solution.policy.spaces()) == spaces_key(features.observations, actions)
        require(same_spaces, "spaces and the library's")
        require(own.kind != "custom" or (features.kind, features.names) == (own.kind, own.names), "features")
        return solution


def _read_rewards(store: Store, record: Record) -> tuple[Array, Floats]:
    """The episodes, and the rewards of the sampled steps, without the task's larger arrays."""
    with store.decoding(record.name):
        arrays = store.arrays(
            record, ["episodes.steps", "episodes.return", "episodes.success", "samples.rewards"]
        )
        [rewards] = checked(arrays, {"samples.rewards": STEPS["rewards"]}).values()
        return unpack_episodes(arrays), rewards
