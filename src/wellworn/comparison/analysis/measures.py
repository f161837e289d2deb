"""What each run achieved, on a scale that all methods share. Arrays are (methods, lifetimes, tasks, ...)."""

from dataclasses import dataclass

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.comparison.results import Plan, Results

CURVE_POINTS = 50
START, END = 0.05, 0.1  # the shares of the budget that give the jumpstart and the final return
STRETCHES = 5  # the best return is estimated over fifths of the budget
THRESHOLD_SHARE, THRESHOLD_EPISODES = 0.9, 10


@dataclass(frozen=True)
class Measures:
    edges: Floats  # (points + 1,): the curve's bins, in episodes or steps
    curves: Floats  # (..., points): the mean return in each bin
    first: Floats
    final: Floats
    regret: Floats  # the best return minus the mean return over the budget
    success: Floats  # the mean success rate over the budget; NaN where episodes were only ranked
    steps: Floats
    steps_to_threshold: Floats  # all of a run's steps, if it never got there
    reached: Array
    stretches: Floats  # (..., stretches): the mean return in each fifth of the budget
    policy: Floats  # the final policy's mean return; NaN where there is none
    episode_steps: Floats  # the mean length of an episode
    lowest: Floats  # (tasks,): the worst return of any episode
    highest: Floats  # (tasks,)
    best: Floats  # (tasks,)
    threshold: Floats  # (tasks,)


def averages(episodes: Array, column: str, plan: Plan, edges: Floats, default: float) -> Floats:
    """The column's mean between edges of the budget. On a budget of steps, an episode weighs its length.

    What is left of the budget after the last finished episode counts as the latest tenth of them did.
    """
    if not len(episodes):
        return np.full(len(edges) - 1, default)
    values = episodes[column].astype(float)
    lengths = np.ones(len(values)) if plan.episodes else episodes["steps"].astype(float)
    latest = slice(-max(1, len(values) // 10), None)
    values = np.append(values, np.average(values[latest], weights=lengths[latest]))
    lengths = np.append(lengths, max(edges[-1] - lengths.sum(), 1))
    areas = np.interp(edges, np.append(0, np.cumsum(lengths)), np.append(0, np.cumsum(values * lengths)))
    return np.diff(areas) / np.diff(edges)


def steps_to_reach(episodes: Array, threshold: float, window: int) -> float:
    """Steps until `window` episodes in a row average the threshold; infinite if they never do."""
    totals = np.append(0, np.cumsum(episodes["return"] - threshold))
    hits = np.flatnonzero(totals[window:] - totals[:-window] >= -1e-9 * window * abs(threshold))
    return float(episodes["steps"][: hits[0] + window].sum()) if len(hits) else np.inf


def measure(results: Results) -> Measures:
    plan = results.plan
    budget = plan.episodes or plan.steps or 0
    lifetimes = [lifetime for method in plan.methods for lifetime in results.lifetimes[method]]
    tables = [lifetime.episodes() for lifetime in lifetimes]
    shape = len(plan.methods), len(results.seeds), len(plan.tasks)
    # A run that finished no episode counts as the worst episode that any run had on that task.
    earned = [np.concatenate(task)["return"] for task in zip(*tables, strict=True)]
    worst, highest = np.array([(x.min(), x.max()) if len(x) else (0.0, 0.0) for x in earned]).T

    def between(edges: Floats | list[float], column: str = "return") -> Floats:
        defaults = worst if column == "return" else [0.0] * len(worst)
        means = [
            averages(table, column, plan, np.array(edges, float), default)
            for row in tables
            for table, default in zip(row, defaults, strict=True)
        ]
        return np.reshape(means, (*shape, -1))

    def facts(name: str) -> Array:
        return np.reshape([[task[name] for task in lifetime.tasks] for lifetime in lifetimes], shape)

    edges = np.unique(np.round(budget * np.linspace(0, 1, CURVE_POINTS + 1) ** 2))  # finer at the start
    first = between([0, max(1, START * budget)])[..., 0]
    stretches = between(np.linspace(0, budget, min(budget, STRETCHES) + 1))
    best = np.array(plan.best) if plan.best else stretches.mean(axis=1).max(axis=(0, 2))
    start = np.minimum(first[0].mean(axis=0), best)
    threshold = np.array(plan.threshold) if plan.threshold else start + THRESHOLD_SHARE * (best - start)
    window = int(np.clip(np.median(facts("episodes")[0]) // 10, 1, THRESHOLD_EPISODES))
    needed = np.reshape(
        [[steps_to_reach(x, y, window) for x, y in zip(row, threshold, strict=True)] for row in tables], shape
    )
    if plan.format > 1 and not plan.threshold:
        # Where every episode earned the same, and not by reaching a goal, there was nothing to get to.
        won = facts("judged").all(axis=(0, 1)) & (between([0, budget], "success") > 0).any(axis=(0, 1, 3))
        stuck = (worst == highest) & (highest <= 0) & ~won
        threshold, needed = np.where(stuck, np.nan, threshold), np.where(stuck, np.inf, needed)
    policies = [[task.get("policy") for task in lifetime.tasks] for lifetime in lifetimes]
    regret = best - stretches.mean(axis=3)
    return Measures(
        edges=edges,
        curves=between(edges),
        first=first,
        final=between([budget - max(1, END * budget), budget])[..., 0],
        regret=np.where(np.abs(regret) > 1e-9 * np.abs(best), regret, 0.0),
        success=np.where(facts("judged"), between([0, budget], "success")[..., 0], np.nan),
        steps=facts("steps").astype(float),
        steps_to_threshold=np.minimum(needed, facts("steps")),
        reached=np.isfinite(needed),
        stretches=stretches,
        policy=np.reshape([[np.mean(x["returns"]) if x else np.nan for x in row] for row in policies], shape),
        episode_steps=np.reshape(
            [[x["steps"].mean() if len(x) else np.nan for x in row] for row in tables], shape
        ),
        lowest=worst,
        highest=highest,
        best=best,
        threshold=threshold,
    )
