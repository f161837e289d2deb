"""Regret of every method on every family, with four kinds of library of five sources each.

    python benchmarks/transfer.py [FAMILY ...] [--seeds 40] [--picture docs/transfer.png]

`auto` and the learners' defaults were developed on seeds below 200, the rivals are tuned here on seeds 0
to 2, and the figures come from seeds 200 and up.
"""

import argparse
from itertools import product

import numpy as np
from families import FAMILIES, Permuted, Regret
from joblib import Parallel, delayed

import wellworn as ww

KINDS = ("related", "mixed", "hostile", "misleading")
METHODS = ("auto", "ilpss", "ilpss-paper", "lvq", "lvq-paper", "last", "mean", "max", "prq")
RECIPES = ("last", "mean", "max")
TUNING_SEEDS = range(3)
TABLE_GRID = [{"learner": "q", "alpha": a, "epsilon": e} for a, e in product((0.1, 0.4, 1.0), (0.0, 0.05))]
TILE_GRID = [{"alpha": a, "epsilon": 0.0} for a in (0.03, 0.1, 0.3, 0.6, 1.0)]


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
        self.source_steps = sum(run.steps for run in runs[:5])
        self.libraries = {kind: ww.Library() for kind in KINDS}
        for kind, sources in zip(KINDS, (runs[:5], mixed, runs[5:10], runs[10:]), strict=True):
            for run in sources:
                self.libraries[kind].add(run)

    def losses(self, kind=None, **settings):
        counted = Regret(self.env, self.model)
        library = self.libraries.get(kind)
        ww.learn(counted, episodes=self.family.episodes, library=library, seed=self.seed, **settings)
        return np.array(counted.losses)

    def least_loss(self, arms):
        """Without a model: the best of a long run's greedy policy, and of any arm's best ten episodes."""
        if self.model:
            return 0.0
        library, episodes = self.libraries["related"], self.family.source_episodes
        policy = ww.learn(self.env, episodes=episodes, library=library, seed=self.seed).policy
        greedy = -ww.evaluate(policy, self.env, 10, seed=0).mean
        return min(greedy, *(np.convolve(losses, np.ones(10) / 10, "valid").min() for losses in arms))


def grid_of(name):
    return TILE_GRID if FAMILIES[name].tiled else TABLE_GRID


def try_grid(name, seed):
    case = Case(name, seed)
    return [
        [case.losses(kind, method="mean" if kind else "scratch", **x).sum() for x in grid_of(name)]
        for kind in (None, *KINDS)
    ]


def measure(name, seed, tuned):
    case = Case(name, seed)
    arms = {"scratch": case.losses(), "plain scratch": case.losses(**tuned[None])}
    for kind in KINDS:
        arms |= {(kind, method): case.losses(kind, method=method) for method in METHODS}
        arms |= {(kind, f"plain {x}"): case.losses(kind, method=x, **tuned[kind]) for x in RECIPES}
    least = case.least_loss(arms.values())
    return {arm: losses - least for arm, losses in arms.items()}, case.source_steps


def ratio(theirs, ours):
    """Of mean regrets, with a 95% interval from resampling seeds."""
    draws = np.random.default_rng(0).integers(len(ours), size=(2000, len(ours)))
    low, high = np.quantile(theirs[draws].mean(axis=1) / ours[draws].mean(axis=1), [0.025, 0.975])
    return f"{number(theirs.mean() / ours.mean())} ({number(low)}–{number(high)})"


def number(value):
    return f"{value:.2f}" if value < 3 else f"{value:.1f}" if value < 30 else f"{value:,.0f}"


def table(header, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)) + "\n"


def report(curves, costs):
    totals = {name: {arm: x.sum(axis=1) for arm, x in arms.items()} for name, arms in curves.items()}

    def rival(name, kind):
        """On a table, plain Q-learning from earlier values. With tiles, any baseline, tuned or not."""
        names = [f"plain {recipe}" for recipe in RECIPES] + [*RECIPES, "prq"] * FAMILIES[name].tiled
        return min((totals[name][kind, x] for x in names), key=np.mean)

    def reached(name, arm):
        """The share of runs whose last fifth lost under a fifth of what scratch lost in its first."""
        fifth = FAMILIES[name].episodes // 5
        bar = curves[name]["scratch"][:, :fifth].mean() / 5
        return f"{(curves[name][arm][:, -fifth:].mean(axis=1) < bar).mean():.0%}"

    print("Scratch's regret over auto's\n")
    rows = [[name, *(ratio(x["scratch"], x[kind, "auto"]) for kind in KINDS)] for name, x in totals.items()]
    print(table(["family", *KINDS], rows))
    print("The best rival's regret over auto's\n")
    rows = [[name, *(ratio(rival(name, k), x[k, "auto"]) for k in KINDS[:2])] for name, x in totals.items()]
    print(table(["family", *KINDS[:2]], rows))
    rows = [
        [
            name,
            str(FAMILIES[name].episodes),
            number(x["scratch"].mean()),
            ratio(x["plain scratch"], x["scratch"]),
            f"{reached(name, 'scratch')} / {reached(name, ('related', 'auto'))}",
            f"{costs[name]:,.0f}",
        ]
        for name, x in totals.items()
    ]
    header = ["family", "episodes", "scratch's regret", "plain over scratch", "reached", "sources' steps"]
    print(table(header, rows))
    for kind in KINDS:
        print(f"Scratch's regret over each method's, {kind}\n")
        arms = [*METHODS, *(f"plain {recipe}" for recipe in RECIPES)]
        rows = [
            [name, *(number(x["scratch"].mean() / x[kind, a].mean()) for a in arms)]
            for name, x in totals.items()
        ]
        print(table(["family", *arms], rows))
    return totals, rival


def draw(totals, rival, path):
    from wellworn.output.style import new_figure

    figure = new_figure(10, 3.6)
    for axes, kind in zip(figure.subplots(1, 4, sharex=True, sharey=True), KINDS, strict=True):
        scratch = np.array([x["scratch"].mean() for x in totals.values()])
        recipes = scratch / [rival(name, kind).mean() for name in totals]
        auto = scratch / [x[kind, "auto"].mean() for x in totals.values()]
        axes.axvline(1, color="black", linewidth=0.8)
        axes.hlines(list(totals), recipes, auto, color="#cccccc", zorder=1)
        axes.scatter(recipes, list(totals), color="#e69f00", marker="s", label="best simple recipe")
        axes.scatter(auto, list(totals), color="#0072b2", label="auto")
        axes.set(title=f"{kind} library", xscale="log")
        axes.xaxis.set_major_formatter("{x:g}×")
    axes.invert_yaxis()
    figure.supxlabel("times less regret than the default learner from scratch", fontsize="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=200)
    parser.add_argument("--picture")
    arguments, curves, costs = parser.parse_args(), {}, {}
    with Parallel(n_jobs=-1) as parallel:
        for name in arguments.families:
            best = np.mean(parallel(delayed(try_grid)(name, seed) for seed in TUNING_SEEDS), axis=0).argmin(
                axis=1
            )
            tuned = {kind: grid_of(name)[index] for kind, index in zip((None, *KINDS), best, strict=True)}
            seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
            results, steps = zip(*parallel(delayed(measure)(name, x, tuned) for x in seeds), strict=True)
            curves[name] = {arm: np.array([result[arm] for result in results]) for arm in results[0]}
            costs[name] = np.mean(steps)
            print(f"{name}: rivals tuned to {tuned}", flush=True)
    totals, rival = report(curves, costs)
    if arguments.picture:
        draw(totals, rival, arguments.picture)


if __name__ == "__main__":
    main()
