"""A comparison as one HTML page with nothing outside it, and as a shorter view for notebooks."""

import io
from base64 import b64encode
from collections import Counter
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from wellworn.comparison.analysis.metrics import Analysis
from wellworn.comparison.lifetime import Lifetime
from wellworn.core.events import Kind
from wellworn.report import charts, sentences, wording
from wellworn.report.cautions import cautions
from wellworn.transfer import METHODS

MAX_TASK_CHARTS, MAX_SOURCE_TASKS, MAX_NOTES, MAX_SKILL_CHARTS = 12, 30, 8, 8


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("wellworn.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = wording.number
    environment.globals |= {"cell": wording.cell, "METRICS": wording.METRICS}
    return environment


def _picture(figure: Figure) -> str:
    """As an image's address, where an SVG can run no script."""
    buffer = io.BytesIO()
    with rc_context({"svg.hashsalt": "wellworn"}):
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return f"data:image/svg+xml;base64,{b64encode(buffer.getvalue()).decode()}"


def _overview(analysis: Analysis) -> dict[str, Any]:
    plan, measures = analysis.results.plan, analysis.measures
    evaluated = not np.isnan(measures.policy).all()
    return {
        "plan": plan,
        "sentences": sentences.headlines(analysis),
        "scope": wording.scope(analysis),
        "cautions": cautions(analysis),
        "metrics": analysis.metrics,
        "shown": wording.shown_metrics(analysis),
        "colours": {name: colour for name, (colour, _) in charts.styles(analysis).items()},
        "references": {name: earned[1:].mean() for name, earned in analysis.references.items()},
        "policies": evaluated and _picture(charts.policy_figure(analysis)),
        "policy_gain": evaluated
        and _picture(charts.gain_figure(analysis, measures.policy, "return above scratch's")),
        "curves": _picture(charts.curves_figure(analysis, range(1, len(plan.tasks)))),
        "gain": _picture(charts.gain_figure(analysis, -measures.regret, "regret saved in an episode")),
    }


def notebook_view(analysis: Analysis) -> str:
    return _templates().get_template("notebook.html").render(_overview(analysis))


def whole_page(analysis: Analysis) -> str:
    results = analysis.results
    count = len(results.plan.tasks)
    drawn = np.unique(np.linspace(0, count - 1, min(count, MAX_TASK_CHARTS)).round().astype(int)).tolist()
    methods = sorted(analysis.verdicts, key=lambda method: analysis.metrics[method]["regret"].value)
    shares = {method: analysis.source_shares(method) for method in methods}
    keeper = next((x for x in methods if "library" in results.lifetimes[x][0].about), None)
    library = results.lifetimes[keeper or results.plan.methods[0]][0]
    template = _templates().get_template("page.html")
    return template.render(
        _overview(analysis),
        results=results,
        task_references=analysis.references,
        measures=analysis.measures,
        task_curves={task: _picture(charts.curves_figure(analysis, [task], small=True)) for task in drawn},
        shares={method: table for method, table in shares.items() if table.any()},
        source_tasks=range(min(count, MAX_SOURCE_TASKS)),
        keeper=keeper,
        skills=library.skills()[0],
        skill_pictures=[_picture(figure) for figure in charts.library_figures(library, MAX_SKILL_CHARTS)],
        skill_notes={x: _skill_notes(results.plan.tasks, results.lifetimes[x][0]) for x in methods},
        notes={method: _commonest_notes(lifetimes) for method, lifetimes in results.lifetimes.items()},
        learners=sorted({task["learner"] for x in results.lifetimes.values() for task in x[0].tasks}),
        has_library=not results.plan.origin
        and any(x not in results.plan.against or x in METHODS for x in methods),
    )


def _skill_notes(names: list[str], lifetime: Lifetime) -> list[tuple[str, str]]:
    """Which skills each task used, and where."""
    return [
        (name, note)
        for name, task in zip(names[:MAX_SOURCE_TASKS], lifetime.tasks, strict=False)
        for kind, note in zip(task.get("kinds") or (), task["notes"], strict=False)
        if kind == Kind.SKILLS
    ]


def _commonest_notes(lifetimes: list[Lifetime]) -> list[tuple[str, int]]:
    """An example of each kind of note, and how many runs made one. A note of no kind is its own."""
    examples: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for task in (task for lifetime in lifetimes for task in lifetime.tasks):
        kinds = task.get("kinds") or [Kind.OTHER] * len(task["notes"])
        notes = {
            note if kind == Kind.OTHER else kind: note
            for kind, note in zip(kinds, task["notes"], strict=True)
        }
        counts.update(notes.keys())
        examples = notes | examples
    return [(examples[kind], count) for kind, count in counts.most_common(MAX_NOTES)]
