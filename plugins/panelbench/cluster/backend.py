"""Connects to the cluster that a run's options name."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial

from panelbench.running.options import RunOptions
from panelbench.running.run_config import RunConfig
from panelbench_core.catalog import Catalog
from panelbench_core.errors import SetupError
from panelbench_core.run.runner import Backend
from panelbench_registry.sources import Sources

DEFAULT_EXECUTOR = "dask"

type BackendFactory = Callable[[RunConfig, Sources], Backend]


async def connect_cluster(catalog: Catalog, options: RunOptions, stack: AsyncExitStack) -> BackendFactory | None:
    """Connect to the cluster in `options` until `stack` closes. Return None if `options` name no cluster."""
    executor, scheduler = options.executor, options.scheduler
    if options.workers and (executor is None or scheduler is not None):
        raise SetupError("--workers counts local workers, so it requires --executor and excludes --scheduler")
    if executor is None and scheduler is None:
        return None
    if options.upstream:
        raise SetupError("--upstream plays on this machine, so it cannot be combined with a cluster")
    if scheduler == "":
        raise SetupError("--scheduler must be an address, such as tcp://HOST:8786")
    name = DEFAULT_EXECUTOR if executor is None else executor
    if name not in catalog.executors:
        raise SetupError(f"unknown executor {name}. The installed ones are: {', '.join(catalog.executors) or 'none'}.")
    if "human" in (options.partner, *options.seats.values(), *(spec.policy for spec in options.policies)):
        raise SetupError("a human seat needs this terminal, so it cannot play on a cluster")
    from panelbench.cluster.coordinator import open_cluster_backend

    cluster = await stack.enter_async_context(catalog.executors[name].connect(scheduler, options.workers))
    return lambda config, sources: partial(open_cluster_backend, cluster, config, sources)
