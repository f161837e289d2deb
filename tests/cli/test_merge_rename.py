import pytest
from library.stored import crossed, library_of, names, solved
from typer.testing import CliRunner

import wellworn as ww
from wellworn.cli import app


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def test_a_clash_is_settled_by_a_prefix_or_a_new_name(tmp_path):
    ours, theirs = library_of(tmp_path / "ours", a=solved(0)), library_of(tmp_path / "theirs", a=crossed())
    with pytest.raises(ww.WellwornError, match="--prefix"):
        command("merge", ours.path, theirs.path)
    assert "Merged 1 task" in command("merge", ours.path, theirs.path, "--prefix", "their ")
    assert "Renamed 'a' to 'room'" in command("rename", ours.path, "a", "room")
    command("merge", ours.path, theirs.path)
    assert (names(ours.tasks), names(theirs.tasks)) == (["room", "their a", "a"], ["a"])


@pytest.mark.parametrize("arguments", [("merge", "new", "typo"), ("rename", "typo", "a", "b")])
def test_a_mistyped_path_creates_nothing(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ww.WellwornError, match="no library at typo"):
        command(*arguments)
    assert not list(tmp_path.iterdir())
