"""The parts of the sweeping learner, against SciPy and value iteration."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import dirichlet_multinomial

from wellworn.learners.sweeping.model import BORROWED, MASS, TOTAL, Model
from wellworn.learners.sweeping.outlook import Outlook, one_step_values, price_all
from wellworn.learners.sweeping.plan import Plan
from wellworn.learners.sweeping.pooling import Pool, pool_all, pool_pair
from wellworn.learners.sweeping.solving import solve


def model_of(counts, rewards, discounts):
    """From arrays (states, actions, next states)."""
    model, links = Model(counts.shape[1]), np.argwhere(counts)
    model.reserve_rows(counts.shape[2], counts.shape[1])
    tallies = np.column_stack([x[counts > 0] for x in (counts, rewards, discounts, 0 * counts)])
    model.add(np.column_stack([links, tallies[:, 2] == 0]), tallies)
    return model


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([0.5, 0.99]), st.sampled_from([0.0, 0.1, 0.6]))
def test_solving_matches_value_iteration(seed, gamma, density):
    random, shape = np.random.default_rng(seed), (12, 3, 12)
    counts = (
        random.integers(1, 5, shape) * (random.random(shape) < density)
        + np.eye(12)[random.integers(12, size=(12, 3))]
    )
    rewards, discounts = random.normal(size=shape), gamma * (random.random(shape) > 0.05 * (seed % 2))
    model, plan = model_of(counts, rewards, discounts), Plan(3)
    plan.fit(model)
    plan.values[:], plan.precision = random.normal(0, 100, 12), 1e-10
    pool_all(model, Pool(), 12, False)
    outlook = Outlook(worth=plan.values, first_values=np.full((12, 3), np.nan), shifts=np.zeros(0))
    price_all(model, plan, outlook, 12)
    solve(model, plan, 12, gamma, 5000, density > 0)
    chances, q = counts / counts.sum(axis=2, keepdims=True), np.zeros((12, 3))
    for _ in range(3000):
        q = (chances * (rewards + discounts * q.max(axis=1))).sum(axis=2)
    assert one_step_values(model, plan, 12) == pytest.approx(q, abs=1e-6)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6))
def test_a_source_counts_by_its_posterior_against_scratch(seed):
    random = np.random.default_rng(seed)
    own, theirs = random.integers(1, 8, 4), random.integers(0, 8, 4) + np.eye(4)[0]
    model, pool = (
        model_of(own.reshape(1, 1, 4), np.zeros((1, 1, 4)), np.full((1, 1, 4), 0.9)),
        Pool(judged=True),
    )
    pool.tallies = np.zeros((4, 1, 4))
    pool.tallies[:, 0, MASS], pool.totals = theirs, np.array([[theirs.sum()]])
    pool.shares, pool.weights, pool.changed, pool.novelty, pool.base_chance = [1.0], [0.0], 0.2, 2.0, 0.25
    pool_pair(model, pool, 0, 0)
    same, new = (dirichlet_multinomial(prior + 0.5, own.sum()).pmf(own) for prior in (theirs, np.zeros(4)))
    borrowed = theirs.sum() * 0.8 * same / (0.8 * same + 0.2 * new)
    assert model.pairs[0, 0, TOTAL] == pytest.approx(own.sum() + borrowed)
    assert model.pairs[0, 0, BORROWED] == pytest.approx(borrowed / (own.sum() + borrowed))
