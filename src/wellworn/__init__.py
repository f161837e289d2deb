"""Lifelong reinforcement learning: keep what solved tasks taught, and learn the next one faster."""

from importlib import import_module
from typing import Any

from gymnasium import register

from wellworn.errors import WellwornError

# Loaded on first use, so that `wellworn --help` does not wait for Numba.
_HOMES = {
    "AbstractPolicy": "policies.abstract",
    "abstract": "abstraction",
    "Agent": "agent",
    "BudgetSpent": "comparison.budget",
    "Comparison": "comparing",
    "compare": "comparing",
    "compile_table": "tasks.toy_text",
    "CompiledEnv": "compiled",
    "evaluate": "evaluation",
    "Evaluation": "evaluation",
    "export": "exporting",
    "fine_tune": "comparison.own_learner",
    "Method": "core.protocols",
    "Review": "core.protocols",
    "Values": "core.protocols",
    "learn": "learning",
    "Library": "library",
    "Episode": "core.experience",
    "Run": "core.run",
    "SharedMixture": "skills.mixture",
    "SkillWrapper": "wrapper",
}
__all__ = ["WellwornError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wellworn' has no attribute {name!r}")
    return getattr(import_module(f"wellworn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


register("wellworn/Rooms-v0", "wellworn.tasks.rooms:RoomsEnv", max_episode_steps=2000)
register("wellworn/CameraMaze-v0", "wellworn.tasks.maze:CameraMazeEnv", max_episode_steps=500)
register("wellworn/SoccerDrill-v0", "wellworn.tasks.soccer:make_drill")
register("wellworn/Store-v0", "wellworn.tasks.store:StoreEnv", max_episode_steps=100)
register("wellworn/Battery-v0", "wellworn.tasks.battery:BatteryEnv", max_episode_steps=72)
