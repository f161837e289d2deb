"""`wellworn reproduce ilpss-soccer`: the ILPSS paper's Figures 5 and 6."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wellworn.arrays import Floats
from wellworn.comparison.analysis import intervals
from wellworn.core.estimates import Estimate
from wellworn.output.files import write_findings
from wellworn.output.style import FAINT, INK, new_figure
from wellworn.report.charts import method_colour
from wellworn.report.skills import colour_of
from wellworn.reproductions.ilpss_soccer.experiment import (
    EPISODES,
    METHODS,
    SHOWN_OPTIONS,
    OptionTrace,
    Outcome,
    play,
)
from wellworn.reproductions.parallel import gather
from wellworn.skills.skill import PUBLISHED, REPAIRED
from wellworn.tasks.soccer.drill import END, HALF_WIDTH, LINE

RUNS, BLOCK, EARLY, LATE = 20, 50, 100, 500


def reproduce(folder: Path, runs: int | None, jobs: int) -> str:
    calls = [partial(play, method, seed) for seed in range(runs or RUNS) for method in METHODS]
    played = gather("Reproducing ILPSS in soccer", calls, jobs)
    outcomes = {method: played[index :: len(METHODS)] for index, method in enumerate(METHODS)}
    rewards = {method: np.array([x.rewards for x in lifetimes]) for method, lifetimes in outcomes.items()}
    traces = {method: outcomes[method][0].traces for method in (PUBLISHED, REPAIRED)}
    return write_findings(folder, _table(rewards, outcomes), {5: _figure_5(rewards), 6: _figure_6(traces)})


def _shown(estimate: Estimate, form: str) -> str:
    interval = f" ({estimate.low:{form}} to {estimate.high:{form}})" if np.isfinite(estimate.low) else ""
    return f"{estimate.value:{form}}{interval}"


def _table(rewards: dict[str, Floats], outcomes: dict[str, list[Outcome]]) -> str:
    scratch = rewards["scratch"][:, :EARLY].mean(axis=1)
    rows = [["method", "options", f"first {EARLY} episodes", "times scratch", f"last {LATE} episodes"]]
    for method, earned in rewards.items():
        early = earned[:, :EARLY].mean(axis=1)
        rows.append(
            [
                method,
                f"{np.mean([x.offered for x in outcomes[method]]):.0f}",
                _shown(intervals.mean(early), ".3f"),
                _shown(intervals.ratio(early, scratch), ".2f") if method != "scratch" else "1",
                _shown(intervals.mean(earned[:, -LATE:].mean(axis=1)), ".3f"),
            ]
        )
    title = (
        f"Mean reward against team 4, after {EPISODES:,} episodes against each of teams 1 to 3 "
        f"({len(scratch)} runs, 95% intervals)"
    )
    return "\n".join([title, "", *("    {:<13}{:<9}{:<25}{:<22}{}".format(*row) for row in rows)])


def _figure_5(rewards: dict[str, Floats]) -> Figure:
    figure = new_figure(8, 4.6)
    axes = figure.add_subplot(xlabel="episodes against team 4", ylabel=f"mean reward over {BLOCK} episodes")
    for index, (method, earned) in enumerate(rewards.items()):
        curve = intervals.mean(earned.reshape(len(earned), -1, BLOCK).mean(axis=2))
        ends, colour = BLOCK * np.arange(1, len(curve.value) + 1), method_colour(index)
        axes.fill_between(ends, curve.low, curve.high, color=colour, alpha=0.15, linewidth=0)
        axes.plot(ends, curve.value, color=colour, label=method)
    axes.set(xlim=(0, None), ylim=(0, None), title="After teams 1 to 3, with 95% intervals")
    axes.legend(frameon=False, loc="lower right")
    return figure


def _figure_6(traces: dict[str, list[OptionTrace]]) -> Figure:
    figure = new_figure(10, 7.8)
    for row, (method, shown) in zip(figure.subplots(2, SHOWN_OPTIONS), traces.items(), strict=True):
        for axes, trace in zip(row, shown, strict=False):
            _draw_trace(axes, trace)
            axes.set_title(f"{method}: {trace.name}, uses: {trace.uses:,}", fontsize=10)
        for axes in row[len(shown) :]:
            axes.set_axis_off()
    figure.suptitle(
        "The most used options: the attacker on the ball (circles) and the defenders (crosses).\n"
        "Marks darken with time. The grey line is the ball's path through the whole episode.",
        fontsize=10,
    )
    return figure


def _draw_trace(axes: Axes, trace: OptionTrace) -> None:
    axes.set(xlim=(-HALF_WIDTH, HALF_WIDTH), ylim=(0, END), aspect="equal", xticks=[], yticks=[])
    axes.axhline(LINE, color=INK, linewidth=1)
    axes.plot(trace.places[:, 4, 0], trace.places[:, 4, 1], color=FAINT, zorder=0)
    played = trace.places[trace.cycles]
    for places, shade in zip(played, np.linspace(0.25, 1, len(played)), strict=True):
        holder = places[np.linalg.norm(places[:2] - places[4], axis=1).argmin()]
        axes.plot(holder[0], holder[1], "o", color=colour_of(0), markerfacecolor="none", alpha=shade)
        axes.plot(places[2:4, 0], places[2:4, 1], "x", color=colour_of(1), alpha=shade)
