"""What happened while learning, as plain arrays."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.spaces.actions import Actions

PRIMITIVE = -1  # in place of an option's number
ABANDONED = -1  # in place of the number of an episode that was left before its end
EPISODE_COLUMNS = np.dtype([("steps", np.int64), ("return", np.float64), ("success", np.bool_)])


@dataclass
class Episode:
    """A finished episode, as a `success` function gets it. There is one more observation than actions."""

    observations: list[Any]
    actions: list[Any] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    terminated: bool = False
    truncated: bool = False
    infos: list[dict[str, Any]] = field(default_factory=list)  # one for each step

    @property
    def info(self) -> dict[str, Any]:
        """The last step's."""
        return self.infos[-1] if self.infos else {}

    def __getitem__(self, name: str) -> Any:
        """The fields, and "steps" and "return" as in `Run.episodes`."""
        totals = {"info": self.info, "steps": len(self.rewards), "return": sum(self.rewards)}
        return {**vars(self), **totals}[name]


@dataclass(frozen=True, eq=False)
class Columns:
    """A table whose fields are arrays of one length."""

    def columns(self) -> dict[str, Array]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, which: Any) -> Self:
        return type(self)(**{name: column[which] for name, column in self.columns().items()})

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(**{name: np.concatenate([getattr(x, name) for x in parts]) for name in parts[0].columns()})


@dataclass(frozen=True, eq=False)
class Transitions(Columns):
    """n steps, oldest first."""

    states: Floats  # (n, width)
    actions: Array  # codes: (n,) indices, or (n, numbers) where actions are real
    rewards: Floats
    next_states: Floats
    terminated: Array
    truncated: Array
    episodes: Ints  # the number of each step's episode, or ABANDONED
    options: Ints  # the option that was running, or PRIMITIVE

    def indexed(self, actions: Actions) -> Self:
        """With each real action replaced by the index of the nearest listed one."""
        return replace(self, actions=actions.indices(self.actions))


def episode_table(steps: Any, returns: Any, successes: Any) -> Array:
    table = np.empty(len(steps), EPISODE_COLUMNS)
    table["steps"], table["return"], table["success"] = steps, returns, successes
    return table


def rank_by_return(returns: Floats) -> Array:
    """Success labels where nothing else gives them: the better half, but never the worst return seen.

    Where all returns are equal there is no ranking, and only a positive return counts.
    """
    if not len(returns) or returns.min() == returns.max():
        return returns > 0
    return (returns >= np.median(returns)) & (returns > returns.min())
