"""One agent instance's access to the gateway."""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable
from typing import Any

from attrs import define

from panelbench_core.errors import GameFailed
from panelbench_core.redaction import REDACTED, Redactor
from panelbench_core.spec.seat import AgentRequest, Reply, Request, Settings

TOKEN_PREFIX = "panelbench-"
SETTINGS = Settings(request_seconds=600)
"""A panel's frozen settings do not apply to a gateway call, whose length the agent chooses."""

type ModelCaller = Callable[[AgentRequest], Awaitable[Reply]]


@define
class Turn:
    """A move in progress. `abort` cancels it."""

    request: Request
    call_model: ModelCaller
    abort: Callable[[], None]


@define
class _Exchange:
    task: asyncio.Task[Reply]
    is_connected: Callable[[], bool]
    is_delivered: bool = False


class Session:
    """Converts HTTP requests into the calls of the current `turn`. Its first `error` fails the episode."""

    def __init__(self, default_model: str, redact: Redactor) -> None:
        self.token = f"{TOKEN_PREFIX}{secrets.token_hex(24)}"
        self.error: Exception | None = None
        self._default_model = default_model
        self._redact = redact
        self._turn: Turn | None = None
        self._exchanges: dict[tuple[str, str], list[_Exchange]] = {}

    @property
    def is_in_turn(self) -> bool:
        return self._turn is not None

    def set_turn(self, turn: Turn | None) -> None:
        self._turn = turn
        self._exchanges.clear()

    def check_delivery(self) -> None:
        """Raise if the agent moved without one of its replies, since its move would depend on the server's speed."""
        if not all(exchange.is_delivered for exchanges in self._exchanges.values() for exchange in exchanges):
            raise GameFailed(
                "timeout", "the agent moved before it had the reply to one of its calls. Raise its client's timeout."
            )

    def fail(self, error: Exception) -> None:
        """Record `error` and abort the turn, so that the agent can neither hide the error nor retry forever."""
        if self.error is None:
            self.error = error
            if self._turn:
                self._turn.abort()

    async def forward(
        self, api: str, content: bytes, is_retry: bool, is_connected: Callable[[], bool]
    ) -> tuple[Reply, dict[str, Any]]:
        """Return the reply to the request body `content`, and the parsed body.

        A client that timed out gets the reply to its first attempt, since a second sample would favor short replies.
        """
        if self.error:
            raise self.error
        if (turn := self._turn) is None:
            raise GameFailed("plugin_error", "the agent called the gateway between two moves")
        text = self._redact(content.decode(errors="replace").replace(self.token, REDACTED))
        body = _parse_body(text, api)
        exchanges = self._exchanges.setdefault((api, text), [])
        abandoned_exchanges = [
            exchange for exchange in exchanges if not (exchange.is_delivered or exchange.is_connected())
        ]
        if candidates := abandoned_exchanges or (exchanges if is_retry else []):
            exchange = candidates[-1]
        else:
            call = turn.call_model(self._build_request(turn.request, api, body))
            exchanges.append(exchange := _Exchange(asyncio.ensure_future(call), is_connected))
        exchange.is_connected = is_connected
        reply = await asyncio.shield(exchange.task)
        exchange.is_delivered |= is_connected()
        return reply, body

    def _build_request(self, move_request: Request, api: str, body: dict[str, Any]) -> AgentRequest:
        params = {name: value for name, value in body.items() if name not in ("stream", "stream_options")}
        messages, tools = params.pop(_get_conversation_field(api)), tuple(params.pop("tools", None) or ())
        if params.get("model") in (None, "", self._default_model):
            params.pop("model", None)
        return AgentRequest(move_request.seat, messages, tools, SETTINGS, move_request.game, params=params, api=api)


def _get_conversation_field(api: str) -> str:
    return "input" if api == "responses" else "messages"


def _parse_body(text: str, api: str) -> dict[str, Any]:
    """Raise `GameFailed` unless `text` is a request that can be stored and forwarded."""
    name = _get_conversation_field(api)
    try:
        body = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise GameFailed("plugin_error", f"the agent's request to /{api} is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise GameFailed("plugin_error", f"the agent's request to /{api} is not a JSON object")
    if api == "responses" and isinstance(body.get(name), str):
        body[name] = [{"role": "user", "content": body[name]}]
    for field, items in ((name, body.get(name)), ("tools", body.get("tools") or [])):
        if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
            raise GameFailed("plugin_error", f"in the agent's request to /{api}, {field} is not a list of objects")
    if body.get("background"):
        raise GameFailed("plugin_error", "the gateway does not support background responses")
    return body
