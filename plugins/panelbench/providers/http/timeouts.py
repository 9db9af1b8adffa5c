"""Request timeouts that do not attribute a stall of this process to the server."""

import asyncio
from math import inf

MAX_EXTENSION_SECONDS = 1


class TimeoutScheduler:
    """Enforces many timeouts with one timer, since a timer per request costs 5% of a call's CPU time."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.active: set[Timeout] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._next_deadline = inf

    def schedule_check(self, deadline: float) -> None:
        if deadline < self._next_deadline:
            self.close()
            self._timer, self._next_deadline = self.loop.call_at(deadline, self._check_deadlines), deadline

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _check_deadlines(self) -> None:
        now, self._next_deadline = max(self._next_deadline, self.loop.time()), inf
        for timeout in [timeout for timeout in self.active if timeout.deadline <= now]:
            timeout.on_deadline(now)
        self.schedule_check(min([timeout.deadline for timeout in self.active], default=inf))


class Timeout:
    """A context manager that raises `TimeoutError` after `seconds`.

    A process that was suspended past the deadline gets an extension, in which it can read its sockets.
    """

    def __init__(self, scheduler: TimeoutScheduler, seconds: float) -> None:
        task = asyncio.current_task()
        assert task is not None
        self.deadline = scheduler.loop.time() + seconds
        self._scheduler, self._task = scheduler, task
        self._is_extended = False
        self._prior_cancel_count: int | None = None

    def __enter__(self) -> None:
        self._scheduler.active.add(self)
        self._scheduler.schedule_check(self.deadline)

    def __exit__(self, exception_type: type[BaseException] | None, *_: object) -> None:
        self._scheduler.active.discard(self)
        # An external cancellation, such as Ctrl-C, propagates.
        is_timeout = self._prior_cancel_count is not None and self._task.uncancel() <= self._prior_cancel_count
        if is_timeout and exception_type is asyncio.CancelledError:
            raise TimeoutError

    def on_deadline(self, now: float) -> None:
        if self._is_extended:
            self.deadline, self._prior_cancel_count = inf, self._task.cancelling()
            self._task.cancel()
        else:
            self.deadline, self._is_extended = now + min(now - self.deadline, MAX_EXTENSION_SECONDS), True
