"""When a learner departs from its greedy choice: at random, or after a guide."""

import math

import numpy as np

from wellworn.core.replay import ReplayBuffer
from wellworn.core.settings import Tuning
from wellworn.kernels.jit import kernel
from wellworn.kernels.structs import Cube, FixedFloat, FixedInt, Struct

RECENT_EPISODES = 30


class Exploration(Struct):
    epsilon: float
    epsilon_decay: FixedFloat  # the factor for each episode
    least_epsilon: FixedFloat
    chance: float  # of a random choice, in this episode
    random_steps: int  # coming steps on which the choice is random for sure

    stall_epsilon: FixedFloat  # added while returns are far below the best seen
    best_return: float
    recent_return: float
    worst_return: float
    varied_episodes: int  # since two returns first differed

    guides: Cube  # (n, rows, actions): weights whose greedy action may be followed
    guide: FixedInt
    guide_share: FixedFloat  # of the steps that would be random
    follow: float  # the chance to follow the guide at any step: `follow_first`, times `follow_decay` a step
    follow_first: FixedFloat
    follow_decay: FixedFloat

    def __init__(self, tuning: Tuning, actions: int) -> None:
        super().__init__(epsilon=tuning.epsilon, chance=tuning.epsilon, least_epsilon=tuning.least_epsilon)
        self.epsilon_decay, self.guides = math.exp(-tuning.epsilon_decay), np.zeros((0, 0, actions))
        self.best_return, self.worst_return = -math.inf, math.inf


@kernel
def begin_episode(exploration: Exploration, buffer: ReplayBuffer, replaying: bool) -> None:
    exploration.follow, exploration.chance = exploration.follow_first, exploration.epsilon
    if replaying or not buffer.episodes:
        return
    exploration.epsilon = max(exploration.epsilon * exploration.epsilon_decay, exploration.least_epsilon)
    if exploration.stall_epsilon:
        # Where steps are free, a greedy learner can settle into a loop that earns and teaches nothing.
        earned = buffer.results[buffer.episodes - 1, 1]
        exploration.chance += exploration.stall_epsilon * _shortfall(exploration, earned) ** 4


@kernel
def _shortfall(exploration: Exploration, earned: float) -> float:
    """How far the recent returns lie below the best seen: 0 at the best, and 1 at the worst."""
    exploration.best_return = max(exploration.best_return, earned)
    exploration.worst_return = min(exploration.worst_return, earned)
    span = exploration.best_return - exploration.worst_return
    exploration.varied_episodes += span > 0.0
    memory = min(max(exploration.varied_episodes, 1), RECENT_EPISODES)
    exploration.recent_return += (earned - exploration.recent_return) / memory
    if span == 0.0:
        return 1.0 if earned == 0.0 else 0.0
    return (exploration.best_return - exploration.recent_return) / span
