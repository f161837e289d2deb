from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from wellworn import SharedMixture, WellwornError
from wellworn.skills.mixture.bags import collapse

CENTRES = np.array([[0.0, 0.0], [6.0, 1.0], [2.0, 7.0]])
PLANTED = np.array([[0.7, 0.3, 0.0], [0.1, 0.2, 0.7], [0.3, 0.4, 0.3]])
small_tables = arrays(
    float, st.tuples(st.integers(1, 40), st.integers(1, 3)), elements=st.sampled_from([0, -0.0, 1, 0.1, 1e6])
)


def planted_tasks(weights=PLANTED, size=4000, seed=0):
    random = np.random.default_rng(seed)
    shear = np.array([[1.0, 0.5], [0.0, 0.8]])
    return [CENTRES[random.choice(3, size, p=row)] + random.normal(size=(size, 2)) @ shear for row in weights]


def planted_order(mixture):
    return np.linalg.norm(CENTRES[:, None] - mixture.means_, axis=2).argmin(axis=1)


def log_joint(mixture, states, weights):
    parts = zip(mixture.means_, mixture.covariances_, strict=True)
    return np.transpose([multivariate_normal(*part).logpdf(states) for part in parts]) + np.log(weights)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("size", "features"), [(20_000, 2), (1500, 9), (1500, 38)])
def test_one_task_takes_the_same_steps_as_scikit_learn(size, features):
    random = np.random.default_rng(0)
    states = random.normal(size=(size, features)) + random.normal(size=(4, features))[np.arange(size) % 4]
    states /= states.std(axis=0)  # makes the two regularisations equal
    first, ours = (SharedMixture(4, max_iter=steps, tol=0, seed=0).fit([states]) for steps in (1, 6))
    theirs = GaussianMixture(
        4,
        max_iter=5,
        tol=0,
        weights_init=first.weights_[0],
        means_init=first.means_,
        precisions_init=np.linalg.inv(first.covariances_),
    ).fit(states)
    assert ours.n_iter_ == 6
    assert ours.means_ == pytest.approx(theirs.means_, abs=1e-8)
    assert ours.covariances_ == pytest.approx(theirs.covariances_, abs=1e-8)
    assert ours.weights_[0] == pytest.approx(theirs.weights_, abs=1e-8)
    assert ours.log_likelihood_ == pytest.approx(theirs.score(states))


def test_a_step_on_unequal_tasks_with_repeats_matches_the_equations():
    tasks = [task[:size].round() for task, size in zip(planted_tasks(), (4000, 300, 50), strict=True)]
    before, after = (SharedMixture(3, max_iter=steps, tol=0, seed=0).fit(tasks) for steps in (1, 2))
    joints = [log_joint(before, *pair) for pair in zip(tasks, before.weights_, strict=True)]
    shares = [np.exp(joint - logsumexp(joint, axis=1, keepdims=True)) for joint in joints]
    assert before.log_likelihood_ == pytest.approx(logsumexp(np.vstack(joints), axis=1).mean())
    assert after.weights_ == pytest.approx(np.array([share.mean(axis=0) for share in shares]))
    states = np.vstack(tasks)
    for mean, covariance, share in zip(after.means_, after.covariances_, np.vstack(shares).T, strict=True):
        assert mean == pytest.approx(np.average(states, axis=0, weights=share))
        ridge = 1e-6 * np.diag(states.var(axis=0))
        assert covariance == pytest.approx(np.cov(states.T, aweights=share, bias=True) + ridge)


@pytest.mark.parametrize("seed", range(5))
def test_it_recovers_planted_weights(seed):
    mixture = SharedMixture(3, seed=seed).fit(planted_tasks(seed=seed))
    order = planted_order(mixture)
    assert mixture.converged_
    assert mixture.means_[order] == pytest.approx(CENTRES, abs=0.1)
    assert mixture.weights_[:, order] == pytest.approx(PLANTED, abs=0.03)


def test_units_do_not_matter():
    tasks, units = [task.round() for task in planted_tasks()], np.array([1e-7, 3e5])
    plain = SharedMixture(6, seed=0).fit(tasks)
    scaled = SharedMixture(6, seed=0).fit([(task + 1000) * units for task in tasks])
    assert scaled.weights_ == pytest.approx(plain.weights_, abs=1e-6)
    assert scaled.means_ / units - 1000 == pytest.approx(plain.means_, abs=1e-6)
    assert scaled.covariances_ / np.outer(units, units) == pytest.approx(plain.covariances_, abs=1e-6)


@pytest.mark.parametrize("features", [2, 9, 38])
def test_the_thread_count_changes_no_bit(features):
    states = np.random.default_rng(0).normal(size=(12_001, features))
    fits = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            fits.append(SharedMixture(7, max_iter=2, seed=0).fit([states]))
    assert np.array_equal(fits[0].covariances_, fits[1].covariances_)


def assert_sound(mixture):
    assert np.isfinite(mixture.means_).all()
    assert np.isfinite(mixture.log_likelihood_)
    assert np.isfinite(np.linalg.cholesky(mixture.covariances_)).all()
    assert mixture.weights_.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    "states",
    [
        np.array([[9999], [0]], np.float32),
        [[3, column] for column in range(20)],
        [[step, step] for step in range(20)],
        [[0, 0], [1, 1]] * 50,
        [[0.1, 0.0]],
    ],
)
@pytest.mark.parametrize("components", [1, 2, 12])
def test_degenerate_states_give_positive_definite_covariances(states, components):
    assert_sound(SharedMixture(components, seed=0).fit([states]))


@settings(derandomize=True, deadline=None)
@given(small_tables, st.integers(1, 5))
def test_any_small_table_gives_a_sound_fit(states, components):
    assert_sound(SharedMixture(components, seed=0).fit([states, states[:1]]))


@settings(derandomize=True, deadline=None)
@given(small_tables)
def test_collapsing_counts_exactly(rows):
    states, counts = collapse(rows)
    assert dict(zip(map(tuple, states.T), counts, strict=True)) == Counter(map(tuple, rows))


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([], "no tasks"),
        (None, "no tasks"),
        ([[[1.0]], []], "Task 1 is empty"),
        ([[[1, 2], [3, np.nan]]], "nan in row 1, column 1"),
        ([[[-np.inf]]], "-inf in row 0"),
        ([[[1, 2]], [[1, 2, 3]]], "Task 1 has 3 features, not 2"),
        ([[[1, 2], [3]]], "rows of one length"),
        ([[["a"]]], "real numbers"),
        (np.ones((5, 2)), r"fit\(\[states\]\)"),
        ([np.ones((2, 1001))], "1001 features"),
    ],
)
def test_bad_states_are_named(tasks, message):
    with pytest.raises(WellwornError, match=message):
        SharedMixture(2).fit(tasks)


@pytest.mark.parametrize(
    "setting",
    [{"n_components": 0}, {"max_iter": 0}, {"tol": np.nan}, {"regularisation": 0}],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(WellwornError, match=next(iter(setting))):
        SharedMixture(**{"n_components": 2, **setting}).fit([[[1.0]]])
