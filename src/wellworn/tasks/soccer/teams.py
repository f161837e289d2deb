"""The defenders: the four teams of the ILPSS paper, and generated variations on them."""

from typing import NamedTuple

import numpy as np

from wellworn import rng
from wellworn.arrays import Array
from wellworn.kernels.jit import inlined, kernel
from wellworn.tasks.soccer.moves import chase, go_to
from wellworn.tasks.soccer.physics import BALL, Record
from wellworn.tasks.soccer.vectors import squared

DEFENDER_A, DEFENDER_B = 2, 3  # their places among the bodies, after the two attackers
BOTH_CHASE, CHASE_AND_COVER, CHASE_AND_GUARD, BOTH_GUARD = range(4)
RUSH_CYCLES, LAST_LINE = 10, 34.0


class Team(NamedTuple):
    """A plan and its settings. The defaults are those of tasks 0 to 3."""

    plan: int
    power: float = 60.0  # of every dash
    alert: float = 8.0  # a guard or cover chases a ball that is this near
    cover_depth: float = 8.0  # how far behind the ball a cover stays
    guard_line: float = 31.0
    guard_tracking: float = 0.5  # the share of the ball's x that a guard follows
    guard_spread: float = 3.0  # how far each of two guards stands from their middle
    rush_chance: float = 0.02  # that one of two guards starts a chase, each cycle


TEAM = np.dtype([(name, "f8") for name in Team._fields])
GENERATED_RANGES = {
    "power": (50.0, 68.0),
    "alert": (6.0, 10.0),
    "cover_depth": (5.0, 11.0),
    "guard_line": (28.0, 33.0),
    "guard_tracking": (0.35, 0.9),
    "guard_spread": (2.0, 4.0),
    "rush_chance": (0.0, 0.04),
}


def team_for(task: int) -> Team:
    if task <= BOTH_GUARD:
        return Team(task)
    random = rng.new_state(task)
    drawn = {name: low + (high - low) * rng.uniform(random) for name, (low, high) in GENERATED_RANGES.items()}
    return Team(task % 4, **drawn)


@inlined
def _station(team: Record, defender: Record, partner: Record, ball: Record) -> complex:
    """Where a defender waits while it does not chase."""
    if team.plan == CHASE_AND_COVER:
        return complex(ball.position.real, min(LAST_LINE, ball.position.imag + team.cover_depth))
    x = team.guard_tracking * ball.position.real
    if team.plan == BOTH_GUARD:
        x += team.guard_spread if defender.position.real > partner.position.real else -team.guard_spread
    return complex(x, team.guard_line)


@kernel
def defend(drill: Record, random: Array) -> None:
    team, bodies = drill.team, drill.pitch.bodies
    ball = bodies[BALL]
    for number in range(2):
        defender, partner = bodies[DEFENDER_A + number], bodies[DEFENDER_B - number]
        to_ball = squared(ball.position - defender.position)
        if team.plan == BOTH_CHASE:
            chasing = True
        elif team.plan == CHASE_AND_COVER:
            chasing = to_ball <= squared(ball.position - partner.position)
        elif team.plan == CHASE_AND_GUARD:
            chasing = number == 0
        else:
            if drill.cycle >= drill.rush_ends[number] and rng.uniform(random) < team.rush_chance:
                drill.rush_ends[number] = drill.cycle + RUSH_CYCLES
            chasing = drill.cycle < drill.rush_ends[number]
        if chasing or to_ball <= team.alert * team.alert:
            chase(defender, ball, 1, team.power)
        else:
            go_to(defender, _station(team, defender, partner, ball), 1.0, team.power)
