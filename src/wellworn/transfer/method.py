"""What every transfer method is: a head start for the common learner, which it may revise."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from wellworn.arrays import Floats
from wellworn.core.run import Run
from wellworn.core.settings import Settings
from wellworn.core.solution import Solution
from wellworn.learners.linear.core import NEVER, Agent
from wellworn.library import Library
from wellworn.policies.linear import Policy
from wellworn.policies.tiles import Tiles
from wellworn.skills.skill import Skill
from wellworn.spaces.features import Features

LEAST_SHARE = 0.005  # a source with less is left out


@dataclass
class Method:
    """This base reuses nothing, so it is `scratch`. A subclass's further init fields are its settings."""

    library: Library
    features: Features
    random: np.random.Generator

    published: ClassVar[bool] = False  # whether its options behave as in the ILPSS paper
    reuses: ClassVar[bool] = False

    wake_step: int = field(default=NEVER, init=False)
    wake_episode: int = field(default=NEVER, init=False)
    sources: dict[str, float] = field(default_factory=dict, init=False)
    notes: list[str] = field(default_factory=list, init=False)

    def adjusted(self, settings: Settings) -> Settings:
        """The learner's settings, with any that this method prescribes and the user left open."""
        return settings

    def skills(self) -> list[Skill]:
        """The options to offer the learner."""
        return []

    def start(self, agent: Agent) -> None:
        """Give the head start. The agent has learnt nothing, though its buffer may hold steps to replay."""

    def due(self, agent: Agent) -> bool:
        buffer = agent.buffer
        return (
            buffer.steps >= self.wake_step
            or buffer.episodes >= self.wake_episode
            or agent.model.surprises >= agent.wake_surprises
        )

    def revise(self, agent: Agent) -> None:
        """Called at `wake_step`, `wake_episode` or `agent.wake_surprises`; it must move those on."""

    def note(self, agent: Agent, event: str) -> None:
        self.notes.append(f"Step {agent.buffer.steps:,}: {event}.")

    def stop(self, agent: Agent) -> None:
        """Take back what only served to explore, before the final policy is read off."""

    def finish(self, run: Run) -> None:
        """Add to the finished run."""


def weights_in(tiles: Tiles, solution: Solution) -> Floats:
    """A task's action values as weights (rows, actions) of these tiles: exact if it used the same."""
    policy: Policy = solution.policy
    if policy.coder == tiles and not policy.options.count:
        return policy.weights
    states = solution.states
    scores = policy.scores(states)
    return tiles.fit(states, np.where(np.isinf(scores), policy.values(states), scores))
