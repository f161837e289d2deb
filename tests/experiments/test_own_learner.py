import re
from contextlib import suppress
from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
from experiments.toys import Levers, levers, play, scripted

import wellworn as ww

SMALL = {"steps": 23, "seeds": 3, "jobs": 1}


def tasks_of(found, arm="transfer"):
    return [task for lifetime in found.results.lifetimes[arm] for task in lifetime.tasks]


def test_train_gets_what_it_returned_for_this_lifetime_only_and_paired_seeds(capsys):
    def train(env, steps, seed, earlier):
        print(steps, seed, *(policy.seed for policy in earlier))
        earlier.append("the list is its own")
        play(env, steps, lambda _: 1)
        policy = lambda _: 1  # noqa: E731
        policy.seed = seed
        return policy

    found = ww.compare(levers(), train=train, steps=10, seeds=2, jobs=1)
    assert list(found.table) == ["scratch", "transfer"]
    calls = [list(map(int, line.split())) for line in capsys.readouterr().out.splitlines()]
    a, b, c, d, e, f = seeds = [call[1] for call in calls[:3] + calls[6:9]]
    assert len(set(seeds)) == 6
    assert {call[0] for call in calls} == {10}
    lifetimes = [[a], [b], [c], [a], [b, a], [c, a, b], [d], [e], [f], [d], [e, d], [f, d, e]]
    assert [call[1:] for call in calls] == lifetimes


def test_the_wrapper_counts_episodes_and_gives_the_unfinished_one_no_row():
    found = ww.compare(levers(), train=scripted((2, 2), (2, 2)), success=lambda x: x["return"] > 10, **SMALL)
    first, second, _ = found.results.lifetimes["transfer"][0].episodes()
    assert first.tolist() == [(5, 10.0, False)] * 4
    assert second.tolist() == [(5, 11.0, True)] * 4
    assert {task["steps"] for task in tasks_of(found)} == {23}


class Counting(Levers):
    taken = 0

    def step(self, action):
        self.taken += 1
        return super().step(action)


class Model:
    def learn(self, env):
        self.core = env.unwrapped
        while True:
            with suppress(Exception):
                play(env, 1000, lambda _: 1)

    def predict(self, observation):
        assert 23 <= self.core.taken < 23 + 5, "only the evaluation went beyond the budget"
        return 2


def test_a_model_that_overruns_is_cut_at_the_budget_and_judged_as_it_was_there():
    found = ww.compare([Counting(bonus=1), Counting()], train=lambda env, *_: Model().learn(env), **SMALL)
    assert {task["steps"] for task in tasks_of(found)} == {23}
    assert found.table["transfer"]["policy_return"] == 10
    assert "12 of 12 runs tried to go past the budget" in str(found)


def test_a_loop_that_overruns_is_cut_and_keeps_its_policy_if_it_catches_that():
    def careless(env, steps, seed, earlier):
        play(env, 10 * steps, lambda _: 1)

    def careful(env, steps, seed, earlier):
        with suppress(ww.BudgetSpent):
            careless(env, steps, seed, earlier)
        return lambda _: 2

    found = ww.compare(levers(), train={"careless": careless, "careful": careful}, **SMALL)
    assert {task["steps"] for arm in found.table for task in tasks_of(found, arm)} == {23}
    assert np.isnan(found.table["careless"]["policy_return"])
    assert found.table["careful"]["policy_return"] == pytest.approx(10)
    assert "18 of 36 runs were cut at the budget before train returned" in str(found)


def test_a_loop_that_finishes_its_episodes_is_not_cut():
    def train(env, steps, seed, earlier):
        while steps > 0:
            over, env = False, deepcopy(env)
            env.reset()
            while not over:
                over, steps = any(env.step(1)[2:4]), steps - 1
        env.close()
        return lambda _: 1

    found = ww.compare(levers(), train=train, **SMALL)
    assert {(task["steps"], task["cut"]) for task in tasks_of(found)} == {(23, False)}


def test_a_learner_with_one_fixed_seed_still_gets_independent_lifetimes():
    def train(env, steps, seed, earlier):
        env.reset(seed=0)
        play(env, steps, lambda _: 1)
        return lambda _: 1

    found = ww.compare(levers(1.0), train=train, **SMALL)
    scratch, transfer = ([x.arrays["return"][0] for x in lives] for lives in found.results.lifetimes.values())
    assert scratch == transfer
    assert len(set(scratch)) == 3


def test_own_learners_stand_beside_ours_each_against_its_own_scratch(tmp_path):
    train = {"weak": scripted((0, 0), (1, 1)), "strong": scripted((2, 2), (1, 1))}
    keywords = {"train": train, "steps": 50, "seeds": 3, "gamma": 0.9, "results": tmp_path / "r.wwc"}
    found = ww.compare(levers(), ["last"], jobs=1, **keywords)
    assert list(found.table) == ["scratch", "last", "weak scratch", "weak", "strong scratch", "strong"]
    assert list(found.verdicts) == ["last", "weak", "strong"]
    assert (found.verdicts["weak"], found.verdicts["strong"]) == ("helped", "hurt")
    assert [found.table[x]["jumpstart"] for x in train] == pytest.approx([5, -5])
    assert str(ww.Comparison.load(tmp_path / "r.wwc")) == str(found)
    assert "strong hurt" in found.report(tmp_path / "page.html").read_text(encoding="utf-8")
    assert ww.compare(levers(), ["last"], jobs=1, **keywords).resumed == 18
    train["weak"] = scripted((0, 0), (2, 2))
    assert ww.compare(levers(), ["last"], jobs=1, **keywords).resumed == 12


def test_pictures_too_large_for_our_learners_are_fine_for_yours():
    space = gym.spaces.Box(0, 255, (84, 84), np.uint8)
    family = [gym.wrappers.TransformObservation(x, lambda _: space.low, space) for x in levers()]
    assert ww.compare(family, train=scripted((0, 1), (2, 2)), **SMALL).verdicts == {"transfer": "helped"}


def stale(env, steps, seed, earlier):
    play(earlier[0].env if earlier else env, steps, lambda _: 0)
    policy = lambda _: 0  # noqa: E731
    policy.env = env
    return policy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"train": lambda env, *_: play(env, 5, lambda _: 0)}, "train returned None"),
        ({"train": lambda *_: lambda _: 0}, "took no step"),
        ({"train": lambda env, *_: env.step(0)}, "Call env.reset() first"),
        ({"train": stale}, "env of an earlier task"),
        ({"train": lambda env: None}, "train(env, steps, seed, earlier)"),
        ({"train": {}}, "train(env, steps, seed, earlier)"),
        ({"steps": None}, "Give steps="),
        ({"gamma": 0.9}, "gamma= would not reach your learner"),
        ({"train": {"auto": stale}, "methods": ["auto"]}, "Two arms are called 'auto'"),
        ({"evaluations": -1}, "evaluations=-1"),
    ],
)
def test_mistakes_name_their_remedy(arguments, message):
    with pytest.raises(ww.WellwornError, match=re.escape(message)):
        ww.compare(levers(), **{"train": scripted((0, 0), (0, 0)), **SMALL, **arguments})
