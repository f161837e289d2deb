"""The text that rcssserver reads and writes, in version 18 of its protocol."""

import re
from typing import Any

import numpy as np

from wellworn.arrays import Floats
from wellworn.errors import WellwornError

SHIRTS = (("l", "1"), ("l", "2"), ("r", "1"), ("r", "2"))
_TOKEN = re.compile(r'[()]|"[^"]*"|[^\s()\0]+')


def parse(message: str) -> list[Any]:
    """One S-expression as nested lists of strings."""
    open_lists: list[list[Any]] = [[]]
    for token in _TOKEN.findall(message):
        if token == "(":
            open_lists[-1].append([])
            open_lists.append(open_lists[-1][-1])
        elif token != ")":
            open_lists[-1].append(token)
        elif len(open_lists) > 1:
            open_lists.pop()
        else:
            raise _unreadable(message, "it closes a bracket that is not open")
    match open_lists:
        case [[list(expression)]]:
            return expression
    raise _unreadable(message, "it is not one complete bracket")


def read_fullstate(message: str) -> tuple[int, Floats, Floats]:
    """The cycle's number, the ball (4,) and the players (4, 9), laid out as in `simulate`."""
    found = {}
    parts = parse(message)
    for part in parts:
        match part:
            case [["b"], *motion]:
                found["b", ""] = motion
            case [["p", str(side), str(shirt), *_], x, y, vx, vy, body, *rest]:
                for item in rest:
                    match item:
                        case ["stamina", *condition]:
                            found[side, shirt] = [x, y, vx, vy, body, *condition]
    try:
        cycle = int(parts[1])
        ball = np.array(found["b", ""], float).reshape(4)
        players = np.array([found[shirt] for shirt in SHIRTS], float).reshape(4, 9)
    except (LookupError, TypeError, ValueError) as error:
        raise _unreadable(message, "it lacks the cycle, the ball or one of the four players") from error
    if not (np.isfinite(ball).all() and np.isfinite(players).all()):
        raise _unreadable(message, "a number is not finite")
    return cycle, ball, players


def write(name: str, *numbers: float) -> str:
    return f"({' '.join([name, *(f'{number:.8g}' for number in numbers)])})"


def write_command(name: str, a: float, b: float) -> str:
    """A command as `simulate` takes it. Having none is written as nothing."""
    if not name:
        return ""
    return write(name, a, b) if name == "kick" or (name == "dash" and b) else write(name, a)


def _unreadable(message: str, cause: str) -> WellwornError:
    return WellwornError(
        f"Cannot read the soccer server's message {message[:80]!r}: {cause}. "
        "Check that the port belongs to rcssserver 19."
    )
