import errno
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numba
import pytest
from library.stored import NOBODY, exit_code, started

from wellworn import WellwornError
from wellworn.kernels import jit

NEAREST = (
    "from wellworn.skills.prototypes.nearest import Prototypes;"
    "from wellworn.kernels.jit import cache_folder;"
    "print(Prototypes([[0., 4.]], [5, 6], [1.]).act([[3.]]), cache_folder())"
)


def test_it_runs_where_nothing_can_be_written(tmp_path):
    # Not even root can make a folder below a file, or where a file has the name.
    package = shutil.copytree(
        Path(jit.__file__).parents[1], tmp_path / "wellworn", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    before = set(tmp_path.rglob("*"))
    variables = {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", NEAREST], env=variables, cwd=tmp_path, capture_output=True)
    assert (done.stdout, done.stderr) == (b"[6] None\n", b"")
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(("hours_apart", "left"), [(100, jit.KEPT_FOLDERS - 1), (1, 9)])
def test_only_disused_caches_are_removed(tmp_path, monkeypatch, hours_apart, left):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    folders = [tmp_path / "wellworn" / name for name in (*(f"{x:016x}" for x in range(9)), "not ours")]
    for age, folder in enumerate(folders, 1):
        (folder / "kernels").mkdir(parents=True)
        os.utime(folder, (time.time() - 3600 * hours_apart * age,) * 2)
    current = jit.cache_folder.__wrapped__()
    assert set(current.parent.iterdir()) == {current, *folders[:left], folders[-1]}


def test_a_cache_that_was_made_read_only_is_not_used(monkeypatch):
    def work():
        if os.getuid() == 0:
            os.setuid(NOBODY)
        with tempfile.TemporaryDirectory() as numba.config.CACHE_DIR:
            jit.cache_folder.__wrapped__().chmod(0o555)
            assert jit.cache_folder.__wrapped__() is None

    monkeypatch.setattr(jit, "_source_digest", lambda: "0" * 16)  # another user may not read the source
    assert exit_code(started(work)) == 0


def double(number):
    return 2 * number


@pytest.mark.parametrize(("ending", "kept"), [("nbi", 0), ("nbi", 30), ("nbc", 0), ("nbc", 200)])
def test_a_cache_file_that_was_cut_short_is_written_again(tmp_path, monkeypatch, ending, kept):
    monkeypatch.setattr(jit, "cache_folder", lambda: tmp_path)
    jit.kernel(double)(1)
    [file] = tmp_path.rglob(f"*.{ending}")
    os.truncate(file, kept)
    mending, later = jit.kernel(double), jit.kernel(double)
    assert (mending(2), later(3)) == (4, 6)
    assert (len(mending.stats.cache_hits), len(later.stats.cache_hits)) == (0, 1)


def test_it_runs_when_the_caches_disk_is_full(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(jit, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(os, "replace", full)
    assert jit.kernel(double)(2) == 4
    assert not list(tmp_path.rglob("*.nb*"))


def test_turning_the_compiler_off_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(WellwornError, match=r"NUMBA_DISABLE_JIT .* Unset it"):
        jit.kernel(double)


def test_the_cache_follows_constants_that_kernels_import(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "__file__", str(tmp_path / "kernels" / "jit.py"))
    (tmp_path / "loop.py").write_text("from wellworn.limits import MOST\n@kernel")
    digests = []
    for name in "limits", "report", "limits":
        (tmp_path / f"{name}.py").write_text(f"MOST = {len(digests)}")
        digests.append(jit._source_digest())
    assert digests[0] == digests[1] != digests[2]
