"""What was decided during a run, as data. `Run.notes` are these events in words."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    REUSED = "reused"  # which sources gave the head start
    NOTHING_TO_REUSE = "nothing to reuse"
    MATCHED_ACTIONS = "matched actions"
    RESCALED_REWARDS = "rescaled rewards"
    PLANNING = "planning"  # it began or ended, in a model of the family
    MISFIT = "misfit"  # the steps were better explained without the sources
    DISAPPOINTED = "disappointed"  # the task paid far less than the sources promised
    OVERTAKEN = "overtaken"  # exploring without the library earned more than following it
    SKILLS = "skills"
    RANKED = "ranked"
    NO_SUCCESS = "no success"
    CUT = "cut"
    STOPPED = "stopped"
    RESUMED = "resumed"
    IMPORTED = "imported"
    OTHER = "other"


@dataclass(frozen=True)
class Event:
    kind: str
    text: str
    step: int | None = None  # None for what holds of the whole run

    def __str__(self) -> str:
        return self.text if self.step is None else f"Step {self.step:,}: {self.text}"
