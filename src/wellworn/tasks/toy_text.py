"""A compiled twin of a Gymnasium toy-text env, made from its transition table."""

from itertools import accumulate
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv
from gymnasium.wrappers import TimeLimit

from wellworn import rng
from wellworn.arrays import Array, Floats
from wellworn.compiled import TERMINATED, CompiledEnv
from wellworn.errors import WellwornError
from wellworn.kernels.jit import inlined, kernel
from wellworn.spaces.conventions import time_limit
from wellworn.spaces.wrappers import check_single, is_plain

# Only for these is it known, from their source, that `reset` and `step` follow the table.
TABLE_ENVS = (CliffWalkingEnv, FrozenLakeEnv, TaxiEnv)
REMEDY = "Learn on the env as it is, or write it as a wellworn.CompiledEnv."

# The world array: these slots; for each state its mask (if any), then where each action's outcomes begin;
# the outcomes; the starts as (state, cumulative probability).
STATE, STRIDE, MASK_SIZE, FIRST_START, START_COUNT, STATES = range(6)
CUMULATIVE, NEXT_STATE, REWARD, FLAGS, OUTCOME_SIZE = range(5)


class TableEnv(CompiledEnv):
    """Follows a copy of the table of `original`, the unwrapped env, which can decode its observations."""

    def __init__(self, original: Any) -> None:
        self.original = original
        masked = isinstance(original, TaxiEnv)
        super().__init__(
            original.observation_space,
            original.action_space,
            _reset,
            _step,
            _pack(original, masked),
            masked=masked,
            reports_success=False,
        )


def compile_table(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """A much faster FrozenLake, CliffWalking or Taxi, with the same probabilities and time limit.

    It draws other random numbers than the original does, gives no `info["prob"]` and does not render.
    Whatever could make the env differ from its table is refused.
    """
    check_single(env)
    if not is_plain(env):
        raise WellwornError(f"{env} has a wrapper whose effect is not in the env's table. {REMEDY}")
    _check_table_is_whole(env.unwrapped)
    compiled, limit = TableEnv(env.unwrapped), time_limit(env)
    return compiled if limit is None else TimeLimit(compiled, limit)


def _check_table_is_whole(env: Any) -> None:
    name = type(env).__name__
    stock = next((kind for kind in TABLE_ENVS if isinstance(env, kind)), None)
    if stock is None:
        raise WellwornError(
            f"{name} is not FrozenLake, CliffWalking or Taxi, so no table is known to describe it. {REMEDY}"
        )
    for method in ("reset", "step"):
        if getattr(getattr(env, method), "__func__", None) is not getattr(stock, method):
            raise WellwornError(f"{name} has its own {method}, which may not follow the table. {REMEDY}")
    if stock is TaxiEnv and env.fickle_passenger:
        raise WellwornError(f"With fickle_passenger=True, Taxi changes its goal outside the table. {REMEDY}")


def _pack(env: Any, masked: bool) -> Floats:
    states, actions = int(env.observation_space.n), int(env.action_space.n)
    first_outcome = STATES + states * actions * (1 + masked)
    index: list[float] = []
    outcomes: list[float] = []
    for state in range(states):
        if masked:
            index += env.action_mask(state).tolist()
        for action in range(actions):
            index.append(first_outcome + len(outcomes))
            entries, name = env.P[state][action], f"P[{state}][{action}]"
            for position, cumulative in _cumulative(name, [entry[0] for entry in entries]):
                _, next_state, reward, terminated = entries[position]
                if not 0 <= next_state < states:
                    raise WellwornError(f"{name} leads to {next_state}, which is no state. Correct it.")
                outcomes += cumulative, next_state, reward, TERMINATED * bool(terminated)
    if len(env.initial_state_distrib) != states:
        raise WellwornError(f"initial_state_distrib does not have {states} entries. Give one for each state.")
    starts = _cumulative("initial_state_distrib", env.initial_state_distrib.tolist())
    header = [0, actions * (1 + masked), actions * masked, first_outcome + len(outcomes), len(starts)]
    return np.concatenate([header, index, outcomes, np.ravel(starts)])


def _cumulative(name: str, chances: list[float]) -> list[tuple[int, float]]:
    """The positions that can be drawn, with running totals. The last is exactly 1, so every search ends."""
    if not abs(sum(chances) - 1) < 1e-6 or min(chances) < 0:
        raise WellwornError(f"{name} is no distribution. Give probabilities of at least 0 that sum to 1.")
    pairs = [(place, total) for place, total in enumerate(accumulate(chances)) if chances[place] > 0]
    return [*pairs[:-1], (pairs[-1][0], 1.0)]


@inlined
def _enter(world: Floats, state: float, out: Floats) -> None:
    world[STATE] = out[0] = state
    mask = STATES + int(state * world[STRIDE])
    for action in range(int(world[MASK_SIZE])):
        out[1 + action] = world[mask + action]


@kernel
def _reset(world: Floats, random: Array, out: Floats) -> None:
    draw, first = rng.uniform(random), int(world[FIRST_START])
    low, high = 0, int(world[START_COUNT]) - 1
    while low < high:
        middle = (low + high) >> 1
        if draw < world[first + 2 * middle + 1]:
            high = middle
        else:
            low = middle + 1
    _enter(world, world[first + 2 * low], out)


@kernel
def _step(world: Floats, random: Array, action: int, out: Floats) -> tuple[float, int]:
    outcome = int(world[STATES + int(world[STATE] * world[STRIDE] + world[MASK_SIZE]) + action])
    if world[outcome + CUMULATIVE] < 1.0:
        draw = rng.uniform(random)
        while draw >= world[outcome + CUMULATIVE]:
            outcome += OUTCOME_SIZE
    _enter(world, world[outcome + NEXT_STATE], out)
    return world[outcome + REWARD], int(world[outcome + FLAGS])
