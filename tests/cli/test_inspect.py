import gymnasium as gym
import pytest
from library.stored import FIXTURES, crossed, library_of, solved
from typer.testing import CliRunner

import wellworn as ww
from wellworn.cli import app
from wellworn.store import blobs

ODD_NAME = "[bold]$\\frac$ é\x1b[2J\n"


def inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)], catch_exceptions=False).output


def fill(path, names, **settings):
    with ww.Library(path) as library:
        for name in names:
            env = gym.make("FrozenLake-v1", is_slippery=False)
            run = ww.learn(env, library=library, method="ilpss", episodes=200, seed=0, **settings)
            library.add(run, name)
        library.keep_abstraction(name, ww.abstract(run))
        return library.skills


def test_it_tells_tasks_skills_and_abstractions_without_making_an_env(tmp_path, monkeypatch):
    path = tmp_path / "lakes.ww"
    skills = fill(path, ["first", "second"])
    before, best = path.read_bytes(), max(skills, key=lambda skill: skill.uses)
    monkeypatch.delattr(gym, "make")
    text = inspect(path, "--picture", tmp_path / "skills.png")
    assert f"2 tasks, {len(skills)} skills" in text
    assert "FrozenLake-v1" in text
    assert "reused first (100%)" in text
    assert "abstraction: " in text
    assert f"{best.name}: from first by ilpss, used {best.uses} times" in text
    assert inspect(path, "--skill", best.name).count("prototype ") == len(best.fragment)
    assert (tmp_path / "skills.png").read_bytes().startswith(b"\x89PNG")
    assert path.read_bytes() == before


def test_it_leads_with_what_each_task_earns_in_each_group(tmp_path):
    library = library_of(tmp_path / "mixed.ww", room=solved(0), lake=crossed())
    endless = gym.wrappers.TransformReward(gym.make("MountainCar-v0"), lambda _: 0.25)
    library.add(ww.learn(endless, steps=150, seed=0), "endless")
    text = inspect(library.path, "--picture", tmp_path / "skills.png")
    assert "in 3 groups of spaces" in text
    assert (
        f"room: earns {solved(0).episodes['return'][-2:].mean():g} an episode, over its last 2 episodes"
        in text
    )
    assert "endless: earns 0.25 a step, over its last 15 steps" in text
    order = ["MultiDiscrete([5, 6])", "room: earns", "room/1", "Discrete(16)", "lake: earns 1 an", "lake/1"]
    assert sorted(order, key=text.index) == order
    assert "Name others with --skill" in text
    assert "region: row" in inspect(library.path, "--skill", "lake/1", "--picture", tmp_path / "lake.png")


def test_it_says_what_the_tasks_of_format_1_earn():
    assert "shown: earns 6 an episode" in inspect(FIXTURES / "tiles-1.ww")


def test_more_tasks_do_not_make_it_read_more_arrays(tmp_path, monkeypatch):
    library, decode, counts = ww.Library(tmp_path / "many.ww"), blobs.decode, []
    read = []
    monkeypatch.setattr(blobs, "decode", lambda data: read.append(data) or decode(data))
    for _ in range(2):
        for _ in range(15):
            library.add(crossed())
        read.clear()
        inspect(library.path)
        counts.append(len(read))
    assert 0 < counts[1] <= counts[0]


def test_names_stay_text_and_custom_features_need_no_function(tmp_path):
    fill(tmp_path / "odd.ww", [ODD_NAME], features=lambda cell: [cell])
    text = inspect(tmp_path / "odd.ww", "--picture", tmp_path / "skills.svg")
    assert r"[bold]$\frac$ é\x1b[2J\n/1" in text
    assert "\x1b" not in text


def test_an_empty_library_says_so(tmp_path):
    ww.Library(tmp_path / "empty.ww").close()
    assert "is empty" in inspect(tmp_path / "empty.ww", "--picture", tmp_path / "none.png")


def test_a_mistyped_path_is_an_error_and_creates_nothing(tmp_path):
    with pytest.raises(ww.WellwornError, match="no library at"):
        inspect(tmp_path / "lakse.ww")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--skill", "frist/1", "Did you mean 'first/1'"),
        ("--picture", "a.txt", ".png"),
        ("--picture", "lake.png", "itself"),
    ],
)
def test_bad_options_are_explained(option, value, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fill("lake.png", ["first"])
    with pytest.raises(ww.WellwornError, match=message):
        inspect("lake.png", option, value)
