import enum
import json
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st
from spaces.strategies import action_spaces, observation_spaces

import wellworn as ww
from wellworn.spaces.actions import Actions
from wellworn.spaces.description import describe
from wellworn.spaces.features import choose_features
from wellworn.spaces.flat import Observations

seeded = settings(derandomize=True, deadline=None, max_examples=60)


def stored(space):
    return json.loads(json.dumps(describe(space)))


@seeded
@given(observation_spaces, st.integers(0, 99))
def test_an_observation_survives_flattening_and_json(space, seed):
    space.seed(seed)
    fresh, reopened, samples = (
        Observations(describe(space)),
        Observations(stored(space)),
        [space.sample()] * 2,
    )
    states = fresh.flatten(samples)
    assert str(fresh) == str(reopened)
    assert states.shape == (2, len(set(reopened.names)))
    assert np.array_equal(reopened.flatten(samples), states)
    restored = reopened.restore(states[0])
    assert space.contains(restored)
    assert data_equivalence(spaces.flatten(space, restored), spaces.flatten(space, samples[0]), exact=True)


@seeded
@given(action_spaces, st.sampled_from([None, 2, 4]))
def test_actions_are_distinct_inside_the_space_and_found_again(space, grid):
    actions = Actions(stored(space), grid)
    every = [actions[index] for index in range(actions.n)]
    assert all(map(space.contains, every))
    assert actions.indices(actions.encode(every)).tolist() == list(range(actions.n))
    space.seed(0)
    sample = space.sample()
    gaps = np.abs(np.array(every, float) - np.array(sample, float)).reshape(actions.n, -1).sum(axis=1)
    assert gaps[actions.indices(actions.encode([sample]))[0]] <= gaps.min() + isinstance(
        space, spaces.Box
    ) * (space.dtype == np.uint8)


def test_offset_and_joint_actions():
    offset, joint = (Actions(stored(x)) for x in (spaces.Discrete(2, start=10), spaces.MultiDiscrete([2, 3])))
    assert [offset[index] for index in range(offset.n)] == [10, 11]
    assert [tuple(joint[index]) for index in range(joint.n)] == [(a, b) for a in (0, 1) for b in (0, 1, 2)]
    assert joint.mask((np.array([0, 1]), np.array([1, 0, 1]))).tolist() == [0, 0, 0, 1, 0, 1]
    for outside in 9, 12, 10.5, np.nan, "up":
        with pytest.raises(ww.WellwornError, match=r"outside|NaN"):
            offset.encode([outside])


class Part(enum.StrEnum):
    ARM = "arm"


def test_keys_are_compared_by_value_and_not_by_order():
    one, two = spaces.Discrete(1), spaces.Discrete(2)
    fancy = spaces.Dict([(np.int64(1), one), ("1", two), (Part.ARM, two)])
    plain = spaces.Dict([("arm", two), ("1", two), (1, one)])
    assert stored(fancy) == stored(plain)
    assert Observations(stored(fancy)).flatten([{1: 0, "1": 1, Part.ARM: 0}]).tolist() == [[1, 0, 0]]
    with pytest.raises(ww.WellwornError, match="Dict key b'raw'"):
        describe(spaces.Dict({b"raw": one}))


@pytest.mark.parametrize(
    ("space", "observation"),
    [
        *((spaces.Discrete(5, start=-2), x) for x in (3, -3, 0.5, None, "1", [1, 2], 10**400)),
        *((spaces.Box(0, 1, (2,)), x) for x in (0.5, [1], [1, np.nan], [1, np.inf], [1, 2, 3], [1, None])),
        (spaces.MultiBinary(2), [0, 2]),
        (spaces.Tuple([spaces.Discrete(2)] * 2), (1,)),
        (spaces.Dict(a=spaces.Discrete(2)), {"b": 1}),
    ],
    ids=lambda x: f"{x!s:.16}",
)
def test_an_observation_outside_its_space_is_refused(space, observation):
    with pytest.raises(ww.WellwornError, match="Correct the observation"):
        Observations(describe(space)).flatten([observation])


@pytest.mark.parametrize(
    ("encoder", "space"),
    [
        (Observations, spaces.Box(0, 255, (1000, 1000, 3), np.uint8)),
        (Observations, spaces.MultiBinary(10**12)),
        (Observations, spaces.Tuple([spaces.MultiBinary(4000)] * 1000)),
        (Observations, spaces.Discrete(2**62)),
        (Observations, spaces.Discrete(2, start=2**60)),
        (Observations, spaces.MultiDiscrete([2, 2**62])),
        (Actions, spaces.Discrete(10**12)),
        (Actions, spaces.MultiBinary(10**12)),
        (Actions, spaces.MultiDiscrete([10**9] * 4000)),
        (lambda space: Actions(space).n, spaces.Box(-1, 1, (17,))),
        (lambda space: Actions(space, 10**12), spaces.Box(-1, 1, (1,))),
    ],
)
def test_a_space_past_a_limit_is_refused_before_it_takes_memory(encoder, space):
    tracemalloc.start()
    try:
        with pytest.raises(ww.WellwornError, match="limit") as refusal:
            encoder(describe(space))
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
    assert len(str(refusal.value)) < 400


def test_spaces_at_the_limits_are_taken():
    assert Observations(describe(spaces.Box(0, 1, (64, 64)))).width == 4096
    assert Actions(describe(spaces.MultiBinary(12))).n == 4096
    assert Observations(describe(spaces.Discrete(2**52))).flatten([2**52 - 1]).item() == 2**52 - 1


@pytest.mark.parametrize(
    "space", [spaces.Sequence(spaces.Discrete(2)), spaces.Text(4), spaces.Tuple([]), spaces.Box(0, 1, (0,))]
)
def test_an_unsupported_space_is_refused(space):
    with pytest.raises(ww.WellwornError):
        Observations(describe(space))


def derived(links):
    observations = Observations(describe(spaces.Discrete(100, start=-50)))
    return extended(choose_features(None, observations, None, np.zeros(1)), links)


def extended(features, links):
    return features.extended(*np.array(links, float).T[:, :, None])


def points_of(features, states):
    return features(np.array(states, float)[:, None])


graphs = st.lists(st.tuples(st.integers(-8, 8), st.integers(-8, 8)), min_size=1, max_size=25)


@seeded
@given(graphs, graphs)
def test_derived_coordinates_follow_the_graph_and_stay_put(links, more):
    first, seen = derived(links), np.unique(links)
    origins, targets = (points_of(first, ends) for ends in np.array(links).T)
    assert np.abs(origins - targets).max() <= 1
    second = extended(first, more)
    assert np.array_equal(points_of(second, seen), points_of(first, seen))
    assert np.isfinite(points_of(second, np.unique(more))).all()
    assert np.isnan(points_of(second, [-50, 9, 49])).all()


def test_derived_coordinates_count_steps_along_a_corridor_and_part_its_islands():
    corridor = derived([(state, state + 1) for state in range(9)])
    assert points_of(corridor, range(10))[:, 0].tolist() == list(range(9, -1, -1))
    longer = extended(corridor, [(0, -1), (-1, -2), (30, 31)])
    assert points_of(longer, [-1, -2])[:, 0].tolist() == [10, 11]
    islands = derived([(0, 1), (1, 2), (10, 11), (11, 12)])
    assert len(np.unique(points_of(islands, [0, 1, 2, 10, 11, 12]), axis=0)) == 6


def test_stock_envs_are_decoded_unless_their_states_are_renamed():
    taxi = gym.make("Taxi-v4")
    observations = Observations(describe(taxi.observation_space))
    features = choose_features(taxi, observations, None, np.zeros(1))
    assert points_of(features, [taxi.unwrapped.encode(3, 1, 2, 0)]).tolist() == [[3, 1, 2, 0]]
    renamed = gym.wrappers.TransformObservation(taxi, lambda x: 499 - x, taxi.observation_space)
    assert choose_features(renamed, observations, None, np.zeros(1)).kind == "derived"


@pytest.mark.parametrize(
    "function", [lambda x: [np.nan], lambda x: "x", lambda x: [], lambda x: [1] * (x + 1)]
)
def test_bad_custom_features_are_refused(function):
    observations = Observations(describe(spaces.Discrete(3)))
    with pytest.raises(ww.WellwornError, match="same count of finite numbers"):
        points_of(choose_features(None, observations, function, np.zeros(1)), [1])


def test_blackjack_learns_and_saves(tmp_path):
    ww.Library(tmp_path / "file").add(ww.learn(gym.make("Blackjack-v1"), steps=15_000, seed=0), "cards")
    policy = ww.Library(tmp_path / "file").task("cards").policy
    assert (policy((20, 10, 0)), policy((8, 10, 0))) == (0, 1)


@pytest.mark.parametrize("bound", [np.inf, np.finfo(np.float32).max])
def test_boundless_boxes_give_finite_features(bound):
    space = spaces.Box(-bound, bound, (4,))
    env, library = gym.wrappers.TransformObservation(gym.make("CartPole-v1"), np.copy, space), ww.Library()
    policy = library.add(ww.learn(env, steps=500, seed=0)).policy
    assert np.isfinite(policy.tiles.high - policy.tiles.low).all()
    assert np.isfinite(policy.features(library.tasks[0].solution.states)).all()
