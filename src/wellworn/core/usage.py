"""Where a skill was used, in words."""

from collections.abc import Sequence

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.core.events import Event, Kind

CONDITIONS, THRESHOLDS = 2, 9
TELLING = 0.25  # of the variance in its use, which a condition must explain to be named


def usage_event(subject: str, used: Array, points: Floats, names: Sequence[str]) -> Event:
    """`used` flags some steps of the latest successes, which were taken at these `points`."""
    conditions, share = [], used.mean()
    for _ in range(CONDITIONS):
        if not (found := _condition(used, points)):
            break
        column, threshold, below = found
        conditions.append(f"{names[column]} {'<=' if below else '>'} {threshold:.3g}")
        inside = (points[:, column] <= threshold) == below
        used, points = used[inside], points[inside]
    where = f"mostly where {' and '.join(conditions)}" if conditions else "in no one region"
    return Event(Kind.SKILLS, f"{subject} {share:.0%} of the steps in the latest successes, {where}.")


def _condition(used: Array, points: Floats) -> tuple[int, float, bool] | None:
    """The feature and threshold that best tell where, and whether that is below it."""
    if not used.var():
        return None
    thresholds = np.quantile(points, np.arange(1, THRESHOLDS + 1) / (THRESHOLDS + 1), axis=0, method="lower")
    below = points[:, None] <= thresholds
    shares, covariances = below.mean(axis=0), np.tensordot(used - used.mean(), below, 1) / len(used)
    explained = covariances**2 / np.maximum(shares * (1 - shares), 1e-9) / used.var()
    best = np.unravel_index(explained.argmax(), explained.shape)
    return (
        (int(best[1]), float(thresholds[best]), bool(covariances[best] > 0))
        if explained[best] >= TELLING
        else None
    )
