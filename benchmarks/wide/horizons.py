"""H: the episodes in which scratch gets 90% of the way from a random policy's regret to none."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

import wellworn as ww

from .kinds import Case
from .simulator import simulate

FILE = Path(__file__).with_name("horizons.json")
TUNING_SEEDS = range(6)
BUDGETS = 4_000, 30_000  # steps. The first spares the easy families the second, which caps H


class Horizon(NamedTuple):
    episodes: int
    steps: int  # that scratch takes for them, on average
    reached: bool  # false if scratch was not there by the cap


def first_below(curve, level):
    """The first episode, from 1, around which the curve's mean over ±20% is at most `level`, or None."""
    totals, middle = np.cumsum([0, *curve]), np.arange(len(curve))
    reach = np.minimum(middle, np.maximum(middle // 5, 1))
    whole = middle + reach < len(curve)
    middle, reach = middle[whole], reach[whole]
    below = (totals[middle + reach + 1] - totals[middle - reach]) / (2 * reach + 1) <= level
    return int(below.argmax()) + 1 if below.any() else None


def find_horizon(family):
    tasks = [Case(family, seed).usual for seed in TUNING_SEEDS]
    for budget in BUDGETS:
        records = []
        for seed, task in zip(TUNING_SEEDS, tasks, strict=True):
            ww.learn(env := simulate(task.mdp, task.gaps, budget), steps=budget, seed=seed)
            records.append(env.unwrapped.records / [[task.random_regret], [1]])
        count = min(record.shape[1] for record in records)
        regret, steps = np.mean([record[:, :count] for record in records], axis=0)
        if episodes := first_below(regret, 0.1):
            return Horizon(episodes, round(steps[episodes - 1]), True)
    return Horizon(count, round(steps[-1]), False)


def horizon_of(name, family, path=FILE, again=False):
    known = json.loads(path.read_text()) if path.exists() else {}
    if again or name not in known:
        known[name] = find_horizon(family)._asdict()
        path.write_text(json.dumps(known, indent=2) + "\n")
    return Horizon(**known[name])
