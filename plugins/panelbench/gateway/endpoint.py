"""One agent policy's gateway, which listens only once an agent has read its URL."""

import asyncio
import socket
import sys
from collections.abc import Sequence
from contextvars import Context, ContextVar
from functools import cache
from threading import Lock
from typing import Any

from panelbench.gateway.session import TOKEN_PREFIX, Session
from panelbench_core.errors import SetupError

HOST = "127.0.0.1"

current_gateway = ContextVar[tuple["Gateway", Session] | None]("current_gateway", default=None)
"""Set while the code of an in-process agent runs."""


class Gateway:
    """Must be created and closed in the run's event loop. `sessions` are by token.

    `refusal_count` counts the refused calls that may belong to any move in progress. If `can_share_tokens` is false, a
    call with an expired token belongs to no move in progress, and is not counted.
    """

    def __init__(self, *, can_share_tokens: bool) -> None:
        self.refusal_count = 0
        self._can_share_tokens = can_share_tokens
        self.sessions: dict[str, Session] = {}
        self.loop = asyncio.get_running_loop()
        self.address: tuple[str, int] | None = None
        self._lock = Lock()
        self._listener: socket.socket | None = None
        self._server_task: asyncio.Task[None] | None = None

    def listen(self) -> str:
        """Return the base URL, and start the server if necessary. This may be called from any thread."""
        with self._lock:
            if self.address is None:
                self._listener = socket.create_server((HOST, 0), backlog=socket.SOMAXCONN)
                self.address = self._listener.getsockname()
                self.loop.call_soon_threadsafe(self._start_server, self._listener, context=Context())
        return f"http://{HOST}:{self.address[1]}/v1"

    async def close(self) -> None:
        if self._server_task:
            self._server_task.cancel()
            await asyncio.wait([self._server_task])
        if self._listener:
            self._listener.close()

    def _record_refusal(self, tokens: Sequence[str]) -> None:
        if self._can_share_tokens or not any(token.startswith(TOKEN_PREFIX) for token in tokens):
            self.refusal_count += 1

    def _start_server(self, listener: socket.socket) -> None:
        from panelbench.gateway.server import GatewayServer  # Imports aiohttp, which other agents do not need.

        if listener.fileno() >= 0:
            server = GatewayServer(listener, self.sessions, self._record_refusal)
            self._server_task = self.loop.create_task(server.serve())


@cache
def reject_blocking_clients() -> None:
    """Make a blocking connection to the gateway from its own event loop an error. It would otherwise deadlock."""

    def check_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and (current := current_gateway.get()):
            (gateway, session), (connection, address) = current, arguments
            if address == gateway.address and connection.getblocking() and asyncio._get_running_loop() is gateway.loop:
                error = SetupError(
                    "the agent uses a synchronous client in `async def act`, which blocks the gateway. "
                    "Use the SDK's async client, or define `act` without `async`."
                )
                session.fail(error)
                raise error

    sys.addaudithook(check_event)
