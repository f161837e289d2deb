"""The page's charts. Tasks appear by position, and their names stay in the page as text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from wellworn.comparison.analysis import intervals
from wellworn.comparison.analysis.metrics import Analysis
from wellworn.comparison.lifetime import Lifetime
from wellworn.output.style import INK, label, plain_axes
from wellworn.report.skills import colour_of, grid_picture, skills_figure
from wellworn.tasks.rooms import DIRECTIONS, MOVES

SCRATCH_COLOUR = "#757b85"


def method_colour(index: int) -> str:
    return colour_of(index - 1) if index else SCRATCH_COLOUR


def curves_figure(analysis: Analysis, tasks: Sequence[int], small: bool = False) -> Figure:
    """Each method's return over the budget, averaged over these tasks, with a band across lifetimes."""
    plan, measures = analysis.results.plan, analysis.measures
    figure, axes = plain_axes(3.0, 2.0) if small else plain_axes(4.8, 3.3)
    for index, method in enumerate(plan.methods):
        curve = intervals.mean(measures.curves[index][:, tasks].mean(axis=1))
        colour, marker = method_colour(index), "o" if len(curve.value) < 10 else None
        axes.fill_between(measures.edges[1:], curve.low, curve.high, color=colour, alpha=0.18, linewidth=0)
        axes.plot(measures.edges[1:], curve.value, color=colour, label=label(method), marker=marker)
    axes.axhline(measures.best[tasks].mean(), color=INK, linestyle=":", linewidth=1, label="best")
    # Transfer shows mostly at the start, so the axis goes by the square root.
    axes.set_xscale("function", functions=(lambda x: np.sqrt(np.maximum(x, 0)), np.square))
    ticks = {float(f"{share * measures.edges[-1]:.1g}") // 1 for share in (0, 0.02, 0.1, 0.25, 0.5)}
    axes.set(xlim=(0, measures.edges[-1]), xticks=sorted({*ticks, measures.edges[-1]}))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if not small:
        axes.set(xlabel=f"{'episodes' if plan.episodes else 'steps'} (square-root scale)", ylabel="return")
        axes.legend(frameon=False, fontsize=9, ncols=1 + len(plan.methods) // 5)
    return figure


def gain_figure(analysis: Analysis) -> Figure:
    """The regret that each method saved on each task, against scratch with the same seed."""
    plan, regret = analysis.results.plan, analysis.measures.regret
    figure, axes = plain_axes(4.8, 3.3)
    width = 0.8 / max(1, len(plan.methods) - 1)
    for index, method in enumerate(plan.methods[1:], 1):
        saved = intervals.mean(regret[0] - regret[index])
        places = np.arange(1, len(plan.tasks) + 1) - 0.4 + (index - 0.5) * width
        axes.bar(places, saved.value, 0.9 * width, color=method_colour(index), label=label(method))
        axes.vlines(places, saved.low, saved.high, color=INK, linewidth=0.9)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.set(xlabel="task", ylabel="regret saved in an episode", xlim=(0.4, len(plan.tasks) + 0.6))
    if len(plan.methods) > 2:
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
        figures.append(skills_figure([skill], names, lifetime.arrays["visited"], backdrop, **arrows))
        figures[-1].set_size_inches(3.3, 4.2)
    return figures
