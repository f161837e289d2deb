"""A policy that a person can read: a few prototypes, and an account of how far they can be trusted."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.policies.policy import Actor
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.skills.prototypes.real import RealPrototypes
from wellworn.spaces.actions import Actions
from wellworn.spaces.conventions import allowed_actions
from wellworn.spaces.features import Features
from wellworn.spaces.flat import Observations

LISTED_PROTOTYPES, LISTED_FEATURES = 30, 3


@dataclass(frozen=True)
class RolloutCheck:
    """The abstraction against the policy that it came from, `on` the "learnt model" or the "env".

    A start is lost if only the original gets through from it, and lengthened if the abstraction gets
    through too, but takes longer or earns less. The returns are means over the starts.
    """

    on: str
    starts: int
    lost: int
    lengthened: int
    mean_return: float
    original_return: float

    def __str__(self) -> str:
        return (
            f"Rollouts on the {self.on} from {self.starts:,} starts: {self.lost:,} lost, "
            f"{self.lengthened:,} lengthened; mean return {self.mean_return:.4g}, against "
            f"{self.original_return:.4g} before."
        )


@dataclass(frozen=True)
class Explanation:
    """Why an action was chosen. `prototype` is None where no prototype decided.

    `rival` is the nearest prototype with another action. `features` maps names to their shares in the
    winner's lead over it, largest first; a negative share spoke for the rival.
    """

    prototype: int | None
    action: Any
    rival: int | None
    features: dict[str, float]
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False, repr=False)
class AbstractPolicy(Actor):
    """Call it like `Run.policy`: an observation takes the action of the nearest prototype.

    `fidelity` is the share of the fitted states in which the prototypes alone take a best action; it is
    None if they imitate no policy. Each of the `conflicts` holds states that have equal features but need
    different actions. `exceptions` is the exact fallback: states, as tuples, with their action's index.
    `RealPrototypes` bring their own actions, which the indices and `action_names` then refer to.
    """

    features: Features
    action_set: Actions
    codebook: Prototypes
    states: Floats  # real ones, by which the prototypes are described
    points: Floats  # their features
    action_names: list[str]
    fidelity: float | None = None
    conflicts: list[Floats] = field(default_factory=list)
    exceptions: dict[tuple[float, ...], int] = field(default_factory=dict)
    check: RolloutCheck | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def prototypes(self) -> Floats:
        """(n, d), in the features' own units."""
        return self.codebook.points.T.copy()

    @property
    def actions(self) -> Array:
        """Each prototype's action, as the env takes it."""
        return np.array([self._action(index) for index in self.codebook.actions])

    @property
    def aliased(self) -> list[list[Any]]:
        """The conflicts, as observations."""
        return [list(map(self.features.observations.restore, states)) for states in self.conflicts]

    def __len__(self) -> int:
        return len(self.codebook)

    def spaces(self) -> tuple[Observations, Actions]:
        return self.features.observations, self.action_set

    def act(self, states: Floats, allowed: Array | None = None) -> Array:
        masks = [None] * len(states) if allowed is None else allowed
        chosen = np.array(
            [self._decide(x[None], mask)[0] for x, mask in zip(states, masks, strict=True)], int
        )
        return chosen if self.action_set.finite else self.vectors[chosen]

    @cached_property
    def vectors(self) -> Floats:
        """The actions by index. Listed ones follow any real ones, in case a mask forbids all of those."""
        real = [self.codebook.vectors] if isinstance(self.codebook, RealPrototypes) else []
        return np.vstack([*real, self.action_set.points] if self.action_set.listed else real)

    def _action(self, index: int) -> Any:
        return self.action_set.decode(index if self.action_set.finite else self.vectors[index])

    def _decide(self, state: Floats, allowed: Array | None) -> tuple[int, int | None, Floats]:
        """The action's index, the winner, and the (M, d) weighted squared differences from each prototype."""
        if allowed is None:
            allowed = np.ones(len(self.vectors), bool)
        elif isinstance(self.codebook, RealPrototypes):
            allowed = allowed[self.action_set.indices(self.vectors)]
        gaps = (self.features(state) - self.codebook.points.T) ** 2 * self.codebook.relevance
        exception = self.exceptions.get(tuple(state[0].tolist())) if self.exceptions else None
        if exception is not None and allowed[exception]:
            return exception, None, gaps
        eligible = np.flatnonzero(allowed[self.codebook.actions])
        if not len(eligible) or np.isnan(gaps[0, 0]):
            return int(allowed.argmax()), None, gaps
        winner = int(eligible[gaps[eligible].sum(axis=1).argmin()])
        return int(self.codebook.actions[winner]), winner, gaps

    def explain(self, observation: Any, info: dict[str, Any] | None = None) -> Explanation:
        """The winning prototype, its action, and the features that decided."""
        state = self.features.observations.flatten([observation])
        index, winner, gaps = self._decide(state, allowed_actions(self.action_set, observation, info))
        action = self._action(index)
        name = self.action_names[index] if index < len(self.action_names) else f"action {action}"
        if winner is None:
            excepted = self.exceptions.get(tuple(state[0].tolist())) == index
            cause = "this state is kept as an exception" if excepted else "no prototype applies here"
            return Explanation(None, action, None, {}, f"{name}: {cause}.")
        others = np.flatnonzero(self.codebook.actions != index)
        if not len(others):
            return Explanation(winner, action, None, {}, f"{name}: every prototype takes this action.")
        rival = int(others[gaps[others].sum(axis=1).argmin()])
        lead = gaps[rival] - gaps[winner]
        order = [feature for feature in np.argsort(-lead, kind="stable") if lead[feature]]
        shares = {self.features.names[x]: float(lead[x] / np.abs(lead).sum()) for x in order}
        reasons = [f"{feature} ({share:.0%})" for feature, share in shares.items() if share >= 0.01]
        text = (
            f"{name}: prototype {winner} wins over {rival} "
            f"({self.action_names[self.codebook.actions[rival]]})"
        )
        if lead.sum() < 0:
            text += ", whose action is masked"
        elif reasons:
            text += f" by {', '.join(reasons[:LISTED_FEATURES])}"
        return Explanation(winner, action, rival, shares, f"{text}.")

    @cached_property
    def winners(self) -> Ints:
        """The prototype that wins each of `states`."""
        return self.codebook.winners(self.points)

    def telling_features(self, prototype: int) -> list[int]:
        """The features that set the real states won by a prototype apart from the others, best first."""
        won = self.winners == prototype
        if won.all() or not won.any():
            return []
        variance = (self.points - self.points[0]).var(axis=0)
        shift = (self.points[won].mean(axis=0) - self.points[~won].mean(axis=0)) ** 2
        narrowing = np.maximum(variance - self.points[won].var(axis=0), 0)
        # A reason must stand out, and the metric must heed it.
        score = (shift + narrowing) * self.codebook.relevance * (shift + narrowing > variance / 4)
        return [int(x) for x in np.argsort(-score, kind="stable")[:LISTED_FEATURES] if score[x] > 0]

    def traits(self, prototype: int) -> list[str]:
        """Those features with the range that holds the middle 80% of the states won."""
        won = self.points[self.winners == prototype]
        ranges = {
            self.features.names[x]: np.quantile(won[:, x], [0.1, 0.9], method="nearest")
            for x in self.telling_features(prototype)
        }
        return [
            f"{name} " + " to ".join(dict.fromkeys(f"{end:.3g}" for end in ends))
            for name, ends in ranges.items()
        ]

    def title(self, prototype: int) -> str:
        name, won = self.action_names[self.codebook.actions[prototype]], (self.winners == prototype).sum()
        return f"{prototype}: {name}, in {won:,} of {len(self.states):,} states"

    @property
    def headline(self) -> str:
        # Rounded down, so that 100% means every state.
        fidelity = "" if self.fidelity is None else f", fidelity {np.floor(1000 * self.fidelity) / 10:g}%"
        return f"{len(self):,} prototype{'s' * (len(self) > 1)} in {self.features}{fidelity}"

    def __repr__(self) -> str:
        return f"<AbstractPolicy: {self.headline}>"

    def __str__(self) -> str:
        lines = [f"{self.headline}."]
        if self.check:
            lines.append(str(self.check))
        if self.conflicts:
            lines.append(
                f"Aliased: {sum(map(len, self.conflicts)):,} states share their features with one that needs "
                "another action. See .aliased, or give features that tell them apart."
            )
        if self.exceptions:
            lines.append(f"States kept as exact exceptions: {len(self.exceptions):,}.")
        lines += self.notes
        for prototype in range(min(len(self), LISTED_PROTOTYPES)):
            lines.append("; ".join([f"  {self.title(prototype)}", *self.traits(prototype)]))
        if len(self) > LISTED_PROTOTYPES:
            lines.append(f"  ... and {len(self) - LISTED_PROTOTYPES:,} more.")
        return "\n".join(lines)


def name_actions(actions: Actions, env: Any, prototypes: Prototypes | None = None) -> list[str]:
    """The env's `action_names` if it declares them, and otherwise the actions themselves."""
    if isinstance(prototypes, RealPrototypes):
        return [f"action [{' '.join(f'{x:.3g}' for x in vector)}]" for vector in prototypes.vectors]
    declared = list(map(str, getattr(getattr(env, "unwrapped", None), "action_names", ())))
    return declared if len(declared) == actions.n else [f"action {actions[x]}" for x in range(actions.n)]
