"""The papers' experiments on this machine's cores."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed

from wellworn.progress import progress

Result = TypeVar("Result")


def gather(label: str, calls: Sequence[Callable[[], Result]], jobs: int) -> list[Result]:
    """The calls' results in their order, from `jobs` processes and under one progress bar."""
    results = []
    with progress(label, len(calls)) as report:
        for result in Parallel(jobs, return_as="generator")(delayed(call)() for call in calls):
            results.append(result)
            report(len(results))
    return results
