"""The record of a run: a row for every episode, and as many steps as fit a fixed amount of memory."""

import numpy as np

from wellworn.arrays import Floats
from wellworn.compiled import SUCCESS, TERMINATED, TRUNCATED
from wellworn.core.experience import Transitions
from wellworn.kernels.jit import inlined
from wellworn.kernels.structs import Matrix, Struct

FIRST = 8  # beside the flags of `compiled`: the state comes from a reset
ENDED = TERMINATED | TRUNCATED
ACTION, OPTION, REWARD, FLAGS, EPISODE, STATE = range(6)
MAX_ENTRIES, MAX_NUMBERS = 2**16, 2**22


class ReplayBuffer(Struct):
    """An entry holds a state and how it was reached. The first half of `entries` keeps the start of the run,
    when the learner explores widely, and the second half is a ring with the latest steps."""

    entries: Matrix
    position: int
    wrapped: bool
    results: Matrix  # (capacity, 3): each finished episode's steps, return and success
    episodes: int
    steps: int
    episode_steps: int
    episode_return: float

    def __init__(self, width: int) -> None:
        capacity = min(MAX_ENTRIES, MAX_NUMBERS // (STATE + width))
        super().__init__(entries=np.empty((capacity, STATE + width)), results=np.zeros((1024, 3)))

    def make_room(self) -> None:
        """For at least one more episode. Memory that is never written to costs nothing."""
        if self.episodes == len(self.results):
            results = np.empty((8 * self.episodes, 3))
            results[: self.episodes] = self.results
            self.results = results

    def in_order(self) -> Floats:
        if not self.wrapped:
            return self.entries[: self.position]
        half = len(self.entries) // 2
        entries = np.vstack(
            [self.entries[:half], self.entries[self.position :], self.entries[half : self.position]]
        )
        entries[half, FLAGS] = FIRST  # no step leads across the gap
        return entries

    def transitions(self, last: int | None = None) -> Transitions:
        """The steps that are still held, or those among the `last` entries."""
        entries = self.in_order()[None if last is None else -last :]
        arrivals = np.flatnonzero(entries[1:, FLAGS] != FIRST) + 1
        after = entries[arrivals]
        flags = after[:, FLAGS].astype(np.int64)
        return Transitions(
            states=entries[arrivals - 1, STATE:],
            actions=after[:, ACTION].astype(np.int64),
            rewards=after[:, REWARD].copy(),
            next_states=after[:, STATE:].copy(),
            terminated=flags & TERMINATED > 0,
            truncated=flags & TRUNCATED > 0,
            episodes=after[:, EPISODE].astype(np.int64),
            options=after[:, OPTION].astype(np.int64),
        )

    @property
    def latest(self) -> Floats:
        just_wrapped = self.wrapped and self.position == len(self.entries) // 2
        return self.entries[-1 if just_wrapped else self.position - 1]

    @property
    def stepped(self) -> bool:
        """Whether the latest entry comes from a step, and not from a reset."""
        return bool(self.latest[FLAGS] != FIRST)

    @property
    def returns(self) -> Floats:
        return self.results[: self.episodes, 1]


@inlined
def record(buffer: ReplayBuffer, action: int, option: int, reward: float, flags: int, state: Floats) -> None:
    entries, position = buffer.entries, np.uint64(buffer.position)
    entries[position, ACTION], entries[position, OPTION] = action, option
    entries[position, REWARD], entries[position, FLAGS] = reward, flags
    entries[position, EPISODE] = buffer.episodes
    for column in range(entries.shape[1] - STATE):
        entries[position, STATE + column] = state[column]
    buffer.position += 1
    if buffer.position == len(entries):
        buffer.position, buffer.wrapped = len(entries) // 2, True
    if flags & FIRST:
        return
    buffer.steps += 1
    buffer.episode_steps += 1
    buffer.episode_return += reward
    if flags & ENDED:
        buffer.results[buffer.episodes, 0] = buffer.episode_steps
        buffer.results[buffer.episodes, 1] = buffer.episode_return
        buffer.results[buffer.episodes, 2] = flags & SUCCESS > 0
        buffer.episodes += 1
        buffer.episode_steps, buffer.episode_return = 0, 0.0
