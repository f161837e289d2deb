"""A comparison in words and readable numbers, for the terminal and the page alike."""

from math import isfinite, isinf, isnan
from typing import NamedTuple

from wellworn.comparison.analysis.intervals import FEWEST_SEEDS
from wellworn.comparison.analysis.metrics import Analysis
from wellworn.core.estimates import Estimate
from wellworn.output.terminal import printable


class Metric(NamedTuple):
    label: str
    meaning: str
    unit: str = ""


METRICS = {
    "regret": Metric("Regret", "Return lost in an episode against the best, on average. Lower is better."),
    "regret_ratio": Metric("Times less regret", "Scratch's regret divided by the method's.", "x"),
    "regret_iqm": Metric("Regret, interquartile mean", "The mean over the middle half of the runs."),
    "jumpstart": Metric("Jumpstart", "Return above scratch in the first twentieth of the budget."),
    "final_return": Metric("Final return", "In the last tenth of the budget."),
    "final_gain": Metric("Final return above scratch", "The same, less scratch's."),
    "steps_to_threshold": Metric(
        "Steps to the threshold", "A run that never got there counts with all its steps."
    ),
    "reached_threshold": Metric("Runs that reached it", "The rest are censored.", "%"),
    "forward_transfer": Metric(
        "Forward transfer", "The share of the area between scratch's curve and the best that was gained."
    ),
    "forward_transfer_success": Metric("Forward transfer in success", "The same, for the success rate."),
    "repaid_after": Metric(
        "Tasks until repaid", "The first task's steps, over the steps to the threshold saved on a later one."
    ),
}


def number(value: float, unit: str = "") -> str:
    if not isfinite(value):
        return "-" if isnan(value) else "inf" if value > 0 else "-inf"
    if unit == "%":
        return f"{value:.0%}"
    return (f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value + 0.0:.3g}") + unit


def cell(name: str, estimate: Estimate) -> tuple[str, str]:
    """The value, and its interval if it has one."""
    if name == "repaid_after" and isinf(estimate.value):
        return "never", ""
    value, low, high = (number(x, METRICS[name].unit) for x in estimate)
    return value, "" if isnan(estimate.low) or low == high else f"{low} to {high}"


def shown_metrics(analysis: Analysis) -> list[str]:
    return [name for name in METRICS if any(not isnan(x[name].value) for x in analysis.metrics.values())]


def sentence(analysis: Analysis, method: str) -> str:
    verdict, metrics = analysis.verdicts[method], analysis.metrics[method]
    ratio, seeds = metrics["regret_ratio"], len(analysis.results.seeds)
    if seeds < FEWEST_SEEDS:
        return f"{method} is inconclusive: a verdict needs {FEWEST_SEEDS} seeds or more, not {seeds}."
    opening = f"{method} is inconclusive" if verdict == "inconclusive" else f"{method} {verdict}"
    if not 0 < ratio.value < float("inf") or (ratio.low == ratio.high == 1):
        own, scratch = metrics["regret"].value, analysis.metrics["scratch"]["regret"].value
        text = f"{opening}: its regret was {number(own)} against {number(scratch)} from scratch."
    else:
        direction = "less" if ratio.value >= 1 else "more"
        factors = (
            ratio
            if ratio.value >= 1
            else [1 / x if x else float("inf") for x in (ratio.value, ratio.high, ratio.low)]
        )
        value, low, high = (number(x, "x") for x in factors)
        interval = f"at least {low}" if high == "inf" else f"{low} to {high}"
        text = f"{opening}: {value} {direction} regret than scratch (95% interval: {interval})."
    if verdict != "hurt" and metrics["final_gain"].high < 0:
        text += f" It ended {number(-metrics['final_gain'].value)} below scratch's return."
    return text


def sentences(analysis: Analysis) -> list[tuple[str, str]]:
    """Each method's verdict and sentence, least regret first."""
    methods = sorted(analysis.verdicts, key=lambda method: analysis.metrics[method]["regret"].value)
    found = [(analysis.verdicts[method], sentence(analysis, method)) for method in methods]
    return found or [("inconclusive", "Only scratch was run, so there is no verdict.")]


def scope(analysis: Analysis) -> str:
    plan, done = analysis.results.plan, len(analysis.results.seeds)
    limits = {"episodes": plan.episodes, "steps": plan.steps}
    budget = " or ".join(f"{amount:,} {unit}" for unit, amount in limits.items() if amount)
    seeds = f"{done} paired seed{'s' * (done > 1)}"
    unfinished = f" of {len(plan.seeds)} planned" if done < len(plan.seeds) else ""
    return f"{len(plan.tasks)} tasks of {budget} each, {seeds}{unfinished}"


def cautions(analysis: Analysis) -> list[str]:
    runs = [x for lifetimes in analysis.results.lifetimes.values() for y in lifetimes for x in y.tasks]
    found = []
    if empty := sum(not run["episodes"] for run in runs):
        found.append(
            f"{empty} of {len(runs)} runs finished no episode, and count as the worst. Raise the budget."
        )
    if analysis.results.plan.best is None:
        found.append(
            "The best return is estimated from these runs. If the true one is higher, the ratios are "
            "nearer to 1; the verdicts stay the same."
        )
    return found


def summary(analysis: Analysis) -> str:
    rows = [["", *analysis.metrics]]
    for name in shown_metrics(analysis):
        cells = [cell(name, metrics[name]) for metrics in analysis.metrics.values()]
        rows.append([METRICS[name].label, *(f"{x} ({y})" if y else x for x, y in cells)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    heading = f"{analysis.results.plan.title}: {scope(analysis)}. Figures are for the tasks after the first."
    lines = [*(text for _, text in sentences(analysis)), "", heading, *table, *cautions(analysis)]
    return "\n".join(map(printable, lines))
