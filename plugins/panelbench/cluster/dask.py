"""The Dask executor. It only transports calls: jobs are not Dask tasks, since they need the coordinator's store."""

import logging
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from panelbench_core.errors import SetupError

CONNECT_TIMEOUT_SECONDS = 10


class _DaskCluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    async def workers(self) -> list[str]:
        return list(await self._client.nthreads())

    async def call(self, worker: str, function: Callable[..., Awaitable[bytes]], *arguments: object) -> bytes:
        results: dict[str, bytes] = await self._client.run(function, *arguments, workers=[worker])
        return results[worker]


def dask_setup(worker: object) -> None:
    """Dask's preload hook. Local workers ignore SIGINT, because the coordinator shuts them down."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@asynccontextmanager
async def connect(address: str | None, worker_count: int | None) -> AsyncIterator[_DaskCluster]:
    """Connect to the scheduler at `address` or, if that is None, start `worker_count` local workers."""
    try:
        import distributed
    except ImportError as error:
        raise SetupError("the executor dask needs panelbench's extra `dask`, or: pip install distributed") from error
    dask: Any = distributed
    async with AsyncExitStack() as stack:
        scheduler = address or await stack.enter_async_context(
            # Any other host, or threads in place of processes, makes Dask probe an outside address.
            dask.LocalCluster(
                n_workers=worker_count,
                threads_per_worker=1,
                memory_limit=0,
                host="127.0.0.1",
                processes=True,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                preload=[__name__],
                silence_logs=logging.CRITICAL,
                asynchronous=True,
            )
        )
        try:
            client = dask.Client(scheduler, asynchronous=True, set_as_default=False, timeout=CONNECT_TIMEOUT_SECONDS)
            await stack.enter_async_context(client)
        except (OSError, ValueError) as error:
            raise SetupError(f"cannot join the Dask scheduler at {address}: {error}") from error
        yield _DaskCluster(client)
