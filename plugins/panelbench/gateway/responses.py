"""Encodes a stored reply as the response that an SDK expects: one JSON document, or server-sent events."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from panelbench_core.json_encoding import dumps
from panelbench_core.spec.seat import Reply

type Json = dict[str, Any]

_OUTPUT_FIELDS = {"chat/completions": "choices", "responses": "output", "messages": "content"}


def encode_response(api: str, reply: Reply, request_body: Json) -> tuple[str, str]:
    """Return (content_type, text). A stream has one delta for each part, since the reply is complete and stored."""
    response = None
    with suppress(ValueError):
        response = json.loads(text := reply.raw or "")
    if not (isinstance(response, dict) and isinstance(response.get(_OUTPUT_FIELDS[api]), list)):
        response = _build_response(api, reply, request_body.get("model") or "")
        text = dumps(response)
    if not request_body.get("stream"):
        return "application/json", text
    if api == "chat/completions":
        includes_usage = bool((request_body.get("stream_options") or {}).get("include_usage"))
        events = [f"data: {dumps(chunk)}" for chunk in _iter_chat_chunks(response, includes_usage)] + ["data: [DONE]"]
    else:
        iter_events: Callable[[Json], Iterator[Json]] = (
            _iter_response_events if api == "responses" else _iter_message_events
        )
        events = [f"event: {event['type']}\ndata: {dumps(event)}" for event in iter_events(response)]
    return "text/event-stream", "\n\n".join([*events, ""])


def _build_response(api: str, reply: Reply, model: str) -> Json:
    """For a host that reported the model's invalid output as an error, from which `reply` was recovered."""
    calls = [(f"call_{index}", call.name, call.arguments or "") for index, call in enumerate(reply.tool_calls)]
    is_truncated, texts = reply.finish_reason == "length", [reply.content] if reply.content else []
    header = {"id": "recovered", "model": model}
    if api == "chat/completions":
        tool_calls = [
            {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for call_id, name, arguments in calls
        ]
        message = {"role": "assistant", "content": reply.content, "tool_calls": tool_calls or None}
        choice = {"index": 0, "finish_reason": reply.finish_reason, "message": message}
        return header | {"object": "chat.completion", "created": 0, "choices": [choice]}
    if api == "responses":
        parts = [{"type": "output_text", "text": text, "annotations": []} for text in texts]
        items: list[Json] = [
            {"id": "msg_0", "type": "message", "role": "assistant", "status": "completed", "content": parts},
            *(
                {"id": call_id, "type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}
                for call_id, name, arguments in calls
            ),
        ]
        status = "incomplete" if is_truncated else "completed"
        return header | {"object": "response", "created_at": 0, "status": status, "output": items}
    blocks = [{"type": "text", "text": text} for text in texts]
    blocks += ({"type": "tool_use", "id": call_id, "name": name, "input": text} for call_id, name, text in calls)
    stop_reason = "max_tokens" if is_truncated else "tool_use" if calls else "end_turn"
    usage = {"input_tokens": 0, "output_tokens": reply.usage.output_tokens if reply.usage else 0}
    return header | {
        "type": "message",
        "role": "assistant",
        "content": blocks,
        "stop_reason": stop_reason,
        "usage": usage,
    }


def _iter_chat_chunks(response: Json, includes_usage: bool) -> Iterator[Json]:
    header = response | {"object": "chat.completion.chunk", "usage": None}
    for index, choice in enumerate(response["choices"]):
        delta = {"role": "assistant", **(choice.get("message") or {})}
        if calls := delta.get("tool_calls"):
            delta["tool_calls"] = [call | {"index": call_index} for call_index, call in enumerate(calls)]
        first = {"index": index, "delta": delta, "logprobs": choice.get("logprobs"), "finish_reason": None}
        yield header | {"choices": [first]}
        yield header | {"choices": [{"index": index, "delta": {}, "finish_reason": choice.get("finish_reason")}]}
    if includes_usage:
        yield header | {"choices": [], "usage": response.get("usage")}


def _iter_response_events(response: Json) -> Iterator[Json]:
    initial_response: Json = response | {"status": "in_progress", "output": [], "usage": None}
    events: list[tuple[str, Json]] = [(name, {"response": initial_response}) for name in ("created", "in_progress")]
    for index, item in enumerate(response["output"]):
        location = {"output_index": index, "item_id": item.get("id") or ""}
        empty_fields: dict[str, Json] = {
            "message": {"content": []},
            "function_call": {"arguments": ""},
            "reasoning": {"summary": []},
        }
        events.append(("output_item.added", {"output_index": index, "item": item | empty_fields.get(item["type"], {})}))
        events += ((name, location | fields) for name, fields in _iter_item_events(item))
        events.append(("output_item.done", {"output_index": index, "item": item}))
    events.append((response["status"], {"response": response}))
    for sequence_number, (name, fields) in enumerate(events):
        yield {"type": f"response.{name}", "sequence_number": sequence_number, **fields}


def _iter_item_events(item: Json) -> Iterator[tuple[str, Json]]:
    if item["type"] == "function_call":
        arguments = item.get("arguments") or ""
        yield "function_call_arguments.delta", {"delta": arguments}
        yield "function_call_arguments.done", {"arguments": arguments, "name": item["name"]}
    elif item["type"] in ("message", "reasoning"):
        is_message = item["type"] == "message"
        parts_field, part_event = ("content", "content_part") if is_message else ("summary", "reasoning_summary_part")
        for index, part in enumerate(item.get(parts_field) or ()):
            location: Json = {f"{parts_field}_index": index}
            text_field = "refusal" if part.get("type") == "refusal" else "text"
            text_event, text = part["type"] if is_message else "reasoning_summary_text", part.get(text_field, "")
            text_location = location | {"logprobs": []} if text_event == "output_text" else location
            yield f"{part_event}.added", location | {"part": part | {text_field: ""}}
            yield f"{text_event}.delta", text_location | {"delta": text}
            yield f"{text_event}.done", text_location | {text_field: text}
            yield f"{part_event}.done", location | {"part": part}


def _iter_message_events(message: Json) -> Iterator[Json]:
    ending = {name: message.get(name) for name in ("stop_reason", "stop_sequence")}
    yield {"type": "message_start", "message": message | dict.fromkeys(ending) | {"content": []}}
    for index, block in enumerate(message["content"]):
        names = [name for name in ("text", "thinking", "signature") if isinstance(block.get(name), str)]
        initial_block = block | dict.fromkeys(names, "")
        deltas = [{"type": f"{name}_delta", name: block[name]} for name in names]
        if "input" in block:
            initial_block["input"], arguments = {}, block["input"]
            partial_json = arguments if isinstance(arguments, str) else dumps(arguments)
            deltas.append({"type": "input_json_delta", "partial_json": partial_json})
        yield {"type": "content_block_start", "index": index, "content_block": initial_block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": ending, "usage": message.get("usage") or {"output_tokens": 0}}
    yield {"type": "message_stop"}
