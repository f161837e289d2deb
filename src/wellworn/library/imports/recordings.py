"""Episodes from outside, checked and turned into the arrays that a run would have left."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.core.experience import PRIMITIVE, Episode, Transitions, rank_by_return
from wellworn.core.solution import EPISODE_COLUMNS
from wellworn.errors import WellwornError
from wellworn.library.imports.imitation import Advised
from wellworn.spaces.actions import Actions
from wellworn.spaces.description import Description, describe
from wellworn.spaces.features import Features
from wellworn.spaces.observations import Observations

MAX_STEPS = 1_000_000
_PARTS = ("observations", "actions", "rewards", "terminations", "truncations")


@dataclass
class Played(Episode):
    advice: list[Any] = field(default_factory=list)  # what the policy chose, also where noise overruled it


def as_episodes(recordings: Iterable[Any]) -> list[Episode]:
    """From mappings, objects or tuples with observations, actions and rewards, and perhaps endings."""
    if isinstance(recordings, Mapping | str) or not isinstance(recordings, Iterable):
        raise WellwornError(
            f"{recordings!r:.100} is not a list of episodes. Put even a single one in a list."
        )
    episodes, steps = [], 0
    for index, recording in enumerate(recordings):
        episodes.append(_as_episode(index, recording))
        if (steps := steps + len(episodes[-1].rewards)) > MAX_STEPS:
            raise WellwornError(
                f"These episodes have over {MAX_STEPS:,} steps. Import the best {index} or fewer."
            )
    if not episodes:
        raise WellwornError("There are no episodes to import. Give at least one.")
    return episodes


def _as_episode(index: int, recording: Any) -> Episode:
    if isinstance(recording, tuple | list) and not hasattr(recording, "_fields"):
        recording = dict(zip(_PARTS, recording, strict=False))

    def part(*names: str) -> Any:
        values = (
            recording.get(x) if isinstance(recording, Mapping) else getattr(recording, x, None) for x in names
        )
        return next((value for value in values if value is not None), None)

    if missing := [name for name in _PARTS[:3] if part(name) is None]:
        raise WellwornError(
            f"Episode {index} has no {missing[0]}. Give each observations, actions and rewards."
        )
    try:
        rewards = np.asarray(part("rewards"), float).ravel()
        actions = part("actions")[:]
    except (KeyError, TypeError, ValueError) as error:
        raise WellwornError(
            f"Episode {index} has actions or rewards that are no arrays ({error}). Correct it."
        ) from None
    if not len(rewards) or len(actions) != len(rewards) or not np.isfinite(rewards).all():
        raise WellwornError(
            f"Episode {index} has {len(actions)} actions and {np.isfinite(rewards).sum()} finite rewards. "
            "It needs at least one action, and a reward for each that is not NaN or infinite."
        )
    terminated, truncated = (
        part(*names) for names in (("terminations", "terminated"), ("truncations", "truncated"))
    )
    for flags in terminated, truncated:
        if flags is not None and len(early := np.flatnonzero(np.ravel(flags)[:-1])):
            raise WellwornError(
                f"Episode {index} ends after action {early[0]}, and then goes on. "
                "Split the log there, and give one episode for each part."
            )
    cut = truncated is not None and _last(truncated)
    success, info = part("success", "is_success"), part("infos", "info")
    info = info[-1] if isinstance(info, list | tuple) and info else info
    if success is None and isinstance(info, Mapping):
        success = info.get("is_success")
    info = {} if success is None else {"is_success": _last(success)}
    ended = not cut if terminated is None else _last(terminated)
    episode = Episode(part("observations"), actions, rewards.tolist(), ended, cut or not ended, info)
    return recording if isinstance(recording, Played) else episode


def _last(flags: Any) -> bool:
    return bool(np.ravel(flags)[-1:].any())


def _by_step(space: Description, observations: Any) -> Any:
    """Minari keeps a Dict or a Tuple as one array for each part."""
    if space["kind"] == "Dict" and isinstance(observations, Mapping):
        parts = [
            _by_step(part, observations[key]) for key, part in zip(space["keys"], space["parts"], strict=True)
        ]
        return [dict(zip(space["keys"], values, strict=True)) for values in zip(*parts, strict=True)]
    if (
        space["kind"] == "Tuple"
        and isinstance(observations, tuple)
        and len(observations) == len(space["parts"])
    ):
        return list(zip(*map(_by_step, space["parts"], observations), strict=True))
    return observations


def spaces_of(
    episodes: list[Episode], given: tuple[Any, Any], known: tuple[Features, Actions] | None, grid: int | None
) -> tuple[Observations, Actions]:
    """The `given` Gymnasium spaces, else those `known` to the library, else what the arrays show."""
    observation_space, action_space = (None if space is None else describe(space) for space in given)
    if known:
        observation_space, action_space = (
            observation_space or known[0].observations.space,
            action_space or known[1].space,
        )
        grid = grid or known[1].grid
    with suppress(ValueError):  # ragged arrays show no space
        if observation_space is None and (seen := np.asarray(episodes[0].observations)).dtype.kind == "f":
            observation_space = describe(gym.spaces.Box(-np.inf, np.inf, seen.shape[1:]))
        taken = np.concatenate([episode.actions for episode in episodes])
        if action_space is None and taken.dtype.kind in "iu" and taken[0].size == 1 and taken.min() >= 0:
            action_space = describe(gym.spaces.Discrete(int(taken.max()) + 1))
    if observation_space is None or action_space is None:
        raise WellwornError(
            "These episodes do not show their spaces. Pass observation_space= and action_space=."
        )
    return Observations(observation_space), Actions(action_space, grid)


def tabulate(
    episodes: list[Episode],
    observations: Observations,
    actions: Actions,
    success: Callable[[Episode], bool] | None,
) -> tuple[Transitions, Array]:
    """The steps, and a row of EPISODE_COLUMNS for each episode."""
    parts = []
    for index, episode in enumerate(episodes):
        try:
            episode.observations = _by_step(observations.space, episode.observations)
            parts.append(_steps(index, episode, observations.flatten(episode.observations), actions))
        except (WellwornError, LookupError, TypeError, ValueError) as error:
            raise WellwornError(f"Episode {index} cannot be imported: {error}") from None
    table = np.empty(len(episodes), EPISODE_COLUMNS)
    table["steps"], table["return"] = (
        [episode[name] for episode in episodes] for name in ("steps", "return")
    )
    if success:
        table["success"] = [bool(success(episode)) for episode in episodes]
    elif any("is_success" in episode.info for episode in episodes):
        table["success"] = [bool(episode.info.get("is_success")) for episode in episodes]
    else:
        table["success"] = rank_by_return(table["return"])
    steps = Transitions.joined(parts)
    advice = [action for episode in episodes if isinstance(episode, Played) for action in episode.advice]
    return Advised(**steps.columns(), advice=actions.indices(advice)) if advice else steps, table


def _steps(index: int, episode: Episode, states: Floats, actions: Actions) -> Transitions:
    count = len(episode.rewards)
    if len(states) != count + 1:
        raise WellwornError(
            f"it has {len(states)} observations for {count} actions. Give {count + 1}: the one from reset, "
            "and one after each action."
        )
    last = np.arange(count) == count - 1
    return Transitions(
        states[:-1],
        actions.indices(episode.actions),
        np.array(episode.rewards),
        states[1:],
        last & episode.terminated,
        last & episode.truncated,
        np.full(count, index),
        np.full(count, PRIMITIVE),
    )
