"""A picture of skills: each one's region as an ellipse, and the actions that it takes there."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse
from matplotlib.ticker import MaxNLocator

from wellworn.arrays import Array, Floats, Ints, sampled
from wellworn.output.style import FAINT, INK, PALETTE, label, new_figure
from wellworn.skills.prototypes.real import RealPrototypes
from wellworn.skills.skill import Region, Skill
from wellworn.tasks.rooms.env import FLOOR, WALL

MAX_PANELS, COLUMNS, MAX_POINTS, LONGEST_NAME = 12, 4, 1500, 28


def skills_figure(
    skills: Sequence[Skill],
    feature_names: Sequence[str],
    points: Floats,
    backdrop: Array | None = None,
    *,
    moves: Array | None = None,
    action_names: Sequence[str] | None = None,
) -> Figure:
    """One panel for each of the 12 most used skills, with the visited `points` (n, d) coloured by action.

    `backdrop` is an RGB picture of a grid whose (row, column) are the first two features, with one
    pixel to a cell. With `moves` (actions, 2), each action's step there, actions become arrows.
    """
    shown = sorted(skills, key=lambda skill: -skill.uses)[:MAX_PANELS]
    if not shown:
        figure = new_figure(6, 1.2)
        figure.text(0.5, 0.5, "No skills yet: they come from successful episodes.", ha="center", va="center")
        return figure
    points = np.asarray(points, float).reshape(-1, len(feature_names))
    points = sampled(np.unique(points[np.isfinite(points).all(axis=1)], axis=0), MAX_POINTS)
    gridded = len(feature_names) > 1 and (
        backdrop is not None or list(feature_names[:2]) == ["row", "column"]
    )
    plane = np.array([1, 0]) if gridded else _telling_plane(shown, points)

    columns = min(COLUMNS, len(shown))
    rows = -(-len(shown) // columns)
    figure = new_figure(max(5.0, 2.9 * columns), 2.9 * rows + 0.7)
    taken: set[int] = set()
    for index, skill in enumerate(shown):
        axes = figure.add_subplot(rows, columns, index + 1)
        if backdrop is not None and gridded:
            axes.imshow(backdrop, alpha=0.85)
            axes.set_autoscale_on(False)
        taken.update(_draw_skill(axes, skill, points, plane, moves if gridded else None).tolist())
        if gridded and backdrop is None:
            axes.invert_yaxis()
        axes.set_xlabel(label(feature_names[plane[0]]), fontsize=8)
        axes.set_ylabel(label(feature_names[plane[1]]) if len(feature_names) > 1 else "action", fontsize=8)
    if len(skills) > len(shown):
        figure.suptitle(f"The {len(shown)} most used of {len(skills):,} skills", fontsize=10)
    own_actions = isinstance(shown[0].fragment, RealPrototypes)  # a colour then only marks a prototype
    if 0 < len(taken) <= 2 * len(PALETTE) and not own_actions:
        names = {
            x: label(action_names[x], LONGEST_NAME) if action_names else f"action {x}" for x in sorted(taken)
        }
        handles = [Line2D([], [], marker="o", ls="", color=colour_of(action)) for action in names]
        figure.legend(
            handles, names.values(), loc="outside lower center", ncols=2 * columns + 1, frameon=False
        )
    return figure


def colour_of(index: int) -> str:
    return PALETTE[index] if index < len(PALETTE) else to_hex(colormaps["turbo"](index * 0.618 % 1))


def grid_picture(walls: Array) -> Array:
    """A backdrop from a grid of flags."""
    return np.where(walls[..., None], WALL, FLOOR).astype(np.uint8)


def draw_region(axes: Axes, region: Region, plane: Ints, colour: str = INK) -> None:
    """The region's outline, seen along all features but the two of `plane` (x, y)."""
    variances, directions = np.linalg.eigh(region.covariance[np.ix_(plane, plane)])
    width, height = 2 * np.sqrt(max(region.bound, 0.0) * np.maximum(variances, 0.0))
    angle = float(np.degrees(np.arctan2(directions[1, 0], directions[0, 0])))
    x, y = region.mean[plane]
    axes.add_patch(Ellipse((x, y), width, height, angle=angle, fill=False, edgecolor=colour, linewidth=1.4))


def draw_arrows(axes: Axes, cells: Floats, steps: Array, colours: object) -> None:
    """An arrow in each (row, column) cell, along its (row, column) step."""
    axes.quiver(
        *(cells[:, 1], cells[:, 0], steps[:, 1], steps[:, 0]),
        color=colours,
        angles="xy",
        scale_units="xy",
        scale=1.25,
        pivot="middle",
        units="xy",
        width=0.13,
    )


def _draw_skill(axes: Axes, skill: Skill, points: Floats, plane: Ints, moves: Array | None) -> Ints:
    region, within = skill.region, skill.region.contains(points)
    inside = points[within] if within.any() else skill.fragment.points.T
    actions = skill.fragment.act(inside)
    colours = [colour_of(action) for action in actions]
    if points.shape[1] == 1:
        axes.axvspan(*(region.mean[0] + region.reach[0] * np.array([-1, 1])), color=FAINT, alpha=0.4)
        axes.scatter(inside[:, 0], actions, s=12, c=colours)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    else:
        x, y = plane
        if moves is None:
            if not axes.images:
                axes.scatter(points[~within, x], points[~within, y], s=5, c=FAINT, linewidths=0)
            axes.scatter(
                inside[:, x], inside[:, y], s=12 if len(points) > 100 else 40, c=colours, linewidths=0
            )
        else:
            draw_arrows(axes, inside, np.asarray(moves)[actions], colours)
        draw_region(axes, region, plane)
    axes.set_title(f"{label(skill.name, LONGEST_NAME)}\nuses: {skill.uses:,}", fontsize=9)
    axes.tick_params(labelsize=7)
    return actions


def _telling_plane(skills: Sequence[Skill], points: Floats) -> Ints:
    """The two features that weigh most in the skills' choices of action."""
    if points.shape[1] <= 2:
        return np.array([0, points.shape[1] - 1])
    weights = np.array([skill.fragment.relevance * skill.fragment.points.var(axis=1) for skill in skills])
    shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    return np.sort(np.argsort(-shares.sum(axis=0), kind="stable")[:2])
