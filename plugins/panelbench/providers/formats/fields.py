"""Reads the fields of a response, whose types vary between servers."""

import json
import re

from panelbench_core.spec.seat import ToolCall

_NUMBER = (int, float)
_SURROGATE = re.compile("[\ud800-\udfff]")


def parse_count(counts: object, name: str) -> int:
    """Return `counts[name]`, or 0 if it is missing or invalid, which does not justify repeating a paid request."""
    value = counts.get(name) if isinstance(counts, dict) else None
    return int(value) if isinstance(value, _NUMBER) and 0 <= value < 1e12 else 0


def get_dollars(amounts: object, name: str) -> float | None:
    value = amounts.get(name) if isinstance(amounts, dict) else None
    return value if isinstance(value, _NUMBER) and 0 <= value < 1e6 else None


def get_optional_text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def replace_surrogates(text: str) -> str:
    """Replace unpaired surrogates, which JSON can encode and UTF-8 cannot. Raise `TypeError` for a non-string."""
    return text if str.isascii(text) else _SURROGATE.sub("\ufffd", text)


def build_tool_call(name: str | None, arguments: object, call_id: object = None) -> ToolCall:
    """Return a `ToolCall` with `arguments` serialized to text. They are not validated: the benchmark judges them."""
    if not isinstance(arguments, str | None):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return ToolCall(name or "", arguments, get_optional_text(call_id) or "")
