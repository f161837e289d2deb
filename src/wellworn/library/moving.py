"""Tasks under another name, or from another library. Whatever names a task follows it."""

from dataclasses import replace
from typing import Any

from wellworn.errors import WellwornError
from wellworn.library.changes import new_group, shortlist_with, skills_with
from wellworn.library.contents import Contents
from wellworn.library.groups import Group, read_membership, write_membership
from wellworn.library.records.abstractions import unpack_abstraction
from wellworn.library.records.solutions import pack_solution
from wellworn.library.shortlist import Shortlist
from wellworn.library.task import Task
from wellworn.skills.skill import Skill

NAMED_CLASHES = 5
Renaming = dict[str, str]  # a name that is not in it stays


def rename(contents: Contents, old: str, new: str) -> None:
    store = contents.store
    with store.transaction(write=True):
        group, membership = contents.group_of(old), read_membership(store)
        if new is None:
            raise WellwornError(f"The task {old!r} needs a new name. Give some text.")
        if new == old:
            return
        renaming = {old: contents.free_name(new)}
        group.keep_shortlist(_renamed_shortlist(group.shortlist(), renaming))
        group.keep_skills(_renamed_skills(group.skills(), renaming))
        for record in store.records("task"):
            about = contents.as_task(record).about
            if (renamed := _renamed_about(about, renaming)) != about:
                store.amend(record, {**record.about, "task": renamed})
        store.rename("task", old, new)
        store.rename("abstraction", old, new)
        write_membership(store, {renaming.get(name, name): number for name, number in membership.items()})


def merge(ours: Contents, theirs: Contents, prefix: str) -> list[Task]:
    """Copy all of their tasks to the end of ours."""
    if not isinstance(prefix, str):
        raise WellwornError(f"prefix={prefix!r} is not usable. Give some text, or leave it out.")
    if ours.store.is_same(theirs.store):
        raise WellwornError(f"{ours.store} cannot be merged into itself. Name another library.")
    # Their lock is let go before we commit, so two opposite merges cannot wait for each other.
    with ours.store.transaction(write=True), theirs.store.transaction():
        renaming = {name: prefix + name for name in theirs.store.names("task")}
        _check_names(ours, theirs, list(renaming.values()))
        for group in theirs.groups():
            _merge_group(ours, theirs, group, renaming)
        ours.store.move_to_end("task", list(renaming.values()))
        return [ours.task(name) for name in renaming.values()]


def _check_names(ours: Contents, theirs: Contents, names: list[str]) -> None:
    taken = set(ours.store.names("task"))
    if clashes := [name for name in names if name in taken]:
        listed = ", ".join(map(repr, clashes[:NAMED_CLASHES])) + (", ..." if clashes[NAMED_CLASHES:] else "")
        raise WellwornError(
            f"Merging {theirs.store} would give {ours.store} two tasks named {listed}. Nothing was changed. "
            "Give the newcomers a prefix (prefix=, or --prefix), or rename those tasks first."
        )
    for name in names:
        ours.free_name(name)


def _merge_group(ours: Contents, theirs: Contents, incoming: Group, renaming: Renaming) -> None:
    group = ours.group_for(incoming.features.observations, incoming.actions)
    group = group or new_group(ours, incoming.features, incoming.actions)
    same_features = group.features.agrees_with(incoming.features)
    if not same_features and "custom" in (group.features.kind, incoming.features.kind):
        raise WellwornError(
            f"For observations {incoming.features.observations}, the {group.features} of {ours.store} "
            f"are not the {incoming.features} of {theirs.store}, so they cannot share skills. "
            "Nothing was changed. Keep the two libraries apart."
        )
    shortlist, skills, features = group.shortlist(), group.skills(), group.features
    for name in incoming.names:
        _copy_task(ours, theirs, name, renaming)
        features = features.extended(*theirs.task(name).solution.moves)
    names = [renaming[name] for name in incoming.names]
    group = replace(group, features=features, names=[*group.names, *names])
    group.keep_spaces()
    write_membership(ours.store, read_membership(ours.store) | dict.fromkeys(names, group.number))
    for name in incoming.shortlisted():
        shortlist = shortlist_with(ours, group, shortlist, renaming[name])
    group.keep_shortlist(shortlist)
    arriving = _renamed_skills(incoming.skills(), renaming)
    if same_features:
        skills += arriving
    else:  # their regions mean nothing in our coordinates, so their sources yield new ones
        for source in dict.fromkeys(skill.source for skill in arriving):
            skills = skills_with(ours, group, skills, source)
    group.keep_skills(skills)


def _copy_task(ours: Contents, theirs: Contents, name: str, renaming: Renaming) -> None:
    """Everything is read first, so that no damage is taken over."""
    task = theirs.task(name)
    facts, arrays = pack_solution(task.solution)
    about = {**_renamed_about(task.about, renaming), "earns": dict(task.earns)}
    ours.store.put("task", renaming[name], {"task": about, "solution": facts}, arrays)
    if record := theirs.store.get("abstraction", name):
        with theirs.store.decoding(name):
            arrays = theirs.store.arrays(record)
            unpack_abstraction(record.about, arrays, None)
        ours.store.put("abstraction", renaming[name], record.about, arrays)


def _skill_name(name: str, renaming: Renaming) -> str:
    """A skill is named after its source, and a later task may take that source's old name."""
    source, slash, number = name.rpartition("/")
    return renaming.get(source, source) + slash + number


def _renamed_skills(skills: list[Skill], renaming: Renaming) -> list[Skill]:
    return [
        replace(
            skill, name=_skill_name(skill.name, renaming), source=renaming.get(skill.source, skill.source)
        )
        for skill in skills
    ]


def _renamed_shortlist(shortlist: Shortlist, renaming: Renaming) -> Shortlist:
    return {
        renaming.get(member, member): {renaming.get(other, other): gap for other, gap in distances.items()}
        for member, distances in shortlist.items()
    }


def _renamed_about(about: dict[str, Any], renaming: Renaming) -> dict[str, Any]:
    return {
        **about,
        "sources": {renaming.get(name, name): share for name, share in about["sources"].items()},
        "skill_uses": {_skill_name(name, renaming): uses for name, uses in about["skill_uses"].items()},
    }
