"""A file of format 1 stays as it is until its first write, which is all or nothing."""

import os
import resource
import shutil
import signal
from itertools import count
from pathlib import Path

import pytest
from library.stored import (
    FIXTURES,
    contents,
    crossed,
    exit_code,
    folder_bytes,
    room,
    solved,
    started,
    version,
)

import wellworn as ww
from wellworn.store.database import Database

WRITES = {
    "add": lambda library: library.add(solved(3), "new"),
    "add other spaces": lambda library: library.add(crossed(), "new"),
    "replace": lambda library: library.add(solved(3), "top", replace=True),
    "remove": lambda library: library.remove("top"),
    "rename": lambda library: library.rename("top", "summit"),
    "merge": lambda library: library.merge(FIXTURES / "box-1.ww"),
}


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(FIXTURES / "table-1.ww", tmp_path))


def look(path):
    return contents(ww.Library(path, readonly=True))


def test_looking_learning_and_refused_writes_leave_it_in_format_1(path):
    before, library = folder_bytes(path.parent), ww.Library(path)
    assert contents(library)["tasks"]
    ww.learn(room(1), library=library, steps=50, seed=0)
    ww.Library().merge(library)
    for refused in lambda: library.add(solved(0), "top"), lambda: library.merge(FIXTURES / "table-1.ww"):
        with pytest.raises(ww.WellwornError, match="named"):
            refused()
    assert (folder_bytes(path.parent), version(path)) == (before, 1)


@pytest.mark.parametrize("write", WRITES)
def test_the_first_write_migrates_it_and_keeps_the_other_tasks(path, write):
    before = look(path)["tasks"]
    WRITES[write](ww.Library(path))
    after = {name: digest for name, _, digest in look(path)["tasks"]}
    assert version(path) == 2
    assert [after[name] for name in ("corner", "café")] == [before[0][2], before[2][2]]
    assert len(ww.Library(path).abstraction("corner")) == 5


@pytest.mark.parametrize("write", ["add", "rename", "merge"])
def test_kill_9_at_any_change_leaves_the_old_file_or_the_new(path, write):
    original, before = path.read_bytes(), look(path)
    WRITES[write](ww.Library(path))
    after = look(path)

    def work(last):
        execute, changes = Database._execute, count(1)

        def execute_and_die(database, statement, *values):
            rows = execute(database, statement, *values)
            is_change = statement.startswith(
                ("PRAGMA user_version=", "DELETE FROM r", "UPDATE", "INSERT INTO c")
            )
            is_commit = statement == "COMMIT" and database._connection.total_changes
            if (is_change or is_commit) and next(changes) == last:
                os.kill(os.getpid(), signal.SIGKILL)
            return rows

        Database._execute = execute_and_die
        WRITES[write](ww.Library(path))

    versions = []
    while 2 not in versions:
        Path(f"{path}-journal").unlink(missing_ok=True)
        path.write_bytes(original)
        assert exit_code(started(work, len(versions) + 1)) == -signal.SIGKILL
        assert (look(path), version(path)) in [(before, 1), (after, 2)]
        versions.append(version(path))
    assert len(versions) > 2


def test_a_crash_in_the_middle_of_the_commit_is_undone(path):
    original, before, run = path.read_bytes(), look(path), solved(3)

    def work():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(original) + 100,) * 2)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        ww.Library(path).add(run)

    assert exit_code(started(work)) == -signal.SIGXFSZ
    assert int.from_bytes(path.read_bytes()[60:64]) == 2  # the new version had reached the file's header
    assert look(path) == before
    ww.Library(path).close()
    assert (look(path), version(path)) == (before, 1)


def test_a_comparison_is_written_in_format_2(tmp_path):
    ww.compare([room(0), room(1)], seeds=2, episodes=4, jobs=1, results=tmp_path / "results")
    assert version(tmp_path / "results") == 2
