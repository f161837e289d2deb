"""Run the arms on one seed of one family, and give a row of raw figures for each."""

import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import wellworn as ww

from .families.generated import corridor
from .kinds import HIDDEN, KINDS, Case
from .simulator import as_actions, simulate

RIVALS = ("last", "mean", "max", "prq", "pooled")
ARMS = {
    "scratch": {},
    "auto": {},
    "unmatched": {"match_actions": False},
    **{name: {"method": name} for name in RIVALS},
}
UNMATCHED_KINDS = ("mixed", "permuted", "unrelated")  # those with relabelled controls
LONG, FINAL_STEPS = 20, 100_000
WINDOW, MOST_OF_WINDOW = 10, 7
COLUMNS = (
    *("group", "family", "kind", "arm", "seed", "h", "random_regret"),
    *("regret_h", "regret_20h", "final", "found", "watched", "steps_per_second"),
)


@dataclass(frozen=True)
class Plan:
    kinds: tuple[str, ...] = KINDS
    arms: tuple[str, ...] = tuple(ARMS)
    long: bool = True  # whether to go on from H to 20 H
    final: bool = True
    cache: Path | None = None


def measure(name, family, horizon, seed, plan):
    case, alone, rows = Case(family, seed, horizon), {}, []
    for kind in filter(case.offers, plan.kinds):
        task, labels = case.task(kind), {"family": name, "kind": kind, "seed": seed}
        if "scratch" in plan.arms:
            if task not in alone:
                alone[task] = _figures(case, kind, plan)
            rows.append({**labels, "arm": "scratch", **alone[task]})
        arms = [x for x in plan.arms if x != "scratch" and (x != "unmatched" or kind in UNMATCHED_KINDS)]
        if arms:
            with _library(case, kind, plan.cache and plan.cache / f"{name}-{kind}-{seed}.ww") as library:
                for arm in arms:
                    rows.append(
                        {**labels, "arm": arm, **_figures(case, kind, plan, library=library, **ARMS[arm])}
                    )
    return rows


@contextmanager
def _library(case, kind, path):
    if path and not path.exists():
        # An interrupted run must not leave half a library under the real name.
        unfinished = path.with_suffix(".part")
        unfinished.unlink(missing_ok=True)
        with ww.Library(unfinished) as library:
            case.fill(library, kind)
        unfinished.rename(path)
    with ww.Library(path) as library:
        if not path:
            case.fill(library, kind)
        yield library


def _figures(case, kind, plan, **settings):
    task, h = case.task(kind), case.horizon.episodes

    def learn(**budget):
        env, started = simulate(task.mdp, task.gaps, *budget.values()), time.process_time()
        run = ww.learn(env, seed=case.seed, **budget, **settings)
        return run, env.unwrapped.records, run.steps / max(time.process_time() - started, 1e-6)

    _, records, speed = learn(episodes=h * (LONG if plan.long else 1))
    figures = {"h": h, "random_regret": task.random_regret, "regret_h": records[0, :h].sum()}
    if plan.long:
        figures["regret_20h"] = records[0].sum()
    if plan.final:
        run, others, speed = learn(steps=FINAL_STEPS)
        figures["final"] = task.score(as_actions(task.mdp, run.policy))
        records = max(records, others, key=np.size)
    if kind in HIDDEN and plan.final:  # a search that is cut short would show nothing
        missed = task.best_return - task.episode_return(case.change(kind)[0].best_policy)
        figures |= {"found": steps_until_found(*records, missed), "watched": records[1, -1]}
    return figures | {"steps_per_second": speed}


def steps_until_found(regrets, steps, missed):
    """The steps until most episodes lose under half of what the old best policy has `missed`, or infinity.

    Most and not all, because a learner may go on exploring in some episodes.
    """
    good = regrets < missed / 2
    totals = np.cumsum([0, *good])
    lasting = totals[WINDOW:] - totals[:-WINDOW] >= MOST_OF_WINDOW
    found = np.flatnonzero(lasting & good[: len(lasting)])
    return steps[found[0]] if len(found) else np.inf


def refusal(arm):
    """Why the installed wellworn cannot run this arm, or None."""
    try:
        ww.learn(simulate(corridor()), steps=1, **ARMS[arm])
    except ww.WellwornError as error:
        return str(error)
    return None
