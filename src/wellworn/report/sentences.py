"""Each verdict in words, and the whole comparison as text for a terminal."""

from math import inf, isnan

from wellworn.comparison.analysis.intervals import FEWEST_SEEDS
from wellworn.comparison.analysis.metrics import Analysis
from wellworn.comparison.analysis.verdicts import sign
from wellworn.core.estimates import Estimate
from wellworn.output.terminal import printable
from wellworn.report.cautions import cautions
from wellworn.report.wording import METRICS, cell, number, scope, shown_metrics


def headlines(analysis: Analysis) -> list[tuple[str, str, str]]:
    """Each method's verdict, the sentence that gives it, and what else matters. Least regret comes first."""
    methods = sorted(analysis.verdicts, key=lambda method: analysis.metrics[method]["regret"].value)
    found = [(analysis.verdicts[method], *_sentences(analysis, method)) for method in methods]
    return found or [("inconclusive", "Only scratch was run, so there is no verdict.", "")]


def _sentences(analysis: Analysis, method: str) -> tuple[str, str]:
    (verdict, basis, needed), seeds = analysis.judgements[method], len(analysis.results.seeds)
    own, scratch = analysis.metrics[method], analysis.metrics[analysis.results.plan.scratch_of(method)]

    def against(name: str) -> str:
        return f"{number(own[name].value)} against {number(scratch[name].value)} from scratch"

    opening = f"{method} {'is ' * (verdict in ('mixed', 'inconclusive'))}{verdict}"
    if basis == "nothing":
        return f"{opening}: nothing was learnt.", "Raise the budget, or make the reward easier to find."
    if seeds < FEWEST_SEEDS:
        return f"{opening}: a verdict needs {FEWEST_SEEDS} seeds or more, not {seeds}.", ""
    regret, policy = (
        f"its regret was {against('regret')}",
        f"its final policies earned {against('policy_return')}",
    )
    more = [] if isnan(own["policy_gain"].value) else [policy]
    if basis == "steps":
        text, more = f"for the same return, an episode took {against('episode_steps')}", []
        text = text.replace(" against", " steps against")
    elif verdict == "mixed":
        better = own["regret"].value < scratch["regret"].value
        text = "it earned more while learning, but ended with worse policies"
        text, more = (
            text if better else "it earned less while learning, but ended with better policies",
            [regret, policy],
        )
    elif basis == "policy":
        text, more = policy, [f"{regret}, which is no clear difference"]
    elif verdict == "inconclusive":
        text, more = f"{seeds} seeds cannot tell it from scratch", [regret, *more]
    else:
        text = _times(own["regret_ratio"]) or regret
    if verdict != "hurt" and isnan(own["policy_gain"].value) and own["final_gain"].high < 0:
        more.append(f"it ended {number(-own['final_gain'].value)} below scratch's return")
    if verdict == "inconclusive":
        index, lengths = (
            analysis.results.plan.methods.index(method),
            analysis.measures.episode_steps[:, :, 1:],
        )
        if basis != "steps" and sign((lengths[index] - lengths[analysis.scratch[index]]).mean(axis=1)):
            more.append(f"the steps in an episode were {against('episode_steps')}")
        more.append(
            f"about {needed:,} seeds would probably settle it, if the difference is as it looks"
            if needed
            else "the difference looks too small for any practical number of seeds to settle it"
        )
    return f"{opening}: {text}.", " ".join(f"{x[0].upper()}{x[1:]}." for x in more)


def _times(ratio: Estimate) -> str | None:
    """None where a ratio would not bear the verdict out, as when a regret is near 0."""
    if not 0 < ratio.value < inf or ratio.low <= 1 <= ratio.high:
        return None
    factors = (
        ratio if ratio.value >= 1 else [1 / x if x else inf for x in (ratio.value, ratio.high, ratio.low)]
    )
    value, low, high = (number(x, "x") for x in factors)
    interval = f"at least {low}" if factors[2] == inf else f"{low} to {high}"
    return f"{value} {'less' if ratio.value >= 1 else 'more'} regret than scratch (95% interval: {interval})"


def summary(analysis: Analysis) -> str:
    rows = [["", *map(printable, analysis.metrics)]]
    for name in shown_metrics(analysis):
        cells = [cell(name, metrics) for metrics in analysis.metrics.values()]
        rows.append([METRICS[name].label, *(f"{x} ({y})" if y else x for x, y in cells)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    heading = f"{analysis.results.plan.title}: {scope(analysis)}. Figures are for the tasks after the first."
    verdicts = [line for _, text, more in headlines(analysis) for line in (text, f"  {more}") if line.strip()]
    references = "; ".join(f"{name} {number(x[1:].mean())}" for name, x in analysis.references.items())
    table += [f"For reference: {references}."] if references else []
    return "\n".join(map(printable, [*verdicts, "", heading, *table, *cautions(analysis)]))
