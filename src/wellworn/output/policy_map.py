"""A policy over one or two features, as a picture of which action it takes where."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from wellworn.arrays import Array, Floats
from wellworn.output.style import PALETTE, label, new_figure

WIDTH, HEIGHT = 6.4, 4.8  # inches
PLOT_POINTS = 270  # the least that the axes span, in the points by which markers are measured


def map_figure(
    points: Floats, actions: Array, names: Sequence[str], action_names: Sequence[str] | None, title: str
) -> Figure:
    """`actions` at `points` (n, 1 or 2) are indices into `action_names`, or without those plain numbers."""
    figure = new_figure(WIDTH, HEIGHT if len(names) > 1 else HEIGHT / 1.5)
    axes, gridded = figure.add_subplot(title=label(title, 60)), list(names) == ["row", "column"]
    across, up = (points[:, 1], points[:, 0]) if gridded else (points[:, 0], points[:, -1])
    axes.set(xlabel=label(names[gridded]), ylabel=label(names[not gridded] if names[1:] else "action"))
    cells = max(len(np.unique(column)) for column in points.T)
    style = {"s": np.clip(PLOT_POINTS / (cells + 1), 3.5, 30) ** 2, "marker": "s", "linewidths": 0}
    up = up if names[1:] else actions
    if action_names is None or len(taken := np.unique(actions)) > len(PALETTE):
        figure.colorbar(axes.scatter(across, up, c=actions, cmap="coolwarm", **style), label="action")
    else:
        axes.scatter(across, up, c=[PALETTE[x] for x in np.searchsorted(taken, actions)], **style)
        handles = [Line2D([], [], marker="s", ls="", color=colour) for colour in PALETTE[: len(taken)]]
        figure.legend(
            handles, [label(action_names[x], 20) for x in taken], loc="outside right upper", frameon=False
        )
    for axis, values in (axes.xaxis, across), (axes.yaxis, up):
        axis.set_major_locator(MaxNLocator("auto", integer=bool((values == values.round()).all())))
    if gridded:
        axes.set_aspect("equal")
        axes.invert_yaxis()
    return figure
