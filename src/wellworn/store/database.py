"""Transactions on one SQLite file, and what its faults mean to a user.

A file is connected only for the length of a transaction. So no connection is carried across a fork,
and a file that was replaced or deleted in the meantime is noticed.
"""

import os
import shutil
import sqlite3
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import RLock
from typing import Any
from urllib.parse import quote

from wellworn.errors import WellwornError

WAIT_SECONDS = 600  # for another process's write
PATIENCE_SECONDS = 0.2  # SQLite does not see Ctrl-C, so it waits this long at a time
_REMEDIES = {
    sqlite3.SQLITE_FULL: "The disk is full: free some space",
    sqlite3.SQLITE_IOERR: "The disk failed or is full: check it",
    sqlite3.SQLITE_READONLY: "It is read-only: make it and its folder writable, or use a copy",
    sqlite3.SQLITE_CANTOPEN: "Check that the file and its folder are there, and that you may use them",
    sqlite3.SQLITE_BUSY: "Another program keeps it locked: end that program",
}
_LOCK_FAULTS = (sqlite3.SQLITE_IOERR_LOCK, sqlite3.SQLITE_IOERR_RDLOCK, sqlite3.SQLITE_IOERR_UNLOCK)


@dataclass(frozen=True)
class Format:
    name: str  # as messages call such a file
    application_id: int
    version: int
    removable: str = ""  # the kind of record that a user can remove by its name


class Database:
    """`blank` says, during a transaction, that nothing has been written yet, not even the tables."""

    def __init__(self, path: Any, format: Format, schema: tuple[str, ...], readonly: bool) -> None:
        self.format, self.readonly, self.blank = format, readonly, True
        self._schema, self._lock, self._closed = schema, RLock(), False
        self._connection: sqlite3.Connection | None = None
        self._recovery: tuple[int, TemporaryDirectory[str]] | None = None
        self.path: Path | None = None
        self.file: Path | None = None  # the same, but absolute
        self.created = path is None
        if path is None:
            self._memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            weakref.finalize(self, self._memory.close)
            return
        try:
            self.path = Path(path).expanduser()
            self.file = self.path.resolve()
            exists = self.file.exists()
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise WellwornError(f"{path!r} cannot be a {format.name}: {error}. Check the path.") from None
        with self._explained():
            if exists:
                self._check_owner(self.file)
            elif readonly:
                raise WellwornError(f"There is no {format.name} at {self.path}. Check the path.")
            else:
                _connect(self.file, "mode=rwc").close()
                self.created = True

    def __str__(self) -> str:
        return str(self.path or f"The {self.format.name} in memory")

    def close(self) -> None:
        self._closed, self._recovery = True, None
        if self.file is None:
            self._memory.close()

    def _check_owner(self, file: Path) -> None:
        """Look as if the file were frozen: even reading lets SQLite finish another program's writes."""
        if not file.is_file():
            raise self._foreign()
        if not file.stat().st_size:
            if self.readonly:
                raise WellwornError(f"{self} is empty, so it is no {self.format.name}. Check the path.")
            return
        # One of ours may be in the middle of a write. Any real fault comes up again in a transaction.
        with suppress(sqlite3.Error), closing(_connect(file, "mode=ro&immutable=1")) as frozen:
            if frozen.execute("PRAGMA application_id").fetchall() != [(self.format.application_id,)]:
                raise self._foreign()

    def _check_format(self) -> int:
        """Gives the file's version, which is 0 if it is blank."""
        pages, page_size, owner, version = (
            self.rows(f"PRAGMA {name}")[0][0]
            for name in ("page_count", "page_size", "application_id", "user_version")
        )
        schema = {sql for (sql,) in self.rows("SELECT sql FROM sqlite_master WHERE sql NOT NULL")}
        self.blank = not schema and not owner
        if self.blank:
            return 0
        if owner != self.format.application_id:
            raise self._foreign()
        if version > self.format.version:
            raise WellwornError(
                f"{self} has format {version}, which is newer than this wellworn reads "
                f"({self.format.version}). Upgrade wellworn."
            )
        if schema != set(self._schema) or version < 1:
            raise self.damaged("its tables were changed")
        if self.file and not self._recovery and self.file.stat().st_size < pages * page_size:
            raise self.damaged("its end is missing")
        return int(version)

    def _foreign(self) -> WellwornError:
        return WellwornError(
            f"{self} is not a wellworn {self.format.name}. Check the path, or choose a new file."
        )

    def damaged(self, cause: object, other_remedy: str = "") -> WellwornError:
        return WellwornError(
            f"{self} is damaged or was altered: {cause}. Restore it from a copy{other_remedy}."
        )

    def _lockless(self) -> WellwornError:
        return WellwornError(
            f"{self} is on a file system that gives no locks, without which a {self.format.name} is not "
            "safe. Keep it on a local disk, or have that file system mounted with locks."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WellwornError(f"{self} cannot be read: {error}. Mend that, then try again.") from None
        except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message may quote a damaged byte
            if _code(error) in _LOCK_FAULTS:
                raise self._lockless() from None
            code = _code(error) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from None
            if code not in _REMEDIES:
                raise self.damaged(f"{error!s:.200}") from None
            raise WellwornError(
                f"{self}: {error}. {_REMEDIES[code]}, then try again. Nothing was changed."
            ) from None

    def rows(self, statement: str, *values: Any) -> list[Any]:
        """Run a statement of the current transaction."""
        with self._explained():
            return self._execute(statement, *values)

    def _execute(self, statement: str, *values: Any) -> list[Any]:
        assert self._connection
        deadline, probed = time.monotonic() + WAIT_SECONDS, False
        while True:
            try:
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            if not probed and self.file and _lacks_locks(self.file.parent):
                raise self._lockless()
            probed = True

    @contextmanager
    def transaction(self, write: bool) -> Iterator[bool]:
        """Gives whether this is the outermost one, which alone begins and commits."""
        with self._lock:
            if self._closed:
                raise WellwornError(f"{self} has been closed. Open it again.")
            if write and self.readonly:
                raise WellwornError(f"{self} was opened read-only. To change it, leave out readonly=True.")
            if self._connection:
                yield False
                return
            try:
                with self._explained():
                    self._begin(write)
                    version = self._check_format()
                if write and self.blank:
                    self._create()
                if write and version < self.format.version:
                    # Older records stay valid, so this is the whole migration. It commits with the write.
                    self.rows(f"PRAGMA user_version={self.format.version}")
                yield True
                self.rows("COMMIT")
            finally:
                connection, self._connection = self._connection, None
                if connection:
                    (connection.close if self.file else connection.rollback)()

    def _begin(self, write: bool) -> None:
        mode = "mode=ro" if self.readonly else "mode=rw"
        self._connection = _connect(self.file, mode) if self.file else self._memory
        if write:
            self._execute("PRAGMA synchronous=EXTRA")  # deleting the journal commits, so that is synced too
            self._execute("PRAGMA cache_spill=OFF")  # others may read until the commit
            self._execute("BEGIN IMMEDIATE")
        else:
            self._execute("BEGIN")
        try:
            self._execute("PRAGMA schema_version")  # takes the lock
            self._recovery = None
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_READONLY_ROLLBACK:
                raise
            self._connection.close()
            self._connection = _connect(self._recovered_copy(), "mode=rw")
            self._execute("BEGIN")

    def _recovered_copy(self) -> Path:
        """A crash left half a write, which may not be undone in place. SQLite will undo it in the copy."""
        journal = Path(f"{self.file}-journal")
        crash = journal.stat().st_mtime_ns
        if self._recovery is None or self._recovery[0] != crash:
            folder = TemporaryDirectory(prefix="wellworn-")
            weakref.finalize(self, folder.cleanup)
            shutil.copyfile(journal, Path(folder.name, "copy-journal"))
            shutil.copyfile(str(self.file), Path(folder.name, "copy"))
            self._recovery = crash, folder
        return Path(self._recovery[1].name, "copy")

    def _create(self) -> None:
        for statement in self._schema:
            self.rows(statement)
        self.rows(f"PRAGMA application_id={self.format.application_id}")


def _connect(file: Path, parameters: str) -> sqlite3.Connection:
    # Slashes are escaped too, or SQLite would refuse the server of a Windows share as the URI's host.
    address = f"file:{quote(os.fsencode(file), safe='')}?{parameters}"
    return sqlite3.connect(address, timeout=PATIENCE_SECONDS, uri=True, isolation_level=None)


def _lacks_locks(folder: Path) -> bool:
    """SQLite reports a refused lock as another program's. So try a file that no other program knows."""
    try:
        with (
            TemporaryDirectory(prefix=".wellworn-", dir=folder) as private,
            closing(_connect(Path(private, "probe"), "mode=rwc")) as probe,
        ):
            probe.execute("PRAGMA schema_version")
    except (OSError, sqlite3.Error) as error:
        return _code(error) == sqlite3.SQLITE_BUSY
    return False


def _code(error: Exception) -> int:
    """SQLite's extended result code. Errors that Python's own module raises have none."""
    return getattr(error, "sqlite_errorcode", 0)
