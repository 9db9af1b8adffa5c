"""Converts a complete response into the server-sent events that each API would stream for it."""

import json
from collections.abc import Iterable, Iterator
from random import Random
from typing import Any

type Json = dict[str, Any]

DONE = "[DONE]"
_TEXT_FIELDS = ("reasoning", "reasoning_content", "content", "refusal")


def to_events(response: Json, fragment_size: int = 4, include_usage: bool = True) -> list[Json | str]:
    """The format is inferred from `response`. Each delta has at most `fragment_size` characters."""
    if "choices" in response:
        return [*_iter_chat_chunks(response, fragment_size, include_usage), DONE]
    if "output" in response:
        events = _iter_response_events(response, fragment_size)
        return [event | {"sequence_number": index} for index, event in enumerate(events)]
    return list(_iter_anthropic_events(response, fragment_size))


def to_requested_events(request_body: Json, response: Json, fragment_size: int = 4) -> list[Json | str]:
    return to_events(response, fragment_size, bool(request_body.get("stream_options", {}).get("include_usage")))


def encode_event(event: Json | str) -> bytes:
    return "".join(f"{line}\n" for line in [*_format_lines(event), ""]).encode()


def encode_with_random_framing(events: Iterable[Json | str], rng: Random) -> list[bytes]:
    """Return chunks that are split at arbitrary bytes, with comments, multi-line data and any line terminator."""
    lines = []
    for event in events:
        if rng.random() < 0.2:
            lines += rng.choice([[": keep-alive", ""], [":"], ["id: 7"], ["retry: 1000", ""], ["event: ping", ""]])
        lines += [*_format_lines(event, rng.choice([" ", ""]), rng.choice([None, None, 0])), ""]
    terminator = rng.choice(["\n", "\r\n", "\r"])
    content = (rng.choice(["", "\ufeff", terminator]) + "".join(line + terminator for line in lines)).encode()
    offsets = sorted(rng.sample(range(1, len(content)), min(len(content) - 1, 30)))
    return [content[start:end] for start, end in zip([0, *offsets], [*offsets, len(content)], strict=True)]


def _format_lines(event: Json | str, padding: str = " ", indent: int | None = None) -> list[str]:
    if isinstance(event, str):
        return [f"data:{padding}{event}"]
    data = json.dumps(event, indent=indent, ensure_ascii=False).encode(errors="backslashreplace").decode()
    type_lines = [f"event:{padding}{event['type']}"] if "type" in event else []
    return type_lines + [f"data:{padding}{line}" for line in data.split("\n")]


def _split_text(text: str, size: int) -> list[str]:
    return [text[offset : offset + size] for offset in range(0, len(text), size)] or [""]


def _iter_chat_chunks(response: Json, size: int, include_usage: bool) -> Iterator[Json]:
    header = {name: value for name, value in response.items() if name not in ("choices", "usage")}
    header["object"] = "chat.completion.chunk"
    choice = response["choices"][0]
    for delta in _iter_message_deltas(choice["message"], size):
        yield header | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield header | {"choices": [{name: value for name, value in choice.items() if name != "message"} | {"delta": {}}]}
    if include_usage and "usage" in response:
        yield header | {"choices": [], "usage": response["usage"]}


def _iter_message_deltas(message: Json, size: int) -> Iterator[Json]:
    yield {"role": "assistant"}
    for name, value in message.items():
        if name in _TEXT_FIELDS and isinstance(value, str):
            yield from ({name: fragment} for fragment in _split_text(value, size))
        elif name == "tool_calls" and value:
            for index, call in enumerate(value):
                arguments = call["function"]["arguments"]
                fragments = _split_text(arguments, size) if isinstance(arguments, str) else [arguments]
                yield {name: [call | {"index": index, "function": {"name": call["function"]["name"]}}]}
                yield from ({name: [{"index": index, "function": {"arguments": text}}]} for text in fragments)
        elif isinstance(value, list) and value:
            for part in value:
                texts = _split_text(part["text"], size) if "text" in part else []
                yield from [{name: [part | {"text": text}]} for text in texts] or [{name: [part]}]
        elif name != "role":
            yield {name: value}


def _iter_response_events(response: Json, size: int) -> Iterator[Json]:
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        empty_item = item | {name: type(item[name])() for name in ("content", "summary", "arguments") if item.get(name)}
        yield {"type": "response.output_item.added", "output_index": index, "item": empty_item}
        location = {"item_id": item.get("id") or "", "output_index": index}
        deltas: list[tuple[str, str, Json]] = [
            ("reasoning_summary_text", part["text"], {"summary_index": 0}) for part in item.get("summary") or ()
        ]
        if item["type"] == "message":
            for part_index, part in enumerate(item["content"] or ()):
                part_location = location | {"content_index": part_index}
                yield {"type": "response.content_part.added", "part": part | {"text": ""}} | part_location
                deltas.append(("output_text", part.get("text", ""), part_location | {"logprobs": []}))
        elif item["type"] == "function_call":
            deltas.append(("function_call_arguments", item["arguments"], {}))
        for kind, text, fields in deltas:
            for fragment in _split_text(text, size):
                yield {"type": f"response.{kind}.delta", "delta": fragment} | location | fields
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{response['status']}", "response": response}


def _iter_anthropic_events(message: Json, size: int) -> Iterator[Json]:
    usage = message.get("usage", {})
    start = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | start}
    for index, block in enumerate(message["content"]):
        initial_fields: Json = {}
        deltas: list[Json] = []
        for name in ("text", "thinking", "signature"):
            if name in block:
                initial_fields[name] = ""
                fragments = [block[name]] if name == "signature" else _split_text(block[name], size)
                deltas += [{"type": f"{name}_delta", name: fragment} for fragment in fragments]
        if "input" in block:
            initial_fields["input"] = {}
            fragments = _split_text(json.dumps(block["input"]) if block["input"] else "", size)
            deltas += [{"type": "input_json_delta", "partial_json": fragment} for fragment in fragments]
        yield {"type": "content_block_start", "index": index, "content_block": block | initial_fields}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    final_usage = {"input_tokens": None, "output_tokens": usage.get("output_tokens", 0)}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": final_usage}
    yield {"type": "message_stop"}
