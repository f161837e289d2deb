"""The camera maze as a compiled Gymnasium env."""

import gymnasium as gym
import numpy as np

from wellworn import rng
from wellworn.arrays import Array, Floats
from wellworn.compiled import SUCCESS, TERMINATED, CompiledEnv
from wellworn.errors import WellwornError, unknown, whole_number
from wellworn.kernels.jit import inlined, kernel
from wellworn.tasks.maze.layouts import named_layout, random_layout
from wellworn.tasks.maze.states import ACTIONS, FEATURES, Maze

# The world is the state, the number of starts, then for each state its observation and successors.
_STATE, _STARTS, _TABLE = range(3)
_SIGNALS = len(FEATURES)
_ROW = _SIGNALS + len(ACTIONS)


@inlined
def _enter(world: Floats, state: int, out: Floats) -> None:
    world[_STATE] = state
    for signal in range(_SIGNALS):
        out[signal] = world[_TABLE + state * _ROW + signal]


@kernel
def _reset(world: Floats, random: Array, out: Floats) -> None:
    _enter(world, rng.below(random, int(world[_STARTS])), out)


@kernel
def _step(world: Floats, random: Array, action: int, out: Floats) -> tuple[float, int]:
    state = int(world[_TABLE + int(world[_STATE]) * _ROW + _SIGNALS + action])
    _enter(world, state, out)
    return -1.0, TERMINATED + SUCCESS if state >= world[_STARTS] else 0


class CameraMazeEnv(CompiledEnv):
    """Walk to the red goal in a 9 × 9 room with coloured walls, around water and black boxes.

    Arguments: `task`, any whole number, picks a solvable random layout; or `layout` is "A", "B" or "C".
    Observations: a camera image of 3 rows × 4 columns × RGB in [0, 1]; the goal's distance as a share of
        the room's diagonal; its direction in half turns, positive to the right.
    Actions: forward, turn left, turn right. Walking into an obstacle costs a step and changes nothing.
    Rewards: -1 a step.
    Episodes: start in a random state and succeed on the goal. `gym.make` cuts them at 500 steps.
    Rendering: "rgb_array" shows the camera's view beside the plan.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    feature_names, action_names = FEATURES, ACTIONS

    def __init__(
        self, task: int | None = None, layout: str | None = None, render_mode: str | None = None
    ) -> None:
        if task is not None and layout is not None:
            raise WellwornError(f"task={task!r} and layout={layout!r} each pick a maze. Give only one.")
        if render_mode not in (None, "rgb_array"):
            raise unknown("render mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        task = 0 if task is None else whole_number("task", task)
        self.maze = maze = Maze(random_layout(task) if layout is None else named_layout(layout))
        stay_on_goal = np.arange(maze.starts, maze.starts + 4)[:, None].repeat(len(ACTIONS), axis=1)
        table = np.hstack([maze.all_observations, np.vstack([maze.successors, stay_on_goal])])
        low = np.append(np.zeros(_SIGNALS - 1), -1).astype(np.float32)
        super().__init__(
            gym.spaces.Box(low, np.ones_like(low)),
            gym.spaces.Discrete(len(ACTIONS)),
            _reset,
            _step,
            np.append([0, maze.starts], table),
        )

    @property
    def state(self) -> int:
        """The current state's row in the arrays of `maze`."""
        return int(self.world[_STATE])

    def render(self) -> Array | None:
        if self.render_mode is None:
            return None
        plan = self.maze.plan(self.state, cell=24)
        return np.hstack([self.maze.view(self.state, width=len(plan) * 4 // 3), plan])
