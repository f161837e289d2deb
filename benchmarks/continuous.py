"""Regret over the first 20 episodes of a new task, in families whose states are real numbers.

    python benchmarks/continuous.py run FAMILY ... [--arms auto scratch] [--seeds 100 110] [--out FILE.csv]
    python benchmarks/continuous.py report FILE.csv

The arm `best` is the reference, and `chain` fine-tunes through all the sources in turn. With release 0.1.0
on the path, the arm `released` is its `auto`, on sources of its own. Sources are learnt once, and kept in
--cache. The defaults were chosen on seeds below 100.
"""

import argparse
import csv
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from continuous_families import EPISODES, FAMILIES, SameStarts, played

import wellworn as ww

COLUMNS = "family", "seed", "arm", "mean", "late", "frozen", "seconds", "events"
RIVALS = "released", "scratch", "neural scratch", "last", "chain"
KEYWORDS = {
    "scratch": {"method": "scratch"},
    "neural scratch": {"method": "scratch", "learner": "neural"},
    "last": {"method": "last"},
    "chain": {"method": "last"},
}


def library_for(name, seed, arm, cache):
    family = FAMILIES[name]
    block, kind = seed - seed % family.tasks, arm if arm in ("released", "chain") else "apart"
    recipe = name.split("/")[0], family.source_change.__name__, *family.source_keywords, family.source_steps
    library = ww.Library(cache / f"{'-'.join(map(str, recipe))}-{block}-{kind}.ww")
    keywords = {} if arm == "released" else family.source_keywords
    for number in range(len(library.tasks), family.sources):
        random = np.random.default_rng([block, number, 1])
        env = family.source_change(family.make(random), random)
        earlier = {"library": library, "method": "last"} if arm == "chain" else {}
        library.add(
            ww.learn(env, steps=family.source_steps, seed=100 * block + number, **keywords, **earlier)
        )
    return library


def task_for(name, seed):
    family, random = FAMILIES[name], np.random.default_rng([seed, 0, 0])
    return SameStarts(family.task_change(family.make(random), random), seed)


def measure(name, seed, arm, cache):
    env, library = task_for(name, seed), None if "scratch" in arm else library_for(name, seed, arm, cache)
    if arm == "best":
        return name, seed, arm, f"{np.mean(FAMILIES[name].best(env, library)):.2f}", "", "", "", ""
    started = time.process_time()
    run = ww.learn(env, episodes=EPISODES, library=library, seed=seed, **KEYWORDS.get(arm, {}))
    seconds, returns = time.process_time() - started, run.episodes["return"]
    figures, events = [f"{x:.2f}" for x in (returns.mean(), returns[-5:].mean(), np.nan, seconds)], ""
    if arm == "auto":  # the frozen policy plays the last five starts again
        env = task_for(name, seed)
        for _ in range(EPISODES - 5):
            env.reset()
        figures[2] = f"{played(env, run.policy, 5).mean():.2f}"
        events = "; ".join(f"{x.kind} at {x.step}" for x in run.events if x.step is not None)
    return name, seed, arm, *figures, events


def report(path):
    """Each ratio is a rival's regret over `auto`'s, with a 95% bootstrap interval over the tasks."""
    families = defaultdict(lambda: defaultdict(dict))
    for row in csv.DictReader(path.read_text().splitlines()):
        families[row["family"]][row["arm"]][row["seed"]] = row
    print("| family | tasks | best | `auto` | late | frozen | CPU-s | " + " | ".join(RIVALS) + " |")
    for name, arms in families.items():
        seeds = sorted(arms["auto"].keys() & arms["best"].keys())

        def column(arm, field="mean", arms=arms, seeds=seeds):
            return np.array([float(arms[arm][seed][field]) for seed in seeds])

        if not seeds:
            continue
        draws = np.random.default_rng(0).integers(len(seeds), size=(2000, len(seeds)))
        cells = [f"{column('best').mean():.1f}"]
        cells += [f"{column('auto', x).mean():.1f}" for x in ("mean", "late", "frozen", "seconds")]
        for rival in RIVALS:
            if not arms[rival].keys() >= set(seeds):
                cells.append("")
                continue
            theirs, ours = column("best") - column(rival), column("best") - column("auto")
            ratios = theirs[draws].sum(axis=1) / np.maximum(ours[draws].sum(axis=1), 1e-9)
            gain, low, high = np.minimum(
                [theirs.sum() / max(ours.sum(), 1e-9), *np.quantile(ratios, [0.025, 0.975])], 100
            )
            cells.append(f"{column(rival).mean():.1f}: {gain:.3g}x ({low:.2g} to {high:.3g})")
        print(f"| {name} | {len(seeds)} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["run", "report"])
    parser.add_argument("names", nargs="*", default=list(FAMILIES))
    parser.add_argument("--arms", nargs="+", default=["best", "auto", "scratch", "last"])
    parser.add_argument("--seeds", type=int, nargs=2, default=[100, 110])
    parser.add_argument("--out", type=Path, default=Path("continuous.csv"))
    parser.add_argument("--cache", type=Path, default=Path("continuous-sources"))
    options = parser.parse_args()
    if options.command == "report":
        return report(Path(options.names[0]))
    options.cache.mkdir(exist_ok=True)
    with options.out.open("a", newline="", buffering=1) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([COLUMNS] * (not file.tell()))
        for name in options.names:
            for seed in range(*options.seeds):
                writer.writerows(measure(name, seed, arm, options.cache) for arm in options.arms)


if __name__ == "__main__":
    main()
