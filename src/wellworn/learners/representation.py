"""Table or tiles? A Box may hold a few states that come back exactly, so the states seen decide."""

import numpy as np

from wellworn.core.experience import Transitions
from wellworn.core.replay import NEVER
from wellworn.core.settings import Settings
from wellworn.policies.table import Table, is_small
from wellworn.policies.tiles import Tiles, choose_ranges
from wellworn.spaces.flat import Observations

Coder = Table | Tiles
FIRST_REVIEW, LAST_REVIEW = 100, 2**15
LONG_ENOUGH = 400  # steps, in which states that can recur will have done so
LOOSE = 8  # times the range seen


def first_coder(observations: Observations, settings: Settings, inherited: Tiles | None) -> Coder:
    """An earlier task's tiles let its weights carry over exactly. Otherwise start with a table and watch."""
    if settings.wants_table:
        return Table(observations)
    if inherited is not None and (settings.wants_tiles or not is_small(observations)):
        return Tiles.covering(observations, inherited.low, inherited.high, settings.tiles, settings.tilings)
    if settings.wants_tiles:
        # Made even where the ranges are not known yet, so that too many tiles are refused before any step.
        low, high = np.where(observations.discrete, [observations.low, observations.high], 0.0)
        tiles = Tiles.covering(observations, low, high + 1, settings.tiles, settings.tilings)
        if observations.discrete.all():
            return tiles
    return Table(observations)


def next_review(observations: Observations, settings: Settings, steps: int) -> int:
    """The step at which to look again."""
    if settings.wants_table or is_small(observations) or steps >= LAST_REVIEW:
        return NEVER
    return max(LONG_ENOUGH if observations.discrete.all() else FIRST_REVIEW, 2 * steps)


def better_coder(
    coder: Coder, observations: Observations, settings: Settings, steps: Transitions
) -> Tiles | None:
    """New tiles, if the present table or tiles do not suit the states seen."""
    states = np.vstack([steps.states, steps.next_states])
    if isinstance(coder, Tiles):
        # The first steps use little of even true bounds, so loose ones show only later.
        strict = len(steps) >= LONG_ENOUGH and bool(
            (np.abs([observations.low, observations.high]) < 1e30).all()
        )
        if _tiles_suit(coder, states) and not (strict and _are_loose(coder, observations, states)):
            return None
    elif not settings.wants_tiles and _table_suits(coder, observations, steps):
        return None
    else:
        strict = False
    low, high = choose_ranges(observations, states, LOOSE) if strict else choose_ranges(observations, states)
    tiles = Tiles.covering(observations, low, high + observations.discrete, settings.tiles, settings.tilings)
    return None if tiles == coder else tiles


def _tiles_suit(tiles: Tiles, states: np.ndarray) -> bool:
    margin = (tiles.high - tiles.low) / 10
    outside = ((states < tiles.low - margin) | (states > tiles.high + margin)).mean(axis=0) > 0.1
    spread = np.ptp(states, axis=0)
    lost = (spread > 0) & (spread < (tiles.high - tiles.low) / 1000)
    return not outside.any() and not lost.all()


def _are_loose(tiles: Tiles, observations: Observations, states: np.ndarray) -> bool:
    """Whether the tiles span a declared range of which the states use little."""
    declared = (tiles.low == observations.low) & (tiles.high == observations.high)
    unused = LOOSE * np.ptp(states, axis=0) < tiles.high - tiles.low
    return bool(unused[declared].any())


def _table_suits(table: Table, observations: Observations, steps: Transitions) -> bool:
    if not observations.discrete.all():
        return states_recur(table, steps)
    # A large map is slow to repeat itself, so whole numbers lose their table only if they never do.
    return len(steps) < LONG_ENOUGH or len(np.unique(table.rows(steps.states))) < 0.95 * len(steps)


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
    visits = len(np.unique(rows * (episodes.max() + 2) + episodes))
    return bool(episodes.max() < 4 or len(steps) < LONG_ENOUGH or distinct < 0.98 * visits)
