"""What happened while learning, as plain arrays."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from wellworn.arrays import Array, Floats, Ints

PRIMITIVE = -1


@dataclass
class Episode:
    """A finished episode, as a `success` function gets it. There is one more observation than actions."""

    observations: list[Any]
    actions: list[Any] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    terminated: bool = False
    truncated: bool = False
    info: dict[str, Any] = field(default_factory=dict)  # from the last step

    def __getitem__(self, name: str) -> Any:
        """The fields, and "steps" and "return" as in `Run.episodes`."""
        return {**vars(self), "steps": len(self.rewards), "return": sum(self.rewards)}[name]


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
    actions: Ints
    rewards: Floats
    next_states: Floats
    terminated: Array
    truncated: Array
    episodes: Ints  # the number of each step's episode
    options: Ints  # the option that was running, or PRIMITIVE

    def thinned(self, most: int) -> Self:
        """At most that many steps, drawn at random but the same every time, in their order."""
        if len(self) <= most:
            return self
        return self[np.sort(np.random.default_rng(0).choice(len(self), most, replace=False))]


def rank_by_return(returns: Floats) -> Array:
    """Success labels where nothing else gives them: the better half, but never the worst return seen.

    Where all returns are equal there is no ranking, and only a positive return counts.
    """
    if not len(returns) or returns.min() == returns.max():
        return returns > 0
    return (returns >= np.median(returns)) & (returns > returns.min())
