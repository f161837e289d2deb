"""One method learning a family's tasks in order, with a library of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from wellworn.arrays import Array
from wellworn.core.experience import EPISODE_COLUMNS
from wellworn.core.run import Run
from wellworn.errors import WellwornError
from wellworn.families.family import Family, opened
from wellworn.learning import learn
from wellworn.library import Library
from wellworn.library.records import packing
from wellworn.skills.skill import Skill
from wellworn.spaces.wrappers import is_plain
from wellworn.tasks.rooms import RoomsEnv

SCRATCH = "scratch"
MAX_POINTS = 2000


@dataclass(frozen=True, eq=False)
class Lifetime:
    """Plain data, as it travels between processes and lies in the results file.

    `about["tasks"]` has each task's steps, sources, notes and, unless an early release wrote it, the notes'
    kinds. `about["library"]` describes the final skills.
    """

    about: dict[str, Any]
    arrays: dict[str, Array]

    @property
    def tasks(self) -> list[dict[str, Any]]:
        return list(self.about["tasks"])

    def episodes(self) -> list[Array]:
        """For each task, a table like `Run.episodes`."""
        table = np.empty(len(self.arrays["steps"]), EPISODE_COLUMNS)
        for column in EPISODE_COLUMNS.names or ():
            table[column] = self.arrays[column]
        return np.split(table, np.cumsum([task["episodes"] for task in self.tasks])[:-1])

    def skills(self) -> tuple[list[Skill], list[str]]:
        """The final library's skills, and the names of the features that they live in."""
        if "library" not in self.about:
            return [], []
        about = self.about["library"]
        features, actions = packing.unpack_spaces(about["spaces"], packing.under("spaces", self.arrays))
        return packing.unpack_skills(about["skills"], self.arrays, features, actions), features.names


def runs_of(
    family: Family, method: str, seed: int, settings: dict[str, Any], library: Library
) -> Iterator[Run]:
    """A task's seed depends only on the lifetime's seed and the task's position, which pairs the methods.

    `settings["method"]`, if there is one, is the user's object that `method` names.
    """
    for position, (name, maker) in enumerate(family.items()):
        task_seed = int(np.random.SeedSequence([seed, position]).generate_state(1)[0])
        with opened(maker) as env:
            try:
                run = learn(env, library=library, seed=task_seed, **{"method": method, **settings})
            except BaseException as error:
                vars(error).pop("run", None)  # it holds the env and the learner, which a worker cannot send
                if isinstance(error, WellwornError):
                    raise WellwornError(f"{method} on {name!r}: {error}") from error
                raise
            if method != SCRATCH:
                library.add(run, name)
            yield run


def live(family: Family, method: str, seed: int, settings: dict[str, Any]) -> Lifetime:
    tasks, tables, states = [], [], []
    with Library() as library:
        for run in runs_of(family, method, seed, settings, library):
            tables.append(run.episodes)
            tasks.append(
                {
                    "steps": int(run.steps),
                    "episodes": len(run.episodes),
                    "judged": not run.ranked,
                    "learner": f"{run.learner} ({run.representation})",
                    "sources": {name: float(share) for name, share in run.sources.items()},
                    "notes": list(run.notes),
                    "kinds": [str(event.kind) for event in run.events],
                }
            )
            if method != SCRATCH:
                states.append(run.solution.traces.states)
        episodes = np.concatenate(tables)
        about: dict[str, Any] = {"tasks": tasks}
        arrays = {column: episodes[column].copy() for column in EPISODE_COLUMNS.names or ()}
        if (skills := library.skills) and library.spaces:
            visited, features = np.vstack(states), library.features_for(run.policy.features)
            spaces, space_arrays = packing.pack_spaces(*library.spaces)
            facts, skill_arrays = packing.pack_skills(skills)
            about["library"] = {"spaces": spaces, "skills": facts}
            arrays |= skill_arrays | packing.prefixed("spaces", space_arrays)
            arrays["visited"] = features(visited[:: len(visited) // MAX_POINTS + 1])
            core = getattr(run.env, "unwrapped", None)
            if isinstance(core, RoomsEnv) and is_plain(run.env) and features.kind == "observation":
                arrays["walls"] = core.layout.walls
    return Lifetime(about, arrays)
