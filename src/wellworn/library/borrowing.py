"""What a solved task gives to skills: its bag of successful states, and fragments of its policy."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wellworn.arrays import Array, Floats, sampled
from wellworn.core.lessons import MOST_ROWS
from wellworn.core.solution import Solution
from wellworn.policies.table import TablePolicy
from wellworn.skills.mixture.bags import LARGEST
from wellworn.skills.prototypes.cover import cover
from wellworn.skills.prototypes.examples import Examples
from wellworn.skills.prototypes.grlvq import fit_prototypes
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.skills.prototypes.real import RealExamples
from wellworn.skills.skill import Region
from wellworn.spaces.actions import Actions
from wellworn.spaces.features import Features

MAX_FEATURES = 256  # beyond this, full covariances cost more than learning does
SELECTED_FEATURES = 32  # of an observation that has more
MAX_TABLE_STATES = 4000
TRACE_STATES, OTHER_STATES = 600, 200  # for tiles, whose policy is best where it has succeeded
MAX_PROTOTYPES, FIDELITY = 8, 0.95


def can_place(features: Features) -> bool:
    """Whether regions can be fitted in these features. A custom function is lost when a file is closed."""
    return 0 < len(features.names) <= MAX_FEATURES and (features.kind != "custom" or bool(features.function))


def narrowed(features: Features, solution: Solution) -> Features:
    """Of too wide an observation, the numbers whose means differ most between the actions of successes."""
    traces, actions = solution.traces, solution.policy.actions
    if features.kind != "observation" or len(features.names) <= MAX_FEATURES:
        return features
    if not (len(traces) and actions.listed):
        return features
    points, taken = features(traces.states - traces.states[0]), actions.indices(traces.actions)
    points = points - points.mean(axis=0)
    between = sum(points[taken == x].sum(axis=0) ** 2 / (taken == x).sum() for x in np.unique(taken))
    total = (points**2).sum(axis=0)
    telling = np.where(total > 0, between / np.maximum(total, 1e-300), -1)
    kept = np.sort(np.argsort(-telling, kind="stable")[:SELECTED_FEATURES])
    columns = tuple(np.flatnonzero(~features.observations.text)[kept].tolist())
    return replace(features, kind="selected", names=[features.names[x] for x in kept], columns=columns)


def revived(solution: Solution, features: Features) -> Solution:
    """A stored solution, given back the custom function that its options need."""
    if features.kind != "custom" or solution.policy.features.kind != "custom":
        return solution
    if features.part_sizes:  # its function may have been another, so the values that it kept come first
        features = replace(solution.policy.features, function=features.function)
    return replace(solution, policy=replace(solution.policy, features=features))


def remembered(solution: Solution) -> Solution:
    """With the values of its named parts wherever another task may ask for them."""
    if not solution.policy.features.part_sizes:
        return solution
    states = np.vstack([sampled(solution.states, MOST_ROWS), solution.traces.states])
    return replace(
        solution, policy=replace(solution.policy, features=solution.policy.features.remembering(states))
    )


def points_of(solution: Solution, features: Features, states: Floats) -> Floats:
    """An earlier task's states in these features, or in its own where each task may have its function."""
    return (revived(solution, features).policy.features if features.part_sizes else features)(states)


def _usable(points: Floats) -> Array:
    """A state that derived features have not placed is NaN."""
    return np.asarray((np.abs(points) < LARGEST).all(axis=1))


def bag_of(solution: Solution, features: Features, most: int) -> Floats:
    """Up to `most` states of the successful traces, in feature space. Empty if nothing succeeded."""
    points = points_of(solution, features, sampled(solution.traces.states, most))
    return points[_usable(points)]


@dataclass(frozen=True, eq=False)
class SourcePolicy:
    """A task's policy, flattened through its own options: the best actions (n, A) at points (n, d).

    Where the actions cannot be listed, `unlisted` is their space, and `accepted` holds the real ones.
    """

    points: Floats
    accepted: Array
    exact: bool
    unlisted: Actions | None = None

    @classmethod
    def of(cls, solution: Solution, features: Features) -> Self:
        policy = revived(solution, features).policy
        exact = isinstance(policy, TablePolicy)
        if exact:
            states = sampled(solution.states, MAX_TABLE_STATES)
        else:
            traced, others = solution.traces.states, solution.samples.states
            states = np.vstack([sampled(traced, TRACE_STATES), sampled(others, OTHER_STATES)])
        points = points_of(solution, features, states)
        usable = _usable(points)
        if not policy.actions.listed:
            return cls(points[usable], policy.act(states[usable]), exact, policy.actions)
        return cls(points[usable], policy.best_actions(states[usable]), exact)

    def examples(self, region: Region) -> Examples | None:
        """The policy restricted to a region, or None if it never acted there."""
        inside = region.contains(self.points)
        if self.unlisted and inside.any():
            return RealExamples(self.points[inside], self.accepted[inside], MAX_PROTOTYPES, self.unlisted)
        return Examples(self.points[inside], self.accepted[inside]) if inside.any() else None

    def fragment(self, examples: Examples) -> Prototypes:
        if self.exact:
            return cover(examples)
        fitted = fit_prototypes(examples, max_prototypes=MAX_PROTOTYPES, fidelity=FIDELITY)
        return examples.realised(fitted) if isinstance(examples, RealExamples) else fitted
