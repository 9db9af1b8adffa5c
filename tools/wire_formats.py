"""Builds responses, and validates requests and events, with the types of the official SDKs."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from anthropic.types import Message, RawMessageStreamEvent
from anthropic.types.message_create_params import MessageCreateParams
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.chat.completion_create_params import CompletionCreateParams
from openai.types.responses import Response, ResponseStreamEvent
from openai.types.responses.response_create_params import ResponseCreateParams
from pydantic import TypeAdapter

from panelbench import Reply

Json = dict[str, Any]
_REQUEST_TYPES: dict[str, Any] = {
    "completions": CompletionCreateParams,
    "responses": ResponseCreateParams,
    "messages": MessageCreateParams,
}
_EVENT_TYPES: dict[str, Any] = {
    "completions": ChatCompletionChunk,
    "responses": ResponseStreamEvent,
    "messages": RawMessageStreamEvent,
}


def get_api_name(path: str) -> str:
    return path.partition("?")[0].rpartition("/")[2]


def validate_request(path: str, body: Json) -> Any:
    """Validate a request body with the SDK's types. They drop unknown keys, so a valid body must stay unchanged."""

    def expand_iterators(value: object) -> object:  # Pydantic validates iterables lazily.
        if isinstance(value, dict):
            return {name: expand_iterators(item) for name, item in value.items()}
        return [expand_iterators(item) for item in value] if isinstance(value, list | Iterator) else value

    return expand_iterators(_get_adapter(_REQUEST_TYPES[get_api_name(path)]).validate_python(body))


def validate_event(path: str, event: Json) -> Any:
    """Return the SDK's object for a streamed event of the API at `path`."""
    return _get_adapter(_EVENT_TYPES[get_api_name(path)]).validate_python(event)


def build_response_body(path: str, reply: Reply) -> Json:
    """Return `reply`, including its reasoning, as a response body of the API at `path`."""
    return {"completions": _build_completion, "responses": _build_response, "messages": _build_message}[
        get_api_name(path)
    ](reply)


@cache
def _get_adapter(sdk_type: Any) -> TypeAdapter[Any]:
    return TypeAdapter(sdk_type)


def _build_completion(reply: Reply) -> Json:
    calls = [
        {"id": f"call_{index}", "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for index, call in enumerate(reply.tool_calls, 1)
    ]
    message = {"role": "assistant", "content": reply.content, "tool_calls": calls or None, "reasoning": reply.reasoning}
    choice = {"index": 0, "finish_reason": reply.finish_reason or "stop", "message": message}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    envelope = {"id": "1", "object": "chat.completion", "created": 0, "model": reply.model or ""}
    return ChatCompletion.model_validate(envelope | {"choices": [choice], "usage": usage}).model_dump(mode="json")


def _build_response(reply: Reply) -> Json:
    items: list[Json] = []
    if reply.reasoning:
        items.append(
            {"id": "rs_1", "type": "reasoning", "summary": [{"type": "summary_text", "text": reply.reasoning}]}
        )
    if reply.content is not None:
        text = {"type": "output_text", "text": reply.content, "annotations": []}
        items.append({"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": [text]})
    for index, call in enumerate(reply.tool_calls, 1):
        items.append(
            {
                "id": f"fc_{index}",
                "type": "function_call",
                "call_id": f"call_{index}",
                "name": call.name,
                "arguments": call.arguments,
            }
        )
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(reply.finish_reason or "")
    usage: Json = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    usage["input_tokens_details"] = {"cached_tokens": 4, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 3 if reply.reasoning else 0}
    response: Json = {"id": "resp_1", "object": "response", "created_at": 0, "model": reply.model or "", "usage": usage}
    response |= {"status": "incomplete" if reason else "completed", "incomplete_details": reason and {"reason": reason}}
    response |= {"output": items, "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return Response.model_validate(response).model_dump(mode="json")


def _build_message(reply: Reply) -> Json:
    blocks: list[Json] = []
    if reply.reasoning:
        blocks.append({"type": "thinking", "thinking": reply.reasoning, "signature": "s"})
    if reply.content is not None:
        blocks.append({"type": "text", "text": reply.content})
    for call in reply.tool_calls:
        blocks.append(
            {"type": "tool_use", "id": "toolu_1", "name": call.name, "input": json.loads(call.arguments or "")}
        )
    stop_reason = {"length": "max_tokens", "content_filter": "refusal"}.get(reply.finish_reason or "", "end_turn")
    message: Json = {"id": "msg_1", "type": "message", "role": "assistant", "model": reply.model or ""}
    message |= {"content": blocks, "stop_reason": stop_reason, "usage": {"input_tokens": 10, "output_tokens": 5}}
    return Message.model_validate(message).model_dump(mode="json")
