"""The coordinator's connection to one worker, with the jobs and request slots that the worker holds."""

import asyncio
import pickle
from collections import Counter
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from math import ceil
from typing import Self, assert_never
from uuid import uuid4

from panelbench.cluster import messages
from panelbench.cluster import worker as remote
from panelbench.cluster.mailbox import Mailbox
from panelbench.cluster.remote_queue import has_shared_limiter
from panelbench_core.errors import PanelbenchError, RunStopped, SetupError
from panelbench_core.game.codec import encode_call
from panelbench_core.limiter import LocalSlot
from panelbench_core.run.job_queue import LocalJobQueue
from panelbench_core.run.plan import Job
from panelbench_core.spec.executor import Cluster

MAX_LOST_WORKERS = 5
"""The run stops once one job has lost this many workers, since that job may be what crashes them."""
CLOSE_TIMEOUT_SECONDS = 5


class ClusterState:
    """The state that all worker links of a run share."""

    def __init__(self, queue: LocalJobQueue, worker_count: int) -> None:
        self.queue = queue
        self.jobs_per_worker = ceil(len(queue.pending_jobs) / worker_count)
        self.active_job_count = 0
        self.lost_worker_counts = Counter[int]()
        self.changed = asyncio.Event()

    @property
    def is_done(self) -> bool:
        return bool(self.queue.stop_reason) or not (self.queue.pending_jobs or self.active_job_count)

    def notify_links(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()


class WorkerLink:
    def __init__(self, cluster: Cluster, worker: str) -> None:
        self.worker = worker
        self._cluster = cluster
        self._session_id = uuid4().hex
        self._outbox = Mailbox[messages.Answer]()
        self._jobs: dict[int, Job] = {}
        self._slots = dict[int, LocalSlot]()
        self._is_finished = False

    async def open(self, assignment: remote.Assignment, versions: Mapping[str, str]) -> Self:
        """Start a session on the worker. Raise `SetupError` if its plugins or policies differ, or fail to load."""
        try:
            for name, version in pickle.loads(
                await self._cluster.call(self.worker, remote.get_plugin_versions)
            ).items():
                if versions.get(name, version) != version:
                    raise SetupError(f"it has {name} {version}, but the coordinator has {versions[name]}")
            outcome = pickle.loads(
                await self._cluster.call(self.worker, remote.open_session, self._session_id, assignment)
            )
            if isinstance(outcome, PanelbenchError):
                raise outcome
            self.servers: list[remote.ServerIdentity] = outcome
        except OSError:
            raise
        except Exception as error:
            raise SetupError(f"the worker {self.worker} cannot play: {error}") from error
        return self

    async def close(self) -> None:
        with suppress(OSError):
            await asyncio.wait_for(
                self._cluster.call(self.worker, remote.close_session, self._session_id), CLOSE_TIMEOUT_SECONDS
            )

    async def serve(self, state: ClusterState) -> None:
        """Handle the worker's messages until its session ends. Always release its slots and requeue its jobs."""
        self._state, self._queue = state, state.queue
        try:
            async with asyncio.TaskGroup() as tasks:
                sender_task = tasks.create_task(self._send_answers())
                while not self._is_finished:
                    batch = await self._cluster.call(self.worker, remote.collect_messages, self._session_id)
                    message: messages.WorkerMessage
                    for message in pickle.loads(batch):
                        if isinstance(message, tuple):
                            tasks.create_task(self._answer_query(*message))
                        else:
                            self._handle_notification(message)
                sender_task.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            self._release_resources()

    async def _send_answers(self) -> None:
        while True:
            await self._cluster.call(
                self.worker, remote.deliver_answers, self._session_id, await self._outbox.take_batch()
            )

    async def _answer_query(self, query_id: int, query: messages.Query[object]) -> None:
        try:
            self._outbox.put((query_id, await self._handle_query(query)))
        except PanelbenchError as error:
            self._outbox.put((query_id, error))

    def _handle_query(self, query: messages.Query[object]) -> Awaitable[object]:
        match query:
            case messages.WriteCall():
                return self._write_call(query)
            case messages.AcquireSlot():
                return self._acquire_slot(query)
            case messages.TakeJob():
                return self._assign_job()
            case messages.ReportError(slot_id, error):
                return self._slots[slot_id].report_error(error)
            case messages.WaitToRetry(slot_id, retry):
                return self._slots[slot_id].wait_to_retry(retry)
            case messages.GetJobCount():
                return asyncio.sleep(0, self._state.jobs_per_worker)
        raise TypeError(f"unknown query type {type(query).__name__}")

    def _handle_notification(self, notification: messages.Notification) -> None:
        match notification:
            case messages.ReportReply(slot_id):
                self._slots[slot_id].report_reply()
            case messages.ReleaseSlot(slot_id):
                self._slots.pop(slot_id).release()
            case messages.FinishJob(job_number, result):
                del self._jobs[job_number]
                self._queue.finish_job(job_number, result)
                self._state.active_job_count -= 1
                if self._state.is_done:
                    self._state.notify_links()
            case messages.StopRun(reason):
                self._queue.stop(reason)
                self._state.notify_links()
            case messages.EndSession(error):
                if error:
                    raise error
                self._is_finished = True
            case _:
                assert_never(notification)

    async def _assign_job(self) -> messages.AssignedJob | None:
        # An empty queue refills if another worker is lost.
        while (entry := await self._queue.take_job()) is None:
            if self._state.is_done:
                return None
            await self._state.changed.wait()
        job, journal = entry
        self._jobs[job.number] = job
        self._state.active_job_count += 1
        journal_lines = list(map(encode_call, journal.values()))
        return messages.AssignedJob(job.number, job.planned.panel.id, job.index, job.repeat, journal_lines)

    async def _acquire_slot(self, query: messages.AcquireSlot) -> int:
        slot = await self._queue.acquire(query.job_number, query.seat, query.priority)
        assert slot is not None
        self._slots[id(slot)] = slot
        return id(slot)

    async def _write_call(self, query: messages.WriteCall) -> None:
        job, seat = self._jobs[query.job_number], query.call.seat
        await self._queue.write(job.number, query.call, query.line)
        if not has_shared_limiter(job.planned.policies[seat]):
            self._queue.check_request(job.number, seat)

    def _release_resources(self) -> None:
        for slot in self._slots.values():
            slot.release()
        self._queue.requeue_jobs(self._jobs.values())
        self._state.active_job_count -= len(self._jobs)
        self._state.lost_worker_counts.update(self._jobs.keys())
        for job in self._jobs.values():
            if self._state.lost_worker_counts[job.number] >= MAX_LOST_WORKERS:
                job_name = f"game {job.index} of {job.planned.panel.id}"
                self._queue.stop(RunStopped(f"{MAX_LOST_WORKERS} workers were lost while they played {job_name}"))
        self._state.notify_links()
