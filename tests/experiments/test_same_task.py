"""The task that runs is the one that was built, seeds reach it, and saved lifetimes belong to it."""

import os
import random
import sys
import threading
import warnings

import gymnasium as gym
import numpy as np
import pytest
from experiments.toys import Corridor, Levers, scripted

import wellworn as ww
from wellworn.families.family import resolve
from wellworn.families.recipes import FixedReset

STEADY = {"train": scripted((1, 1), (1, 1)), "steps": 10, "seeds": 3, "jobs": 1}


def walker(gravity):
    env = gym.make("BipedalWalker-v3")
    env.unwrapped.world.gravity = 0, gravity
    return env


def test_gravity_that_a_copy_would_lose_is_refused_and_a_function_keeps_it():
    pytest.importorskip("Box2D")
    with pytest.raises(ww.WellwornError, match=r"'task 1' cannot be copied as it is .* Pass a function"):
        resolve([walker(-10), walker(-3)])
    makers = resolve(walker, [-10, -3]).values()
    assert [make().unwrapped.world.gravity[1] for make in makers] == [-10, -3]


class Forgetful(Levers):
    def __getstate__(self):
        return vars(self) | {"bonus": 0.0}


def test_any_env_that_pickles_badly_is_refused():
    with pytest.raises(ww.WellwornError, match="the reward of trial step 1 differs"):
        resolve([Forgetful(), Forgetful(bonus=1.0)])


def test_a_function_that_draws_a_new_task_for_each_run_is_refused():
    bonuses = iter(range(1, 100))
    with pytest.raises(ww.WellwornError, match="makes another task each time"):
        resolve(lambda _: Forgetful(bonus=next(bonuses)), 2)


def test_the_trial_adds_nothing_to_the_statistics_of_the_given_wrappers():
    family = [gym.wrappers.NormalizeReward(Levers(bonus=x)) for x in (0, 1)]
    before = vars(family[0].return_rms).copy()
    resolve(family)
    assert vars(family[0].return_rms) == before


SHARED = np.random.default_rng(0)


class Drawing(Levers):
    def __init__(self, kind):
        super().__init__(noise=1.0)
        self.kind, self.alias = kind, self.np_random if kind == "alias" else None
        self.sources = {
            "new": np.random.default_rng(0),
            "old": np.random.RandomState(0),
            "plain": random.Random(0),
        }
        if kind == "alias":
            self.sources = {}
        elif kind == "unseeded":
            self.sources[kind] = np.random.default_rng()
        elif kind == "locked":
            self.sources[kind], self.lock = random.Random(0), threading.Lock()

    def draw(self):
        others = {"module": SHARED, "numpy": np.random, "python": random, "alias": self.alias}
        return (self.sources | others)[self.kind].random()


@pytest.mark.parametrize(
    "kind", ["new", "old", "plain", "unseeded", "locked", "module", "numpy", "python", "alias"]
)
def test_a_generator_that_ignores_the_seed_still_gives_independent_paired_lifetimes(kind):
    before = random.getstate(), SHARED.bit_generator.state
    found = ww.compare(lambda _: Drawing(kind), tasks=2, **STEADY)
    scratch, transfer = (
        [x.arrays["return"][-1] for x in lives] for lives in found.results.lifetimes.values()
    )
    assert scratch == transfer
    assert len(set(scratch)) == 3
    assert (random.getstate(), SHARED.bit_generator.state) == before


class Lazy(Levers):
    def __init__(self, task):
        super().__init__(bonus=None)
        self.generator = np.random.default_rng(task)

    def reset(self, **keywords):
        self.bonus = self.generator.random() if self.bonus is None else self.bonus
        return super().reset(**keywords)


def test_a_task_that_is_drawn_at_the_first_reset_stays_the_same():
    found = ww.compare([Lazy(1), Lazy(2)], **STEADY)
    for lifetime in found.results.lifetimes["scratch"]:
        assert lifetime.arrays["return"][-1] == pytest.approx(5 + 5 * np.random.default_rng(2).random())


class HomeMade(Levers):
    state = 1

    def draw(self):
        self.state = self.state * 16807 % (2**31 - 1)
        return self.state / 2**31


def test_noise_that_no_seed_can_reach_is_refused():
    with pytest.raises(ww.WellwornError, match=r"ignores its seed.*super\(\).reset\(seed=seed\)"):
        resolve([HomeMade(1.0), HomeMade(2.0)])


class Outside(Levers):
    def draw(self):
        return int.from_bytes(os.urandom(4)) / 2**32


def test_an_env_that_never_repeats_itself_runs_with_a_warning_and_is_not_resumed(tmp_path):
    for _ in range(2):
        with pytest.warns(UserWarning, match="does not repeat itself"):
            assert ww.compare([Outside(1.0), Outside(2.0)], results=tmp_path / "r.wwc", **STEADY).resumed == 0


class Reseeding(Levers):
    def reset(self, *, seed=None, options=None):
        self.generator = np.random.RandomState(seed)
        return super().reset(seed=seed)

    def draw(self):
        return self.generator.normal()


def test_a_fixed_reset_does_not_fix_the_noise_of_an_envs_own_generator():
    env = FixedReset(Reseeding(1.0), 1)
    assert len({env.reset(seed=seed) and env.step(0)[1] for seed in (0, None, None, 1)}) == 4


class Masked(Levers):
    def action_masks(self):
        return [True, True, False]

    def reset(self, *, seed=None, options=None):
        assert options == {"level": 1}
        return super().reset(seed=seed)

    def step(self, action):
        assert action != 2
        return super().step(action)


def test_trials_and_random_play_obey_masks_and_reset_options():
    with warnings.catch_warnings(action="error"):
        ww.compare([Masked(), Masked(bonus=1)], reset_options={"level": 1}, **STEADY)


class Importing(Corridor):
    def step(self, action):
        observation, _, terminated, truncated, info = super().step(action)
        if not terminated:
            return observation, 0.0, terminated, truncated, info
        from prize_settings import PRIZE

        return observation, PRIZE, terminated, truncated, info


def test_a_constant_that_step_imports_voids_saved_lifetimes_though_no_trial_sees_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def resumed(prize, **keywords):
        (tmp_path / "prize_settings.py").write_text(f"PRIZE = {prize}")
        monkeypatch.delitem(sys.modules, "prize_settings", raising=False)
        keywords = STEADY | {"steps": 60, "results": tmp_path / "r.wwc"} | keywords
        found = ww.compare([Importing(55), Importing(56)], **keywords)
        assert found.table["transfer"]["policy_return"] == prize
        return found.resumed

    assert [resumed(10), resumed(10), resumed(1000)] == [0, 6, 0]
    assert [resumed(1000, version="b"), resumed(1000, version="b"), resumed(1000, version="c")] == [0, 6, 0]


def test_mujoco_resumes_until_its_model_changes(tmp_path):
    pytest.importorskip("mujoco")

    def resumed(mass):
        family = [gym.make("InvertedPendulum-v5"), gym.make("InvertedPendulum-v5")]
        family[1].unwrapped.model.body_mass[-1] = mass
        train = scripted(*[(np.zeros(1), np.zeros(1))] * 2)
        return ww.compare(family, results=tmp_path / "r.wwc", **STEADY | {"train": train}).resumed

    assert [resumed(2), resumed(2), resumed(3)] == [0, 6, 0]
