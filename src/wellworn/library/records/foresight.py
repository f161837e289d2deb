"""The model that a planning policy holds, as arrays, and back."""

import numpy as np

from wellworn.learners.neural.foresight import Foresight, model_shapes
from wellworn.learners.neural.network import weight_count
from wellworn.library.records.schema import FINITE, Arrays, Spec, checked, finite, reals, require
from wellworn.spaces.actions import Actions
from wellworn.spaces.flat import Observations

FORESIGHT = {
    "centres": finite("w"),
    "spreads": reals("w", low=0, high=FINITE),
    "low": finite("w"),
    "high": finite("w"),
    **{name: Spec(np.float32, (name,), -1e30, 1e30) for name in ("effects", "endings", "values")},
    "linear": Spec(np.float32, ("outputs", "inputs"), -1e30, 1e30),
    "scales": finite("scales"),
    "gamma": reals("one", low=0, high=1),
}


def pack_foresight(foresight: Foresight) -> Arrays:
    return {**vars(foresight), "gamma": np.array([foresight.gamma], float)}


def unpack_foresight(arrays: Arrays, observations: Observations, actions: Actions) -> Foresight:
    require(actions.finite, "model and actions")
    shapes, width = model_shapes(observations, actions), observations.width
    sizes = {name: weight_count(*shape) for name, shape in shapes.items()}
    sizes |= {"w": width, "outputs": width + 1, "inputs": shapes["effects"].inputs + 1, "scales": width + 3}
    if not np.size(arrays.get("endings", ())):
        sizes["endings"] = 0
    found = checked(arrays, FORESIGHT, one=1, **sizes)
    return Foresight(gamma=float(found.pop("gamma")[0]), **found)
