"""A card for each prototype. A trained prototype looks like no real state, so it shows the ones it wins."""

import textwrap

import numpy as np
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from wellworn.arrays import Ints
from wellworn.output.style import label, new_figure
from wellworn.policies.abstract import AbstractPolicy
from wellworn.tasks.maze import Maze
from wellworn.tasks.maze.camera import COMPASS
from wellworn.tasks.maze.states import state_numbers

MOST_CARDS, VIEWS, LONGEST_LINE = 24, 4, 60
TITLE_LETTERS = 11  # to an inch. A real action can take several lines
WON, OTHERS, PAPER = "#0072b2", "#c9ccd1", "#f4f5f7"


def cards_figure(policy: AbstractPolicy, maze: Maze | None = None, heading: str = "") -> Figure:
    """Cards for the 24 prototypes that win the most states. With the policy's `maze`, they show camera
    views and the plan; otherwise, the states in the two features that tell the most."""
    wins = np.bincount(policy.winners, minlength=len(policy))
    shown = np.sort(np.argsort(-wins, kind="stable")[:MOST_CARDS])
    width, height, columns = (4.4, 2.9, 3) if maze else (3.3, 3.3, 4)
    columns = min(columns, len(shown))
    rows = -(-len(shown) // columns)
    figure = new_figure(max(6.0, width * columns), height * rows + 0.4)
    part = f" (the {len(shown)} most used)" if len(shown) < len(policy) else ""
    figure.suptitle(f"{label(heading, LONGEST_LINE)}\n{policy.headline}{part}".strip())
    cards = figure.subfigures(rows, columns, squeeze=False, wspace=0.03, hspace=0.03).ravel()
    for card, prototype in zip(cards, shown, strict=False):
        card.set_facecolor(PAPER)
        title = textwrap.fill(label(policy.title(prototype), 3 * LONGEST_LINE), int(TITLE_LETTERS * width))
        card.suptitle(title, fontsize=10, fontweight="bold")
        card.supxlabel("\n".join(label(x, LONGEST_LINE) for x in policy.traits(prototype)), fontsize=8)
        if maze:
            _maze_card(card, maze, state_numbers(maze, policy.states[policy.winners == prototype]))
        else:
            _plain_card(card, policy, prototype)
    return figure


def _maze_card(card: SubFigure, maze: Maze, won: Ints) -> None:
    won = won[won >= 0]
    grid = card.add_gridspec(2, 3, width_ratios=[1, 1, 1.55])
    plan = card.add_subplot(grid[:, 2])
    rows, columns = maze.grid.shape
    plan.imshow(maze.plan(), extent=(-1.5, columns + 0.5, rows + 0.5, -1.5))
    plan.set_axis_off()
    for heading, marker in enumerate("^>v<"):
        places = maze.positions[won[maze.headings[won] == heading]] + 0.27 * COMPASS[heading]
        plan.scatter(
            places[:, 1], places[:, 0], 13, "white", marker=marker, edgecolors="black", linewidths=0.4
        )
    for place, group in enumerate(np.array_split(won[np.argsort(maze.optimal_steps[won])], VIEWS)):
        if len(group):
            state, view = group[len(group) // 2], card.add_subplot(grid[place // 2, place % 2])
            view.imshow(maze.view(state, 96))
            view.set_axis_off()
            angle = 180 * maze.observations[state, -1]
            side = "ahead" if angle == 0 else f"{abs(angle):.0f}° {'right' if angle > 0 else 'left'}"
            view.set_title(f"goal {side}", fontsize=7, pad=2)


def _plain_card(card: SubFigure, policy: AbstractPolicy, prototype: int) -> None:
    names, points, won = policy.features.names, policy.points, policy.winners == prototype
    plane = sorted(list(dict.fromkeys([*policy.telling_features(prototype), *range(len(names))]))[:2])
    gridded = names[:2] == ["row", "column"]
    across, up = (1, 0) if gridded else (plane[0], plane[-1])
    axes = card.add_subplot()
    heights = points[:, up] if across != up else won
    axes.scatter(points[~won, across], heights[~won], 9, OTHERS, linewidths=0)
    axes.scatter(points[won, across], heights[won], 14, WON, linewidths=0)
    axes.set_xlabel(label(names[across]), fontsize=8)
    axes.set_ylabel(label(names[up]) if across != up else "won", fontsize=8)
    axes.tick_params(labelsize=7)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(5, integer=True))
    if gridded:
        axes.invert_yaxis()
