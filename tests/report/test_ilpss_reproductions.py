from functools import partial

import numpy as np

from wellworn.reproductions.ilpss_rooms import findings as ilpss_rooms
from wellworn.reproductions.ilpss_rooms.experiment import acquired_skills, near_doorway
from wellworn.reproductions.ilpss_soccer import findings as ilpss_soccer
from wellworn.reproductions.ilpss_soccer.experiment import play


def test_near_means_within_two_cells_of_any_doorway():
    points, doorways = np.array([[0, 2], [1.5, 1.5], [9, 8]]), np.array([[0, 0], [9, 9]])
    assert near_doorway(points, doorways).tolist() == [1, 0, 1]


def test_the_rooms_give_both_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(ilpss_rooms, "acquired_skills", partial(acquired_skills, tasks=3))
    text = ilpss_rooms.reproduce(tmp_path, 2, 1)
    assert "12 for ilpss-paper" in text  # four kernels, with one policy and then with two
    assert "nan" not in text
    assert {path.name for path in tmp_path.iterdir()} == {"figure-2.png", "figure-3.png", "results.md"}


def test_soccer_offers_the_papers_fifteen_options(tmp_path, monkeypatch):
    monkeypatch.setattr(ilpss_soccer, "play", partial(play, episodes=200))
    text = ilpss_soccer.reproduce(tmp_path, 2, 1)
    assert "ilpss-paper  15 " in text
    assert {path.name for path in tmp_path.iterdir()} == {"figure-5.png", "figure-6.png", "results.md"}
