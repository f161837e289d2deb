"""What would make the figures mislead: no learning, a doubtful best return, or tasks that are all one."""

import numpy as np

from wellworn.comparison.analysis.intervals import FEWEST_SEEDS
from wellworn.comparison.analysis.measures import Measures
from wellworn.comparison.analysis.verdicts import only_speed_differs, sign
from wellworn.comparison.results import Results

LITTLE = 0.1  # of the way from random play to a return that is known to be possible
NEARLY_ALL = 0.9


def nothing_learnt(results: Results, measures: Measures) -> str | None:
    """Why no arm can be said to have learnt the tasks after the first, or None."""
    plan, success = results.plan, measures.success[:, :, 1:]
    if only_speed_differs(measures) or np.isnan(measures.episode_steps[:, :, 1:]).all():
        return None
    # Each lifetime's level: its late curve, or its final policy for an arm whose policies are better.
    final, policy = (x[:, :, 1:].mean(axis=2) for x in (measures.final, measures.policy))
    levels = np.where((policy.mean(axis=1) > final.mean(axis=1))[:, None], policy, final)
    level = levels[levels.mean(axis=1).argmax()]
    if (measures.lowest == measures.highest)[1:].all():
        flat = measures.highest[1:].mean()
        if level.mean() <= flat + 1e-9 * abs(flat):
            return "every episode of a task earned the same return"
    if not plan.chance:
        return None
    if not (success > 0).any() and _hurry_to_a_penalty(results):
        return "the final policies only end their episodes early, on a penalty"
    chance = np.mean([np.mean(task.returns) for task in plan.chance[1:]])
    if len(level) < FEWEST_SEEDS or any(sign(x - measures.first[0, :, 1:].mean(axis=1)) > 0 for x in levels):
        return None
    error = np.sqrt(sum(np.var(x.returns) / len(x.returns) for x in plan.chance[1:])) / len(plan.chance[1:])
    if level.mean() - chance <= 2 * np.hypot(error, level.std() / np.sqrt(len(level))):
        return "no method ended clearly above a random policy"
    return None


def little_learnt(results: Results, measures: Measures) -> bool:
    """Against the user's `best` or rules, which may be out of reach, and so change no verdict."""
    plan = results.plan
    possible = [np.mean([np.mean(x) for x in rule[1:]]) for rule in plan.rules.values()]
    possible += [np.mean(plan.best[1:])] if plan.best else []
    if not (possible and plan.chance) or (measures.success[:, :, 1:] > 0).any():
        return False
    chance = np.mean([np.mean(task.returns) for task in plan.chance[1:]])
    level = np.nanmax([x[:, :, 1:].mean(axis=(1, 2)) for x in (measures.final, measures.policy)])
    return bool(level - chance < LITTLE * (max(possible) - chance))


def _hurry_to_a_penalty(results: Results) -> bool:
    """Where steps cost and no goal is found, jumping into a pit raises the return, as learning would."""
    for lifetimes in results.lifetimes.values():
        fell, steps, random_steps = [], 0.0, 0.0
        for lifetime in lifetimes:
            for task, chance in list(zip(lifetime.tasks, results.plan.chance, strict=True))[1:]:
                if not task.get("policy") or chance.usual_reward is None:
                    return False
                fell += [x < min(0, 2 * chance.usual_reward) for x in task["policy"]["endings"]]
                steps, random_steps = steps + np.mean(task["policy"]["steps"]), random_steps + chance.steps
        if np.mean(fell) < NEARLY_ALL or steps > random_steps:
            return False
    return True


def doubt_about_best(results: Results, measures: Measures) -> str | None:
    """Why the estimate of the best return is probably too low, or None."""
    plan, best = results.plan, measures.best[1:].mean()
    if plan.best:
        return None
    margin = LITTLE * abs(measures.regret[:, :, 1:].mean(axis=(1, 2)).max()) + 1e-9 * abs(best)
    for name, returns in plan.rules.items():
        if np.mean([np.mean(x) for x in returns[1:]]) > best + margin:
            return f"the rule {name!r} earns more"
    if any(sign(x - best - margin) > 0 for x in measures.policy[:, :, 1:].mean(axis=2)):
        return "final policies earn more"
    stretches = measures.stretches[:, :, 1:].mean(axis=2)
    leader = stretches[stretches[:, :, -1].mean(axis=1).argmax()]
    rise = leader[:, -1] - leader[:, max(-2, -leader.shape[1])]
    return "the best curve was still rising at the end" if sign(rise) > 0 and rise.mean() > margin else None


def alike(results: Results, measures: Measures) -> list[list[str]]:
    """Groups of tasks that nothing could tell apart."""
    plan = results.plan
    firsts = list(plan.same)
    for task, chance in list(enumerate(plan.chance if firsts else ()))[1:]:
        # A policy that is no better than chance may never get to where two tasks differ.
        skilled = measures.policy[0, :, task].mean() > np.mean(chance.returns)
        if skilled and all(x.tasks[task].get("like") == task - 1 for x in results.lifetimes[plan.methods[0]]):
            firsts = [firsts[task - 1] if x == firsts[task] else x for x in firsts]
    groups: dict[int, list[str]] = {}
    for name, first in zip(plan.tasks, firsts, strict=False):
        groups.setdefault(first, []).append(name)
    return [names for names in groups.values() if len(names) > 1]
