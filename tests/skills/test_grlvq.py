"""Fitting prototypes to examples: GRLVQ, the cover by real states, and pooling."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from wellworn import WellwornError
from wellworn.skills.prototypes.cover import cover
from wellworn.skills.prototypes.descent import Descent
from wellworn.skills.prototypes.examples import Examples
from wellworn.skills.prototypes.grlvq import fit_prototypes, pool_prototypes
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.tasks.maze import CameraMazeEnv

FITS = [fit_prototypes, cover, lambda examples: pool_prototypes(examples)[0]]


def actions_by_scipy(prototypes, X):
    distances = cdist(X, prototypes.points.T, "sqeuclidean", w=prototypes.relevance)
    return prototypes.actions[distances.argmin(axis=1)]


def maze_examples(task):
    maze = CameraMazeEnv(task).maze
    return maze, Examples(maze.observations, maze.optimal_actions)


def quadrants(count, noise, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 4))
    clean = (X[:, 0] > 0) + 2 * (X[:, 1] > 0)
    labels = np.where(random.random(count) < noise, random.integers(4, size=count), clean)
    return X, np.eye(4)[labels], clean


def test_equal_states_intersect_their_actions_and_report_conflicts():
    X = [[9.0], [0.0], [1.0], [-0.0], [1.0], [1.0]]
    accepted = [[1, 0, 0], [1, 1, 0], [1, 0, 0], [0, 1, 1], [0, 0, 1], [1, 0, 0]]
    examples = Examples(X, accepted, [0, 1, 1, 1, 4, 1])
    assert examples.X.tolist() == [[0], [1]]
    assert examples.accepted.tolist() == [[False, True, False], [False, False, True]]
    assert examples.weights.tolist() == [0.25, 0.75]
    assert [rows.tolist() for rows in examples.conflicts] == [[2, 4, 5]]


def test_mazes_need_few_prototypes_and_keep_every_shortest_path():
    sizes = []
    for task in range(500, 509):
        maze, examples = maze_examples(task)
        prototypes = fit_prototypes(examples)
        steps = maze.policy_steps(actions_by_scipy(prototypes, maze.observations))
        assert np.array_equal(steps, maze.optimal_steps)
        sizes.append(len(prototypes))
    assert np.median(sizes) <= 8
    assert max(sizes) <= 30


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(1, 40), st.integers(1, 4), st.integers(1, 4), st.integers(0, 1000))
def test_any_labels_are_fitted_exactly(count, features, actions, seed):
    random = np.random.default_rng(seed)
    X = random.integers(4, size=(count, features)) * 10.0 ** random.integers(-6, 7, features)
    accepted = np.eye(actions, dtype=bool)[random.integers(actions, size=count)]
    examples = Examples(X, accepted | (random.random(accepted.shape) < 0.2))
    for prototypes in fit_prototypes(examples), cover(examples):
        assert examples.fidelity(prototypes) == 1
        assert len(prototypes) <= len(examples)
        assert np.isfinite(prototypes.points).all()


def test_noise_beyond_training_is_still_fitted_exactly():
    X, accepted, _ = quadrants(600, 0.8, 0)
    assert np.array_equal(actions_by_scipy(fit_prototypes(Examples(X, accepted)), X), accepted.argmax(axis=1))


@pytest.mark.parametrize("tolerant", [False, True])
def test_a_first_step_goes_down_the_numerical_gradient(tolerant):
    X, accepted, _ = quadrants(60, 0.2, 1)
    examples = Examples((X - X.mean(axis=0)) / X.std(axis=0), accepted)
    start = Prototypes(np.random.default_rng(0).normal(size=(4, 4)), np.arange(4), np.ones(4))

    def loss(numbers):
        distances = cdist(examples.X, numbers[:16].reshape(4, 4).T, "sqeuclidean", w=numbers[16:])
        right, wrong = (
            np.where(m, distances, np.inf).min(1) for m in (examples.accepted, ~examples.accepted)
        )
        margin = (right - wrong) / (right + wrong)
        return (np.tanh(10 * margin) if tolerant else np.logaddexp(0, 40 * margin)).sum()

    trained = Descent(examples, 0).train(start, 1, 1.0, tolerant)
    before, after = (np.append(p.points, p.relevance) for p in (start, trained))
    slopes = [loss(before + nudge) - loss(before - nudge) for nudge in np.eye(20) * 1e-6]
    assert np.array_equal(np.sign(after - before), -np.sign(slopes))


def test_relevance_finds_the_deciding_features_in_any_units():
    X, accepted, _ = quadrants(400, 0, 0)
    units = np.array([1e-5, 1e4, 1e6, 1])
    prototypes = fit_prototypes(Examples(X * units + 7, accepted))
    standardised = prototypes.relevance * units**2
    assert len(prototypes) == 4
    assert standardised[:2].min() > 3 * standardised[2:].max()


def test_a_capped_fit_sees_through_noise():
    X, accepted, _ = quadrants(3000, 0.3, 0)
    prototypes = fit_prototypes(Examples(X, accepted), max_prototypes=8)
    unseen, _, clean = quadrants(1000, 0, 1)
    assert len(prototypes) <= 8
    assert np.mean(prototypes.act(unseen) == clean) > 0.93


def test_a_lower_goal_gives_up_the_lightest_states():
    examples = Examples([[0], [1], [2]], np.eye(3), [10, 1, 10])
    assert sorted(fit_prototypes(examples, fidelity=0.9).actions) == [0, 2]


def test_starting_prototypes_are_kept_if_right_and_adapted_if_not():
    (_, old), (maze, new) = maze_examples(500), maze_examples(501)
    start = fit_prototypes(old)
    points = start.points.copy()
    adapted = fit_prototypes(new, start=start)
    assert np.array_equal(maze.policy_steps(adapted.act(maze.observations)), maze.optimal_steps)
    assert np.array_equal(start.points, points)
    assert len(fit_prototypes(new, start=cover(old), max_prototypes=5)) <= 5
    given_points = Prototypes([[-5.0, 6.0]], [0, 1], [1.0])
    assert fit_prototypes(Examples([[0], [1]], np.eye(2)), start=given_points).points.tolist() == [[-5, 6]]


def test_one_seed_gives_one_result():
    _, examples = maze_examples(502)
    assert np.array_equal(fit_prototypes(examples, seed=3).points, fit_prototypes(examples, seed=3).points)


def test_a_cover_is_made_of_real_states_and_shrinks_with_learnt_relevance():
    maze, examples = maze_examples(503)
    plain, weighted = cover(examples), cover(examples, relevance=fit_prototypes(examples).relevance)
    for prototypes in plain, weighted:
        assert not cdist(prototypes.points.T, maze.observations).min(axis=1).any()
        assert maze.optimal_actions[np.arange(276), actions_by_scipy(prototypes, maze.observations)].all()
    assert len(weighted) < len(plain) < 276 / 2


def test_pooled_shares_count_every_source():
    X = [[0.0]] * 4 + [[5.0]] * 2
    prototypes, shares = pool_prototypes(Examples(X, [[1, 0], [1, 0], [1, 1], [0, 1], [0, 1], [0, 1]]))
    assert shares[prototypes.winners([[0], [5]])] == pytest.approx(np.array([[0.75, 0.5], [0, 1]]))


def test_a_pool_advises_well_in_an_unseen_maze():
    mazes = [CameraMazeEnv(task).maze for task in range(510, 515)]
    X, accepted = np.vstack([m.observations for m in mazes]), np.vstack([m.optimal_actions for m in mazes])
    prototypes, shares = pool_prototypes(Examples(X, accepted), 24)
    _, unseen = maze_examples(520)
    assert shares.shape == (len(prototypes), 3)
    assert len(prototypes) <= 24
    assert unseen.fidelity(prototypes) > unseen.accepted.mean(axis=0).max() + 0.2


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(
    ("X", "accepted", "expected"),
    [
        ([[3.0, 4.0]], [[0, 1]], [1]),
        ([[0.0], [1.0], [2.0]], [[1], [1], [1]], [0]),
        ([[0.1]] * 3, [[1, 0], [0, 1], [0, 1]], [1]),
        ([[0.1, 0], [0.1, 1], [0.1, 2]], [[1, 0], [1, 1], [0, 1]], [0, 1]),
    ],
    ids=["one state", "one action", "conflict", "constant feature"],
)
def test_degenerate_examples(fit, X, accepted, expected):
    prototypes = fit(Examples(X, accepted))
    assert sorted(prototypes.actions) == expected
    assert np.isfinite(np.append(prototypes.points, prototypes.relevance)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Examples(np.empty((0, 2)), np.empty((0, 2))), "at least one state"),
        (lambda: Examples([[0], [np.nan]], [[1], [1]]), "State 1 has a feature"),
        (lambda: Examples([[0]], [[0]]), "accepts no action"),
        (lambda: Examples([[0]], [[1]], [-1]), "unusable weight"),
        (lambda: Examples([[0]], [[1]], [0]), "Every weight"),
        (lambda: fit_prototypes(Examples([[0]], [[1]]), fidelity=99), "fidelity=99"),
        (lambda: fit_prototypes(Examples([[0]], [[1]]), max_prototypes=0), "max_prototypes=0"),
        (lambda: fit_prototypes(Examples([[0]], [[1]]), start=Prototypes([[0]], [4], [1])), "same actions"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(WellwornError, match=message):
        call()
