"""The compiled arithmetic, against plain NumPy in double precision."""

import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import wellworn as ww
from wellworn.core import replay
from wellworn.learners.neural import network as nets
from wellworn.learners.neural.actor import Actor, actor_gradient
from wellworn.learners.neural.batches import Batch, draw
from wellworn.learners.neural.inputs import Inputs
from wellworn.learners.neural.network import WIDTH, Adam, Network
from wellworn.rng import new_state
from wellworn.spaces.actions import Actions
from wellworn.spaces.description import describe

BATCH = 5


def plain_forward(weights, values):
    for _ in range(2):
        size = WIDTH * (len(values) + 1)
        layer, weights = weights[:size].reshape(WIDTH, -1), weights[size:]
        sums = layer[:, :-1] @ values + layer[:, -1:]
        values = np.maximum((sums - sums.mean(axis=0)) / np.sqrt(sums.var(axis=0) + 1e-5), 0)
    layer = weights.reshape(-1, WIDTH + 1)
    return layer[:, :-1] @ values + layer[:, -1:]


def finite_differences(loss, point):
    point, slopes = point.astype(float), np.empty(point.shape)
    for index in np.ndindex(point.shape):
        nudge = np.zeros(point.shape)
        nudge[index] = 1e-6
        slopes[index] = (loss(point + nudge) - loss(point - nudge)) / 2e-6
    return slopes


def random_network(inputs, outputs, random, gain=1.0):
    network = Network(nets.first_weights(inputs, outputs, gain, random), inputs, outputs, BATCH)
    network.inputs[:-1] = random.normal(size=(inputs, BATCH))
    return network


def test_outputs_and_both_gradients():
    random = np.random.default_rng(0)
    network = random_network(3, 2, random)
    weights, inputs, slopes = (
        network.weights.astype(float),
        network.inputs[:-1].astype(float),
        network.output_slopes,
    )
    slopes[:] = random.normal(size=slopes.shape)
    nets.forward(network)
    assert network.outputs == pytest.approx(plain_forward(weights, inputs), abs=1e-5)
    nets.backward(network, False)
    expected = finite_differences(lambda x: (plain_forward(x, inputs) * slopes).sum(), weights)
    assert network.gradient == pytest.approx(expected, abs=1e-4)
    nets.backward(network, True)
    expected = finite_differences(lambda x: (plain_forward(weights, x) * slopes).sum(), inputs)
    assert network.input_slopes[:-1] == pytest.approx(expected, abs=1e-4)


def test_the_actors_gradient_and_density():
    random, actions = np.random.default_rng(1), Actions(describe(gym.spaces.Box(-1, 1, (2,))))
    actor = Actor(random_network(3, 4, random, gain=0.2), actions, random)
    critics = [random_network(5, 1, random) for _ in range(2)]
    actor.noise[:], actor.temperature = random.normal(size=(2, BATCH)), 0.3
    states = critics[0].inputs[:3].astype(float)

    def terms(weights):
        means, raw = np.split(plain_forward(weights, states), 2)
        spreads = np.exp(-2 + 3 * np.tanh(raw + 0.6))
        drawn = means + spreads * actor.noise
        density = (stats.norm.logpdf(drawn, means, spreads) + 2 * np.log(np.cosh(drawn))).sum(axis=0)
        values = [plain_forward(x.weights, np.vstack([states, np.tanh(drawn)])) for x in critics]
        return np.array([density.mean(), np.minimum(*values).mean()])

    actor_gradient(actor, *critics)
    weights = actor.network.weights
    assert actor.log_density == pytest.approx(terms(weights)[0], abs=1e-4)
    expected = finite_differences(lambda x: terms(x) @ [0.3, -1], weights)
    assert actor.network.gradient == pytest.approx(expected, abs=1e-4)


def test_the_optimiser_is_adamw():
    random = np.random.default_rng(2)
    network = random_network(1, 1, random)
    adam, weights, mean, square = Adam(len(network.weights)), network.weights.astype(float), 0, 0
    for step in range(1, 80):
        network.gradient[:] = slopes = random.normal(size=len(weights))
        nets.descend(network, adam, 0.01)
        mean, square = 0.9 * mean + 0.1 * slopes, 0.999 * square + 0.001 * slopes**2
        move = mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step))
        weights -= 0.01 * min(step / 50, 1) * (move + 0.01 * weights)
    assert network.weights == pytest.approx(weights, abs=1e-4)


@pytest.mark.parametrize("steps", [20, 35, 36, 100, 111])
def test_a_batch_holds_only_steps_that_followed_one_another(steps, monkeypatch):
    """The state counts the steps, so it shows what a stretch should hold, wherever the ring has wrapped."""
    monkeypatch.setattr(replay, "MAX_ENTRIES", 40)
    agent = ww.Agent(gym.spaces.Box(0, 200, (1,)), gym.spaces.Discrete(2), learner="neural")
    for step in range(steps):
        agent.act([step])
        agent.observe([step + 1], step + 1, (step + 1) % 7 == 0, False)
    inputs = Inputs(agent.setup.observations)
    inputs.standardise(np.zeros(1), np.full(1, 16.0))
    batch = Batch(agent.buffer, inputs, new_state(0), 1000)
    batch.gamma, batch.lookahead, batch.reward_scale = 0.5, 3, 1.0
    networks = [Network(np.zeros(nets.weight_count(1, 1)), 1, 1, 1000) for _ in range(2)]
    draw(batch, *networks)
    starts, ends = ((16 * x.inputs[0]).astype(int).tolist() for x in networks)
    assert set(starts) == set(agent.buffer.transitions().states[:, 0])
    for start, end, reward, discount in zip(starts, ends, batch.rewards, batch.discounts, strict=True):
        assert start < end <= min(start + 3, start // 7 * 7 + 7)
        assert reward == sum(0.5**k * x for k, x in enumerate(range(start + 1, end + 1)))
        assert discount == (0.5 ** (end - start) if end % 7 else 0)


def test_a_cold_and_a_warm_cache_give_the_same_bits(tmp_path):
    script = (
        "import gymnasium, hashlib, wellworn\n"
        "known = wellworn.learn(gymnasium.make('Pendulum-v1'), steps=500, seed=0).policy.knowledge\n"
        "print(hashlib.sha256(known.actor.tobytes() + known.critics.tobytes()).hexdigest())"
    )
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    cold, warm = (subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in range(2))
    assert any(tmp_path.rglob("*learn_real*"))
    assert cold == warm
