import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from wellworn.core.lessons import erase_loops
from wellworn.core.usage import usage_event
from wellworn.rng import new_state
from wellworn.skills.forest import LEAF, Forest, grow_trees


def test_it_classifies_as_well_as_scikit_learns_trees():
    random = np.random.default_rng(0)
    points = np.c_[random.integers(0, 5, (2000, 10)), random.normal(size=(2000, 10))]
    labels = (points[:, 0] == 2) + 2 * (points[:, 10] > points[:, 11])
    forest = Forest.of(grow_trees(16, points[:1000], labels[:1000], 4, new_state(0)))
    theirs = ExtraTreesClassifier(16, random_state=0).fit(points[:1000], labels[:1000])
    chances = forest(points[1000:])
    assert chances.sum(axis=1) == pytest.approx(1)
    assert (chances.argmax(axis=1) == labels[1000:]).mean() >= theirs.score(points[1000:], labels[1000:])


def test_it_regresses_and_never_tests_a_constant():
    points = np.c_[np.linspace(0, 1, 500), np.ones(500)]
    forest = Forest.of(grow_trees(16, points, np.zeros(500), 1, new_state(0), points[:, 0] ** 2))
    assert forest(points)[:, 0] == pytest.approx(points[:, 0] ** 2, abs=0.03)
    assert set(forest.columns) == {0, LEAF}


def test_equal_points_get_their_labels_shares():
    forest = Forest.of(grow_trees(200, np.zeros((100, 1)), np.arange(100) < 30, 2, new_state(0)))
    assert forest(np.zeros((1, 1)))[0] == pytest.approx([0.7, 0.3], abs=0.02)


@pytest.mark.parametrize(
    ("path", "kept"),
    [([0, 1, 2, 1, 1, 3, 0, 4], [6, 7]), ([0, 1, 2, 1, 3], [0, 3, 4]), ([0.0, 0.5, 0.501, 1.0], [0, 2, 3])],
)
def test_loops_are_erased(path, kept):
    assert erase_loops(np.array(path, float)[:, None]).tolist() == kept


def test_a_skills_use_is_placed_by_the_feature_that_tells():
    points = np.c_[np.random.default_rng(0).random(200), np.arange(200) < 50]
    told = usage_event("It took", points[:, 1] > 0, points, ["noise", "key"]).text
    assert told == "It took 25% of the steps in the latest successes, mostly where key > 0."
    assert "in no one region" in usage_event("It took", np.arange(200) % 2 > 0, points, ["noise", "key"]).text
