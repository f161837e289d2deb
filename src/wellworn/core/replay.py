"""The present step, and the replay buffer: a row for every episode, and the steps that fit a fixed memory."""

import math
from dataclasses import dataclass

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.compiled import SUCCESS, TERMINATED, TRUNCATED
from wellworn.core.experience import ABANDONED, PRIMITIVE, Columns, Transitions, episode_table
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import FixedBool, FixedInt, FlagMatrix, Flags, Matrix, Struct, Vector
from wellworn.spaces.actions import Actions
from wellworn.spaces.flat import Observations

FIRST = 8  # beside the flags of `compiled`: the state comes from a reset
ENDED = TERMINATED | TRUNCATED
DUE, REFUSED = 16, 32  # what `record` adds: it is time for a review; the step is bad and was not recorded
NEVER = 2**62
OPTION, REWARD, FLAGS, EPISODE, ACTION = range(5)  # an entry's columns; the state follows the action
MAX_ENTRIES, MAX_NUMBERS = 2**16, 2**22
REWARD_BINS = 512


class TimeStep(Struct):
    """What the env has just shown. One object is filled again at every step, so copy what you keep."""

    numbers: Vector  # the state, and then a 0 or 1 for each listed action
    width: FixedInt
    masked: FixedBool  # whether any mask has been given
    reward: float
    flags: int
    action: Vector  # the numbers of the action that led here
    option: int  # the one that chose that action, or PRIMITIVE

    def __init__(self, observations: Observations, actions: Actions) -> None:
        numbers = np.ones(observations.width + (actions.n if actions.listed else 0))
        super().__init__(numbers=numbers, width=observations.width, option=PRIMITIVE)
        self.action, self.observations = np.zeros(actions.width), observations

    @property
    def state(self) -> Floats:
        """The observation as a flat vector."""
        return self.numbers[: self.width]

    @property
    def observation(self) -> object:
        return self.observations.restore(self.state)

    @property
    def allowed(self) -> Array:
        return self.numbers[self.width :] != 0

    @property
    def first(self) -> bool:
        """Whether this state comes from a reset, so that there is no reward yet."""
        return self.flags == FIRST

    @property
    def terminated(self) -> bool:
        return self.flags & TERMINATED > 0

    @property
    def last(self) -> bool:
        """Whether the episode is over, so that no action is needed."""
        return self.flags & ENDED > 0


@dataclass(frozen=True, eq=False)
class History(Columns):
    """Time steps in a row. The first, and any that follows a reset or a gap, has the flag FIRST."""

    states: Floats
    allowed: Array  # (n, listed actions), or (n, 0) without masks
    actions: Array  # the codes of those that led here
    rewards: Floats
    flags: Ints
    episodes: Ints
    options: Ints

    @property
    def arrivals(self) -> Ints:
        return np.flatnonzero(self.flags != FIRST)

    def transitions(self) -> Transitions:
        after = self[self.arrivals]
        return Transitions(
            self.states[self.arrivals - 1],
            after.actions,
            after.rewards,
            after.states,
            after.flags & TERMINATED > 0,
            after.flags & TRUNCATED > 0,
            after.episodes,
            after.options,
        )


class ReplayBuffer(Struct):
    """The first half of `entries` keeps the start of the run, when the learner explores widely, and the
    second half is a ring with the latest steps."""

    step: TimeStep
    lowest: Vector  # a state is refused outside this range
    highest: Vector
    discrete: Flags
    entries: Matrix
    masks: FlagMatrix
    position: int
    recorded: int  # entries so far, whether still held or not

    results: Matrix  # (capacity, 3): each finished episode's steps, return and success
    episodes: int
    steps: int
    episode_steps: int
    episode_return: float
    episode_flags: int
    episode_limit: FixedInt
    reward_sums: Vector  # of 2 ** bin_bits steps each: a curve that needs no episodes
    bin_bits: int
    bin_end: int
    bin_sum: float  # the present bin's rewards, less `episode_return`, which saves a sum at each step
    least_reward: float  # or 0, if that is less
    most_reward: float

    due_step: FixedInt
    due_episode: FixedInt

    def __init__(self, observations: Observations, actions: Actions, episode_limit: int = NEVER) -> None:
        step, largest = TimeStep(observations, actions), np.finfo(float).max
        columns = ACTION + actions.width + observations.width
        capacity = min(MAX_ENTRIES, MAX_NUMBERS // (columns + actions.finite * len(step.allowed) // 8))
        super().__init__(step=step, episode_limit=episode_limit, due_step=NEVER, due_episode=NEVER)
        self.actions, self.discrete = actions, observations.discrete
        self.lowest = np.where(observations.discrete, observations.low, -largest)
        self.highest = np.where(observations.discrete, observations.high, largest)
        self.entries, self.masks = np.empty((capacity, columns)), np.ones((capacity, 0))
        self.results, self.reward_sums = np.zeros((1024, 3)), np.zeros(REWARD_BINS)

    def expect_masks(self) -> None:
        self.step.masked, self.masks = True, np.ones((len(self.entries), self.actions.n), bool)

    def make_room(self, more: int = 1) -> None:
        """For more episodes. Memory that is never written to costs nothing."""
        if self.episodes + more > len(self.results):
            results = np.empty((8 * (self.episodes + more), 3))
            results[: self.episodes] = self.results[: self.episodes]
            self.results = results

    def go_on_from(self, episodes: Array, steps: int) -> None:
        """Count from the end of an earlier run."""
        self.make_room(len(episodes) + 1)
        self.episodes, self.steps = len(episodes), steps
        for column, name in enumerate(("steps", "return", "success")):
            self.results[: len(episodes), column] = episodes[name]
        self.bin_bits = (steps // REWARD_BINS).bit_length()
        self.reward_sums[: steps >> self.bin_bits] = np.nan
        self.bin_end = ((steps >> self.bin_bits) + 1) << self.bin_bits
        self.bin_sum = np.nan if steps % 2**self.bin_bits else 0.0

    def abandon_episode(self) -> None:
        """Leave an episode unfinished. Its steps still count, but it gets no row."""
        if self.episode_steps:
            held = self._places(self.episode_steps)
            self.entries[held[self.entries[held, EPISODE] == self.episodes], EPISODE] = ABANDONED
            self.entries[held[-1], FLAGS] = TRUNCATED
        self.bin_sum += self.episode_return
        self.episode_steps, self.episode_return, self.episode_flags = 0, 0.0, 0

    def _places(self, last: int) -> Ints:
        """Where the latest entries lie, as far as they are held."""
        capacity, half = len(self.entries), len(self.entries) // 2
        if self.recorded <= capacity:
            return np.arange(max(self.recorded - last, 0), self.recorded)
        ring = half + (self.position - half + np.arange(-min(last, capacity - half), 0)) % (capacity - half)
        return np.concatenate([np.arange(min(max(self.recorded - last, 0), half), half), ring])

    def history(self, last: int = NEVER) -> History:
        """The `last` time steps, as far as they are held."""
        places, state = self._places(last), ACTION + self.actions.width
        entries = self.entries[places]
        flags, episodes, options = entries[:, [FLAGS, EPISODE, OPTION]].T.astype(np.int64)
        flags[:1] = FIRST
        if self.recorded > len(self.entries):
            flags[places == self.position] = FIRST  # no step leads across the gap
        codes = self.actions.codes(entries[:, ACTION:state].copy())
        rewards = entries[:, REWARD].copy()
        return History(
            entries[:, state:].copy(), self.masks[places], codes, rewards, flags, episodes, options
        )

    def transitions(self, last: int = NEVER) -> Transitions:
        """The steps that are still held, or those among the `last` time steps."""
        return self.history(last).transitions()

    @property
    def returns(self) -> Floats:
        return self.results[: self.episodes, 1]

    def episode_table(self) -> Array:
        return episode_table(*self.results[: self.episodes].T)

    def reward_curve(self) -> tuple[Floats, Floats]:
        """The step at which each whole bin ends, and its mean reward."""
        size = 2**self.bin_bits
        sums = self.reward_sums[: self.steps // size]
        return size * np.arange(1.0, len(sums) + 1), sums / size


@inlined
def _is_sound(buffer: ReplayBuffer, reward: float, flags: int) -> bool:
    step = buffer.step
    for column in range(step.width):
        value = step.numbers[column]
        if not buffer.lowest[column] <= value <= buffer.highest[column]:
            return False
        if buffer.discrete[column] and value != np.floor(value):
            return False
    some = not step.masked or flags & ENDED > 0
    for column in range(step.width, len(step.numbers) * step.masked):
        some |= step.numbers[column] != 0.0
    return some and math.isfinite(reward)


@inlined
def _store(buffer: ReplayBuffer, reward: float, flags: int) -> None:
    step, entries, position = buffer.step, buffer.entries, np.uint64(buffer.position)
    entries[position, OPTION], entries[position, REWARD] = step.option, reward
    entries[position, FLAGS], entries[position, EPISODE] = flags, buffer.episodes
    for column in range(len(step.action)):
        entries[position, np.uint64(ACTION + column)] = step.action[column]
    for column in range(step.width):
        entries[position, np.uint64(ACTION + len(step.action) + column)] = step.numbers[column]
    for action in range(buffer.masks.shape[1]):
        buffer.masks[position, action] = step.numbers[np.uint64(step.width + action)] != 0.0
    buffer.recorded += 1
    buffer.position = len(entries) // 2 if buffer.position + 1 == len(entries) else buffer.position + 1


@kernel
def _close_bin(buffer: ReplayBuffer) -> None:
    sums, full = buffer.reward_sums, buffer.steps >> buffer.bin_bits
    sums[full - 1], buffer.bin_sum = buffer.bin_sum + buffer.episode_return, -buffer.episode_return
    if full == REWARD_BINS:
        for place in range(REWARD_BINS // 2):
            sums[place] = sums[2 * place] + sums[2 * place + 1]
        buffer.bin_bits += 1
    buffer.bin_end = buffer.steps + (1 << buffer.bin_bits)


@inlined
def _count(buffer: ReplayBuffer, reward: float, flags: int) -> None:
    if (reward < buffer.least_reward) | (reward > buffer.most_reward):
        buffer.least_reward, buffer.most_reward = (
            min(buffer.least_reward, reward),
            max(buffer.most_reward, reward),
        )
    buffer.steps += 1
    buffer.episode_steps += 1
    buffer.episode_return += reward
    if buffer.steps >= buffer.bin_end:
        _close_bin(buffer)
    if flags:
        buffer.episode_flags |= flags
    if flags & ENDED:
        buffer.results[buffer.episodes, 0] = buffer.episode_steps
        buffer.results[buffer.episodes, 1] = buffer.episode_return
        buffer.results[buffer.episodes, 2] = buffer.episode_flags & SUCCESS > 0
        buffer.episodes += 1
        buffer.bin_sum += buffer.episode_return
        buffer.episode_steps, buffer.episode_return, buffer.episode_flags = 0, 0.0, 0


@inlined
def record(buffer: ReplayBuffer, reward: float, flags: int) -> int:
    """Complete `buffer.step`, whose numbers are in place, and keep it. Returns its flags, or with DUE."""
    if flags != FIRST and buffer.episode_steps + 1 >= buffer.episode_limit:
        flags |= TRUNCATED
    buffer.step.reward, buffer.step.flags = reward, flags
    if not _is_sound(buffer, reward, flags):
        return REFUSED
    _store(buffer, reward, flags)
    if flags != FIRST:
        _count(buffer, reward, flags)
    return flags | DUE * ((buffer.steps >= buffer.due_step) | (buffer.episodes >= buffer.due_episode))
