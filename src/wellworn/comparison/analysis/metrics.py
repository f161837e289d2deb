"""The figures and the verdict of each method. The first task has nothing to reuse, so it is left out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wellworn.arrays import Floats
from wellworn.comparison.analysis import findings, intervals
from wellworn.comparison.analysis.measures import Measures, measure
from wellworn.comparison.analysis.verdicts import Judgement, judge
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
    def scratch(self) -> list[int]:
        """For each method, the position of the arm that it is set against. A scratch arm has its own."""
        plan = self.results.plan
        return [plan.methods.index(plan.scratch_of(name)) for name in plan.methods]

    @cached_property
    def metrics(self) -> dict[str, dict[str, Estimate]]:
        plan = self.results.plan
        return {
            x: _metrics(self.measures, i, self.scratch[i], plan.format) for i, x in enumerate(plan.methods)
        }

    @cached_property
    def _learners(self) -> dict[str, tuple[Results, Measures]]:
        """Each scratch arm, with those that are set against it and no others."""
        plan, found = self.results.plan, {}
        for scratch in dict.fromkeys(map(plan.scratch_of, plan.methods)):
            arms = {x: self.results.lifetimes[x] for x in plan.methods if plan.scratch_of(x) == scratch}
            part = Results(replace(plan, methods=list(arms)), self.results.seeds, arms)
            found[scratch] = part, self.measures if len(arms) == len(plan.methods) else measure(part)
        return found

    @cached_property
    def nothing_learnt(self) -> dict[str, str]:
        """For the scratch arm of each learner that learnt nothing, how that shows."""
        return {name: why for name, part in self._learners.items() if (why := findings.nothing_learnt(*part))}

    @cached_property
    def judgements(self) -> dict[str, Judgement]:
        format, found = self.results.plan.format, {}
        for scratch, (part, measures) in self._learners.items():
            for index, name in enumerate(part.plan.methods[1:], 1):
                found[name] = judge(measures, index, format)
                if format > 1 and scratch in self.nothing_learnt and found[name].verdict != "hurt":
                    found[name] = Judgement("inconclusive", "nothing")
        return found

    @cached_property
    def verdicts(self) -> dict[str, str]:
        return {name: judgement.verdict for name, judgement in self.judgements.items()}

    @cached_property
    def references(self) -> dict[str, Floats]:
        """The mean return on each task of a random policy, and of each of the user's rules."""
        plan = self.results.plan
        earned = {"random policy": [task.returns for task in plan.chance]} if plan.chance else {}
        return {name: np.array([np.mean(x) for x in tasks]) for name, tasks in (earned | plan.rules).items()}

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


def _metrics(measures: Measures, method: int, scratch: int, format: int) -> dict[str, Estimate]:
    def later(values: Floats, index: int = method) -> Floats:
        return np.asarray(values[index, :, 1:].mean(axis=1))

    def gain(values: Floats) -> Floats:
        return later(values) - later(values, scratch)

    regret, failure, needed = measures.regret, 1 - measures.success, measures.steps_to_threshold
    ratio, saved = intervals.ratio, -gain(needed)
    if format > 1:
        # A run that fails in short episodes takes few steps in all, which is no saving.
        counted = np.where(
            measures.reached[method], needed[method], np.maximum(needed[method], needed[scratch])
        )
        ratio, saved = intervals.connected_ratio, (needed[scratch] - counted)[:, 1:].mean(axis=1)
    own = {
        "regret": intervals.mean(later(regret)),
        "regret_iqm": intervals.interquartile_mean(regret[method, :, 1:]),
        "final_return": intervals.mean(later(measures.final)),
        "steps_to_threshold": _clipped(intervals.mean(later(needed)), 0, np.inf),
        "reached_threshold": _clipped(intervals.mean(later(measures.reached)), 0, 1),
        "policy_return": intervals.mean(later(measures.policy)),
        "episode_steps": _clipped(intervals.mean(later(measures.episode_steps)), 0, np.inf),
    }
    against_scratch = {
        "regret_ratio": ratio(later(regret, scratch), later(regret)),
        "jumpstart": intervals.mean(gain(measures.first)),
        "final_gain": intervals.mean(gain(measures.final)),
        "forward_transfer": forward_transfer(regret[method, :, 1:], regret[scratch, :, 1:]),
        "forward_transfer_success": forward_transfer(
            failure[method, :, 1:], failure[scratch, :, 1:], FEW_FAILURES
        ),
        "repaid_after": intervals.ratio(measures.steps[method, :, 0], saved),
        "policy_gain": intervals.mean(gain(measures.policy)),
    }
    estimates = own | (against_scratch if method != scratch else dict.fromkeys(against_scratch, UNDEFINED))
    return {name: Estimate(*map(float, estimate)) for name, estimate in estimates.items()}
