"""Recovers a model's invalid output from the error that some hosts return in its place.

A retry would erase the model's mistake, so the error is converted into the reply that a lenient host returns.
"""

import json
import re
from contextlib import suppress

from panelbench.providers.formats.fields import build_tool_call
from panelbench.providers.http.errors import RequestError
from panelbench_core.spec.seat import Reply, ToolCall

MAX_WRAPPING_DEPTH = 3
_JSON_STRING = r'"(?:[^"\\]++|\\.)*+"'
_FAILED_GENERATION_FIELD = re.compile(rf'"failed_generation"\s*+:\s*+({_JSON_STRING})')
_MESSAGE_FIELD = re.compile(rf'"(?:error|message|raw|detail)"\s*+:\s*+({_JSON_STRING})')
_FUNCTION_TAG = re.compile(r"<function=([\w.-]++)>")


def recover_reply(error: RequestError, response_text: str, *, has_tools: bool) -> Reply | None:
    """Return the model's move, if the error is about its output."""
    hints = error.hints
    if "truncated_output" in hints:
        return Reply(finish_reason="length")
    # Without tools, a JSON or XML syntax error is about other text.
    is_truncated_call = has_tools and "truncated_tool_call" in hints
    if not (is_truncated_call or "invalid_output" in hints or (has_tools and "invalid_tool_syntax" in hints)):
        return None
    output = _extract_output(response_text, MAX_WRAPPING_DEPTH)
    if is_truncated_call and not output:
        return Reply(finish_reason="length")
    call = _parse_tool_call(output.strip()) if output and has_tools else None
    # If the arguments are valid JSON and only the call syntax is wrong, other hosts return the output as text.
    if call and ("schema_violation" in hints or not _is_json(call.arguments or "")):
        return Reply(tool_calls=(call,), finish_reason="tool_calls")
    return Reply(output or None, finish_reason="stop")


def _extract_output(error_text: str, depth: int) -> str:
    """Return the model's output as the error quotes it. A gateway wraps its host's error in its own message."""
    with suppress(ValueError):
        if match := _FAILED_GENERATION_FIELD.search(error_text):
            return str(json.loads(match[1]))
        for message in _MESSAGE_FIELD.findall(error_text) if depth else ():
            if output := _extract_output(json.loads(message), depth - 1):
                return output
    if "raw='" in error_text:  # Ollama
        return error_text.partition("raw='")[2].rpartition("', err=")[0]
    return error_text.partition("input at pos ")[2].partition(": ")[2]  # llama.cpp


def _parse_tool_call(output: str) -> ToolCall | None:
    if tag := _FUNCTION_TAG.match(output):
        return ToolCall(tag[1], output[tag.end() :].removesuffix("</function>"))
    with suppress(ValueError, RecursionError):
        match json.loads(output.removeprefix("<tool_call>").removesuffix("</tool_call>")):
            case [dict(call), *_] | dict(call) if isinstance(call.get("name"), str):
                return build_tool_call(call["name"], call.get("arguments", call.get("parameters", {})))
    return None


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError, RecursionError:
        return False
    return True
