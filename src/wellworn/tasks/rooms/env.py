"""The Gymnasium face of the rooms."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from gymnasium import spaces

from wellworn.arrays import Array
from wellworn.compiled import CompiledEnv
from wellworn.errors import WellwornError, unknown
from wellworn.tasks.rooms import motion
from wellworn.tasks.rooms.instance import DIRECTIONS, draw_instance
from wellworn.tasks.rooms.layout import STOCK_MAP, Cell, parse_map, read_map

FLOOR, WALL, OPEN_DOOR, SHUT_DOOR = (245, 243, 238), (50, 54, 62), (232, 208, 160), (140, 86, 44)
GOAL, AGENT = (0, 158, 115), (0, 114, 178)
PICTURE_SIDE = 400


class RoomsEnv(CompiledEnv):
    """Walk through rooms to a goal that the observation does not show.

    ## Observations and actions
    The agent's (row, column). Actions 0 to 3 move up, right, down and left; walls and the map's edge block.

    ## Rewards and endings
    -1 a step, but +10 for the step that reaches the goal, which ends the episode with `is_success`.
    Each episode starts in a random free cell, unless a start is given.

    ## Arguments
    - `task`, `vary`: with `"goal"` the task number moves the goal. With `"dynamics"` the goal stays in the
      last floor cell, and the number draws slip, wind and which doors are shut; no room is cut off.
    - `map` or `map_file`: up to 1000 × 1000 cells of `#` wall, `.` floor and `D` door, with an optional
      `S` and `G`, which fix the start and the goal. Door cells that touch are one door.
    - `goal`, `start`: a (row, column), in place of the map's or the task's.
    - `doors`: True (open) or False for each door, in reading order.
    - `wind`, `wind_direction`: the chance that a gust moves the agent that way, whatever its action.
    - `slip`: the chance that, without a gust, it moves at a right angle to its action.
    - `portable`: whether it offers `surroundings` as features, by which maps of any size share a library.

    ## Attributes
    The settings as drawn (`goal`, `doors`, `slip`, `wind`, `wind_direction`), the boolean grid `walls` with
    shut doors included, and the cells of open `doorways` and possible `starts`, both n × 2.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012
    feature_names, action_names = ("row", "column"), DIRECTIONS

    def __init__(
        self,
        task: int = 0,
        vary: str = "goal",
        *,
        map: str | None = None,
        map_file: str | PathLike[str] | None = None,
        goal: Cell | None = None,
        start: Cell | None = None,
        doors: Sequence[bool] | None = None,
        slip: float | None = None,
        wind: float | None = None,
        wind_direction: str | None = None,
        portable: bool = False,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise unknown("render_mode", render_mode, self.metadata["render_modes"])
        if map is not None and map_file is not None:
            raise WellwornError(f"Both map= and map_file={map_file!r} were given. Give one of them.")
        self.render_mode = render_mode
        self.layout = parse_map(STOCK_MAP if map is None else map) if map_file is None else read_map(map_file)
        self._instance = drawn = draw_instance(
            self.layout,
            task,
            vary,
            goal=goal,
            start=start,
            doors=doors,
            slip=slip,
            wind=wind,
            wind_direction=wind_direction,
        )
        self.walls, self.doors, self.goal, self.starts = drawn.walls, drawn.doors, drawn.goal, drawn.starts
        self.slip, self.wind, self.wind_direction = drawn.slip, drawn.wind, drawn.wind_direction
        self.doorways = np.argwhere(self.layout.doorways & ~self.walls)
        self.portable_features = self.surroundings if portable else None
        self._fenced = np.pad(self.walls, 1, constant_values=True)
        super().__init__(
            spaces.MultiDiscrete(list(self.walls.shape)),
            spaces.Discrete(4),
            motion.reset,
            motion.step,
            motion.pack(drawn),
        )

    def surroundings(self, observation: Array) -> dict[str, Array]:
        """The walls in the 3 × 3 cells around the agent, and the signs of the way to the goal."""
        row, column = observation
        walls = self._fenced[row : row + 3, column : column + 3]
        return {"walls": walls, "goal": np.sign(np.subtract(self.goal, observation))}

    def transition_model(self) -> motion.TransitionModel:
        """The exact dynamics, for value iteration. No learner reads them."""
        return motion.transition_model(self._instance)

    def render(self) -> Array | None:
        if self.render_mode is None:
            return None
        palette = np.array([FLOOR, WALL, OPEN_DOOR, SHUT_DOOR], np.uint8)
        picture = palette[self.walls + 2 * self.layout.doorways]
        picture[self.goal] = GOAL
        picture[int(self.world[motion.ROW]), int(self.world[motion.COLUMN])] = AGENT
        zoom = max(1, PICTURE_SIDE // max(self.walls.shape))
        return picture.repeat(zoom, axis=0).repeat(zoom, axis=1)
