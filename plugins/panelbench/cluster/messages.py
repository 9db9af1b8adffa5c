"""The messages that a worker sends to the coordinator. `job_number` is a `Job.number`.

The classes have no slots, which makes pickling them faster.
"""

from attrs import frozen

from panelbench_core.circuit_breaker import AttemptError, Decision, Retry
from panelbench_core.errors import PanelbenchError
from panelbench_core.spec.replay import Call
from panelbench_core.store.writer import StoredResult


class Query[T]:
    """A message that the coordinator answers with a `T` or a `PanelbenchError`."""


@frozen(slots=False)
class AssignedJob:
    """A `Job` without its panel, and the encoded calls of its journal."""

    job_number: int
    panel_id: str
    index: int
    repeat: int
    journal_lines: list[bytes]


@frozen(slots=False)
class GetJobCount(Query[int]):
    """Requests an estimate of the number of jobs that this worker will run."""


@frozen(slots=False)
class TakeJob(Query[AssignedJob | None]):
    """Requests the next job. The answer is None once the run is complete or stopped."""


@frozen(slots=False)
class AcquireSlot(Query[int]):
    """Requests a slot of the seat's concurrency limiter. The answer is the slot's id."""

    job_number: int
    seat: str
    priority: float


@frozen(slots=False)
class ReportError(Query[Decision]):
    slot_id: int
    error: AttemptError


@frozen(slots=False)
class WaitToRetry(Query[None]):
    slot_id: int
    retry: Retry


@frozen(slots=False)
class WriteCall(Query[None]):
    """Stores `line`, the encoded call, and is answered after the commit.

    `call` is for observers, and has no request.
    """

    job_number: int
    call: Call
    line: bytes


@frozen(slots=False)
class ReportReply:
    slot_id: int


@frozen(slots=False)
class ReleaseSlot:
    slot_id: int


@frozen(slots=False)
class FinishJob:
    job_number: int
    result: StoredResult


@frozen(slots=False)
class StopRun:
    reason: PanelbenchError


@frozen(slots=False)
class EndSession:
    """A worker's last message. `error` is set if its scheduler raised."""

    error: PanelbenchError | None = None


type Notification = ReportReply | ReleaseSlot | FinishJob | StopRun | EndSession
"""A message that gets no answer."""

type WorkerMessage = Notification | tuple[int, Query[object]]
"""A notification, or a query with its id."""

type Answer = tuple[int, object]
"""A query's id and its result."""
