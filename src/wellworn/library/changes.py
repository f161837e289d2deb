"""Putting a task in and taking one out, each in one transaction with the shortlist and the skills."""

from dataclasses import replace
from itertools import count
from typing import Any

from wellworn.core.run import Run
from wellworn.core.solution import Solution
from wellworn.errors import WellwornError
from wellworn.library import upkeep
from wellworn.library.borrowing import narrowed, remembered, revived
from wellworn.library.contents import Contents
from wellworn.library.groups import Group, read_membership, write_membership
from wellworn.library.records.solutions import pack_solution, unpack_solution
from wellworn.library.shortlist import SHORTLIST_SIZE, Shortlist, with_task, without_task
from wellworn.library.task import Task, TaskFacts
from wellworn.skills.skill import Skill
from wellworn.spaces.actions import Actions
from wellworn.spaces.features import Features


def insert(
    contents: Contents, solution: Solution, name: str | None, about: dict[str, Any], run: Run | None = None
) -> Task:
    solution = remembered(solution)
    policy, store = solution.policy, contents.store
    facts, arrays = pack_solution(solution)
    try:
        unpack_solution(facts, arrays)
    except ValueError as error:
        raise WellwornError(
            f"This task could not be read back, because {error}. Its numbers may have overflowed: "
            "scale down the env's rewards, or lower the learning rate."
        ) from error
    with store.transaction(write=True):
        name = contents.free_name(name)
        group = contents.group_for(*policy.spaces()) or new_group(contents, policy.features, policy.actions)
        shortlist, skills = group.shortlist(), group.skills()
        features = narrowed(contents.features_in(group, policy.features), solution).extended(*solution.moves)
        group = replace(group, features=features, actions=policy.actions, names=[*group.names, name])
        group.keep_spaces()
        record = store.put("task", name, {"task": TaskFacts.read(about).plain(), "solution": facts}, arrays)
        write_membership(store, {**read_membership(store), name: group.number})
        group.keep_shortlist(shortlist_with(contents, group, shortlist, name))
        if run and policy.features.names == features.names:
            # The run's own skills may name a task that has been removed since, or is in another library.
            skills = [skill for skill in upkeep.after_run(skills, run) if skill.source in group.names]
        group.keep_skills(skills_with(contents, group, skills, name))
        return contents.as_task(record)


def remove(contents: Contents, name: str) -> None:
    store = contents.store
    with store.transaction(write=True):
        group, membership = contents.group_of(name), read_membership(store)
        shortlist = without_task(group.shortlist(), name)
        group = replace(group, names=[other for other in group.names if other != name])
        store.delete("task", name)
        store.delete("abstraction", name)
        del membership[name]
        write_membership(store, membership)
        if not group.names:
            group.delete()
            return
        outsiders = [other for other in group.names if other not in shortlist]
        if outsiders and len(shortlist) < SHORTLIST_SIZE:
            shortlist = shortlist_with(contents, group, shortlist, outsiders[-1])
        group.keep_shortlist(shortlist)
        # The latest task may have lent nothing, because the removed one's skills did the same.
        skills = [skill for skill in group.skills() if skill.source != name]
        group.keep_skills(skills_with(contents, group, skills, group.names[-1]))


def new_group(contents: Contents, features: Features, actions: Actions) -> Group:
    """One without tasks, of which nothing is stored yet."""
    taken = set(read_membership(contents.store).values())
    return Group(contents.store, next(x for x in count() if x not in taken), features, actions, [])


def shortlist_with(contents: Contents, group: Group, shortlist: Shortlist, name: str) -> Shortlist:
    return with_task(shortlist, name, lambda member: revived(contents.task(member).solution, group.features))


def skills_with(contents: Contents, group: Group, skills: list[Skill], name: str) -> list[Skill]:
    """These skills and those that the named task yields. The group's shortlist must be stored first."""
    others = [contents.task(other) for other in group.shortlisted() if other != name]
    return upkeep.with_skills_of(contents.task(name), skills, others, group.features)
