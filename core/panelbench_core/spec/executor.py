"""The interface of cluster backends."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from attrs import frozen


class Cluster(Protocol):
    """A transport to worker processes that have panelbench installed. panelbench assigns the jobs."""

    async def workers(self) -> Collection[str]:
        """Return the names of the live workers. Raise `OSError` if the cluster is unreachable."""

    async def call(self, worker: str, function: Callable[..., Awaitable[bytes]], *arguments: object) -> bytes:
        """Return `await function(*arguments)`, run in `worker`. Raise `OSError` if the worker is unreachable."""


@frozen
class Executor:
    """A cluster backend, returned by the hook `panelbench_executors`.

    Attributes:
        name: The value of `--executor` that selects it.
        connect: `connect(address, worker_count)` returns an async context manager that yields a `Cluster`. It joins the
            cluster at `address` or, if that is None, starts `worker_count` local workers.
    """

    name: str
    connect: Callable[[str | None, int | None], AbstractAsyncContextManager[Cluster]]
