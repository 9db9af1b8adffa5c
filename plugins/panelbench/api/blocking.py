"""Calls async functions from synchronous code."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import wraps
from typing import Any


def make_blocking[**P, T](function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """Return a synchronous wrapper of `function`. Inside a running loop, as in a notebook, it uses a thread."""

    @wraps(function, assigned=("__module__", "__doc__"))
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        coroutine = function(*args, **kwargs)
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            return _run_in_thread(coroutine)
        return asyncio.run(coroutine)

    wrapper.__name__ = wrapper.__qualname__ = function.__name__.removesuffix("_async")
    return wrapper


def _run_in_thread[T](coroutine: Coroutine[Any, Any, T]) -> T:
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)

    def run_task() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.get_loop().run_until_complete(task)

    with ThreadPoolExecutor(1) as executor:
        try:
            return executor.submit(run_task).result()
        except KeyboardInterrupt:
            with suppress(RuntimeError):  # The loop has closed already.
                loop.call_soon_threadsafe(task.cancel)
            raise
