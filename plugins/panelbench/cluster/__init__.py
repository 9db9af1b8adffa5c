"""Runs a run's jobs on remote workers. The coordinator owns the store, the budget and each endpoint's limiter."""

from contextlib import AbstractAsyncContextManager

from panelbench_core.hookspecs import hookimpl
from panelbench_core.spec.executor import Cluster, Executor


@hookimpl
def panelbench_executors() -> list[Executor]:
    return [Executor("dask", _connect_dask)]


def _connect_dask(address: str | None, worker_count: int | None) -> AbstractAsyncContextManager[Cluster]:
    from panelbench.cluster.dask import connect

    return connect(address, worker_count)
