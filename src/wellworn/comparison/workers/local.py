"""Run lifetimes in this process, on this machine's cores or on a Dask cluster, with the same results."""

import os
import pickle
import warnings
from collections.abc import Generator
from concurrent.futures import BrokenExecutor
from contextlib import closing
from functools import cache, partial
from itertools import islice
from multiprocessing.connection import Pipe, wait
from socket import gethostname
from threading import Thread
from typing import Any, NamedTuple
from uuid import uuid4

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the thread limit reaches it)
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from threadpoolctl import threadpool_limits

from wellworn.comparison.fingerprint import source_digest
from wellworn.comparison.lifetime import Lifetime, live
from wellworn.comparison.workers.failures import Failure, other_release
from wellworn.errors import WellwornError
from wellworn.families.copying import copy_of, pack
from wellworn.families.makers import Maker
from wellworn.progress import progress

REHEARSAL_STEPS = 2000
Keywords = dict[str, dict[str, Any]]  # for each method, those of `learn`
Makers = dict[str, Maker]
_checked: set[str] = set()  # the parcels whose envs have passed their trials in this process


class Parcel(NamedTuple):
    contents: bytes  # the family and the settings
    source: str  # the sender's releases
    label: str


class Job(NamedTuple):
    method: str
    seed: int


class _CannotTravel(Exception):
    """Pickling failed here, or unpickling in a worker."""


def rehearse(family: Makers, settings: Keywords) -> None:
    """A few steps of each method: workers then find compiled code, and mistakes show before they start."""
    for method, keywords in settings.items():
        if "train" in keywords:
            continue  # the user's learner has nothing of ours to compile, and may be slow to start
        brief = keywords | {"steps": min(keywords.get("steps", REHEARSAL_STEPS), REHEARSAL_STEPS)}
        brief["evaluations"] = min(keywords.get("evaluations", 1), 1)
        _live(dict(islice(family.items(), 2)), Job(method, 0), brief)


def run_jobs(
    family: Makers, settings: Keywords, pending: list[Job], jobs: int, scheduler: str | None, key: str
) -> Generator[tuple[Job, Lifetime]]:
    """Yield each lifetime as soon as it is finished. Calls with the same `key` may share their workers."""
    left = dict.fromkeys(pending)
    processes = min(effective_n_jobs(jobs), len(pending))
    if pending and (scheduler is not None or processes > 1):
        try:
            with closing(_elsewhere(family, settings, pending, processes, scheduler, key)) as outcomes:
                for job, outcome in outcomes:
                    if isinstance(outcome, Failure):
                        raise outcome.error()
                    del left[job]
                    yield job, outcome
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
    family: Makers, settings: Keywords, pending: list[Job], processes: int, scheduler: str | None, key: str
) -> Generator[tuple[Job, Lifetime | Failure]]:
    try:
        parcel = Parcel(pack((family, settings)), source_digest(), uuid4().hex)
    except Exception as error:
        raise _CannotTravel(repr(error)) from error
    if scheduler is not None:
        from wellworn.comparison.workers.cluster import on_cluster

        # Every call carries the parcel: scattered data would die with the worker that holds it.
        yield from on_cluster(scheduler, partial(_work, parcel), pending)
        return
    try:
        # Joblib keeps its workers for as long as the initializer's arguments stay the same.
        start = {"initializer": _end_with_parent, "initargs": (_lifeline()[0], key)}
        with parallel_config("loky", inner_max_num_threads=1, **start), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="joblib")  # it laments the jobs that an error cancels
            parallel = Parallel(processes, return_as="generator_unordered", batch_size=1)
            yield from parallel(delayed(_work)(parcel, *job) for job in pending)
    except BrokenExecutor as error:
        raise WellwornError(
            "A worker process died: an env crashed it, or memory ran out. Try again with fewer jobs."
        ) from error


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe that nothing is written to. It closes when this process ends, however that happens."""
    return Pipe(duplex=False)


def _end_with_parent(lifeline: Any, _: str) -> None:
    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    Thread(target=watch, daemon=True).start()


def _work(parcel: Parcel, method: str, seed: int) -> tuple[Job, Lifetime | Failure]:
    job = Job(method, seed)
    try:
        family, settings = _unpacked(parcel)
        return job, _live(family, job, settings[method])
    except (Exception, SystemExit) as error:
        return job, Failure.of(error)


def _unpacked(parcel: Parcel) -> tuple[Makers, Keywords]:
    """Each job checks its worker, since one may join a cluster at any time."""
    if parcel.source != source_digest():
        raise other_release(f"on {gethostname()}")
    try:
        family, settings = pickle.loads(parcel.contents)
    except Exception as error:
        raise _CannotTravel(repr(error)) from error
    if parcel.label not in _checked:
        with threadpool_limits(1):
            for name, maker in family.items():
                maker.check_on_worker(name)
        _checked.add(parcel.label)
    return family, settings


def _live(family: Makers, job: Job, keywords: dict[str, Any]) -> Lifetime:
    try:
        keywords = copy_of(keywords)  # a function that keeps state starts afresh, as in a worker
    except Exception as error:
        warnings.warn(
            f"The settings cannot be copied ({error!r}), so any state that they keep carries over from one "
            "lifetime to the next. Pass functions that keep none.",
            stacklevel=5,
        )
    # The number of threads would change how sums round. An idle bar keeps each run from drawing its own.
    with threadpool_limits(1), progress(job.method, 1):
        return live(family, job.method, job.seed, keywords)
