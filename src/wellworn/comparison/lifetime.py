"""One method learning a family's tasks in order, with a library of its own."""

import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from wellworn.arrays import Array
from wellworn.core.run import Run
from wellworn.core.settings import Settings
from wellworn.core.solution import EPISODE_COLUMNS
from wellworn.errors import WellwornError, unknown
from wellworn.families.family import Family, opened
from wellworn.learning import learn
from wellworn.library import Library
from wellworn.library.records import packing
from wellworn.skills.skill import Skill
from wellworn.spaces.wrappers import is_plain
from wellworn.tasks.rooms import RoomsEnv
from wellworn.transfer import method_class
from wellworn.transfer.method import Method

SCRATCH = "scratch"
MAX_POINTS = 2000


@dataclass(frozen=True, eq=False)
class Lifetime:
    """Plain data, as it travels between processes and lies in the results file.

    `about["tasks"]` has each task's steps, sources and notes; `about["library"]` describes the final skills.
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


def settings_for(
    methods: list[str], keywords: dict[str, Any], others: Iterable[str] = ()
) -> dict[str, dict[str, Any]]:
    """The learner's settings go to every method alike, and a method's own only to those that have them.

    `others` are the caller's own keywords, which a misspelt one may have meant.
    """
    common = {*inspect.signature(learn).parameters, *_field_names(Settings)}
    common -= {"env", "library", "method", "seed", "settings"}
    usable = {x: common | (_field_names(method_class(x)) - _field_names(Method)) for x in methods}
    known = common.union(*usable.values())
    for name in keywords:
        if name not in known:
            raise unknown("setting", name, [*others, *sorted(known)])
    # A bad value is refused now, before a caller creates any file.
    Settings(**{name: keywords[name] for name in keywords.keys() & _field_names(Settings)})
    return {x: {name: value for name, value in keywords.items() if name in usable[x]} for x in methods}


def _field_names(kind: Any) -> set[str]:
    return {field.name for field in fields(kind) if field.init}


def runs_of(
    family: Family, method: str, seed: int, settings: dict[str, Any], library: Library
) -> Iterator[Run]:
    """A task's seed depends only on the lifetime's seed and the task's position, which pairs the methods."""
    for position, (name, maker) in enumerate(family.items()):
        task_seed = int(np.random.SeedSequence([seed, position]).generate_state(1)[0])
        with opened(maker) as env:
            try:
                run = learn(env, library=library, method=method, seed=task_seed, **settings)
            except WellwornError as error:
                raise WellwornError(f"{method} on {name!r}: {error}") from error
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
                    "notes": run.notes,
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
