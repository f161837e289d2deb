"""A short seeded rollout, which shows whether two envs are the same task."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from random import Random
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.arrays import Floats
from wellworn.core.rollouts import Decide, after_reset, reader_of
from wellworn.spaces.actions import Actions
from wellworn.spaces.conventions import allowed_actions, as_reward, bad_step, mask_in
from wellworn.spaces.description import describe
from wellworn.spaces.seeding import seeded
from wellworn.spaces.wrappers import layers

TRIAL_STEPS, LONGEST_EPISODE = 100, 60
OTHER_MACHINE = 1e-5  # another processor may round differently


def random_policy(space: gym.Space[Any], seed: int) -> Decide:
    """Uniform among the actions that a mask allows."""
    space, random = deepcopy(space), Random(seed)
    space.seed(seed)
    listed = cache(lambda: Actions(describe(space)))
    choices = range(space.start, space.start + space.n) if isinstance(space, gym.spaces.Discrete) else None

    def decide(observation: Any, info: dict[str, Any]) -> Any:
        if mask_in(observation, info) is not None:
            allowed: Any = allowed_actions(listed(), observation, info)
            return listed()[int(random.choice(np.flatnonzero(allowed).tolist()))]
        return random.choice(choices) if choices else space.sample()

    return decide


def trial(env: Any, reset_options: dict[str, Any] | None = None, seed: int = 0) -> Floats:
    """What the env shows under random actions, which are the same whatever the seed."""
    with seeded(env, seed, reset_options):
        return _rollout(env, reset_options, seed)


def _rollout(env: Any, reset_options: dict[str, Any] | None, seed: int) -> Floats:
    """A row for each step: the observations before and after it, each as one number, its reward and flags."""
    reader, decide = reader_of(env, reset_options), after_reset(lambda: random_policy(env.action_space, 0))
    rows: list[tuple[float, ...]] = []
    while len(rows) < TRIAL_STEPS:
        observation, info = reader.reset(None if rows else seed)
        after = _summary(observation)
        for _ in range(min(LONGEST_EPISODE, TRIAL_STEPS - len(rows))):
            result = reader.step(decide(observation, info))
            if not (isinstance(result, tuple | list) and len(result) == 5 and isinstance(result[4], dict)):
                raise bad_step(result)
            observation, reward, terminated, truncated, info = result
            before, after = after, _summary(observation)
            # Beneath a wrapper that weighs them, an env may have several rewards, as MO-Gymnasium's do.
            earned = _summary(reward) if np.size(reward) > 1 else as_reward(reward)
            rows.append((before, after, earned, bool(terminated) + 2 * bool(truncated)))
            if terminated or truncated:
                break
    return np.array(rows)


def _summary(observation: Any) -> float:
    if isinstance(observation, Mapping):
        observation = tuple(observation[key] for key in sorted(observation))
    if isinstance(observation, tuple):
        observation = [_summary(part) for part in observation]
    numbers = np.ravel(observation)
    if numbers.dtype.kind not in "biuf":
        return zlib.crc32(str(observation).encode()) / 2**32
    return float((numbers * _weights(len(numbers))).sum())


@cache
def _weights(count: int) -> Floats:
    return np.random.default_rng(0).uniform(1, 2, count)


def difference(first: Floats, second: Floats, tolerance: float = 1e-12) -> str | None:
    """Where two trials part, in words."""
    scale = np.abs(np.nan_to_num(first, posinf=0, neginf=0)).mean(axis=0)
    steps, columns = np.nonzero(~np.isclose(first, second, 0, tolerance * scale, equal_nan=True))
    if not len(steps):
        return None
    return (
        f"the {('start', 'observation', 'reward', 'ending')[columns[0]]} of trial step {steps[0] + 1} differs"
    )


@contextmanager
def wrappers_untouched(env: Any) -> Iterator[None]:
    """Gymnasium's wrappers work on copies meanwhile, so a trial adds nothing to their statistics."""
    theirs = [x for x in layers(env) if type(x).__module__.startswith("gymnasium.")]
    kept = [dict(vars(layer)) for layer in theirs]
    for layer, attributes in zip(theirs, kept, strict=True):
        vars(layer).update({name: deepcopy(x) for name, x in attributes.items() if _is_state(name, x)})
    try:
        yield
    finally:
        for layer, attributes in zip(theirs, kept, strict=True):
            vars(layer).clear()
            vars(layer).update(attributes)


def _is_state(name: str, value: Any) -> bool:
    return not (callable(value) or name in ("env", "_saved_kwargs", "_cached_spec"))
