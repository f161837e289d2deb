"""Run lifetimes in this process, on this machine's cores or on a Dask cluster, with the same results."""

import pickle
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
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
Settings = dict[str, dict[str, Any]]  # for each method, the keywords of `learn`


class Job(NamedTuple):
    method: str
    seed: int


class _CannotTravel(WellwornError):
    def __str__(self) -> str:
        return (
            f"The envs or settings cannot be sent to the workers ({self.args[0]}). "
            "Install the modules that define them on every worker, or run without a scheduler."
        )


def rehearse(family: Family, settings: Settings) -> None:
    """A few steps of each method: workers then find compiled code, and mistakes show before they start."""
    for method, keywords in settings.items():
        brief = keywords | {"steps": min(keywords.get("steps", REHEARSAL_STEPS), REHEARSAL_STEPS)}
        _live(dict(islice(family.items(), 2)), Job(method, 0), brief)


def run_jobs(
    family: Family, settings: Settings, pending: list[Job], jobs: int, scheduler: str | None
) -> Iterator[tuple[Job, Lifetime]]:
    """Yield each lifetime as soon as it is finished."""
    left = dict.fromkeys(pending)
    processes = min(effective_n_jobs(jobs), len(pending))
    if pending and (scheduler is not None or processes > 1):
        # What cannot travel to other local processes can still run in this one.
        with suppress(*([_CannotTravel] if scheduler is None else [])):
            try:
                # As bytes, which joblib does not scatter: scattered data dies with the worker that holds it.
                parcel = pack((family, settings))
            except Exception as error:
                raise _CannotTravel(repr(error)) from error
            with _pool(processes, scheduler) as parallel:
                for job, lifetime in parallel(delayed(_work)(parcel, *job) for job in pending):
                    del left[job]
                    yield job, lifetime
    for job in left:
        yield job, _live(family, job, settings[job.method])


def _live(family: Family, job: Job, keywords: dict[str, Any]) -> Lifetime:
    with suppress(Exception):  # a `success` or `features` that keeps state must start afresh, as in a worker
        keywords = copy_of(keywords)
    # The number of threads would change how sums round. An idle bar keeps each run from drawing its own.
    with threadpool_limits(1), progress(job.method, 1):
        return live(family, job.method, job.seed, keywords)


def _work(parcel: bytes, method: str, seed: int) -> tuple[Job, Lifetime]:
    try:
        family, settings = pickle.loads(parcel)
    except Exception as error:
        raise _CannotTravel(repr(error)) from error
    job = Job(method, seed)
    return job, _live(family, job, settings[method])


@contextmanager
def _pool(processes: int, scheduler: str | None) -> Iterator[Parallel]:
    if scheduler is not None:
        from wellworn.comparison.workers.cluster import on_cluster

        with on_cluster(scheduler) as parallel:
            yield parallel
        return
    try:
        with parallel_config("loky", inner_max_num_threads=1):
            yield Parallel(processes, return_as="generator_unordered", batch_size=1)
    except BrokenExecutor as error:
        raise WellwornError(
            "A worker process died: an env crashed it, or memory ran out. Try again with fewer jobs."
        ) from error
