"""Steps to solve a target, with and without the smaller tasks before it.

    python -m benchmarks.curricula [CASE ...] [--seeds 10] [--first-seed 1000] [--arms auto ...] [--rows FILE]

It needs the minigrid extra. Rows that the file already has are kept, and not measured again.
The defaults were chosen on seeds below 100.
"""

import argparse
import csv
import math
import time
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

import wellworn as ww

from .cases import CASES
from .controls import CONTROLS
from .tasks import Rewired

WINDOW, NEEDED, EVALUATED = 20, 18, 20  # solved means 18 successes in 20 episodes in a row
COLUMNS = "case arm seed source_steps steps solved_at regret frozen_success learner seconds".split()  # noqa: SIM905


def solved_at(episodes, case):
    good = (episodes["return"] > 0) & (episodes["steps"] <= (case.longest or math.inf))
    counts = np.convolve(good, np.ones(WINDOW), "valid") if len(good) >= WINDOW else np.zeros(0)
    ends = np.flatnonzero(counts >= NEEDED) + WINDOW
    return int(episodes["steps"][: ends[0]].sum()) if len(ends) else math.inf


@cache
def library_of(sources, seed, hostile):
    """Each source is learnt from scratch, so that what it costs is only its own steps."""
    library = ww.Library()
    for name, (make, steps) in sources:
        library.add(ww.learn(Rewired(make(seed)) if hostile else make(seed), steps=steps, seed=seed), name)
    return library


def measure(case, arm, seed):
    env, row, episodes = case.target(seed), {}, EVALUATED
    library = None
    if arm not in ("scratch", "repeats"):
        library = library_of(tuple(case.sources.items()), seed, arm == "hostile")
        row["source_steps"] = sum(steps for _, steps in case.sources.values())
    if arm in CONTROLS:
        policy, episodes = CONTROLS[arm](library, env, seed), EVALUATED // 4
    else:
        started = time.process_time()
        run = ww.learn(
            env,
            steps=case.steps if arm == "auto" else case.scratch_steps or case.steps,
            library=library,
            method="ilpss" if arm == "ilpss" else "auto",
            seed=seed + 500,
            callback=lambda agent: (
                case.best is not None or math.isinf(solved_at(agent.episodes[-WINDOW:], case))
            ),
        )
        row |= {
            "seconds": round(time.process_time() - started, 2),
            "steps": run.steps,
            "learner": run.learner,
        }
        if case.best is not None:
            return row | {"regret": round(float(case.best * run.steps - run.episodes["return"].sum()), 2)}
        policy, row["solved_at"] = run.policy, solved_at(run.episodes, case)
        if arm == "hostile" or (arm == "scratch" and math.isinf(row["solved_at"])):
            return row
    return row | {"frozen_success": float((ww.evaluate(policy, env, episodes, seed).returns > 0).mean())}


def report(rows):
    """Medians over the seeds. A run that was not solved counts as never."""
    groups = defaultdict(list)
    for row in rows:
        groups[row["case"], row["arm"]].append(row)
    for (case, arm), group in groups.items():
        figures = {x: [float(row[x]) for row in group if row.get(x, "") != ""] for x in COLUMNS[3:8]}
        shown = [f"{name} {np.median(x):,.6g}" for name, x in figures.items() if x and name != "steps"]
        shown += [f"(mean {np.mean(x):.2f})" for x in [figures["frozen_success"]] if x]
        shown += [f"solved {np.isfinite(x).sum()}" for x in [figures["solved_at"]] if x]
        print(f"{case}, {arm}, {len(group)} seeds: {', '.join(shown)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--arms", nargs="*")
    parser.add_argument("--rows", type=Path, default=Path(__file__).parents[1] / "results" / "curricula.csv")
    options = parser.parse_args()
    rows = list(csv.DictReader(options.rows.read_text().splitlines())) if options.rows.exists() else []
    done = {(row["case"], row["arm"], int(row["seed"])) for row in rows}
    with options.rows.open("a", newline="", buffering=1) as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        if not file.tell():
            writer.writeheader()
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            for name in options.cases:
                for arm in CASES[name].arms:
                    if arm in (options.arms or [arm]) and (name, arm, seed) not in done:
                        rows.append(
                            {"case": name, "arm": arm, "seed": seed, **measure(CASES[name], arm, seed)}
                        )
                        writer.writerow(rows[-1])
    report([row for row in rows if row["case"] in options.cases])


if __name__ == "__main__":
    main()
