"""The command line: `run` writes raw rows, `report` reads them, and `describe` checks the families."""

import argparse
import csv
import runpy
import sys
import time
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from . import horizons
from .families import GROUPS
from .kinds import KINDS, Case
from .measuring import ARMS, COLUMNS, Plan, measure, refusal
from .picture import draw
from .report import read, report


def seed_range(text):
    first, _, last = text.partition(":")
    return range(int(first), int(last) if last else int(first) + 1)


def chosen_families(arguments):
    """Each family's name, group and class."""
    groups = dict(GROUPS)
    if arguments.module:
        groups["unseen"] = runpy.run_path(str(arguments.module))["FAMILIES"]
    known = [(name, group, family) for group, members in groups.items() for name, family in members.items()]
    names = [name for name, _, _ in known]
    if taken := [name for name in groups.get("unseen", ()) if names.count(name) > 1]:
        sys.exit(f"There is already a family called {taken[0]}. Give yours another name.")
    wanted = arguments.families or list(groups)
    if strange := [name for name in wanted if name not in [*names, *groups]]:
        sys.exit(f"Unknown family {strange[0]}. Choose from: {', '.join([*groups, *names])}.")
    return [entry for entry in known if entry[0] in wanted or entry[1] in wanted]


def horizon_of(name, group, family, arguments):
    path = arguments.module.with_suffix(".json") if group == "unseen" else horizons.FILE
    return horizons.horizon_of(name, family, path, arguments.find_h)


def run(arguments):
    families, refused = (
        chosen_families(arguments),
        {arm: why for arm in arguments.arms if (why := refusal(arm))},
    )
    for arm, why in refused.items():
        print(f"Leaving out the arm {arm}. {why}", file=sys.stderr)
    arms = tuple(arm for arm in arguments.arms if arm not in refused)
    plan = Plan(tuple(arguments.kinds), arms, not arguments.no_long, not arguments.no_final, arguments.cache)
    if plan.cache:
        plan.cache.mkdir(parents=True, exist_ok=True)
    found = {entry[0]: horizon_of(*entry, arguments) for entry in families}
    jobs = [(*entry, seed) for entry in families for seed in arguments.seeds]
    results = Parallel(arguments.jobs, return_as="generator")(
        delayed(measure)(name, family, found[name], seed, plan) for name, _, family, seed in jobs
    )
    started = time.perf_counter()
    with open(arguments.out, "w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        for rows, (name, group, _, seed) in zip(results, jobs, strict=True):
            for row in rows:
                short = {column: f"{x:.6g}" for column, x in row.items() if isinstance(x, float)}
                writer.writerow({"group": group, **row, **short})
            file.flush()
            if seed == arguments.seeds[-1]:
                print(f"{time.perf_counter() - started:6.1f} s  {name}", file=sys.stderr)


def describe(arguments):
    print("The scores of the rule, and of a policy that sees the time, are means over the tuning seeds.")
    print(f"{'':15}states actions      H   steps   rule  clock")
    for name, group, family in chosen_families(arguments):
        tasks = [Case(family, seed).usual for seed in horizons.TUNING_SEEDS]
        mdp, horizon = tasks[0].mdp, horizon_of(name, group, family, arguments)
        rule = "" if mdp.rule is None else f"{np.mean([x.score(x.mdp.rule) for x in tasks]):.3f}"
        clock = np.mean([(x.clocked_return - x.random_return) / x.random_regret for x in tasks])
        sizes = f"{mdp.states:6}{mdp.actions:8}{horizon.episodes:7}{horizon.steps:8}"
        print(f"{name:15}{sizes}{rule:>7}{clock:7.3f}" + "  H is capped" * (not horizon.reached), flush=True)


def summarise(arguments):
    rows = read(arguments.files)
    print(report(rows))
    if arguments.picture:
        draw(rows, arguments.picture)


def main(words=None):
    parser = argparse.ArgumentParser("python -m benchmarks.wide", description=__doc__)
    commands = parser.add_subparsers(required=True)
    running, reporting, describing = map(commands.add_parser, ("run", "report", "describe"))
    for command, action in (running, run), (describing, describe):
        command.set_defaults(action=action)
        command.add_argument(
            "--families", nargs="+", help="names, or trade, industry, generated, classic or unseen"
        )
        command.add_argument("--module", type=Path, help="a file with a FAMILIES dict: the unseen families")
        command.add_argument("--find-h", action="store_true", help="find H again, and store it")
    running.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    running.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    running.add_argument("--seeds", type=seed_range, default=range(4), help="0:4 means 0, 1, 2 and 3")
    running.add_argument("--jobs", type=int, default=1)
    running.add_argument("--no-final", action="store_true", help="leave out the run of 100,000 steps")
    running.add_argument("--no-long", action="store_true", help="stop at H, and not at 20 H")
    running.add_argument("--cache", type=Path, help="keep libraries here; empty it when the learner changes")
    running.add_argument("--out", type=Path, required=True)
    reporting.add_argument("files", nargs="+", type=Path)
    reporting.add_argument("--picture", type=Path)
    reporting.set_defaults(action=summarise)
    arguments = parser.parse_args(words)
    arguments.action(arguments)


if __name__ == "__main__":
    main()
