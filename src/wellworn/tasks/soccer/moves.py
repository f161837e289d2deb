"""A player's basic moves. Each sets the one command that the player sends in this cycle."""

import math

from wellworn.kernels.jit import inlined, kernel
from wellworn.tasks.soccer.physics import (
    BALL_DECAY,
    BALL_MAX_SPEED,
    DASH,
    INERTIA,
    KICK,
    KICK_RATE,
    MAX_POWER,
    TURN,
    WAIT,
    Record,
    kick_loss,
)
from wellworn.tasks.soccer.vectors import angle, clip, length, scaled, squared, unit

TAN_15 = math.tan(math.radians(15.0))
FORESIGHT = 30  # cycles
HOLD_DISTANCE, HOLD_ALERT = 0.875, 5.0


@kernel
def go_to(player: Record, target: complex, tolerance: float, power: float) -> None:
    offset = target - player.position
    seen = offset * player.heading.conjugate()
    ahead, aside = seen.real, abs(seen.imag)
    if squared(offset) <= tolerance * tolerance:
        player.command = WAIT
    elif ahead < 0.0 or aside > max(0.7, TAN_15 * ahead):
        moment = angle(player.heading, offset) * (1.0 + INERTIA * length(player.velocity))
        player.command, player.amount = TURN, clip(moment, -180.0, 180.0)
    else:
        player.command, player.amount, player.direction = DASH, power, 0.0


@kernel
def chase(player: Record, ball: Record, earliest: int, power: float) -> None:
    """Run to where the player can first meet the rolling ball, `earliest` cycles from now or later."""
    place, velocity = ball.position, ball.velocity
    for cycles in range(1, FORESIGHT + 1):
        place += velocity
        velocity *= BALL_DECAY
        reach = 0.8 + 0.01 * power * (cycles - 1)
        if cycles >= earliest and squared(place - player.position) <= reach * reach:
            break
    go_to(player, place, 0.6, power)


@kernel
def kick(player: Record, ball: Record, wanted: complex) -> None:
    """Give the ball the `wanted` velocity. If one kick cannot, keep the direction and lower the speed."""
    rate = KICK_RATE * (1.0 - kick_loss(player, ball))
    strongest = rate * MAX_POWER
    if squared(wanted - ball.velocity) > strongest * strongest:
        aim = scaled(wanted, 1.0)
        rolling = ball.velocity * aim.conjugate()
        spare = strongest * strongest - rolling.imag * rolling.imag
        wanted = aim * clip(rolling.real + math.sqrt(max(spare, 0.0)), 0.0, length(wanted))
    push = wanted - ball.velocity
    player.command = KICK
    player.amount, player.direction = min(length(push) / rate, MAX_POWER), angle(player.heading, push)


@inlined
def holding_velocity(player: Record, ball: Record, threat: complex) -> complex:
    """Keeps the ball at the player's feet: straight ahead, or shielded from an opponent who is close."""
    place, side = player.position + player.velocity, player.heading
    if squared(threat - ball.position) <= HOLD_ALERT**2:
        away = scaled(place - threat, 1.0)
        side = away * unit(math.copysign(45.0, angle(away, ball.position - place)))
    return place + HOLD_DISTANCE * side - ball.position


@inlined
def passing_velocity(ball: Record, target: complex) -> complex:
    """Reaches the target at 1.7 m a cycle, if the ball's top speed allows."""
    offset = target - ball.position
    return scaled(offset, min(BALL_MAX_SPEED, 1.7 + (1.0 - BALL_DECAY) * length(offset)))
