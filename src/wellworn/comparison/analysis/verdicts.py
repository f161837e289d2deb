"""One word for a method, from its regret and its final policies. Arrays are (lifetimes, tasks) of gains."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from wellworn.arrays import Floats
from wellworn.comparison.analysis import intervals
from wellworn.comparison.analysis.measures import Measures

# Regret uses up the 5% of false verdicts, so the policies may add only a little on their own.
POLICY_ALONE, SIGN_TEST = 0.005, 0.01
NEGLIGIBLE = 0.01  # of the difference in regret
POWER, MOST_SEEDS = 0.8, 1000
WORDS = {1: "helped", 0: "inconclusive", -1: "hurt"}


class Judgement(NamedTuple):
    verdict: str
    basis: str  # "regret", "policy", "steps", or "nothing" if nothing was learnt
    seeds_needed: int | None = None  # for an inconclusive one, unless no sensible number would do


def judge(measures: Measures, method: int, format: int) -> Judgement:
    """The first arm is the scratch one."""

    def later(values: Floats) -> tuple[Floats, Floats]:
        return values[method, :, 1:], values[0, :, 1:]

    regrets, (policy, scratch_policy) = later(measures.regret), later(measures.policy)
    if format > 1 and only_speed_differs(measures):
        return _by_cost("steps", *later(measures.episode_steps))
    gain = policy - scratch_policy
    gain = np.where(np.abs(gain) <= 1e-9 * np.abs(scratch_policy), 0.0, gain)
    return weigh(*regrets, gain)


def only_speed_differs(measures: Measures) -> bool:
    """Whether every episode won the same prize, as when only the goal pays and every episode gets there."""
    same = (measures.lowest == measures.highest)[1:].all() and np.ptp(
        measures.episode_steps[:, :, 1:], (0, 1)
    ).any()
    won = (measures.lowest[1:] > 0).all() or (measures.success[:, :, 1:] > 1 - 1e-9).all()
    return bool(same and won and not np.isnan(measures.episode_steps[:, :, 1:]).any())


def weigh(regret: Floats, scratch_regret: Floats, policy_gain: Floats) -> Judgement:
    by_regret, saved = _by_cost("regret", regret, scratch_regret), (scratch_regret - regret).mean()
    if np.isnan(policy_gain).any() or len(regret) < intervals.FEWEST_SEEDS:
        return by_regret
    if by_regret.verdict == "inconclusive":
        alone = sign(policy_gain.mean(axis=1), POLICY_ALONE)
        return Judgement(WORDS[alone], "policy") if alone else by_regret
    against = -np.sign(saved) * policy_gain
    if against.mean() > NEGLIGIBLE * abs(saved) and _clearly_positive(against):
        return Judgement("mixed", "policy")
    return by_regret


def _by_cost(basis: str, cost: Floats, scratch_cost: Floats) -> Judgement:
    own, scratch = cost.mean(axis=1), scratch_cost.mean(axis=1)
    verdict = intervals.verdict(own, scratch)
    return Judgement(verdict, basis, seeds_needed(scratch - own) if verdict == "inconclusive" else None)


def sign(values: Floats, chance: float = 0.05) -> int:
    """Of the mean, or 0 if a two-sided t test cannot tell it from 0."""
    if len(values) < intervals.FEWEST_SEEDS:
        return 0
    margin = stats.t.isf(chance / 2, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return int(np.sign(values.mean())) if abs(values.mean()) > margin else 0


def _clearly_positive(gains: Floats) -> bool:
    """A few seeds with a few disasters defeat the t test, though nearly every run points one way.

    Runs of one lifetime are not independent, so counting them may only take a verdict away, never give one.
    """
    lifetimes = gains.mean(axis=1)
    by_runs = stats.binom.sf((gains > 0).sum() - 1, (gains != 0).sum(), 0.5) < SIGN_TEST
    return sign(lifetimes) > 0 or bool(by_runs and (lifetimes > 0).all())


def seeds_needed(gains: Floats) -> int | None:
    """How many lifetimes in all would give a verdict four times in five, if the gain is as it looks."""
    if len(gains) < intervals.FEWEST_SEEDS or not gains.std() > 0:
        return None
    counts = np.arange(len(gains) + 1, max(MOST_SEEDS, 2 * len(gains)) + 1)
    errors = stats.t.ppf(0.975, counts - 1) + stats.t.ppf(POWER, counts - 1)
    enough = counts[errors * gains.std(ddof=1) < abs(gains.mean()) * np.sqrt(counts)]
    return int(enough[0]) if len(enough) else None
