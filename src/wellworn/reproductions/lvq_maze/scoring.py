"""The camera maze behind an env or a stored task, whose shortest paths give exact scores."""

import ast
from typing import Any

import gymnasium as gym

from wellworn.library import Task
from wellworn.tasks.maze import Maze
from wellworn.tasks.maze.states import state_numbers

MAZE_ID = "wellworn/CameraMaze-v0"


def maze_env(which: int | str) -> gym.Env[Any, Any]:
    """A random layout by its number, or a named one by its letter."""
    if isinstance(which, str):
        return gym.make(MAZE_ID, layout=which)
    return gym.make(MAZE_ID, task=which)


def maze_of(env: Any) -> Maze:
    return env.unwrapped.maze


def rebuilt_maze(task: Task) -> gym.Env[Any, Any] | None:
    """The task's env, if it was our maze and shows what the task saw. A library's text never picks code."""
    parameters = task.about.get("parameters")
    if task.about.get("env") != MAZE_ID or not isinstance(parameters, dict):
        return None
    letter, number = (_literal(parameters.get(name)) for name in ("layout", "task"))
    if letter in tuple("ABCabc"):
        env = maze_env(letter)
    else:
        env = maze_env(number if type(number) is int and number >= 0 else 0)
    return env if (state_numbers(maze_of(env), task.solution.states) >= 0).all() else None


def _literal(stored: Any) -> Any:
    """A library keeps a parameter as it would be typed in Python, such as 7 or np.int64(7)."""
    try:
        node = ast.parse(str(stored)[:200], mode="eval").body
        return ast.literal_eval(node.args[0] if isinstance(node, ast.Call) and node.args else node)
    except (ValueError, SyntaxError, TypeError):
        return None
