import re
import sys
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import wellworn as ww
from wellworn.comparison.fingerprint import digest, task_digest
from wellworn.families.experiment_file import read_experiment
from wellworn.families.family import resolve
from wellworn.families.recipes import Recipe

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.toml"))
CLEAN = """title = "Côte"
env = "MountainCar-v0"
episodes = 3

[vary.attributes]
force = [0.001, 0.002]
"""


def read(tmp_path, text):
    path = tmp_path / "typed.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_experiment(path)


def speed_after_a_push(env):
    env.reset(seed=0)
    return env.step(2)[0][1]


def test_force_in_a_file_reaches_the_real_env(tmp_path):
    weak, strong = (speed_after_a_push(make()) for make in read(tmp_path, CLEAN)[0].values())
    assert strong - weak == pytest.approx(0.001)


def test_force_set_on_a_wrapper_acts_in_compare_as_in_learn_and_gets_a_warning():
    envs = [gym.make("MountainCar-v0") for _ in range(3)]
    envs[1].force = envs[2].unwrapped.force = 0.02
    with pytest.warns(UserWarning, match="Set env.unwrapped.force instead"):
        found = ww.compare(envs, methods=[], seeds=1, episodes=1, jobs=1)
    compared = [x["steps"][0] < 200 for x in found.results.lifetimes["scratch"][0].episodes()]
    assert compared == [ww.learn(env, episodes=1, seed=0).steps < 200 for env in envs] == [False, False, True]


def test_what_the_constructor_derives_follows_the_attribute():
    core = Recipe("CartPole-v1", attributes={"masspole": 0.5, "length": 2.0})().unwrapped
    assert (core.total_mass, core.polemass_length) == (1.5, 1.0)
    assert type(core) is gym.envs.classic_control.CartPoleEnv
    assert Recipe("Acrobot-v1", attributes={"LINK_MASS_1": 2})().unwrapped.LINK_MASS_1 == 2
    assert Recipe("Acrobot-v1")().unwrapped.LINK_MASS_1 == 1


def test_an_attribute_that_only_records_a_parameter_still_acts():
    by_attribute, by_parameter = (
        Recipe("wellworn/Rooms-v0", {}, {"slip": 0.3}),
        Recipe("wellworn/Rooms-v0", {"slip": 0.3}),
    )
    assert np.array_equal(by_attribute().unwrapped.world, by_parameter().unwrapped.world)


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace('0"', '0 "'),
    ],
)
def test_a_file_as_editors_save_it_reads_like_the_clean_one(tmp_path, typed):
    assert read(tmp_path, typed) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (
            CLEAN.replace("force", "gravty"),
            "line 6: Unknown MountainCarEnv attribute 'gravty'. Did you mean 'gravity'",
        ),
        (CLEAN.replace("episodes", "Episodes"), "line 3: Unknown key 'Episodes'. Did you mean 'episodes'"),
        (
            CLEAN.replace("attributes", "atributes"),
            "line 5: Unknown key 'atributes'. Did you mean 'attributes'",
        ),
        (CLEAN.replace("attributes", "parameters"), "line 6: Unknown MountainCar-v0 parameter 'force'"),
        (
            CLEAN.replace("Mountain", "mountain"),
            "line 2: Unknown env id 'mountainCar-v0'. Did you mean 'MountainCar-v0'",
        ),
        (CLEAN.replace("= 3", "= 0"), "line 3: episodes = 0 is not usable"),
        (CLEAN.replace("episodes = 3", 'seeds = "x"'), "line 3: seeds = 'x' is not usable"),
        (CLEAN.replace("= 3", "3"), "line 3"),
        (CLEAN.replace("= 3", "3"), "Correct that line: 'episodes 3'"),
        (CLEAN + "gravity =", "Correct that line: 'gravity ='"),
        ('env = "MiniGrid-Empty-5x5-v0"\n[vary.parameters]\nmax_step = [5, 6]', "line 3: Unknown MiniGrid"),
        ('env = "wellworn/Rooms-v0"\n[vary.parameters]\ntask = [-1, 6]', "line 3: task=-1"),
        (CLEAN.replace("0.001", '"weak"'), "line 6: force='weak' is not usable"),
        (CLEAN.replace("0.001", "nan"), "line 6: force=nan is not usable"),
        (CLEAN + "gravity = [1.0]", "force has 2, gravity has 1"),
        (CLEAN.encode("cp1252"), "line 1: this is not UTF-8"),
        ("", "has no 'env'"),
    ],
)
def test_a_mistake_names_its_line_and_cause(tmp_path, typed, message):
    with pytest.raises(ww.WellwornError, match=re.escape(message)):
        read(tmp_path, typed)


def test_an_env_id_in_a_file_imports_nothing(tmp_path, monkeypatch):
    (tmp_path / "stranger.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ww.WellwornError, match="--import stranger"):
        read(tmp_path, CLEAN.replace("MountainCar", "stranger:MountainCar"))
    assert "stranger" not in sys.modules


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_run(path):
    found = ww.compare(path, seeds=1, steps=150, tasks=2, jobs=1)
    assert [task["steps"] for task in found.results.lifetimes["auto"][0].tasks] == [150, 150]


def test_a_minigrid_task_keeps_one_layout():
    def layouts(reset_seed):
        env = Recipe("MiniGrid-FourRooms-v0", reset_seed=reset_seed)()
        return {env.reset(seed=seed) and env.unwrapped.grid.encode().tobytes() for seed in (None, 1, 2, 3)}

    assert len(layouts(None)) > 1
    assert len(layouts(5)) == len(layouts(6)) == 1
    assert layouts(5) != layouts(6)


@pytest.mark.parametrize(
    ("env_id", "parameters"), [("FrozenLake-v1", {}), ("wellworn/Rooms-v0", {"slip": 0.5})]
)
def test_a_fixed_reset_does_not_fix_the_noise(env_id, parameters):
    env = Recipe(env_id, parameters, reset_seed=1)()

    def walks(seed):
        env.reset(seed=seed)
        return [str((env.reset()[0], [env.step(1)[0] for _ in range(3)])) for _ in range(10)]

    assert len(set(walks(0))) > 1
    assert walks(0) == walks(0) != walks(1)


def test_a_copy_keeps_what_was_set_on_an_env_that_pickles_only_its_arguments():
    pytest.importorskip("Box2D")
    envs = [gym.make("LunarLander-v3"), gym.make("LunarLander-v3")]
    envs[1].reset(seed=0)
    envs[1].unwrapped.gravity = -3.0
    copies = [make() for make in resolve(envs).values()]
    assert [env.unwrapped.gravity for env in copies] == [-10.0, -3.0]
    usual, light = (env.reset(seed=0) and env.step(0)[0][3] for env in copies)
    assert light > usual


def test_a_wrappers_function_follows_the_copy_not_the_original():
    def make():
        inner = gym.make("MountainCar-v0")
        return gym.wrappers.TransformReward(inner, lambda _: inner.unwrapped.state[0])

    copy = resolve([make(), make()])["task 0"]()
    copy.reset(seed=0)
    observation, reward, *_ = copy.step(0)
    assert reward == pytest.approx(observation[0])


def test_a_random_factory_gives_every_run_the_same_task():
    make = resolve(lambda _: gym.make("wellworn/Rooms-v0", slip=np.random.default_rng().random()), 2)[
        "task 1"
    ]
    assert make().unwrapped.slip == make().unwrapped.slip


def test_an_env_that_cannot_be_copied_needs_a_factory():
    def make():
        env = gym.make("FrozenLake-v1")
        env.unwrapped.lock = threading.Lock()
        return env

    with pytest.raises(ww.WellwornError, match="Pass a function that makes it"):
        resolve([make(), make()])
    assert ww.compare([make, make], seeds=1, episodes=2, jobs=1).verdicts == {"auto": "inconclusive"}


@pytest.mark.parametrize(
    "env_id",
    [
        "wellworn/Rooms-v0",
        "wellworn/CameraMaze-v0",
        "wellworn/SoccerDrill-v0",
        "Taxi-v4",
        "LunarLander-v3",
        "MiniGrid-Empty-5x5-v0",
    ],
)
def test_equal_envs_have_equal_digests(env_id):
    if env_id == "LunarLander-v3":
        pytest.importorskip("Box2D")
    first, second = map(task_digest, resolve([env_id, env_id]).values())
    assert first == second


def test_a_change_that_the_first_steps_do_not_show_changes_the_digest():
    envs = [gym.make("MountainCar-v0") for _ in range(4)] + [
        gym.make("MountainCar-v0", max_episode_steps=300)
    ]
    envs[1].unwrapped.goal_position = 0.4
    for index, bonus in (2, 1), (3, 2):
        envs[index] = gym.wrappers.TransformReward(envs[index], lambda x, bonus=bonus: x if x < 0 else bonus)
    assert len(set(map(task_digest, resolve(envs).values()))) == 5


SCRIPT = """
LIMIT = 1
config.level = 1
def helper(x): return x in {"a", "b"}
class Judge:
    margin = 1
    def __call__(self, x): return [helper(y) and y > LIMIT + config.level for y in x]
"""


@pytest.mark.parametrize("edit", ["LIMIT = 1", "level = 1", "margin = 1", '"b"}', "y > "])
def test_the_digest_follows_code_into_helpers_globals_and_modules(edit):
    def digest_of(script):
        scope = {"__name__": "script", "config": type(sys)("config")}
        exec(script, scope)
        return digest(scope["Judge"]())

    edited = SCRIPT.replace(edit, edit.replace("1", "2").replace("b", "c").replace(">", "<"))
    assert digest_of(SCRIPT) == digest_of(SCRIPT) != digest_of(edited)
