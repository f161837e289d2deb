"""Real Stable-Baselines3 and sb3-contrib learners. `make stable-baselines` runs these."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import wellworn as ww

torch.set_num_threads(1)

WITHOUT_TORCH = """
import sys
sys.modules["torch"] = sys.modules["stable_baselines3"] = None
import gymnasium as gym, wellworn as ww
library = ww.Library(sys.argv[1], readonly=True)
for method in "auto", "scratch":
    env = gym.make("CartPole-v1")
    env.unwrapped.gravity = 11.0
    runs = [ww.learn(env, episodes=10, library=library, method=method, seed=seed) for seed in range(5)]
    print(sum(run.steps for run in runs) / 50)
"""


def test_a_trained_model_helps_where_there_is_no_torch(tmp_path):
    envs = VecNormalize(make_vec_env("CartPole-v1", 8, seed=0))
    model = PPO("MlpPolicy", envs, n_steps=128, batch_size=256, learning_rate=1e-3, seed=0).learn(20_000)
    with ww.Library(tmp_path / "poles.ww") as library:
        task = library.add_policy(model, gym.make("CartPole-v1"), episodes=15)
        assert task.episodes["return"].mean() > 300
        assert task.fidelity > 0.85
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH, library.path])
    helped, scratch = map(float, printed.split())
    assert helped > 2 * scratch


@pytest.mark.parametrize(("learner", "env_id"), [(DQN, "FrozenLake-v1"), (SAC, "Pendulum-v1")])
def test_the_stored_policy_takes_the_models_actions(learner, env_id):
    env = gym.make(env_id, max_episode_steps=20)
    model = learner("MlpPolicy", env, buffer_size=1, seed=0)
    policy = ww.Library().add_policy(model, env, episodes=5).policy
    observation = env.reset(seed=0)[0]
    assert policy(observation) == pytest.approx(model.predict(observation, deterministic=True)[0], abs=0.5)


def test_a_recurrent_model_keeps_its_memory_through_an_episode():
    sent, inner = [], gym.make("Pendulum-v1", max_episode_steps=3)
    env = gym.wrappers.TransformAction(inner, lambda x: sent.append(float(x[0])) or x, None)
    env = gym.wrappers.TransformObservation(env, np.ones_like, None)
    model = RecurrentPPO("MlpLstmPolicy", env, seed=0)
    ww.Library().add_policy(model, env, episodes=1)
    memory = None
    for action in sent[:3]:
        expected, memory = model.predict(np.ones(3, np.float32), memory, deterministic=True)
        assert action == expected[0]
    assert len(set(sent[:3])) == 3


class Strict(gym.Wrapper):
    def step(self, action):
        assert self.unwrapped.action_mask(self.unwrapped.s)[action]
        return self.env.step(action)


def test_maskable_ppo_learns_through_the_wrapper_in_other_processes(tmp_path):
    path = tmp_path / "taxis.ww"
    with ww.Library(path) as library:
        library.add(ww.learn(gym.make("Taxi-v4"), steps=20_000, seed=0))
    check_env(ww.SkillWrapper(gym.make("Taxi-v4"), path))

    def make():
        return ww.SkillWrapper(Strict(gym.make("Taxi-v4", max_episode_steps=20)), path)

    envs = SubprocVecEnv([make], start_method="fork")
    try:
        model = MaskablePPO("MlpPolicy", envs, n_steps=128, seed=0).learn(256)
    finally:
        envs.close()
    assert (model.rollout_buffer.actions >= 6).any()
    assert ww.Library().add_policy(model, make(), episodes=1).fidelity == 1


def test_a_balancing_model_still_balances_and_does_no_harm_without_its_normaliser(tmp_path):
    pytest.importorskip("mujoco")
    env, library = gym.make("InvertedPendulum-v5"), ww.Library()
    envs = VecNormalize(make_vec_env("InvertedPendulum-v5", 8, seed=0))
    model = PPO("MlpPolicy", envs, n_steps=128, batch_size=256, learning_rate=1e-3, seed=0).learn(40_000)
    model.save(tmp_path / "ppo.zip")
    whole = library.add_policy(model, env, "whole", episodes=10)
    assert whole.about["original_return"] == ww.evaluate(model, env, 3, seed=1).mean == 1000
    assert min(whole.about["copy_return"], ww.evaluate(whole.policy, env, 10, seed=1).mean) >= 950
    bare = library.add_policy(PPO.load(tmp_path / "ppo.zip"), env, "bare", episodes=10)
    assert bare.about["original_return"] < 500

    def learnt(sources, steps, method="auto"):
        return ww.learn(env, library=library, sources=sources, steps=steps, method=method, seed=0)

    for method in "auto", "last":
        assert learnt(["whole"], 4000, method).episodes["return"].mean() > 300
    helped, alone = learnt(["bare"], 15_000), learnt([], 15_000)
    assert len(helped.episodes) <= len(alone.episodes) / 0.85  # each episode but a perfect one is a fall
    assert ww.evaluate(helped.policy, env, 5, seed=1).mean >= 950
