"""Run lifetimes in this process, on this machine's cores or on a Dask cluster, with the same results."""

import pickle
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from itertools import islice
from typing import Any, NamedTuple

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the thread limit reaches it)
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from threadpoolctl import threadpool_limits

from wellworn.comparison.lifetime import Lifetime, live
from wellworn.errors import WellwornError
from wellworn.families.copying import copy_of, pack
from wellworn.families.family import Family
from wellworn.progress import progress

REHEARSAL_STEPS = 2000
Keywords = dict[str, dict[str, Any]]  # for each method, those of `learn`


class Job(NamedTuple):
    method: str
    seed: int


class _CannotTravel(Exception):
    """Pickling failed here, or unpickling in a worker."""


def rehearse(family: Family, settings: Keywords) -> None:
    """A few steps of each method: workers then find compiled code, and mistakes show before they start."""
    for method, keywords in settings.items():
        brief = keywords | {"steps": min(keywords.get("steps", REHEARSAL_STEPS), REHEARSAL_STEPS)}
        _live(dict(islice(family.items(), 2)), Job(method, 0), brief)


def run_jobs(
    family: Family, settings: Keywords, pending: list[Job], jobs: int, scheduler: str | None
) -> Iterator[tuple[Job, Lifetime]]:
    """Yield each lifetime as soon as it is finished."""
    left = dict.fromkeys(pending)
    processes = min(effective_n_jobs(jobs), len(pending))
    if pending and (scheduler is not None or processes > 1):
        try:
            for job, lifetime in _elsewhere(family, settings, pending, processes, scheduler):
                del left[job]
                yield job, lifetime
        except _CannotTravel as error:
            cause = f"The envs or settings cannot be sent to the workers ({error})."
            if scheduler is not None:
                raise WellwornError(
                    f"{cause} Install the modules that define them on every worker, or run without a "
                    "scheduler."
                ) from error
            remedy = "Define them in a module that can be imported, or pass jobs=1."
            warnings.warn(f"{cause} This process runs the lifetimes one by one. {remedy}", stacklevel=4)
    for job in left:
        yield job, _live(family, job, settings[job.method])


def _elsewhere(
    family: Family, settings: Keywords, pending: list[Job], processes: int, scheduler: str | None
) -> Iterator[tuple[Job, Lifetime]]:
    try:
        parcel = pack((family, settings))
    except Exception as error:
        raise _CannotTravel(repr(error)) from error
    if scheduler is not None:
        from wellworn.comparison.workers.cluster import on_cluster

        # Every call carries the parcel: scattered data would die with the worker that holds it.
        yield from on_cluster(scheduler, _work, [(parcel, *job) for job in pending])
        return
    try:
        with parallel_config("loky", inner_max_num_threads=1):
            parallel = Parallel(processes, return_as="generator_unordered", batch_size=1)
            yield from parallel(delayed(_work)(parcel, *job) for job in pending)
    except BrokenExecutor as error:
        raise WellwornError(
            "A worker process died: an env crashed it, or memory ran out. Try again with fewer jobs."
        ) from error


def _work(parcel: bytes, method: str, seed: int) -> tuple[Job, Lifetime]:
    try:
        family, settings = pickle.loads(parcel)
    except Exception as error:
        raise _CannotTravel(repr(error)) from error
    job = Job(method, seed)
    return job, _live(family, job, settings[method])


def _live(family: Family, job: Job, keywords: dict[str, Any]) -> Lifetime:
    try:
        keywords = copy_of(
            keywords
        )  # a `success` or `features` that keeps state starts afresh, as in a worker
    except Exception as error:
        warnings.warn(
            f"The settings cannot be copied ({error!r}), so any state that they keep carries over from one "
            "lifetime to the next. Pass functions that keep none.",
            stacklevel=5,
        )
    # The number of threads would change how sums round. An idle bar keeps each run from drawing its own.
    with threadpool_limits(1), progress(job.method, 1):
        return live(family, job.method, job.seed, keywords)
