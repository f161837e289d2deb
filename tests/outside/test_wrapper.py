import copy
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env

import wellworn as ww


def rock(observation):
    return 2 if observation[1] >= 0 else 0


def library_of(env, path=None, steps=20_000, **options):
    library = ww.Library(path)
    library.add(ww.learn(env, steps=steps, seed=0, **options))
    assert library.skills
    return library


@pytest.fixture(scope="module")
def cars(tmp_path_factory):
    library = ww.Library(tmp_path_factory.mktemp("cars") / "cars.ww")
    library.add_policy(rock, gym.make("MountainCar-v0"), episodes=8)
    return library


@pytest.fixture(scope="module")
def taxis():
    return library_of(ww.compile_table(gym.make("Taxi-v4")))


class Log(gym.Wrapper):
    """Keeps each primitive step as (observation before, info before, action, reward)."""

    def reset(self, **options):
        self.steps, self.now = [], self.env.reset(**options)
        return self.now

    def step(self, action):
        result = self.env.step(action)
        self.steps.append((*self.now, action, result[1]))
        self.now = result[0], result[4]
        return result


def trajectory(env, actions):
    return [(np.ravel(x[0]).tolist(), x[1], x[4]["action_mask"].tolist()) for x in map(env.step, actions)]


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_it_passes_gymnasiums_checker(cars, taxis, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    check_env(ww.SkillWrapper(gym.make("MountainCar-v0"), cars.path))
    check_env(ww.SkillWrapper(gym.make("Taxi-v4"), taxis), skip_render_check=True)


def test_a_spec_recreates_the_same_actions_after_the_library_is_gone():
    library = ww.Library()
    library.add_policy(rock, gym.make("MountainCar-v0"), "rock", episodes=4)
    env = ww.SkillWrapper(gym.make("MountainCar-v0"), library, max_steps=7)
    library.remove("rock")
    library.close()
    twin = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert twin.action_space == env.action_space != gym.spaces.Discrete(3)
    env.reset(seed=1), twin.reset(seed=1)
    actions = list(range(env.action_space.n)) * 3
    assert trajectory(twin, actions) == trajectory(env, actions)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_midway_goes_on_alike_and_apart(cars, clone):
    env = ww.SkillWrapper(gym.make("MountainCar-v0"), cars, max_steps=5)
    env.reset(seed=0)
    env.step(3)
    twin, actions = clone(env), list(reversed(range(env.action_space.n))) * 3
    assert trajectory(env, actions) == trajectory(twin, actions)


def test_it_runs_in_fresh_processes(cars):
    env = ww.SkillWrapper(gym.make("MountainCar-v0"), cars)
    envs = gym.vector.AsyncVectorEnv([partial(gym.make, env.spec)], context="spawn")
    try:
        skill = 3 + int(envs.reset(seed=0)[1]["action_mask"][0, 3:].argmax())
        observations, *_, infos = envs.step([skill])
    finally:
        envs.close()
    env.reset(seed=0)
    observation, *_, info = env.step(skill)
    assert observations[0].tolist() == observation.tolist()
    assert infos["primitive_steps"][0] == info["primitive_steps"] > 1


def test_every_action_matches_a_naive_twin_and_respects_the_envs_mask(taxis):
    log = Log(gym.make("Taxi-v4", is_rainy=True))
    env, random, lengths = (
        ww.SkillWrapper(log, taxis, gamma=0.5, max_steps=6),
        np.random.default_rng(0),
        set(),
    )
    assert env.action_space.n == 6 + len(taxis.skills)

    def wish(skill, observation, info):
        point = np.array([list(log.unwrapped.decode(observation))], float)
        action = skill.fragment.act(point)[0]
        return action if skill.region.contains(point)[0] and info["action_mask"][action] else None

    _, info = env.reset(seed=0)
    for _ in range(400):
        offered = [wish(skill, *log.now) is not None for skill in env.skills]
        assert info["action_mask"].tolist() == [*log.now[1]["action_mask"], *offered]
        assert env.action_masks().tolist() == info["action_mask"].astype(bool).tolist()
        index, log.steps = random.integers(len(env.skills)), []
        _, reward, terminated, truncated, info = env.step(6 + index)
        rewards = [step[3] for step in log.steps]
        assert all(before["action_mask"][action] for _, before, action, _ in log.steps)
        assert (reward, info["primitive_steps"]) == (sum(rewards), len(rewards))
        assert info["discount"] == 0.5 ** len(rewards)
        assert info["discounted_reward"] == sum(x * 0.5**k for k, x in enumerate(rewards))
        if offered[index]:
            skill = env.skills[index]
            assert all(wish(skill, *step[:2]) == step[2] for step in log.steps)
            assert terminated or truncated or len(rewards) == 6 or wish(skill, *log.now) is None
        else:
            assert len(rewards) == 1
        lengths.add(len(rewards))
        if terminated or truncated or random.random() < 0.3:
            _, info = env.reset()
    assert lengths == {1, 2, 3, 4, 5, 6}


def test_a_skill_that_gets_nowhere_ends_without_a_time_limit():
    library = library_of(gym.make("CliffWalking-v1"), steps=3000)
    walled = gym.wrappers.TransformAction(gym.make("CliffWalking-v1"), lambda x: 3 if x else 0, None)
    env = ww.SkillWrapper(walled, library)
    env.reset(seed=0)
    skill = 4 + env.step(0)[4]["action_mask"][4:].argmax()
    assert env.step(skill)[4]["primitive_steps"] == 50


class Walk(gym.Env):
    """Reach 5 on a line. The first part of an action is the direction; the second does nothing."""

    observation_space = gym.spaces.Dict(place=gym.spaces.Discrete(9, start=-3), note=gym.spaces.Text(5))
    action_space = gym.spaces.MultiDiscrete([2, 3], start=[10, 0])

    def reset(self, seed=None, options=None):
        self.place = 0
        return {"place": 0, "note": "hi"}, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.place, self.last = max(-3, self.place + (1 if action[0] == 11 else -1)), action.tolist()
        there = self.place == 5
        return {"place": self.place, "note": "hi"}, -1, there, False, {"is_success": there}


class OneWayWalk(Walk):
    def action_masks(self):
        return [False, True, False, False, True]


def test_dict_observations_multidiscrete_actions_and_an_envs_mask_method():
    library = library_of(Walk(), steps=500)
    env = ww.SkillWrapper(Walk(), library)
    env.step(6 + env.reset()[1]["action_mask"][6:].argmax())
    assert env.unwrapped.place > 0
    env = ww.SkillWrapper(OneWayWalk(), library)
    assert env.reset()[1]["action_mask"][:6].tolist() == [0, 0, 0, 0, 0, 1]
    env.step(6)
    assert env.unwrapped.last == [11, 2]


def test_a_success_in_the_middle_of_a_skill_is_not_lost():
    class Passing(Walk):
        def step(self, action):
            return *super().step(action)[:4], {"success": float(self.place == 1)}

    env = ww.SkillWrapper(Passing(), library_of(Walk(), steps=500))
    info = env.step(6 + env.reset()[1]["action_mask"][6:].argmax())[4]
    assert env.unwrapped.place > 1
    assert info["success"] == 1


def test_box_actions_become_a_grid_even_with_an_empty_library():
    log = Log(gym.make("Pendulum-v1"))
    env = ww.SkillWrapper(log, ww.Library())
    env.reset(seed=0)
    trajectory(env, range(env.action_space.n))
    assert [step[2].tolist() for step in log.steps] == [[-2], [-1], [0], [1], [2]]


def test_custom_features_must_be_given_again():
    def cell(state):
        return divmod(state, 12)

    library = library_of(gym.make("CliffWalking-v1"), steps=3000, features=cell)
    env = ww.SkillWrapper(gym.make("CliffWalking-v1"), library, features=cell)
    inside = [skill.region.contains(np.array([[2.0, 0.0]]))[0] for skill in library.skills]
    env.reset()
    assert env.step(0)[4]["action_mask"][4:].tolist() == inside
    assert any(inside)
    for wrong in None, lambda state: (state, 1):
        with pytest.raises(ww.WellwornError, match="features="):
            ww.SkillWrapper(gym.make("CliffWalking-v1"), library, features=wrong)


def test_mistakes_are_named(cars, tmp_path):
    car = gym.make("MountainCar-v0")
    for env, library, options, message in [
        (car, tmp_path / "typo.ww", {}, "no library at"),
        (car, None, {}, "not a library"),
        (car, cars, {"max_steps": 0}, "max_steps=0"),
        (gym.make("CartPole-v1"), cars, {}, r"\(2,\).*\(4,\)"),
        (gym.make_vec("MountainCar-v0"), cars, {}, "vector env"),
    ]:
        with pytest.raises(ww.WellwornError, match=message):
            ww.SkillWrapper(env, library, **options)
    assert not list(tmp_path.iterdir())
    env = ww.SkillWrapper(car, cars)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(3)
    env.reset()
    for action in -1, env.action_space.n, 1.5, None:
        with pytest.raises(ww.WellwornError, match="outside"):
            env.step(action)
    assert env.step(np.array(1))[4]["primitive_steps"] == 1


def test_a_library_of_several_spaces_offers_the_skills_that_fit(cars, taxis):
    both = ww.Library()
    both.merge(cars, prefix="car-")
    both.merge(taxis, prefix="taxi-")
    for name, alone in ("MountainCar-v0", cars), ("Taxi-v4", taxis):
        assert len(ww.SkillWrapper(gym.make(name), both).skills) == len(alone.skills)
