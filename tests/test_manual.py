"""The manual's examples run, and its links lead somewhere."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

import wellworn as ww
from wellworn.core.settings import Settings
from wellworn.transfer import METHODS, method_class

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_help_names_every_setting():
    names = {
        field.name for kind in (Settings, *map(method_class, METHODS)) for field in fields(kind) if field.init
    }
    assert names <= {*re.findall(r"\w+", ww.learn.__doc__), *ww.learn.__annotations__}
