import csv
from html.parser import HTMLParser
from itertools import pairwise

import gymnasium as gym
import pytest

import wellworn as ww

NAMES = ["<script>alert(1)</script>", '=SUM(A1) "$x^$"', "[bold]Côte\x1b[2J"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text.strip())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "r.wwc"
    family = {name: gym.make("wellworn/Rooms-v0", map=".......\n" * 7, goal=(6, 6)) for name in NAMES}
    ww.compare(family, ["last"], 3, episodes=30, title=NAMES[2] + NAMES[0], results=path, jobs=1)
    return path


def test_the_page_stands_alone_and_keeps_names_as_text(saved, tmp_path):
    found, before = ww.Comparison.load(saved), saved.read_bytes()
    page = Page(found.report(tmp_path / "new" / "page.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "link", "iframe"}
    assert all(address.startswith("data:image/svg+xml;") for address in page.addresses)
    assert len(page.addresses) > 2 + len(NAMES), "the curves, the gain, each task and some skill"
    assert all(name in page.texts for name in NAMES)
    assert page.texts.index(str(found).splitlines()[0]) < page.texts.index("Learning curves")
    sources = page.texts[page.texts.index("Task \\ source") : page.texts.index("Skills")]
    assert [text for text in sources if text.endswith("%")] == ["100%", "0%", "100%"]
    assert saved.read_bytes() == before


def test_the_notebook_and_the_terminal_keep_names_as_text(saved):
    found = ww.Comparison.load(saved)
    view = Page(found._repr_html_())
    assert "table" in view.tags
    assert not view.tags & {"script", "html", "body"}
    assert "[bold]Côte\\x1b[2J" in str(found)


def test_csv_holds_the_numbers_and_no_formula(saved, tmp_path):
    found = ww.Comparison.load(saved)

    def rows(kind):
        with found.to_csv(tmp_path / "rows.csv", kind).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    scratch, last = rows("methods")
    assert (scratch["regret_ratio"], float(last["regret"])) == ("", found.table["last"]["regret"])
    runs, episodes = rows("runs"), rows("episodes")
    assert [row["task"] for row in runs[:3]] == [NAMES[0], "'" + NAMES[1], NAMES[2]]
    assert (len(runs), len(episodes)) == (2 * 3 * 3, 2 * 3 * 3 * 30)
    earned = sum(float(row["return"]) for row in episodes[:30]) / 30
    assert float(runs[0]["regret"]) == pytest.approx(float(runs[0]["best"]) - earned)


def test_a_report_never_replaces_the_results(saved):
    with pytest.raises(ww.WellwornError, match="Choose another name"):
        ww.Comparison.load(saved).report(saved)


def test_notes_are_counted_by_kind_and_those_of_early_files_by_text(saved, tmp_path):
    def counts(found):
        texts = Page(found.report(tmp_path / "page.html").read_text(encoding="utf-8")).texts
        return {note: int(text[1:].split()[0]) for note, text in pairwise(texts) if "had such a note" in text}

    found = ww.Comparison.load(saved)
    tasks = [task for lifetimes in found.results.lifetimes.values() for x in lifetimes for task in x.tasks]
    for task in tasks:
        task.update(notes=[], kinds=[])
    tasks[0].update(notes=["Step 5: let go.", "Mine."], kinds=["misfit", "other"])
    tasks[1].update(notes=["Step 9: no fit.", "Yours."], kinds=["misfit", "other"])
    assert counts(found) == {"Step 5: let go.": 2, "Mine.": 1, "Yours.": 1}
    for task in tasks:
        del task["kinds"]
    assert counts(found) == dict.fromkeys(["Step 5: let go.", "Step 9: no fit.", "Mine.", "Yours."], 1)
