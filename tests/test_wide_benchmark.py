import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).parents[1]))

import wellworn as ww
from benchmarks.wide import Outcome, tabulate
from benchmarks.wide.__main__ import main
from benchmarks.wide.exact import Exact
from benchmarks.wide.families import GROUPS
from benchmarks.wide.families.commerce import store
from benchmarks.wide.families.generated import corridor, river
from benchmarks.wide.horizons import Horizon, first_below
from benchmarks.wide.kinds import HIDDEN, Case
from benchmarks.wide.measuring import steps_until_found
from benchmarks.wide.report import Results, read, targets
from benchmarks.wide.simulator import as_actions, as_function, simulate

FAMILIES = {name: family for members in GROUPS.values() for name, family in members.items()}


def small_mdp(seed, limit, ending):
    random = np.random.default_rng(seed)

    def outcomes(state, action):
        for following, chance in enumerate(random.dirichlet(np.ones(4))):
            yield Outcome(chance, (following,), random.normal(), random.random() < ending, noise=0.3)

    return tabulate((4,), 3, outcomes, starts=[(0,), (2,)], limit=limit)


def naive_values(mdp, policy, steps, gamma=1.0):
    """By the matrix of one policy's moves, with no early stop."""
    taken = np.arange(mdp.states), np.array(policy)
    moves = mdp.probability[taken] * ~mdp.terminated[taken]  # outcome k of a small MDP leads to state k
    rewards = (mdp.probability * mdp.reward)[taken].sum(axis=1)
    if steps is None:
        return np.linalg.solve(np.eye(mdp.states) - gamma * moves, rewards)
    return sum(np.linalg.matrix_power(moves, step) @ rewards for step in range(steps))


def play(env, act, episodes):
    returns = np.zeros(episodes)
    for episode in range(episodes):
        observation, ended = env.reset(seed=episode)[0], [False]
        while not any(ended):
            observation, reward, *ended, _ = env.step(act(observation))
            returns[episode] += reward
    return returns


def agrees(samples, mean):
    return abs(np.mean(samples) - mean) <= 4 * np.std(samples) / np.sqrt(len(samples)) + 1e-9


@pytest.mark.parametrize(("seed", "limit", "ending"), list(product(range(2), (3, 90), (0.0, 0.3))))
def test_the_best_policy_and_the_returns_match_a_search_of_all_policies(seed, limit, ending):
    task = Exact(mdp := small_mdp(seed, limit, ending))
    policies = list(product(range(3), repeat=4))
    assert tuple(task.best_policy) == max(policies, key=lambda x: naive_values(mdp, x, None, 0.99).sum())
    for policy in policies[::7]:
        expected = mdp.start @ naive_values(mdp, policy, limit)
        assert task.episode_return(np.array(policy)) == pytest.approx(expected, abs=1e-6)
        assert expected <= task.clocked_return + 1e-9


def test_the_corridor_by_arithmetic():
    task = Exact(corridor())
    assert task.best_return == task.clocked_return == 100 - 8
    assert task.episode_return(np.zeros(12, int)) == 10 - 1
    # A fair walk from 2 ends at 11 with the chance 2/11, after 2 × 9 steps. The time limit cuts a few.
    assert task.random_return == pytest.approx(2 / 11 * 100 + 9 / 11 * 10 - 17, abs=1)
    env = simulate(task.mdp, task.gaps, 5)
    play(env, lambda _: 0, 1), play(env, lambda _: 1, 1)
    assert env.unwrapped.records.tolist() == [[92 - 9, 0], [2, 11]]
    assert env.unwrapped.first_success == 2


def test_riverswim_pays_upstream():
    task = Exact(river())
    assert task.best_policy.tolist() == [1] * 6
    assert task.episode_return(np.zeros(6, int)) == pytest.approx(200 * 0.005)


@pytest.mark.parametrize(("limit", "ending"), [(4, 0.0), (40, 0.0), (10, 0.2)])
def test_counted_regret_is_the_return_given_up_and_none_for_the_best_policy(limit, ending):
    task, random = Exact(small_mdp(0, limit, ending)), np.random.default_rng(0)
    env = simulate(task.mdp, task.gaps, 1000)
    assert agrees(play(env, lambda _: random.integers(3), 1000), task.random_return)
    assert agrees(env.unwrapped.records[0], task.random_regret)
    env = simulate(task.mdp, task.gaps, 20)
    play(env, as_function(task.mdp, task.best_policy), 20)
    assert env.unwrapped.records[0].tolist() == [0] * 20


def test_a_discounted_task_counts_discounted_regret():
    task = Exact(replace(corridor(), discounted=True))
    far, near = 100 * 0.99**8 - sum(0.99**time for time in range(8)), 10 * 0.99 - 1
    assert task.best_return == pytest.approx(far)
    play(env := simulate(task.mdp, task.gaps, 1), lambda _: 0, 1)
    assert env.unwrapped.records[0] == pytest.approx([far - near])


@pytest.mark.parametrize("name", ["pricing", "taxi"])
def test_a_learner_and_the_simulator_count_the_same_episodes(name):
    task = Case(FAMILIES[name], 0).usual
    run = ww.learn(env := simulate(task.mdp, task.gaps, 30), episodes=30, seed=0)
    assert env.unwrapped.records[1].tolist() == run.episodes["steps"].cumsum().tolist()
    assert task.mdp.mask[np.arange(task.mdp.states), as_actions(task.mdp, run.policy)].all()


def test_the_model_of_the_store_is_the_built_in_store():
    task, env = Exact(store(4.5, 15)), gym.make("wellworn/Store-v0")
    assert as_actions(task.mdp, lambda seen, _: env.unwrapped.rule(seen)).tolist() == task.mdp.rule.tolist()
    assert task.episode_return(task.mdp.rule) == pytest.approx(-442.4, abs=0.05)
    assert agrees(play(env, as_function(task.mdp, task.best_policy), 200), task.best_return)
    assert agrees(play(env, lambda _: 6, 200), task.episode_return(np.full(451, 6)))


def test_relabelling_changes_no_return():
    task, random = Case(FAMILIES["taxi"], 0).usual, np.random.default_rng(0)
    for other in Exact(task.mdp.with_permuted_controls(random)), Exact(task.mdp.with_shuffled_states(random)):
        assert (other.best_return, other.random_return) == pytest.approx(
            (task.best_return, task.random_return)
        )
        assert (other.best_policy != task.best_policy).mean() > 0.5


@pytest.mark.parametrize("name", FAMILIES)
def test_rules_are_good_and_hidden_improvements_lie_off_the_old_route(name):
    case = Case(FAMILIES[name], 0)
    task = case.usual
    assert task.random_regret > 0
    assert task.clocked_return - task.best_return < 0.03 * task.random_regret
    assert task.mdp.rule is None or task.score(task.mdp.rule) > 0.93
    for before, after in map(case.change, filter(case.offers, HIDDEN)):
        stale = after.episode_return(before.best_policy)
        assert stale - before.best_return < (after.best_return - before.best_return) / 3


def test_a_failed_source_never_succeeded():
    with ww.Library() as library:
        Case(FAMILIES["grid"], 0, Horizon(10, 500, True)).fill(library, "failed")
        assert [task.episodes["success"].any() for task in library.tasks] == [False] * 5


def test_h_is_where_the_smoothed_curve_gets_low():
    assert first_below(np.linspace(1, 0, 201)[:-1] ** 8, 0.1) == pytest.approx(52, abs=1)
    assert first_below([1] * 20 + [0] + [1] * 20, 0.1) is None


def test_an_improvement_is_found_when_most_episodes_use_it():
    regrets = np.array([9, 0, *[9] * 10, 0, 0, 9, *[0] * 10])
    assert steps_until_found(regrets, 10 * np.arange(1, 26), missed=9) == 130
    assert steps_until_found(regrets[:15], np.arange(15), missed=9) == np.inf


def test_the_report_compares_regrets_in_each_seeds_own_units():
    regrets = {"scratch": (8, 800), "auto": (1, 300), "mean": (2, 100), "max": (8, 900)}
    labels = {"family": "x", "kind": "related"}
    rows = [
        {**labels, "arm": arm, "seed": seed, "random_regret": 100**seed, "regret_h": pair[seed]}
        for (arm, pair), seed in product(regrets.items(), (0, 1))
    ]
    assert [(measured.split()[0], met) for *_, measured, met in targets(Results(rows))] == [
        ("4.00", True),
        ("4.00", False),
        ("0.75", False),
        ("0.75", False),
    ]


def test_a_module_of_unseen_families_is_run_and_reported_apart(tmp_path, capsys):
    readme = (Path(__file__).parents[1] / "benchmarks/wide/README.md").read_text()
    (module := tmp_path / "more.py").write_text(readme.split("```python\n")[1].split("```")[0])
    options = "--families unseen --kinds related rule failed --arms scratch auto --seeds 0 --no-final"
    command = ["run", *options.split(), "--module", str(module), "--cache", str(tmp_path), "--out"]
    for name in "fresh.csv", "cached.csv":
        main([*command, str(tmp_path / name)])
    fresh, cached = read([tmp_path / "fresh.csv"]), read([tmp_path / "cached.csv"])
    assert [(row["kind"], row["arm"]) for row in fresh] == list(
        product(("related", "rule"), ("scratch", "auto"))
    )
    assert [row["regret_20h"] for row in fresh] == [row["regret_20h"] for row in cached]
    assert module.with_suffix(".json").exists()
    main(["report", str(tmp_path / "fresh.csv")])
    assert capsys.readouterr().out.startswith("# Unseen families")


@pytest.mark.parametrize(
    ("family", "kind", "least"),
    [
        ("routing", "related", 3),
        ("irrigation", "related", 3),
        ("heating", "related", 3),
        ("rooms-goal", "related", 5),
        ("grid", "permuted", 5),
        ("maintenance", "rule", 5),
        ("fishery", "log", 5),
        ("random", "payoffs", 0.6),
        ("heating", "unrelated", 0.6),
    ],
)
def test_a_slice_of_the_benchmark_holds_its_targets(family, kind, least, tmp_path):
    options = f"--families {family} --kinds {kind} --arms scratch auto --seeds 0:3 --no-long"
    main(["run", *options.split(), "--out", str(tmp_path / "slice.csv")])
    results = Results(read([tmp_path / "slice.csv"]))
    assert results.gain(family, kind, "auto", "regret_h") >= least
    assert results.worst_final(family, kind, "auto") >= 0.95
