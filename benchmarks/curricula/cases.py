"""Each curriculum: its sources with their budgets, its target, and the arms that are run on it."""

from collections.abc import Callable
from dataclasses import dataclass

import gymnasium as gym

from .tasks import STAGES, Courier, Lake, WindyPendulum

LEARNT = ("scratch", "auto", "hostile")
FIXED = ("clone", "repeats")  # controls that never learn


@dataclass(frozen=True)
class Case:
    """An env is a function of the seed. Without a `best` reward, a run stops once it is solved."""

    target: Callable
    sources: dict[str, tuple[Callable, int]]
    steps: int
    arms: tuple[str, ...] = LEARNT
    scratch_steps: int | None = None  # the budget of the scratch and hostile arms, if it is larger
    longest: int | None = None  # steps of an episode that still counts as a success
    best: float | None = None  # the reward a step, from which regret is measured


def minigrid(name):
    import minigrid  # noqa: F401

    return lambda _: gym.make(f"MiniGrid-{name}")


def lake(size, number=0):
    return lambda seed: Lake(size, 10 * seed + number)


def courier(*arguments, **keywords):
    return lambda _: Courier(*arguments, **keywords)


DOORS = {"DoorKey-5x5": (minigrid("DoorKey-5x5-v0"), 8000)}
TWO_ROOMS = {"MultiRoom-N2-S4": (minigrid("MultiRoom-N2-S4-v0"), 8000)}
KEYS = {
    "Unlock": (minigrid("Unlock-v0"), 15_000),
    "KeyCorridorS3R1": (minigrid("KeyCorridorS3R1-v0"), 10_000),
}
PONDS = {f"lake {number}": (lake(size, number), 2000) for number, size in enumerate((4, 4, 6, 8, 8), 1)}
UNOPPOSED = ("scratch", "auto", *FIXED)
CASES = {
    "DoorKey-5x5": Case(minigrid("DoorKey-5x5-v0"), {}, 20_000, ("scratch",)),
    "DoorKey-8x8": Case(minigrid("DoorKey-8x8-v0"), DOORS, 60_000, (*LEARNT, "clone", "prototypes")),
    "DoorKey-16x16": Case(minigrid("DoorKey-16x16-v0"), DOORS, 30_000, UNOPPOSED, 200_000),
    "MultiRoom-N4-S5": Case(minigrid("MultiRoom-N4-S5-v0"), TWO_ROOMS, 40_000, UNOPPOSED),
    "UnlockPickup": Case(minigrid("UnlockPickup-v0"), KEYS, 40_000, UNOPPOSED),
    "lake-16": Case(lake(16), PONDS, 100_000, LEARNT + FIXED),
    "lake-32": Case(lake(32), PONDS, 100_000, LEARNT + FIXED),
    "courier": Case(
        courier(), {x: (courier((x,), (x,)), 15_000) for x in STAGES}, 200_000, LEARNT + FIXED, longest=150
    ),
    "courier-all-sensors": Case(
        courier(), {x: (courier((x,)), 40_000) for x in STAGES}, 100_000, ("auto", "ilpss"), longest=150
    ),
    "courier-new-sensor": Case(
        courier(("key",), ("key", "current"), current=True),
        {"blind to currents": (courier(("key",), ("key",), current=True), 50_000)},
        5000,
        best=1 / 16.3,  # of a rule that steers by the bearing
    ),
    "pendulum-new-sensor": Case(
        lambda _: WindyPendulum(True),
        {"blind to wind": (lambda _: WindyPendulum(False), 6000)},
        4000,
        best=-0.75,
    ),
}
