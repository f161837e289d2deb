"""A comparison as rows, and as CSV."""

import csv
import io
from collections.abc import Iterator
from math import isnan
from typing import Any

from wellworn.comparison.analysis.metrics import Analysis
from wellworn.errors import unknown

Row = dict[str, Any]


def method_rows(analysis: Analysis) -> Iterator[Row]:
    for method, metrics in analysis.metrics.items():
        row: Row = {"method": method, "verdict": analysis.verdicts.get(method, "reference")}
        for name, (value, low, high) in metrics.items():
            row |= {name: value, f"{name}_low": low, f"{name}_high": high}
        yield row


def run_rows(analysis: Analysis) -> Iterator[Row]:
    results, measures = analysis.results, analysis.measures
    for index, method in enumerate(results.plan.methods):
        for lifetime, seed in enumerate(results.seeds):
            for task, name in enumerate(results.plan.tasks):
                run = index, lifetime, task
                yield {
                    "method": method,
                    "seed": seed,
                    "position": task + 1,
                    "task": name,
                    "steps": int(measures.steps[run]),
                    "best": measures.best[task],
                    "regret": measures.regret[run],
                    "first_return": measures.first[run],
                    "final_return": measures.final[run],
                    "threshold": measures.threshold[task],
                    "steps_to_threshold": int(measures.steps_to_threshold[run]),
                    "reached_threshold": int(measures.reached[run]),
                    "policy_return": measures.policy[run],
                }


def episode_rows(analysis: Analysis) -> Iterator[Row]:
    results = analysis.results
    for method, lifetimes in results.lifetimes.items():
        for seed, lifetime in zip(results.seeds, lifetimes, strict=True):
            for task, table in zip(results.plan.tasks, lifetime.episodes(), strict=True):
                run = {"method": method, "seed": seed, "task": task}
                for episode, (steps, earned, success) in enumerate(table.tolist(), 1):
                    yield run | {
                        "episode": episode,
                        "steps": steps,
                        "return": earned,
                        "success": int(success),
                    }


ROWS = {"methods": method_rows, "runs": run_rows, "episodes": episode_rows}


def as_csv(analysis: Analysis, rows: str) -> str:
    if rows not in ROWS:
        raise unknown("kind of rows", rows, ROWS)
    text = io.StringIO()
    writer = csv.writer(text)
    for number, row in enumerate(ROWS[rows](analysis)):
        if not number:
            writer.writerow(row)
        writer.writerow(map(_cell, row.values()))
    return text.getvalue()


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if isinstance(value, str):
        return (
            f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) or value[:1].isspace() else value
        )
    return "" if isnan(value) else value
