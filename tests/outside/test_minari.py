"""Against datasets that Minari itself writes and reads, in a temporary folder."""

import sys

import gymnasium as gym
import minari
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer

import wellworn as ww
from wellworn.core.rollouts import play
from wellworn.spaces.conventions import Reader

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")  # about authors and links left out


@pytest.fixture(autouse=True)
def datasets_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


def collect(env, policy, count):
    collector = minari.DataCollector(env, record_infos=True)
    for seed in range(count):
        play(Reader(collector), lambda observation, _: policy(observation), 1000, seed)
    return collector.create_dataset("tests/collected-v0")


def test_tuple_observations_by_id():
    dataset = collect(gym.make("Blackjack-v1"), lambda hand: int(hand[0] < 18), 20)
    library = ww.Library()
    task = library.add_minari("tests/collected-v0")
    assert task.episodes["return"].tolist() == [episode.rewards.sum() for episode in dataset]
    for episode in dataset:
        hand = tuple(part[0] for part in episode.observations)
        assert task.policy(hand) == int(hand[0] < 18)
    assert len(ww.learn(gym.make("Blackjack-v1"), episodes=5, library=library, seed=0).episodes) == 5


class NamedCar(gym.Wrapper):
    def __init__(self):
        super().__init__(gym.make("MountainCar-v0", max_episode_steps=118))
        part = gym.spaces.Box(-2, 2, (1,))
        self.observation_space = gym.spaces.Dict(
            [("speed", part), ("place", part), ("note", gym.spaces.Text(9))]
        )

    def named(self, x):
        return {"speed": x[1:], "place": x[:1], "note": "climb"}

    def reset(self, **options):
        return self.named(self.env.reset(**options)[0]), {"is_success": False}

    def step(self, action):
        observation, reward, terminated, truncated, _ = self.env.step(action)
        return self.named(observation), reward, terminated, truncated, {"is_success": terminated}


def test_dict_observations_with_text_and_recorded_success():
    dataset = collect(NamedCar(), lambda x: 2 if x["speed"][0] >= 0 else 0, 6)
    library = ww.Library()
    task = library.add_minari(dataset)
    assert task.episodes["success"].tolist() == [episode.terminations[-1] for episode in dataset]
    assert 0 < task.episodes["success"].sum() < 6
    assert task.fidelity > 0.9
    assert ww.SkillWrapper(NamedCar(), library).skills


def without_env(*lengths):
    """Episodes of three steps, with these numbers of observations."""
    buffers = [
        EpisodeBuffer(
            observations=np.arange(length),
            actions=np.array([[1.0], [-0.4], [0.0]], np.float32),
            rewards=[0.0, 0.0, 1.0],
            terminations=[False, False, True],
            truncations=[False] * 3,
        )
        for length in lengths
    ]
    spaces = {"observation_space": gym.spaces.Discrete(4), "action_space": gym.spaces.Box(-1, 1, (1,))}
    return minari.create_dataset_from_buffers("tests/logged-v0", buffers, **spaces)


def test_no_env_is_needed():
    dataset = without_env(4, 4)
    with pytest.raises(ValueError, match="recover"):
        dataset.recover_environment()
    task = ww.Library().add_minari(dataset)
    assert [task.policy(state)[0] for state in range(3)] == pytest.approx([1.0, -0.4, 0.0], abs=0.01)
    assert [task.policy.on_grid()(state)[0] for state in range(3)] == [1.0, -0.5, 0.0]


def test_an_episode_one_observation_short_is_named():
    with pytest.raises(ww.WellwornError, match=r"Episode 1 .* 3 observations for 3 actions"):
        ww.Library().add_minari(without_env(4, 3, 4))


def test_a_missing_dataset_or_extra_is_named(monkeypatch):
    with pytest.raises(ww.WellwornError, match="tests/typo-v0"):
        ww.Library().add_minari("tests/typo-v0")
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(ww.WellwornError, match=r"pip install .*\[minari\]"):
        ww.Library().add_minari("tests/typo-v0")
