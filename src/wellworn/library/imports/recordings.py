"""Episodes from outside, checked and turned into the arrays that a run would have left."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.core.experience import PRIMITIVE, Episode, Transitions, episode_table, rank_by_return
from wellworn.core.rollouts import reported_success
from wellworn.errors import WellwornError
from wellworn.library.imports.imitation import Advised
from wellworn.spaces.actions import Actions
from wellworn.spaces.conventions import SUCCESS_KEYS
from wellworn.spaces.description import Description, describe, spelled
from wellworn.spaces.flat import Observations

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
    infos = _infos(part(*SUCCESS_KEYS), part("infos", "info"))
    ended = not cut if terminated is None else _last(terminated)
    episode = Episode(part("observations"), actions, rewards.tolist(), ended, cut or not ended, infos)
    return recording if isinstance(recording, Played) else episode


def _infos(success: Any, infos: Any) -> list[dict[str, Any]]:
    """The recorded infos, of which Minari keeps one with an array for each key, and any word on success."""
    infos = infos if isinstance(infos, list | tuple) else [infos]
    infos = [dict(info) for info in infos if isinstance(info, Mapping)]
    for info in infos:
        reports = {key: info.pop(key) for key in SUCCESS_KEYS if key in info}
        if success is None:
            info.update({key: bool(np.any(flags)) for key, flags in reports.items()})
    if success is not None:
        infos = infos or [{}]
        infos[-1][SUCCESS_KEYS[0]] = bool(np.any(success))
    return infos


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
    episodes: list[Episode], given: tuple[Any, Any], known: list[tuple[Description, Description]]
) -> tuple[Description, Description]:
    """The `given` Gymnasium spaces, else those `known` to the library, else what the arrays show."""
    observation_space, action_space = (None if space is None else describe(space) for space in given)
    candidates = {
        (spelled(spaces[0]), spelled(spaces[1])): spaces
        for spaces in known
        if all(
            x is None or spelled(x) == spelled(y)
            for x, y in zip((observation_space, action_space), spaces, strict=True)
        )
    }
    if len(candidates) > 1:
        raise WellwornError(
            "The library holds tasks of several spaces, and these episodes do not say which are theirs. "
            "Pass observation_space= and action_space=."
        )
    for observations, actions in candidates.values():
        observation_space, action_space = observation_space or observations, action_space or actions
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
    return observation_space, action_space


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
    lengths, returns = ([episode[name] for episode in episodes] for name in ("steps", "return"))
    reports = list(map(reported_success, episodes))
    table = episode_table(lengths, returns, list(map(bool, reports)))
    if success:
        table["success"] = [bool(success(episode)) for episode in episodes]
    elif all(report is None for report in reports):
        table["success"] = rank_by_return(table["return"])
    steps = Transitions.joined(parts)
    advice = [action for episode in episodes if isinstance(episode, Played) for action in episode.advice]
    if advice:
        steps = Advised(**steps.columns(), advice=actions.encode(advice))
    return steps, table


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
        actions.encode(episode.actions),
        np.array(episode.rewards),
        states[1:],
        last & episode.terminated,
        last & episode.truncated,
        np.full(count, index),
        np.full(count, PRIMITIVE),
    )
