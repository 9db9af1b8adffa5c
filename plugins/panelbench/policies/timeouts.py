"""The timeout of one call to the user's Python code."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Generator, Iterator
from contextlib import contextmanager
from types import coroutine
from typing import Any

from panelbench_core.errors import GameFailed
from panelbench_core.spec.policy import SeatOptions

DEFAULT_TIMEOUT_SECONDS = 1800.0
"""Used instead of a panel's frozen `request_seconds`, which is too short for local inference."""
MAX_ALARM_SECONDS = 1e8


def get_timeout_seconds(options: SeatOptions) -> float:
    return float(options.overrides.get("request_seconds", DEFAULT_TIMEOUT_SECONDS))


class CallTimeout:
    """Fails one call with `timeout`, whether it waits forever or blocks the event loop."""

    def __init__(self, policy_name: str, seconds: float) -> None:
        self._policy_name = policy_name
        self._seconds = self._remaining_seconds = seconds
        self._timeout: asyncio.Timeout | None = None
        self._pause_count = 0
        self._is_alarm_raised = False

    async def run[T](self, awaitable: Awaitable[T]) -> T:
        """Return the result of `awaitable`. Raise `GameFailed` of the kind `timeout` if it takes too long.

        A result that the code returns after catching the cancellation is discarded, so a timeout never becomes a move.
        """
        timeout = self._timeout = asyncio.timeout(self._seconds)
        try:
            async with timeout:
                result: T = await self._await_with_alarm(awaitable)
        except Exception, _Alarm:
            if not (timeout.expired() or self._is_alarm_raised):
                raise
        finally:
            self._timeout = None
        if timeout.expired() or self._is_alarm_raised:
            raise GameFailed(
                "timeout",
                f"{self._policy_name} did not return within {self._seconds:g} s. "
                "To allow longer, add --override request_seconds=N.",
            )
        return result

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Stop the clock while an agent waits for its model, whose calls have timeouts of their own."""
        get_time = asyncio.get_running_loop().time
        self._pause_count += 1
        if self._timeout and not self._timeout.expired() and (deadline := self._timeout.when()) is not None:
            self._remaining_seconds = deadline - get_time()
            if self._remaining_seconds > 0:
                self._timeout.reschedule(None)
        try:
            yield
        finally:
            self._pause_count -= 1
            if self._timeout and not self._pause_count and not self._timeout.expired():
                self._timeout.reschedule(get_time() + self._remaining_seconds)

    @coroutine
    def _await_with_alarm(self, awaitable: Awaitable[Any]) -> Generator[Any, Any, Any]:
        """Equivalent to `await awaitable`, with an alarm around each step, since no timer fires in a blocked loop."""
        steps = awaitable.__await__()
        resume: Callable[[Any], Any] = steps.send
        value = None
        while True:
            try:
                with self._set_alarm():
                    future = resume(value)
            except StopIteration as end:
                return end.value
            try:
                resume, value = steps.send, (yield future)
            except BaseException as error:
                resume, value = steps.throw, error

    @contextmanager
    def _set_alarm(self) -> Iterator[None]:
        """Raise `_Alarm` on SIGALRM if the block exceeds the timeout.

        This does nothing outside the main thread of a POSIX process, or if the application has its own handler.
        """
        is_available = hasattr(signal, "SIGALRM") and threading.current_thread() is threading.main_thread()
        if not is_available or signal.getsignal(signal.SIGALRM) != signal.SIG_DFL:
            yield
            return
        signal.signal(signal.SIGALRM, self._raise_alarm)
        signal.setitimer(signal.ITIMER_REAL, min(self._seconds, MAX_ALARM_SECONDS))
        try:
            yield
        finally:
            if signal.getsignal(signal.SIGALRM) == self._raise_alarm:
                signal.setitimer(signal.ITIMER_REAL, 0)
                signal.signal(signal.SIGALRM, signal.SIG_DFL)

    def _raise_alarm(self, *_: object) -> None:
        self._is_alarm_raised = True
        raise _Alarm


class _Alarm(BaseException):
    """Not an `Exception`, so that the retry loop of a policy does not catch it."""
