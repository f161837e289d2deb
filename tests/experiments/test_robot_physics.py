"""MuJoCo's masses, friction and gravity as attributes, checked against mechanics."""

from pathlib import Path

import numpy as np
import pytest

import wellworn as ww
from wellworn.families.experiment_file import read_experiment
from wellworn.families.makers import checked_maker
from wellworn.families.recipes import Recipe

pytest.importorskip("mujoco")


def after_one_step(name, push, **attributes):
    env = Recipe(name, {"reset_noise_scale": 0.0}, attributes)()
    env.reset(seed=0)
    env.step(np.full(env.action_space.shape, push, np.float32))
    return env.unwrapped


def test_a_robot_falls_at_the_given_gravity():
    core = after_one_step("Hopper-v5", 0, gravity=3.0)
    assert core.data.qvel[1] == pytest.approx(-3.0 * core.dt, rel=1e-3)


def test_twice_the_mass_gains_half_the_speed():
    light, heavy = (after_one_step("InvertedPendulum-v5", 1, mass_scale=x, gravity=0) for x in (100, 200))
    assert heavy.data.qvel == pytest.approx(light.data.qvel / 2, rel=0.01)


def test_a_body_has_its_own_mass_and_the_total_follows():
    model = after_one_step("InvertedPendulum-v5", 0, cart_mass=7, pole_mass=2.5, mass_scale=3).model
    assert model.body_subtreemass[0] == pytest.approx(9.5)


def test_friction_reaches_the_contacts():
    def grip(**attributes):
        core = after_one_step("Hopper-v5", 0, **attributes)
        while not core.data.ncon:
            core.step(np.zeros(3))
        return core.data.contact.friction[0, 0]

    assert grip(friction_scale=0.25) == pytest.approx(grip() / 4)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"gravity": -9.81}, "downward pull"),
        ({"torso_mass": 0}, "above 0"),
        ({"friction_scale": "low"}, "finite number"),
        ({"torsomass": 1}, "torso_mass"),
    ],
)
def test_senseless_physics_are_refused(attributes, message):
    with pytest.raises(ww.WellwornError, match=message):
        Recipe("Hopper-v5", {}, attributes)()


def test_the_example_files_tasks_keep_their_physics_when_copied():
    family, _ = read_experiment(Path(__file__).parents[2] / "examples" / "hopper.toml")
    models = [checked_maker(name, make(), None, None)().unwrapped.model for name, make in family.items()]
    assert [x.body("torso").mass[0] for x in models] == pytest.approx([3.7, 4.5, 3.0])
    assert [x.opt.gravity[2] for x in models] == [-9.81, -9.0, -10.5]
