"""`SkillWrapper`: a library's skills as extra actions, for a learner from another package."""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from typing import Any

import gymnasium as gym
import numpy as np
from numba import types

from wellworn.arrays import Floats, Ints
from wellworn.errors import WellwornError, check_functions, fraction, whole_number
from wellworn.library import Library
from wellworn.library.records import packing
from wellworn.policies.options import OUTSIDE, STEP_CAP, Options, offer
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.skills.prototypes.real import vectors_of
from wellworn.skills.skill import Skill
from wellworn.spaces.actions import Actions
from wellworn.spaces.conventions import (
    MASK,
    SUCCESS_KEYS,
    ActionWatch,
    as_reward,
    has_mask_method,
    mask_in,
    mask_method,
    success_in,
)
from wellworn.spaces.description import Description, describe, spelled
from wellworn.spaces.features import Features
from wellworn.spaces.flat import Observations
from wellworn.spaces.statistics import check_steady_observations
from wellworn.spaces.wrappers import check_single

# What the wrapper needs of a library, as JSON data. So a spec can be copied, sent and saved, and it
# recreates the same actions after the library has changed.
Snapshot = dict[str, Any]


class SkillWrapper(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Actions 0 to `primitives - 1` are the env's own, and the rest run `skills`, as they are now.
    If the env's actions are too many to list, there are only the skills.

    A skill runs until it leaves its region, its next action is masked, the episode ends or `max_steps` have
    passed. One that cannot start takes a single allowed step, so a learner may ignore the masks.

    The reward is the plain sum over those steps. `info` is the last step's, with "primitive_steps",
    "discount" (gamma to that power), "discounted_reward" and "action_mask" added, and with any success
    that an earlier step reported.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        library: Library | str | PathLike[str] | Snapshot,
        *,
        features: Callable[[Any], Any] | None = None,
        gamma: float = 0.99,
        max_steps: int = STEP_CAP,
    ) -> None:
        check_single(env)
        check_steady_observations(env)
        check_functions(features=features)
        self.gamma, self.max_steps = fraction("gamma", gamma), whole_number("max_steps", max_steps, 1)
        spaces = describe(env.observation_space), describe(env.action_space)
        snapshot = _snapshot(library, *spaces)
        gym.utils.RecordConstructorArgs.__init__(
            self,
            library=snapshot,
            features=features,
            gamma=gamma,
            max_steps=max_steps,
            _disable_deepcopy=True,
        )
        gym.Wrapper.__init__(self, env)
        self._runner = _Runner(snapshot, *spaces, features)
        self.primitives, self.skills = self._runner.primitives, self._runner.skills
        self.action_space = gym.spaces.Discrete(self.primitives + len(self.skills))
        self._has_mask_method, self._watch = has_mask_method(env), ActionWatch(env)
        self._point, self._proposals = np.empty(0), np.full(len(self.skills), OUTSIDE)
        # One flag for each move, and a last one that is never set, which OUTSIDE indexes.
        self._allowed = np.arange(self._runner.moves + 1) < self._runner.moves

    def action_masks(self) -> Any:
        """A flag for each action that can start now, under the name that sb3-contrib calls."""
        return np.concatenate([self._allowed[: self.primitives], self._allowed[self._proposals]])

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        self._watch.check()
        self._see(observation, info)
        return observation, {**info, MASK: self.action_masks().view(np.int8)}

    def step(self, action: Any) -> Any:
        skill = self._index(action) - self.primitives
        running = skill >= 0 and self._allowed[self._proposals[skill]]
        primitive = action if skill < 0 else self._proposals[skill] if running else self._stand_in(skill)
        total, discounted, discount, steps = 0.0, 0.0, 1.0, 0
        success: dict[str, Any] = {}
        while True:
            observation, reward, terminated, truncated, info = self.env.step(self._runner.move(primitive))
            self._see(observation, info)
            reward = reward if type(reward) is float else as_reward(reward)
            total, discounted = total + reward, discounted + discount * reward
            discount, steps = discount * self.gamma, steps + 1
            if not running or terminated or truncated or steps == self.max_steps:
                break
            if not self._allowed[primitive := self._proposals[skill]]:
                break
            if info and success_in(info):
                success = {key: info[key] for key in SUCCESS_KEYS if key in info}
        info = {
            **info,
            **success,
            "primitive_steps": steps,
            "discount": discount,
            "discounted_reward": discounted,
            MASK: self.action_masks().view(np.int8),
        }
        return observation, total, terminated, truncated, info

    def _index(self, action: Any) -> int:
        whole = isinstance(action, int | np.integer) or self.action_space.contains(action)
        if not (whole and 0 <= action < self.primitives + len(self.skills)):
            raise WellwornError(
                f"Action {action!r} is outside {self.action_space}. Send one from that space."
            )
        return int(action)

    def _see(self, observation: Any, info: dict[str, Any]) -> None:
        # Looked up each time, so that a copy of this wrapper asks its own env.
        method = mask_method(self.env, self._runner.actions) if self._has_mask_method else None
        mask = method() if method else mask_in(observation, info)
        self._allowed[:-1] = True if mask is None else self._runner.actions.mask(mask)
        if self.skills:
            self._point = self._runner.propose(observation, self._proposals)

    def _stand_in(self, skill: int) -> int:
        """For a skill that cannot start: its nearest prototype's action, or else the first allowed one."""
        if not len(self._point):
            raise gym.error.ResetNeeded("Call reset before step.")
        nearest = int(self._runner.options.skills[skill].fragment.act(self._point[None])[0])
        return nearest if self._allowed[nearest] else int(self._allowed.argmax())


def _snapshot(library: Any, observations: Description, actions: Description) -> Snapshot:
    if isinstance(library, dict):
        return library
    if isinstance(library, str | PathLike):
        with Library(library, readonly=True) as opened:
            return _snapshot(opened, observations, actions)
    if not isinstance(library, Library):
        raise WellwornError(f"library={library!r:.200} is not a library. Pass a ww.Library, or its path.")
    if not (groups := library.groups):
        return {}
    # If no group has the env's spaces, `_Runner` says how the first one differs.
    wanted = spelled(observations), spelled(actions)
    fitting = (x for x in groups if (str(x.features.observations), spelled(x.actions.space)) == wanted)
    group = next(fitting, groups[0])
    parts = {
        "spaces": packing.pack_spaces(group.features, group.actions),
        "skills": packing.pack_skills(group.skills()),
    }
    return {
        part: [about, {name: [list(array.shape), array.tolist()] for name, array in arrays.items()}]
        for part, (about, arrays) in parts.items()
    }


def _packed(snapshot: Snapshot, part: str) -> packing.Packed:
    about, lists = snapshot[part]
    return about, {name: np.reshape(values, shape) for name, (shape, values) in lists.items()}


class _Runner:
    """Asks the skills what they would do. It holds pointers, so a copy is built anew from the arguments."""

    def __init__(
        self,
        snapshot: Snapshot,
        observation_space: Description,
        action_space: Description,
        function: Callable[[Any], Any] | None,
    ) -> None:
        self._arguments = snapshot, observation_space, action_space, function
        if not snapshot:
            self.actions = Actions(action_space)
            self._offer_skills([])
            return
        stored, actions = packing.unpack_spaces(*_packed(snapshot, "spaces"))
        observations = Observations(observation_space)
        self.actions = Actions(action_space, packing.grid_to_ask_for(actions))
        if (str(stored.observations), str(actions)) != (str(observations), str(self.actions)):
            raise WellwornError(
                f"The library's skills are for observations {stored.observations} and actions {actions}, "
                f"but this env has observations {observations} and actions {self.actions}. "
                "Use another library for it, or reset the env first if that settles its spaces."
            )
        features = replace(stored, observations=observations)
        if function:
            features = stored.joined(replace(features, kind="custom", function=function))
        elif features.kind == "custom":
            features(features.states)  # says now, and not at the first reset, if the function is missing
        self._offer_skills(packing.unpack_skills(*_packed(snapshot, "skills"), features, actions))
        self._state, self._chances = np.zeros(observations.width), np.empty(self.options.count)
        self._write, self._locate = observations.writer(self._state), _locator(features, self._state)
        numbers = types.float64[::1]
        # A fixed signature spares Numba's look at the arguments, which takes longer than the call.
        self._offer = offer.compile((Options._numba_type_, numbers, types.int64[::1], numbers))  # type: ignore[attr-defined]

    def _offer_skills(self, skills: list[Skill]) -> None:
        """A *move* is a listed action or, where there is no list, one of the skills' real actions."""
        actions, self.skills = self.actions, tuple(skills)
        self.move: Callable[[int], Any] = actions.__getitem__
        if actions.listed or not skills:
            self.primitives = self.moves = actions.n
            self.options = Options(skills)
            return
        vectors = np.vstack([vectors_of(skill.fragment, actions) for skill in skills])
        vectors = np.clip(vectors, actions.low, actions.high)  # this env's bounds may be narrower
        self.primitives, self.moves, self.move = 0, len(vectors), lambda x: actions.restore(vectors[x])
        numbers = np.split(np.arange(self.moves), np.cumsum([len(skill.fragment) for skill in skills])[:-1])
        fragments = (
            Prototypes(skill.fragment.points, own, skill.fragment.relevance)
            for skill, own in zip(skills, numbers, strict=True)
        )
        self.options = Options([replace(x, fragment=y) for x, y in zip(skills, fragments, strict=True)])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def propose(self, observation: Any, proposals: Ints) -> Floats:
        """Write each skill's action here, or OUTSIDE, and return the observation's features."""
        self._write(observation)
        point = self._locate()
        self._offer(self.options, point, proposals, self._chances)
        return point


def _locator(features: Features, state: Floats) -> Callable[[], Floats]:
    """`features` of whatever `state` holds, without the cost of a call meant for many states."""
    if features.kind == "observation" and not features.observations.text.any():
        return lambda: state
    if features.kind in ("decoded", "derived"):
        points = dict(zip(features.states[:, 0].tolist(), features.points, strict=True))
        nowhere = np.full(len(features.names), np.nan)
        return lambda: points.get(state[0], nowhere)
    return lambda: features(state[None])[0]
