"""The learners reach answers that arithmetic or value iteration gives."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_envs import Scripted, optimal_values

import wellworn as ww
from wellworn.learners.sweeping.heap import Heap, pop, push
from wellworn.papers.ilpss.method import IlpssPaper
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.skills.skill import Region, Skill

LEARNERS = ["q", "sarsa", "sweeping"]
ROOM = "#######\n#..#..#\n#.....#\n#..#.G#\n#######"


def room(**arguments):
    env = gym.make("wellworn/Rooms-v0", map=ROOM, **arguments)
    truth = optimal_values(*env.unwrapped.transition_model(), 0.9).reshape(5, 7, 4)
    return env, truth


def skill(action, centre, radius):
    """Always this action, within `radius` of `centre`."""
    centre = np.array(centre, float)
    fragment = Prototypes(centre[:, None], [action], np.ones(len(centre)))
    return Skill(
        f"always {action}", Region(centre, np.eye(len(centre)) * 1e18, radius**2 / 1e18), fragment, ""
    )


@dataclass
class Given(ww.Method):
    skills: list
    first_values: object

    def choose_sources(self, shelf, problem, random):
        return shelf.latest()

    def start(self, learner, sources, problem):
        learner.set_options(self.skills)
        if self.first_values:
            learner.set_values(ww.Values(self.first_values, sources[0].solution.states))
        return ww.Review()


class GivenAsPublished(Given):
    learners = IlpssPaper.learners


def learn_with(env, skills, published, first_values=None, seed=0, **arguments):
    """The run, and the raw values of all its choices, with given skills and perhaps given first values."""
    library = ww.Library()
    library.add(ww.learn(env, steps=1, features=arguments.get("features")))
    getattr(env, "taken", []).clear()
    method = (GivenAsPublished if published else Given)(skills, first_values)
    run = ww.learn(env, library=library, method=method, seed=seed, **arguments)
    learner = run.training.learner
    return run, learner.planner.plan.q if learner.name == "sweeping" else learner.weights


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_time_limit_is_no_ending(learner):
    env = Scripted(lambda state, action: (0, 1.0, False), limit=5)
    run = ww.learn(env, steps=3000, learner=learner, gamma=0.9, initial_value=0.0, seed=0)
    assert run.values(0) == pytest.approx([10], abs=0.01)
    assert run.episodes["steps"].tolist() == [5] * 600


@pytest.mark.parametrize("slip", [0.0, 0.2])
@pytest.mark.parametrize(("learner", "tolerance"), [("q", 0.15), ("sweeping", 0.1), ("sarsa", 0.4)])
def test_state_values_match_value_iteration(learner, tolerance, slip):
    env, truth = room(slip=slip)
    run = ww.learn(env, steps=400_000, learner=learner, gamma=0.9, seed=0)
    for cell in env.unwrapped.starts:
        best = truth[*cell].max()
        assert run.values(cell).max() == pytest.approx(best, abs=tolerance)
        assert truth[*cell, run.policy(cell)] >= best - 2 * tolerance


@pytest.mark.parametrize("learner", ["q", "sweeping"])
def test_every_action_value_is_exact_in_a_certain_world(learner):
    env, truth = room()
    run = ww.learn(env, steps=50_000, learner=learner, gamma=0.9, epsilon=0.3, seed=0)
    for cell in env.unwrapped.starts:
        assert run.values(cell) == pytest.approx(truth[*cell], abs=1e-4)


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize("learner", LEARNERS)
def test_options_leave_the_answer_as_it_is(learner, published):
    env, truth = room()
    skills = [skill(1, (2, 3), 2.1), skill(0, (2, 2), 9), skill(2, (1, 5), 1.5)]
    run, _ = learn_with(env, skills, published, steps=300_000, learner=learner, gamma=0.9)
    assert (run.transitions.options >= 0).any()
    for cell in env.unwrapped.starts:
        assert run.values(cell).max() == pytest.approx(
            truth[*cell].max(), abs=0.4 if learner == "sarsa" else 0.01
        )
        assert truth[*cell, run.policy(cell)] == pytest.approx(truth[*cell].max())


@pytest.mark.parametrize("learner", ["q", "sarsa"])
@pytest.mark.parametrize(("terminates", "target"), [(False, 6), (True, 4)])
def test_an_option_is_updated_over_its_whole_length(learner, terminates, target):
    """It earns 1, 2 and 8, at a discount of a half. The state where it ends is worth 16."""
    env = Scripted(lambda state, action: (state + 1, [1, 2, 8][state], terminates and state == 2), 4, limit=3)
    chosen = {"learner": learner, "gamma": 0.5, "alpha": 1, "epsilon": 0, "features": lambda x: [x]}
    option_values = set()
    for seed in range(8):  # the option ties with its action, so only some seeds start it
        run, values = learn_with(
            env, [skill(0, [1], 1.5)], True, lambda x: np.full((len(x), 1), 16.0), seed, episodes=1, **chosen
        )
        if run.transitions.options[0] == 0:
            option_values.add(values[0, 1])
    assert option_values == {target}


def test_a_model_of_whole_options_plans_through_them():
    """A corridor that only the option's action walks: its value at the start is the discounted prize."""
    env = Scripted(
        lambda state, action: (state + action, 8.0 * (state + action == 3), state + action == 3), 4, 2, 20
    )
    _, values = learn_with(env, [skill(1, [1], 1.5)], True, episodes=30, gamma=0.5, features=lambda x: [x])
    assert values[0, 2] == pytest.approx(2, rel=0.05)


def test_intra_option_learning_teaches_options_that_were_not_running():
    env = Scripted(lambda state, action: (1, 3.0, True), 2)
    skills = [skill(0, [0], 0.5), skill(0, [0], 0.5)]
    chosen = {"learner": "q", "alpha": 1, "initial_value": 0, "features": lambda x: [x]}
    _, values = learn_with(env, skills, False, episodes=1, **chosen)
    assert values[0].tolist() == [3, 3, 3]


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_masked_action_is_never_taken_and_never_bootstrapped(learner, published):
    env = Scripted(lambda state, action: (1, 0.0, False), 2, 3, limit=1, mask=lambda state: [0, 1, 1])
    chosen = {"learner": learner, "gamma": 0.5, "alpha": 1, "epsilon": 0.5, "initial_value": 0}
    run, values = learn_with(
        env,
        [skill(0, [0], 5)],
        published,
        lambda states: np.tile([2.0, 1, 1], (len(states), 1)),
        episodes=50,
        features=lambda x: [x],
        **chosen,
    )
    assert {action for _, action in env.taken} == {1, 2}
    assert run.policy(0, {"action_mask": np.array([0, 0, 1])}) == 2
    if learner != "sweeping":  # whose final values no longer use the untried state's first values
        assert values[0, 1:3].tolist() == [0.5, 0.5]


def test_an_option_that_pushes_into_a_wall_ends():
    run, _ = learn_with(gym.make("CliffWalking-v1"), [skill(3, (2, 5), 20)], True, episodes=20, learner="q")
    assert len(run.episodes) == 20
    assert run.episodes["steps"].max() < 10_000


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.5, 0.9]))
def test_sarsa_matches_a_naive_twin_with_dense_traces(seed, decay):
    random = np.random.default_rng(seed)
    moves, rewards = random.integers(5, size=(5, 2)), random.normal(size=(5, 2))
    env = Scripted(lambda state, action: (int(moves[state, action]), rewards[state, action], False), 5, 2)
    chosen = {
        "gamma": 0.8,
        "alpha": 0.3,
        "epsilon": 1,
        "trace_decay": decay,
        "initial_value": 0,
        "seed": seed,
    }
    learnt = ww.learn(env, steps=200, learner="sarsa", **chosen)
    env.taken.clear()
    ww.learn(env, steps=201, learner="sarsa", **chosen)
    q, traces = np.zeros((2, 5, 2))
    for now, following in zip(env.taken, env.taken[1:], strict=False):
        traces[now] = 1
        q += 0.3 * (rewards[now] + 0.8 * q[following] - q[now]) * traces
        traces *= 0.8 * decay
        traces[traces < 0.01] = 0
    for state, action in env.taken[:200]:
        assert learnt.values(state)[action] == pytest.approx(q[state, action])


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 19), st.floats(0, 100)), min_size=1))
def test_the_heap_gives_each_row_once_by_its_highest_priority(entries):
    heap, highest = Heap(rows=np.zeros(20), priorities=np.zeros(20), places=np.full(20, -1)), {}
    for row, priority in entries:
        push(heap, row, priority)
        highest[row] = max(priority, highest.get(row, 0))
    order = [pop(heap) for _ in range(heap.size)]
    assert sorted(order) == sorted(highest)
    assert [highest[row] for row in order] == sorted(highest.values(), reverse=True)
