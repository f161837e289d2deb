"""From a solved task to prototypes that are checked by rollout.

High fidelity is not enough: a few wrong actions make a loop, and many nearly best ones add up.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.abstraction.forecast import forecast
from wellworn.arrays import Array, Floats, Ints, some_indices
from wellworn.core.experience import Episode
from wellworn.core.labels import NOISE, accepted_actions, acted_states, stakes, tried_actions
from wellworn.core.rollouts import Decide, play, reader_of, reported_success
from wellworn.core.solution import Solution
from wellworn.policies.abstract import AbstractPolicy, RolloutCheck
from wellworn.policies.policy import NETWORK
from wellworn.policies.table import TablePolicy
from wellworn.skills.prototypes.examples import Examples
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.skills.prototypes.real import RealExamples, alike
from wellworn.spaces.conventions import DEFAULT_EPISODE_LIMIT, time_limit

# examples, a size limit, a fidelity to stop at, and prototypes to start from
Fit = Callable[[Examples, int | None, float, Prototypes | None], Prototypes]
# states, their examples and prototypes
Wrap = Callable[[Floats, Examples, Prototypes], AbstractPolicy]

MOST_TABLE_STATES, MOST_TILE_STATES = 5000, 2000
REFITS, HORIZON = 3, 1000
SIZES = (2, 4, 8, 16, 32, 64)
TILE_FIDELITY, UNCHECKED_FIDELITY = 0.99, 0.95
PROTOTYPES_AN_ACTION = 4  # for each typical real action
RETURN_SLACK = 0.02  # of the original's mean return
STEPS_FOR_ONE_CHECK = 10_000


class _ModelJudge:
    """Compares actions for a table's `states` with its greedy ones, from every state as a start."""

    def __init__(self, solution: Solution, states: Floats) -> None:
        assert isinstance(solution.policy, TablePolicy)
        self.solution, self.table = solution, solution.policy.table
        self.rows = self.table.rows(states)
        self.greedy = solution.policy.scores(states).argmax(axis=1)
        self.tolerance = NOISE * float(np.median(stakes(solution, states)))
        self.original = self._forecast(self.greedy)

    def _forecast(self, actions: Ints) -> tuple[Floats, Floats, Floats]:
        solution = self.solution
        assert solution.edges is not None
        everywhere = np.zeros(self.table.count, np.int64)
        everywhere[self.rows] = actions
        result = forecast(solution.edges, solution.gamma, everywhere, HORIZON)
        return result.values[self.rows], result.steps[self.rows], result.ended[self.rows]

    def check(self, actions: Ints) -> tuple[RolloutCheck, Array]:
        """The verdict, and flags for the states to blame: those from which a deviation does harm."""
        (values, steps, ended), (old_values, old_steps, old_ended) = self._forecast(actions), self.original
        poorer = values < old_values - self.tolerance - 1e-9 * np.abs(old_values)
        lost = ended < old_ended - 0.5
        # Discounting hides a wasted step far from the goal, so count steps too.
        slower = (old_ended > 0.5) & (steps > old_steps + 0.5) & (values <= old_values)
        harmed, deviates = lost | poorer | slower, actions != self.greedy
        counts = len(actions), int(lost.sum()), int((harmed & ~lost).sum())
        check = RolloutCheck("learnt model", *counts, float(values.mean()), float(old_values.mean()))
        # Harm can also add up from deviations further on, each too small to count.
        return check, harmed & deviates if (harmed & deviates).any() else deviates & harmed.any()


def distil_table(
    solution: Solution, features: Callable[[Floats], Floats], fit: Fit, wrap: Wrap, limit: int | None
) -> AbstractPolicy:
    """Fit, withdraw the ties that did harm, and fit again. What harm is left gets exact exceptions."""
    states = solution.states
    judge, points, accepted = (
        _ModelJudge(solution, states),
        features(states),
        accepted_actions(solution, states),
    )
    tried, everyone = tried_actions(solution, states), np.arange(len(states))
    fitted = some_indices(len(states), MOST_TABLE_STATES)
    prototypes = None
    for _ in range(1 + REFITS):
        examples = Examples(points[fitted], accepted[fitted])
        prototypes = fit(examples, limit, 1.0, prototypes)
        actions = prototypes.act(points)
        false_ties = judge.check(actions)[1] & accepted[everyone, actions]
        if not false_ties.any():
            break
        accepted[false_ties] = np.eye(accepted.shape[1], dtype=bool)[judge.greedy[false_ties]]
    assert prototypes is not None
    mended = np.where(tried[everyone, actions], actions, judge.greedy)
    while (verdict := judge.check(mended))[1].any():
        mended = np.where(verdict[1], judge.greedy, mended)
    return replace(
        wrap(states[fitted], examples, prototypes),
        fidelity=float(accepted_actions(solution, states)[everyone, actions].mean()),
        exceptions={tuple(states[x].tolist()): int(mended[x]) for x in np.flatnonzero(mended != actions)},
        check=verdict[0],
    )


class _EnvJudge:
    """Compares policies with the original on the env, from the same seeds."""

    def __init__(self, env: gym.Env[Any, Any], original: Decide, seeds: list[int]) -> None:
        self.env, self.limit = reader_of(env), min(time_limit(env) or HORIZON, DEFAULT_EPISODE_LIMIT)
        self.original: dict[int, Episode] = {}
        for seed in seeds:
            if sum(episode["steps"] for episode in self.original.values()) < STEPS_FOR_ONE_CHECK:
                self.original[seed] = play(self.env, original, self.limit, seed)

    def check(self, policy: Decide) -> tuple[RolloutCheck, list[Episode]]:
        before = list(self.original.values())
        after = [play(self.env, policy, self.limit, seed) for seed in self.original]
        old, new = (np.array([episode["return"] for episode in episodes]) for episodes in (before, after))
        poorer = new < old - 1e-9 * np.abs(old)
        lost = poorer & [
            _outcome(first) != _outcome(second) for first, second in zip(before, after, strict=True)
        ]
        counts = len(after), int(lost.sum()), int((poorer & ~lost).sum())
        return RolloutCheck("env", *counts, float(new.mean()), float(old.mean())), after


def _outcome(episode: Episode) -> bool:
    success = reported_success(episode)
    return episode.terminated if success is None else success


def has_real_actions(solution: Solution) -> bool:
    return solution.policy.kind == NETWORK and not solution.policy.actions.finite


def distil_by_return(
    solution: Solution,
    features: Callable[[Floats], Floats],
    fit: Fit,
    wrap: Wrap,
    limit: int | None,
    env: gym.Env[Any, Any] | None,
    seeds: list[int],
) -> AbstractPolicy:
    """Tiles and networks give noisy labels, which perfect fidelity would only copy. Take the first size that
    earns what the original does, learning also from the states to which each attempt strays (as in DAgger;
    Ross, Gordon and Bagnell, 2011). Two thirds of the `seeds` choose it, and the rest give the verdict.
    """
    states, observations = acted_states(solution, MOST_TILE_STATES), solution.policy.features.observations

    def real_attempt(size: int, goal: float, start: Prototypes | None) -> AbstractPolicy:
        actions, vectors = solution.policy.actions, solution.policy.act(states)
        examples = RealExamples(features(states), vectors, max(2, size // PROTOTYPES_AN_ACTION), actions)
        policy = wrap(states, examples, examples.realised(fit(examples, size, goal, start)))
        return replace(policy, fidelity=float(alike(actions, policy.act(states), vectors).mean()))

    def listed_attempt(size: int, goal: float, start: Prototypes | None) -> AbstractPolicy:
        weights = stakes(solution, states)
        weights = np.minimum(weights, np.quantile(weights, 0.9)) + (weights.mean() / 10 or 1.0)
        points, accepted = features(states), accepted_actions(solution, states)
        examples = Examples(points, accepted, weights)
        prototypes = fit(examples, size, goal, start)
        fidelity = float(accepted[np.arange(len(states)), prototypes.act(points)].mean())
        return replace(wrap(states, examples, prototypes), fidelity=fidelity)

    def visited(episodes: list[Episode]) -> Floats:
        seen = [observation for episode in episodes for observation in episode.observations[:-1]]
        return observations.flatten(seen[:: 1 + 4 * len(seen) // MOST_TILE_STATES])

    largest, attempt = limit or SIZES[-1], real_attempt if has_real_actions(solution) else listed_attempt
    if env is None or not seeds:
        policy = attempt(largest, UNCHECKED_FIDELITY, None)
        return replace(policy, notes=[*policy.notes, "It was not checked by rollout, which needs an env."])
    judge = _EnvJudge(env, solution.policy, seeds[len(seeds) // 3 :])
    states = np.vstack([states, visited(list(judge.original.values()))])
    attempts: list[tuple[RolloutCheck, AbstractPolicy]] = []
    for size in [*(size for size in SIZES if size < largest), largest]:
        policy = attempt(size, TILE_FIDELITY, attempts[-1][1].codebook if attempts else None)
        check, episodes = judge.check(policy)
        attempts.append((check, policy))
        if _keeps_up(check):
            break
        states = np.vstack([states, visited(episodes)])
    policy = max(attempts, key=lambda pair: (-pair[0].lost, pair[0].mean_return))[1]
    check = _EnvJudge(env, solution.policy, seeds[: len(seeds) // 3]).check(policy)[0]
    notes = (
        [] if _keeps_up(check) else ["It does worse than the original. More prototypes or rollouts may help."]
    )
    return replace(policy, check=check, notes=[*policy.notes, *notes])


def _keeps_up(check: RolloutCheck) -> bool:
    slack = RETURN_SLACK * abs(check.original_return)
    return not check.lost and check.mean_return >= check.original_return - slack
