"""`wellworn reproduce ilpss-rooms`: the ILPSS paper's Figures 2 and 3."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import chdtri

from wellworn.arrays import Array
from wellworn.comparison.analysis import intervals
from wellworn.output.files import write_findings
from wellworn.output.style import new_figure
from wellworn.report.skills import colour_of, draw_arrows, draw_region, grid_picture
from wellworn.reproductions.ilpss_rooms.experiment import (
    KERNEL_COUNTS,
    KERNEL_TASKS,
    NEAR,
    SKILL_TASKS,
    Survey,
    acquired_skills,
    near_doorway,
    stock_rooms,
    survey,
)
from wellworn.reproductions.parallel import gather
from wellworn.skills.skill import PUBLISHED, REPAIRED, Skill
from wellworn.tasks.rooms import MOVES

RUNS, SHOWN_SKILLS, SUPPORT = 20, 6, 0.7  # the paper draws the 70% support of each kernel
PLANE = np.array([1, 0])


def reproduce(folder: Path, runs: int | None, jobs: int) -> str:
    calls: list[partial[Any]] = [partial(acquired_skills, method) for method in (PUBLISHED, REPAIRED)]
    calls += [partial(survey, seed) for seed in range(runs or RUNS)]
    results = gather("Reproducing ILPSS in the rooms", calls, jobs)
    skills, surveys = {PUBLISHED: results[0], REPAIRED: results[1]}, results[2:]
    counts = " and ".join(f"{len(kept):,} for {method}" for method, kept in skills.items())
    text = f"Skills kept after {SKILL_TASKS} tasks: {counts}.\n\n{_doorways(surveys)}"
    return write_findings(folder, text, {2: _figure_2(skills), 3: _figure_3(surveys[0])})


def _doorways(surveys: list[Survey]) -> str:
    rooms = stock_rooms()
    near = near_doorway(np.argwhere(~rooms.walls), rooms.doorways)
    visited = np.mean([np.average(near, weights=x.visits[~rooms.walls]) for x in surveys])
    lines = [
        f"Share within {NEAR:g} cells of a doorway ({len(surveys)} runs, 95% intervals)",
        f"- a random free cell (chance): {near.mean():.0%}",
        f"- a random state of the traces: {visited:.0%}",
    ]
    for count in KERNEL_COUNTS:
        share = intervals.mean(
            np.array([near_doorway(x.means[count], rooms.doorways).mean() for x in surveys])
        )
        line = f"- the means of {count} kernels: {share.value:.0%}"
        if np.isfinite(share.low):
            verdict = "above" if share.low > near.mean() else "not shown to be above"
            line += f" ({max(share.low, 0):.0%} to {min(share.high, 1):.0%}), {verdict} chance"
        lines.append(line)
    return "\n".join(lines)


def _figure_2(skills: dict[str, list[Skill]]) -> Figure:
    """For each form: all of its regions, and then its most used options, a few to a map."""
    figure, walls = new_figure(12, 8.4), stock_rooms().walls
    for row, (method, kept) in zip(figure.subplots(2, 3), skills.items(), strict=True):
        kept = sorted(kept, key=lambda skill: -skill.uses)
        drawn = [replace(x, region=replace(x.region, bound=float(chdtri(2, 1 - SUPPORT)))) for x in kept]
        for axes in row:
            axes.imshow(grid_picture(walls))
            axes.set(xticks=[], yticks=[], autoscale_on=False)
        # Options that share a kernel and have faded alike share an ellipse.
        for region in {x.region.covariance.tobytes(): x.region for x in drawn}.values():
            draw_region(row[0], region, PLANE, "#0072b260")
        row[0].set_title(f"{method}: all {len(kept):,} options")
        for axes in row[1:]:
            drawn = _draw_apart(axes, drawn, walls)
        row[1].set_title("the most used that do not overlap")
        row[2].set_title("the next most used")
    figure.suptitle(f"Options after {SKILL_TASKS} tasks. Each ellipse holds {SUPPORT:.0%} of its kernel.")
    return figure


def _draw_apart(axes: Axes, skills: list[Skill], walls: Array) -> list[Skill]:
    """Draw the first skills whose arrows would not hide each other, and return the rest."""
    cells = np.argwhere(~walls).astype(float)
    taken, rest, shown = np.zeros(len(cells), bool), [], 0
    for skill in skills:
        inside = skill.region.contains(cells)
        if shown == SHOWN_SKILLS or not inside.any() or taken[inside].mean() > 0.15:
            rest.append(skill)
            continue
        own = cells[inside & ~taken]
        draw_arrows(axes, own, np.asarray(MOVES)[skill.fragment.act(own)], colour_of(shown))
        draw_region(axes, skill.region, PLANE, colour_of(shown))
        taken, shown = taken | inside, shown + 1
    return rest


def _figure_3(found: Survey) -> Figure:
    figure, walls = new_figure(10, 4.8), stock_rooms().walls
    panels = figure.subplots(1, len(KERNEL_COUNTS))
    for axes, (count, means) in zip(panels, found.means.items(), strict=True):
        axes.set(facecolor="#8a8f98", xticks=[], yticks=[], title=f"The means of {count} kernels")
        heat = axes.imshow(np.ma.array(found.visits, mask=walls), cmap="inferno")
        axes.scatter(means[:, 1], means[:, 0], s=70, color="white", edgecolors="black")
    figure.colorbar(heat, ax=panels, label=f"visits in the successful traces of {KERNEL_TASKS} tasks")
    return figure
