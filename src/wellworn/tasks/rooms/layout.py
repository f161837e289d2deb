"""Maps typed as text: `#` wall, `.` floor, `D` door, and at most one `S` (start) and `G` (goal)."""

import re
from dataclasses import dataclass
from os import PathLike

import numpy as np

from wellworn.arrays import Array
from wellworn.errors import WellwornError

Cell = tuple[int, int]

MAX_SIDE = 1000
MAX_CHARACTERS = 4 * MAX_SIDE**2  # leaves room for indentation and blank lines

STOCK_MAP = """
#########################
#.......#........#......#
#.......#........#......#
#.......D........#......#
#.......#........D......#
#.......#........#......#
#.......#........#......#
#.......#........#......#
####D####........#......#
#.......#........#......#
#.......#........#......#
#.......#........####D###
#.......D........#......#
#.......#........#......#
#.......#........#......#
#.......######D###......#
#.......#........#......#
###D#####........#......#
#.......#........#......#
#.......#........D......#
#.......#........#......#
#.......D........#......#
#.......#........#......#
#.......#........#......#
#########################
"""


@dataclass(frozen=True)
class Layout:
    """What a map says. Both grids are boolean, rows × columns."""

    walls: Array
    doorways: Array
    start: Cell | None
    goal: Cell | None
    source: str
    line_numbers: tuple[int, ...]

    def describe(self, cell: Cell) -> str:
        """A cell, and where to find it in the text."""
        return f"{cell} (line {self.line_numbers[cell[0]]} of {self.source})"


def read_map(path: str | PathLike[str]) -> Layout:
    if not isinstance(path, str | PathLike):
        raise WellwornError(f"map_file={path!r} is not usable: give the path of a text file.")
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise WellwornError(f"Cannot read the map {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise WellwornError(f"Line {line} of {path} is not UTF-8 text. Save the file as UTF-8.") from error
    return parse_map(text, str(path))


def parse_map(text: str, source: str = "the map") -> Layout:
    """Letter case, blank lines and the space around a row do not matter."""
    if not isinstance(text, str):
        raise WellwornError(
            f"A map is text, not {type(text).__name__}. Join its rows with newlines, or use map_file=."
        )
    rows = _checked_rows(text, source)
    grid = np.frombuffer("".join(rows.values()).upper().encode(), "S1").reshape(len(rows), -1)
    line_numbers = tuple(rows)

    def marker(symbol: str) -> Cell | None:
        found = np.argwhere(grid == symbol.encode())
        if len(found) > 1:
            first, second = (line_numbers[row] for row in found[:2, 0])
            raise WellwornError(
                f"Line {second} of {source} has a second {symbol}; the first is on line {first}. Keep one."
            )
        return (int(found[0, 0]), int(found[0, 1])) if len(found) else None

    return Layout(grid == b"#", grid == b"D", marker("S"), marker("G"), source, line_numbers)


def _checked_rows(text: str, source: str) -> dict[int, str]:
    """The rows by line number, all of one width and of known symbols."""
    limit = f"A map may have up to {MAX_SIDE} rows of {MAX_SIDE} cells: make it smaller."
    if len(text) > MAX_CHARACTERS:
        raise WellwornError(f"There are over {MAX_CHARACTERS:,} characters in {source}. {limit}")
    rows: dict[int, str] = {}
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        row = line.strip()
        if not row:
            continue
        where = f"Line {number} of {source}"
        if stranger := re.search("[^#.DSGdsg]", row):
            raise WellwornError(
                f"{where} has {stranger[0]!r} at column {line.index(row) + stranger.end()}. "
                "Use # for a wall, . for floor, D for a door, S for the start and G for the goal."
            )
        if len(rows) == MAX_SIDE or len(row) > MAX_SIDE:
            raise WellwornError(f"{where} goes past the size limit. {limit}")
        rows[number] = row
        first = next(iter(rows))
        if len(row) != len(rows[first]):
            raise WellwornError(
                f"{where} has {len(row)} cells, but line {first} has {len(rows[first])}. "
                "Make all rows the same length."
            )
    if not rows:
        raise WellwornError(f"There are no rows in {source}. Type one line for each, such as #S..G#.")
    return rows
