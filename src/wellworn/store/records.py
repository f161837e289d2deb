"""Records under a chain of checksums, so that whatever is changed or missing is noticed when it is read.

The catalogue names every record with its checksum, and a record names its arrays with theirs.
"""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from wellworn.arrays import Array
from wellworn.errors import WellwornError
from wellworn.store import blobs
from wellworn.store.database import Database, Format

_TABLES = {
    "catalogue": "checksum INTEGER NOT NULL, contents BLOB NOT NULL",
    "records": "id INTEGER PRIMARY KEY, contents BLOB NOT NULL",
    "arrays": "record INTEGER NOT NULL, name TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (record, name)",
}
_SCHEMA = tuple(f"CREATE TABLE {name} ({columns})" for name, columns in _TABLES.items())
_SENSELESS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, zlib.error)


@dataclass(frozen=True)
class Record:
    """Equal records have equal contents, arrays included."""

    kind: str
    name: str
    checksum: int
    about: Any = field(compare=False)
    array_checksums: dict[str, int] = field(compare=False, repr=False)


class Store:
    """`path=None` lives in memory. A `readonly` store must exist already, and is never changed."""

    def __init__(self, path: str | PathLike[str] | None, format: Format, readonly: bool = False) -> None:
        self._db = Database(path, format, _SCHEMA, readonly)
        self.path, self.damaged = self._db.path, self._db.damaged
        self._catalogue: dict[str, dict[str, list[int]]] = {}  # kind -> name -> id and checksum
        self._checksum: int | None = None  # of the stored catalogue, while this one equals it
        with self.transaction(write=self._db.created):
            pass

    def __str__(self) -> str:
        return str(self._db)

    def __reduce__(self) -> tuple[Any, ...]:
        """The copy of a store in a file opens that file. That of one in memory has its own contents."""
        db = self._db
        with self.transaction():
            tables = None if db.file else {name: db.rows(f"SELECT * FROM {name}") for name in _TABLES}
        return Store, (db.file, db.format, db.readonly), tables

    def __setstate__(self, tables: dict[str, list[Any]]) -> None:
        with self._db.transaction(write=True):
            for name, rows in tables.items():
                self._db.rows(f"DELETE FROM {name}")
                for row in rows:
                    self._db.rows(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", *row)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[None]:
        """All or nothing, and on the disk once it ends. Reads inside see one state of the file."""
        with self._db.transaction(write) as outermost:
            if outermost:
                self._read_catalogue()
            yield
            if outermost and write and self._checksum is None:
                contents = _dumped(self._catalogue)
                checksum = zlib.crc32(contents)
                self._db.rows("DELETE FROM catalogue")
                self._db.rows("INSERT INTO catalogue VALUES (?, ?)", checksum, contents)
                self._checksum = checksum

    def _read_catalogue(self) -> None:
        if self._db.blank:
            self._catalogue, self._checksum = {}, None
        elif self._checksum is None or self._db.rows("SELECT checksum FROM catalogue") != [(self._checksum,)]:
            self._checksum, rows = None, self._db.rows("SELECT checksum, contents FROM catalogue")
            if len(rows) != 1 or not _matches(*rows[0]):
                raise self.damaged("its catalogue is missing or fails its checksum")
            with self.decoding("catalogue"):
                self._catalogue = {kind: dict(names) for kind, names in json.loads(rows[0][1]).items()}
            self._checksum = rows[0][0]

    def put(self, kind: str, name: str, about: Any, arrays: dict[str, Array] | None = None) -> Record:
        """Store a record, in place of any other of that kind and name."""
        data = {key: blobs.encode(array) for key, array in (arrays or {}).items()}
        contents = _dumped({"about": about, "arrays": {key: zlib.crc32(blob) for key, blob in data.items()}})
        checksum = zlib.crc32(contents)
        with self.transaction(write=True):
            self.delete(kind, name)
            self._db.rows("INSERT INTO records VALUES (NULL, ?)", contents)
            [(row,)] = self._db.rows("SELECT last_insert_rowid()")
            for key, blob in data.items():
                self._db.rows("INSERT INTO arrays VALUES (?, ?, ?)", row, key, blob)
            self._checksum = None
            self._catalogue.setdefault(kind, {})[name] = [row, checksum]
        return Record(kind, name, checksum, *_parsed(contents))

    def amend(self, record: Record, about: Any) -> None:
        """Change what a stored record says. It keeps its arrays and its place."""
        contents = _dumped({"about": about, "arrays": record.array_checksums})
        with self.transaction(write=True):
            entry, self._checksum = self._catalogue[record.kind][record.name], None
            self._db.rows("UPDATE records SET contents=? WHERE id=?", contents, entry[0])
            entry[1] = zlib.crc32(contents)

    def rename(self, kind: str, old: str, new: str) -> None:
        """Give a record, if there is one, a name that is free. It keeps its place."""
        with self.transaction(write=True):
            if self._entry(kind, old):
                self._checksum = None
                self._catalogue[kind] = {new if x == old else x: y for x, y in self._catalogue[kind].items()}

    def move_to_end(self, kind: str, names: list[str]) -> None:
        """Make these records the newest, in this order."""
        with self.transaction(write=True):
            self._checksum = None
            for name in names:
                self._catalogue[kind][name] = self._catalogue[kind].pop(name)

    def is_same(self, other: "Store") -> bool:
        """Whether both are one file, by whichever paths, or one store in memory."""
        ours, theirs = self._db.file, other._db.file
        if ours and theirs:
            return ours.exists() and theirs.exists() and ours.samefile(theirs)
        return self is other

    def delete(self, kind: str, name: str) -> None:
        with self.transaction(write=True):
            if entry := self._entry(kind, name):
                self._checksum = None
                del self._catalogue[kind][name]
                self._db.rows("DELETE FROM records WHERE id=?", entry[0])
                self._db.rows("DELETE FROM arrays WHERE record=?", entry[0])

    def _entry(self, kind: str, name: str) -> list[int] | None:
        entry = self._catalogue.get(kind, {}).get(name)
        if name in self._catalogue.get(kind, {}) and not (
            isinstance(entry, list) and [type(x) is int and 0 <= x < 2**63 for x in entry] == [True, True]
        ):
            raise self.damaged(f"its catalogue does not say where {name!r} is")
        return entry

    def names(self, kind: str) -> list[str]:
        """Oldest first."""
        with self.transaction():
            return list(self._catalogue.get(kind, ()))

    def count(self, kind: str) -> int:
        return len(self.names(kind))

    def get(self, kind: str, name: str) -> Record | None:
        with self.transaction():
            if (entry := self._entry(kind, name)) is None:
                return None
            rows = self._db.rows("SELECT contents FROM records WHERE id=?", entry[0])
        if not rows or not _matches(entry[1], rows[0][0]):
            raise self._damaged_record(name, f"the record {name!r} is missing or fails its checksum")
        with self.decoding(name):
            return Record(kind, name, entry[1], *_parsed(rows[0][0]))

    def records(self, kind: str, last: int = -1) -> list[Record]:
        """All of that kind, or the `last` few, oldest first."""
        with self.transaction():
            names = self.names(kind)
            chosen = names if last < 0 else names[max(0, len(names) - last) :]
            return [record for name in chosen if (record := self.get(kind, name))]

    def arrays(self, record: Record, only: list[str] | None = None) -> dict[str, Array]:
        names = list(record.array_checksums) if only is None else only
        with self.transaction():
            if (entry := self._entry(record.kind, record.name)) is None or not self._same_arrays(
                entry, record
            ):
                raise WellwornError(
                    f"{record.name!r} has been removed from {self}, or renamed or replaced. "
                    "Ask it again for what it holds."
                )
            which = "" if only is None else f" AND name IN ({', '.join('?' * len(only))})"
            data = dict(
                self._db.rows(f"SELECT name, data FROM arrays WHERE record=?{which}", entry[0], *only or ())
            )
        if not all(_matches(record.array_checksums.get(name), data.get(name)) for name in names):
            raise self._damaged_record(
                record.name, f"an array of {record.name!r} is missing or fails its checksum"
            )
        with self.decoding(record.name):
            return {name: blobs.decode(data[name]) for name in names}

    def _same_arrays(self, entry: list[int], record: Record) -> bool:
        if entry[1] == record.checksum:
            return True
        present = self.get(record.kind, record.name)  # it may only have been amended
        return present is not None and present.array_checksums == record.array_checksums

    @contextmanager
    def decoding(self, name: str) -> Iterator[None]:
        """Report contents that have good checksums and still make no sense."""
        try:
            yield
        except _SENSELESS as error:
            raise self._damaged_record(name, f"{name!r} cannot be read ({error!r:.200})") from error

    def _damaged_record(self, name: str, cause: str) -> WellwornError:
        format = self._db.format
        remedy = f", or give up that {format.removable} and keep the rest: {format.name}.remove({name!r})"
        return self.damaged(cause, remedy if name in self._catalogue.get(format.removable, ()) else "")


def _dumped(contents: Any) -> bytes:
    return json.dumps(contents, separators=(",", ":")).encode()


def _parsed(contents: bytes) -> tuple[Any, dict[str, int]]:
    record = json.loads(contents)
    return record["about"], dict(record["arrays"])


def _matches(checksum: Any, data: Any) -> bool:
    return isinstance(data, bytes) and zlib.crc32(data) == checksum
