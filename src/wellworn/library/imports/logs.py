"""Logs as Minari, D4RL and Stable-Baselines3 lay them out, read as episodes."""

from collections.abc import Iterator, Mapping, Sized
from typing import Any

import numpy as np

from wellworn.arrays import Array
from wellworn.errors import WellwornError
from wellworn.spaces.conventions import DONE_KEYS, SUCCESS_KEYS, TERMINATION_KEYS, TIMED_OUT, TRUNCATION_KEYS

FOLLOWING = "next_observations"
_D4RL_KEYS = ("terminals", "timeouts", FOLLOWING)


def part(log: Any, *names: str) -> Any:
    """The first of these that a mapping or an object has, or None."""
    values = (log.get(x) if isinstance(log, Mapping) else getattr(log, x, None) for x in names)
    return next((value for value in values if value is not None), None)


def is_flat(log: Any) -> bool:
    """Whether it has D4RL's layout: a row for each step, with the observation before it, in any episode."""
    rows = [part(log, name) for name in ("observations", "actions", "rewards")]
    if part(log, *_D4RL_KEYS) is None or any(x is None for x in rows):
        return False
    return part(log, FOLLOWING) is not None or _length(rows[0]) == _length(rows[2])


def split(log: Any) -> Iterator[dict[str, Any]]:
    """The episodes of a flat log."""
    columns = {name: _arrays(part(log, name)) for name in ("observations", "actions", "rewards")}
    count = _length(columns["rewards"])
    if (following := part(log, FOLLOWING)) is not None:
        columns[FOLLOWING] = following = _arrays(following)
    for name, column in columns.items():
        if _length(column) != count:
            raise WellwornError(
                f"The log has {_length(column):,} {name} for {count:,} rewards. Give one for each step."
            )
    infos, success = step_infos(log, count), part(log, *SUCCESS_KEYS)
    terminated, truncated = (np.zeros(count, bool) if x is None else x for x in endings(log, infos, count))
    ends = terminated | truncated
    if following is not None:  # D4RL's qlearning_dataset drops the step at which time ran out
        ends[:-1] |= _differ(_rows(following, slice(-1)), _rows(columns["observations"], slice(1, None)))
    ends[-1:] = True
    stops = np.flatnonzero(ends) + 1
    for start, stop in zip([0, *stops], stops, strict=False):
        last, ended = stop - 1, bool(terminated[stop - 1])
        # Nothing beyond a termination counts, so any state will do there. A cut step needs the true one.
        steps = slice(start, stop if ended or following is not None else last)
        if steps.stop == start:
            continue
        final = _rows(columns["observations"] if following is None else following, slice(last, stop))
        yield {
            "observations": _joined(_rows(columns["observations"], steps), final),
            "actions": _rows(columns["actions"], steps),
            "rewards": columns["rewards"][steps],
            "terminated": ended,
            "truncated": not ended,
            "infos": infos[steps],
            "success": np.ravel(success)[start:stop] if np.size(success) == count > 1 else success,
        }


def endings(log: Any, infos: list[dict[str, Any]], count: int) -> tuple[Array | None, Array | None]:
    """For each step, whether it terminated and whether it was truncated. None where the log does not say."""
    terminated, truncated, done = (
        _flags(part(log, *names), count) for names in (TERMINATION_KEYS, TRUNCATION_KEYS, DONE_KEYS)
    )
    if truncated is None and any(TIMED_OUT in info for info in infos):
        truncated = np.array([bool(info.get(TIMED_OUT)) for info in infos])
    if terminated is None and done is not None:
        terminated = done if truncated is None else done & ~truncated
    return terminated, truncated


def _flags(given: Any, count: int) -> Array | None:
    """A single flag is the last step's."""
    if given is None:
        return None
    flags = np.ravel(given).astype(bool)
    if len(flags) not in (1, count, count + 1):
        raise WellwornError(
            f"The log has {len(flags):,} flags of an ending for {count:,} steps. Give one for each step."
        )
    return np.concatenate([np.zeros(count, bool), flags])[-count:]


def step_infos(log: Any, count: int) -> list[dict[str, Any]]:
    """One for each step. Minari keeps an array for each key, which begins with the info of the reset."""
    infos = part(log, "infos", "info")
    if infos is None and isinstance(log, Mapping):  # D4RL's files name their arrays by path
        infos = {key[6:]: log[key] for key in log if str(key).startswith("infos/")}
    if isinstance(infos, Mapping):
        return _by_step(infos, count)
    given = [dict(x) if isinstance(x, Mapping) else {} for x in (() if infos is None else infos)]
    return ([{} for _ in range(count)] + given)[-count:]


def _by_step(columns: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    infos: list[dict[str, Any]] = [{} for _ in range(count)]
    for key, column in columns.items():
        if isinstance(column, Mapping):
            column = _by_step(column, count)
        elif isinstance(column, str) or _length(column) not in (count, count + 1):
            column = [column]  # the last step's own value
        for info, value in zip(reversed(infos), reversed(column), strict=False):
            info[key] = value
    return infos


def _arrays(column: Any) -> Any:
    """A Dict's parts each have an array of their own."""
    return (
        {key: _arrays(x) for key, x in column.items()} if isinstance(column, Mapping) else np.asarray(column)
    )


def _length(column: Any) -> int:
    if isinstance(column, Mapping):
        return _length(next(iter(column.values()), ()))
    return len(column) if isinstance(column, Sized) and np.iterable(column) else 0


def _rows(column: Any, rows: slice) -> Any:
    return {key: _rows(x, rows) for key, x in column.items()} if isinstance(column, dict) else column[rows]


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, dict):
        return {key: _joined(x, second[key]) for key, x in first.items()}
    return np.concatenate([first, second])


def _differ(first: Any, second: Any) -> Any:
    if isinstance(first, dict):
        return np.any([_differ(x, second[key]) for key, x in first.items()], axis=0)
    return np.any(first != second, axis=tuple(range(1, first.ndim)))
