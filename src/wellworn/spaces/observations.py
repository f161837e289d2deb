"""Observations of any supported space as flat vectors of float64, which this package calls states."""

import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.errors import WellwornError
from wellworn.spaces.description import Description, bounds, check_width, parts_of, spelled


@dataclass(frozen=True)
class _Leaf:
    path: tuple[Any, ...]
    space: Description
    columns: slice
    low: Array
    high: Array


class Observations:
    """`low`, `high`, `discrete`, `text` and `names` have one entry for each of the `width` numbers."""

    def __init__(self, space: Description) -> None:
        self.space, self.width = space, 0
        self._leaves = list(self._walk(space, ()))
        if not self.width:
            raise WellwornError(f"{self} has no number in it. Give the env observations to learn from.")
        self.low = np.concatenate([leaf.low.ravel() for leaf in self._leaves])
        self.high = np.concatenate([leaf.high.ravel() for leaf in self._leaves])
        kinds = np.repeat([leaf.space["kind"] for leaf in self._leaves], [x.low.size for x in self._leaves])
        self.discrete, self.text = kinds != "Box", kinds == "Text"
        self._texts: dict[int, str] = {}

    def __str__(self) -> str:
        return spelled(self.space)

    @property
    def names(self) -> list[str]:
        return [
            "observation" + "".join(f"[{key!r}]" for key in (*leaf.path, *index))
            for leaf in self._leaves
            for index in np.ndindex(leaf.low.shape)
        ]

    def _walk(self, space: Description, path: tuple[Any, ...]) -> Iterator[_Leaf]:
        if "parts" in space:
            for key, part in parts_of(space):
                yield from self._walk(part, (*path, key))
            return
        low, high = bounds(space)
        self.width += low.size
        check_width("The observation", self.width)
        yield _Leaf(path, space, slice(self.width - low.size, self.width), low, high)

    def writer(self, out: Floats) -> Callable[[Any], None]:
        """A function that flattens an observation into `out`. For speed, it checks only shapes."""
        if len(self._leaves) == 1 and not self._leaves[0].path:
            return self._leaf_writer(self._leaves[0], out)
        writers = [(leaf.path, self._leaf_writer(leaf, out)) for leaf in self._leaves]

        def write(observation: Any) -> None:
            for path, write_leaf in writers:
                try:
                    part = reduce(getitem, path, observation)
                except (LookupError, TypeError):
                    raise self.misfit(observation) from None
                write_leaf(part)

        return write

    def _leaf_writer(self, leaf: _Leaf, out: Floats) -> Callable[[Any], None]:
        shape, column = leaf.low.shape, leaf.columns.start
        view, numbers = out[leaf.columns].reshape(shape), out.data

        def write_text(value: Any) -> None:
            code = zlib.crc32(str(value).encode())
            self._texts[code] = value
            numbers[column] = code

        def write_number(value: Any) -> None:
            try:
                numbers[column] = value
            except (TypeError, ValueError, OverflowError):
                raise self.misfit(value) from None

        def write_array(value: Any) -> None:
            try:
                # Broadcasting would hide a missing number.
                fits = getattr(value, "shape", None) == shape
                view[...] = value if fits else np.reshape(value, shape)
            except (TypeError, ValueError, OverflowError):
                raise self.misfit(value) from None

        return {"Text": write_text, "Discrete": write_number}.get(leaf.space["kind"], write_array)

    def flatten(self, observations: Any) -> Floats:
        """(n, width) checked states for a sequence of observations."""
        state, states = np.empty(self.width), np.empty((len(observations), self.width))
        write = self.writer(state)
        for row, observation in enumerate(observations):
            write(observation)
            states[row] = state
        self.check(states)
        return states

    def check(self, states: Floats) -> None:
        """A Box's bounds are only advice, as real envs overshoot them. Discrete ranges are binding."""
        outside = (states < self.low) | (states > self.high) | (states != np.floor(states))
        bad = ~np.isfinite(states) | (outside & self.discrete)
        if bad.any():
            row, column = np.argwhere(bad)[0]
            value = states[row, column]
            cause = (
                f"which is outside the declared space {self}"
                if math.isfinite(value)
                else "not a finite number"
            )
            raise WellwornError(
                f"{self.names[column]} is {'NaN' if math.isnan(value) else f'{value:g}'}, {cause}. "
                "Correct the observation, or the env's observation_space."
            )

    def misfit(self, value: Any) -> WellwornError:
        return WellwornError(
            f"The observation {value!r:.200} does not fit the declared space {self}. "
            "Correct the observation, or the env's observation_space."
        )

    def restore(self, state: Floats) -> Any:
        """The observation that `state` stands for."""
        leaves = iter(self._leaves)

        def build(space: Description) -> Any:
            if "parts" in space:
                parts = {key: build(part) for key, part in parts_of(space)}
                return parts if "keys" in space else tuple(parts.values())
            leaf = next(leaves)
            numbers = state[leaf.columns]
            if space["kind"] == "Text":
                return self._texts.get(int(numbers[0]), "")
            if space["kind"] == "Discrete":
                return int(numbers[0])
            return numbers.astype(space.get("dtype", "int8")).reshape(leaf.low.shape)

        return build(self.space)
