"""The fast path: a `CompiledEnv` and a learner, without leaving compiled code. It gives the same run."""

from typing import Any

import gymnasium as gym
from numba import types

from wellworn.compiled import RESET_TYPE, STEP_TYPE, SUCCESS, CompiledEnv, Reset, Step
from wellworn.core.replay import ENDED, FIRST
from wellworn.kernels.jit import inlined, kernel
from wellworn.kernels.structs import RandomState, Struct, Vector, entry
from wellworn.learners.linear.learner import LinearLearner
from wellworn.learners.linear.stepping import RESET, advance, advance_inline
from wellworn.spaces.wrappers import is_plain

_FUNCTION_TYPES = types.FunctionType(RESET_TYPE), types.FunctionType(STEP_TYPE)


def is_compiled(env: gym.Env[Any, Any]) -> bool:
    """Whether nothing but the env's two functions decides what its `reset` and `step` do."""
    core = getattr(env, "unwrapped", None)
    return (
        isinstance(core, CompiledEnv)
        and is_plain(env)
        and core.render_mode != "human"
        and all(
            getattr(getattr(core, name), "__func__", None) is getattr(CompiledEnv, name)
            for name in ("reset", "step")
        )
    )


class _World(Struct):
    """Arrays read from a Struct are not reference-counted, which spares the env's functions that cost."""

    world: Vector
    random: RandomState


def run_compiled(learner: LinearLearner, env: Any) -> int:
    """Until a step needs Python. With explicit function types, one cached loop serves every compiled env."""
    loop = entry(_loop, type(learner), *_FUNCTION_TYPES, _World)
    return int(loop(learner, env.reset_kernel, env.step_kernel, _World(world=env.world, random=env.random)))


@inlined
def _is_plain(learner: LinearLearner) -> bool:
    extras = (
        learner.replaying
        or learner.tiled
        or learner.offers.count
        or learner.step.masked
        or learner.buffer.masks.shape[1]
    )
    return not (extras or learner.table.hashed) and len(learner.rows) == 1 and len(learner.step.action) == 1


@kernel
def _loop(learner: LinearLearner, reset: Reset, step: Step, env: _World) -> int:
    action, numbers = learner.action, learner.step.numbers
    while action >= RESET:
        reward, flags = 0.0, FIRST
        if action == RESET:
            reset(env.world, env.random, numbers)
        else:
            reward, flags = step(env.world, env.random, action, numbers)
            flags &= ENDED | SUCCESS
        # From the copy under this test, the compiler drops all that cannot apply.
        if _is_plain(learner):
            action = advance_inline(learner, reward, flags)
        else:
            action = advance(learner, reward, flags)
    return action
