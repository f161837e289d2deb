"""One entry of a library, and what is said of it without reading its arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from pydantic import NonNegativeInt

from wellworn.arrays import Array, Floats
from wellworn.core.events import Event, Kind
from wellworn.core.solution import Solution, Source
from wellworn.library.records.schema import Facts
from wellworn.policies.policy import Policy

IMPORTED = "imported"  # in place of a method's name
LATE = 10  # the late part of a run is its last tenth, as in its summary


class Earnings(Facts):
    """The `mean` reward `per` episode or step, over the `last` so many of them."""

    mean: float
    per: Literal["episode", "step"]
    last: NonNegativeInt

    @classmethod
    def of(cls, episodes: Array, rewards: Floats, whole: bool) -> Self:
        """`rewards` are those of some steps. An import did not improve, so the `whole` of it counts."""
        values = episodes["return"] if len(episodes) else rewards
        late = values if whole else values[-max(1, len(values) // LATE) :]
        mean = float(late.mean()) if len(late) else 0.0
        return cls(mean=mean, per="episode" if len(episodes) else "step", last=len(late))

    def __str__(self) -> str:
        return f"{self.mean:,.4g} {'an episode' if self.per == 'episode' else 'a step'}"


class EventFacts(Facts):
    kind: str
    text: str
    step: NonNegativeInt | None


class TaskFacts(Facts):
    """The env's id is only text: nothing is ever made from it."""

    env: str
    parameters: dict[str, str]
    method: str
    learner: str
    representation: str
    steps: NonNegativeInt
    episodes: NonNegativeInt
    successes: NonNegativeInt
    sources: dict[str, float]
    skill_uses: dict[str, NonNegativeInt]
    notes: list[str]
    fidelity: float | None = None
    original_return: float | None = None
    copy_return: float | None = None
    events: list[EventFacts] | None = None
    earns: Earnings | None = None

    def plain(self) -> dict[str, Any]:
        return {key: value for key, value in self.model_dump().items() if value is not None}


def about_task(env: Any, solution: Solution, events: Sequence[Event]) -> dict[str, Any]:
    """What `Task.about` says of an import. A run adds what it knows."""
    spec, episodes = getattr(env, "spec", None), solution.episodes
    class_name = "recorded" if env is None else type(getattr(env, "unwrapped", env)).__name__
    return {
        "env": spec.id if spec else class_name,
        "parameters": {key: f"{value!r:.200}" for key, value in spec.kwargs.items()} if spec else {},
        "method": IMPORTED,
        "learner": "none",
        "representation": solution.policy.kind,
        "steps": int(episodes["steps"].sum()),
        "episodes": len(episodes),
        "successes": int(episodes["success"].sum()),
        "sources": {},
        "skill_uses": {},
        "notes": list(map(str, events)),
        "events": [
            {"kind": str(x.kind), "text": x.text, "step": None if x.step is None else int(x.step)}
            for x in events
        ],
        "earns": Earnings.of(episodes, solution.samples.rewards, whole=True),
    }


@dataclass(frozen=True)
class Task:
    """`about` is plain data: the env, method, learner, steps, sources and notes. The rest loads late."""

    name: str
    about: dict[str, Any]
    _load: Callable[[], Solution] = field(repr=False, compare=False)
    _load_rewards: Callable[[], tuple[Array, Floats]] = field(repr=False, compare=False)

    @property
    def solution(self) -> Solution:
        return self._load()

    @property
    def source(self) -> Source:
        return Source(self.name, self.solution, self.about["method"] == IMPORTED)

    @property
    def policy(self) -> Policy:
        """Call it like `Run.policy`."""
        return self.solution.policy

    @property
    def episodes(self) -> Array:
        return self.solution.episodes

    @property
    def fidelity(self) -> float | None:
        """For an imported task: the share of the recorded steps on which its policy acts alike."""
        return self.about.get("fidelity")

    @property
    def events(self) -> list[Event]:
        """The notes as data. Format 1 kept only their text."""
        if "events" not in self.about:
            return [Event(Kind.OTHER, note) for note in self.about["notes"]]
        return [Event(**event) for event in self.about["events"]]

    @property
    def earns(self) -> Earnings:
        """The mean return of its late episodes, or its late reward a step if no episode ended."""
        if "earns" not in self.about:
            return Earnings.of(*self._load_rewards(), whole=self.about["method"] == IMPORTED)
        return Earnings(**self.about["earns"])

    def values(self, observation: Any) -> Floats:
        return self.policy.values_of(observation)
