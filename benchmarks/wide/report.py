"""From raw rows to tables of ratios, and to each target beside its measured figure."""

import csv
from collections import defaultdict

import numpy as np
from scipy.stats import gmean

from .kinds import BROKEN, HIDDEN, KINDS, VISIBLE
from .measuring import COLUMNS, RIVALS

HORIZONS = {"regret_h": "H", "regret_20h": "20 H"}
# Less regret than this share of scratch's counts as this share, or one perfect start would carry any mean.
FLOOR = 0.01


def read(paths):
    rows = []
    for path in paths:
        with open(path, newline="") as file:
            rows += csv.DictReader(file)
    return rows


class Results:
    def __init__(self, rows):
        self.families = list(dict.fromkeys(row["family"] for row in rows))
        self.seeds = {row["seed"] for row in rows}
        self._figures = defaultdict(dict)
        for row in rows:
            for column in COLUMNS[COLUMNS.index("h") :]:
                if row.get(column, "") != "":
                    self._figures[row["family"], row["kind"], row["arm"], column][row["seed"]] = float(
                        row[column]
                    )

    def by_seed(self, family, kind, arm, column):
        return self._figures.get((family, kind, arm, column), {})

    def gain(self, family, kind, arm, column):
        """Scratch's mean regret over the arm's, on the seeds that both have."""
        ours, theirs = (self.by_seed(family, kind, x, column) for x in (arm, "scratch"))
        if not (seeds := sorted(ours.keys() & theirs.keys())):
            return None
        # Tasks differ in their units, so each seed counts in its own random policy's regret.
        units = self.by_seed(family, kind, "scratch", "random_regret")
        own, scratch = (sum(regrets[x] / units[x] for x in seeds) for regrets in (ours, theirs))
        return max(scratch, 1e-9) / max(own, FLOOR * scratch, 1e-9)

    def lead(self, family, kind, arm, column):
        """The best rival's regret over the arm's."""
        own, *rivals = (self.gain(family, kind, x, column) for x in (arm, *RIVALS))
        return own / max(filter(None, rivals)) if own and any(rivals) else None

    def finals(self, family, kind, arm):
        return list(self.by_seed(family, kind, arm, "final").values())

    def worst_final(self, family, kind, arm):
        return min(self.finals(family, kind, arm), default=None)

    def median(self, family, kind, arm, column):
        figures = list(self.by_seed(family, kind, arm, column).values())
        return np.median(figures) if figures else None

    def delay(self, family, kind, arm):
        """The arm's median steps until it has a hidden improvement, over scratch's."""
        own, scratch = (self.median(family, kind, x, "found") for x in (arm, "scratch"))
        if not own or not scratch:
            return None
        return np.inf if np.isinf(own) else own / scratch

    def cells(self, figure, kinds, *arguments):
        figures = {
            (family, kind): figure(family, kind, *arguments) for family in self.families for kind in kinds
        }
        return {cell: value for cell, value in figures.items() if value is not None}


def _number(value):
    return "" if value is None else "never" if np.isinf(value) else f"{value:.{(abs(value) < 10) * 2}f}"


def _table(title, rows, left=1):
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.ljust] * left + [str.rjust] * (len(widths) - left)
    lines = (
        "  ".join(pad(x, n) for pad, x, n in zip(pads, row, widths, strict=True)).rstrip() for row in rows
    )
    return "\n".join([title, *lines])


def _grid(title, cells, average=True):
    families, kinds = (list(dict.fromkeys(cell[part] for cell in cells)) for part in (0, 1))
    kinds.sort(key=["none", *KINDS].index)
    rows = [[family, *(_number(cells.get((family, kind))) for kind in kinds)] for family in families]
    if average:
        rows.append(
            ["geometric mean", *(_number(gmean([cells[x] for x in cells if x[1] == kind])) for kind in kinds)]
        )
    return _table(title, [["", *kinds], *rows]) if cells else None


def _alone(results, family):
    """Scratch's final scores. One run stands in the rows of every kind that shares its task."""
    usual = {}
    for kind in KINDS:
        if kind not in HIDDEN:
            usual |= results.by_seed(family, kind, "scratch", "final")
    return [*usual.values(), *(x for kind in HIDDEN for x in results.finals(family, kind, "scratch"))]


def tables(results):
    for column, horizon in HORIZONS.items():
        for arm in "auto", "unmatched":
            cells = results.cells(results.gain, KINDS, arm, column)
            yield _grid(f"Scratch's regret over {arm}'s, at {horizon}", cells)
        for arm in "auto", "unmatched":
            cells = results.cells(results.lead, KINDS, arm, column)
            yield _grid(f"The best rival's regret over {arm}'s, at {horizon}", cells)
    finals = {(x, "none"): min(scores) for x in results.families if (scores := _alone(results, x))}
    finals |= results.cells(results.worst_final, KINDS, "auto")
    yield _grid(
        "The worst final policy of scratch (none) and auto, from random (0) to optimal (1)", finals, False
    )
    columns = ("scratch", "found"), ("auto", "found"), ("auto", "watched")
    rows = [
        [*cell, *(_number(results.median(*cell, *column)) for column in columns)]
        for cell in results.cells(results.delay, HIDDEN, "auto")
    ]
    if rows:
        header = ["", "", "scratch", "auto", "watched for"]
        yield _table("Median steps until a hidden improvement is in use", [header, *rows], 2)


def targets(results):
    """(case, target, measured, whether it is met), for each target that the rows bear on."""

    def least(case, cells, bound):
        if cells:
            cell = min(cells, key=cells.get)
            misses = sum(x < bound for x in cells.values())
            measured = f"{_number(cells[cell])} ({' '.join(cell)}); {misses} of {len(cells)} under"
            yield case, f"each >= {bound}", measured, not misses

    def middle(case, cells, bound, name="geometric mean", average=gmean):
        if cells:
            value = average(list(cells.values()))
            yield case, f"{name} >= {bound}", _number(value), value >= bound

    def gains(kinds, column="regret_h"):
        return results.cells(results.gain, kinds, "auto", column)

    explored = [x for x in results.families if x in ("riverswim", "corridor")]
    for case, families, share in (
        ("final policy", results.families, 0.98),
        ("RiverSwim, far goal", explored, 1),
    ):
        scores = [score for x in families for score in _alone(results, x)]
        scores += [score for x in families for kind in KINDS for score in results.finals(x, kind, "auto")]
        if scores:
            good = np.mean(np.array(scores) >= 0.95)
            yield case, f"within 5% in {share:.0%}", f"{good:.1%} of {len(scores)} runs", good >= share
    related, permuted = gains(["related"]), gains(["permuted"])
    yield from least("related, at H", related, 3)
    yield from middle("related, at H", related, 10)
    rooms = {cell: x for cell, x in related.items() if cell[0] == "rooms-goal"}
    rooms |= {cell: x for cell, x in permuted.items() if cell[0].startswith("rooms")}
    yield from least("Rooms: moved goal, permuted", rooms, 5)
    leads = results.cells(results.lead, ["related"], "auto", "regret_h")
    yield from least("related, against the best rival", leads, 0.9)
    yield from middle("related, against the best rival", leads, 2)
    yield from least("related, at 20 H", gains(["related"], "regret_20h"), 1)
    yield from middle("related, at 20 H", gains(["related"], "regret_20h"), 2)
    for kind in "rule", "log":
        yield from least(f"a good {kind}, at H", gains([kind]), 5)
        yield from middle(f"a good {kind}, at H", gains([kind]), 5)
    for case, kinds in ("visible changes", VISIBLE), ("broken libraries", BROKEN):
        for column, horizon in HORIZONS.items():
            yield from middle(f"{case}, at {horizon}", gains(kinds, column), 0.9, "median", np.median)
            yield from least(f"{case}, at {horizon}", gains(kinds, column), 0.6)
    if delays := results.cells(results.delay, HIDDEN, "auto"):
        cell, late = max(delays, key=delays.get), sum(x > 30 for x in delays.values())
        measured = f"{_number(delays[cell])} ({' '.join(cell)}); {late} of {len(delays)} over"
        yield "hidden improvements", "each <= 30 x scratch's steps", measured, not late
    for arm in "scratch", "auto":
        if speed := results.median("dense", "related", arm, "steps_per_second"):
            yield f"speed of {arm} on dense", ">= 50,000 steps a second", f"{speed:,.0f}", speed >= 50_000


def report(rows):
    parts = []
    for title, unseen in ("Unseen families", True), ("Development families", False):
        results = Results([row for row in rows if (row["group"] == "unseen") == unseen])
        if results.families:
            verdicts = [[*row, "met" if met else "MISSED"] for *row, met in targets(results)]
            parts.append(f"# {title}, {len(results.seeds)} seeds. Gains stop at {1 / FLOOR:.0f}.")
            parts += filter(None, tables(results))
            parts.append(_table("Targets", [["case", "target", "measured", ""], *verdicts], 4))
    return "\n\n".join(parts)
