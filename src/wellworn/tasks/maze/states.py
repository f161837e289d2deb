"""Every state of one maze, with what is seen there and where each action leads."""

from functools import cached_property

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.errors import whole_number
from wellworn.tasks.maze.camera import COLOURS, COMPASS, WALL, photograph
from wellworn.tasks.maze.layouts import FLOOR, GOAL

ACTIONS = ("forward", "left", "right")
HEADINGS = ("north", "east", "south", "west")
FEATURES = (
    *(
        f"{row} {column} {channel}"
        for row in ("top", "middle", "bottom")
        for column in ("far-left", "left", "right", "far-right")
        for channel in ("red", "green", "blue")
    ),
    "goal distance",
    "goal direction",
)
_RAYS = 4  # along each side of an observed pixel


class Maze:
    """The states of a floor plan, numbered from 0, as arrays with one row a state.

    `positions` is (row, column), `headings` indexes HEADINGS, `observations` is what the env returns, and
    `successors` is the state after each action. The `starts` states on the floor come first. The last
    four are on the goal and end the episode, so they are in `all_observations` alone.
    """

    def __init__(self, grid: Ints) -> None:
        self.grid = grid
        self.goal = np.argwhere(grid == GOAL)[0]
        cells = np.vstack([np.argwhere(grid == FLOOR), self.goal])
        self._positions, self._headings = cells.repeat(4, axis=0), np.tile(np.arange(4), len(cells))
        self.starts = 4 * (len(cells) - 1)
        self.positions, self.headings = self._positions[: self.starts], self._headings[: self.starts]
        self.successors = self._successors(cells)
        self.all_observations = self._observe()
        self.observations = self.all_observations[: self.starts]

    def _successors(self, cells: Ints) -> Ints:
        first_state = np.full(np.add(self.grid.shape, 2), -1)  # with a border for the walls
        first_state[tuple(cells.T + 1)] = 4 * np.arange(len(cells))
        ahead = first_state[tuple((self.positions + COMPASS[self.headings]).T + 1)]
        states, headings = np.arange(self.starts), self.headings
        forward = np.where(ahead < 0, states, ahead + headings)
        return np.column_stack([forward, *(states - headings + (headings + turn) % 4 for turn in (-1, 1))])

    def _observe(self) -> Array:
        images = np.zeros((len(self._headings), 3, 4, 3))
        photograph(self.grid, self._positions, self._headings, _RAYS, images)
        offset = self.goal - self._positions
        ahead, right = ((offset * COMPASS[(self._headings + turn) % 4]).sum(axis=1) for turn in (0, 1))
        distance = np.hypot(ahead, right) / np.hypot(*self.grid.shape)
        direction = np.arctan2(right, ahead) / np.pi
        return np.column_stack([images.reshape(len(images), -1), distance, direction]).astype(np.float32)

    def _steps(self, successors: Ints) -> Floats:
        """The fewest steps from each state, the goal's four too, given its choice of successors."""
        steps = np.append(np.full(self.starts, np.inf), np.zeros(4))
        while not np.array_equal(updated := 1 + steps[successors].min(axis=1), steps[: self.starts]):
            steps[: self.starts] = updated
        return steps

    @cached_property
    def optimal_steps(self) -> Ints:
        """The length of the shortest path from each start."""
        return self._steps(self.successors)[: self.starts].astype(np.int64)

    @cached_property
    def optimal_actions(self) -> Array:
        """(starts, 3) booleans: whether the action begins a shortest path."""
        return self._steps(self.successors)[self.successors] < self.optimal_steps[:, None]

    def policy_steps(self, actions: Ints) -> Floats:
        """The steps from each start when state s takes `actions[s]`; infinite where that loops."""
        return self._steps(self.successors[np.arange(self.starts), actions][:, None])[: self.starts]

    def view(self, state: int, width: int = 160) -> Array:
        """What the camera sees in a state, as a 4:3 array of RGB bytes."""
        image = np.zeros((1, whole_number("width", width, 4) * 3 // 4, width, 3))
        photograph(self.grid, self._positions[[state]], self._headings[[state]], 2, image)
        return _to_bytes(image[0])

    def plan(self, state: int | None = None, cell: int = 20) -> Array:
        """The maze from above as RGB bytes, with an arrowhead for `state`.

        A cell is `cell` pixels wide, and the walls make a border of one cell.
        """
        kinds = np.pad(self.grid, 1, constant_values=((WALL, WALL + 2), (WALL + 3, WALL + 1)))
        image = COLOURS[kinds].repeat(whole_number("cell", cell, 1), axis=0).repeat(cell, axis=1)
        if state is not None:
            down, across = (np.mgrid[:cell, :cell] + 0.5) / cell
            northward = (abs(across - 0.5) < (down - 0.1) / 2) & (down < 0.85)
            top, left = (self._positions[state] + 1) * cell
            image[top : top + cell, left : left + cell][np.rot90(northward, -self._headings[state])] = 1.0
        return _to_bytes(image)


def _to_bytes(image: Floats) -> Array:
    return np.rint(image * 255).astype(np.uint8)


def state_numbers(maze: Maze, states: Floats) -> Ints:
    """The maze's number for each of these observations, or -1."""
    numbers = {seen.tobytes(): number for number, seen in enumerate(maze.observations)}
    return np.array([numbers.get(state.tobytes(), -1) for state in states.astype(np.float32)], np.int64)
