import gymnasium as gym
import numpy as np
import pytest
from matplotlib.colors import to_hex

import wellworn as ww
from wellworn.output import files


def test_a_map_colours_each_cell_by_its_action(monkeypatch):
    drawn = []
    monkeypatch.setattr(files, "write_picture", lambda _, figure: drawn.append(figure))
    ww.learn(gym.make("wellworn/Rooms-v0", map="S..\n##.\n##G"), steps=300, seed=0).plot_policy("map.png")
    [figure] = drawn
    legend, [cells] = figure.legends[0], figure.axes[0].collections
    names = {
        x.get_color(): text.get_text() for x, text in zip(legend.legend_handles, legend.texts, strict=True)
    }
    shown = zip(np.asarray(cells.get_offsets()).tolist(), cells.get_facecolors(), strict=True)
    assert {(row, column): names[to_hex(colour)] for (column, row), colour in shown} == {
        (0, 0): "right",
        (0, 1): "right",
        (0, 2): "down",
        (1, 2): "down",
    }


def test_more_features_get_no_map(tmp_path):
    with pytest.raises(ww.WellwornError, match="at most two features"):
        ww.learn(gym.make("Taxi-v4"), steps=10, seed=0).plot_policy(tmp_path / "map.png")
