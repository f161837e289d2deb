import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import wellworn as ww
from wellworn.comparison.analysis import intervals
from wellworn.comparison.analysis.measures import averages, steps_to_reach
from wellworn.comparison.analysis.verdicts import weigh
from wellworn.comparison.lifetime import Lifetime
from wellworn.comparison.results import Plan, Results
from wellworn.core.experience import EPISODE_COLUMNS


def plan(**changes):
    fields = {"title": "t", "tasks": ["a", "b"], "methods": ["scratch", "auto"], "seeds": [0, 1, 2]}
    fields |= {"episodes": 10, "steps": None, "best": None, "threshold": None, "settings": {}, "keys": {}}
    return Plan(**fields | changes)


def lifetime(*tasks):
    """Each task is a list of returns. An episode takes 10 steps, and succeeds with a return of 10."""
    returns = np.concatenate(tasks).astype(float)
    facts = {"judged": True, "learner": "q", "sources": {}, "notes": []}
    about = {"tasks": [facts | {"steps": 10 * len(x), "episodes": len(x)} for x in tasks]}
    return Lifetime(about, {"steps": np.full(len(returns), 10), "return": returns, "success": returns == 10})


def comparison(scratch, auto, **changes):
    lifetimes = {"scratch": [lifetime(scratch, scratch)] * 3, "auto": [lifetime(scratch, auto)] * 3}
    return ww.Comparison(Results(plan(**changes), [0, 1, 2], lifetimes))


SLOW, QUICK = [0] * 6 + [10] * 4, [4, 4] + [10] * 8


def test_every_metric_on_paper():
    found = comparison(SLOW, QUICK)
    expected = {
        "regret": 1.2,
        "regret_iqm": 1.2,
        "regret_ratio": 6 / 1.2,
        "jumpstart": 4,
        "final_return": 10,
        "final_gain": 0,
        "steps_to_threshold": 30,
        "reached_threshold": 1,
        "forward_transfer": (0.88 - 0.4) / (1 - 0.4),
        "forward_transfer_success": (0.8 - 0.4) / (1 - 0.4),
        "repaid_after": 100 / (70 - 30),
    }
    assert {name: found.table["auto"][name] for name in expected} == pytest.approx(expected)
    assert found.verdicts == {"auto": "helped"}
    assert str(found).startswith("auto helped: 5x less regret than scratch")


def test_harm_is_named_and_never_repaid():
    found = comparison(QUICK, SLOW)
    assert str(found).startswith("auto hurt: 5x more regret than scratch")
    assert found.table["auto"]["repaid_after"] == np.inf


def test_a_given_best_changes_the_ratio_but_not_the_verdict():
    found = comparison(SLOW, QUICK, best=[20, 20])
    assert found.table["auto"]["regret_ratio"] == pytest.approx(16 / 11.2)
    assert found.verdicts == {"auto": "helped"}


def test_a_run_that_never_reaches_the_threshold_counts_with_all_its_steps():
    row = comparison(SLOW, [5] * 10, threshold=[9, 9]).table["auto"]
    assert (row["steps_to_threshold"], row["reached_threshold"]) == (100, 0)


def test_a_gain_that_ends_below_scratch_says_so():
    assert "It ended 1 below scratch" in str(comparison(SLOW, [9] * 10))


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e6, -1e8)])
def test_units_of_reward_do_not_matter(scale, shift):
    row = comparison(*(np.array(x) * scale + shift for x in (SLOW, QUICK))).table["auto"]
    assert (row["verdict"], row["steps_to_threshold"]) == ("helped", 30)
    assert row["regret_ratio"] == pytest.approx(5)


def test_on_a_budget_of_steps_an_episode_weighs_its_length():
    episodes = np.array([(30, -30.0, False), (10, -10.0, True)], EPISODE_COLUMNS)
    means = averages(episodes, "return", plan(episodes=None, steps=50), np.array([0, 20, 40, 50.0]), 0.0)
    assert means.tolist() == [-30, -20, -10]


def test_one_lucky_episode_does_not_reach_the_threshold():
    episodes = np.array([(5, x, False) for x in (0, 10, 0, 0, 10, 10)], EPISODE_COLUMNS)
    assert steps_to_reach(episodes, 9, window=2) == 30


@pytest.mark.parametrize("count", [3, 5, 40])
def test_intervals_agree_with_scipy(count):
    values = np.random.default_rng(count).normal(size=(count, 4))
    low, high = stats.ttest_1samp(values[:, 0], 0).confidence_interval()
    assert intervals.mean(values[:, 0])[1:] == pytest.approx((low, high))
    bootstrapped = intervals.of_means(lambda means: means[..., 0], values)
    assert bootstrapped[1:] == pytest.approx((low, high), abs=0.03 * (high - low))
    assert intervals.interquartile_mean(values).value == pytest.approx(stats.trim_mean(values, 0.25, None))


def test_repeating_a_task_within_lifetimes_adds_no_evidence():
    values = np.random.default_rng(0).normal(size=(8, 1))
    once, often = (intervals.interquartile_mean(np.repeat(values, x, axis=1)) for x in (1, 20))
    assert often == pytest.approx(once)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, 10**6), st.integers(3, 8), st.floats(0.01, 3))
def test_the_ratios_interval_tells_the_same_as_the_verdict(seed, count, scale):
    scratch, other = np.random.default_rng(seed).gamma(2, size=(2, count)) * [[1], [scale]]
    value, low, high = intervals.ratio(scratch, other)
    assert low <= value <= high
    assert intervals.verdict(other, scratch) == (
        "helped" if low > 1 else "hurt" if high < 1 else "inconclusive"
    )


def test_two_seeds_give_no_verdict():
    assert intervals.verdict(np.array([1.0, 1.0]), np.array([9.0, 9.0])) == "inconclusive"


@pytest.fixture(scope="module")
def scratch_lifetimes():
    rooms = [gym.make("wellworn/Rooms-v0", map="....\n.##.\n....", task=task, slip=0.2) for task in (0, 1)]
    found = ww.compare(rooms, methods=[], seeds=300, episodes=5, learner="q", jobs=1)
    return found.results.lifetimes["scratch"]


@pytest.fixture(scope="module")
def scratch_regrets(scratch_lifetimes):
    return np.array([-life.episodes()[1]["return"].mean() for life in scratch_lifetimes])


def share_called(regrets, count, verdict, advantage=0.0):
    random = np.random.default_rng(count)
    arms = (random.choice(regrets, (2, count), replace=False) for _ in range(4000))
    return np.mean([verdict(x - advantage, y) != "inconclusive" for x, y in arms])


@pytest.mark.parametrize("count", [3, 4, 5, 10, 20])
def test_scratch_against_scratch_gets_a_verdict_about_one_time_in_twenty(scratch_regrets, count):
    # With the same seeds the arms would be identical, so each gets lifetimes of its own.
    # 4,000 draws measure a rate of 5% to within 0.7%.
    assert 0.025 < share_called(scratch_regrets, count, intervals.verdict) < 0.057


def test_a_real_advantage_is_found(scratch_regrets):
    assert share_called(scratch_regrets, 10, intervals.verdict, advantage=2 * scratch_regrets.std()) > 0.9


@pytest.mark.parametrize("count", [3, 5, 10, 20])
def test_weighing_the_final_policy_keeps_false_verdicts_near_one_in_twenty(
    scratch_lifetimes, scratch_regrets, count
):
    policies = np.array([np.mean(life.tasks[1]["policy"]["returns"]) for life in scratch_lifetimes])
    random = np.random.default_rng(count)
    arms = (random.choice(len(policies), (2, count, 1), replace=False) for _ in range(4000))
    verdicts = [
        weigh(scratch_regrets[x], scratch_regrets[y], policies[x] - policies[y]).verdict for x, y in arms
    ]
    rate = 1 - verdicts.count("inconclusive") / len(verdicts)
    print(f"False verdicts with {count} seeds: {rate:.1%}")
    assert 0.025 < rate < 0.062
