"""Normalizes finish reasons, and determines whether the model or its server ended a reply."""

import re
from functools import lru_cache

from panelbench_core.spec.seat import Reply

OVERFLOWED = "model_context_window_exceeded"

_SYNONYMS = {
    OVERFLOWED: f"^({OVERFLOWED}|model_length)$",
    "length": "^(length|token_limit|max_([a-z]+_)?(tokens?|length))$",
    "malformed_function_call": "malformed_(function|tool)|unexpected_tool_call",
    "content_filter": "^content_filter|refusal|safety|prohibited|blocklist|recitation|sensitive|guardrail|^spii$",
    "tool_calls": "^tool_use$",
    "stop": "^(stop|end_turn)$",
}
_SERVER_ENDING = re.compile("error|abort|cancel|resource|overload|time_?out|unavailable|pause", re.IGNORECASE)
_MODEL_ENDING = re.compile("stop|length|tool_call|function_call|content_filter|eos|context_window", re.IGNORECASE)


@lru_cache
def normalize_finish_reason(reason: str | None) -> str | None:
    """Return OpenAI's equivalent of `reason`, which is what reports count."""
    matches = (name for name, pattern in _SYNONYMS.items() if re.search(pattern, reason or "", re.IGNORECASE))
    return next(matches, reason)


def was_interrupted(reply: Reply) -> bool:
    """Whether the server ended the reply. An empty one is a move only with evidence that the model ended it."""
    reason = reply.finish_reason
    if reason == "stop":
        return False
    if reason is None:
        has_output = reply.tool_calls or reply.reasoning or (reply.content or "").strip()
        return not (has_output or (reply.usage and reply.usage.output_tokens))
    return bool(_SERVER_ENDING.search(reason)) or not (
        reply.content or reply.tool_calls or _MODEL_ENDING.search(reason)
    )
