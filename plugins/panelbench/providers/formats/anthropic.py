"""Anthropic's Messages API."""

from panelbench.providers.formats.fields import build_tool_call, get_optional_text, parse_count, replace_surrogates
from panelbench.providers.formats.streams import AnthropicAssembler
from panelbench.providers.formats.thinking import HIDDEN_THINKING
from panelbench.providers.messages import NO_TEXT
from panelbench.providers.provider import Json, Provider
from panelbench_core.errors import SetupError
from panelbench_core.spec.seat import Message, Reply, Request, Settings, Tool, Usage

_TOOL_CHOICES = {"auto": {"type": "auto"}, "required": {"type": "any"}, None: None}


class Anthropic(Provider):
    key_variable = "ANTHROPIC_API_KEY"
    token_variable = "ANTHROPIC_AUTH_TOKEN"
    default_url = "https://api.anthropic.com"
    url_variables = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE")
    path = "/v1/messages"
    stream_assembler = AnthropicAssembler

    def headers(self, key: str) -> dict[str, str]:
        credential = {"x-api-key": key} if key and not self.access.is_token else super().headers(key)
        return {"anthropic-version": "2023-06-01"} | credential

    def check(self, settings: Settings) -> None:
        if settings.max_tokens is None and not self.options.params.get("max_tokens"):
            raise SetupError(f"anthropic/{self.model} needs a token cap: add --override max_tokens=N")

    def body(self, request: Request, settings: Settings) -> Json:
        system = "\n\n".join(message["content"] for message in request.messages if message["role"] == "system")
        return {
            "model": self.model,
            "system": replace_surrogates(system) if system.strip() else None,
            "messages": _convert_messages(request.messages),
            "temperature": settings.temperature,
            "top_p": settings.top_p,
            "max_tokens": settings.max_tokens,
            "tools": [_convert_tool(tool) for tool in request.tools] or None,
            "tool_choice": _TOOL_CHOICES[settings.tool_choice] if request.tools else None,
            "output_config": self.reasoning_effort and {"effort": self.reasoning_effort},
            "stream": False,
        }

    def reply(self, response: Json) -> Reply:
        blocks, stop = response["content"], get_optional_text(response["stop_reason"])
        if stop is None or not isinstance(blocks, list):
            raise ValueError("the message is unfinished")
        texts = [block["text"] for block in blocks if block["type"] == "text"]
        thinking_texts = [
            block.get("thinking", "") for block in blocks if block["type"] in ("thinking", "redacted_thinking")
        ]
        return Reply(
            "".join(texts) if texts else None,
            tuple(
                build_tool_call(block["name"], block["input"], block["id"])
                for block in blocks
                if block["type"] == "tool_use"
            ),
            ("".join(thinking_texts) or HIDDEN_THINKING) if thinking_texts else None,
            stop,
            get_optional_text(response.get("model")),
            _parse_usage(response.get("usage")),
        )


def _parse_usage(counts: object) -> Usage | None:
    cached, output_tokens = parse_count(counts, "cache_read_input_tokens"), parse_count(counts, "output_tokens")
    input_tokens = parse_count(counts, "input_tokens") + parse_count(counts, "cache_creation_input_tokens") + cached
    if not (isinstance(counts, dict) and (input_tokens or output_tokens)):
        return None
    reasoning = parse_count(counts.get("output_tokens_details"), "thinking_tokens")
    return Usage(
        input_tokens=input_tokens, output_tokens=output_tokens, cached_tokens=cached, reasoning_tokens=reasoning
    )


def _convert_messages(messages: list[Message]) -> list[Json]:
    """Return the non-system `messages` as turns, padded with placeholder user turns.

    The first and last turns must be the user's: a final assistant turn would be a prefill.
    """
    turns: list[Json] = [
        {
            "role": message["role"],
            "content": replace_surrogates(message["content"]) if message["content"].strip() else NO_TEXT,
        }
        for message in messages
        if message["role"] != "system"
    ]
    if not turns or turns[0]["role"] != "user":
        turns.insert(0, {"role": "user", "content": NO_TEXT})
    if turns[-1]["role"] != "user":
        turns.append({"role": "user", "content": NO_TEXT})
    return turns


def _convert_tool(tool: Tool) -> Json:
    function = tool["function"]
    fields = {name: function[name] for name in ("name", "description", "strict") if name in function}
    return fields | {"input_schema": function.get("parameters") or {"type": "object"}}
