"""Policies and recorded episodes from outside, as their owners would hand them over."""

import gymnasium as gym
import numpy as np
import pytest

import wellworn as ww
from wellworn.core.rollouts import play
from wellworn.library.imports.recordings import as_episodes, tabulate
from wellworn.spaces.actions import Actions
from wellworn.spaces.conventions import Reader
from wellworn.spaces.description import describe
from wellworn.spaces.flat import Observations


def rock(observation):
    return 2 if observation[1] >= 0 else 0


def car(**physics):
    env = gym.make("MountainCar-v0", max_episode_steps=1000)
    vars(env.unwrapped).update(physics)
    return env


def best_actions(env):
    """By value iteration on the env's own table."""
    table, values = env.unwrapped.P, np.zeros(env.observation_space.n)
    for _ in range(60):
        q = [
            [sum(p * (r + 0.97 * (not end) * values[to]) for p, to, r, end in row) for row in rows.values()]
            for rows in table.values()
        ]
        values = np.max(q, axis=1)
    return np.argmax(q, axis=1)


def returns(env, policy, count=20):
    return [play(Reader(env), policy, 1000, 10**6 + seed)["return"] for seed in range(count)]


def logs(env, policy, count):
    episodes = [
        play(Reader(env), lambda observation, _: policy(observation), 1000, seed) for seed in range(count)
    ]
    return [
        {"observations": np.array(x.observations), "actions": np.array(x.actions), "rewards": x.rewards}
        for x in episodes
    ]


@pytest.fixture(scope="module")
def drives():
    return logs(car(), rock, 20)


@pytest.mark.parametrize("source", ["policy", "episodes"])
def test_a_controller_halves_the_first_episodes_after_reopening(source, drives, tmp_path):
    with ww.Library(tmp_path / "cars.ww") as library:
        task = (
            library.add_policy(rock, car(), episodes=20)
            if source == "policy"
            else library.add_episodes(drives)
        )
        assert task.fidelity > 0.9
    library = ww.Library(tmp_path / "cars.ww", readonly=True)
    assert {skill.source for skill in library.skills} == {task.name}
    assert min(returns(car(), library.tasks[0].policy, 5)) > -200

    def steps(method):
        env = car(force=0.0009, gravity=0.0027)
        return sum(ww.learn(env, episodes=10, library=library, method=method, seed=x).steps for x in range(2))

    assert 2 * max(map(steps, ["auto", "ilpss", "lvq"])) < steps("scratch")


def test_a_taxi_policy_is_kept_whole():
    env, library = gym.make("Taxi-v4"), ww.Library()
    best = best_actions(env)
    task = library.add_policy(best.__getitem__, env)
    assert task.fidelity == 1
    assert library.skills
    kept, original = returns(env, task.policy, 100), returns(env, lambda state, _: best[state], 100)
    assert np.mean(np.equal(kept, original)) >= 0.95


def test_only_reaching_the_lakes_goal_is_a_success():
    env = gym.make("FrozenLake-v1")
    best = best_actions(env)
    episodes = ww.Library().add_policy(lambda state: best[state], env).episodes
    assert episodes["success"].tolist() == (episodes["return"] == 1).tolist()
    assert 0 < episodes["success"].mean() < 1


def test_a_policy_with_one_negative_return_still_succeeds():
    env, library = gym.make("CliffWalking-v1", max_episode_steps=100), ww.Library()
    task = library.add_policy(best_actions(env).__getitem__, env, episodes=5)
    assert task.episodes[["return", "success"]].tolist() == [(-13, True)] * 5
    assert library.skills


@pytest.mark.parametrize(("player", "successes"), [("constant", 0), ("random", 0), ("braking", 5)])
def test_the_better_half_of_a_log_is_no_success_if_its_actions_ignore_the_states(player, successes):
    env, random = gym.make("Pendulum-v1"), np.random.default_rng(0)
    policy = {
        "constant": lambda _: [1.0],
        "random": lambda _: random.uniform(-2, 2, 1),
        "braking": lambda x: np.clip(-x[2:], -2, 2),
    }[player]
    spaces = Observations(describe(env.observation_space)), Actions(describe(env.action_space))
    assert tabulate(as_episodes(logs(env, policy, 10)), *spaces, None)[1]["success"].sum() == successes


def test_random_play_still_succeeds_where_it_won_a_prize():
    env, random = gym.make("FrozenLake-v1", desc=["SF", "HG"]), np.random.default_rng(0)
    episodes = ww.Library().add_episodes(logs(env, lambda _: int(random.integers(4)), 100), env=env).episodes
    assert episodes["success"].tolist() == (episodes["return"] == 1).tolist()
    assert episodes["success"].any()


def test_a_policy_no_better_than_chance_lends_nothing_unless_its_owner_says_so():
    env, library = gym.make("Pendulum-v1"), ww.Library()
    task = library.add_policy(lambda _: [1.0], env, episodes=10)
    assert not task.episodes["success"].any()
    assert not library.skills
    assert task.policy(env.reset(seed=0)[0]).tolist() == pytest.approx([1.0], abs=0.02)
    assert not ww.learn(env, episodes=3, library=library, seed=0).sources
    library.add_policy(lambda _: [1.0], env, episodes=2, success=lambda episode: True)
    assert library.skills


def test_a_failing_policy_leaves_later_tasks_tiles_over_the_whole_space():
    tiles = ww.Library().add_policy(lambda x: 2 - rock(x), car(), episodes=2).policy.on_grid().tiles
    assert tiles.high.tolist() == car().observation_space.high.tolist()


def test_a_balancing_controller_can_still_swing_up_once_stored():
    def swing_up(observation):
        cosine, sine, speed = observation
        if cosine > 0.85:
            return np.clip(-10 * sine - 2 * speed, -2, 2)
        return 2.0 if speed * (15 * (1 - cosine) - speed**2 / 2) >= 0 else -2.0

    task = ww.Library().add_policy(swing_up, gym.make("Pendulum-v1"))
    assert np.mean(returns(gym.make("Pendulum-v1"), task.policy, 10)) > -300  # random play gets -1,200


def test_box_actions_reach_the_env_as_given_and_tiles_get_the_nearest_on_the_grid():
    sent, inner = [], gym.make("MountainCarContinuous-v0")
    env = gym.wrappers.TransformAction(inner, lambda x: sent.append(float(x[0])) or x, inner.action_space)
    task = ww.Library().add_policy(lambda x: 0.875 if x[1] >= 0 else -0.875, env, episodes=4)
    assert 0.875 in sent
    assert set(task.solution.traces.actions[:, 0]) == {0.875, -0.875}
    assert task.policy([-0.5, 0.03]) == pytest.approx([0.875], abs=0.05)
    assert task.policy.on_grid()([-0.5, 0.03]).tolist() == [1.0]
    assert min(returns(env, task.policy, 3)) > 80


def test_a_stochastic_policy_is_stored_as_its_usual_action():
    random = np.random.default_rng(0)
    task = ww.Library().add_policy(lambda x: rock(x) if random.random() < 0.8 else 1, car(), episodes=10)
    assert 0.7 < task.fidelity < 0.9
    assert min(returns(car(), task.policy, 5)) > -250


class Strict(gym.Wrapper):
    def reset(self, **options):
        observation, self.info = self.env.reset(**options)
        return observation, self.info

    def step(self, action):
        assert self.info["action_mask"][action]
        *result, self.info = self.env.step(action)
        return *result, self.info


class Maskable:
    def predict(self, observation, deterministic, action_masks=None):
        return np.array(action_masks.argmax()), None


@pytest.mark.parametrize("policy", [lambda state, info: info["action_mask"].argmax(), Maskable()])
def test_no_masked_action_is_ever_sent(policy):
    env = Strict(gym.make("Taxi-v4", max_episode_steps=3))
    assert ww.Library().add_policy(policy, env, episodes=2).fidelity == 1


class MaskedByMethod(gym.Wrapper):
    """As sb3-contrib's envs are. It reports success as Meta-World's do, and not on the last step."""

    def action_masks(self):
        return np.array([False, True, True])

    def step(self, action):
        assert action != 0
        *result, _ = self.env.step(action)
        return *result, {"success": not result[3]}


def test_masks_and_success_are_read_as_learn_reads_them():
    env = MaskedByMethod(gym.make("MountainCar-v0", max_episode_steps=5))
    task = ww.Library().add_policy(Maskable(), env, episodes=3)
    assert task.episodes.tolist() == [(5, -5, True)] * 3


def test_a_table_takes_the_action_of_the_nearest_state_that_was_shown():
    episode = {"observations": [[0, 0], [9, 9], [5, 5]], "actions": [1, 2], "rewards": [0, 1]}
    spaces = {"observation_space": gym.spaces.MultiDiscrete([10, 10]), "action_space": gym.spaces.Discrete(3)}
    policy = ww.Library().add_episodes([episode], **spaces).policy
    assert [policy(cell) for cell in ([1, 0], [4, 4], [6, 6], [8, 9])] == [1, 1, 2, 2]


def test_imports_of_other_spaces_join_the_library_and_then_episodes_must_name_theirs(drives):
    library = ww.Library()
    library.add_policy(lambda _: 0, gym.make("FrozenLake-v1"), "lake", episodes=2)
    library.add_episodes(drives[:2], "car", env=car())
    with pytest.raises(ww.WellwornError, match=r"several spaces.*observation_space="):
        library.add_episodes(drives[:2])
    library.add_episodes(drives[:2], "second car", observation_space=car().observation_space)
    assert [group.names for group in library.groups] == [["lake"], ["car", "second car"]]


class OldReset(gym.Wrapper):
    def reset(self, **options):
        return self.env.reset(**options)[0]


class OldStep(gym.Wrapper):
    def step(self, action):
        return *self.env.step(action)[:3], {}


@pytest.mark.parametrize(
    ("policy", "env", "error", "message"),
    [
        (lambda _: 1 / 0, car(), ZeroDivisionError, "zero"),
        (lambda _: 3, car(), ww.WellwornError, "action 3 is outside"),
        (lambda _: None, car(), ww.WellwornError, "None is outside"),
        ("model.zip", car(), ww.WellwornError, "not a policy"),
        (rock, OldReset(car()), ww.WellwornError, "old Gym"),
        (rock, OldStep(car()), ww.WellwornError, "old Gym"),
        (rock, gym.wrappers.TransformReward(car(), lambda _: np.nan), ww.WellwornError, "NaN"),
    ],
)
def test_a_failed_import_leaves_nothing(policy, env, error, message):
    library = ww.Library()
    with pytest.raises(error, match=message):
        library.add_policy(policy, env, episodes=1)
    assert library.spaces is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: {"observations": x["observations"][:-1]}, "Episode 1 .* observations for"),
        (lambda x: {"observations": x["observations"] * np.nan}, "Episode 1 .*NaN"),
        (lambda x: {"rewards": x["rewards"][1:]}, "Episode 1 has"),
        (lambda x: {"rewards": None}, "Episode 1 has no rewards"),
        (lambda x: {"actions": {"push": x["actions"]}}, "Episode 1 has actions"),
        (lambda x: {"actions": x["actions"] + 0.5}, "action_space="),
        (lambda x: {"actions": np.c_[x["actions"], x["actions"]]}, "action_space="),
        (lambda x: {"terminations": np.arange(len(x["actions"])) == 7}, "Episode 1 ends after action 7"),
    ],
)
def test_a_bad_episode_is_named(drives, change, message):
    with pytest.raises(ww.WellwornError, match=message):
        ww.Library().add_episodes([drives[0], drives[1] | change(drives[1])])


def test_values_are_the_recorded_returns_and_success_comes_from_infos():
    spaces = {
        "observation_space": gym.spaces.Discrete(5, start=-2),
        "action_space": gym.spaces.Discrete(2, start=10),
    }
    episodes = [
        {
            "observations": [-2, -1, 0],
            "actions": [11, 10],
            "rewards": [1, 8],
            "infos": [{}, {"is_success": False}],
        },
        {"observations": [1, 2], "actions": [10], "rewards": [0], "infos": [{"is_success": True}]},
    ]
    task = ww.Library().add_episodes(episodes, gamma=0.5, **spaces)
    assert (task.policy(-2), task.values(-2).max()) == (11, 1 + 0.5 * 8)
    assert task.episodes["success"].tolist() == [False, True]
