"""Named columns of a CSV file, as spreadsheets and scripts save it."""

import csv
import io
import math
import re
from os import PathLike
from pathlib import Path

from wellworn.errors import WellwornError

DELIMITERS, HEADER_WITHIN = ",;\t|", 50
_GROUPS = {".": ", '’\xa0\u202f", ",": ". '’\xa0\u202f"}  # what may part thousands, by the decimal mark


class Sheet:
    """Call `read`; `lines` then has each row's line in the file."""

    def __init__(self, path: str | PathLike[str], encoding: str, decimal: str | None) -> None:
        if decimal not in (None, *_GROUPS):
            raise WellwornError(f'decimal={decimal!r} is not usable. Give "." or ",".')
        if not isinstance(path, str | PathLike):
            raise WellwornError(f"{path!r:.100} is not a path. Give the name of a CSV file.")
        self.path, self.decimal = Path(path).expanduser(), decimal
        self.lines: list[int] = []
        self.columns: dict[str, list[str]] = {}
        try:
            self._text = self.path.read_text(encoding)
        except OSError as error:
            raise WellwornError(f"Cannot read {self.path}: {error.strerror}. Check the path.") from None
        except (UnicodeError, LookupError) as error:
            raise WellwornError(
                f'{self.path} cannot be read as {encoding} ({error}). Save it as "CSV UTF-8", or name its '
                "encoding, such as cp1252 or utf-16."
            ) from None

    def read(self, needed: list[str], aliases: dict[str, str]) -> None:
        """The header is the first row that names all the needed columns."""
        self._delimiter, header, start = self._header(needed, aliases)
        self.columns = {name: [] for name in header if name in (*needed, *aliases.values())}
        for name in self.columns:
            if header.count(name) > 1:
                raise WellwornError(f"{self.path}, line {start}: two columns stand for {name!r}. Keep one.")
        for line, row in self._rows(self._delimiter):
            if line <= start or not any(row) or [aliases.get(x.lower(), x.lower()) for x in row] == header:
                continue
            if any(row[len(header) :]):
                raise self.fault(
                    line, "it has more cells than the header. Put quotes around a cell with a comma"
                )
            cells = dict(zip(header, row, strict=False))
            if missing := [name for name in needed if not cells.get(name)]:
                raise self.fault(line, f"it has no {missing[0]}. Fill that in, or remove the row")
            self.lines.append(line)
            for name, column in self.columns.items():
                column.append(cells.get(name, ""))
        if not self.lines:
            raise WellwornError(f"{self.path} has no row below its header. Add one for each episode.")

    def _rows(self, delimiter: str, most: float = math.inf) -> list[tuple[int, list[str]]]:
        reader, rows = csv.reader(io.StringIO(self._text), delimiter=delimiter, skipinitialspace=True), []
        try:
            for row in reader:
                rows.append((reader.line_num, [cell.strip().lstrip("\ufeff") for cell in row]))
                if len(rows) >= most:
                    break
        except csv.Error as error:
            raise self.fault(reader.line_num, f"this is not CSV ({error}). Check its quotes") from None
        return rows

    def _header(self, needed: list[str], aliases: dict[str, str]) -> tuple[str, list[str], int]:
        nearest: list[str] = []
        for delimiter in DELIMITERS:
            for line, row in self._rows(delimiter, HEADER_WITHIN):
                names = [aliases.get(cell.lower(), cell.lower()) for cell in row]
                if len(found := [name for name in needed if name in names]) == len(needed):
                    return delimiter, names, line
                nearest = max(nearest, found, key=len)
        raise WellwornError(
            f"{self.path} has no column called {next(x for x in needed if x not in nearest)!r}. "
            f"Its header must name {', '.join(needed)}."
        )

    def fault(self, line: int, text: str) -> WellwornError:
        return WellwornError(f"{self.path}, line {line}: {text}.")

    def numbers(self, *names: str) -> list[list[float]]:
        """These columns, under the one decimal mark that makes sense of them all."""
        cells = [cell for name in names for cell in self.columns[name]]
        # Only where commas have a role in numbers, or make way for one, can a point part thousands.
        doubtful = self._delimiter == ";" or any("," in cell for cell in cells)
        marks = self.decimal or (".," if doubtful else ".")
        readings = sorted(([_number(x, mark) for x in cells] for mark in marks), key=lambda x: x.count(None))
        count, first, other = len(self.lines), readings[0], readings[-1]
        if None in first:
            at = first.index(None)
            text = (
                f"the {names[at // count]} {cells[at]!r:.50} is not a finite number like the "
                "others. Correct it"
            )
            raise self.fault(self.lines[at % count], text)
        if None not in other and first != other:
            at = next(x for x in range(len(cells)) if first[x] != other[x])
            text = (
                f"{cells[at]!r} may be {first[at]:g} or {other[at]:g}. Name the decimal mark, as "
                'in decimal=","'
            )
            raise self.fault(self.lines[at % count], text)
        return [first[start : start + count] for start in range(0, len(cells), count)]  # type: ignore[misc]


def _number(text: str, decimal: str) -> float | None:
    text, group = text.replace("−", "-"), f"[{_GROUPS[decimal]}]"
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([{decimal}]\d*)?", text):
        text = re.sub(group, "", text)
    if not re.fullmatch(rf"[-+]?(\d+[{decimal}]?\d*|[{decimal}]\d+)([eE][-+]?\d+)?", text):
        return None
    return value if math.isfinite(value := float(text.replace(",", "."))) else None
