"""The LVQ paper's adaptation: prototypes learn a new task from its successes alone, with no values.

The paper's Equations 5 to 8 are lost, so these are reconstructed around the constants in its text:

    (5) the rate α falls linearly from 0.001 to 0 over the episodes
    (6) after an episode, the winner w of each step t moves by α · r(t) · (x(t) − w)
    (7) r(t) = 100 / (T − t + 1) after a success in T steps
    (8) r(t) = −0.05 after a failure

The paper adds a prototype "after several times of trial", and deletes those "not being used". The numbers are
ours: a prototype on which episodes have looped three times gets a rival with another action at that state,
and one is deleted after 1,500 episodes unused.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn import rng
from wellworn.arrays import Array, Floats, Ints
from wellworn.core.experience import EPISODE_COLUMNS, Episode
from wellworn.core.rollouts import check_fit, play, reader_of, reported_success
from wellworn.errors import WellwornError, whole_number
from wellworn.kernels.jit import kernel
from wellworn.papers.lvq.growing import move
from wellworn.policies.abstract import AbstractPolicy
from wellworn.skills.prototypes.nearest import Prototypes, nearest
from wellworn.spaces.actions import Actions
from wellworn.spaces.conventions import allowed_actions
from wellworn.spaces.features import Features

FIRST_RATE, SUCCESS_REWARD, FAILURE_REWARD = 0.001, 100.0, -0.05
TRIALS, UNUSED_LIMIT = 3, 1500
DESCRIBING_STATES = 5000


def rate_at(episode: int, episodes: int) -> float:
    """Equation 5."""
    return FIRST_RATE * max(1 - episode / episodes, 0.0)


@kernel
def move_winners(points: Floats, path: Floats, winners: Ints, success: bool, rate: float) -> None:
    """Equations 6 to 8 for one episode, whose states are the rows of `path`."""
    for step in range(len(path)):
        reward = SUCCESS_REWARD / (len(path) - step) if success else FAILURE_REWARD
        move(points, winners[step], path[step], rate * reward)


@kernel
def propose_addition(path: Floats, taken: Ints, actions: int, random: Array) -> tuple[int, int]:
    """A step of a failed episode and an action that was not taken there.

    The step is drawn from the episode's second half, which a greedy policy spends in its loop.
    """
    step = len(path) - 1 - rng.below(random, (len(path) + 1) // 2)
    return step, (taken[step] + 1 + rng.below(random, actions - 1)) % actions


@dataclass(frozen=True, eq=False)
class Adaptation:
    """The adapted policy, and its episodes as in `Run.episodes`."""

    policy: AbstractPolicy
    episodes: Array


class AdaptiveLVQ:
    """Prototypes that move, grow and shrink after each episode."""

    def __init__(
        self,
        start: Prototypes,
        actions: int,
        unused_limit: int = UNUSED_LIMIT,
        seed: int | None = None,
        trials: int = TRIALS,
    ) -> None:
        self.prototypes = Prototypes(start.points, start.actions, start.relevance)
        self.actions, self.unused_limit, self.random = actions, unused_limit, rng.new_state(seed)
        self.trials, (self.unused, self.failures) = trials, np.zeros((2, len(start)), np.int64)

    def update(self, path: Floats, winners: Ints, success: bool, rate: float) -> None:
        move_winners(self.prototypes.points, path, winners, success, rate)
        self.unused += 1
        self.unused[winners] = 0
        if not success and self.actions > 1:
            step, action = propose_addition(path, self.prototypes.actions[winners], self.actions, self.random)
            self.failures[winners[step]] += 1
            if self.failures[winners[step]] >= self.trials:
                self.failures[winners[step]] = 0
                self._add(path[step], action)
        if not (keep := self.unused < self.unused_limit).all():
            self.prototypes = self.prototypes.select(keep)
            self.unused, self.failures = self.unused[keep], self.failures[keep]

    def _add(self, x: Floats, action: int) -> None:
        # In front, so that it wins the tie with an earlier prototype on the same state.
        old = self.prototypes
        self.prototypes = Prototypes(
            np.column_stack([x, old.points]), np.append(action, old.actions), old.relevance
        )
        self.unused, self.failures = np.append(0, self.unused), np.append(0, self.failures)


def adapt_by_reward(
    start: AbstractPolicy,
    env: gym.Env[Any, Any],
    *,
    episodes: int,
    max_steps: int = 500,
    unused_limit: int = UNUSED_LIMIT,
    trials: int = TRIALS,
    success: Callable[[Episode], bool] | None = None,
    seed: int | None = None,
) -> Adaptation:
    """Adapt the prototypes of `start` to `env` by acting greedily. `start` itself does not change.

    An episode is cut after `max_steps`. `success` judges it; without that, the env's own report does.
    """
    if not isinstance(start, AbstractPolicy):
        raise WellwornError(f"{start!r:.200} is not an abstraction. Pass what ww.abstract returned.")
    features, actions = start.features, start.action_set
    check_fit(features.observations, actions, env)
    episodes, max_steps = whole_number("episodes", episodes, 1), whole_number("max_steps", max_steps, 1)
    seeds = np.random.SeedSequence(None if seed is None else whole_number("seed", seed))
    env_seed, own_seed = seeds.generate_state(2).tolist()
    unused_limit, trials = whole_number("unused_limit", unused_limit, 1), whole_number("trials", trials, 1)
    learner = AdaptiveLVQ(start.codebook, actions.n, unused_limit, own_seed, trials)
    results, seen = np.empty(episodes, EPISODE_COLUMNS), deque(start.states[:0], maxlen=DESCRIBING_STATES)
    reader = reader_of(env)
    for number in range(episodes):
        actor = Player(learner.prototypes, features, actions)
        episode = play(reader, actor, max_steps, None if number else env_seed)
        succeeded = bool((success or _required_success)(episode))
        features.observations.check(states := np.array(actor.states))
        learner.update(*actor.path(), succeeded, rate_at(number, episodes))
        results[number] = episode["steps"], episode["return"], succeeded
        seen.extend(states)
    states = np.unique(seen, axis=0)
    points = np.nan_to_num(features(states))
    policy = AbstractPolicy(features, actions, learner.prototypes, states, points, start.action_names)
    return Adaptation(policy, results)


class Player:
    """Acts by the nearest prototype whose action is allowed, and remembers each state and its winner."""

    def __init__(self, prototypes: Prototypes, features: Features, actions: Actions) -> None:
        self.prototypes, self.features, self.actions = prototypes, features, actions
        self.states: list[Floats] = []
        self.winners: list[int] = []
        self._state, self._distances = np.empty(features.observations.width), np.empty(len(prototypes))

    @cached_property
    def _write(self) -> Callable[[Any], None]:
        return self.features.observations.writer(self._state)

    def path(self) -> tuple[Floats, Ints]:
        """The points and their winners. A state that has no features yet must not drag its winner to NaN."""
        return np.nan_to_num(self.features(np.array(self.states))), np.array(self.winners)

    def __call__(self, observation: Any, info: dict[str, Any]) -> Any:
        self._write(observation)
        return self.choose(self._state, allowed_actions(self.actions, observation, info))

    def choose(self, state: Floats, allowed: Array | None) -> Any:
        points, relevance, labels = self.prototypes.points, self.prototypes.relevance, self.prototypes.actions
        point = self.features(state[None])[0]
        winner = nearest(points, relevance, 0, len(labels), point, self._distances)
        action = labels[winner]
        if allowed is not None:
            winner = int(np.where(allowed[labels], self._distances, np.inf).argmin())
            action = labels[winner] if allowed[labels[winner]] else allowed.argmax()
        self.states.append(state.copy())
        self.winners.append(winner)
        return self.actions[action]


def _required_success(episode: Episode) -> bool:
    success = reported_success(episode)
    if success is None and episode.terminated:
        raise WellwornError(
            'LVQ adaptation learns from successes, but this env gives no info["is_success"]. '
            "Pass success=, a function of the finished episode."
        )
    return bool(success)
