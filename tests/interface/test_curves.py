"""A run's curve, in a notebook and as a picture."""

import re
from base64 import b64decode

import numpy as np
import pytest
from PIL import Image
from small_envs import Scripted
from stepping import small_room

import wellworn as ww
from wellworn.core.experience import episode_table
from wellworn.output.curve import curve_figure, curve_html

NO_REWARDS = np.zeros(0), np.zeros(0)


def axes_of(run):
    return curve_figure("title", run.episodes, run.reward_curve).axes[0]


def test_a_run_saves_its_returns_and_shows_them_in_a_notebook(tmp_path):
    run = ww.learn(small_room(), episodes=60, seed=0)
    run.plot(str(tmp_path / "new" / "curve.png"))
    assert Image.open(tmp_path / "new" / "curve.png").format == "PNG"
    assert axes_of(run).lines[0].get_ydata().tolist() == run.episodes["return"].tolist()
    html = run._repr_html_()
    assert "60 episodes" in html
    assert b64decode(re.search(r'base64,([^"]+)"', html)[1]).startswith(b"\x89PNG")
    with pytest.raises(ww.WellwornError, match="no name for a picture"):
        run.plot(tmp_path / "curve.txt")


@pytest.mark.parametrize("steps", [1, 5000, 100_000])
def test_an_env_that_never_ends_shows_its_reward_a_step(steps, tmp_path):
    run = ww.learn(Scripted(lambda *_: (0, 3.0, False), actions=2), steps=steps, seed=0)
    axes = axes_of(run)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("step", "reward a step")
    assert set(axes.lines[-1].get_ydata()) == {3.0}
    assert 0.99 * steps <= axes.lines[-1].get_xdata()[-1] <= steps
    run.plot(tmp_path / "curve.svg")


def test_a_resumed_task_shows_only_the_rewards_that_are_known():
    env = Scripted(lambda *_: (0, 3.0, False), actions=2)
    task = ww.Library().add(ww.learn(env, steps=3001, seed=0))
    steps, rewards = axes_of(ww.learn(env, resume=task, steps=3000, seed=0)).lines[-1].get_data()
    assert steps[0] > 3000
    assert set(rewards) == {3.0}


def test_a_million_episodes_are_drawn_as_few_points_that_follow_them():
    returns = np.arange(1e6)
    for line in curve_figure("", episode_table(np.ones(10**6), returns, False), NO_REWARDS).axes[0].lines:
        episodes, means = line.get_data()
        assert len(episodes) <= 1001
        assert (episodes[0], episodes[-1]) == (1, 10**6)
        assert means[:950] == pytest.approx(episodes[:950], abs=2)


def test_text_stays_text_even_with_nothing_to_draw():
    html = curve_html("<script>1</script>", '"><b>$x_{$', episode_table([], [], []), NO_REWARDS)
    assert set(re.findall(r"<(\w+)", html)) == {"div", "pre", "img"}
