"""Wraps the user's Python callable as a policy."""

import inspect
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from hashlib import sha256
from pathlib import Path
from pkgutil import resolve_name
from time import perf_counter

from attrs import evolve

from panelbench.policies.agent import PythonAgentPolicy, is_agent
from panelbench.policies.answers import copy_request, parse_answer, redact_reply
from panelbench.policies.definitions import get_version, read_object_sources
from panelbench.policies.source_files import read_named_module
from panelbench.policies.threads import ThreadPool
from panelbench.policies.timeouts import CallTimeout, get_timeout_seconds
from panelbench_core.errors import GameFailed, SetupError
from panelbench_core.limiter import ConcurrencyLimiter
from panelbench_core.redaction import build_move_redactor
from panelbench_core.spec.case import Case
from panelbench_core.spec.panel import Panel
from panelbench_core.spec.policy import Policy, SeatOptions
from panelbench_core.spec.seat import Reply, Request, Seat

RequestHandler = Callable[[Request], str | Reply | Awaitable[str | Reply]]
ASYNC_CONCURRENCY = 32


def import_policy(name: str, options: SeatOptions) -> Policy:
    target = name.removeprefix("python:")
    if ":" not in target:
        raise SetupError(f"{name} lacks a callable: write python:MODULE:CALLABLE")
    # As with `python -m`, a module in the working directory is importable.
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        handler = resolve_name(target)
    except (Exception, SystemExit) as error:
        raise SetupError(f"cannot load {name}: {type(error).__name__}: {error}") from error
    if not (callable(handler) or is_agent(handler)):
        raise SetupError(f"{name} is a {type(handler).__name__}, not a callable")
    module_name = target.partition(":")[0]
    source_files = read_named_module(module_name)
    policy = (PythonAgentPolicy if is_agent(handler) else PythonPolicy)(name, handler, options)
    # The module's source already covers the `<...>` entries of anonymous callables, so drop them.
    policy.source_files = {key: text for key, text in policy.source_files.items() if "<" not in key} | source_files
    if module_path := getattr(sys.modules[module_name], "__file__", None):
        policy.origin = sha256(Path(module_path).read_bytes()).hexdigest()
    return policy


class PythonPolicy(Policy):
    """Answers with `handler`.

    A synchronous one runs in a thread, by default serially, since it may not be thread-safe.
    """

    def __init__(self, name: str, handler: RequestHandler, options: SeatOptions) -> None:
        self.name = name
        self.version = get_version(handler)
        self.source_files = read_object_sources(handler)
        self._handler = handler
        self._options = options
        self._is_async = any(map(inspect.iscoroutinefunction, (handler, type(handler).__call__)))
        self.sync_handler = None if self._is_async else handler
        self._threads = ThreadPool()
        concurrency = options.concurrency or (ASYNC_CONCURRENCY if self._is_async else 1)
        self.limiter = options.shared.setdefault((PythonPolicy, self._is_async), ConcurrencyLimiter(concurrency))

    async def start(self) -> None:
        self._redact = build_move_redactor()

    async def close(self) -> None:
        self._threads.close()

    def seat(self, panel: Panel, case: Case | None) -> Seat:
        return self._answer_request

    async def _answer_request(self, request: Request) -> Reply:
        request = copy_request(request, self._options.apply_overrides(request.settings))
        start_time = perf_counter()
        answer = await CallTimeout(self.name, get_timeout_seconds(self._options)).run(self._call_handler(request))
        reply = redact_reply(parse_answer(answer), self._redact)
        usage, price = reply.usage, self._options.price
        if usage and price:
            usage = price.fill_cost(usage)
        return evolve(reply, usage=usage, seconds=round(perf_counter() - start_time, 3))

    async def _call_handler(self, request: Request) -> object:
        if self._is_async:
            answer = self._handler(request)
        else:
            answer = await self._threads.run(partial(self._call_sync_handler, request))
        return await answer if inspect.isawaitable(answer) else answer

    def _call_sync_handler(self, request: Request) -> str | Reply | Awaitable[str | Reply]:
        try:
            return self._handler(request)
        except StopIteration as error:  # A future cannot hold this exception.
            raise GameFailed("plugin_error", f"{type(error).__name__}: {error}") from error
