"""Work on a Dask cluster whose workers share nothing with this machine but their installed packages."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from wellworn.comparison.fingerprint import source_digest
from wellworn.comparison.workers.failures import other_release
from wellworn.errors import WellwornError, import_extra

CONNECT_SECONDS, WAIT_FOR_WORKER_SECONDS, LOOK_SECONDS = 10, 60, 1
GO_ON = "With results=, the same call goes on from the lifetimes that were finished."
Result = TypeVar("Result")


def on_cluster(
    address: str, work: Callable[..., Result], calls: Iterable[tuple[Any, ...]]
) -> Iterator[Result]:
    """The result of `work`, which raises nothing, for each tuple of arguments as soon as it is there."""
    distributed = import_extra("distributed", "dask")
    with ExitStack() as stack:
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            stack.enter_context(client).wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)
            releases = client.run(source_digest, on_error="return")
        except (OSError, ValueError, TypeError) as error:
            raise WellwornError(
                f"No Dask cluster with a worker answers at {address!r} ({error}). Check the address, and "
                "start `dask scheduler` and `dask worker ADDRESS`."
            ) from error
        for worker, theirs in releases.items():
            if theirs != source_digest():
                raise other_release(worker)
        try:
            yield from _results(client, {client.submit(work, *x, pure=False) for x in calls})
        except WellwornError:
            raise
        except Exception as error:
            if isinstance(error, OSError | distributed.CancelledError) or client.status != "running":
                raise WellwornError(
                    f"The Dask scheduler at {address!r} was lost ({error!r:.200}). Start it again. {GO_ON}"
                ) from error
            raise WellwornError(
                f"The cluster gave up on a lifetime ({error!r:.500}). Look at its logs: an "
                "env may have crashed "
                f"a worker, memory ran out, or a worker lacks this release of wellworn. {GO_ON}"
            ) from error


def _results(client: Any, futures: set[Any]) -> Iterator[Any]:
    finished: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    deserted: float | None = None  # since when there has been no worker
    while futures:
        try:
            future = finished.get(timeout=LOOK_SECONDS)
            # A result that died with its worker is computed again, so even this may have to wait.
            result = _fetched(future, finished)
        except (Empty, TimeoutError):
            deserted = _watch(client, deserted)
        else:
            futures.remove(future)  # so that its worker can forget the result
            yield result


def _fetched(future: Any, finished: SimpleQueue[Any]) -> Any:
    try:
        return future.result(timeout=WAIT_FOR_WORKER_SECONDS)
    except TimeoutError:
        finished.put(future)
        raise


def _watch(client: Any, deserted: float | None) -> float | None:
    """Dask would wait for ever for a worker to come."""
    if client.status != "running":
        raise ConnectionError("it no longer answers")
    if client.nthreads():
        return None
    if deserted is None:
        warnings.warn(
            f"The cluster has no worker left. Waiting {WAIT_FOR_WORKER_SECONDS} s for one.", stacklevel=1
        )
        return time.monotonic()
    if time.monotonic() - deserted > WAIT_FOR_WORKER_SECONDS:
        raise WellwornError(f"The cluster has no worker left. Start one with `dask worker ADDRESS`. {GO_ON}")
    return deserted
