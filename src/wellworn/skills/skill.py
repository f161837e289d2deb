"""A skill: a Gaussian region (ILPSS) with a flat policy fragment held as prototypes (LVQ)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.skills.prototypes.nearest import Prototypes

REPAIRED, PUBLISHED = "ilpss", "ilpss-paper"


@dataclass(frozen=True, eq=False)
class Region:
    """The points whose squared Mahalanobis distance from `mean` (d,) is at most `bound`."""

    mean: Floats
    covariance: Floats  # (d, d)
    bound: float

    def distances(self, points: Floats) -> Floats:
        """(n,) squared Mahalanobis distances of points (n, d)."""
        whitener = np.linalg.inv(np.linalg.cholesky(self.covariance))
        return np.square((points - self.mean) @ whitener.T).sum(axis=1)

    def contains(self, points: Floats) -> Array:
        """(n,) flags. A point with NaN lies in no region."""
        return self.distances(points) <= self.bound

    @property
    def reach(self) -> Floats:
        """(d,): how far the region extends from its mean along each feature."""
        return np.sqrt(max(self.bound, 0.0) * np.diag(self.covariance))


@dataclass(frozen=True, eq=False, repr=False)
class Skill:
    name: str
    region: Region
    fragment: Prototypes
    source: str  # the task whose policy was borrowed
    method: str = REPAIRED  # the method that made it
    uses: int = 0  # times that it started in later tasks' successful episodes
    scale: float = 1.0  # how far forgetting has shrunk the covariance

    def __repr__(self) -> str:
        return (
            f"<Skill {self.name!r} from {self.source!r}: {len(self.fragment)} prototypes, {self.uses} uses>"
        )

    def after_task(self, uses: int, forgetting: float) -> Self:
        """Count a task's uses of this skill. With none, its covariance shrinks (Algorithm 2, line 2)."""
        if uses:
            return replace(self, uses=self.uses + uses)
        region = replace(self.region, covariance=forgetting * self.region.covariance)
        return replace(self, region=region, scale=forgetting * self.scale)
