"""What every finished policy can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.spaces.actions import Actions
from wellworn.spaces.conventions import MASK, allowed_actions, no_action_allowed
from wellworn.spaces.features import Features
from wellworn.spaces.flat import Observations

NETWORK = "network"  # the kind of the neural learner's policy, which lies in a layer above
FOREST = "forest"


class Actor(ABC):
    """Call it with an observation, or let Stable-Baselines3's tools call `predict`."""

    @abstractmethod
    def spaces(self) -> tuple[Observations, Actions]: ...

    @abstractmethod
    def act(self, states: Floats, allowed: Array | None = None) -> Array:
        """The codes of the actions for (n, width) states, under masks (n, listed actions)."""

    def player(self, seed: int | None = None) -> "Actor":
        """What plays one episode. A policy that draws its actions takes its random numbers from `seed`."""
        return self

    def __call__(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        observations, actions = self.spaces()
        allowed = allowed_actions(actions, observation, info)
        state = observations.flatten([observation])
        return actions.decode(self.act(state, None if allowed is None else allowed[None])[0])

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, None]:
        """Stable-Baselines3's convention: the action for one observation, or the actions for a batch of them,
        and None for a memory. The policy is the same whatever `deterministic` says."""
        observations, actions = self.spaces()
        states, batched = observations.flatten_batch(observation)
        if action_masks is None and isinstance(observation, dict):
            action_masks = observation.get(MASK)
        allowed = None
        if action_masks is not None:
            allowed = np.array([actions.mask(mask) for mask in (action_masks if batched else [action_masks])])
            if not allowed.any(axis=1).all():
                raise no_action_allowed()
        vectors = actions.vectors(self.act(states, allowed))
        chosen = actions.restore(vectors if batched else vectors[0])
        return np.asarray(chosen) if isinstance(chosen, int) else chosen, None


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Actor):
    """A policy with action values. The methods take (n, width) states and give (n, listed actions)."""

    kind: ClassVar[str]  # as a library stores it, and as `Run.representation` names it
    plans: ClassVar[bool] = False  # whether it acts by a search in a model

    features: Features
    actions: Actions

    def __deepcopy__(self, _: Any) -> Self:
        return self  # it never changes

    def __repr__(self) -> str:
        return f"<Policy ({self.kind}) from {self.features.observations} to {self.actions}>"

    def spaces(self) -> tuple[Observations, Actions]:
        return self.features.observations, self.actions

    @abstractmethod
    def values(self, states: Floats) -> Floats:
        """In the rewards' units, and without any bonus for exploring."""

    def on_grid(self) -> "Policy":
        """What a learner on a table or tiles takes in its place."""
        return self

    def knows(self, states: Floats) -> Array:
        """(n,): whether each state has values of its own."""
        return np.ones(len(states), bool)

    def scores(self, states: Floats, allowed: Array | None = None) -> Floats:
        """What the policy ranks actions by, which is -inf for a masked one."""
        return masked(self.values(states), allowed)

    def act(self, states: Floats, allowed: Array | None = None) -> Array:
        best = self.scores(states, allowed).argmax(axis=1)
        return best if self.actions.finite else self.actions.points[best]

    def best_actions(self, states: Floats, tolerance: float = 1e-6) -> Array:
        """Flags for the actions within a relative `tolerance` of the best."""
        scores = self.scores(states)
        best = scores.max(axis=1, keepdims=True)
        return np.asarray(scores >= best - tolerance * np.abs(best))

    def values_of(self, observation: Any) -> Floats:
        return self.values(self.features.observations.flatten([observation]))[0]


def masked(scores: Floats, allowed: Array | None) -> Floats:
    return scores if allowed is None else np.where(allowed, scores, -np.inf)
