"""Attributes for the masses, friction and gravity of a MuJoCo env, which its model holds in arrays."""

import math
import sys
from numbers import Real
from typing import Any

import numpy as np

from wellworn.errors import WellwornError

GRAVITY, MASSES, FRICTION = "gravity", "mass_scale", "friction_scale"


def physics_names(core: Any) -> list[str]:
    """There are none for an env of another kind, for which MuJoCo need not be installed."""
    mujoco = sys.modules.get("mujoco")
    if mujoco is None or not isinstance(getattr(core, "model", None), mujoco.MjModel):
        return []
    return [name for name in (GRAVITY, MASSES, FRICTION, *_bodies(core.model)) if not hasattr(core, name)]


def _bodies(model: Any) -> dict[str, int]:
    bodies = map(model.body, range(model.nbody))
    return {f"{body.name}_mass": body.id for body in bodies if body.name and body.mass[0] > 0}


def checked_physics(name: str, value: Any) -> float:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    may_vanish = name in (GRAVITY, FRICTION)
    if not (0 < number < math.inf or (may_vanish and number == 0)):
        least = "of at least 0" if may_vanish else "above 0"
        meaning = ", the downward pull in m/s²" if name == GRAVITY else ""
        raise WellwornError(f"{name}={value!r:.60} is not usable: give a finite number {least}{meaning}.")
    return number


def set_physics(model: Any, values: dict[str, float]) -> None:
    """A body keeps its shape, so its inertia follows its mass. A named body's mass is not scaled."""
    mujoco, factors = sys.modules["mujoco"], np.full(model.nbody, values.get(MASSES, 1.0))
    for name, body in _bodies(model).items():
        if name in values:
            factors[body] = values[name] / model.body_mass[body]
    model.body_mass[:] *= factors
    model.body_inertia[:] *= factors[:, None]
    # A contact takes the larger friction of its two surfaces, so changing only one may do nothing.
    for frictions in model.geom_friction, model.pair_friction:
        frictions[:] *= values.get(FRICTION, 1.0)
    if GRAVITY in values:
        model.opt.gravity[:] = 0.0, 0.0, -values[GRAVITY]
    mujoco.mj_setConst(model, mujoco.MjData(model))  # the constants that the solver derives from the masses
