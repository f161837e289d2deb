"""What every figure shares."""

from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> Figure:
    """A figure (sizes in inches) that needs no screen and leaves pyplot's global state alone."""
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def label(text: str, longest: int = 40) -> str:
    """A user's text on one short line. Matplotlib would read dollar signs as mathematics."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if len(text) > longest:  # names tend to differ at one end or the other
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return text.replace("$", r"\$")
