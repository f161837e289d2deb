"""The figures and the verdict of each method. The first task has nothing to reuse, so it is left out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wellworn.arrays import Floats
from wellworn.comparison.analysis import intervals
from wellworn.comparison.analysis.measures import Measures, measure
from wellworn.comparison.results import Results
from wellworn.core.estimates import Estimate

FEW_FAILURES = 0.05
UNDEFINED = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Analysis:
    results: Results

    @cached_property
    def measures(self) -> Measures:
        return measure(self.results)

    @cached_property
    def metrics(self) -> dict[str, dict[str, Estimate]]:
        return {name: _metrics(self.measures, index) for index, name in enumerate(self.results.plan.methods)}

    @cached_property
    def verdicts(self) -> dict[str, str]:
        scratch, *others = self.measures.regret[:, :, 1:].mean(axis=2)
        methods = self.results.plan.methods[1:]
        return {name: intervals.verdict(x, scratch) for name, x in zip(methods, others, strict=True)}

    def source_shares(self, method: str) -> Floats:
        """(tasks, sources): each earlier task's share in what a task reused, averaged over lifetimes."""
        columns = {name: column for column, name in enumerate(self.results.plan.tasks)}
        shares = np.zeros((len(columns), len(columns)))
        for lifetime in self.results.lifetimes[method]:
            for row, task in enumerate(lifetime.tasks):
                for name in task["sources"].keys() & columns.keys():
                    shares[row, columns[name]] += task["sources"][name]
        return shares / len(self.results.seeds)


def forward_transfer(missed: Floats, scratch_missed: Floats, least: float = 0.0) -> Estimate:
    """The mean over tasks of (AUC - scratch's AUC) / (1 - scratch's AUC) (Wołczyk and others, 2021).

    The arguments are (lifetimes, tasks) of 1 - AUC, in any unit. The formula would blow up on a task
    where scratch missed no more than `least`, so those are skipped.
    """
    room = scratch_missed.mean(axis=0) > least + 1e-12 * np.abs(scratch_missed).max()
    if not room.any() or np.isnan(missed).any():
        return UNDEFINED
    with np.errstate(divide="ignore", invalid="ignore"):
        return intervals.of_means(
            lambda x, y: (1 - x / y).mean(axis=-1), missed[:, room], scratch_missed[:, room]
        )


def _clipped(estimate: Estimate, low: float, high: float) -> Estimate:
    return Estimate(*np.clip(estimate, low, high))


def _metrics(measures: Measures, method: int) -> dict[str, Estimate]:
    def later(values: Floats, index: int = method) -> Floats:
        return np.asarray(values[index, :, 1:].mean(axis=1))

    def gain(values: Floats) -> Floats:
        return later(values) - later(values, 0)

    regret, failure, needed = measures.regret, 1 - measures.success, measures.steps_to_threshold
    own = {
        "regret": intervals.mean(later(regret)),
        "regret_iqm": intervals.interquartile_mean(regret[method, :, 1:]),
        "final_return": intervals.mean(later(measures.final)),
        "steps_to_threshold": _clipped(intervals.mean(later(needed)), 0, np.inf),
        "reached_threshold": _clipped(intervals.mean(later(measures.reached)), 0, 1),
    }
    against_scratch = {
        "regret_ratio": intervals.ratio(later(regret, 0), later(regret)),
        "jumpstart": intervals.mean(gain(measures.first)),
        "final_gain": intervals.mean(gain(measures.final)),
        "forward_transfer": forward_transfer(regret[method, :, 1:], regret[0, :, 1:]),
        "forward_transfer_success": forward_transfer(failure[method, :, 1:], failure[0, :, 1:], FEW_FAILURES),
        "repaid_after": intervals.ratio(measures.steps[method, :, 0], -gain(needed)),
    }
    estimates = own | (against_scratch if method else dict.fromkeys(against_scratch, UNDEFINED))
    return {name: Estimate(*map(float, estimate)) for name, estimate in estimates.items()}
