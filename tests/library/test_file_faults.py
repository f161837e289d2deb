"""Libraries and saved comparisons under crashes, full disks and damage, with real processes and files."""

import os
import random
import resource
import shutil
import signal
import sqlite3
import tempfile
import threading
import time
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import pytest
from library.stored import (
    FORK,
    NOBODY,
    Comparisons,
    Libraries,
    exit_code,
    folder_bytes,
    run_sql,
    solved,
    started,
)

import wellworn as ww


@pytest.fixture(params=[Libraries(), Comparisons()], ids=lambda kind: kind.name)
def kind(request):
    return request.param


@cache
def original(kind, size):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        kind.grow(path, size)
        return path.read_bytes(), kind.look(path)


@pytest.fixture
def path(kind, tmp_path):
    (tmp_path / "file").write_bytes(original(kind, 2)[0])
    return tmp_path / "file"


def limit_files(size, fatal):
    """A fatal limit kills the process in the middle of the write that passes it."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)


def crash_while_growing(kind, path, limit):
    def work():
        limit_files(limit, fatal=True)
        kind.grow(path, 12)

    assert exit_code(started(work)) == -signal.SIGXFSZ


def test_kill_9_loses_nothing_that_had_returned(kind, tmp_path):
    whole, chance = original(kind, 6)[1], random.Random(0)

    def work(path, done):
        for size in range(1, 7):
            kind.grow(path, size)
            done.value = size
        time.sleep(60)

    for trial in range(8):
        path, done = tmp_path / f"{trial}", FORK.RawValue("i", 0)
        child = started(work, path, done)
        while child.is_alive() and (not path.exists() or done.value < trial // 2):
            time.sleep(0.0002)
        time.sleep(chance.uniform(0, 0.04) * bool(trial))
        child.kill()
        assert exit_code(child) == -signal.SIGKILL
        if done.value:
            assert kind.size(path) in (done.value, done.value + 1)
        kind.grow(path, 6)
        assert kind.look(path) == whole


@pytest.mark.parametrize("limit", [1, 600, 4096, 6000, 12288])
def test_a_crash_during_creation_leaves_a_usable_path(kind, tmp_path, limit):
    expected = original(kind, 2)[1]
    crash_while_growing(kind, tmp_path / "file", limit)
    kind.grow(tmp_path / "file", 2)
    assert kind.look(tmp_path / "file") == expected


def test_a_look_after_a_crash_sees_the_last_commit_and_changes_no_byte(kind, path):
    crash_while_growing(kind, path, path.stat().st_size + 100)
    db = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
    with closing(db), pytest.raises(sqlite3.OperationalError, match="readonly"):  # so the journal is hot
        db.execute("SELECT * FROM catalogue")
    before = folder_bytes(path.parent)
    size = kind.size(path)
    assert size >= 2
    assert kind.look(path) == original(kind, size)[1]
    assert folder_bytes(path.parent) == before
    kind.grow(path, size + 1)
    assert kind.look(path) == original(kind, size + 1)[1]


@pytest.mark.parametrize("room_left", [-20_000, 0, 4096])
def test_a_full_disk_is_explained_and_loses_nothing(kind, path, room_left):
    def work():
        limit_files(path.stat().st_size + room_left, fatal=False)
        with pytest.raises(ww.WellwornError, match="full"):
            kind.grow(path, 12)

    assert exit_code(started(work)) == 0
    size = kind.size(path)
    assert size >= 2
    assert kind.look(path) == original(kind, size)[1]
    kind.grow(path, 6)
    assert kind.look(path) == original(kind, 6)[1]


def test_a_library_goes_on_after_a_failed_add(tmp_path):
    run = solved(0)

    def work():
        library = ww.Library(tmp_path / "file")
        resource.setrlimit(resource.RLIMIT_FSIZE, (library.path.stat().st_size, -1))
        with pytest.raises(ww.WellwornError, match="full"):
            library.add(run, "first")
        assert (library.tasks, library.skills, library.spaces) == ([], [], None)
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        assert library.add(run, "first").name == "first"

    original(Libraries(), 1)
    assert exit_code(started(work)) == 0


@pytest.mark.parametrize("crashed", [False, True])
@pytest.mark.parametrize("file_mode", [0o444, 0o666], ids=["file", "folder"])
def test_read_only_data_can_be_read_and_refuses_writes(kind, path, file_mode, crashed):
    if crashed:
        crash_while_growing(kind, path, path.stat().st_size + 100)
    expected = kind.look(path)
    with tempfile.TemporaryDirectory() as name:  # pytest's own folder is closed to other users
        folder = Path(name)
        for file in path.parent.iterdir():
            Path(shutil.copy(file, folder)).chmod(file_mode)
        folder.chmod(0o555)
        before = folder_bytes(folder)

        def work():
            if os.getuid() == 0:
                os.setuid(NOBODY)
            assert kind.look(folder / "file") == expected
            with pytest.raises(ww.WellwornError, match=r"read-only|may use them|disk failed"):
                kind.grow(folder / "file", 12)

        assert exit_code(started(work)) == 0
        if not (crashed and file_mode == 0o666):  # there, opening to write undoes the half-made write
            assert folder_bytes(folder) == before
        assert kind.look(folder / "file") == expected


def test_a_truncated_file_is_refused_and_left_alone(kind, path):
    whole = path.read_bytes()
    for size in 1, 15, 99, 100, 4095, 4096, len(whole) // 2, len(whole) - 4096, len(whole) - 1:
        path.write_bytes(whole[:size])
        for use in kind.look, lambda path: kind.grow(path, 3):
            with pytest.raises(ww.WellwornError, match=r"damaged|not a wellworn"):
                use(path)
        assert folder_bytes(path.parent) == {"file": whole[:size]}


def test_a_flipped_bit_never_gives_a_different_result(kind, path):
    (whole, expected), chance, refused = original(kind, 2), random.Random(0), 0
    # The start and the end of a page hold SQLite's own pointers and the small rows.
    edges = [page + x for page in range(0, len(whole), 4096) for x in (*range(16), *range(4060, 4096))]
    for place in [*range(16, 72, 2), *chance.sample(edges, 100), *chance.sample(range(len(whole)), 60)]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        try:
            assert kind.look(path) == expected, place
        except ww.WellwornError:
            refused += 1
        assert path.read_bytes() == damaged
    assert refused > 40


@pytest.mark.parametrize(
    "script",
    [
        "DELETE FROM records WHERE id = (SELECT max(id) FROM records)",
        "DELETE FROM records WHERE id = (SELECT record FROM arrays WHERE name LIKE '%return' LIMIT 1)",
        "DELETE FROM records",
        "DELETE FROM catalogue",
        "DELETE FROM arrays WHERE name LIKE '%success'",
        "UPDATE arrays SET data = (SELECT data FROM arrays WHERE name LIKE '%return') "
        "WHERE name LIKE '%return'",
        "UPDATE arrays SET data = 7",
        "UPDATE catalogue SET contents = replace(contents, '1', '2')",
        "DROP TABLE arrays",
        "CREATE TRIGGER t AFTER INSERT ON records BEGIN DELETE FROM arrays; END",
        "ALTER TABLE records RENAME TO old; CREATE VIEW records AS SELECT * FROM old",
        "PRAGMA user_version=0",
    ],
)
def test_an_edit_by_another_program_is_noticed(kind, path, script):
    run_sql(path, script)
    with pytest.raises(ww.WellwornError, match=r"damaged or was altered.*Restore"):
        kind.look(path)


def test_a_damaged_task_can_be_removed(tmp_path):
    Libraries().grow(tmp_path / "file", 3)
    run_sql(
        tmp_path / "file",
        "DELETE FROM arrays WHERE rowid = (SELECT max(rowid) FROM arrays WHERE name='table')",
    )
    library = ww.Library(tmp_path / "file")
    with pytest.raises(ww.WellwornError, match=r"array of 'room 2' is missing.*library.remove\('room 2'\)"):
        library.add(solved(3))
    library.remove("room 2")
    Libraries().grow(library.path, 3)
    assert Libraries().look(library.path)["tasks"] == original(Libraries(), 3)[1]["tasks"]


def test_an_emptied_index_is_noticed(kind, path):
    with closing(sqlite3.connect(path)) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_master WHERE type='index'")
    damaged = bytearray(path.read_bytes())
    damaged[(page - 1) * 4096 + 3 : (page - 1) * 4096 + 5] = b"\0\1"  # the count of its entries
    path.write_bytes(damaged)
    with pytest.raises(ww.WellwornError, match="damaged"):
        kind.look(path)


def refused_untouched(kind, path, message):
    before = folder_bytes(path.parent)
    for use in kind.look, lambda path: kind.grow(path, 3):
        with pytest.raises(ww.WellwornError, match=message):
            use(path)
    assert folder_bytes(path.parent) == before


@pytest.mark.parametrize("text", ["\n", "notes", "a,b\n1,2\n" * 2000], ids=len)
def test_a_text_file_is_refused(kind, path, text):
    path.write_text(text)
    refused_untouched(kind, path, f"not a wellworn {kind.name}")


@pytest.mark.parametrize(
    "script",
    ["PRAGMA user_version=3", "CREATE TABLE t (x)", "PRAGMA journal_mode=WAL; CREATE TABLE t (x)"],
)
def test_another_programs_database_is_left_untouched(kind, tmp_path, script):
    def work():
        db = sqlite3.connect(tmp_path / "file")
        db.executescript(script)
        os._exit(0)  # leaves its log for the next connection to merge

    assert exit_code(started(work)) == 0
    refused_untouched(kind, tmp_path / "file", f"not a wellworn {kind.name}")


def test_a_library_and_a_comparison_are_not_taken_for_each_other(kind, path):
    other = Comparisons() if kind.name == "library" else Libraries()
    refused_untouched(other, path, f"not a wellworn {other.name}")


def test_a_newer_format_is_refused(kind, path):
    run_sql(path, "PRAGMA user_version=3; CREATE TABLE more (x)")
    refused_untouched(kind, path, r"format 3, which is newer.*Upgrade")


def test_looking_creates_nothing(kind, tmp_path):
    (tmp_path / "empty").touch()
    for name, message in {"typo": "There is no", "no/folder": "There is no", "empty": "is empty"}.items():
        with pytest.raises(ww.WellwornError, match=message):
            kind.look(tmp_path / name)
    with pytest.raises(ww.WellwornError, match="not a wellworn"):
        kind.look(tmp_path)
    assert ww.Library(tmp_path / "empty").tasks == []
    assert folder_bytes(tmp_path) == {"empty": b""}
    kind.grow(tmp_path / "empty", 2)
    assert kind.look(tmp_path / "empty") == original(kind, 2)[1]


@pytest.mark.parametrize("name", ["a?mode=ro", "a#b", "100%41", "ré sumé 図", "file:x", ":memory:", "a\\b"])
def test_any_file_name_is_taken_literally(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    library = ww.Library(name)
    monkeypatch.chdir("/")
    library.add(solved(0))
    assert os.listdir(tmp_path) == [name]
    assert len(ww.Library(tmp_path / name, readonly=True).tasks) == 1


@pytest.mark.parametrize("bad", ["", "a\0b", "no/such/folder", "x" * 5000, 3], ids=lambda x: f"{x!r:.9}")
def test_a_path_that_cannot_be_a_library_is_refused(bad, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ww.WellwornError):
        ww.Library(bad)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("code", [sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR_RDLOCK], ids=["ENOLCK", "ENOSYS"])
def test_a_file_system_without_locks_is_named_at_once(kind, path, code, monkeypatch):
    class Lockless(sqlite3.Connection):
        def execute(self, *_):
            error = sqlite3.OperationalError("database is locked")
            error.sqlite_errorcode = code
            raise error

    before = folder_bytes(path.parent)
    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Lockless))
    monkeypatch.setattr("wellworn.store.database.WAIT_SECONDS", 5)
    with pytest.raises(ww.WellwornError, match=r"gives no locks.* local disk"):
        kind.look(path)
    assert folder_bytes(path.parent) == before


def test_ctrl_c_ends_the_wait_for_a_lock(tmp_path):
    library, run = ww.Library(tmp_path / "file"), solved(0)

    def work():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with closing(sqlite3.connect(library.path)) as other:
            other.execute("BEGIN EXCLUSIVE")
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            with pytest.raises(KeyboardInterrupt):
                library.add(run)
        assert library.add(run).name == "task-1"

    assert exit_code(started(work)) == 0
