"""How a library's repaired skills follow its tasks: new ones are borrowed, and unused ones fade.

A skill keeps its name and fragment for life, so its count of uses means something.
"""

import numpy as np

from wellworn.core.run import Run
from wellworn.library.borrowing import SourcePolicy, bag_of, can_place
from wellworn.library.task import Task
from wellworn.policies.table import TablePolicy
from wellworn.skills.prototypes.examples import Examples
from wellworn.skills.regions import fit_kernels, quantile_region
from wellworn.skills.skill import REPAIRED, Region, Skill
from wellworn.spaces.features import Features

KERNELS, SIMILAR_TASKS, STATES = 4, 4, 1200
REGULARISATION = 0.02  # of each feature's variance, so that a corridor's region has some width
LEAST_WEIGHT = 0.1  # of a kernel in the task that lends its policy
SAME = 0.95  # an old skill that acts rightly in this share of a new one's states makes it a duplicate
PER_KERNEL, MAX_SKILLS = 3, 12
FORGETTING, LEAST_SCALE = 0.8, 0.3


def after_run(skills: list[Skill], run: Run) -> list[Skill]:
    """Count the run's uses, and forget what it was offered and did not use."""
    if run.repertoire is not None:
        kept = [*(skill for skill in skills if skill.method != run.method), *run.repertoire]
        if run.skills:  # it may forget those, but not what another process added while it learnt
            seen = {skill.name for skill in (*kept, *run.skills)}
            kept += [skill for skill in skills if skill.name not in seen]
        return kept
    offered, uses = {skill.name for skill in run.skills}, run.skill_uses
    aged = (x.after_task(uses.get(x.name, 0), FORGETTING) if x.name in offered else x for x in skills)
    return [skill for skill in aged if skill.method != REPAIRED or skill.scale >= LEAST_SCALE]


def with_skills_of(newest: Task, skills: list[Skill], others: list[Task], features: Features) -> list[Skill]:
    """Refit the kernels to the tasks most like the newest, and borrow its policy in those that it uses."""
    kept, made = [skill for skill in skills if skill.method == REPAIRED], 0
    has_lent = any(skill.source == newest.name for skill in kept)
    if has_lent or not can_place(features) or not len(bag := bag_of(newest.solution, features, STATES)):
        return skills
    lenders = {skill.source for skill in kept}
    if any(_repeats(newest, task) for task in others if task.name in lenders):
        return skills
    bags = [bag_of(task.solution, features, STATES // 2) for task in others]
    kernels = fit_kernels([*filter(len, bags), bag], KERNELS, SIMILAR_TASKS, STATES, REGULARISATION)
    regions = list(map(quantile_region, kernels.means, kernels.covariances))
    source = SourcePolicy.of(newest.solution, features)
    for region, weight in zip(regions, kernels.weights[-1], strict=True):
        examples = source.examples(region) if weight > LEAST_WEIGHT else None
        if examples is not None and not any(_does_the_same(skill, examples) for skill in kept):
            made += 1
            kept.append(Skill(f"{newest.name}/{made}", region, source.fragment(examples), newest.name))
    return [*_pruned(kept, regions, newest.name), *(skill for skill in skills if skill.method != REPAIRED)]


def _repeats(newest: Task, earlier: Task) -> bool:
    """Whether it is a table that chooses as the earlier one does, in every state of its successes."""
    ours, theirs = newest.policy, earlier.policy
    if not (isinstance(ours, TablePolicy) and isinstance(theirs, TablePolicy)):
        return False
    states = newest.solution.traces.states
    return bool(
        theirs.knows(states).all() and (ours.best_actions(states) == theirs.best_actions(states)).all()
    )


def _does_the_same(skill: Skill, examples: Examples) -> bool:
    return bool(
        examples.weights @ (skill.region.contains(examples.X) & examples.right(skill.fragment)) >= SAME
    )


def _pruned(skills: list[Skill], regions: list[Region], newest: str) -> list[Skill]:
    """A few skills around each kernel, and a few in all: the newest task's, the least faded, the newer."""
    if not skills:
        return []
    means = np.array([skill.region.mean for skill in skills])
    distances = np.array([region.distances(means) for region in regions])
    homes, crowds, keep = distances.argmin(axis=0), np.zeros(len(regions), int), []
    ranks = [(skill.source == newest, skill.scale, index) for index, skill in enumerate(skills)]
    for _, _, index in sorted(ranks, reverse=True):
        near = distances[homes[index], index] <= regions[homes[index]].bound
        crowds[homes[index]] += near
        if not near or crowds[homes[index]] <= PER_KERNEL:
            keep.append(index)
    return [skills[index] for index in sorted(keep[:MAX_SKILLS])]
