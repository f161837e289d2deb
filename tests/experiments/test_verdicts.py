"""What a comparison says, on tasks and learners whose merits are known."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from experiments.toys import Corridor, Levers, levers, play, scripted
from scipy import stats

import wellworn as ww
from wellworn.comparison.analysis import intervals
from wellworn.comparison.analysis.verdicts import seeds_needed, weigh
from wellworn.comparison.lifetime import Lifetime
from wellworn.comparison.results import Plan, Results

FIXTURES = Path(__file__).parents[1] / "fixtures"


def judged(family, train, steps=100, seeds=4, **keywords):
    return ww.compare(family, train=train, steps=steps, seeds=seeds, jobs=1, **keywords)


def headline(found):
    return str(found).splitlines()[0]


@pytest.mark.parametrize(
    ("helped", "verdict", "words"),
    [
        ((2, 2), "helped", "transfer helped"),
        ((2, 1), "helped", "transfer helped"),
        ((0, 1), "hurt", "transfer hurt"),
        ((2, 0), "mixed", "more while learning, but ended with worse policies"),
        ((0, 2), "mixed", "less while learning, but ended with better policies"),
        ((1, 0), "hurt", "its final policies earned 0 against 5"),
        ((1, 2), "helped", "its final policies earned 10 against 5"),
    ],
)
def test_the_verdict_weighs_regret_and_the_final_policy(helped, verdict, words):
    def train(env, steps, seed, earlier):
        learning, final = helped if earlier else (1, 1)
        play(env, steps // 2, lambda _: learning)
        play(env, steps // 2, lambda _: 2)
        return lambda _: final

    found = judged(levers(), train)
    assert (found.verdicts, words in headline(found)) == ({"transfer": verdict}, True)
    assert found.table["transfer"]["policy_return"] == pytest.approx(5 * helped[1])
    assert found.table["transfer"]["policy_gain"] == pytest.approx(5 * helped[1] - 5)


def test_eight_stores_whose_inherited_policies_are_worse_are_mixed():
    def train(env, steps, seed, earlier):
        store, random = env.unwrapped, np.random.default_rng(seed)
        # Scratch explores at great cost and finds the rule. Transfer keeps two units too many throughout.
        ample = lambda x: store.rule(x - [2, 0])  # noqa: E731
        play(env, steps // 2, ample if earlier else lambda _: int(random.integers(11)))
        play(env, steps // 2, ample if earlier else store.rule)
        return ample if earlier else store.rule

    stores = [gym.make("wellworn/Store-v0", task=task) for task in range(8)]
    assert all(store.unwrapped.base_stock for store in stores)  # worked out once, and not in every copy
    found = judged(stores, train, steps=400, seeds=3)
    assert found.table["transfer"]["regret_ratio_low"] > 1
    assert found.verdicts == {"transfer": "mixed"}


def test_policies_that_lose_19_of_21_runs_are_mixed_though_one_disaster_defeats_the_t_test():
    gain = np.full((3, 7), -50.0)
    gain[0, 0], gain[1, 0], gain[2, 0] = 10, 10, -4000
    assert stats.ttest_1samp(gain.mean(axis=1), 0).pvalue > 0.3
    regret = np.full((3, 7), 400.0)
    assert weigh(regret, 2.48 * regret, gain).verdict == "mixed"
    assert weigh(regret, 2.48 * regret, np.full((3, 7), -0.1)).verdict == "helped"


def test_our_final_policies_are_evaluated_outside_the_budget():
    found = ww.compare([Corridor(4, 1.0), Corridor(5, 3.0)], seeds=3, steps=500, evaluations=7, jobs=1)
    for lifetime in found.results.lifetimes["auto"]:
        assert [task["steps"] for task in lifetime.tasks] == [500, 500]
        assert [task["policy"]["returns"] for task in lifetime.tasks] == [[1.0] * 7, [3.0] * 7]


def test_a_random_policy_and_rules_stand_beside_the_methods(tmp_path):
    def rising(env, steps, seed, earlier):
        play(env, steps // 2, lambda _: 0)
        play(env, steps // 2, lambda _: 1)
        return lambda _: 1

    rules = {"middle <b>": lambda _: 1, "by task": [lambda _: 0, lambda _: 2, lambda _: 2]}
    found = judged(levers(), rising, steps=10_000, seeds=3, rules=rules)
    assert "middle <b> 5; by task 10." in str(found)
    assert np.mean([x.returns for x in found.results.plan.chance]) == pytest.approx(5, abs=0.6)
    assert "Next to nothing was learnt" in str(found)
    assert "doubtful, since the rule 'by task' earns more" in str(found)
    assert "middle &lt;b&gt; 5" in found.report(tmp_path / "page.html").read_text(encoding="utf-8")
    with pytest.raises(ww.WellwornError, match="one for each of 3 tasks"):
        judged(levers(), scripted((0, 1), (1, 1)), rules={"short": [lambda _: 0]})


def test_the_best_is_doubtful_while_curves_rise_and_not_once_they_are_level():
    def rising(env, steps, seed, earlier):
        play(env, steps * 4 // 5, lambda _: 0)
        play(env, steps // 5, lambda _: 2)
        return lambda _: 2

    assert "still rising" in str(judged(levers(), rising))
    assert "doubtful" not in str(judged(levers(), scripted((1, 2), (2, 2))))


def test_a_car_that_never_arrives_has_learnt_nothing():
    cars = [gym.make("MountainCar-v0") for _ in range(2)]
    for car, force in zip(cars, (1e-5, 2e-5), strict=True):
        car.unwrapped.force = force
    found = ww.compare(cars, seeds=3, episodes=3, jobs=1)
    assert headline(found) == "auto is inconclusive: nothing was learnt."
    assert found.table["auto"]["reached_threshold"] == 0


class Pit(Corridor):
    """Steps cost 1, the goal is far, and action 0 in the fourth cell is a pit that costs 10."""

    def step(self, action):
        if self.place == 3 and not action:
            return 3, -10.0, True, False, {}
        self.place = min(self.place + int(action), 60)
        return self.place, -1.0, False, False, {}


def test_jumping_into_a_pit_sooner_is_not_help():
    def train(env, steps, seed, earlier):
        play(env, steps // 2, lambda x: int(x < 3 or not earlier))
        play(env, steps // 2, lambda x: int(x < 3))
        return lambda x: int(x < 3)

    found = judged([gym.wrappers.TimeLimit(Pit(x), 50) for x in (4, 5)], train, steps=400)
    assert found.table["transfer"]["jumpstart_low"] > 0
    assert headline(found) == "transfer is inconclusive: nothing was learnt."


def test_a_learner_no_better_than_chance_has_learnt_nothing():
    found = judged(levers(1.0), scripted((lambda x: x.integers(3), 0), (lambda x: x.integers(3), 0)), 1000)
    assert "no method ended clearly above a random policy" in str(found)


def test_where_only_the_goal_pays_the_saving_in_steps_decides():
    found = judged([Corridor(4), Corridor(5)], scripted((lambda x: x.integers(2), 1), (1, 1)), steps=500)
    assert found.verdicts == {"transfer": "helped"}
    assert "an episode took 5 steps against" in headline(found)
    assert found.table["scratch"]["episode_steps"] == pytest.approx(10, rel=0.1)


def on_paper(scratch, auto, **changes):
    """Each arm lists its lifetimes, and each of those the steps and returns of the second task's episodes."""

    def lifetime(episodes):
        steps, returns = np.array(episodes * 2, float).T
        task = {"judged": False, "learner": "q", "sources": {}, "notes": [], "episodes": len(episodes)}
        arrays = {"steps": steps.astype(int), "return": returns, "success": returns > 0}
        return Lifetime({"tasks": [task | {"steps": int(steps.sum() / 2)}] * 2}, arrays)

    seeds = list(range(len(auto)))
    fields = {"episodes": len(auto[0]), "steps": None, "best": None, "threshold": None, "format": 2} | changes
    plan = Plan("t", ["a", "b"], ["scratch", "auto"], seeds, settings={}, keys={}, **fields)
    lifetimes = {"scratch": list(map(lifetime, scratch)), "auto": list(map(lifetime, auto))}
    return ww.Comparison(Results(plan, seeds, lifetimes))


def test_on_a_budget_of_episodes_too_the_saving_in_steps_shows():
    found = on_paper([[(x, 1)] * 5 for x in (390, 398, 406)], [[(x, 1)] * 5 for x in (130, 140, 150)])
    assert (
        headline(found)
        == "auto helped: for the same return, an episode took 140 steps against 398 from scratch."
    )


def test_failing_in_few_steps_never_repays():
    slow, failing = [(100, 0)] * 7 + [(30, 1)] * 3, [(44, 0)] * 10
    found = on_paper([slow] * 3 + [[(115, 0)] * 10], [failing] * 4, threshold=[1, 1])
    assert [found.table[x]["reached_threshold"] for x in ("scratch", "auto")] == [0.75, 0]
    assert found.table["auto"]["repaid_after"] == np.inf
    rows = [x for x in str(found).splitlines() if x.startswith(("Steps to the", "Tasks until"))]
    assert [row.split()[-1] for row in rows] == ["never", "never"]


def test_a_headline_and_its_ratio_agree_with_the_verdict():
    random, verdicts = np.random.default_rng(0), set()
    for draw in range(200):
        luck = random.normal(0, 0.2, 3)  # of the seed, so that both regrets may be near 0 or below it
        arms = [luck + random.normal(x, 0.03, 3) for x in (0, random.normal(0, 0.2))]
        found = on_paper(*([[(5, x)] * 5 for x in arm] for arm in arms), best=[0.5, 0.5])
        regrets = 0.5 - np.array(arms)
        _, low, high = intervals.connected_ratio(*regrets)
        verdicts.add(verdict := found.verdicts["auto"])
        if (regrets.mean(axis=1) > 0).all():
            assert verdict == ("helped" if low > 1 else "hurt" if high < 1 else "inconclusive")
        if draw < 40:
            assert "at least 0" not in headline(found)
            assert verdict != "inconclusive" or "regret than" not in headline(found)
    assert verdicts == {"helped", "hurt", "inconclusive"}


def test_an_inconclusive_verdict_says_how_many_seeds_would_settle_it():
    gains = np.array([1.0, 0.0, 2.0, -1.0, 3.0, -2.0])
    needed = seeds_needed(gains)
    draws = np.random.default_rng(0).normal(gains.mean(), gains.std(ddof=1), (2000, needed))
    assert (stats.ttest_1samp(draws, 0, axis=1).pvalue < 0.05).mean() == pytest.approx(0.8, abs=0.03)
    found = on_paper([[(5, 0)] * 5] * 6, [[(5, x)] * 5 for x in gains])
    assert f"About {needed} seeds would probably settle it" in str(found)


def test_tasks_that_are_the_same_by_accident_are_said_to_behave_alike():
    def said(family):
        return [x for x in str(judged(family, scripted((1, 2), (2, 2)))).splitlines() if "behave alike" in x]

    family = [Levers(), Levers(), Levers()]
    assert said(family)[0].startswith("The tasks 'task 0', 'task 1' and 'task 2' behave alike")
    for number, env in enumerate(family):
        env.unused = number
    assert said(family)[0].startswith("The tasks 'task 0', 'task 1' and 'task 2' behave alike")
    assert not said(levers())


def test_tasks_that_differ_only_at_a_far_goal_are_not_alike():
    family = [gym.wrappers.TimeLimit(Corridor(50, prize), 55) for prize in (1.0, 2.0, 3.0)]
    assert "alike" not in str(judged(family, scripted((1, 1), (1, 1))))
    assert "alike" not in str(judged(family, scripted((1, 0), (1, 0))))


@pytest.mark.parametrize("format", [1, 2])
def test_a_saved_comparison_keeps_the_figures_that_its_release_gave(format):
    found = ww.Comparison.load(FIXTURES / f"comparison-{format}.db")
    for method, row in json.loads((FIXTURES / f"figures-{format}.json").read_text()).items():
        assert [found.table[method][x] for x in ("method", "verdict")] == [
            row.pop("method"),
            row.pop("verdict"),
        ]
        for name, figure in row.items():
            # The first release estimated standard errors from 2,000 resamples, to within 2%.
            bound = format == 1 and name.endswith(("_low", "_high"))
            error = 0.03 * abs(figure - row[name.rpartition("_")[0]]) if bound and np.isfinite(figure) else 0
            assert found.table[method][name] == pytest.approx(figure, 1e-9, error, nan_ok=True), name
    assert np.isnan(found.table["auto"]["policy_return"]) == (format == 1)
