"""Sends one request to a model, in a form that its server accepts."""

from functools import partial
from time import monotonic

from attrs import evolve

from panelbench.providers.http.errors import RequestError
from panelbench.providers.http.transport import Transport
from panelbench.providers.messages import fill_empty_messages, merge_system_into_user
from panelbench.providers.params import merge_params
from panelbench.providers.provider import Json, Provider
from panelbench.providers.response_parsing import ResponseParser
from panelbench.providers.streaming import ADAPTED_REQUEST, StreamNegotiator
from panelbench_core.json_encoding import encode_call_json
from panelbench_core.spec.seat import AgentRequest, Message, Reply, Request, Settings

HEALTH_CHECK_PROMPT = "Reply with OK."
HEALTH_CHECK_TOKENS = 256


class ModelClient:
    """The HTTP client of one model. Create it in the event loop that uses it. The caller closes `transport`."""

    def __init__(self, title: str, provider: Provider, *, forwards_raw: bool = False) -> None:
        access = provider.access
        self._provider = provider
        self._url = provider.url()
        self.transport = Transport(access, provider.headers(access.key), provider.stream_assembler)
        self._parser = ResponseParser(title, provider, self.transport, forwards_raw=forwards_raw)
        self._negotiator = StreamNegotiator(provider)

    def build_body(self, request: Request, settings: Settings) -> Json:
        options = self._provider.options
        if options.overrides.get("system_role") == "user":
            request = evolve(request, messages=merge_system_into_user(request.messages))
        body = self._provider.body(request, settings)
        params = options.params
        if "stream" in params and "stream" not in body:
            params = {name: value for name, value in params.items() if name != "stream"}  # The API has no such field.
        return merge_params(body, params)

    async def send(self, request: Request, settings: Settings, body: Json) -> tuple[Reply, int]:
        """Returns the reply and the request's size in bytes, or raises `RequestError`. `body` is from `build_body`."""
        try:
            return await self._negotiator.send(request, settings, body, partial(self._send_body, settings))
        except RequestError as error:
            is_rejected = error.cause == "rejected"
            if not (is_rejected and self._provider.rename_field(error.message, body)):
                # A chat template's exception may arrive as HTTP 500. The placeholder is not remembered for later
                # requests, so that no prompt depends on the errors of another game.
                is_template_error = error.status == 500 and "empty_message" in error.hints
                messages = fill_empty_messages(request.messages)
                if not (is_rejected or is_template_error) or messages == request.messages:
                    raise
                request = evolve(request, messages=messages)
                if self.build_body(request, settings) == body:
                    raise
        request.retries.append(ADAPTED_REQUEST)
        return await self.send(request, settings, self.build_body(request, settings))

    async def send_unchanged(self, request: Request, settings: Settings, body: Json) -> tuple[Reply, int]:
        """Like `send`, but a rejected `body` is adapted only in whether it is streamed."""
        return await self._negotiator.send(request, settings, body, partial(self._send_body, settings))

    async def send_health_check(self, request: Request, settings: Settings) -> None:
        """Send `request` with a trivial prompt. Its settings, tools and system role may be at fault, so they stay."""
        messages: list[Message] = [{"role": "user", "content": HEALTH_CHECK_PROMPT}]
        if isinstance(request, AgentRequest):  # Its form is the agent's, and may be that of another API.
            request = evolve(request, tools=())
            settings = evolve(settings, max_tokens=settings.max_tokens or HEALTH_CHECK_TOKENS)
        elif any(message["role"] == "system" for message in request.messages):
            messages.insert(0, {"role": "system", "content": HEALTH_CHECK_PROMPT})
        request = evolve(request, messages=messages, retries=[])
        await self.send(request, settings, self.build_body(request, settings))

    async def _send_body(self, settings: Settings, body: Json) -> tuple[Reply, int]:
        encoded_body, start_time = encode_call_json(body), monotonic()
        response = await self.transport.exchange(self._url, encoded_body, settings.request_seconds)
        return self._parser.parse(response, round(monotonic() - start_time, 3), body, settings), len(encoded_body)
