"""Decides whether a request is streamed, and learns which modes a server supports."""

from collections.abc import Awaitable, Callable
from enum import Enum, auto

from panelbench.providers.http.errors import RequestError
from panelbench.providers.http.retries import GATEWAY_TIMEOUT_STATUSES
from panelbench.providers.params import get_token_cap, merge_params
from panelbench.providers.provider import Json, Provider
from panelbench_core.spec.seat import Reply, Request, Settings

MAX_UNSTREAMED_TOKENS = 1024
"""A longer generation can outlast a gateway's idle timeout, and retrying it would favour short replies."""
ADAPTED_REQUEST = "renamed_field"
"""The stored retry cause for a request that is resent in a form that the server accepts."""


type SendBody = Callable[[Json], Awaitable[tuple[Reply, int]]]


class _Mode(Enum):
    UNSTREAMED = auto()
    STREAMED = auto()
    STREAMED_WITHOUT_OPTIONS = auto()


class StreamNegotiator:
    """Finds the streaming mode that one model's server accepts. A mode is cached once it has produced a reply."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._params = provider.options.params
        self._needs_usage = provider.options.has_budget or provider.options.price is not None
        self._confirmed_modes: dict[tuple[bool, bool], _Mode] = {}
        """By (is_long, has_tools), since some servers stream only without tools."""
        self._has_gateway_timeout = False

    async def send(self, request: Request, settings: Settings, body: Json, send_body: SendBody) -> tuple[Reply, int]:
        """Return the result of `send_body` for the first mode that the server accepts."""
        if self._provider.stream_assembler is None or "stream" not in body or self._params.get("stream") is False:
            return await send_body(body)
        cap = get_token_cap(self._params, settings.max_tokens)
        is_long = cap is None or not 0 < cap <= MAX_UNSTREAMED_TOKENS
        key = is_long, "tools" in body
        confirmed_mode = self._confirmed_modes.get(key)
        modes = [confirmed_mode] if confirmed_mode else self._list_modes(is_long, is_required=bool(body["stream"]))
        while True:
            mode = modes.pop(0)
            try:
                reply, request_bytes = await send_body(self._apply_mode(body, mode))
            except RequestError as error:
                if is_long and mode is _Mode.UNSTREAMED and error.status in GATEWAY_TIMEOUT_STATUSES:
                    self._has_gateway_timeout = True
                    self._confirmed_modes.pop(key, None)
                if not (modes and _may_reject_mode(error, mode)):
                    raise
            else:
                # Some servers report token counts only when they do not stream. That risks a gateway's timeout.
                lacks_usage = self._needs_usage and mode is not _Mode.UNSTREAMED and reply.usage is None
                if lacks_usage and _Mode.UNSTREAMED in modes and not self._has_gateway_timeout:
                    modes = [_Mode.UNSTREAMED, mode]
                else:
                    self._confirmed_modes.setdefault(key, mode)
                    return reply, request_bytes
            request.retries.append(ADAPTED_REQUEST)

    def _list_modes(self, is_long: bool, is_required: bool) -> list[_Mode]:
        streamed = [_Mode.STREAMED, _Mode.STREAMED_WITHOUT_OPTIONS][: 2 if self._provider.stream_options else 1]
        if is_required:
            return streamed
        return [*streamed, _Mode.UNSTREAMED] if is_long else [_Mode.UNSTREAMED, *streamed]

    def _apply_mode(self, body: Json, mode: _Mode) -> Json:
        if mode is _Mode.UNSTREAMED:
            return body
        options = self._provider.stream_options if mode is _Mode.STREAMED else None
        user_options = {name: value for name, value in self._params.items() if name == "stream_options"}
        return body | merge_params({"stream": True, "stream_options": options}, user_options)


def _may_reject_mode(error: RequestError, mode: _Mode) -> bool:
    """Return whether `error` may be a rejection of `mode`.

    Any rejection of a streamed request counts, since a false positive costs only more rejected requests.
    """
    return "stream_mode" in error.hints or (error.cause == "rejected" and mode is not _Mode.UNSTREAMED)
