"""What a solved task gives to skills: its bag of successful states, and fragments of its policy."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wellworn.arrays import Array, Floats, sampled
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
MAX_TABLE_STATES = 4000
TRACE_STATES, OTHER_STATES = 600, 200  # for tiles, whose policy is best where it has succeeded
MAX_PROTOTYPES, FIDELITY = 8, 0.95


def can_place(features: Features) -> bool:
    """Whether regions can be fitted in these features. A custom function is lost when a file is closed."""
    return 0 < len(features.names) <= MAX_FEATURES and (features.kind != "custom" or bool(features.function))


def revived(solution: Solution, features: Features) -> Solution:
    """A stored solution, given back the custom function that its options need."""
    if features.kind != "custom" or solution.policy.features.kind != "custom":
        return solution
    return replace(solution, policy=replace(solution.policy, features=features))


def _usable(points: Floats) -> Array:
    """A state that derived features have not placed is NaN."""
    return np.asarray((np.abs(points) < LARGEST).all(axis=1))


def bag_of(solution: Solution, features: Features, most: int) -> Floats:
    """Up to `most` states of the successful traces, in feature space. Empty if nothing succeeded."""
    points = features(sampled(solution.traces.states, most))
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
        points = features(states)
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
