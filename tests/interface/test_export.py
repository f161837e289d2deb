"""An exported policy takes the policy's own actions under onnxruntime, in a process without wellworn."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from small_envs import mountain_car
from typer.testing import CliRunner

import wellworn as ww
from wellworn.cli import app

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

FIXTURES = Path(__file__).parents[1] / "fixtures"
RUNNER = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession("policy.onnx")
numpy.save("actions.npy", session.run(None, dict(numpy.load("inputs.npz")))[0])
assert "wellworn" not in sys.modules
"""


class Sampled(gym.Env):
    """Random observations and rewards, in any spaces."""

    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(10**6)))
        return self._observe(), {}

    def step(self, action):
        return self._observe(), self.np_random.normal(), self.np_random.random() < 0.1, False, {}

    def _observe(self):
        seen = self.observation_space.sample()
        if isinstance(seen, dict) and "action_mask" in seen:
            seen["action_mask"][self.np_random.integers(len(seen["action_mask"]))] = 1
        return seen


@cache
def learnt(name, steps, learner="auto"):
    return ww.learn(gym.make(name), steps=steps, learner=learner, seed=0)


def in_spaces(observations, actions, **settings):
    return ww.learn(Sampled(observations, actions), steps=300, seed=0, **settings).policy


def with_skills():
    library = ww.Library()
    library.add(ww.learn(mountain_car(1.5), episodes=60, seed=0))
    policy = ww.learn(mountain_car(), library=library, method="ilpss", episodes=5, seed=0).policy
    assert policy.options.count
    return policy


def with_fallback():
    with ww.Library(FIXTURES / "fallback-1.ww", readonly=True) as library:
        policy = library.task("brief").policy
    assert policy.fallback
    return policy


def with_exceptions():
    policy = ww.abstract(learnt("Taxi-v4", 20_000), max_prototypes=8)
    assert policy.exceptions
    return policy


POLICIES = {
    "table with masks": lambda: learnt("Taxi-v4", 1500).policy,
    "table of a grid": lambda: learnt("wellworn/Rooms-v0", 300).policy,
    "table with a fallback": with_fallback,
    "table of real numbers": lambda: learnt("wellworn/CameraMaze-v0", 3000).policy,
    "tiles": lambda: learnt("CartPole-v1", 3000).policy,
    "tiles with a grid of actions": lambda: learnt("Pendulum-v1", 2000, "sarsa").policy,
    "tiles with skills": with_skills,
    "network": lambda: learnt("Pendulum-v1", 1200).policy,
    "network of categories": lambda: learnt("Blackjack-v1", 1200, "neural").policy,
    "prototypes": lambda: ww.abstract(learnt("CartPole-v1", 3000), max_prototypes=12, rollouts=2),
    "prototypes with exceptions": with_exceptions,
    "real-valued prototypes": lambda: ww.abstract(learnt("Pendulum-v1", 1200), max_prototypes=8, rollouts=2),
    "observed mask": lambda: in_spaces(
        spaces.Dict(action_mask=spaces.MultiBinary(4), place=spaces.Discrete(9, start=-3)),
        spaces.Discrete(4, start=5),
    ),
    "actions in a matrix": lambda: in_spaces(spaces.Box(0, 1, (2, 2)), spaces.Box(-1, 3, (2, 5))),
    "several discrete actions": lambda: in_spaces(spaces.Discrete(30), spaces.MultiDiscrete([2, 3])),
}


def states_for(policy, random):
    """States from all over the space and a little beyond it, with those of a table among them."""
    observations = policy.spaces()[0]
    low, high = observations.low.clip(-4), np.where(observations.high < 1e9, observations.high, 4)
    states = random.uniform(low - (high - low) / 10, high + (high - low) / 10, (400, observations.width))
    states = np.where(observations.discrete, states.round().clip(low, high), states)
    if hasattr(policy, "table"):
        states[:100] = random.choice(policy.table.states[: policy.table.count], 100)
    if part := observations.parts().get("action_mask"):
        states[:, part.start] += ~states[:, part].any(axis=1)
    return states.astype(np.float32)


def own_actions(policy, states, masks=None):
    return policy.predict(policy.spaces()[0].restore(states.astype(float)), action_masks=masks)[0]


@pytest.mark.parametrize("kind", POLICIES)
def test_it_takes_the_same_actions_with_and_without_masks(kind, tmp_path):
    policy, random = POLICIES[kind](), np.random.default_rng(0)
    path = ww.export(policy, tmp_path / "policy.onnx")
    onnx.checker.check_model(path, full_check=True)
    session, states, actions = (
        onnxruntime.InferenceSession(path),
        states_for(policy, random),
        policy.spaces()[1],
    )
    expected, found = own_actions(policy, states), session.run(None, {"observation": states})[0]
    assert len(np.unique(expected)) > 1
    np.testing.assert_allclose(found, expected, atol=1e-4, strict=True)
    if actions.listed:
        masks = random.random((len(states), actions.n)) < 0.4
        masks[np.arange(len(states)), random.integers(actions.n, size=len(states))] = True
        found = session.run(None, {"observation": states, "action_mask": masks})[0]
        np.testing.assert_allclose(found, own_actions(policy, states, masks), atol=1e-4)


def test_the_command_writes_a_file_that_runs_without_wellworn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = learnt("CartPole-v1", 3000)
    with ww.Library("library.ww") as library:
        library.add(run, "pole")
    assert "'pole' to policy.onnx" in CliRunner().invoke(app, ["export"], catch_exceptions=False).output
    states = states_for(run.policy, np.random.default_rng(1))
    np.savez("inputs.npz", observation=states)
    subprocess.run([sys.executable, "-c", RUNNER], check=True)
    assert np.load("actions.npy").tolist() == [run.policy(state) for state in states]


def test_parts_are_laid_end_to_end_and_a_constant_text_is_left_out(tmp_path):
    observations = spaces.Dict(a=spaces.Text(1, charset="x"), b=spaces.Discrete(20))
    policy = in_spaces(observations, spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3, start=1)]))
    session = onnxruntime.InferenceSession(ww.export(policy, tmp_path / "a.onnx"))
    assert json.loads(session.get_modelmeta().custom_metadata_map["observation"]) == ["observation['b']"]
    found = session.run(None, {"observation": np.arange(20, dtype=np.float32)[:, None]})[0]
    assert list(map(tuple, found)) == [policy({"a": "x", "b": place}) for place in range(20)]


def with_custom_features():
    return ww.abstract(learnt("CartPole-v1", 3000), features=lambda x: x[2:], max_prototypes=4, rollouts=2)


def with_close_states():
    policy = learnt("wellworn/CameraMaze-v0", 3000).policy
    states = policy.table.states[: policy.table.count].copy()
    states[0], states[1] = 1, 1 + 1e-12
    return replace(policy, table=type(policy.table).of(policy.features.observations, states))


@pytest.mark.parametrize(
    ("policy", "remedy"),
    [
        (with_custom_features, "TransformObservation"),
        (with_close_states, "equal in float32"),
        (
            lambda: in_spaces(
                spaces.Dict(a=spaces.Text(1, charset="xy"), b=spaces.Discrete(2)), spaces.Discrete(2)
            ),
            "text becomes",
        ),
        (lambda: learnt("CartPole-v1", 3000), "run.policy"),
    ],
)
def test_what_cannot_be_exported_is_refused_and_writes_nothing(policy, remedy, tmp_path):
    with pytest.raises(ww.WellwornError, match=remedy):
        ww.export(policy(), tmp_path / "a.onnx")
    assert not list(tmp_path.iterdir())


def test_a_library_is_never_overwritten(tmp_path):
    run = learnt("CartPole-v1", 3000)
    with ww.Library(tmp_path / "a.onnx") as library:
        library.add(run)
    for name, cause in ("a.onnx", "itself holds a library"), ("a.ww", r"End it in \.onnx"):
        with pytest.raises(ww.WellwornError, match=cause):
            ww.export(run.policy, tmp_path / name)
