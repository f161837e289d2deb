"""One entry of a library."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from wellworn.arrays import Array, Floats
from wellworn.core.solution import Solution
from wellworn.policies.linear import Policy


@dataclass(frozen=True)
class Task:
    """`about` is plain data: the env, method, learner, steps, sources and notes. The rest loads late."""

    name: str
    about: dict[str, Any]
    _load: Callable[[], Solution] = field(repr=False, compare=False)

    @property
    def solution(self) -> Solution:
        return self._load()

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

    def values(self, observation: Any) -> Floats:
        return self.policy.values(self.policy.features.observations.flatten([observation]))[0]


def about_task(env: Any, solution: Solution) -> dict[str, Any]:
    """What `Task.about` says of any task. The env's id is only text: nothing is ever made from it."""
    spec = getattr(env, "spec", None)
    return {
        "env": spec.id
        if spec
        else "recorded"
        if env is None
        else type(getattr(env, "unwrapped", env)).__name__,
        "parameters": {key: f"{value!r:.200}" for key, value in spec.kwargs.items()} if spec else {},
        "learner": "none",
        "representation": "tiles" if solution.edges is None else "table",
        "steps": int(solution.episodes["steps"].sum()),
        "episodes": len(solution.episodes),
        "successes": int(solution.episodes["success"].sum()),
        "sources": {},
        "skill_uses": {},
    }


def checked_about(about: Any) -> dict[str, Any]:
    """Raises ValueError for stored facts that methods and reports could not use."""
    kinds = {"env": str, "method": str, "parameters": dict, "sources": dict, "notes": list, "steps": int}
    shares = [*about["sources"].values(), about.get("fidelity", 0.0)]
    if not all(isinstance(about[key], kind) for key, kind in kinds.items()) or not all(
        isinstance(share, int | float) for share in shares
    ):
        raise ValueError("its facts have the wrong types")
    return dict(about)
