"""One compiled env for every MDP. It also counts regret, where the learner cannot see it."""

import gymnasium as gym
import numba
import numpy as np

import wellworn as ww
from wellworn import rng
from wellworn.compiled import SUCCESS, TERMINATED, TRUNCATED

# The world array holds these slots, and then the blocks at which the last five point.
STATE, TIME, REGRET, STEPS, EPISODES, FIRST_SUCCESS = range(6)
STATES, ACTIONS, BRANCHES, WIDTH, LIMIT, GAP_TABLES, ROOM = range(6, 13)
STARTS, SIGHTS, OUTCOMES, GAPS, RECORDS, SLOTS = range(13, 19)
CUMULATIVE, NEXT_STATE, REWARD, NOISE, FLAGS, OUTCOME_SIZE = range(6)


@numba.njit(inline="always")
def _enter(world, state, out):
    world[STATE], width = state, int(world[WIDTH])
    sight = int(world[SIGHTS]) + state * width
    for index in range(width):
        out[index] = world[sight + index]


@numba.njit
def _reset(world, random, out):
    world[TIME] = world[REGRET] = 0.0
    draw, first, state = rng.uniform(random), int(world[STARTS]), 0
    while draw >= world[first + state]:
        state += 1
    _enter(world, state, out)


@numba.njit
def _step(world, random, action, out):
    pair = int(world[STATE] * world[ACTIONS]) + action
    if world[GAP_TABLES]:
        table = max(min(world[LIMIT] - world[TIME], world[GAP_TABLES]) - 1, 0.0)
        world[REGRET] += world[int(world[GAPS] + table * world[STATES] * world[ACTIONS]) + pair]
    draw, outcome = rng.uniform(random), int(world[OUTCOMES] + pair * world[BRANCHES] * OUTCOME_SIZE)
    while draw >= world[outcome + CUMULATIVE]:
        outcome += OUTCOME_SIZE
    _enter(world, int(world[outcome + NEXT_STATE]), out)
    reward, flags = world[outcome + REWARD], int(world[outcome + FLAGS])
    if world[outcome + NOISE]:
        reward += world[outcome + NOISE] * rng.normal(random)
    world[TIME] += 1
    world[STEPS] += 1
    if flags & SUCCESS and not world[FIRST_SUCCESS]:
        world[FIRST_SUCCESS] = world[STEPS]
    if world[TIME] >= world[LIMIT]:
        flags |= TRUNCATED
    if flags and world[EPISODES] < world[ROOM]:
        record = int(world[RECORDS] + 2 * world[EPISODES])
        world[record], world[record + 1] = world[REGRET], world[STEPS]
        world[EPISODES] += 1
    return reward, flags


def _cumulative(chances):
    """The last total is exactly 1, so every search ends."""
    totals = np.cumsum(chances, axis=-1)
    return totals / totals[..., -1:]


class Simulator(ww.CompiledEnv):
    """With `gaps`, it keeps the regret of its first `room` episodes."""

    def __init__(self, mdp, gaps=(), room=0):
        sights = np.indices(mdp.shape).reshape(len(mdp.shape), -1).T
        if masked := mdp.allowed is not None:
            sights = np.hstack([sights, mdp.allowed])
        flags = mdp.terminated * (TERMINATED + SUCCESS * (mdp.reward > 0))
        outcomes = np.stack([_cumulative(mdp.probability), mdp.next_state, mdp.reward, mdp.noise, flags], 3)
        blocks = [np.ravel(x) for x in (_cumulative(mdp.start), sights, outcomes, gaps, np.zeros(2 * room))]
        slots = np.zeros(SLOTS)
        slots[STATES:STARTS] = *mdp.probability.shape, sights.shape[1], mdp.limit, len(gaps), room
        slots[STARTS:] = np.cumsum([SLOTS, *map(len, blocks[:-1])])
        spaces = gym.spaces
        super().__init__(
            spaces.MultiDiscrete(mdp.shape) if len(mdp.shape) > 1 else spaces.Discrete(mdp.states),
            spaces.Discrete(mdp.actions),
            _reset,
            _step,
            np.concatenate([slots, *blocks]),
            masked=masked,
            reports_success=mdp.reports_success,
        )

    @property
    def records(self):
        """Each finished episode's regret, and the steps taken in all by its end."""
        return self.world[int(self.world[RECORDS]) :][: 2 * int(self.world[EPISODES])].reshape(-1, 2).T.copy()

    @property
    def first_success(self):
        """The step that first ended an episode with a positive reward, or 0."""
        return int(self.world[FIRST_SUCCESS])


def simulate(mdp, gaps=(), room=0):
    # The wrapper is how a learner comes to know the limit.
    return gym.wrappers.TimeLimit(Simulator(mdp, gaps, room), mdp.limit)


def as_function(mdp, actions):
    """From an action for each state to a function of the observation."""
    return lambda observation: int(actions[np.ravel_multi_index(np.atleast_1d(observation), mdp.shape)])


def as_actions(mdp, policy):
    """What a run's policy does in each state."""
    observations = map(np.array, np.ndindex(*mdp.shape)) if len(mdp.shape) > 1 else range(mdp.states)
    infos = ({} if mdp.allowed is None else {"action_mask": row.astype(np.int8)} for row in mdp.mask)
    return np.array([policy(*seen) for seen in zip(observations, infos, strict=True)])
