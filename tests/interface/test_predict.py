"""`policy.predict`, in Stable-Baselines3's convention."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from small_envs import Scripted

import wellworn as ww


def named_car():
    env = gym.make("MountainCar-v0")
    space = spaces.Dict({"place": spaces.Box(-1.2, 0.6, (1,)), "rightwards": spaces.Discrete(2)})
    return gym.wrappers.TransformObservation(
        env, lambda x: {"place": x[:1], "rightwards": int(x[1] > 0)}, space
    )


ENVS = {
    "Discrete": lambda: gym.make("FrozenLake-v1"),
    "Box": lambda: gym.make("MountainCar-v0"),
    "Box actions": lambda: gym.make("Pendulum-v1"),
    "Tuple": lambda: gym.make("Blackjack-v1"),
    "Dict": named_car,
    "MultiDiscrete": lambda: gym.make("wellworn/Rooms-v0"),
}


@pytest.mark.parametrize("kind", ENVS)
@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_vector_envs_batch_gets_the_actions_of_single_calls(kind, count):
    policy = ww.learn(ENVS[kind](), steps=2000, seed=0).policy
    envs = gym.vector.SyncVectorEnv([ENVS[kind]] * count)
    batch, _ = envs.reset(seed=0)
    for _ in range(20):
        actions, memory = policy.predict(batch, state=None, episode_start=np.ones(count), deterministic=True)
        singles = list(gym.vector.utils.iterate(envs.observation_space, batch))
        assert memory is None
        assert envs.action_space.contains(actions)
        assert np.array_equal(actions, [policy(observation) for observation in singles])
        assert np.array_equal(actions, [policy.predict(observation)[0] for observation in singles])
        batch, *_ = envs.step(actions)


def test_masks_are_obeyed_singly_and_in_batches():
    policy = ww.learn(Scripted(lambda _, action: (0, action, True), actions=3), episodes=20, seed=0).policy
    assert policy.predict(0)[0] == 2
    assert policy.predict(0, action_masks=[1, 1, 0])[0] == 1
    masks = np.array([[1, 0, 0], [1, 1, 1], [1, 1, 0]], bool)
    assert policy.predict(np.zeros(3, int), action_masks=masks)[0].tolist() == [0, 2, 1]
    with pytest.raises(ww.WellwornError, match="allows no action"):
        policy.predict(0, action_masks=[0, 0, 0])


def test_stored_policies_and_abstractions_predict_too():
    run = ww.learn(gym.make("FrozenLake-v1"), steps=5000, seed=0)
    for policy in ww.Library().add(run).policy, ww.abstract(run):
        assert policy.predict(np.arange(16))[0].tolist() == [policy(state) for state in range(16)]


@pytest.mark.parametrize("batch", [np.zeros(3), np.zeros((4, 3)), np.full((2, 2), np.nan), {"x": 1}])
def test_observations_that_do_not_fit_are_refused(batch):
    with pytest.raises(ww.WellwornError, match="observation"):
        ww.learn(gym.make("MountainCar-v0"), steps=300, seed=0).policy.predict(batch)
