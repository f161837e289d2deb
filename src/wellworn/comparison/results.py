"""A comparison's plan and lifetimes, and the file that keeps them."""

from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, StrictInt, TypeAdapter

from wellworn.comparison.lifetime import SCRATCH, Lifetime
from wellworn.core.experience import EPISODE_COLUMNS
from wellworn.errors import WellwornError
from wellworn.store import Format, Store

FORMAT = Format("comparison", application_id=int.from_bytes(b"WWCP"), version=2)
Budget = Annotated[StrictInt, Field(gt=0, lt=2**63)]
Returns = Annotated[list[FiniteFloat], Field(min_length=1)]


@dataclass(frozen=True)
class Chance:
    """What random actions did on one task."""

    returns: Returns
    steps: FiniteFloat  # in an episode, on average
    usual_reward: FiniteFloat | None  # the median, among steps that did not end an episode


@dataclass(frozen=True)
class Plan:
    """The annotations are the schema of the stored record."""

    title: str
    tasks: Annotated[list[str], Field(min_length=2)]
    methods: list[str]  # a scratch first
    seeds: list[StrictInt]
    episodes: Budget | None
    steps: Budget | None
    best: list[FiniteFloat] | None  # for each task, if the user gave them
    threshold: list[FiniteFloat] | None
    settings: dict[str, str]  # the other keywords of `learn`, for display
    keys: dict[str, str]  # for each method, the digest of all that its lifetimes depend on
    format: Literal[1, 2] = 1  # a comparison keeps the figures of the format that it was run in
    against: dict[str, str] = field(default_factory=dict)  # a method's scratch, unless that is "scratch"
    chance: list[Chance] = field(default_factory=list)  # for each task
    rules: dict[str, list[Returns]] = field(default_factory=dict)  # what the user's rules earned on each task
    same: list[StrictInt] = field(default_factory=list)  # for each task, the first that is the very same
    origin: str = ""  # how curves that were logged elsewhere were read

    def scratch_of(self, method: str) -> str:
        """A scratch arm is its own."""
        return method if method in self.against.values() else self.against.get(method, SCRATCH)

    def record_name(self, method: str, seed: int) -> str:
        return f"{method} {seed} {self.keys[method]}"


@dataclass(frozen=True)
class Results:
    """`seeds` are those that every method has finished, and `lifetimes[method]` has one for each."""

    plan: Plan
    seeds: list[int]
    lifetimes: dict[str, list[Lifetime]]


class _PolicyFacts(BaseModel, strict=True):
    """An entry for each episode of a final policy."""

    returns: Returns
    steps: list[Budget]
    endings: list[FiniteFloat]  # the last reward, or 0 if the episode was truncated


class _TaskFacts(BaseModel, strict=True):
    """The schema of an entry in `Lifetime.tasks`."""

    steps: int
    episodes: int
    judged: bool
    learner: str
    sources: dict[str, FiniteFloat]
    notes: list[str]
    kinds: list[str] = []
    policy: _PolicyFacts | None = None
    like: int | None = None  # an earlier task on which the final policy did exactly the same
    cut: bool = False  # whether the user's learner tried to go past its budget
    lost: bool = False  # whether it was cut before it gave a policy


class ResultsFile:
    """Lifetimes of earlier plans stay in the file under their own keys; reading gives the latest plan."""

    def __init__(self, path: str | PathLike[str] | None, readonly: bool = False) -> None:
        if not isinstance(path, str | PathLike | None):
            raise WellwornError(f"{path!r} is not a path. Give the name of a results file.")
        if path is not None and not readonly:
            with suppress(OSError):  # the store explains
                Path(path).expanduser().parent.mkdir(parents=True, exist_ok=True)
        self._store = Store(path, FORMAT, readonly)

    def close(self) -> None:
        self._store.close()

    def begin(self, plan: Plan) -> None:
        self._store.put("state", "plan", asdict(plan))

    def has(self, plan: Plan, method: str, seed: int) -> bool:
        return self._store.get("lifetime", plan.record_name(method, seed)) is not None

    def add(self, plan: Plan, method: str, seed: int, lifetime: Lifetime) -> None:
        self._store.put("lifetime", plan.record_name(method, seed), lifetime.about, lifetime.arrays)

    def read(self, plan: Plan | None = None) -> Results:
        store = self._store
        with store.transaction(), store.decoding("plan"):
            if plan is None and (record := store.get("state", "plan")):
                plan = _checked_plan(record.about)
            seeds = [x for x in plan.seeds if all(self.has(plan, y, x) for y in plan.methods)] if plan else []
            if plan is None or not seeds:
                raise WellwornError(
                    f"{store} has no seed that every method has finished. Run the comparison again to go on."
                )
            lifetimes = {method: [self._lifetime(plan, method, x) for x in seeds] for method in plan.methods}
            return Results(plan, seeds, lifetimes)

    def _lifetime(self, plan: Plan, method: str, seed: int) -> Lifetime:
        record = self._store.get("lifetime", plan.record_name(method, seed))
        assert record
        with self._store.decoding(f"{method}, seed {seed}"):
            return _checked_lifetime(Lifetime(record.about, self._store.arrays(record)), plan)


def load(path: str | PathLike[str]) -> Results:
    with closing(ResultsFile(path, readonly=True)) as file:
        return file.read()


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"its {what} make no sense")


def _checked_plan(stored: Any) -> Plan:
    plan = TypeAdapter(Plan).validate_python(stored)
    _require(plan.methods and plan.scratch_of(plan.methods[0]) == plan.methods[0], "methods")
    _require(all(plan.scratch_of(method) in plan.methods for method in plan.methods), "methods")
    for column in plan.chance, plan.same:
        _require(len(column) in (0, len(plan.tasks)), "tasks")
    _require(all(0 <= first <= task for task, first in enumerate(plan.same)), "tasks")
    _require(all(len(returns) == len(plan.tasks) for returns in plan.rules.values()), "rules")
    _require(plan.episodes or plan.steps, "budgets")
    _require(len(set(plan.seeds)) == len(plan.seeds), "seeds")
    for returns in plan.best, plan.threshold:
        _require(returns is None or len(returns) == len(plan.tasks), "returns")
    return plan


def _checked_lifetime(lifetime: Lifetime, plan: Plan) -> Lifetime:
    for name in EPISODE_COLUMNS.names or ():
        column, count = lifetime.arrays[name], len(lifetime.arrays["steps"])
        _require(column.dtype == EPISODE_COLUMNS[name] and column.shape == (count,), "episodes")
    tasks = [_TaskFacts.model_validate(task) for task in lifetime.tasks]
    for task, episodes, _ in zip(tasks, lifetime.episodes(), plan.tasks, strict=True):
        _require(len(episodes) == task.episodes and episodes["steps"].sum() <= task.steps, "episodes")
        _require((episodes["steps"] > 0).all() and np.isfinite(episodes["return"]).all(), "episodes")
        _require(len(task.kinds) in (0, len(task.notes)), "notes")
        _require(task.like is None or 0 <= task.like < len(tasks), "tasks")
        if policy := task.policy:
            _require(len(policy.returns) == len(policy.steps) == len(policy.endings), "evaluations")
    skills, names = lifetime.skills()
    if skills:
        visited = lifetime.arrays["visited"]  # NaN stands for a state that has no features
        _require(visited.shape[1:] == (len(names),) and not np.isinf(visited).any(), "skills")
    walls = lifetime.arrays.get("walls")
    _require(walls is None or (walls.ndim == len(names) == 2 and walls.size), "walls")
    return lifetime
