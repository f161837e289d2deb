"""From the arguments of `compare` to results: plan, skip what is saved, run the rest, save as it arrives."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cache
from itertools import islice
from os import PathLike
from typing import Any

import numpy as np

from wellworn.comparison.fingerprint import digest, source_digest, task_digest
from wellworn.comparison.judging import Judge
from wellworn.comparison.keywords import check_comparable, settings_for
from wellworn.comparison.lifetime import SCRATCH
from wellworn.comparison.own_learner import OWN_KEYWORDS, OwnLearner, named_learners
from wellworn.comparison.results import Chance, Plan, Results, ResultsFile
from wellworn.comparison.workers.local import Job, Keywords, rehearse, run_jobs
from wellworn.core.protocols import Method
from wellworn.core.settings import Settings
from wellworn.errors import WellwornError, whole_number
from wellworn.families.family import title_of
from wellworn.families.makers import Maker
from wellworn.progress import progress
from wellworn.transfer import method_class

DEFAULT_SEEDS, DEFAULT_EPISODES, MAX_SEEDS = 10, 200, 10_000
OPTIONS = ["methods", "seeds", "tasks", "best", "threshold", "title", "results", "jobs", "scheduler"]
OPTIONS += ["train", "rules", "evaluations", "version"]


def run_comparison(
    family: dict[str, Maker],
    options: dict[str, Any],
    path: str | PathLike[str] | None,
    jobs: int | None,
    scheduler: str | None,
) -> tuple[Results, int]:
    """The results, and how many of their lifetimes were already in the file."""
    seeds = _seeds(options.get("seeds", DEFAULT_SEEDS))
    best, threshold = (per_task(name, options.get(name), len(family)) for name in ("best", "threshold"))
    jobs = -1 if jobs in (None, -1) else whole_number("jobs", jobs, 1)
    keywords = {name: value for name, value in options.items() if name not in OPTIONS}
    check_comparable(keywords)
    budget = {x: whole_number(x, keywords.pop(x), 1) for x in ("episodes", "steps") if x in keywords}
    budget = budget or {"episodes": DEFAULT_EPISODES}
    settings, against = _arms(options, keywords | budget)
    rehearse(family, settings)

    judge = Judge(family, keywords | budget, options.get("evaluations"))
    task_key = cache(task_digest)
    # Workers outlive a call, and would go on with the modules that they imported for an earlier one.
    keyed = path is not None or (jobs != 1 and scheduler is None)
    common = [
        source_digest(),
        str(options.get("version")),
        [(x, task_key(family[x])) for x in family if keyed],
    ]
    plan = Plan(
        title=str(options.get("title") or title_of(family)),
        tasks=list(family),
        methods=list(settings),
        seeds=seeds,
        episodes=budget.get("episodes"),
        steps=budget.get("steps"),
        best=best,
        threshold=threshold,
        settings={name: str(getattr(x, "__name__", x))[:100] for name, x in keywords.items()},
        keys={x: digest([common, sorted(settings[x].items())]) if keyed else "" for x in settings},
        format=2,
        against=against,
        chance=[Chance(*x) for x in judge.chance(len(seeds))],
        rules=judge.rules(options.get("rules", {})),
        same=_same_tasks(list(family.values()), task_key),
    )
    with closing(ResultsFile(path)) as file:
        file.begin(plan)
        wanted = [Job(method, seed) for seed in seeds for method in settings]
        pending = [job for job in wanted if not file.has(plan, *job)]
        lifetimes = run_jobs(family, settings, pending, jobs, scheduler, digest(plan.keys))
        with closing(lifetimes), progress("Comparing", len(pending)) as report:
            for done, (job, lifetime) in enumerate(lifetimes, 1):
                file.add(plan, *job, lifetime)
                report(done)
        return file.read(plan), len(wanted) - len(pending)


def _arms(options: dict[str, Any], keywords: dict[str, Any]) -> tuple[Keywords, dict[str, str]]:
    """The settings of each arm, and the scratch arm of each that has one of its own."""
    train, given = options.get("train"), options.get("methods")
    alone = train is not None and not given
    settings = (
        {} if alone else settings_for(_methods(["auto"] if given is None else given), keywords, OPTIONS)
    )
    against = _own_scratches(settings)
    for name, function in named_learners(train, keywords, alone).items():
        scratch = SCRATCH if alone and callable(train) else f"{name} {SCRATCH}"
        if taken := {name, scratch} & settings.keys():
            raise WellwornError(
                f"Two arms are called {min(taken)!r}. Give the learner in train= another name."
            )
        shared = {key: keywords[key] for key in keywords.keys() & OWN_KEYWORDS}
        settings[scratch] = shared | {"train": OwnLearner(function, transfers=False)}
        settings[name] = shared | {"train": OwnLearner(function, transfers=True)}
        against[name] = scratch
    if "evaluations" in options:
        count = whole_number("evaluations", options["evaluations"])
        settings = {name: x | {"evaluations": count} for name, x in settings.items()}
    return settings, against


def _own_scratches(settings: Keywords) -> dict[str, str]:
    """Add a scratch arm for each method that prescribes its learner, or its gain would be the learner's."""
    against = {}
    for name, keywords in list(settings.items()):
        method = keywords["method"] if isinstance(keywords["method"], Method) else method_class(name)()
        given = {x: keywords[x] for x in vars(Settings()) if x in keywords}
        if (prescribed := method.prescribe(Settings(**given))) != Settings(**given):
            against[name] = f"{name} {SCRATCH}"
            settings[against[name]] = settings[SCRATCH] | vars(prescribed)
    return against


def _same_tasks(makers: list[Maker], key: Callable[[Maker], str]) -> list[int]:
    """For each task, the first with the same trial, attributes and code."""
    trials = [None if maker.expected is None else maker.expected.tobytes() for maker in makers]
    counts = Counter(trials)
    keys = [key(x) if y and counts[y] > 1 else x for x, y in zip(makers, trials, strict=True)]
    return [keys.index(x) for x in keys]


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


def per_task(name: str, given: Any, count: int) -> list[float] | None:
    if given is None:
        return None
    try:
        return list(np.broadcast_to(np.asarray_chkfinite(given, float), count).tolist())
    except (TypeError, ValueError):
        raise WellwornError(
            f"{name}={given!r:.100} is not usable. Give one finite return, or one for each of {count} tasks."
        ) from None
