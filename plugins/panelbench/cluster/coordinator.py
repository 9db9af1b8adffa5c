"""Maintains a `WorkerLink` for each worker, as workers join and leave the cluster."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

from panelbench.cluster.worker import Assignment, list_models
from panelbench.cluster.worker_link import ClusterState, WorkerLink
from panelbench.running.run_config import RunConfig
from panelbench_core.errors import RunStopped, SetupError
from panelbench_core.log import log
from panelbench_core.run.job_queue import LocalJobQueue
from panelbench_core.run.plan import Plan
from panelbench_core.run.runner import PlayFunction, list_local_models
from panelbench_core.spec.executor import Cluster
from panelbench_core.store.records import is_same_weights
from panelbench_registry.sources import Sources

WORKER_POLL_SECONDS = 1
WORKER_TIMEOUT_SECONDS = 60


@asynccontextmanager
async def open_cluster_backend(
    cluster: Cluster, config: RunConfig, sources: Sources, plan: Plan
) -> AsyncIterator[PlayFunction]:
    """A `Backend` that runs the jobs of `plan` on `cluster`, once the first three arguments are bound."""
    if local_models := list_local_models(plan.policies):
        raise SetupError(
            f"{local_models[0].name} is served on this machine's loopback, so it cannot play on a cluster. "
            "Drop --executor and --scheduler, or start a server that the workers can reach and use openai/MODEL."
        )
    digests = {panel.id: panel.digest for panel in plan.identity.panels}
    sizes = {panel.id: panel.size for panel in plan.identity.panels}
    source_data = {
        source.path: sources.read(source) for planned in plan.panels.values() for source in planned.panel.sources
    }
    source_files = {
        name: text
        for policy in plan.policies
        for name, text in policy.source_files.items()
        if name != "__main__" and not name.startswith("<")
    }
    assignment = Assignment(digests, source_files, sizes, source_data, config, plan.identity.seed)
    coordinator = _Coordinator(cluster, plan, assignment)
    try:
        await coordinator.open_links()
        yield coordinator.run_jobs
    finally:
        await asyncio.gather(*(link.close() for link in coordinator.links.values()))


class _Coordinator:
    def __init__(self, cluster: Cluster, plan: Plan, assignment: Assignment) -> None:
        self.links: dict[str, WorkerLink] = {}
        self._cluster = cluster
        self._plan = plan
        self._assignment = assignment
        self._excluded_workers: set[str] = set()
        self._last_worker_time = monotonic()

    async def open_links(self) -> None:
        """Wait for at least one worker. Raise `SetupError` if any current worker cannot run the plan."""
        while not (workers := await self._list_live_workers()):
            await asyncio.sleep(WORKER_POLL_SECONDS)
        for outcome in await asyncio.gather(*map(self._open_link, workers), return_exceptions=True):
            if isinstance(outcome, BaseException) and not isinstance(outcome, OSError):
                raise outcome

    async def run_jobs(self, queue: LocalJobQueue) -> None:
        state = ClusterState(queue, len(self.links) or 1)
        link_tasks: dict[str, asyncio.Task[None]] = {}
        try:
            while link_tasks or not state.is_done:
                workers = await self._list_live_workers()
                for worker in link_tasks.keys() - workers:
                    link_tasks[worker].cancel()
                if not state.is_done:
                    link_tasks |= {
                        name: asyncio.create_task(self._serve_worker(name, state)) for name in workers - set(link_tasks)
                    }
                poll_timer = asyncio.create_task(asyncio.sleep(WORKER_POLL_SECONDS))
                await asyncio.wait([poll_timer, *link_tasks.values()], return_when=asyncio.FIRST_COMPLETED)
                poll_timer.cancel()
                for worker in [name for name, task in link_tasks.items() if task.done()]:
                    self._handle_link_exit(worker, link_tasks.pop(worker))
        finally:
            for task in link_tasks.values():
                task.cancel()
            await asyncio.gather(*link_tasks.values(), return_exceptions=True)

    async def _open_link(self, worker: str) -> WorkerLink:
        self.links[worker] = WorkerLink(self._cluster, worker)
        link = await self.links[worker].open(self._assignment, self._plan.versions)
        # Only workers connect to the model servers, so store the address and weights that the first worker reports.
        for model, (address, weights) in zip(list_models(self._plan.policies), link.servers, strict=True):
            if model.weights is None:
                model.address, model.weights = address, weights
            elif weights and model.weights and not is_same_weights(weights, model.weights):
                raise SetupError(f"the worker {worker} is served other weights for {model.name}: {weights}")
        return link

    async def _serve_worker(self, worker: str, state: ClusterState) -> None:
        if worker not in self.links:
            await asyncio.sleep(WORKER_POLL_SECONDS)  # A worker that was just lost may still be listed.
            try:
                await self._open_link(worker)
            except SetupError as error:
                log.warning("worker excluded", reason=str(error))
                self._excluded_workers.add(worker)
                return
        await self.links[worker].serve(state)

    def _handle_link_exit(self, worker: str, task: asyncio.Task[None]) -> None:
        try:
            task.result()
        except OSError, asyncio.CancelledError:
            log.warning("worker lost, and its jobs are requeued", worker=worker)
            self.links.pop(worker, None)

    async def _list_live_workers(self) -> set[str]:
        try:
            workers = set(await self._cluster.workers()) - self._excluded_workers
        except OSError as error:
            raise RunStopped(f"the cluster's scheduler is gone: {error}. Rerun the command to resume.") from error
        if workers:
            self._last_worker_time = monotonic()
        elif monotonic() - self._last_worker_time > WORKER_TIMEOUT_SECONDS:
            raise RunStopped(
                f"the cluster has had no worker for {WORKER_TIMEOUT_SECONDS} s. Rerun the command to resume."
            )
        return workers
