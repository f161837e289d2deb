import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from wellworn import WellwornError
from wellworn.tasks.battery import BUY, IDLE, SELL, BatteryEnv


def rule_return(env, seed):
    observation, total = env.reset(seed=seed)[0], 0.0
    for hour in range(1, 73):
        observation, reward, terminated, truncated, _ = env.step(env.unwrapped.rule(observation))
        assert (terminated, truncated) == (False, hour == 72)
        total += reward
    return total


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_it_passes_the_env_checker():
    check_env(gym.make("wellworn/Battery-v0", task=2**70).unwrapped)


def test_it_trades_quarters_between_empty_and_full():
    env = BatteryEnv(swing=0, noise=0)
    assert env.reset(seed=0)[0].tolist() == [0, 80, 0]
    steps = [env.step(action) for action in (SELL, BUY, BUY, BUY, BUY, BUY, IDLE, SELL)]
    assert [step[0][0] for step in steps] == [0, 0.25, 0.5, 0.75, 1, 1, 1, 0.75]
    assert [step[1] for step in steps] == [0, -20, -20, -20, -20, 0, 0, 18]


def test_the_price_is_a_cosine_plus_lasting_noise():
    env = BatteryEnv()
    env.reset(seed=0)
    _, price, hour = np.transpose([env.step(IDLE)[0] for _ in range(20_000)])
    noise = price - 80 - 40 * np.cos(2 * np.pi * (hour - 18) / 24)
    assert noise.mean() == pytest.approx(0, abs=0.5)
    assert np.corrcoef(noise[1:], noise[:-1])[0, 1] == pytest.approx(0.7, abs=0.02)
    assert (noise[1:] - 0.7 * noise[:-1]).std() == pytest.approx(8, rel=0.02)


def test_the_rule_earns_what_is_documented_in_three_days():
    swing = 40 * np.cos(2 * np.pi * np.array([-2, -1, 0, 1]) / 24).mean()
    expected = 3 * (0.9 * (80 + swing) - (80 - swing))
    assert round(expected, 1) == 192.5
    assert rule_return(gym.make("wellworn/Battery-v0", noise=0), 0) == pytest.approx(expected)
    env = gym.make("wellworn/Battery-v0")
    assert np.mean([rule_return(env, seed) for seed in range(300)]) == pytest.approx(expected, abs=4)


@pytest.mark.parametrize("peak_hour", [0.3, 11.6, 17.2, 23.9])
def test_the_rule_picks_the_cheapest_and_the_dearest_hours(peak_hour):
    env = BatteryEnv(peak_hour=peak_hour, noise=0)
    env.reset(seed=0)
    day = sorted((env.step(IDLE)[0] for _ in range(24)), key=lambda observation: observation[1])
    assert [env.rule(observation) for observation in day] == [BUY] * 4 + [IDLE] * 16 + [SELL] * 4


def test_the_task_draws_what_is_not_given():
    drawn = np.array([(env.peak_hour, env.swing, env.efficiency) for env in map(BatteryEnv, range(200))])
    assert drawn[0].tolist() == [18, 40, 0.9]
    assert drawn.min(axis=0) == pytest.approx([17, 30, 0.85], rel=0.02)
    assert drawn.max(axis=0) == pytest.approx([19, 50, 0.95], rel=0.02)
    env = BatteryEnv(7, swing=5)
    assert (env.peak_hour, env.swing, env.efficiency) == (drawn[7, 0], 5, drawn[7, 2])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("task", -1),
        ("peak_hour", 25),
        ("swing", "wide"),
        ("efficiency", 90),
        ("noise", np.nan),
        ("render_mode", "human"),
    ],
)
def test_a_bad_keyword_is_named(name, value):
    with pytest.raises(WellwornError, match=name):
        BatteryEnv(**{name: value})


@pytest.mark.parametrize("action", [-1, 3, 0.5, None])
def test_an_unknown_action_is_refused(action):
    with pytest.raises(WellwornError, match="outside Discrete"):
        BatteryEnv().step(action)
