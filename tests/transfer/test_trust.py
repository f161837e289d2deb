"""Each rule of trust fires where it should and says so, and none fires on a task that has not changed."""

import gymnasium as gym
import numpy as np
import pytest
from small_envs import Scripted, mountain_car, relabelled

import wellworn as ww
from wellworn.core import constants

LETTING_GO = {"misfit", "disappointed", "overtaken"}


def library_of(*envs, **budget):
    library = ww.Library()
    for seed, env in enumerate(envs):
        library.add(ww.learn(env, seed=100 + seed, **budget))
    return library


def kinds(run):
    return {event.kind for event in run.events}


def rooms(**arguments):
    return gym.make("wellworn/Rooms-v0", **arguments)


def earned(run, episodes=100):
    return ww.evaluate(run.policy, run.env, episodes, seed=0).mean


@pytest.fixture(scope="module")
def store():
    return ww.learn(gym.make("wellworn/Store-v0"), steps=60_000, seed=0)


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_not_taken_for_misfit(store, seed):
    library = ww.Library()
    library.add(store, "same")
    run = ww.learn(store.env, library=library, episodes=30, seed=seed)
    assert run.sources == {"same": 1.0}
    assert not kinds(run) & {*LETTING_GO, "matched actions", "rescaled rewards"}
    assert run.episodes["return"].mean() > 1.2 * earned(store)


def test_a_final_policy_from_earlier_values_is_as_good_as_its_late_curve(store):
    library = ww.Library()
    library.add(store)
    run = ww.learn(store.env, library=library, method="last", episodes=100, seed=0)
    assert earned(run) > 1.1 * run.episodes["return"][-30:].mean()


def test_an_imported_rule_is_a_head_start_that_is_not_lost():
    env, library = gym.make("wellworn/Store-v0"), ww.Library()
    library.add_policy(env.unwrapped.rule, env)
    run, rule = (
        ww.learn(env, library=library, episodes=200, seed=0),
        ww.evaluate(env.unwrapped.rule, env, 100, 0),
    )
    assert run.episodes["return"][:20].mean() > 1.25 * rule.mean
    assert earned(run) > 1.1 * rule.mean


def test_a_log_of_the_best_path_is_followed_from_the_first_episode():
    env, library = gym.make("CliffWalking-v1"), ww.Library()
    path = {"observations": [36, *range(24, 36), 47], "actions": [0, *[1] * 11, 2], "rewards": [-1.0] * 13}
    library.add_episodes([path] * 20, env=env)
    assert ww.learn(env, library=library, episodes=10, seed=0).episodes["return"].tolist() == [-13] * 10


def test_sources_that_never_delivered_do_not_hold_a_taxi_back():
    stuck = gym.wrappers.TransformAction(gym.make("Taxi-v4"), lambda action: min(action, 4), None)
    run = ww.learn(gym.make("Taxi-v4"), library=library_of(stuck, stuck, steps=20_000), episodes=300, seed=0)
    assert "disappointed" in kinds(run)
    assert run.episodes["return"][-100:].mean() > 4


def test_a_goal_that_is_gone_disappoints():
    run = ww.learn(
        rooms(goal=(22, 22)), library=library_of(rooms(goal=(2, 2)), episodes=200), episodes=5, seed=0
    )
    assert kinds(run) & LETTING_GO == {"disappointed"}
    assert run.sources


def test_unrelated_models_are_a_misfit():
    def scrambled(seed):
        cells = np.random.default_rng(seed).permutation(625)
        env = rooms()
        return gym.wrappers.TransformObservation(
            env, lambda x: np.array(divmod(cells[25 * x[0] + x[1]], 25)), None
        )

    run = ww.learn(rooms(), library=library_of(scrambled(0), episodes=100), episodes=30, seed=0)
    assert "misfit" in kinds(run)
    assert run.sources == {}
    assert run.steps < 1.3 * ww.learn(rooms(), episodes=30, seed=0).steps


@pytest.mark.parametrize("factor", [100, 0.01])
def test_rewards_in_another_unit_are_rescaled(factor):
    library = library_of(gym.wrappers.TransformReward(rooms(), lambda reward: factor * reward), episodes=100)
    run = ww.learn(rooms(), library=library, episodes=30, seed=0)
    assert f"multiplied by {1 / factor:g}." in run.summary()
    assert run.steps < ww.learn(rooms(), episodes=30, seed=0).steps / 3


def test_action_matching_can_be_switched_off():
    library = library_of(relabelled(rooms(), [1, 2, 3, 0]), episodes=100)
    on, off = (
        ww.learn(rooms(), library=library, episodes=30, seed=0, match_actions=x) for x in (True, False)
    )
    assert "matched actions" in kinds(on) - kinds(off)
    assert off.steps < 1.5 * ww.learn(rooms(), episodes=30, seed=0).steps


def two_goals(far):
    def rule(state, action):
        after = min(max(state + (1 if action else -1), -2), 9)
        return after, {-2: 10.0, 9: far}.get(after, -1.0), after in (-2, 9)

    return gym.wrappers.TransformObservation(Scripted(rule, 12, 2, limit=100), lambda x: x + 2, None)


@pytest.mark.parametrize("share", [constants.EXPLORER_SHARE, 1e-9])
def test_only_the_explorer_finds_a_prize_that_grew_out_of_sight(share, monkeypatch):
    library = library_of(two_goals(5.0), steps=2000)
    monkeypatch.setattr(constants, "EXPLORER_SHARE", share)
    run = ww.learn(two_goals(100.0), library=library, steps=3000, seed=0)
    assert earned(run, 1) == (92 if share > 1e-9 else 9)


def test_an_explorer_that_earns_more_overtakes_a_guide_that_hides_the_prize():
    class Stubborn(ww.Method):
        explores = True

        def choose_sources(self, shelf, problem, random):
            return shelf.latest()

        def start(self, learner, sources, problem):
            learner.set_guides([ww.Values(sources[0].policy.values, sources[0].solution.states)])
            learner.follow(0, 1.0)
            return ww.Review()

    run = ww.learn(
        two_goals(100.0),
        library=library_of(two_goals(5.0), steps=2000),
        method=Stubborn(),
        steps=5000,
        seed=0,
    )
    assert "overtaken" in kinds(run)
    assert earned(run, 1) == 92


def test_values_that_earn_nothing_disappoint():
    library = library_of(mountain_car(), episodes=150)
    run = ww.learn(relabelled(mountain_car(), [2, 1, 0]), library=library, method="lvq", episodes=8, seed=0)
    assert kinds(run) & LETTING_GO == {"disappointed"}


def test_a_task_without_a_goal_keeps_its_sources():
    library = library_of(gym.make("Pendulum-v1", g=9.0), steps=20_000, action_grid=5)
    run = ww.learn(gym.make("Pendulum-v1"), library=library, episodes=12, seed=0)
    assert run.sources
    assert not kinds(run) & LETTING_GO


def test_sources_whose_steps_all_cost_more_are_brought_to_one_level():
    dearer = [gym.wrappers.TransformReward(rooms(), lambda reward, x=x: reward - x) for x in (0.3, 0.6)]
    run = ww.learn(rooms(), library=library_of(*dearer, episodes=100), episodes=30, seed=0)
    assert "shifted by 0.3." in run.summary()
    assert run.steps < ww.learn(rooms(), episodes=30, seed=0).steps / 3
