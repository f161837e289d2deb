import io

import numpy as np
import pytest

from wellworn.report.skills import grid_picture, skills_figure
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.skills.skill import Region, Skill


def skill_in(width, name="$\\oops$"):
    """Action 1 where the last feature is above 2."""
    points = np.full((width, 2), 2.0)
    points[-1] = 1, 3
    region = Region(np.full(width, 2.0), np.diag(np.arange(1.0, width + 1)), 4.0 * width)
    return Skill(name, region, Prototypes(points, [0, 1], np.ones(width)), "source")


@pytest.mark.parametrize("width", [1, 2, 150])
def test_any_width_is_drawn_along_the_feature_that_decides(width):
    points = np.random.default_rng(0).normal(2, 1, (50, width))
    points[0] = np.nan
    figure = skills_figure([skill_in(width)], [f"$x_{x}^^$" for x in range(width)], points)
    figure.savefig(io.BytesIO())
    assert f"x_{width - 1}^" in figure.axes[0].get_xlabel() + figure.axes[0].get_ylabel()
    assert [text.get_text() for text in figure.legends[0].texts] == ["action 0", "action 1"]


def test_a_grid_has_columns_across_and_one_unit_to_a_cell():
    walls = np.eye(5, 7, dtype=bool)
    picture, moves = grid_picture(walls), np.array([[0, -1], [0, 1]])
    [axes] = skills_figure([skill_in(2)], ["a", "b"], np.argwhere(~walls), picture, moves=moves).axes
    assert axes.images[0].get_array().shape == (5, 7, 3)
    arrows = axes.collections[0]
    assert ((arrows.U > 0) == (arrows.X > 2)).all()
    [ellipse] = axes.patches
    assert sorted([ellipse.width, ellipse.height]) == pytest.approx([2 * 8**0.5, 2 * 16**0.5])


def test_a_legend_of_long_names_fits_a_narrow_figure():
    points, names = (
        np.random.default_rng(0).normal(2, 1, (50, 2)),
        ["dribble towards the goal", "pass to the other one"],
    )
    figure = skills_figure([skill_in(2)], ["a", "b"], points, action_names=names, size=(3.3, 4.2))
    figure.savefig(io.BytesIO())
    box = figure.legends[0].get_window_extent()
    assert 0 <= box.x0 < box.x1 <= figure.bbox.x1


def test_unused_skills_are_not_called_the_most_used():
    figure = skills_figure([skill_in(1)] * 13, ["a"], np.zeros((1, 1)))
    assert figure.get_suptitle() == "12 of 13 skills"
