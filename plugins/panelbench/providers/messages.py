"""Rewrites of a conversation for servers whose chat template rejects it."""

from typing import Any

from panelbench_core.spec.seat import Message

NO_TEXT = "(no text)"
"""Replaces an empty message for a server that rejects those."""


def fill_empty_messages(messages: list[Message]) -> list[Message]:
    return [message if message["content"].strip() else {**message, "content": NO_TEXT} for message in messages]


def merge_system_into_user(messages: list[Message]) -> list[Message]:
    """Merge each system message into the adjacent user message, so that roles alternate, or make it a user message."""
    merged: list[Message] = []
    previous_role = None
    for message in messages:
        role = message["role"]
        if role != "assistant" and "system" in (role, previous_role) and merged and merged[-1]["role"] == "user":
            merged[-1] = {"role": "user", "content": _join_contents(merged[-1]["content"], message["content"])}
        else:
            merged.append({"role": "user", "content": message["content"]} if role == "system" else message)
        previous_role = role
    return merged


def _join_contents(*contents: Any) -> Any:
    """Each of `contents` is a string or, in an agent's own call, a list of content parts."""
    if not any(isinstance(content, list) for content in contents):
        return "\n\n".join(filter(None, contents))
    parts: list[Any] = []
    for content in filter(None, contents):
        parts += content if isinstance(content, list) else [{"type": "text", "text": content}]
    return parts
