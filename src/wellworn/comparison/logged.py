"""Learning curves that were logged elsewhere, as the results of a comparison."""

from collections import defaultdict
from itertools import pairwise, product
from typing import Any

import numpy as np

from wellworn.arrays import Floats
from wellworn.comparison.lifetime import Lifetime
from wellworn.comparison.results import Plan, Results
from wellworn.comparison.running import per_task
from wellworn.comparison.spreadsheet import Sheet
from wellworn.errors import WellwornError, whole_number

COLUMNS = ["arm", "seed", "task", "steps", "return"]
ALIASES = {"method": "arm", "step": "steps", "timesteps": "steps", "episode": "episode"}
Runs = dict[tuple[str, int, str], Floats]  # by arm, seed and task: rows of steps and return


def read_curves(
    sheet: Sheet,
    scratch: str,
    cumulative: bool | None,
    steps: int | None,
    best: Any,
    threshold: Any,
    title: str | None,
) -> Results:
    runs = _runs(sheet)
    arms, seeds, tasks = (list(dict.fromkeys(column)) for column in zip(*runs, strict=True))
    seeds.sort()
    if all(task.isdecimal() for task in tasks):
        tasks.sort(key=int)
    scratch = _scratch(sheet, scratch, arms)
    arms.sort(key=lambda arm: arm != scratch)
    _check_complete(sheet, runs, arms, seeds, tasks)
    if cumulative := _is_cumulative(sheet, runs) if cumulative is None else cumulative:
        runs = _as_lengths(sheet, runs, tasks)
    for (arm, seed, task), rows in runs.items():
        if not len(rows) or not rows[:, 0].all():
            raise WellwornError(
                f"{sheet.path} has an episode of no steps for {arm!r}, seed {seed}, task "
                f"{task!r}. Remove that row."
            )
    counts, totals = {len(rows) for rows in runs.values()}, [int(rows[:, 0].sum()) for rows in runs.values()]
    episodes = min(counts) if len(counts) == 1 and len(set(totals)) > 1 and steps is None else None
    if steps is None and not episodes and min(totals) < max(totals) / 2:
        arm, seed, task = list(runs)[totals.index(min(totals))]
        raise WellwornError(
            f"In {sheet.path}, {arm!r} with seed {seed} ends after {min(totals):,} steps of "
            f"task {task!r}, but "
            f"another run after {max(totals):,}. Complete that run, or name the budget to judge with steps=."
        )
    steps = None if episodes else whole_number("steps", min(totals) if steps is None else steps, 1)
    origin = (
        f"These curves come from {sheet.path.name}, with its steps read as "
        f"{'running totals' if cumulative else 'the lengths of episodes'} and {tasks[0]!r} as "
        "the first task. "
        "No final policy was evaluated, so the verdict rests on regret alone."
    )
    plan = Plan(
        *(str(title or sheet.path.stem), tasks, arms, seeds, episodes, steps),
        *(per_task("best", best, len(tasks)), per_task("threshold", threshold, len(tasks))),
        settings={},
        keys={},
        format=2,
        against=dict.fromkeys(arms[1:], scratch) or {scratch: scratch},
        origin=origin,
    )
    lifetimes = {x: [_lifetime([runs[x, y, z] for z in tasks], steps) for y in seeds] for x in arms}
    return Results(plan, seeds, lifetimes)


def _runs(sheet: Sheet) -> Runs:
    sheet.read(COLUMNS, ALIASES)
    order = ["episode"] * ("episode" in sheet.columns)
    seeds, steps, returns, *episodes = sheet.numbers("seed", "steps", "return", *order)
    rows = defaultdict(list)
    for row in np.argsort(episodes[0], kind="stable") if episodes else range(len(seeds)):
        for name, value in ("seed", seeds[row]), ("steps", steps[row]):
            if value % 1 or not 0 <= value < 2**48:
                raise sheet.fault(
                    sheet.lines[row], f"{name} is {value:g}. Give a whole number from 0 to 2**48"
                )
        rows[sheet.columns["arm"][row], int(seeds[row]), sheet.columns["task"][row]].append(
            (steps[row], returns[row])
        )
    return {run: np.array(values) for run, values in rows.items()}


def _scratch(sheet: Sheet, name: str, arms: list[str]) -> str:
    for arm in sorted(arms, key=lambda arm: arm != name):
        if arm.casefold() == str(name).casefold():
            return arm
    raise WellwornError(
        f"{sheet.path} has no arm called {name!r}, only {arms!r:.200}. Name the one without "
        "transfer with scratch=."
    )


def _check_complete(sheet: Sheet, runs: Runs, arms: list[str], seeds: list[int], tasks: list[str]) -> None:
    if len(tasks) < 2:
        raise WellwornError(
            f"{sheet.path} has only the task {tasks[0]!r}. The first task is the source, and is not judged: "
            "put its rows before those of the later tasks."
        )
    for arm, seed, task in product(arms, seeds, tasks):
        if (arm, seed, task) not in runs:
            raise WellwornError(
                f"{sheet.path} has no row for {arm!r}, seed {seed}, task {task!r}. Arms are "
                "paired by seed, so "
                "add that run, or remove the seed from all arms."
            )


def _is_cumulative(sheet: Sheet, runs: Runs) -> bool:
    """Totals always rise. Lengths repeat, and fall about as often as they rise."""
    changes = np.concatenate([np.diff(rows[:, 0]) for rows in runs.values()])
    if (changes > 0).all():
        return True
    repeats = 1 - np.mean([len(set(rows[:, 0])) / len(rows) for rows in runs.values()])
    if repeats > 0.05 and (changes > 0).mean() < 0.7:
        return False
    raise WellwornError(
        f"The steps in {sheet.path} may be running totals out of order, or the lengths of "
        "episodes. Say which "
        "with cumulative=True or cumulative=False (--cumulative or --lengths)."
    )


def _as_lengths(sheet: Sheet, runs: Runs, tasks: list[str]) -> Runs:
    runs = {run: rows[np.argsort(rows[:, 0], kind="stable")] for run, rows in runs.items()}
    before = {later: task for task, later in pairwise(tasks)}
    starts = {(x, y, z): runs[x, y, before[z]][-1, 0] for x, y, z in runs if z in before}
    # A model that is trained on may count on from one task to the next.
    restarting = {run[0] for run, start in starts.items() if runs[run][0, 0] <= start}
    lengths = {}
    for run, rows in runs.items():
        rows = rows[rows[:, 0] > 0]  # a measurement before the first step covers none of the budget
        steps = np.diff(rows[:, 0], prepend=0 if run[0] in restarting else starts.get(run, 0))
        if not steps.all():
            raise WellwornError(
                f"{sheet.path} has two rows at step {rows[steps.argmin(), 0]:.0f} for "
                f"{run[0]!r}, seed {run[1]}, "
                f"task {run[2]!r}. Keep one."
            )
        lengths[run] = np.column_stack([steps, rows[:, 1]])
    return lengths


def _lifetime(runs: list[Floats], budget: int | None) -> Lifetime:
    if budget:  # the episode that crosses the budget still tells what its first steps earned
        runs = [rows[np.cumsum(rows[:, 0]) - rows[:, 0] < budget] for rows in runs]
    facts = {"judged": False, "learner": "logged elsewhere", "sources": {}, "notes": []}
    tasks = [facts | {"steps": int(rows[:, 0].sum()), "episodes": len(rows)} for rows in runs]
    steps, returns = np.concatenate(runs).T
    arrays = {"steps": steps.astype(np.int64), "return": returns, "success": np.zeros(len(steps), bool)}
    return Lifetime({"tasks": tasks}, arrays)
