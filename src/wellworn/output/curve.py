"""A run's learning curve, as a figure and for a notebook."""

import io
from base64 import b64encode
from html import escape

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from wellworn.arrays import Array, Floats
from wellworn.output.style import FAINT, INK, PALETTE, label, plain_axes

FEWEST_EPISODES, ENOUGH_EPISODES, LONG_EPISODE = 3, 50, 1000  # between the first two, their length decides
MOST_POINTS, WINDOWS = 1000, 20  # a running mean spans a twentieth of the run


def curve_figure(title: str, episodes: Array, reward_curve: tuple[Floats, Floats]) -> Figure:
    """The return by episode. With few finished episodes, the reward a step against steps."""
    figure, axes = plain_axes(6.4, 3.6)
    ends, rewards = (column[np.isfinite(reward_curve[1])] for column in reward_curve)
    wanted = np.clip(ends[-1] / LONG_EPISODE, FEWEST_EPISODES, ENOUGH_EPISODES) if len(ends) else 1
    if len(episodes) >= wanted:
        _draw(axes, np.arange(1.0, len(episodes) + 1), episodes["return"], "episode", "return", 1)
    elif len(rewards):
        _draw(axes, ends, rewards, "step", "reward a step", int(reward_curve[0][0]))
    else:
        axes.text(0.5, 0.5, "No steps yet.", ha="center", va="center", color=INK)
        axes.set_axis_off()
    axes.set_title(label(title, 70), loc="left", fontsize=11, color=INK)
    return figure


def curve_html(summary_text: str, title: str, episodes: Array, reward_curve: tuple[Floats, Floats]) -> str:
    """The summary above the picture, which is part of the text and needs no file."""
    buffer = io.BytesIO()
    curve_figure(title, episodes, reward_curve).savefig(buffer, format="png")
    return (
        f'<div><pre style="white-space: pre-wrap">{escape(summary_text)}</pre>'
        f'<img alt="Learning curve of {escape(title)}" style="max-width: 100%" '
        f'src="data:image/png;base64,{b64encode(buffer.getvalue()).decode()}"></div>'
    )


def _draw(axes: Axes, places: Floats, values: Floats, unit: str, quantity: str, size: int) -> None:
    """Each value stands for `size` of the `unit`, and for those up to its place."""
    group, window = -(-len(values) // MOST_POINTS), len(values) // WINDOWS
    shown = np.unique(np.append(np.arange(0, len(values), group), len(values) - 1))
    if window < 2:
        axes.plot(places, values, color=PALETTE[0], marker="o", markersize=3)
    else:
        for span, colour, width in (group, FAINT, 0.8), (window, PALETTE[0], 1.8):
            name = f"each {unit}" if span * size == 1 else f"mean over {span * size:,} {unit}s"
            axes.plot(places[shown], _running_mean(values, span)[shown], color=colour, lw=width, label=name)
        axes.figure.legend(frameon=False, fontsize=9, loc="outside lower center", ncols=2)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set(xlabel=unit, ylabel=quantity)


def _running_mean(values: Floats, window: int) -> Floats:
    """Centred, and narrowing towards the start, so that quick early learning is not drawn as slow."""
    totals, middles = np.append(0.0, np.cumsum(values)), np.arange(len(values))
    spans = np.minimum(window, middles + 1)
    firsts = middles - spans // 2
    lasts = np.minimum(firsts + spans, len(values))
    return np.asarray((totals[lasts] - totals[firsts]) / (lasts - firsts))
