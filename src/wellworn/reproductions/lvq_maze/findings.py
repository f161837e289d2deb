"""`wellworn reproduce lvq-maze`: the LVQ paper's Tables 1 and 2 and Figures 5 and 6, and its claims."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from wellworn.arrays import Floats
from wellworn.core.estimates import mean_interval
from wellworn.output.files import write_findings
from wellworn.output.style import new_figure
from wellworn.reproductions.lvq_maze.experiment import (
    COMMON,
    PAPER_ARMS,
    POLICY_A,
    POLICY_B,
    POOLED,
    SCRATCH,
    UNGUIDED,
    Repeat,
    run_experiment,
)
from wellworn.reproductions.lvq_maze.scoring import maze_env, maze_of
from wellworn.reproductions.lvq_maze.subclasses import subclasses_figure

PAPER_TABLE_1 = {"Modified LVQ": (174, 1924), "Q-learning and LVQ": (91, 1583)}
PAPER_TABLE_2 = {"correct only": 44, "wrong only": 99, "both": 25, "nothing": 56}
PAPER_STEPS = PAPER_TABLE_1["Q-learning and LVQ"][1]
FIRST, EARLY, LATE = slice(0, 10), slice(0, 100), slice(-100, None)
LEAST_GAIN = 0.1  # steps an episode; shared seeds make far smaller gaps significant


def reproduce(folder: Path, runs: int | None, jobs: int) -> str:
    repeats = run_experiment(runs or 100, jobs)
    excess = {arm: np.vstack([repeat.excess[arm] for repeat in repeats]) for arm in repeats[0].excess}
    tables = [_table_1(repeats), _table_2(repeats), _tested(repeats), _curves(excess)]
    figures = {5: subclasses_figure(repeats[0].common), 6: _figure_6(excess)}
    return write_findings(folder, "\n\n".join([*tables, _verdicts(repeats, excess)]), figures)


def _table(title: str, rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join([title, "", *(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)])


def _spread(numbers: Sequence[float] | Floats, form: str = ",.0f") -> str:
    return f"{np.median(numbers):{form}} ({min(numbers):{form}} to {max(numbers):{form}})"


def _scores(repeats: list[Repeat], name: str) -> Floats:
    """Rows of prototypes, steps over the optimal, and looping starts."""
    optimal = maze_of(maze_env("B")).optimal_steps.sum()
    return np.array([repeat.table1[name] for repeat in repeats]).T / np.array([[1], [optimal], [1]])


def _table_1(repeats: list[Repeat]) -> str:
    rows = [["method", "prototypes", "paper", "steps / optimal", "paper", "starts that loop"]]
    for name in repeats[0].table1:
        (sizes, ratios, loops), paper = _scores(repeats, name), PAPER_TABLE_1.get(name)
        size, ratio = (str(paper[0]), f"{paper[1] / PAPER_STEPS:.3f}") if paper else ("", "")
        rows.append([name, _spread(sizes), size, _spread(ratios, ".3f"), ratio, _spread(loops)])
    title = (
        f"Table 1: layout B, from all starts. Median (range) of {len(repeats)} repeats; a loop counts 500 "
        f"steps.\nThe paper's ratios take its Q-learning's {PAPER_STEPS:,} steps as optimal."
    )
    return _table(title, rows)


def _table_2(repeats: list[Repeat]) -> str:
    rows = [[x, _spread([repeat.table2[x] for repeat in repeats]), str(n)] for x, n in PAPER_TABLE_2.items()]
    title = "Table 2: policy B's prototypes on A's states. The paper's rows add up to 224, not to its 174."
    return _table(title, [["output", "prototypes", "paper"], *rows])


def _tested(repeats: list[Repeat]) -> str:
    rows = [["layout", "states with a best action", "starts that reach the goal"]]
    for layout in "AB":
        maze = maze_of(maze_env(layout))
        if taken := [repeat.common.act(maze.observations) for repeat in repeats if repeat.common]:
            right = [maze.optimal_actions[np.arange(len(x)), x].mean() for x in taken]
            arriving = [np.isfinite(maze.policy_steps(x)).mean() for x in taken]
            rows.append([layout, _spread(right, ".0%"), _spread(arriving, ".0%")])
    return _table("The common policy alone, tested in both layouts.", rows)


def _mean_and_margin(excess: Floats) -> tuple[float, float]:
    mean, _, high = mean_interval(excess.mean(axis=1))
    return float(mean), float(high - mean)


def _curves(excess: dict[str, Floats]) -> str:
    rows = [["arm", "episodes 1-10", "episodes 1-100", "last 100"]]
    for arm, runs in excess.items():
        rows.append(
            [arm, *("{:.2f} ± {:.2f}".format(*_mean_and_margin(runs[:, x])) for x in (FIRST, EARLY, LATE))]
        )
    runs = excess[UNGUIDED]
    return _table(f"Figure 6: layout C, excess steps an episode. {len(runs)} runs, 95% intervals.", rows)


def _verdicts(repeats: list[Repeat], excess: dict[str, Floats]) -> str:
    def beats(arm: str, other: str, part: slice) -> bool:
        mean, margin = _mean_and_margin(excess[other][:, part] - excess[arm][:, part])
        return mean > max(margin, LEAST_GAIN)

    adapted, taught = (np.median(_scores(repeats, name), axis=1) for name in PAPER_TABLE_1)
    kinds = {kind: np.median([repeat.table2[kind] for repeat in repeats]) for kind in PAPER_TABLE_2}
    claims = {
        "Q-learning and LVQ needs about 91 prototypes (within a third)": abs(taught[0] / 91 - 1) < 1 / 3,
        "LVQ alone reaches the goal from every start": adapted[2] == 0,
        "LVQ alone needs more prototypes and more steps": (adapted[:2] > taught[:2]).all(),
        "LVQ alone takes about 1.215x the steps (at most 1.3x)": adapted[1] <= 1.3,
        "'Wrong only' is the largest class in Table 2": kinds["wrong only"] == max(kinds.values()),
        **{
            f"{arm} helps in the first {part.stop} episodes": beats(arm, UNGUIDED, part)
            for part in (FIRST, EARLY)
            for arm in PAPER_ARMS[1:]
        },
        "The common policy ends better than both specific ones": all(
            beats(COMMON, arm, LATE) for arm in (POLICY_A, POLICY_B)
        ),
    }
    rows = [[claim, "yes" if holds else "no"] for claim, holds in claims.items()]
    return _table("What reproduces", [["the paper's claim", "found here"], *rows])


def _figure_6(excess: dict[str, Floats]) -> Figure:
    figure = new_figure(11, 4.4)
    paper, repaired = figure.subplots(1, 2, sharey=True)
    episodes = excess[UNGUIDED].shape[1]
    edges = np.unique(np.geomspace(1, episodes + 1, 36).round().astype(int))
    for arm, runs in excess.items():
        means = np.add.reduceat(runs.mean(axis=0), edges[:-1] - 1) / np.diff(edges)
        axes = repaired if arm in (SCRATCH, POOLED) else paper
        axes.plot(
            (edges[:-1] + edges[1:] - 1) / 2, means, "-" if arm in (*PAPER_ARMS, POOLED) else "--", label=arm
        )
    for axes, title in (
        (paper, "As published: Q-learning with ε = exp(−0.01 · episode)"),
        (repaired, "Repaired"),
    ):
        axes.set(xscale="log", xlabel="episode", title=title)
        axes.legend(frameon=False, fontsize=9)
        axes.grid(alpha=0.3)
    paper.set_ylabel(f"steps beyond the shortest path, mean of {len(excess[UNGUIDED])} runs")
    return figure
