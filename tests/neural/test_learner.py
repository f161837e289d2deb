"""The neural learner, on tasks whose answers are known."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

import wellworn as ww
from wellworn.learners.neural.keeping import Keeper
from wellworn.report.inspection import Inspection


class Aim(gym.Env):
    """One step, which pays for an action near `side` times the observation, in any units."""

    def __init__(self, width=1, side=1.0, seen=1.0, acted=1.0, paid=1.0):
        self.observation_space = Box(-seen, seen, (1,), np.float64)
        self.action_space = Box(-acted, acted, (width,))
        self.side, self.seen, self.acted, self.paid = side, seen, acted, paid

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.target = self.np_random.uniform(-0.7, 0.7, 1)
        return self.target * self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action)
        reward = 1 - np.abs(action / self.acted - self.side * self.target).mean()
        return self.target * self.seen, self.paid * reward, True, False, {}


class Corridor(gym.Env):
    """Five cells. Action (1, 0) moves on, and (1, 2) would pay 5, but is masked. The end pays 1."""

    observation_space, action_space = Discrete(5, start=3), MultiDiscrete([2, 3])
    info = property(lambda self: {"action_mask": np.array([1, 1, 1, 1, 1, 0], np.int8)})

    def reset(self, *, seed=None, options=None):
        self.cell = 3
        return self.cell, self.info

    def step(self, action):
        assert action.tolist() != [1, 2]
        self.cell += action.tolist() == [1, 0]
        return self.cell, float(self.cell == 7), self.cell == 7, False, self.info


def earned(policy, env):
    return ww.evaluate(policy, env, 50, seed=0).mean


def weights(run):
    return run.policy.knowledge.critics.tolist(), run.policy.knowledge.actor.tolist()


@pytest.fixture(scope="module")
def aimed():
    return ww.learn(Aim(), steps=1000, seed=0)


@pytest.mark.parametrize(
    "units", [{}, {"seen": 1e-6, "acted": 300.0, "paid": 1e7}, {"seen": 1e6, "paid": 1e-7}]
)
def test_real_actions_beat_the_grid_whatever_the_units(units):
    run = ww.learn(env := Aim(**units), steps=1000, seed=0)
    assert (run.learner, run.representation) == ("neural", "network")
    assert earned(run.policy, env) / env.paid > 0.95  # the grid of five could earn 0.88


def test_values_are_in_the_rewards_units(aimed):
    assert aimed.values([0.25]) == pytest.approx(1 - np.abs(np.linspace(-1, 1, 5) - 0.25), abs=0.1)


def test_finite_actions_keep_to_their_masks_and_get_discounted_values():
    run = ww.learn(Corridor(), steps=1500, learner="neural", gamma=0.8, seed=0, max_episode_steps=50)
    assert ww.evaluate(run.policy, Corridor(), 1, max_episode_steps=9).lengths.tolist() == [4]
    values = np.array([run.values(x)[3] for x in range(3, 7)])
    assert values[-1] == pytest.approx(1, abs=0.05)
    # Targets span a few steps, some of them random, so earlier values fall a little short of the best.
    assert values / [0.512, 0.64, 0.8, 1] == pytest.approx([0.85] * 4, abs=0.2)


def test_real_actions_keep_to_masks_of_the_grid():
    agent, info = (
        ww.Agent(Box(0, 1, (1,)), Box(-1, 1, (1,)), seed=0),
        {"action_mask": np.array([1, 1, 0, 0, 0])},
    )
    for _ in range(400):
        action = agent.act([0.0], info)
        assert action[0] <= -0.25
        agent.observe([0.0], float(action[0]), False, False, info)
    assert agent.policy([0.0], info)[0] <= -0.25


def test_mixed_actions_stay_in_their_space():
    space = Dict(gear=Discrete(3, start=1), push=Box(0.1, 0.3, (2,)))
    agent = ww.Agent(Box(0, 1, (1,)), space, learner="neural", seed=0)
    for _ in range(500):
        action = agent.act([0.0])
        assert space.contains(action)
        agent.observe([0.0], action["gear"], True, False)
    assert agent.policy([0.0])["gear"] == 3


def test_it_finds_a_distant_reward_where_standing_still_is_tempting():
    env = gym.make("MountainCarContinuous-v0")
    assert ww.evaluate(ww.learn(env, steps=10_000, seed=0).policy, env, 3, seed=0).mean > 85


@pytest.mark.parametrize("name", ["Pendulum-v1", "CartPole-v1"])
def test_a_run_in_parts_is_the_whole_run(name):
    first, second = (2, 3) if name == "Pendulum-v1" else (25, 10)
    start = ww.learn(env := gym.make(name), episodes=first, seed=0, learner="neural")
    whole = ww.learn(gym.make(name), episodes=first + second, seed=0, learner="neural")
    copied = pickle.loads(pickle.dumps(start))
    assert start.policy.knowledge.units.count
    assert weights(ww.learn(env, resume=start, episodes=second)) == weights(whole)
    assert weights(ww.learn(copied.env, resume=copied, episodes=second)) == weights(whole)


def test_until_stops_it():
    run = ww.learn(Aim(), steps=3000, until=0.9, seed=0)
    assert run.steps < 3000
    assert earned(run.policy, Aim()) > 0.88


def test_the_best_stretch_is_kept_only_after_a_fall():
    keeper = Keeper("blank")
    for name, returns in ("poor", [10, 20, 15]), ("good", [1000] * 3), ("as good", [1000] * 3):
        keeper.latest = name
        for value in returns:
            keeper.count_episode(1000, value)
        assert keeper.kept == name
    keeper.latest = "fallen"
    keeper.count_episode(1000, 300)
    assert keeper.kept == "as good"


def test_numbers_that_blow_up_end_in_an_error_with_the_last_good_policy(aimed):
    with pytest.raises(ww.WellwornError, match="no longer finite") as caught:
        ww.learn(Aim(paid=1e300), resume=aimed, steps=500)
    assert earned(caught.value.run.policy, Aim()) > 0.95


@pytest.mark.parametrize(
    "keywords", [{"action_grid": 5}, {"tiles": 4}, {"alpha": 0.1}, {"method": "lvq"}, {"learner": "q"}]
)
def test_settings_and_methods_of_tiles_get_tiles(keywords):
    assert ww.learn(Aim(), steps=200, seed=0, **keywords).representation == "tiles"


@pytest.mark.parametrize("keywords", [{"tiles": 4}, {"alpha": 0.1}, {"method": "ilpss"}])
def test_and_are_refused_beside_networks(keywords):
    with pytest.raises(ww.WellwornError, match=r"learner='neural' does not have"):
        ww.learn(Aim(), steps=1, learner="neural", **keywords)


@pytest.mark.parametrize("width", [1, 9])
def test_a_stored_task_acts_alike_and_goes_on(width, tmp_path):
    run = ww.learn(env := Aim(width), steps=1000, seed=0)
    with ww.Library(tmp_path / "aim.ww") as library:
        library.add(run, "first")
        library.add(ww.learn(env, steps=50, library=library, seed=1), "second")
    library = ww.Library(tmp_path / "aim.ww")
    task, seen = library.task("first"), np.linspace(-0.7, 0.7, 9)[:, None]
    assert task.policy.actions.listed == (width == 1)
    assert task.policy.predict(seen)[0].tolist() == [run.policy(x).tolist() for x in seen]
    assert "learner neural" in "\n".join(Inspection(library).lines())
    resumed = ww.learn(env, resume=task, steps=200, seed=0)
    assert (resumed.learner, resumed.steps) == ("neural", 1200)
    assert earned(resumed.policy, env) > earned(run.policy, env) - 0.03


def test_what_needs_a_list_of_actions_says_so():
    run = ww.learn(Aim(9), steps=10, seed=0)
    for attempt in (
        lambda: run.values([0.0]),
        lambda: ww.abstract(run, method="lvq-paper"),
        lambda: ww.learn(Aim(9), method="lvq"),
    ):
        with pytest.raises(ww.WellwornError, match="actions"):
            attempt()


def test_auto_fine_tunes_the_source_that_fits_and_last_the_latest(aimed):
    library = ww.Library()
    library.add(aimed, "same")
    library.add(ww.learn(Aim(side=-1), steps=1000, seed=1), "opposite")
    run = ww.learn(Aim(), steps=4, library=library, method="last", seed=2)
    assert run.sources == {"opposite": 1.0}
    run = ww.learn(Aim(), steps=200, library=library, seed=2)
    assert run.sources == {"same": 1.0}
    assert run.episodes["return"][-50:].mean() > 0.8  # random actions earn 0.42


def test_a_head_start_that_disappoints_is_dropped(aimed):
    library = ww.Library()
    library.add(aimed)
    run = ww.learn(env := Aim(paid=-1), steps=1000, library=library, method="last", seed=0)
    assert "disappointed" in [event.kind for event in run.events]
    assert earned(run.policy, env) > 0  # the source's policy earns -1


def test_networks_and_tiles_serve_each_other(aimed):
    networks, tiles = ww.Library(), ww.Library()
    networks.add(aimed)
    tiles.add(ww.learn(Aim(), steps=3000, learner="sarsa", seed=0))
    assert ww.learn(Aim(), steps=200, library=tiles, method="last", seed=0).representation == "tiles"
    for library, learner in (networks, "sarsa"), (tiles, "neural"):
        helped, alone = (
            ww.learn(Aim(), steps=200, library=x, learner=learner, method="last", seed=0)
            for x in (library, None)
        )
        assert helped.episodes["return"].mean() > alone.episodes["return"].mean() + 0.1
        library.add(helped)


def test_a_method_that_needs_tiles_is_compared_with_scratch_on_tiles():
    tasks = [gym.make("Pendulum-v1", g=g) for g in (9.0, 10.0)]
    lifetimes = ww.compare(tasks, "mean", seeds=2, episodes=2, jobs=1).results.lifetimes
    assert {task["learner"] for arm in lifetimes.values() for task in arm[0].tasks} == {"sarsa (tiles)"}
