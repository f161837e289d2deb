"""How the agent moves: compiled for speed, and as a table for exact solvers."""

from typing import NamedTuple

import numpy as np

from wellworn import rng
from wellworn.arrays import Array, Floats, Ints
from wellworn.compiled import SUCCESS, TERMINATED
from wellworn.kernels.jit import kernel
from wellworn.tasks.rooms.instance import DIRECTIONS, Instance

MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])  # (row, column), in the order of DIRECTIONS
STEP_REWARD, GOAL_REWARD = -1.0, 10.0

# The world array: these slots; for each cell, the (row, column) that each of its four moves leads to; then
# the starts, also as (row, column). So the next observation is one look-up away from the action.
ROW, COLUMN, GOAL_ROW, GOAL_COLUMN, ROW_STRIDE, WIND_DIRECTION, FIRST_START, START_COUNT = range(8)
GUST_BELOW, LEFT_SLIP_BELOW, RIGHT_SLIP_BELOW = 8, 9, 10  # thresholds for one uniform draw
CELLS, CELL_STRIDE = 11, 8


def _destinations(walls: Array) -> Ints:
    """States × directions: the neighbour, or the state itself where a wall or the map's edge blocks."""
    states = np.arange(walls.size).reshape(walls.shape)
    free = np.pad(np.where(walls, -1, states), 1, constant_values=-1)
    beside = np.stack([np.roll(free, -move, axis=(0, 1))[1:-1, 1:-1].ravel() for move in MOVES], axis=1)
    return np.where(beside < 0, states.reshape(-1, 1), beside)


def pack(instance: Instance) -> Floats:
    columns = instance.walls.shape[1]
    cells = np.stack(np.divmod(_destinations(instance.walls), columns), axis=2)
    world = np.concatenate([np.zeros(CELLS), cells.ravel(), instance.starts.ravel()])
    slip = (1 - instance.wind) * instance.slip
    world[ROW : GOAL_COLUMN + 1] = *instance.starts[0], *instance.goal
    world[ROW_STRIDE] = CELL_STRIDE * columns
    world[WIND_DIRECTION] = DIRECTIONS.index(instance.wind_direction)
    world[FIRST_START], world[START_COUNT] = CELLS + cells.size, len(instance.starts)
    world[GUST_BELOW : RIGHT_SLIP_BELOW + 1] = instance.wind + np.array([0, slip / 2, slip])
    return world


@kernel
def reset(world: Floats, random: Array, out: Floats) -> None:
    start = int(world[FIRST_START]) + 2 * rng.below(random, int(world[START_COUNT]))
    world[ROW] = out[0] = world[start]
    world[COLUMN] = out[1] = world[start + 1]


@kernel
def step(world: Floats, random: Array, action: int, out: Floats) -> tuple[float, int]:
    if world[RIGHT_SLIP_BELOW] > 0.0:
        draw = rng.uniform(random)
        if draw < world[GUST_BELOW]:
            action = int(world[WIND_DIRECTION])
        elif draw < world[RIGHT_SLIP_BELOW]:
            action += 3 if draw < world[LEFT_SLIP_BELOW] else 1
    cell = np.uint32(CELLS + world[ROW] * world[ROW_STRIDE] + world[COLUMN] * CELL_STRIDE)
    move = cell + np.uint32(2 * (action & 3))
    row, column = world[move], world[move + np.uint32(1)]
    world[ROW], world[COLUMN], out[0], out[1] = row, column, row, column
    if (row == world[GOAL_ROW]) & (column == world[GOAL_COLUMN]):
        return GOAL_REWARD, TERMINATED + SUCCESS
    return STEP_REWARD, 0


class TransitionModel(NamedTuple):
    """Each array is states × actions × 4 outcomes, with state = row * columns + column.

    The goal and the walls lead to themselves, terminated and without reward.
    """

    probability: Floats
    next_state: Ints
    reward: Floats
    terminated: Array


def transition_model(instance: Instance) -> TransitionModel:
    walls = instance.walls
    states = np.arange(walls.size)
    goal = np.ravel_multi_index(instance.goal, walls.shape)
    ended = (walls.ravel() | (states == goal))[:, None]
    next_state = np.where(ended, states[:, None], _destinations(walls))
    reward = np.where(ended, 0.0, np.where(next_state == goal, GOAL_REWARD, STEP_REWARD))

    intended = np.eye(4)
    sideways = (np.roll(intended, 1, axis=1) + np.roll(intended, -1, axis=1)) / 2
    calm = (1 - instance.slip) * intended + instance.slip * sideways
    probability = (1 - instance.wind) * calm
    probability[:, DIRECTIONS.index(instance.wind_direction)] += instance.wind
    outcomes = (next_state, reward, ended | (next_state == goal))
    return TransitionModel(
        np.tile(probability, (walls.size, 1, 1)), *(np.repeat(part[:, None], 4, axis=1) for part in outcomes)
    )
