"""joblib on a Dask cluster whose workers share nothing with this machine but their installed packages."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import Any

from joblib import Parallel, parallel_config
from joblib._dask import DaskDistributedBackend

from wellworn.comparison.fingerprint import source_digest
from wellworn.errors import WellwornError, import_extra

CONNECT_SECONDS, WAIT_FOR_WORKER_SECONDS = 10, 60


class _Backend(DaskDistributedBackend):
    """joblib's own waits for ever for a job that Dask gave up on, as it does when workers keep dying."""

    def effective_n_jobs(self, n_jobs: int) -> int:
        # For a cluster of one thread, joblib would run everything on this machine.
        return max(2, int(super().effective_n_jobs(n_jobs)))

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Future[Any]:
        def report_loss(future: Future[Any]) -> None:
            if error := future.exception():
                callback(WellwornError(f"The cluster gave up on a lifetime: {error}"))

        future: Future[Any] = super().submit(func, callback)
        future.add_done_callback(report_loss)
        return future


@contextmanager
def on_cluster(address: str) -> Iterator[Parallel]:
    distributed = import_extra("distributed", "dask")
    with ExitStack() as stack:
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            stack.enter_context(client).wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)
        except (OSError, ValueError, TypeError) as error:
            raise WellwornError(
                f"No Dask cluster with a worker answers at {address!r} ({error}). Check the address, and "
                "start `dask scheduler` and `dask worker ADDRESS`."
            ) from error
        for worker, theirs in client.run(source_digest, on_error="return").items():
            if theirs != source_digest():
                raise WellwornError(
                    f"The worker {worker} lacks this release of wellworn, Gymnasium, Numba, NumPy or SciPy, "
                    "so its results could differ. Install the same releases on it."
                )
        stack.enter_context(parallel_config(_Backend(client=client)))
        yield Parallel(-1, return_as="generator_unordered", batch_size=1, pre_dispatch="all")
