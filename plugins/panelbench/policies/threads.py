"""Threads for a policy's blocking calls."""

from asyncio import CancelledError, Future, get_running_loop
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any

type _Task = tuple[Future[Any], Callable[[], Any]]


class ThreadPool:
    """Runs each call in a daemon thread. Python joins a `ThreadPoolExecutor` at exit, so a stuck call would hang it.

    Threads are started on demand and reused, so the caller limits the concurrency.
    """

    def __init__(self) -> None:
        self._idle_workers: list[_Worker] = []

    async def run[T](self, function: Callable[[], T]) -> T:
        """Return `function()`, run in a worker thread. On cancellation, interrupt it and discard the thread."""
        worker = self._idle_workers.pop() if self._idle_workers else _Worker()
        future: Future[T] = get_running_loop().create_future()
        worker.tasks.put((future, function))
        try:
            return await future
        finally:
            if future.cancelled():
                worker.interrupt()
            else:
                self._idle_workers.append(worker)

    def close(self) -> None:
        while self._idle_workers:
            self._idle_workers.pop().tasks.put(None)


class _Worker(Thread):
    def __init__(self) -> None:
        super().__init__(name="panelbench-policy", daemon=True)
        self.tasks: SimpleQueue[_Task | None] = SimpleQueue()
        self.start()

    def run(self) -> None:
        with suppress(CancelledError):
            for future, function in iter(self.tasks.get, None):
                try:
                    outcome = future.set_result, function()
                except BaseException as error:
                    outcome = future.set_exception, error
                with suppress(RuntimeError):  # The run has ended, and its loop is closed.
                    future.get_loop().call_soon_threadsafe(_resolve_future, future, *outcome)

    def interrupt(self) -> None:
        """Raise `CancelledError` at the thread's next bytecode, so that the call does not overlap later calls."""
        import ctypes

        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self.ident or 0), ctypes.py_object(CancelledError))
        self.tasks.put(None)


def _resolve_future(future: Future[Any], setter: Callable[[Any], None], value: object) -> None:
    if not future.cancelled():
        setter(value)
