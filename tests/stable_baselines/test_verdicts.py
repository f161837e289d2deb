"""Real PPO and SAC as the learners of a comparison, here, on this machine's cores and on Dask."""

from contextlib import closing

import gymnasium as gym
import pytest
import torch
from experiments.clusters import Cluster
from experiments.toys import levers
from stable_baselines3 import PPO, SAC

import wellworn as ww

SMALL_PPO = {"n_steps": 64, "batch_size": 64, "learning_rate": 3e-3, "gamma": 0.5, "device": "cpu"}
SMALL_SAC = {"learning_starts": 40, "batch_size": 16, "policy_kwargs": {"net_arch": [16]}, "device": "cpu"}


def pendulums():
    return [gym.make("Pendulum-v1", g=g, max_episode_steps=20) for g in (10.0, 8.0)]


def outcome(found):
    lifetimes = found.results.lifetimes
    return {name: [(x.about, x.arrays["return"].tolist()) for x in lifetimes[name]] for name in lifetimes}


def test_fine_tuning_ppo_helps_where_the_best_action_stays_and_stands_beside_ours(tmp_path):
    train = {"PPO": ww.fine_tune(PPO, **SMALL_PPO)}
    found = ww.compare(levers(0.1), ["last"], 4, train=train, steps=256, jobs=1)
    assert list(found.table) == ["scratch", "last", "PPO scratch", "PPO"]
    assert found.verdicts["PPO"] == "helped"
    assert found.table["PPO"]["policy_return"] == pytest.approx(10, abs=0.5)
    assert "PPO helped" in found.report(tmp_path / "page.html").read_text(encoding="utf-8")


def test_ppo_as_users_write_it_is_cut_where_it_would_round_its_steps_up():
    def train(env, steps, seed, earlier):
        assert torch.get_num_threads() == 1
        model = PPO("MlpPolicy", env, seed=seed, **SMALL_PPO)
        if earlier:
            model.set_parameters(earlier[-1].get_parameters())
        return model.learn(steps)

    for jobs in 1, 2:
        found = ww.compare(pendulums(), train=train, steps=100, seeds=1, jobs=jobs)
        tasks = found.results.lifetimes["transfer"][0].tasks
        assert [(x["steps"], x["episodes"], x["cut"], "policy" in x) for x in tasks] == [
            (100, 5, True, True)
        ] * 2


def test_ppo_and_sac_give_the_same_runs_here_in_processes_and_on_dask_and_resume(tmp_path):
    def compare(**where):
        train = {"PPO": ww.fine_tune(PPO, **SMALL_PPO), "SAC": ww.fine_tune(SAC, **SMALL_SAC)}
        return ww.compare(pendulums(), train=train, steps=80, seeds=2, **where)

    here = outcome(compare(jobs=1, results=tmp_path / "r.wwc"))
    for name in "PPO", "SAC":
        helped, alone = (here[arm][0][0]["tasks"] for arm in (name, f"{name} scratch"))
        assert helped[0]["policy"] == alone[0]["policy"]
        assert helped[1]["policy"] != alone[1]["policy"]
    assert compare(jobs=1, results=tmp_path / "r.wwc").resumed == 8
    assert outcome(compare(jobs=2)) == here
    with closing(Cluster(tmp_path)) as cluster:
        assert outcome(compare(scheduler=cluster.start(workers=1).address)) == here
