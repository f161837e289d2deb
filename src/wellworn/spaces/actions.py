"""Actions of any supported space: as flat vectors of numbers, and as indices into a list of them all."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property, reduce
from itertools import product
from operator import getitem
from typing import Any

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.errors import WellwornError, whole_number
from wellworn.spaces.description import LARGEST_WHOLE, Description, spelled
from wellworn.spaces.flat import FlatSpace

MAX_ACTIONS = 4096


class Actions(FlatSpace):
    """A `finite` space lists every action. Any other has real numbers, of which the list holds `grid` evenly
    spaced values each: by default 5, or 3 if there are several.

    Steps keep a finite space's actions as indices, and any other's as vectors. That is their *code*.
    """

    noun = "action"

    def __init__(self, space: Description, grid: int | None = None) -> None:
        super().__init__(space)
        if self.text.any():
            raise WellwornError(
                f"The action space {spelled(space)} holds text. Wrap the env so that its actions are numbers."
            )
        if not (np.abs([self.low, self.high]) < np.where(self.whole, LARGEST_WHOLE, 1e30)).all():
            raise WellwornError(f"The action space {spelled(space)} is unbounded. Give it finite bounds.")
        sizes = [int(size) for size in self.high - self.low + 1]
        countable = grid is None and math.prod(np.where(self.whole, sizes, 1).tolist()) <= MAX_ACTIONS
        self.real = ~(self.discrete | (self.whole & countable))
        self.finite, self.grid = not self.real.any(), None
        if not self.finite:
            self.grid = whole_number(
                "action_grid", (5 if self.real.sum() == 1 else 3) if grid is None else grid, 2
            )
        self.sizes = [
            self.grid if self.grid and real else size for real, size in zip(self.real, sizes, strict=True)
        ]
        self.listed = math.prod(self.sizes) <= MAX_ACTIONS
        self.first = int(self.low[0]) if space["kind"] == "Discrete" else None
        if not self.real.all() or grid is not None:
            self.check_listed()

    def __str__(self) -> str:
        return spelled(self.space) + (f" on a grid of {self.grid}" if self.grid else "")

    def check_listed(self) -> None:
        if not self.listed:
            count = math.prod(self.sizes)
            shown = f"{count:,}" if count < 10**18 else f"about 10^{math.log10(count):.0f}"
            raise WellwornError(
                f"{self!s:.200} makes {shown} actions, and the limit is {MAX_ACTIONS:,}. "
                + ("Use the default learner and method, lower action_grid, or wrap" if self.grid else "Wrap")
                + " the env so that it offers fewer actions."
            )

    @cached_property
    def n(self) -> int:
        self.check_listed()
        return math.prod(self.sizes)

    @cached_property
    def points(self) -> Floats:
        """(n, width): the listed actions, exactly as the env gets them."""
        self.check_listed()
        points = np.array(list(product(*map(np.linspace, self.low, self.high, self.sizes))))
        return self.rounded(points)

    def __getitem__(self, index: int) -> Any:
        """The env's action, as a new object, because envs may clip it in place."""
        return self.restore(self.points[index]) if self.first is None else self.first + int(index)

    def decode(self, code: Any) -> Any:
        """The env's action for one code."""
        return self[code] if self.finite else self.restore(code)

    def encode(self, actions: Any) -> Array:
        """The codes of a sequence of the env's actions."""
        vectors = self.flatten(actions)
        if self.finite and (outside := (vectors < self.low) | (vectors > self.high)).any():
            raise self.misfit(actions[int(outside.any(axis=1).argmax())])
        return self.codes(vectors)

    def codes(self, vectors: Floats) -> Array:
        return self.indices(vectors) if self.finite else vectors

    def indices(self, codes: Array) -> Ints:
        """The nearest listed action for each of these vectors (n, width), or the same indices (n,)."""
        if codes.ndim == 1:
            return codes
        self.check_listed()
        last = np.array(self.sizes) - 1
        places = (codes - self.low) / np.maximum(self.high - self.low, 1e-300) * last
        places = np.clip(places.round(), 0, last).astype(np.int64)
        return np.asarray(np.ravel_multi_index(tuple(places.T), self.sizes), np.int64)

    def vectors(self, codes: Array) -> Floats:
        return self.points[codes] if codes.ndim == 1 else codes

    def misfit(self, value: Any) -> WellwornError:
        return WellwornError(f"The action {value!r:.200} is outside {self}. Give actions from that space.")

    def mask(self, mask: Any) -> Array:
        """One flag for each listed action. A mask may also give each dimension's own flags: as Gymnasium's
        `sample` takes them, or laid end to end, as in sb3-contrib."""
        try:
            if not self._is_by_part(mask):
                flags = np.ravel(mask).astype(float) != 0
                if len(flags) == self.n:
                    return flags
                parts = np.split(flags, np.cumsum(self.sizes)[:-1])
            elif isinstance(mask, tuple) and [np.shape(x) for x in _unnested(mask)] == self._shapes:
                parts = list(_unnested(mask))
            else:
                parts = list(self._flags_by_dimension(mask))
        except (LookupError, TypeError, ValueError):
            parts = []
        if list(map(np.shape, parts)) != self._shapes:
            raise WellwornError(
                f"The action mask {mask!r:.200} does not fit {self}. Give one 0 or 1 for each of the "
                f"{self.n} actions."
            )
        return np.ravel(np.prod(np.meshgrid(*parts, indexing="ij"), axis=0)) != 0

    @cached_property
    def _shapes(self) -> list[tuple[int]]:
        return [(size,) for size in self.sizes]

    def _is_by_part(self, mask: Any) -> bool:
        if isinstance(mask, np.ndarray):
            return self.space["kind"] == "MultiBinary" and mask.size == self.width
        return isinstance(mask, Mapping) or (isinstance(mask, tuple) and not np.isscalar(mask[0]))

    def _flags_by_dimension(self, mask: Any) -> Iterator[Any]:
        for leaf in self._leaves:
            own = reduce(getitem, leaf.path, mask)
            if own is None:  # a Box takes no other mask
                yield from map(np.ones, self.sizes[leaf.columns])
            elif leaf.space["kind"] == "MultiBinary":  # 0 and 1 force that value, and 2 leaves the choice
                yield from ([bit != 1, bit != 0] for bit in np.ravel(own))
            else:
                yield from _unnested(own)


def _unnested(mask: Any) -> Iterator[Any]:
    if isinstance(mask, tuple) and not np.isscalar(mask[0]):
        for part in mask:
            yield from _unnested(part)
    else:
        yield mask
