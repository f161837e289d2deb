"""Work on a Dask cluster whose workers share nothing with this machine but their installed packages."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any, TypeVar

from wellworn.comparison.fingerprint import source_digest
from wellworn.errors import WellwornError, import_extra

CONNECT_SECONDS, WAIT_FOR_WORKER_SECONDS = 10, 60
Result = TypeVar("Result")


def on_cluster(
    address: str, work: Callable[..., Result], calls: Iterable[tuple[Any, ...]]
) -> Iterator[Result]:
    """The result of `work` for each tuple of arguments, as soon as it is there."""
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
        # No list of the futures is kept, so that workers can forget each result once it is here.
        finished = distributed.as_completed(
            [client.submit(work, *arguments, pure=False) for arguments in calls], loop=client.loop
        )
        for future in finished:
            try:
                yield future.result()
            except (distributed.KilledWorker, distributed.CancelledError) as error:
                raise WellwornError(
                    f"The cluster gave up on a lifetime ({error}). Look at its logs: an env may have crashed "
                    "a worker, or memory ran out."
                ) from error
