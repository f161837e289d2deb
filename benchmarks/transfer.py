"""Regret on the families that the wide benchmark cannot hold: tiles, and tables whose states seldom recur.

    python benchmarks/transfer.py [FAMILY ...] [--seeds 4] [--out FILE.csv]

Each has four kinds of library of five sources. Every arm has a table or tiles, and seeds start at 200.
"""

import argparse
import csv

import numpy as np
from families import FAMILIES, Permuted, Regret

import wellworn as ww

KINDS = ("related", "mixed", "hostile", "misleading")
METHODS = ("auto", "ilpss", "lvq", "last", "mean", "max", "prq")
FIRST_SEED = 200
LINEAR = {"representation": "linear"}  # or `auto` alone would move to networks


class Case:
    """One seed's new task and its libraries. Every source is learnt from scratch."""

    def __init__(self, name, seed):
        self.family, self.seed = FAMILIES[name], seed
        family, random = self.family, np.random.default_rng([seed, 0])
        self.env = family.related(random)
        self.model = family.model(self.env)
        related = [family.related(random) for _ in range(5)]
        bad = [family.far(random) if x % 2 else Permuted(family.related(random), random) for x in range(5)]
        envs = [*related, *bad, *[family.another_goal(self.env, random)] * 5]
        runs = [ww.learn(x, episodes=family.source_episodes, seed=100 * seed + i) for i, x in enumerate(envs)]
        mixed = [runs[index] for index in random.permutation([0, 5, 6, 7, 8])]
        self.libraries = {kind: ww.Library() for kind in KINDS}
        for kind, sources in zip(KINDS, (runs[:5], mixed, runs[5:10], runs[10:]), strict=True):
            for run in sources:
                self.libraries[kind].add(run)

    def losses(self, kind=None, **settings):
        counted = Regret(self.env, self.model)
        library = self.libraries.get(kind)
        ww.learn(
            counted, episodes=self.family.episodes, library=library, seed=self.seed, **LINEAR, **settings
        )
        return np.array(counted.losses)

    def least_loss(self, arms):
        """Without a model: the best of a long run's greedy policy, and of any arm's best ten episodes."""
        if self.model:
            return 0.0
        library, episodes = self.libraries["related"], self.family.source_episodes
        policy = ww.learn(self.env, episodes=episodes, library=library, seed=self.seed, **LINEAR).policy
        greedy = -ww.evaluate(policy, self.env, 10, seed=0).mean
        return min(greedy, *(np.convolve(losses, np.ones(10) / 10, "valid").min() for losses in arms))


def measure(name, seed):
    """Each arm's regret, by its kind of library and its method."""
    case = Case(name, seed)
    arms = {("none", "scratch"): case.losses()}
    arms |= {(kind, method): case.losses(kind, method=method) for kind in KINDS for method in METHODS}
    least = case.least_loss(arms.values())
    return {arm: (losses - least).sum() for arm, losses in arms.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--out", default="transfer.csv")
    arguments = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + arguments.seeds)
    print("| family | episodes | library | " + " | ".join(METHODS) + " |")
    with open(arguments.out, "w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["family", "seed", "kind", "arm", "regret"])
        for name in arguments.families:
            results = {seed: measure(name, seed) for seed in seeds}
            writer.writerows((name, x, *arm, f"{y:.6g}") for x in seeds for arm, y in results[x].items())
            file.flush()
            totals = {arm: sum(result[arm] for result in results.values()) for arm in results[FIRST_SEED]}
            for kind in KINDS:
                gains = (f"{totals['none', 'scratch'] / totals[kind, method]:.2f}" for method in METHODS)
                print(f"| {name} | {FAMILIES[name].episodes} | {kind} | {' | '.join(gains)} |", flush=True)


if __name__ == "__main__":
    main()
