import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from wellworn import WellwornError
from wellworn.tasks.store import StoreEnv


def test_it_passes_the_env_checker():
    check_env(gym.make("wellworn/Store-v0", task=2**70).unwrapped)


def test_an_order_arrives_two_days_later_and_the_shelf_holds_forty():
    env = StoreEnv(demand=0, holding_cost=2)
    assert env.reset(seed=0)[0].tolist() == [10, 0]
    steps = [env.step(order) for order in (3, 10, 10, 10, 0)]
    assert [step[0].tolist() for step in steps] == [[10, 3], [13, 10], [23, 10], [33, 10], [40, 0]]
    assert [step[1] for step in steps] == [-20, -20, -26, -46, -66]


def test_an_empty_shelf_loses_the_whole_demand():
    env = StoreEnv(demand=50)
    env.reset(seed=0)
    assert env.step(0)[0].tolist() == [0, 0]
    assert np.mean([env.step(0)[1] for _ in range(2000)]) == pytest.approx(-4 * 50, rel=0.01)


def test_the_rule_earns_what_is_documented_in_a_hundred_days():
    env, returns = gym.make("wellworn/Store-v0"), np.zeros(400)
    for seed in range(len(returns)):
        observation, _ = env.reset(seed=seed)
        for day in range(1, 101):
            observation, reward, terminated, truncated, _ = env.step(env.unwrapped.rule(observation))
            assert (terminated, truncated) == (False, day == 100)
            returns[seed] += reward
    assert returns.mean() == pytest.approx(-442, abs=6)


def test_the_base_stock_follows_demand_and_costs():
    assert [StoreEnv(demand=demand).base_stock for demand in (0, 2, 4.5, 7)] == [0, 7, 15, 23]
    assert StoreEnv(lost_sale_cost=19).base_stock > 15


def test_the_task_draws_the_demand_unless_it_is_given():
    demands = [StoreEnv(task).demand for task in range(200)]
    assert demands[:2] == [4.5, pytest.approx(2.67182)]
    assert len(set(demands)) == 200
    assert 2 <= min(demands) < 2.1 < 6.9 < max(demands) <= 7
    assert StoreEnv(5, demand=3).demand == 3


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("task", -1),
        ("task", 1.5),
        ("demand", -1),
        ("demand", "many"),
        ("demand", 1e30),
        ("holding_cost", np.nan),
        ("lost_sale_cost", np.inf),
        ("render_mode", "human"),
    ],
)
def test_a_bad_keyword_is_named(name, value):
    with pytest.raises(WellwornError, match=name):
        StoreEnv(**{name: value})


@pytest.mark.parametrize("action", [-1, 11, 2.5, None])
def test_an_impossible_order_is_refused(action):
    with pytest.raises(WellwornError, match="outside Discrete"):
        StoreEnv().step(action)
