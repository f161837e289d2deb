"""One cycle of rcssserver 19 for four default players and a ball, in metres, cycles and degrees."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from wellworn import rng
from wellworn.arrays import Array, Floats
from wellworn.errors import WellwornError, unknown, whole_number
from wellworn.kernels.jit import inlined, kernel
from wellworn.tasks.soccer.vectors import angle, capped, clip, disc, jitter, length, scaled, squared, unit

PLAYERS = BALL = 4  # the ball follows the players in every array of bodies
PLAYER_RADIUS, PLAYER_DECAY, PLAYER_MAX_PUSH, PLAYER_MAX_SPEED, PLAYER_NOISE = 0.3, 0.4, 1.0, 1.05, 0.1
BALL_RADIUS, BALL_DECAY, BALL_MAX_PUSH, BALL_MAX_SPEED, BALL_NOISE = 0.085, 0.94, 2.7, 3.0, 0.05
KICK_MARGIN = 0.7
KICK_RANGE = PLAYER_RADIUS + BALL_RADIUS + KICK_MARGIN
MAX_POWER, DASH_RATE, KICK_RATE, INERTIA = 100.0, 0.006, 0.027, 5.0
FULL_STAMINA, EXTRA_STAMINA, FULL_CAPACITY = 8000.0, 50.0, 130600.0

COMMANDS = ("", "dash", "turn", "kick")
WAIT, DASH, TURN, KICK = range(4)

# Compiled code gets a record by reference and, unlike a row of an array, counts no references to it.
Record: TypeAlias = Any
CONDITION = ("stamina", "effort", "recovery", "capacity")
BODY = np.dtype(
    [
        ("position", "c16"),
        ("velocity", "c16"),
        ("heading", "c16"),  # of length 1
        *((name, "f8") for name in CONDITION),
        ("command", "i8"),
        ("amount", "f8"),  # a power, or the moment of a turn
        ("direction", "f8"),  # of a dash or kick, from the heading
        ("push", "c16"),  # the acceleration that this cycle's commands add up to
        ("proposed", "c16"),  # the sum of the places that a round of collisions proposes
        ("proposals", "i8"),
        ("collided", "i8"),
    ]
)
PITCH = np.dtype([("bodies", BODY, (PLAYERS + 1,))])


@inlined
def in_range(player: Record, ball: Record) -> bool:
    return squared(ball.position - player.position) <= KICK_RANGE**2


@inlined
def kick_loss(player: Record, ball: Record) -> float:
    """The share of a kick's power that is lost because the ball is not touching the player's front."""
    offset = ball.position - player.position
    gap = length(offset) - PLAYER_RADIUS - BALL_RADIUS
    return (abs(angle(player.heading, offset)) / 180.0 + gap / KICK_MARGIN) / 4.0


@inlined
def _kick(player: Record, ball: Record, random: Array, noise: float) -> None:
    if in_range(player, ball):
        power, loss = clip(player.amount, -MAX_POWER, MAX_POWER), kick_loss(player, ball)
        aim = player.heading * unit(clip(player.direction, -180.0, 180.0))
        error = 0.001 * power * (1.0 + loss + length(ball.velocity) / (2.0 * BALL_MAX_SPEED * BALL_DECAY))
        ball.push += KICK_RATE * power * (1.0 - loss) * aim + disc(random, noise * error)


@inlined
def _turn(player: Record, degrees: float, random: Array, noise: float) -> None:
    player.heading *= unit(degrees * (1.0 + jitter(random, noise * PLAYER_NOISE)))


@inlined
def _dash(player: Record, random: Array, noise: float) -> None:
    power = clip(player.amount, 0.0, MAX_POWER)
    rate, aim = DASH_RATE * player.effort, 1.0 + 0j
    if player.direction != 0.0:
        direction = np.rint(clip(player.direction, -180.0, 180.0))
        quarters = abs(direction) / 90.0
        rate *= 1.0 - 0.6 * quarters if quarters <= 1.0 else 0.1 + 0.3 * quarters
        aim = unit(direction)
    cost = min(power, player.stamina + EXTRA_STAMINA)
    player.stamina = max(0.0, player.stamina - cost)
    player.push = rate * cost * aim * player.heading
    if cost < power:
        # An exhausted player's legs push unequally, which also turns it.
        surplus = 2.0 * cost * power / (cost + power) - cost
        player.push += rate * surplus / 2.0 * aim * player.heading
        _turn(player, math.degrees(-rate * surplus * aim.real / (2.0 * PLAYER_RADIUS)), random, noise)


@inlined
def _move(body: Record, max_push: float, max_speed: float, decay: float, random: Array, noise: float) -> None:
    velocity = body.velocity
    if body.push != 0j:
        velocity = capped(velocity + capped(body.push, max_push), max_speed)
    velocity += disc(random, noise * length(velocity))
    body.position += velocity
    body.velocity = velocity * decay
    body.push = 0j
    body.collided = 0


@inlined
def _propose_separations(pitch: Record, random: Array) -> bool:
    overlaps = False
    for second in range(1, BALL + 1):
        touching = PLAYER_RADIUS + (BALL_RADIUS if second == BALL else PLAYER_RADIUS)
        for first in range(second):
            one, other = pitch.bodies[first], pitch.bodies[second]
            apart = one.position - other.position
            if squared(apart) < touching * touching:
                shift = scaled(apart if apart != 0j else disc(random, 1.0), touching / 2.0 + 1e-10)
                middle = 0.5 * (one.position + other.position)
                one.proposed += middle + shift
                other.proposed += middle - shift
                one.proposals += 1
                other.proposals += 1
                overlaps = True
    return overlaps


@inlined
def _collide(pitch: Record, random: Array) -> None:
    """Only end positions count, so a fast ball passes through a player."""
    for _ in range(10):
        if not _propose_separations(pitch, random):
            break
        for index in range(BALL + 1):
            body = pitch.bodies[index]
            if body.proposals:
                body.position = body.proposed * (1.0 / body.proposals)
                if not body.collided:
                    body.velocity *= -0.1
                body.proposed, body.proposals, body.collided = 0j, 0, 1


@inlined
def _recover(player: Record) -> None:
    if player.stamina <= 0.3 * FULL_STAMINA:
        player.recovery = max(0.5, player.recovery - 0.002)
        player.effort = max(0.6, player.effort - 0.005)
    elif player.stamina >= 0.6 * FULL_STAMINA:
        player.effort = min(1.0, player.effort + 0.01)
    gain = min(45.0 * player.recovery, FULL_STAMINA - player.stamina, player.capacity)
    player.stamina += gain
    player.capacity -= gain


@kernel
def advance(pitch: Record, random: Array, noise: float) -> None:
    """Carry out each player's command. `noise` is 1 for the server's default noise and 0 for none."""
    ball = pitch.bodies[BALL]
    # Every command is judged before anything moves.
    for index in range(PLAYERS):
        player = pitch.bodies[index]
        if player.command == DASH:
            _dash(player, random, noise)
        elif player.command == TURN:
            moment = clip(player.amount, -180.0, 180.0)
            _turn(player, moment / (1.0 + INERTIA * length(player.velocity)), random, noise)
        elif player.command == KICK:
            _kick(player, ball, random, noise)
    for index in range(PLAYERS):
        player = pitch.bodies[index]
        _move(player, PLAYER_MAX_PUSH, PLAYER_MAX_SPEED, PLAYER_DECAY, random, noise * PLAYER_NOISE)
        _recover(player)
    _move(ball, BALL_MAX_PUSH, BALL_MAX_SPEED, BALL_DECAY, random, noise * BALL_NOISE)
    _collide(pitch, random)


def write_state(bodies: Array, ball: Floats, players: Floats) -> None:
    """Fill the records from `ball` (4,) and `players` (4, 9), laid out as in `simulate`."""
    motion = np.vstack([players[:, :4], ball]).view(complex)
    bodies["position"], bodies["velocity"] = motion.T
    bodies["heading"][:PLAYERS] = np.exp(1j * np.radians(players[:, 4]))
    for name, column in zip(CONDITION, players[:, 5:].T, strict=True):
        bodies[name][:PLAYERS] = column


def read_state(bodies: Array) -> tuple[Floats, Floats]:
    """The inverse of `write_state`."""
    motion = np.column_stack([bodies["position"], bodies["velocity"]]).view(float)
    rest = [np.angle(bodies["heading"], deg=True), *(bodies[name] for name in CONDITION)]
    return motion[BALL], np.column_stack([motion, *rest])[:PLAYERS]


def simulate(
    ball: ArrayLike, players: ArrayLike, commands: Sequence[Sequence[Any]], *, seed: int | None = None
) -> tuple[Floats, Floats]:
    """The `(ball, players)` after one cycle: free of noise, or with the server's noise if `seed` is given.

    `ball` is x, y, vx, vy. `players` is 4 × (x, y, vx, vy, body, stamina, effort, recovery, capacity).
    Each of the four commands is ("dash", power, direction), ("turn", moment, 0),
    ("kick", power, direction) or ("", 0, 0).
    """
    pitch = np.zeros(1, PITCH)[0]
    bodies = pitch["bodies"]
    write_state(bodies, _numbers("ball", ball, (4,)), _numbers("players", players, (PLAYERS, 9)))
    if len(commands) != PLAYERS or any(len(command) != 3 for command in commands):
        raise WellwornError(f"commands={commands!r} is not usable: give each of 4 players one (name, a, b).")
    for player, (name, a, b) in zip(bodies, commands, strict=False):
        if name not in COMMANDS:
            raise unknown("command", name, COMMANDS)
        player["command"] = COMMANDS.index(name)
        if name:
            arguments = (a, 0.0 if name == "turn" else b or 0.0)
            player["amount"], player["direction"] = _numbers(f"{name} arguments", arguments, (2,))
    random = rng.new_state(0 if seed is None else whole_number("seed", seed))
    advance(pitch, random, float(seed is not None))
    return read_state(bodies)


def _numbers(name: str, values: Any, shape: tuple[int, ...]) -> Floats:
    problem = "{}={!r} is not usable: give finite numbers of shape {}."
    try:
        numbers = np.array(values, float, order="C")
    except (TypeError, ValueError) as error:
        raise WellwornError(problem.format(name, values, shape)) from error
    if numbers.shape != shape or not np.isfinite(numbers).all():
        raise WellwornError(problem.format(name, values, shape))
    return numbers
