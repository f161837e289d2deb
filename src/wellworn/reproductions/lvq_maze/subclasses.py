"""The LVQ paper's Figure 5: the states of both layouts that fall to one prototype of the common policy."""

import numpy as np
from matplotlib.figure import Figure

from wellworn.output.style import new_figure
from wellworn.report.cards import draw_states
from wellworn.reproductions.lvq_maze.scoring import maze_env, maze_of
from wellworn.skills.prototypes.nearest import Prototypes

SHOWN = 3


def subclasses_figure(common: Prototypes | None) -> Figure:
    """Those that win most states in the layout where they win fewer. The paper picks its three by eye."""
    figure = new_figure(3.2 * SHOWN, 7)
    if common is None:
        figure.text(0.5, 0.5, "The two layouts share no prototype.", ha="center")
        return figure
    mazes = {layout: maze_of(maze_env(layout)) for layout in "AB"}
    winners = {layout: common.winners(maze.observations) for layout, maze in mazes.items()}
    wins = np.min([np.bincount(x, minlength=len(common)) for x in winners.values()], axis=0)
    names = maze_env("A").get_wrapper_attr("action_names")
    for column, prototype in enumerate(np.argsort(-wins, kind="stable")[:SHOWN]):
        for row, (layout, maze) in enumerate(mazes.items()):
            axes = figure.add_subplot(len(mazes), SHOWN, row * SHOWN + column + 1)
            draw_states(axes, maze, np.flatnonzero(winners[layout] == prototype))
            axes.set_title(
                f"Subclass {prototype} ({names[common.actions[prototype]]}), layout {layout}", fontsize=10
            )
    figure.suptitle(f"States that fall to {SHOWN} of the common policy's {len(common)} prototypes")
    return figure
