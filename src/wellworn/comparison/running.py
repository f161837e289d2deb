"""From the arguments of `compare` to results: plan, skip what is saved, run the rest, save as it arrives."""

from collections.abc import Iterable
from contextlib import closing
from itertools import islice
from os import PathLike
from typing import Any

import numpy as np

from wellworn.comparison.fingerprint import digest, source_digest, task_digest
from wellworn.comparison.keywords import check_comparable, settings_for
from wellworn.comparison.lifetime import SCRATCH
from wellworn.comparison.results import Plan, Results, ResultsFile
from wellworn.comparison.workers.local import Job, rehearse, run_jobs
from wellworn.core.protocols import Method
from wellworn.errors import WellwornError, whole_number
from wellworn.families.family import Family, title_of
from wellworn.progress import progress
from wellworn.transfer import method_class

DEFAULT_SEEDS, DEFAULT_EPISODES, MAX_SEEDS = 10, 200, 10_000
OPTIONS = ("methods", "seeds", "tasks", "best", "threshold", "title", "results", "jobs", "scheduler")


def run_comparison(
    family: Family,
    options: dict[str, Any],
    path: str | PathLike[str] | None,
    jobs: int | None,
    scheduler: str | None,
) -> tuple[Results, int]:
    """The results, and how many of their lifetimes were already in the file."""
    methods = _methods(options.get("methods", ["auto"]))
    seeds = _seeds(options.get("seeds", DEFAULT_SEEDS))
    best, threshold = (_per_task(name, options.get(name), len(family)) for name in ("best", "threshold"))
    jobs = -1 if jobs in (None, -1) else whole_number("jobs", jobs, 1)
    keywords = {name: value for name, value in options.items() if name not in OPTIONS}
    check_comparable(keywords)
    budget = {x: whole_number(x, keywords.pop(x), 1) for x in ("episodes", "steps") if x in keywords}
    budget = budget or {"episodes": DEFAULT_EPISODES}
    settings = settings_for(methods, keywords | budget, OPTIONS)
    rehearse(family, settings)

    tasks = [] if path is None else [(name, task_digest(maker)) for name, maker in family.items()]
    plan = Plan(
        title=str(options.get("title") or title_of(family)),
        tasks=list(family),
        methods=list(methods),
        seeds=seeds,
        episodes=budget.get("episodes"),
        steps=budget.get("steps"),
        best=best,
        threshold=threshold,
        settings={name: str(getattr(x, "__name__", x))[:100] for name, x in keywords.items()},
        keys={
            x: digest([source_digest(), tasks, sorted(settings[x].items())]) if path else "" for x in methods
        },
    )
    with closing(ResultsFile(path)) as file:
        file.begin(plan)
        wanted = [Job(method, seed) for seed in seeds for method in methods]
        pending = [job for job in wanted if not file.has(plan, *job)]
        with progress("Comparing", len(pending)) as report:
            for done, (job, lifetime) in enumerate(run_jobs(family, settings, pending, jobs, scheduler), 1):
                file.add(plan, *job, lifetime)
                report(done)
        return file.read(plan), len(wanted) - len(pending)


def _methods(given: Any) -> dict[str, str | Method]:
    """Each method under the name that the results give it, scratch first."""
    methods: dict[str, str | Method] = {SCRATCH: SCRATCH}
    for method in [given] if isinstance(given, str) or not isinstance(given, Iterable) else given:
        if isinstance(method, Method):
            name = type(method).__name__ if method.name == SCRATCH else method.name
        else:
            name = method_class(method).name
        if methods.setdefault(name, method) != method:
            raise WellwornError(
                f"Two of the methods are called {name!r}. Give each object a `name` of its own."
            )
    return methods


def _seeds(seeds: Any) -> list[int]:
    given = seeds if isinstance(seeds, Iterable) else range(whole_number("seeds", seeds, 1))
    listed = [whole_number("seed", seed) for seed in islice(given, MAX_SEEDS + 1)]
    if not 1 <= len(set(listed)) == len(listed) <= MAX_SEEDS:
        raise WellwornError(
            f"seeds={seeds!r:.100} is not usable. Give from 1 to {MAX_SEEDS:,} seeds, all different: "
            "a repeated one would count the same evidence twice."
        )
    return listed


def _per_task(name: str, given: Any, count: int) -> list[float] | None:
    if given is None:
        return None
    try:
        return list(np.broadcast_to(np.asarray_chkfinite(given, float), count).tolist())
    except (TypeError, ValueError):
        raise WellwornError(
            f"{name}={given!r:.100} is not usable. Give one finite return, or one for each of {count} tasks."
        ) from None
