import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from wellworn import WellwornError
from wellworn.skills.prototypes.nearest import Prototypes, nearest


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 40), st.integers(1, 70), st.integers(0, 1000))
def test_winners_match_scipy(features, count, seed):
    random = np.random.default_rng(seed)
    rows, X = random.normal(size=(count, features)), random.normal(size=(20, features))
    relevance = random.random(features) * (random.random(features) < 0.8)
    winners = Prototypes(rows.T, np.zeros(count), relevance).winners(X)
    assert np.array_equal(winners, cdist(X, rows, "sqeuclidean", w=relevance).argmin(axis=1))


def test_nearest_searches_only_its_columns_and_takes_the_first_tie():
    points, scratch = np.array([[5.0, 0.0, 4.0, 6.0, 5.0]]), np.empty(3)
    assert nearest(points, np.array([2.0]), 1, 4, np.array([5.0]), scratch) == 2
    assert scratch.tolist() == [50, 2, 2]


def test_wrong_shapes_are_refused():
    with pytest.raises(WellwornError, match="none empty"):
        Prototypes(np.zeros((2, 0)), np.zeros(0), np.ones(2))
    with pytest.raises(WellwornError, match=r"Give \(n, 2\)"):
        Prototypes(np.zeros((2, 1)), np.zeros(1), np.ones(2)).winners(np.zeros((4, 3)))
