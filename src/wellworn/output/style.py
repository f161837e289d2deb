"""What every figure shares."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, FAINT = "#32363e", "#c9ccd1"
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#8c6d31")


def new_figure(width: float, height: float) -> Figure:
    """A figure (sizes in inches) that needs no screen and leaves pyplot's global state alone."""
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def plain_axes(width: float, height: float) -> tuple[Figure, Axes]:
    figure = new_figure(width, height)
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(FAINT)
    axes.tick_params(color=FAINT, labelcolor=INK, labelsize=9)
    axes.grid(axis="y", color=FAINT, alpha=0.4, linewidth=0.6)
    return figure, axes


def label(text: str, longest: int = 40) -> str:
    """A user's text on one short line. Matplotlib would read dollar signs as mathematics."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(text) > longest:  # names tend to differ at one end or the other
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return text.replace("$", r"\$")
