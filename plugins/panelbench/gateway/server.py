"""The gateway's HTTP server."""

import asyncio
import socket
from collections.abc import Callable, Mapping, Sequence

from aiohttp import web

from panelbench.gateway.responses import encode_response
from panelbench.gateway.session import Session
from panelbench.providers.agent_client import FORMATS
from panelbench_core.errors import GameFailed, to_failure

MAX_REQUEST_BYTES = 32 * 2**20
SHUTDOWN_SECONDS = 0.1
_ENDPOINTS = ", ".join(f"/{api}" for api in FORMATS)


class GatewayServer:
    """Serves `sessions`, which are by token, on `listener`. `record_refusal` gets the tokens of a call of no move."""

    def __init__(
        self, listener: socket.socket, sessions: Mapping[str, Session], record_refusal: Callable[[Sequence[str]], None]
    ) -> None:
        self._record_refusal = record_refusal
        self._listener = listener
        self._sessions = sessions

    async def serve(self) -> None:
        """Run until cancelled."""
        runner = web.ServerRunner(web.Server(self._handle_request, access_log=None), shutdown_timeout=SHUTDOWN_SECONDS)
        await runner.setup()
        try:
            await web.SockSite(runner, self._listener, backlog=socket.SOMAXCONN).start()
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()

    async def _handle_request(self, request: web.BaseRequest) -> web.Response:
        headers = request.headers
        tokens = headers.get("Authorization", "").removeprefix("Bearer "), headers.get("x-api-key", "")
        session = next(filter(None, map(self._sessions.get, tokens)), None)
        # The Anthropic SDK appends /v1 to the base URL, and the OpenAI SDK does not.
        api = request.path.removeprefix("/v1").removeprefix("/v1").strip("/")
        if api in FORMATS and not (session and session.is_in_turn):
            self._record_refusal(tokens)
        if session is None:
            return _build_error_response(401, "the API key is not the token of an agent in a running game")
        if request.method != "POST":  # SDKs probe for optional features, such as a list of models.
            return _build_error_response(404, f"the gateway serves only POST {_ENDPOINTS}")
        try:
            if api not in FORMATS:
                raise GameFailed("plugin_error", f"the agent called /{api:.100}, and the gateway serves {_ENDPOINTS}")
            content = await _read_body(request)
            is_retry = headers.get("x-stainless-retry-count", "0") != "0"
            reply, body = await session.forward(api, content, is_retry, lambda: request.transport is not None)
            content_type, text = encode_response(api, reply, body)
        except ConnectionError:
            return _build_error_response(400, "the request is incomplete")
        except Exception as error:
            session.fail(error)
            return _build_error_response(400, to_failure(error).message)
        return web.Response(body=text.encode(errors="replace"), content_type=content_type)


async def _read_body(request: web.BaseRequest) -> bytes:
    content = bytearray()
    while chunk := await request.content.readany():
        content += chunk
        if len(content) > MAX_REQUEST_BYTES:
            raise GameFailed("plugin_error", f"the agent's request exceeds the limit of {MAX_REQUEST_BYTES >> 20} MiB")
    return bytes(content)


def _build_error_response(status: int, message: str) -> web.Response:
    """The body has the form of both OpenAI's and Anthropic's errors. The run has already done all useful retries."""
    body = {"type": "error", "error": {"type": "invalid_request_error", "message": f"panelbench: {message}"}}
    return web.json_response(body, status=status, headers={"x-should-retry": "false"})
