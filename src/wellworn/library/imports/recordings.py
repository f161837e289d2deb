"""Episodes from outside, checked and turned into the arrays that a run would have left."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.core.experience import PRIMITIVE, Episode, Transitions, episode_table
from wellworn.core.rollouts import reported_success
from wellworn.errors import WellwornError
from wellworn.library.imports.imitation import Advised
from wellworn.library.imports.labelling import likely_successes
from wellworn.library.imports.logs import endings, is_flat, part, split, step_infos
from wellworn.spaces.actions import Actions
from wellworn.spaces.conventions import SUCCESS_KEYS
from wellworn.spaces.description import Description, describe, parts_of, spelled
from wellworn.spaces.flat import Observations

MAX_STEPS = 1_000_000
_PARTS = ("observations", "actions", "rewards", "terminations", "truncations")


@dataclass
class Played(Episode):
    advice: list[Any] = field(default_factory=list)  # what the policy chose, also where noise overruled it


def as_episodes(recordings: Iterable[Any]) -> list[Episode]:
    """From mappings, objects or tuples with observations, actions and rewards, and perhaps endings."""
    if is_flat(recordings):
        recordings = [recordings]
    if isinstance(recordings, Mapping | str) or not isinstance(recordings, Iterable):
        raise WellwornError(
            f"{recordings!r:.100} is not a list of episodes. Put even a single one in a list."
        )
    episodes, steps = [], 0
    for index, recording in enumerate(
        x for log in recordings for x in (split(log) if is_flat(log) else [log])
    ):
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
    if missing := [name for name in _PARTS[:3] if part(recording, name) is None]:
        raise WellwornError(
            f"Episode {index} has no {missing[0]}. Give each observations, actions and rewards."
        )
    actions: Any
    observations, actions, rewards = (part(recording, name) for name in _PARTS[:3])
    try:
        rewards = np.asarray(rewards, float).ravel()
        actions = actions if isinstance(actions, Mapping) else actions[:]
    except (KeyError, TypeError, ValueError) as error:
        raise WellwornError(
            f"Episode {index} has actions or rewards that are no arrays ({error}). Correct it."
        ) from None
    by_part = isinstance(actions, Mapping | tuple)  # these are counted once their space is known
    if not len(rewards) or not (by_part or len(actions) == len(rewards)) or not np.isfinite(rewards).all():
        raise WellwornError(
            f"Episode {index} has {len(actions)} actions and {np.isfinite(rewards).sum()} finite rewards. "
            "It needs at least one action, and a reward for each that is not NaN or infinite."
        )
    infos = step_infos(recording, len(rewards))
    terminated, truncated = endings(recording, infos, len(rewards))
    for flags in terminated, truncated:
        if flags is not None and len(early := np.flatnonzero(flags[:-1])):
            raise WellwornError(
                f"Episode {index} ends after action {early[0]}, and then goes on. "
                "Split the log there, and give one episode for each part."
            )
    if (success := part(recording, *SUCCESS_KEYS)) is not None:
        _label(infos, success)
    cut = truncated is not None and bool(truncated[-1])
    ended = not cut if terminated is None else bool(terminated[-1])
    episode = Episode(observations, actions, rewards.tolist(), ended, cut or not ended, infos)
    return recording if isinstance(recording, Played) else episode


def _label(infos: list[dict[str, Any]], success: Any) -> None:
    """The episode's own label overrules what its infos say."""
    for info in infos:
        for key in SUCCESS_KEYS:
            info.pop(key, None)
    infos[-1][SUCCESS_KEYS[0]] = bool(np.any(success))


def _by_step(space: Description, values: Any) -> Any:
    """Minari keeps a Dict or a Tuple as one array for each part."""
    if space["kind"] == "Dict" and isinstance(values, Mapping):
        parts = {key: _by_step(own, values[key]) for key, own in parts_of(space)}
        return [dict(zip(parts, step, strict=True)) for step in zip(*parts.values(), strict=True)]
    if space["kind"] == "Tuple" and isinstance(values, tuple) and len(values) == len(space["parts"]):
        return list(zip(*map(_by_step, space["parts"], values), strict=True))
    return values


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
    for index, episode in enumerate(episodes):
        if isinstance(episode.actions, Mapping) and (action_space is None or action_space["kind"] != "Dict"):
            raise WellwornError(
                f"Episode {index} has actions in named parts. Pass their Dict as action_space=."
            )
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
            episode.actions = _by_step(actions.space, episode.actions)
            parts.append(_steps(index, episode, observations.flatten(episode.observations), actions))
        except (WellwornError, LookupError, TypeError, ValueError) as error:
            raise WellwornError(f"Episode {index} cannot be imported: {error}") from None
    lengths, returns = ([episode[name] for episode in episodes] for name in ("steps", "return"))
    reports = [bool(success(x)) if success else reported_success(x) for x in episodes]
    table = episode_table(lengths, returns, list(map(bool, reports)))
    steps = Transitions.joined(parts)
    if all(report is None for report in reports):
        table["success"] = likely_successes(steps, table["return"], actions)
    advice = [action for episode in episodes if isinstance(episode, Played) for action in episode.advice]
    if advice:
        steps = Advised(**steps.columns(), advice=actions.encode(advice))
    return steps, table


def _steps(index: int, episode: Episode, states: Floats, actions: Actions) -> Transitions:
    count = len(episode.rewards)
    if len(episode.actions) != count:
        raise WellwornError(f"its actions are not one from {actions} for each of its {count} rewards.")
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
