"""A comparison's figures as labels and readable numbers, for the terminal and the page alike."""

from math import isfinite, isinf, isnan
from typing import NamedTuple

from wellworn.comparison.analysis.metrics import Analysis
from wellworn.core.estimates import Estimate


class Metric(NamedTuple):
    label: str
    meaning: str
    unit: str = ""


METRICS = {
    "regret": Metric("Regret", "Return lost in an episode against the best, on average. Lower is better."),
    "regret_ratio": Metric("Times less regret", "Scratch's regret divided by the method's.", "x"),
    "policy_return": Metric("Final policy", "Its return on fresh episodes, with learning switched off."),
    "policy_gain": Metric("Final policy above scratch's", "The same, less scratch's."),
    "regret_iqm": Metric("Regret, interquartile mean", "The mean over the middle half of the runs."),
    "jumpstart": Metric("Jumpstart", "Return above scratch in the first twentieth of the budget."),
    "final_return": Metric("Final return", "While still learning, in the last tenth of the budget."),
    "final_gain": Metric("Final return above scratch", "The same, less scratch's."),
    "episode_steps": Metric("Steps in an episode", "While learning, on average."),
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
_AFTER_THRESHOLD = ("steps_to_threshold", "repaid_after")


def number(value: float, unit: str = "") -> str:
    if not isfinite(value):
        return "-" if isnan(value) else "inf" if value > 0 else "-inf"
    if unit == "%":
        return f"{value:.0%}"
    return (f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value + 0.0:.3g}") + unit


def cell(name: str, metrics: dict[str, Estimate]) -> tuple[str, str]:
    """The value, and its interval if it has one."""
    estimate, unreached = metrics[name], metrics["reached_threshold"].value == 0
    if name == "repaid_after" and isnan(estimate.value):
        return "-", ""
    if (name == "repaid_after" and isinf(estimate.value)) or (unreached and name in _AFTER_THRESHOLD):
        return "never", ""
    value, low, high = (number(x, METRICS[name].unit) for x in estimate)
    return value, "" if isnan(estimate.low) or low == high else f"{low} to {high}"


def shown_metrics(analysis: Analysis) -> list[str]:
    return [name for name in METRICS if any(not isnan(x[name].value) for x in analysis.metrics.values())]


def scope(analysis: Analysis) -> str:
    plan, done = analysis.results.plan, len(analysis.results.seeds)
    limits = {"episodes": plan.episodes, "steps": plan.steps}
    budget = " or ".join(f"{amount:,} {unit}" for unit, amount in limits.items() if amount)
    seeds = f"{done} paired seed{'s' * (done > 1)}"
    unfinished = f" of {len(plan.seeds)} planned" if done < len(plan.seeds) else ""
    return f"{len(plan.tasks)} tasks of {budget} each, {seeds}{unfinished}"
