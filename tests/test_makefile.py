"""The Makefile's choice of Python, with scripts in place of interpreters, so that nothing is installed."""

import shutil
import subprocess
from pathlib import Path

import pytest

# It passes the check of its version, makes a venv of copies of itself, and does nothing else.
RECENT = """#!/bin/sh
if [ "$2" = venv ]; then
    rm -rf "$4"; mkdir -p "$4/bin"
    for name in python pip wellworn; do cp "$0" "$4/bin/$name"; done
fi
"""
OLD = '#!/bin/sh\n[ "$1" != -c ]\n'


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_an_old_python_is_refused_plainly_and_its_venv_is_replaced(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "Makefile", tmp_path)
    (tmp_path / ".venv/bin").mkdir(parents=True)
    scripts = {
        "old": OLD,
        "recent": RECENT,
        ".venv/bin/python": OLD,
        ".venv/bin/pip": OLD,
        "pyproject.toml": "",
    }
    for name, text in scripts.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)

    def demo(python):
        return subprocess.run(
            ["make", "demo", f"PYTHON=./{python}"], cwd=tmp_path, capture_output=True, text=True
        )

    refused = demo("old")
    assert refused.returncode
    assert "needs Python 3.11 or later, which ./old is not" in refused.stderr
    assert demo("recent").returncode == 0
    assert (tmp_path / ".venv/bin/python").read_text() == RECENT
