"""The model of a family: against true equations, against a naive search, and where it must let go."""

import pickle
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import wellworn as ww
from wellworn.learners.family.identifying import Evidence
from wellworn.learners.family.model import FamilyModel
from wellworn.learners.neural.paths import search
from wellworn.library.records.solutions import pack_solution, unpack_solution


class Cart(gym.Env):
    """Push a cart past 1 in few steps, or with `real` actions keep it near `place`."""

    def __init__(self, power, real=False, place=0.0, unit=1.0, degree=2):
        self.power, self.real, self.place, self.unit, self.degree = power, real, place, unit, degree
        self.observation_space = Box(-3 * unit, 3 * unit, (2,), np.float64)
        self.action_space = Box(-1, 1, (1,)) if real else Discrete(3)

    def moved(self, states, pushes):
        speeds = 0.8 * states[..., 1] + self.power * pushes - 0.01 * np.sin(2 * states[..., 0])
        return np.stack([0.98 * states[..., 0] + speeds / 4, speeds], axis=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.time = self.np_random.uniform([-1, -0.1], [0.5, 0.1]), 0
        return self.state * self.unit, {}

    def step(self, action):
        self.state, self.time = self.moved(self.state, action[0] if self.real else action - 1), self.time + 1
        reward = -(abs(self.state[0] - self.place) ** self.degree) if self.real else -1.0
        ended = not self.real and self.state[0] > 1
        return self.state * self.unit, self.unit * reward, bool(ended), self.time == 40, {}

    def fewest_steps(self, state):
        return 1 + (0 if (state := self.moved(state, 1))[0] > 1 else self.fewest_steps(state))


def library_of(envs, steps):
    library = ww.Library()
    for seed, env in enumerate(envs):
        library.add(ww.learn(env, steps=steps, seed=seed), f"source {seed}")
    return library


def kinds(run):
    return {event.kind for event in run.events}


@pytest.fixture(scope="module")
def carts():
    return library_of([Cart(0.06), Cart(0.1)], 1000)


@pytest.fixture(scope="module")
def planned(carts):
    return ww.learn(Cart(0.08), library=carts, episodes=6, seed=0)


def holders(degree):
    return library_of([Cart(0.06, True, -0.5, degree=degree), Cart(0.1, True, 0.5, degree=degree)], 800)


@pytest.mark.parametrize("unit", [1.0, 1e-6])
def test_ten_steps_rewrite_the_sources_for_a_task_beyond_them(unit):
    solutions = [ww.learn(Cart(x, unit=unit), steps=1000, seed=0).solution for x in (0.06, 0.1)]
    env, model = Cart(0.12, unit=unit), FamilyModel(tuple(solutions))
    own = ww.learn(env, steps=10, learner="neural", seed=0).transitions
    steps = Evidence(model, own).identity(1.0).steps
    truth = env.moved(steps.states / unit, steps.actions - 1) * unit
    assert np.abs(steps.next_states - truth).mean() < np.abs(model.steps.next_states - truth).mean() / 10


def test_sources_on_tiles_lead_to_planning_that_is_nearly_the_best(carts, planned):
    assert {task.about["representation"] for task in carts.tasks} == {"tiles"}
    assert (planned.learner, "planning" in kinds(planned)) == ("neural", True)
    steps, env = planned.transitions, Cart(0.08)
    starts = steps.states[np.diff(steps.episodes, prepend=-1) != 0]
    fewest = np.array(list(map(env.fewest_steps, starts)))
    assert (planned.episodes["steps"] - fewest)[1:].mean() <= 1
    assert planned.values(starts[1]).max() == pytest.approx(-(1 - 0.99 ** fewest[1]) / 0.01, abs=1.5)
    for seed in range(5):
        state = env.reset(seed=seed)[0]
        for _ in range(env.fewest_steps(state) + 1):
            state = state if state[0] > 1 else env.step(planned.policy(state))[0]
        assert state[0] > 1


def test_a_wide_search_finds_what_trying_every_path_finds(planned):
    policy = planned.policy
    one, wide = (policy.foresight.paths(*policy.spaces(), count) for count in (1, 27))

    def worth(state, actions):
        earned, discount = 0.0, 1.0
        for action in actions:
            search(one, np.r_[state, 1, 1, 1], 1)  # which works out each action's outcome
            earned, discount = earned + discount * one.rewards[action], discount * one.discounts[action]
            state = one.next_states[action].copy()
        return earned + discount * one.next_values[action]

    for state, mask in product(planned.transitions.states[::7], ([1, 1, 1], [1, 1, 0])):
        best = [
            max(worth(state, (x, *rest)) for rest in product(range(3), repeat=2)) for x in range(sum(mask))
        ]
        assert best[search(wide, np.r_[state, mask], 3)] == pytest.approx(max(best), abs=1e-4)


def test_a_run_in_parts_and_an_agent_are_the_whole_run(carts, planned):
    start = pickle.loads(pickle.dumps(ww.learn(Cart(0.08), library=carts, episodes=2, seed=0)))
    resumed = ww.learn(start.env, resume=start, episodes=4)
    agent = ww.Agent((env := Cart(0.08)).observation_space, env.action_space, library=carts, seed=0)
    for seed in agent.setup.env_seed, *[None] * 5:
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            observation, *outcome = env.step(agent.act(observation))
            over = agent.observe(observation, *outcome)
    for run in resumed, agent.run():
        assert run.episodes.tolist() == planned.episodes.tolist()
        assert run.policy.foresight.values.tolist() == planned.policy.foresight.values.tolist()


def test_a_stored_task_plans_alike_and_goes_on(planned, tmp_path):
    with ww.Library(tmp_path / "carts.ww") as library:
        library.add(planned, "cart")
    task, states = ww.Library(tmp_path / "carts.ww").task("cart"), planned.transitions.states
    assert task.policy.act(states).tolist() == planned.policy.act(states).tolist()
    assert task.policy.values(states).tolist() == planned.policy.values(states).tolist()
    resumed = ww.learn(env := Cart(0.08), resume=task, episodes=2, seed=0)
    assert (
        ww.evaluate(resumed.policy, env, 5, seed=0).mean >= ww.evaluate(task.policy, env, 5, seed=0).mean - 1
    )


@pytest.mark.parametrize("name", ["effects", "endings", "linear", "scales"])
def test_a_model_of_the_wrong_size_is_refused(planned, name):
    about, arrays = pack_solution(planned.solution)
    with pytest.raises(ValueError, match=name):
        unpack_solution(about, {**arrays, f"foresight.{name}": arrays[f"foresight.{name}"][1:]})


def test_real_actions_find_a_place_that_no_source_had():
    helped, alone = (ww.learn(Cart(0.08, True), library=x, episodes=8, seed=0) for x in (holders(2), None))
    assert helped.episodes["return"][1:].mean() > alone.episodes["return"][1:].mean() / 2
    assert helped.sources.keys() == {"source 0", "source 1"}


def test_negated_rewards_are_used_with_their_sign():
    env = gym.wrappers.TransformReward(Cart(0.1, True, 0.5, degree=1), lambda reward: -3 * reward)
    run = ww.learn(env, library=holders(1), episodes=2, seed=0)
    [event] = [x for x in run.events if x.kind == "rescaled rewards"]
    assert float(event.text.split()[-1].rstrip(".")) == pytest.approx(-3, abs=0.3)
    assert run.policy([0.0, 0.0])[0] < -0.5


def test_other_rewards_and_other_moves_lead_back_to_tiles(carts):
    random = np.random.default_rng(0)
    lottery = gym.wrappers.TransformReward(Cart(0.08), lambda _: random.normal(0, 5))
    for env, kind in (lottery, "disappointed"), (Cart(0.5), "misfit"):
        run = ww.learn(env, library=carts, steps=300, seed=0)
        assert (run.representation, run.sources, kind in kinds(run)) == ("tiles", {}, True)


def test_reversed_controls_are_matched(carts):
    run = ww.learn(Cart(-0.08), library=carts, steps=10, seed=0)
    assert "matched to actions [2, 1, 0] of 'source 1'" in run.summary()
    assert run.policy([0.0, 0.0]) == 0


def test_noise_is_no_misfit_but_nothing_is_planned_in_it():
    random = np.random.default_rng(0)
    envs = [
        gym.wrappers.TransformObservation(Cart(x), lambda x: random.normal(x, 0.03), None)
        for x in (0.07, 0.08)
    ]
    run = ww.learn(envs[1], library=library_of(envs[:1], 1000), episodes=5, seed=0)
    assert (run.learner, run.sources, "planning" in kinds(run)) == ("neural", {"source 0": 1.0}, False)


def test_a_compiled_env_keeps_tiles():
    library = library_of([gym.make("wellworn/SoccerDrill-v0", task=0)], 2000)
    run = ww.learn(gym.make("wellworn/SoccerDrill-v0", task=1), library=library, steps=100, seed=0)
    assert (run.representation, list(run.sources)) == ("tiles", ["source 0"])


def test_a_comparison_keeps_auto_on_the_learner_that_scratch_has():
    def learners(**keywords):
        poles = [gym.make("CartPole-v1", max_episode_steps=30) for _ in range(2)]
        lifetimes = ww.compare(poles, seeds=2, episodes=5, jobs=1, **keywords).results.lifetimes
        return {task["learner"] for arm in lifetimes.values() for task in arm[0].tasks}

    assert learners() == {"sarsa (tiles)"}
    assert len(learners(move_to_networks=True)) > 1
