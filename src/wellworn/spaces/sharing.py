"""What two tasks with different observations have in common: the parts that they name alike."""

import numpy as np

from wellworn.arrays import Ints
from wellworn.spaces.conventions import MASK
from wellworn.spaces.description import parts_of, spelled
from wellworn.spaces.features import Features
from wellworn.spaces.flat import Observations

REMEDY = (
    "To share skills, give both tasks parts with the same names and sizes: a Dict observation, or "
    'features=lambda observation: {"walls": ..., "goal": ...}.'
)


def shared_parts(ours: Features, theirs: Features) -> list[str]:
    """The names of the parts that both have, with the same size."""
    sizes = {name: part.stop - part.start for name, part in theirs.parts.items() if name != MASK}
    return [name for name, part in ours.parts.items() if sizes.get(name) == part.stop - part.start]


def shared_columns(ours: Features, theirs: Features) -> tuple[Ints, Ints]:
    """Where the common features lie in our points, and in theirs."""
    if (str(ours.observations), ours.kind, ours.parts) == (
        str(theirs.observations),
        theirs.kind,
        theirs.parts,
    ):
        return np.arange(len(ours.names)), np.arange(len(ours.names))
    names = shared_parts(ours, theirs)
    return _columns(ours.parts, names), _columns(theirs.parts, names)


def state_columns(ours: Observations, theirs: Observations) -> Ints | None:
    """Where each number of their states lies in ours, if our Dict has every part of theirs and more."""
    if not ours.space["kind"] == theirs.space["kind"] == "Dict" or theirs.text.any():
        return None
    own, other = ({(key, spelled(part)) for key, part in parts_of(x.space)} for x in (ours, theirs))
    return _columns(ours.parts(), list(theirs.parts())) if other < own else None


def _columns(parts: dict[str, slice], names: list[str]) -> Ints:
    return np.array([x for name in names for x in range(parts[name].start, parts[name].stop)], np.int64)
