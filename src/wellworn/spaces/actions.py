"""Actions of any supported space as the numbers 0 to n - 1."""

import math
from itertools import product
from typing import Any

import numpy as np

from wellworn.arrays import Array, Ints
from wellworn.errors import WellwornError, whole_number
from wellworn.spaces.description import Description, bounds, spelled

MAX_ACTIONS = 4096


class Actions:
    """A Box is cut into `grid` evenly spaced values a dimension: by default 5, or 3 if it has several."""

    def __init__(self, space: Description, grid: int | None = None) -> None:
        self.space, self.grid = space, None
        kind = space["kind"]
        if kind not in ("Discrete", "MultiDiscrete", "MultiBinary", "Box"):
            raise WellwornError(
                f"The action space {spelled(space)} is not supported. Wrap the env so that its actions are "
                "Discrete, MultiDiscrete, MultiBinary or Box."
            )
        low, high = bounds(space)
        if kind == "Box":
            if not (np.abs([low, high]) < 1e30).all():
                raise WellwornError(
                    f"The action space {spelled(space)} is unbounded, so no grid covers it. "
                    "Give it finite bounds."
                )
            self.grid = (5 if low.size == 1 else 3) if grid is None else whole_number("action_grid", grid, 2)
            self._sizes = [self.grid] * low.size
        else:
            self._sizes = np.ravel(high - low + 1).astype(np.int64).tolist()
        self.n = math.prod(self._sizes)
        if self.n > MAX_ACTIONS:
            count = f"{self.n:,}" if self.n < 10**18 else f"about 10^{math.log10(self.n):.0f}"
            raise WellwornError(
                f"{self!s:.200} makes {count} actions, and the limit is {MAX_ACTIONS:,}. "
                + ("Lower action_grid, or wrap" if self.grid else "Wrap")
                + " the env so that it offers fewer actions."
            )
        axes = map(np.linspace, low.ravel(), high.ravel(), self._sizes)
        dtype = np.dtype(space.get("dtype", "int8" if kind == "MultiBinary" else "int64"))
        points = np.array(list(product(*axes))).reshape(self.n, *low.shape)
        self._points = (points if dtype.kind == "f" else points.round()).astype(dtype)
        self.first = int(low) if kind == "Discrete" else None

    def __str__(self) -> str:
        return spelled(self.space) + (f" on a grid of {self.grid}" if self.grid else "")

    def __getitem__(self, index: int) -> Any:
        """The env's action. Arrays are copies, because envs may clip them in place."""
        return self._points[index].copy() if self.first is None else self.first + int(index)

    def indices(self, actions: Any) -> Ints:
        """The number of each of the env's actions: for a Box, that of the nearest grid point."""
        points = self._points.reshape(self.n, -1).astype(float)
        try:
            given = np.asarray(actions, float).reshape(len(actions), points.shape[1])
        except (TypeError, ValueError):
            raise self._misfit(actions[0]) from None
        span = np.maximum(points[-1] - points[0], 1e-300)
        steps = (given - points[0]) / span * (np.array(self._sizes) - 1)
        whole = np.clip(np.nan_to_num(steps).round(), 0, np.array(self._sizes) - 1).astype(int)
        indices = np.ravel_multi_index(tuple(whole.T), self._sizes)
        bad = ~np.isfinite(given) if self.grid else points[indices] != given
        if bad.any():
            raise self._misfit(actions[int(np.argmax(bad.any(axis=1)))])
        return np.asarray(indices, np.int64)

    def _misfit(self, action: Any) -> WellwornError:
        return WellwornError(f"The action {action!r:.200} is outside {self}. Give actions from that space.")

    def mask(self, mask: Any) -> Array:
        """One flag for each action, from that or from Gymnasium's tuple with a mask for each dimension."""
        if isinstance(mask, tuple) and [np.size(part) for part in mask] == self._sizes:
            mask = np.prod(np.meshgrid(*mask, indexing="ij"), axis=0)
        if np.size(mask) != self.n:
            raise WellwornError(
                f"The action mask {mask!r:.200} does not fit {self}. Give one 0 or 1 for each of the "
                f"{self.n} actions."
            )
        return np.ravel(mask) != 0
