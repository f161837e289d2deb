"""The values of any supported space as flat vectors of float64."""

import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any, ClassVar, Self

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


class FlatSpace:
    """`low`, `high`, `names` and the flags have one entry for each of the `width` numbers.

    A number is `whole` if its type is, and `discrete` if its space also promises a range, as a Box does not.
    """

    noun: ClassVar[str]

    def __init__(self, space: Description) -> None:
        self.space, self.width = space, 0
        self._leaves = list(self._walk(space, ()))
        if not self.width:
            raise WellwornError(f"{self} has no number in it. Give the env an {self.noun} space.")
        self.low = np.concatenate([leaf.low.ravel() for leaf in self._leaves])
        self.high = np.concatenate([leaf.high.ravel() for leaf in self._leaves])
        kinds = np.repeat([leaf.space["kind"] for leaf in self._leaves], [x.low.size for x in self._leaves])
        self.discrete, self.text = kinds != "Box", kinds == "Text"
        types = [np.dtype(leaf.space.get("dtype", "int64")) for leaf in self._leaves]
        self.whole = np.repeat([x.kind != "f" for x in types], [x.low.size for x in self._leaves])
        self._texts: dict[int, str] = {}

    def __str__(self) -> str:
        return spelled(self.space)

    def __deepcopy__(self, _: Any) -> Self:
        return self  # a space never changes

    @property
    def names(self) -> list[str]:
        return [
            self.noun + "".join(f"[{key!r}]" for key in (*leaf.path, *index))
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
        check_width(f"The {self.noun}", self.width)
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
            numbers[column] = self._text_code(value)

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

    def flatten_batch(self, values: Any) -> tuple[Floats, bool]:
        """Checked vectors for one value, or for a batch as vector envs stack it; and whether it was one."""
        if (
            isinstance(values, list)
            and values
            and isinstance(values[0], dict | tuple)
            and self._leaves[0].path
        ):
            return self.flatten(values), True
        try:
            parts = [np.asarray(reduce(getitem, leaf.path, values)) for leaf in self._leaves]
            if parts[0].ndim <= self._leaves[0].low.ndim:
                return self.flatten([values]), False
            columns = [
                np.reshape(
                    list(map(self._text_code, part)) if leaf.space["kind"] == "Text" else part,
                    (len(part), leaf.low.size),
                )
                for leaf, part in zip(self._leaves, parts, strict=True)
            ]
            vectors = np.hstack(columns, dtype=float)
        except (LookupError, TypeError, ValueError):
            raise self.misfit(values) from None
        self.check(vectors)
        return vectors, True

    def _text_code(self, text: Any) -> int:
        code = zlib.crc32(str(text).encode())
        self._texts[code] = text
        return code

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
                f"Correct the {self.noun}, or the env's {self.noun}_space."
            )

    def misfit(self, value: Any) -> WellwornError:
        return WellwornError(
            f"The {self.noun} {value!r:.200} does not fit the declared space {self}. "
            f"Correct the {self.noun}, or the env's {self.noun}_space."
        )

    def restore(self, state: Floats) -> Any:
        """The value that one vector stands for. Vectors (n, width) give a batch, as vector envs stack it."""
        leaves = iter(self._leaves)

        def build(space: Description) -> Any:
            if "parts" in space:
                parts = {key: build(part) for key, part in parts_of(space)}
                return parts if "keys" in space else tuple(parts.values())
            leaf = next(leaves)
            numbers = state[..., leaf.columns]
            if space["kind"] == "Text":
                return self._texts.get(int(numbers[0]), "")
            if space["kind"] == "Discrete":
                return int(numbers[0]) if state.ndim == 1 else numbers[:, 0].astype(np.int64)
            return numbers.astype(space.get("dtype", "int8")).reshape(state.shape[:-1] + leaf.low.shape)

        return build(self.space)

    def rounded(self, vectors: Floats) -> Floats:
        """The nearest vectors (n, width) that the space's types can hold."""
        vectors = np.where(self.whole, vectors.round(), vectors)
        for leaf in self._leaves:
            vectors[:, leaf.columns] = vectors[:, leaf.columns].astype(leaf.space.get("dtype", float))
        return vectors

    def parts(self) -> dict[str, slice]:
        """The columns of each part of a Dict, by its name."""
        named = [leaf for leaf in self._leaves if leaf.space["kind"] != "Text"]
        return {".".join(map(str, x.path)): x.columns for x in named} if self.space["kind"] == "Dict" else {}


class Observations(FlatSpace):
    """A flattened observation is called a state."""

    noun = "observation"

    def __init__(self, space: Description) -> None:
        super().__init__(space)
        # A Box of booleans, such as MinAtar's screen, keeps its range by its very type.
        for leaf in self._leaves:
            if leaf.space.get("dtype") == "bool":
                self.discrete[leaf.columns] |= ((leaf.low == 0) & (leaf.high == 1)).ravel()
