"""One arm learning a family's tasks in order: a method with a library of its own, or the user's learner."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from wellworn.arrays import Array
from wellworn.comparison.judging import Judge
from wellworn.comparison.own_learner import OwnLearner
from wellworn.core.events import Event, Kind
from wellworn.core.experience import EPISODE_COLUMNS
from wellworn.core.run import Run
from wellworn.errors import WellwornError
from wellworn.families.family import Family
from wellworn.families.makers import Maker, opened
from wellworn.families.recipes import Env
from wellworn.learning import learn
from wellworn.library import Library
from wellworn.library.groups import Group
from wellworn.library.records import packing
from wellworn.library.shelf import NothingShared
from wellworn.skills.skill import Skill
from wellworn.spaces.seeding import seeded
from wellworn.spaces.wrappers import is_plain
from wellworn.tasks.rooms import RoomsEnv

SCRATCH = "scratch"
MAX_POINTS = 2000


@dataclass(frozen=True, eq=False)
class Lifetime:
    """Plain data, as it travels between processes and lies in the results file.

    `about["tasks"]` has each task's steps, sources, notes and, unless an early release wrote it, the notes'
    kinds and what its final policy earned. `about["library"]` describes the final skills.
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


@contextmanager
def _task(
    family: Family, position: int, method: str, seed: int, settings: dict[str, Any]
) -> Iterator[tuple[Env, int]]:
    """A task's seed depends only on the lifetime's seed and the task's position, which pairs the methods."""
    name, task_seed = (
        list(family)[position],
        int(np.random.SeedSequence([seed, position]).generate_state(1)[0]),
    )
    with opened(family[name]) as env, seeded(env, task_seed, settings.get("reset_options")):
        try:
            yield env, task_seed
        except BaseException as error:
            vars(error).pop("run", None)  # it holds the env and the learner, which a worker cannot send
            if type(error) is WellwornError:
                raise WellwornError(f"{method} on {name!r}: {error}") from error
            raise


def runs_of(
    family: Family, method: str, seed: int, settings: dict[str, Any], library: Library
) -> Iterator[Run]:
    """`settings["method"]`, if there is one, is the user's object that `method` names."""
    for position, name in enumerate(family):
        with _task(family, position, method, seed, settings) as (env, task_seed):
            run = _learnt(env, name, method, task_seed, settings, library)
        yield run


def _is_scratch(arm: str, settings: dict[str, Any]) -> bool:
    return bool(settings.get("method", arm) == SCRATCH)


def _learnt(env: Env, name: str, method: str, seed: int, settings: dict[str, Any], library: Library) -> Run:
    learnt = partial(learn, env, library=library, seed=seed, **{"method": method, **settings})
    try:
        run = learnt()
    except NothingShared:  # in a curriculum, a task may only prepare a later one
        run = learnt(sources=[])
        run.events.append(Event(Kind.NOTHING_TO_REUSE, "No earlier task had its spaces or named parts."))
    if not _is_scratch(method, settings):
        library.add(run, name)
    return run


def live(family: Mapping[str, Maker], method: str, seed: int, settings: dict[str, Any]) -> Lifetime:
    """`settings` are keywords of `learn`, but for `evaluations`, and `train` for the user's own learner."""
    settings, tasks, tables, states, earlier = dict(settings), [], [], [], list[Any]()
    judge = Judge(family, settings, settings.pop("evaluations", None))
    own: OwnLearner | None = settings.pop("train", None)
    alone = not own.transfers if own else _is_scratch(method, settings)
    with Library() as library:
        for position, name in enumerate(family):
            with _task(family, position, method, seed, settings) as (env, task_seed):
                if own:
                    policy, table, facts = own.learn(env, task_seed, earlier, **settings)
                else:
                    run = _learnt(env, name, method, task_seed, settings, library)
                    policy, table, facts = run.policy, run.episodes, _facts_of(run)
                    if not alone:
                        observations = run.solution.policy.features.observations
                        states.append((str(observations), run.solution.traces.states))
                facts |= judge.final_policy(policy, env, task_seed, len(table))
            if alone and "policy" in facts:
                facts["like"] = judge.twin(policy, position, task_seed, facts["policy"])
            tables.append(table)
            tasks.append(facts | {"episodes": len(table)})
        episodes = np.concatenate(tables)
        about: dict[str, Any] = {"tasks": tasks}
        arrays = {column: episodes[column].copy() for column in EPISODE_COLUMNS.names or ()}
        # One picture has one set of axes: those of the last task's spaces.
        if library.groups and (skills := (group := _group_of(library, name)).skills()):
            features = library.features_for(run.policy.features)
            visited = np.vstack([x for spaces, x in states if spaces == str(features.observations)])
            spaces, space_arrays = packing.pack_spaces(group.features, group.actions)
            facts, skill_arrays = packing.pack_skills(skills)
            about["library"] = {"spaces": spaces, "skills": facts}
            arrays |= skill_arrays | packing.prefixed("spaces", space_arrays)
            arrays["visited"] = features(visited[:: len(visited) // MAX_POINTS + 1])
            core = getattr(run.env, "unwrapped", None)
            if isinstance(core, RoomsEnv) and is_plain(run.env) and features.kind == "observation":
                arrays["walls"] = core.layout.walls
    return Lifetime(about, arrays)


def _group_of(library: Library, name: str) -> Group:
    return next(group for group in library.groups if name in group.names)


def _facts_of(run: Run) -> dict[str, Any]:
    return {
        "steps": int(run.steps),
        "judged": not run.ranked,
        "learner": f"{run.learner} ({run.representation})",
        "sources": {name: float(share) for name, share in run.sources.items()},
        "notes": list(run.notes),
        "kinds": [str(event.kind) for event in run.events],
    }
