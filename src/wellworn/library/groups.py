"""The tasks of equal spaces form a group, which has its own features, shortlist and skills."""

from dataclasses import dataclass, replace

from pydantic import PositiveInt, TypeAdapter

from wellworn.library.records import packing
from wellworn.library.shortlist import Shortlist, checked_shortlist
from wellworn.skills.skill import Skill
from wellworn.spaces.actions import Actions
from wellworn.spaces.features import Features
from wellworn.spaces.flat import Observations
from wellworn.store import Store

FIRST = 0
STATES = ("spaces", "skills", "shortlist")  # the records that each group has
SpacesKey = tuple[str, str, tuple[int, ...]]
_MEMBERSHIP = TypeAdapter(dict[str, PositiveInt])


def spaces_key(observations: Observations, actions: Actions) -> SpacesKey:
    """Equal for tasks that can serve one another. A Box's bounds may differ, but not the count of actions."""
    return str(observations), str(actions), tuple(actions.sizes)


def state_name(state: str, number: int) -> str:
    return state if number == FIRST else f"{state} {number}"


def read_membership(store: Store) -> dict[str, int]:
    """Each task's group, oldest task first. The record leaves out those of the first group."""
    with store.transaction(), store.decoding("groups"):
        record = store.get("state", "groups")
        others = _MEMBERSHIP.validate_python(record.about, strict=True) if record else {}
        membership = dict.fromkeys(store.names("task"), FIRST)
        if others.keys() - membership.keys():
            raise ValueError("it does not fit the tasks")
        return membership | others


def write_membership(store: Store, membership: dict[str, int]) -> None:
    if others := {name: number for name, number in membership.items() if number != FIRST}:
        store.put("state", "groups", others)
    else:
        store.delete("state", "groups")


@dataclass(frozen=True, eq=False, repr=False)
class Group:
    """`names` are its tasks, oldest first, when the group was read."""

    store: Store
    number: int
    features: Features
    actions: Actions
    names: list[str]

    def __repr__(self) -> str:
        return f"<Group from {self.features.observations} to {self.actions}, of size {len(self.names):,}>"

    @property
    def key(self) -> SpacesKey:
        return spaces_key(self.features.observations, self.actions)

    def features_for(self, features: Features) -> Features:
        """The features in which a task that comes with these will meet this group's skills."""
        return replace(self.features.joined(features), observations=features.observations)

    def skills(self) -> list[Skill]:
        with self.store.transaction(), self.store.decoding("skills"):
            if (record := self.store.get("state", state_name("skills", self.number))) is None:
                return []
            return packing.unpack_skills(record.about, self.store.arrays(record), self.features, self.actions)

    def shortlist(self) -> Shortlist:
        with self.store.decoding("shortlist"):
            record = self.store.get("state", state_name("shortlist", self.number))
            return checked_shortlist(record.about, self.names) if record else {}

    def shortlisted(self) -> list[str]:
        members = self.shortlist()
        return [name for name in self.names if name in members]

    def keep_spaces(self) -> None:
        packed = packing.pack_spaces(self.features, self.actions)
        self.store.put("state", state_name("spaces", self.number), *packed)

    def keep_skills(self, skills: list[Skill]) -> None:
        self.store.put("state", state_name("skills", self.number), *packing.pack_skills(skills))

    def keep_shortlist(self, shortlist: Shortlist) -> None:
        self.store.put("state", state_name("shortlist", self.number), shortlist)

    def delete(self) -> None:
        for state in STATES:
            self.store.delete("state", state_name(state, self.number))
