"""The page's charts. Tasks appear by position, and their names stay in the page as text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from wellworn.arrays import Floats
from wellworn.comparison.analysis import intervals
from wellworn.comparison.analysis.metrics import Analysis
from wellworn.comparison.lifetime import SCRATCH, Lifetime
from wellworn.output.style import INK, label, plain_axes
from wellworn.report.skills import colour_of, grid_picture, skills_figure
from wellworn.report.wording import number
from wellworn.tasks.rooms import DIRECTIONS, MOVES

SCRATCH_COLOUR = "#757b85"
REFERENCE_COLOURS = ("#9a7b6b", INK, "#7a5195", "#8c6d31")
MOST_DOTS, REACH = 100, 2  # a reference may lie this many times the data's span away


def method_colour(index: int) -> str:
    return colour_of(index - 1) if index else SCRATCH_COLOUR


def styles(analysis: Analysis) -> dict[str, tuple[str, Any]]:
    """Each arm's colour and line. A further scratch arm is dashed, in the colour of its method."""
    methods, scratch = analysis.results.plan.methods, analysis.scratch
    colours = {name: colour_of(index) for index, name in enumerate(analysis.verdicts)}
    found: dict[str, tuple[str, Any]] = {}
    for index, name in enumerate(methods):
        served = next((x for x, y in zip(methods, scratch, strict=True) if y == index and x != name), name)
        further = name not in colours and name != SCRATCH
        found[name] = (
            (colours.get(served, INK), (0, (3, 1.5))) if further else (colours.get(name, SCRATCH_COLOUR), "-")
        )
    return found


def _draw_references(axes: Axes, analysis: Analysis, tasks: Sequence[int], upright: bool = False) -> None:
    """A line far from the data would flatten them, so it is then only named, with its value."""
    low, high = axes.get_xlim() if upright else axes.get_ylim()
    for index, (name, earned) in enumerate(analysis.references.items()):
        level = earned[tasks].mean()
        style: dict[str, Any] = {
            "color": REFERENCE_COLOURS[index % 4],
            "linestyle": "-." if index else "--",
            "linewidth": 1.1,
        }
        if low - REACH * (high - low) <= level <= high + REACH * (high - low):
            (axes.axvline if upright else axes.axhline)(level, label=label(name, 24), **style)
        else:
            axes.plot([], [], label=f"{label(name, 24)}: {number(level)}, off the chart", **style)


def policy_figure(analysis: Analysis) -> Figure:
    """What each arm's final policies earned: a dot for each lifetime, and their mean with its interval."""
    plan, earned = analysis.results.plan, analysis.measures.policy[:, :, 1:].mean(axis=2)
    figure, axes = plain_axes(4.8, 3.3)
    for row, ((colour, _), lifetimes) in enumerate(zip(styles(analysis).values(), earned, strict=True)):
        value, low, high = intervals.mean(lifetimes)
        axes.plot(
            lifetimes[:MOST_DOTS],
            np.full(len(lifetimes[:MOST_DOTS]), row + 0.18),
            ".",
            color=colour,
            alpha=0.45,
        )
        axes.plot([low, high], [row, row], color=colour, linewidth=2)
        axes.plot(value, row, "o", color=colour)
    _draw_references(axes, analysis, range(1, len(plan.tasks)), upright=True)
    axes.set_yticks(range(len(earned)), [label(name, 20) for name in plan.methods])
    axes.set(xlabel="return", ylim=(len(earned) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    if analysis.references:
        figure.legend(frameon=False, fontsize=9, loc="outside upper center", ncols=2)
    return figure


def curves_figure(analysis: Analysis, tasks: Sequence[int], small: bool = False) -> Figure:
    """Each method's return over the budget, averaged over these tasks, with a band across lifetimes."""
    plan, measures = analysis.results.plan, analysis.measures
    figure, axes = plain_axes(3.0, 2.0) if small else plain_axes(4.8, 3.3)
    for index, (method, (colour, line)) in enumerate(styles(analysis).items()):
        curve = intervals.mean(measures.curves[index][:, tasks].mean(axis=1))
        marker = "o" if len(curve.value) < 10 else None
        axes.fill_between(measures.edges[1:], curve.low, curve.high, color=colour, alpha=0.18, linewidth=0)
        axes.plot(
            measures.edges[1:],
            curve.value,
            color=colour,
            linestyle=line,
            label=label(method, 24),
            marker=marker,
        )
    axes.axhline(measures.best[tasks].mean(), color=INK, linestyle=":", linewidth=1, label="best")
    _draw_references(axes, analysis, tasks)
    # Transfer shows mostly at the start, so the axis goes by the square root.
    axes.set_xscale("function", functions=(lambda x: np.sqrt(np.maximum(x, 0)), np.square))
    ticks = {float(f"{share * measures.edges[-1]:.1g}") // 1 for share in (0, 0.02, 0.1, 0.25, 0.5)}
    axes.set(xlim=(0, measures.edges[-1]), xticks=sorted({*ticks, measures.edges[-1]}))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if not small:
        axes.set(xlabel=f"{'episodes' if plan.episodes else 'steps'} (square-root scale)", ylabel="return")
        figure.legend(frameon=False, fontsize=9, loc="outside upper center", ncols=3)
    return figure


def gain_figure(analysis: Analysis, earned: Floats, meaning: str) -> Figure:
    """What each method earned on each task, above its scratch with the same seed."""
    plan = analysis.results.plan
    figure, axes = plain_axes(4.8, 3.3)
    width = 0.8 / max(1, len(analysis.verdicts))
    for place, method in enumerate(analysis.verdicts):
        index = plan.methods.index(method)
        saved = intervals.mean(earned[index] - earned[analysis.scratch[index]])
        places = np.arange(1, len(plan.tasks) + 1) - 0.4 + (place + 0.5) * width
        axes.bar(places, saved.value, 0.9 * width, color=colour_of(place), label=label(method))
        axes.vlines(places, saved.low, saved.high, color=INK, linewidth=0.9)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.set(xlabel="task", ylabel=meaning, xlim=(0.4, len(plan.tasks) + 0.6))
    if len(analysis.verdicts) > 1:
        figure.legend(frameon=False, fontsize=9, loc="outside upper center", ncols=4)
    return figure


def library_figures(lifetime: Lifetime, most: int) -> list[Figure]:
    """One small figure for each of the most used skills, so that the page can wrap them."""
    skills, names = lifetime.skills()
    walls = lifetime.arrays.get("walls")
    backdrop = None if walls is None else grid_picture(walls)
    arrows: dict[str, Any] = {} if walls is None else {"moves": MOVES, "action_names": DIRECTIONS}
    names, figures = names if walls is None else ["row", "column"], []
    for skill in sorted(skills, key=lambda skill: -skill.uses)[:most]:
        visited = lifetime.arrays["visited"]
        figures.append(skills_figure([skill], names, visited, backdrop, size=(3.3, 4.2), **arrows))
    return figures
