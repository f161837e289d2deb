"""What a reader must know before believing the figures."""

from collections.abc import Iterator

from wellworn.comparison.analysis import findings
from wellworn.comparison.analysis.metrics import Analysis

MOST_NAMES, MOST_OF_THE_BUDGET = 4, 0.9


def cautions(analysis: Analysis) -> list[str]:
    return [*_about_tasks(analysis), *_about_runs(analysis), *_about_best(analysis)]


def _about_tasks(analysis: Analysis) -> Iterator[str]:
    plan = analysis.results.plan
    if analysis.nothing_learnt:
        for scratch, why in analysis.nothing_learnt.items():
            arms = " or ".join(x for x in plan.methods if plan.scratch_of(x) == scratch)
            yield f"After the first task, nothing was learnt by {arms}: {why}."
    elif (analysis.measures.success[:, :, 1:] == 0).all():
        yield "No episode after the first task succeeded, so nothing was learnt about how to succeed."
    elif findings.little_learnt(analysis.results, analysis.measures):
        yield (
            "Next to nothing was learnt: no method got a tenth of the way from a random policy "
            "to the best return or rule that you gave."
        )
    for names in findings.alike(analysis.results, analysis.measures)[:MOST_NAMES]:
        *others, last = [*map(repr, names[:MOST_NAMES]), f"{len(names) - MOST_NAMES} more"][: len(names)]
        yield (
            f"The tasks {', '.join(others)} and {last} behave alike, so what helps there is "
            "only more practice. "
            "If they should differ, check that your change reaches env.unwrapped."
        )
    if plan.origin:
        yield plan.origin


def _about_runs(analysis: Analysis) -> Iterator[str]:
    plan = analysis.results.plan
    runs = [x for lifetimes in analysis.results.lifetimes.values() for y in lifetimes for x in y.tasks]
    total = f"of {len(runs)} runs"
    if empty := sum(not run["episodes"] for run in runs):
        yield f"{empty} {total} finished no episode, and count as the worst. Raise the budget."
    if lost := sum(run.get("lost", False) for run in runs):
        yield (
            f"{lost} {total} were cut at the budget before train returned, so they left no "
            "policy to evaluate or "
            "to pass on. In train, stop after `steps` steps, or catch ww.BudgetSpent and return the policy."
        )
    if cut := sum(run.get("cut", False) and not run.get("lost") for run in runs):
        yield f"{cut} {total} tried to go past the budget, and were cut there."
    budget = 0 if plan.episodes else plan.steps or 0
    if short := sum(run["steps"] < MOST_OF_THE_BUDGET * budget for run in runs):
        yield (
            f"{short} {total} stopped well short of the budget. The rest counts as their latest episodes did."
        )


def _about_best(analysis: Analysis) -> Iterator[str]:
    if analysis.results.plan.best or len(analysis.nothing_learnt) == len(set(analysis.scratch)):
        return
    if doubt := findings.doubt_about_best(analysis.results, analysis.measures):
        yield (
            f"The estimate of the best return is doubtful, since {doubt}. The true ratios are "
            "probably nearer "
            "to 1; the verdicts stay the same. If you know the best return, pass best=."
        )
    else:
        yield (
            "The best return is estimated from these runs. If the true one is higher, the ratios are "
            "nearer to 1; the verdicts stay the same."
        )
