"""Independent jobs on a dask.distributed cluster."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import CancelledError

from strandwise.errors import InputError
from strandwise.parallel import Workers

_CONNECT_SECONDS = 10
_LEAST_SLOTS = 32  # a queueing system's workers may not have started yet


@contextlib.contextmanager
def cluster_workers(address: str | None) -> Iterator[Workers | None]:
    """The workers of the scheduler at `address`. They need Strandwise, but no shared files."""
    if address is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise InputError('a scheduler needs the cluster extra: pip install ".[cluster]"') from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the scheduler at {address}: {error}") from None
    with client:
        slots = max(2 * sum(client.nthreads().values()), _LEAST_SLOTS)
        try:
            # Without pure=False, equal calls would be merged.
            yield Workers(client.get_executor(pure=False), slots)
        except (distributed.KilledWorker, CancelledError) as error:
            raise InputError(
                f"the cluster at {address} lost a job ({type(error).__name__}); "
                "run the command again to go on from the finished ones"
            ) from None
