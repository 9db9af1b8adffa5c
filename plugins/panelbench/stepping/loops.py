"""Runs the calls of partners that need an event loop, and starts those partners on the first call."""

import asyncio
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, closing
from typing import Any

from panelbench.stepping.episode import LoopCall
from panelbench_core.run.runner import load_local_models, start_policies
from panelbench_core.spec.policy import Policy


class CallerLoop:
    """Awaits calls in the caller's event loop."""

    def __init__(self, policies: Sequence[Policy]) -> None:
        self._policies = policies
        self._starting = asyncio.Lock()
        self._started: AsyncExitStack | None = None

    async def wait(self, call: LoopCall) -> Any:
        with closing(call):
            async with self._starting:
                if self._started is None:
                    async with AsyncExitStack() as stack:
                        await stack.enter_async_context(start_policies(self._policies))
                        await stack.enter_async_context(load_local_models(self._policies))
                        self._started = stack.pop_all()
            return await call

    async def close(self) -> None:
        stack, self._started = self._started, None
        if stack:
            await stack.aclose()


class ThreadLoop:
    """Runs calls in a background thread's event loop.

    Its methods block and never suspend, so they also work inside a running loop, as in a notebook.
    """

    def __init__(self, policies: Sequence[Policy]) -> None:
        self._inner = CallerLoop(policies)
        self._lock = threading.Lock()
        self._running: tuple[asyncio.AbstractEventLoop, Callable[[], object]] | None = None

    async def wait(self, call: LoopCall) -> Any:
        with self._lock:
            if self._running is None:
                loop = asyncio.new_event_loop()
                thread = threading.Thread(
                    target=_run_loop, args=(loop, self._inner), name="panelbench-env", daemon=True
                )
                thread.start()
                self._running = loop, weakref.finalize(self, _stop_loop, loop, thread)
            result = asyncio.run_coroutine_threadsafe(self._inner.wait(call), self._running[0])
        try:
            return result.result()
        finally:
            result.cancel()  # After Ctrl-C.

    async def close(self) -> None:
        with self._lock:
            running, self._running = self._running, None
        if running:
            running[1]()


def _run_loop(loop: asyncio.AbstractEventLoop, partners: CallerLoop) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.get_loop().run_forever()
        runner.run(partners.close())


def _stop_loop(loop: asyncio.AbstractEventLoop, thread: threading.Thread) -> None:
    loop.call_soon_threadsafe(loop.stop)
    if thread is not threading.current_thread():  # The garbage collector may call this in any thread.
        thread.join()
