"""The related libraries' gains as a picture."""

from wellworn.output.style import new_figure

from .measuring import RIVALS
from .report import HORIZONS, Results


def draw(rows, path):
    unseen = {row["family"] for row in rows if row["group"] == "unseen"}
    results = Results(rows)
    families = sorted(results.families, key=lambda family: family not in unseen)
    labels = [family + " (unseen)" * (family in unseen) for family in families]
    figure = new_figure(8, 1.2 + 0.22 * len(families))
    for axes, (column, horizon) in zip(
        figure.subplots(1, 2, sharex=True, sharey=True), HORIZONS.items(), strict=True
    ):
        auto = [results.gain(family, "related", "auto", column) for family in families]
        rivals = [max(results.gain(family, "related", arm, column) for arm in RIVALS) for family in families]
        axes.axvline(1, color="black", linewidth=0.8)
        axes.hlines(labels, rivals, auto, color="#cccccc", zorder=1)
        axes.scatter(rivals, labels, color="#e69f00", marker="s", label="best simple recipe")
        axes.scatter(auto, labels, color="#0072b2", label="auto")
        axes.set(title=f"over {horizon} episodes", xscale="log")
        axes.xaxis.set_major_formatter("{x:g}×")
    axes.invert_yaxis()
    figure.supxlabel("times less regret than scratch, with five related tasks", fontsize="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path)
