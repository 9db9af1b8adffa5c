"""Sends an agent's own calls, whose model, settings and API the agent chooses."""

from attrs import evolve
from yarl import URL

from panelbench.providers.client import ModelClient
from panelbench.providers.formats.anthropic import Anthropic
from panelbench.providers.formats.chat_completions import ChatCompletions
from panelbench.providers.formats.conversion import convert_to_anthropic, convert_to_responses
from panelbench.providers.formats.responses import Responses
from panelbench.providers.http.errors import RequestError
from panelbench.providers.messages import merge_system_into_user
from panelbench.providers.params import get_token_cap, list_cap_fields, merge_params
from panelbench.providers.provider import Json, Provider
from panelbench.providers.streaming import ADAPTED_REQUEST
from panelbench_core.errors import SetupError
from panelbench_core.spec.seat import AgentRequest, Reply, Request, Settings

FORMATS: dict[str, type[Provider]] = {
    "chat/completions": ChatCompletions,
    "responses": Responses,
    "messages": Anthropic,
}
"""By API name, which is the endpoint's path under `/v1`."""


class AgentClient:
    """Must be used in one event loop. It connects on demand, since most policies serve no agent."""

    def __init__(self, title: str, provider: Provider) -> None:
        self._title = title
        self._provider = provider
        self._api = next((api for api, format_type in FORMATS.items() if isinstance(provider, format_type)), None)
        self._clients: dict[str | None, tuple[Provider, ModelClient]] = {}

    async def close(self) -> None:
        for _, client in self._clients.values():
            await client.transport.close()

    async def send(self, request: AgentRequest, settings: Settings) -> tuple[Reply, int]:
        """Return the reply and the request's size in bytes, or raise `RequestError`."""
        if self._api is None:
            raise SetupError(
                f"{self._title} supports none of the APIs {', '.join(FORMATS)}, so an agent can call it only through "
                "`ask`, with text messages and no options"
            )
        api = request.api or self._api
        if request.api not in self._clients:
            provider = self._provider if api == self._api else _switch_api(self._provider, self._api, api)
            self._clients[request.api] = provider, ModelClient(self._title, provider, forwards_raw=bool(request.api))
        provider, client = self._clients[request.api]
        if provider.options.overrides.get("system_role") == "user" and request.api in (None, "chat/completions"):
            request = evolve(request, messages=merge_system_into_user(request.messages))
        body = (_build_forwarded_body if request.api else _build_converted_body)(provider, request, settings)
        if list_cap_fields(provider.options.params):
            body |= dict.fromkeys(list_cap_fields(body))
        body = merge_params(body, provider.options.params)
        try:
            return await client.send_unchanged(request, evolve(settings, max_tokens=get_token_cap(body, None)), body)
        except RequestError as error:
            if error.cause == "not_found":
                error.message += f"; the agent requested the model {body['model']} from /{api}"
            if request.api or error.cause != "rejected" or not provider.rename_field(error.message, body):
                raise
        request.retries.append(ADAPTED_REQUEST)
        return await self.send(request, settings)


def keep_text_messages(request: AgentRequest) -> AgentRequest:
    """Return `request` with only the messages whose content is a string."""
    text_messages = [message for message in request.messages if isinstance(message.get("content"), str)]
    return evolve(request, messages=text_messages)


def _build_forwarded_body(provider: Provider, request: AgentRequest, settings: Settings) -> Json:
    """`settings` has only the user's profile and overrides, which apply where the agent sets nothing."""
    if list_cap_fields(request.params):
        settings = evolve(settings, max_tokens=None)
    defaults = provider.body(Request(request.seat, []), settings)
    defaults.pop("store", None)  # An SDK may refer to stored responses by id.
    conversation = {"input" if request.api == "responses" else "messages": request.messages}
    return merge_params(defaults, {**request.params, **conversation, "tools": request.tools or None})


def _build_converted_body(provider: Provider, request: AgentRequest, settings: Settings) -> Json:
    """The messages and `params` of `request` have the form of chat completions."""
    params = request.params
    sampling = {name: params[name] for name in ("temperature", "top_p", "max_tokens") if name in params}
    if "tool_choice" in params:
        sampling["tool_choice"] = None
    body = provider.body(Request(request.seat, [], request.tools), evolve(settings, **sampling))
    if isinstance(provider, Anthropic):
        fields = convert_to_anthropic(request.messages, params)
    elif isinstance(provider, Responses):
        fields = convert_to_responses(request.messages, params)
    else:
        fields = {name: params[name] for name in ("tool_choice", "response_format") if name in params}
        fields["messages"] = request.messages
    return merge_params(body, fields | {"model": params.get("model", provider.model)})


def _switch_api(provider: Provider, provider_api: str, api: str) -> Provider:
    """Return a provider for the endpoint `api` on the server of `provider`, with the same credentials."""
    url = provider.url()
    endpoint_url = url.with_path(url.path.removesuffix(provider_api) + api, keep_query=True)

    class SiblingEndpoint(FORMATS[api]):  # type: ignore[misc,valid-type]
        def url(self) -> URL:
            return endpoint_url

        def headers(self, key: str) -> dict[str, str]:
            return {**super().headers(key), **provider.headers(key)}

    sibling: Provider = SiblingEndpoint(provider.model, provider.access, provider.options)
    return sibling
