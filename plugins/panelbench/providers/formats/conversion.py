"""Converts tool calls, tool results, content parts and request fields from chat completions to the other formats."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from panelbench.providers.messages import NO_TEXT
from panelbench.providers.provider import Json

_ANTHROPIC_TOOL_CHOICES = {"auto": "auto", "required": "any", "none": "none"}


def convert_to_responses(messages: Sequence[Any], params: Mapping[str, Any]) -> Json:
    """Return the Responses fields for `messages`, and for `tool_choice` and `response_format` in `params`."""
    fields: Json = {"input": [item for message in messages for item in _iter_response_items(message)]}
    match params.get("tool_choice"):
        case {"function": {"name": name}}:
            fields["tool_choice"] = {"type": "function", "name": name}
        case str(choice):
            fields["tool_choice"] = choice
    if response_format := params.get("response_format"):
        fields["text"] = {"format": {"type": response_format["type"], **response_format.get("json_schema", {})}}
    return fields


def convert_to_anthropic(messages: Sequence[Any], params: Mapping[str, Any]) -> Json:
    """Return the Messages fields for `messages`, and for `tool_choice` and `response_format` in `params`."""
    system: list[Json] = []
    turns: list[Json] = []
    for message in messages:
        role, blocks = "assistant" if message["role"] == "assistant" else "user", _list_anthropic_blocks(message)
        if message["role"] in ("system", "developer"):
            system += blocks
        elif turns and turns[-1]["role"] == role:  # The results of parallel tool calls must be in one turn.
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks})
    for turn in turns:
        turn["content"] = turn["content"] or [{"type": "text", "text": NO_TEXT}]
    fields: Json = {"system": system or None, "messages": turns}
    match params.get("tool_choice"):
        case {"function": {"name": name}}:
            fields["tool_choice"] = {"type": "tool", "name": name}
        case str(choice):
            fields["tool_choice"] = {"type": _ANTHROPIC_TOOL_CHOICES[choice]}
    match params.get("response_format"):
        case {"json_schema": {"schema": schema}}:
            fields["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        case {"type": format_type} if format_type != "text":
            raise ValueError(f"an anthropic/ model needs a response_format with a JSON schema, not {format_type}")
    return fields


def _iter_response_items(message: Json) -> Iterator[Json]:
    content = message.get("content")
    if isinstance(content, list):
        content = [_convert_response_part(part, message["role"]) for part in content]
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}
    elif content is not None:
        yield {"role": message["role"], "content": content}
    for call in message.get("tool_calls") or ():
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _convert_response_part(part: Json, role: str) -> Json:
    match part:
        case {"type": "text", "text": text}:
            return {"type": "output_text" if role == "assistant" else "input_text", "text": text}
        case {"type": "image_url", "image_url": image}:
            return {"type": "input_image", "image_url": image["url"], "detail": image.get("detail", "auto")}
    return part


def _list_anthropic_blocks(message: Json) -> list[Json]:
    content = message.get("content") or []
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    blocks = [_convert_anthropic_part(part) for part in parts if part["type"] != "text" or part["text"].strip()]
    if message["role"] == "tool":
        return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": blocks}]
    for call in message.get("tool_calls") or ():
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"] or "{}")
        blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
    return blocks


def _convert_anthropic_part(part: Json) -> Json:
    if part["type"] != "image_url":
        return part
    url = part["image_url"]["url"]
    media_type, is_inline, data = url.removeprefix("data:").partition(";base64,")
    source = {"type": "base64", "media_type": media_type, "data": data} if is_inline else {"type": "url", "url": url}
    return {"type": "image", "source": source}
