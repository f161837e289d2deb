"""The interfaces: what a learner must do, what a transfer method may ask of it, and what a method is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np

from wellworn.arrays import Array, Floats, Ints
from wellworn.core.events import Event
from wellworn.core.experience import Transitions
from wellworn.core.replay import NEVER, ReplayBuffer, TimeStep
from wellworn.core.settings import Settings
from wellworn.core.solution import Solution, Source
from wellworn.policies.policy import Policy
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.skills.skill import Skill
from wellworn.spaces.actions import Actions
from wellworn.spaces.features import Features


@runtime_checkable
class Learner(Protocol):
    """Anything that learns from one time step after another. The loop, and the env, are outside it."""

    def respond(self, step: TimeStep) -> Any:
        """Learn from this step, and return the env's action for its state: after a `last` one, any."""

    def policy(self) -> Callable[..., Any]:
        """The best policy so far, as a function of the observation. Asking must not change the learner."""


@dataclass(frozen=True, eq=False)
class Values:
    """Action values that came from elsewhere. `function` takes (n, width) states and gives (n, actions),
    with NaN where it knows nothing. `states` are ones where it can be relied on. `optimistic` values
    only steer exploring, so the final policy does not count on them."""

    function: Callable[[Floats], Floats]
    states: Floats
    optimistic: bool = False


@dataclass(frozen=True, eq=False)
class Blend:
    """A function for `Values`: the weighted mean of the values of those policies that know the state.

    Each of the `orders` gives the policy's action for each of the new task's.
    """

    policies: Sequence[Policy]
    shares: Sequence[float]
    orders: Sequence[Ints | slice]

    def __call__(self, states: Floats) -> Floats:
        total, weight = np.zeros((2, len(states), 1))
        for policy, share, order in zip(self.policies, self.shares, self.orders, strict=True):
            known = share * policy.knows(states)[:, None]
            total, weight = total + known * policy.values(states)[:, order], weight + known
        return np.asarray(total / np.where(weight > 0, weight, np.nan))


class HeadStart(Protocol):
    """The verbs by which a method gives a built-in learner its head start, and takes it back."""

    @property
    def kind(self) -> str:
        """How it holds values: "table", "tiles", "network" or "forest".

        Networks have only the verbs `set_policy`, `set_models`, `set_experience`, `probe` and `drop_prior`.
        A forest has `set_lessons`, `set_experience` and `drop_prior`.
        """

    @property
    def plans(self) -> bool:
        """Whether it can use models."""

    def set_policy(self, policy: Policy) -> None:
        """Only on networks: fine-tune this policy's own, or follow it for the first steps if it has none."""

    def set_lessons(self, sources: Sequence[Source]) -> None:
        """Only on a forest: imitate these tasks' successes too, or run them as skills if they saw less."""

    def set_values(self, values: Values) -> None:
        """Start from these values. What the run's own steps have taught is kept, or learnt again."""

    def set_models(self, sources: Sequence[Source], match_actions: bool = True, judged: bool = True) -> None:
        """Plan with these tasks' transitions too: if `judged`, as far as the run's steps bear them out.

        Networks judge by the steps so far, so they need some, and revise only when this is called again.
        """

    def set_experience(self, solution: Solution) -> None:
        """Take an earlier run of this very task as the learner's own."""

    def set_options(self, skills: Sequence[Skill]) -> None:
        """Offer these skills beside the primitive actions. This comes before any other verb."""

    def set_guides(self, guides: Sequence[Values]) -> None:
        """Keep these ready to `follow`. A guide takes the action that it values most."""

    def follow(self, guide: int, chance: float, decay: float = 1.0, exploring: float = 0.0) -> None:
        """Follow a guide with this `chance` at an episode's start, which falls by `decay` a step, and on the
        share `exploring` of the steps that would otherwise be random."""

    def probe(self, steps: int) -> None:
        """Act at random for these next steps, which shows what each action does."""

    def drop_prior(self) -> None:
        """Go on as if there had been no head start."""


@dataclass(eq=False)
class Problem:
    """The task in hand, as far as a learner or a method may know it."""

    features: Features
    actions: Actions
    settings: Settings
    buffer: ReplayBuffer
    events: list[Event] = field(default_factory=list)
    shares: dict[str, float] = field(default_factory=dict)  # of each source in what is being reused
    helped: bool = False  # whether a head start is in use

    @property
    def steps(self) -> int:
        return self.buffer.steps

    @property
    def episodes(self) -> Array:
        """The finished ones, as in `Run.episodes`."""
        return self.buffer.episode_table()

    def transitions(self, last: int = NEVER) -> Transitions:
        return self.buffer.transitions(last)

    def let_go(self, kind: str, text: str) -> None:
        """Say why the head start ends. The run drops it, and reviews its method no more."""
        self.note(kind, text)
        self.shares, self.helped = {}, False

    def note(self, kind: str, text: str, timed: bool = True) -> None:
        self.events.append(Event(kind, text, self.steps if timed else None))


class Shelf(Protocol):
    """The tasks of a library that a run may draw on, oldest first. Each is read when it is asked for."""

    def shortlist(self) -> list[Source]: ...
    def latest(self) -> list[Source]: ...
    def everything(self) -> list[Source]: ...
    def named(self, name: str) -> Source: ...
    def skills(self) -> list[Skill]: ...
    def abstraction(self, name: str) -> Prototypes | None: ...
    def relatives(self) -> list[Source]:
        """The tasks with other observations, which name some part as this one does."""


@dataclass(frozen=True)
class Review:
    """When a method wants to look again: at this count of steps or of episodes, whichever comes first."""

    step: int = NEVER
    episode: int = NEVER


@dataclass
class Method:
    """A way to reuse earlier tasks. It has no loop of its own: it gives a head start, and may revise it.

    This base reuses nothing, so it is `scratch`. A subclass's dataclass fields are its settings.
    """

    name: ClassVar[str] = "scratch"
    explores = False  # whether a share of the steps goes to a learner without its head start
    explorer_wait = 0  # the steps before that begins, unless the learner asks for more
    models_family = False  # whether it gains so much on networks that tasks on tiles are moved to them
    learners: ClassVar[Mapping[str, type]] = {}  # classes that take the place of the built-in ones, by name

    def suits_networks(self) -> bool:
        """Whether it can do with the neural learner's verbs. A subclass that can must say so."""
        return type(self) is Method

    def suits_imitation(self) -> bool:
        """The same for the learner that imitates successes."""
        return type(self) is Method

    def prescribe(self, settings: Settings) -> Settings:
        """The learner's settings, with any that this method fixes and the user left open."""
        return settings

    def choose_sources(self, shelf: Shelf, problem: Problem, random: np.random.Generator) -> list[Source]:
        """Read what is needed of the library. With no source, the run goes on from scratch."""
        return []

    def own_learner(self, problem: Problem) -> Learner | None:
        """One that takes the built-in learner's place, for a method that learns without values."""
        return None

    def start(self, learner: HeadStart, sources: list[Source], problem: Problem) -> Review:
        """Give the head start. This is called again if the run changes to another learner."""
        return Review()

    def review(self, learner: HeadStart, problem: Problem) -> Review:
        return Review()

    def finish(self, run: Any) -> None:
        """Add to a `Run` that is being taken. The method must stay as it is, since learning may go on."""
