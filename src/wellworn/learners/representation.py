"""Table or tiles? A Box may hold a few states that come back exactly, so the states seen decide."""

import numpy as np

from wellworn.core.experience import Transitions
from wellworn.core.settings import Settings
from wellworn.learners.linear.core import NEVER, Agent
from wellworn.policies.table import Table
from wellworn.policies.tiles import Tiles, choose_ranges
from wellworn.spaces.observations import Observations

FIRST_REVIEW, LAST_REVIEW = 100, 2**15


def first_coder(
    observations: Observations, settings: Settings, inherited: Table | Tiles | None
) -> Table | Tiles:
    """An earlier task's tiles let its weights carry over exactly. Otherwise start with a table and watch."""
    if settings.wants_table:
        return Table(observations)
    if isinstance(inherited, Tiles) and (settings.wants_tiles or not observations.discrete.all()):
        return Tiles.covering(observations, inherited.low, inherited.high, settings.tiles, settings.tilings)
    if settings.wants_tiles:
        # Made even where the ranges are not known yet, so that too many tiles are refused before any step.
        low, high = (
            np.where(observations.discrete, bound, 0.0) for bound in (observations.low, observations.high)
        )
        tiles = Tiles.covering(observations, low, high + 1, settings.tiles, settings.tilings)
        if observations.discrete.all():
            return tiles
    return Table(observations)


def next_review(agent: Agent) -> int:
    """The step at which to look again."""
    settled = agent.settings.wants_table or agent.features.observations.discrete.all()
    steps = agent.buffer.steps
    return NEVER if settled or steps >= LAST_REVIEW else max(FIRST_REVIEW, 2 * steps)


def better_coder(agent: Agent) -> Tiles | None:
    """New tiles, if the present table or tiles do not suit the states seen."""
    observations, settings = agent.features.observations, agent.settings
    steps = agent.buffer.transitions()
    states = np.vstack([steps.states, steps.next_states])
    if agent.tiled:
        low, high = agent.tiles.low, agent.tiles.high
        margin = (high - low) / 10
        outside = ((states < low - margin) | (states > high + margin)).mean(axis=0) > 0.1
        spread = np.ptp(states, axis=0)
        lost = (spread > 0) & (spread < (high - low) / 1000)
        if not outside.any() and not lost.all():
            return None
    elif not settings.wants_tiles and states_recur(agent.table, steps):
        return None
    low, high = choose_ranges(observations, states)
    tiles = Tiles.covering(observations, low, high + observations.discrete, settings.tiles, settings.tilings)
    return None if tiles == agent.coder else tiles


def states_recur(table: Table, steps: Transitions) -> bool:
    rows = table.rows(steps.states)
    # Pushing against a wall repeats even a continuous state, so only arrivals count.
    arrived = (np.diff(rows, prepend=-1) != 0) | (np.diff(steps.episodes, prepend=-1) != 0)
    rows, episodes = rows[arrived], steps.episodes[arrived]
    distinct = len(np.unique(rows))
    if len(rows) < 10:
        return True
    if distinct > (0.95 if len(steps) < 5000 else 0.5) * len(rows):
        return False
    # Steps of a fixed length from a random start repeat within an episode, but never across two.
    visits = len(np.unique(rows * (episodes.max() + 1) + episodes))
    return bool(episodes.max() < 4 or len(steps) < 400 or distinct < 0.98 * visits)
