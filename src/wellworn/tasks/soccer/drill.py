"""The 2 v 2 drill: its start, the attackers' play, its endings and its features.

Both back ends run `begin`, then `command` and `referee` around each cycle. They differ only in what
turns the four commands into the next state.
"""

import math

import numpy as np

from wellworn import rng
from wellworn.arrays import Array, Floats
from wellworn.compiled import SUCCESS, TERMINATED
from wellworn.kernels.jit import inlined, kernel
from wellworn.tasks.soccer.moves import chase, go_to, holding_velocity, kick, passing_velocity
from wellworn.tasks.soccer.physics import (
    BALL,
    FULL_CAPACITY,
    FULL_STAMINA,
    MAX_POWER,
    PITCH,
    PLAYERS,
    Record,
    advance,
    in_range,
)
from wellworn.tasks.soccer.teams import DEFENDER_A, DEFENDER_B, TEAM, defend
from wellworn.tasks.soccer.vectors import angle, clip, jitter, length, scaled, squared

HALF_WIDTH, LINE, END = 17.5, 35.0, 38.0
MAX_CYCLES, CYCLES_TO_WIN_BALL, SHORTEST_RUN = 100, 4, 3
DRIBBLE_TARGET, DRIBBLE_SPEED = 40j, 0.8

ACTIONS = ("hold", "pass", "dribble")
HOLD, PASS, DRIBBLE = range(3)
OUTCOMES = ("playing", "intercepted", "out", "success", "time")
PLAYING, INTERCEPTED, OUT, SCORED, TIME = range(5)

# Each feature's largest value while the players are on the field.
_TO_LINE, _DIAGONAL = math.hypot(HALF_WIDTH, LINE), math.hypot(2.0 * HALF_WIDTH, END)
FEATURES = {
    "holder to line": _TO_LINE,
    "mate to line": _TO_LINE,
    "nearer defender to line": _TO_LINE,
    "farther defender to line": _TO_LINE,
    "holder to mate": _DIAGONAL,
    "holder to nearer defender": _DIAGONAL,
    "holder to farther defender": _DIAGONAL,
    "mate to its nearest defender": _DIAGONAL,
    "passing angle": 180.0,
}
FEATURE_LIMITS = tuple(FEATURES.values())

DRILL = np.dtype(
    [
        ("pitch", PITCH),
        ("team", TEAM),
        ("cycle", "i8"),
        ("total_cycles", "i8"),  # over all episodes
        ("outcome", "i8"),
        ("carrier", "i8"),  # the attacker who has the ball, or is meant to get it
        ("action", "i8"),
        ("action_cycles", "i8"),
        ("support_shift", "c16"),  # varies where the attacker off the ball runs
        ("contested_cycles", "i8"),
        ("rush_ends", "i8", (2,)),
        ("trace", "c16", (MAX_CYCLES + 1, PLAYERS + 1)),
    ]
)


@kernel
def _scatter(random: Array) -> complex:
    return complex(jitter(random, 2.0), jitter(random, 2.0))


@inlined
def _record(drill: Record) -> None:
    for index in range(BALL + 1):
        drill.trace[drill.cycle, index] = drill.pitch.bodies[index].position


@kernel
def _line_up(drill: Record, random: Array) -> None:
    bodies = drill.pitch.bodies
    side = 1.0 if rng.uniform(random) < 0.5 else -1.0
    for index in range(PLAYERS):
        player, flank = bodies[index], -side if index % 2 else side
        attacks = index < DEFENDER_A
        home = complex(14.0 * flank, 3.0) if attacks else complex(5.0 * flank, 32.0)
        player.position, player.velocity = home + _scatter(random), 0j
        player.heading = 1j if attacks else -1j
        player.stamina, player.capacity = FULL_STAMINA, FULL_CAPACITY
        player.effort = player.recovery = 1.0
    bodies[BALL].position, bodies[BALL].velocity = bodies[0].position + 0.7j, 0j
    drill.cycle = drill.carrier = drill.contested_cycles = drill.rush_ends[0] = drill.rush_ends[1] = 0
    drill.outcome, drill.support_shift = PLAYING, _scatter(random)
    _record(drill)


@inlined
def _defenders_by_distance(drill: Record, place: complex) -> tuple[complex, complex]:
    a, b = drill.pitch.bodies[DEFENDER_A].position, drill.pitch.bodies[DEFENDER_B].position
    return (a, b) if squared(a - place) <= squared(b - place) else (b, a)


@inlined
def _hand_over(drill: Record, random: Array) -> None:
    drill.carrier = 1 - drill.carrier
    drill.support_shift = _scatter(random)


@inlined
def _support(drill: Record) -> None:
    """The attacker off the ball keeps wide of the carrier and ahead of it."""
    carrier, mate = drill.pitch.bodies[drill.carrier], drill.pitch.bodies[1 - drill.carrier]
    lead = 16.0 + 6.0j + drill.support_shift
    x = carrier.position.real + math.copysign(lead.real, mate.position.real - carrier.position.real)
    y = carrier.position.imag + lead.imag
    go_to(mate, complex(clip(x, -15.0, 15.0), clip(y, 2.0, 32.0)), 1.0, MAX_POWER)


@kernel
def begin(drill: Record, action: int) -> None:
    drill.action, drill.action_cycles = action, 0


@kernel
def command(drill: Record, random: Array) -> None:
    """Set all four players' commands. An action is one kick, and then a run after the ball."""
    bodies = drill.pitch.bodies
    carrier, mate, ball = bodies[drill.carrier], bodies[1 - drill.carrier], bodies[BALL]
    if drill.action_cycles > 0:
        earliest = SHORTEST_RUN + 1 - drill.action_cycles if drill.action == DRIBBLE else 1
        chase(carrier, ball, earliest, MAX_POWER)
        _support(drill)
    elif drill.action == PASS:
        kick(carrier, ball, passing_velocity(ball, mate.position))
        chase(mate, ball, 1, MAX_POWER)
        _hand_over(drill, random)
    else:
        if drill.action == HOLD:
            velocity = holding_velocity(carrier, ball, _defenders_by_distance(drill, ball.position)[0])
        else:
            velocity = scaled(DRIBBLE_TARGET - ball.position, DRIBBLE_SPEED)
        kick(carrier, ball, velocity)
        _support(drill)
    defend(drill, random)


@kernel
def referee(drill: Record, random: Array) -> bool:
    """Judge the cycle just played. True if it ended the action or the episode."""
    drill.cycle += 1
    drill.total_cycles += 1
    drill.action_cycles += 1
    _record(drill)
    bodies = drill.pitch.bodies
    ball = bodies[BALL]
    with_carrier, with_mate = in_range(bodies[drill.carrier], ball), in_range(bodies[1 - drill.carrier], ball)
    controlled = with_carrier or with_mate
    contested = in_range(bodies[DEFENDER_A], ball) or in_range(bodies[DEFENDER_B], ball)
    drill.contested_cycles = drill.contested_cycles + 1 if contested else 0

    if contested and (not controlled or drill.contested_cycles >= CYCLES_TO_WIN_BALL):
        drill.outcome = INTERCEPTED
    elif abs(ball.position.real) > HALF_WIDTH or not 0.0 <= ball.position.imag <= END:
        drill.outcome = OUT
    elif controlled and ball.position.imag >= LINE:
        drill.outcome = SCORED
    elif drill.cycle >= MAX_CYCLES:
        drill.outcome = TIME
    elif drill.action_cycles < SHORTEST_RUN:
        return with_carrier and drill.action != DRIBBLE
    else:
        if with_mate and not with_carrier:
            _hand_over(drill, random)
        return controlled
    return True


@kernel
def report(drill: Record, out: Floats) -> tuple[float, int]:
    """Write the features to `out`, and return the reward and the flags of a `CompiledEnv` step."""
    bodies = drill.pitch.bodies
    holder, mate = bodies[drill.carrier].position, bodies[1 - drill.carrier].position
    nearer, farther = _defenders_by_distance(drill, holder)
    lane = mate - holder
    features = (
        length(holder - LINE * 1j),
        length(mate - LINE * 1j),
        length(nearer - LINE * 1j),
        length(farther - LINE * 1j),
        length(lane),
        length(nearer - holder),
        length(farther - holder),
        min(length(nearer - mate), length(farther - mate)),
        min(abs(angle(lane, nearer - holder)), abs(angle(lane, farther - holder))),
    )
    for index in range(len(features)):
        out[index] = min(features[index], FEATURE_LIMITS[index])
    if drill.outcome == SCORED:
        return 1.0 - 0.8 * abs(bodies[BALL].position.real) / HALF_WIDTH, TERMINATED + SUCCESS
    # Running out of cycles is a loss, not a truncation: a value beyond it would pay for endless passing.
    return 0.0, 0 if drill.outcome == PLAYING else TERMINATED


@kernel
def reset(world: Floats, random: Array, out: Floats) -> None:
    drill = world.view(DRILL)[0]
    _line_up(drill, random)
    report(drill, out)


@kernel
def simulated_step(world: Floats, random: Array, action: int, out: Floats) -> tuple[float, int]:
    drill = world.view(DRILL)[0]
    if drill.outcome != PLAYING:
        return 0.0, TERMINATED
    begin(drill, action)
    while True:
        command(drill, random)
        advance(drill.pitch, random, 1.0)
        if referee(drill, random):
            return report(drill, out)
