"""The coordinates that regions and prototypes live in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import gymnasium as gym
import numpy as np

from wellworn.arrays import Array, Floats, Ints, some_indices
from wellworn.errors import WellwornError
from wellworn.spaces.flat import Observations
from wellworn.spaces.wrappers import layers

DERIVED_WIDTH = 6
CUSTOM_EXAMPLES = 16
OBSERVED = ("observation", "selected")


@dataclass(frozen=True, eq=False)
class Features:
    """States (n, width) to points (n, len(names)).

    kind "observation": the observation's own numbers.
    kind "selected": those of them in `columns`, where there are too many for regions.
    kind "decoded" or "derived": a Discrete observation is looked up in `states`, which is sorted, and
    gets that row of `points`. One that is not there yet gets NaN, and so lies in no region.
    kind "custom": the user's `function`. A file cannot hold it, so `states` and `points` are a few
    examples by which it is recognised. If it returns a dict, `part_sizes` counts each part's numbers.
    Each task may then have a function of its own, so the examples are all the states that it hands on.
    """

    kind: str
    names: list[str]
    observations: Observations
    states: Floats
    points: Floats
    function: Callable[[Any], Any] | None = None
    part_sizes: dict[str, int] = field(default_factory=dict)
    columns: tuple[int, ...] = ()

    @property
    def parts(self) -> dict[str, slice]:
        """The columns of each named part: of a custom function's dict, or of a Dict observation."""
        sizes = self.part_sizes
        if self.kind == "observation":
            sizes = {name: part.stop - part.start for name, part in self.observations.parts().items()}
        ends = accumulate(sizes.values())
        return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}

    def __call__(self, states: Floats) -> Floats:
        if self.kind in OBSERVED:
            return states.take(self._numbers, axis=1)
        if self.kind == "custom":
            return self._apply(states)
        points = np.full((len(states), len(self.names)), np.nan)
        known = np.isin(states[:, 0], self.states[:, 0])
        points[known] = self.points[np.searchsorted(self.states[:, 0], states[known, 0])]
        return points

    def __str__(self) -> str:
        return f"{len(self.names)} {self.kind} feature" + "s" * (len(self.names) != 1)

    @cached_property
    def _numbers(self) -> Ints:
        return np.array(self.columns) if self.columns else np.flatnonzero(~self.observations.text)

    @cached_property
    def _rows(self) -> dict[bytes, int]:
        return {state.tobytes(): row for row, state in enumerate(self.states)}

    def _find(self, states: Floats) -> Ints:
        """Each state's row in `states`, or -1."""
        return np.array([self._rows.get(state.tobytes(), -1) for state in states], np.int64)

    def places(self, states: Floats) -> Array:
        """(n,): whether it can give each of these states its point."""
        if self.kind in OBSERVED or self.function:
            return np.ones(len(states), bool)
        return self._find(states) >= 0

    def remembering(self, states: Floats) -> Self:
        """Named parts that keep their values at these states, for when the function is gone."""
        if not (self.part_sizes and self.function):
            return self
        states = np.unique(np.vstack([self.states, states]), axis=0)
        return replace(self, states=states, points=self(states))

    def _apply(self, states: Floats) -> Floats:
        if not self.part_sizes:
            return self._called(states)
        rows = self._find(states)
        points, new = self.points[rows], rows < 0
        if new.any():
            points[new] = self._called(states[new])
        return points

    def _called(self, states: Floats) -> Floats:
        if self.function is None:
            raise WellwornError(
                "This library's skills live in custom features, and a file cannot hold a function. "
                "Pass the same function again as features=, to learn or to library.task."
            )
        points = np.empty((len(states), len(self.names)))
        for row, state in enumerate(states):
            points[row], _ = _call(self.function, self.observations.restore(state), self)
        return points

    def agrees_with(self, other: Self) -> bool:
        """Whether both give the same points, as far as the states that both have placed can tell."""
        if self.kind == "observation" or other.kind == "observation":
            return self.kind == other.kind
        if (self.kind, self.names) != (other.kind, other.names):
            return False
        places = self._find(other.states)
        shared = places >= 0
        # A function places every state, but a table of points only its own.
        covered = self.kind == "custom" or shared.all()
        return bool(covered and np.allclose(self.points[places[shared]], other.points[shared]))

    def are_given_by(self, other: Self) -> bool:
        """Whether the other's function gives these custom features' examples."""
        rows = some_indices(len(self.states), 4 * CUSTOM_EXAMPLES)
        atol = 1e-9 * np.abs(self.points).max(axis=0)
        return np.allclose(other._called(self.states[rows]), self.points[rows], rtol=1e-6, atol=atol)

    def joined(self, other: Self) -> Self:
        """The features of a library that has these and meets a task that has `other`."""
        if self.kind == "custom" and other.function is not None and self.names == other.names:
            if self.part_sizes:  # the names vouch for them, as each map may need a function of its own
                return replace(other, states=other.states[:1], points=other._called(other.states[:1]))
            if self.are_given_by(other):
                return replace(self, function=other.function, observations=other.observations)
        elif other.kind != "custom" or self.agrees_with(other):
            return self
        raise WellwornError(
            f"The library's skills live in its {self}, which features= does not reproduce. "
            "Pass the features that its first task had, or start a new library."
        )

    def extended(self, sources: Floats, targets: Floats) -> Self:
        """Derived features that also place the states of these transitions; old points stay put.

        Custom features take examples from the first transitions: two functions may well agree at a start.
        """
        # A text cannot be restored from a file, so the function could not be tried on it later.
        if self.function and len(self.states) == 1 and not self.observations.text.any():
            states = np.vstack([self.states, sources[:: len(sources) // CUSTOM_EXAMPLES + 1]])
            return replace(self, states=states, points=self(states))
        if self.kind != "derived" or not len(sources):
            return self
        states = np.unique(np.concatenate([self.states[:, 0], sources[:, 0], targets[:, 0]]))
        if len(states) == len(self.states):
            return self
        links = np.searchsorted(states, np.stack([sources[:, 0], targets[:, 0]]))
        points = _place(self(states[:, None]), links) if len(self.states) else _embed(len(states), links)
        return replace(self, states=states[:, None], points=points)


def offered_features(env: Any) -> Callable[[Any], Any] | None:
    """An env's `portable_features`, unless a wrapper has changed the observations that it takes."""
    for layer in [*layers(env), getattr(env, "unwrapped", env)]:
        if callable(function := getattr(layer, "portable_features", None)):
            return function
        if isinstance(layer, gym.ObservationWrapper):
            break
    return None


def choose_features(
    env: gym.Env[Any, Any] | None,
    observations: Observations,
    function: Callable[[Any], Any] | None,
    state: Floats,
) -> Features:
    """`state` is a real one, on which a custom function is tried."""
    nothing = np.empty((0, observations.width))
    if function is not None:
        point, sizes = _call(function, observations.restore(state), None)
        names = [
            f"{key}[{index}]" if size > 1 else key for key, size in sizes.items() for index in range(size)
        ]
        names = names or [f"feature {index}" for index in range(len(point))]
        return Features("custom", names, observations, state[None].copy(), point[None], function, sizes)
    if observations.space["kind"] != "Discrete":
        names = [name for name, text in zip(observations.names, observations.text, strict=True) if not text]
        declared = list(getattr(getattr(env, "unwrapped", None), "feature_names", ()))
        names = declared if len(declared) == len(names) else names
        return Features("observation", names, observations, nothing, nothing)
    if decoded := _decode(env):
        names, points = decoded
        return Features("decoded", names, observations, np.arange(len(points), dtype=float)[:, None], points)
    names = [f"coordinate {index}" for index in range(DERIVED_WIDTH)]
    return Features("derived", names, observations, nothing, np.empty((0, DERIVED_WIDTH)))


def _call(
    function: Callable[[Any], Any], observation: Any, like: Features | None
) -> tuple[Floats, dict[str, int]]:
    """The point, and the size of each named part. Parts are sorted by name, as a Dict observation's are."""
    value, sizes = function(observation), {}
    try:
        if isinstance(value, Mapping):
            parts = {key: np.asarray(value[key], float).ravel() for key in sorted(value)}
            point, sizes = np.concatenate(list(parts.values())), {key: len(x) for key, x in parts.items()}
        else:
            point = np.asarray(value, float).ravel()
    except (TypeError, ValueError):
        point = np.array([np.nan])
    named = not sizes or all(isinstance(key, str) and size for key, size in sizes.items())
    same = like is None or (point.size, sizes) == (len(like.names), like.part_sizes)
    if not (point.size and np.isfinite(point).all() and named and same):
        raise WellwornError(
            f"features gave {value!r:.200} for the observation {observation!r:.200}. It must give the same "
            "count of finite numbers every time, or a dict of them with the same names as its keys."
        )
    return point, sizes


def _decode(env: gym.Env[Any, Any] | None) -> tuple[list[str], Floats] | None:
    """Coordinates for Gymnasium's toy-text envs, unless a wrapper has renamed their states."""
    if not isinstance(env, gym.Env) or any(isinstance(x, gym.ObservationWrapper) for x in layers(env)):
        return None
    from gymnasium.envs import toy_text

    core = getattr(env.unwrapped, "original", env.unwrapped)
    if core.observation_space != env.observation_space:
        return None
    if isinstance(core, toy_text.TaxiEnv):
        points = [list(core.decode(state)) for state in range(len(core.initial_state_distrib))]
        return ["row", "column", "passenger", "destination"], np.array(points, float)
    if isinstance(core, toy_text.FrozenLakeEnv | toy_text.CliffWalkingEnv):
        shape = (core.nrow, core.ncol) if isinstance(core, toy_text.FrozenLakeEnv) else core.shape
        return ["row", "column"], np.array(list(np.ndindex(shape)), float)
    return None


def _distances(count: int, links: Ints) -> Callable[[Any], Floats]:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    graph = csr_array((np.ones(links.shape[1]), tuple(links.astype(np.int32))), shape=(count, count))
    return lambda origins: dijkstra(graph, False, origins, unweighted=True)


def _embed(count: int, links: Ints) -> Floats:
    """Each state's distance in steps from landmarks that lie far apart."""
    distances = _distances(count, links)
    columns, nearest = [], distances(0)
    for index in range(DERIVED_WIDTH):
        column = distances(int(np.argmax(nearest)))
        nearest = np.minimum(nearest, column) if index else column
        columns.append(np.where(np.isinf(column), column[np.isfinite(column)].max() + 1, column))
    return np.stack(columns, axis=1)


def _place(points: Floats, links: Ints) -> Floats:
    """Fill the NaN rows: a new state lies one step further from each landmark than its nearest neighbour."""
    new = np.isnan(points[:, 0])
    points[new] = np.inf
    here, there = np.concatenate([links, links[::-1]], axis=1)
    here, there = here[new[here]], there[new[here]]
    while True:
        before = points[here]
        np.minimum.at(points, here, points[there] + 1)
        if np.array_equal(before, points[here]):
            return np.where(np.isinf(points), points[~new].max(axis=0) + 1, points)
