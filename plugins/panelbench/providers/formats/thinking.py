"""Separates a model's thinking from its move, where the server has left the two in one text."""

import re

from attrs import evolve

from panelbench_core.spec.seat import Reply

HIDDEN_THINKING = "[hidden by the provider]"
"""Stands for thinking that a response holds only in encrypted form."""
MAX_BLOCKS = 100
"""A reply with more thinking blocks than this is stuck in a loop, and has no move."""

_NAMES = "(?:[a-zA-Z]{1,12}+:)?(?i:think|thinking|thought|reasoning)"
# Each alternative starts with a literal character, which lets a search skip plain text quickly.
_OPENING = re.compile(
    rf"<(?:{_NAMES}>|\|(?:START_THINKING\|>|begin_of_thought\|>|channel>thought|channel\|>analysis<\|message\|>"
    r"|start\|>assistant<\|channel\|>analysis<\|message\|>))|\[THINK\]|◁think▷"
)
_CLOSING = re.compile(
    rf"<(?:/{_NAMES}>|\|(?:END_THINKING\|>|end_of_thought\|>|end\|><\|start\|>assistant<\|channel\|>final<\|message\|>)"
    r"|channel\|>)|\[/THINK\]|◁/think▷"
)
_MOVE_DELIMITER = re.compile(r"<\|(?:START_RESPONSE|END_RESPONSE|begin_of_solution|end_of_solution|return)\|>")
_STRIPPED_HARMONY = re.compile(r"\s*+analysis(?=[A-Z])")
"""gpt-oss, on a server that drops special tokens, writes `analysisWe need…assistantfinalMOVE`."""


def separate_thinking(reply: Reply, *, expects_thinking: bool = False) -> Reply:
    """Move any thinking in `reply.content` to `reply.reasoning`. The result does not depend on other replies.

    Some chat templates open the thinking block in the prompt, so a reply that is truncated inside it has no tag.
    With `expects_thinking`, such a reply is thinking. Otherwise it is the move.
    """
    content = reply.content or ""
    thinking_blocks, move = _split_thinking(content)
    is_truncated = reply.finish_reason == "length"
    may_start_in_block = (
        expects_thinking and content and not (thinking_blocks or contains_thinking(reply) or reply.tool_calls)
    )
    if may_start_in_block and (is_truncated or _CLOSING.search(content)):
        thinking_blocks, move = _split_thinking(f"<think>{content}")
    if not (thinking_blocks or reply.reasoning):
        return reply
    if is_truncated and move.strip() == (reply.reasoning or "").strip():
        move = ""  # Some servers copy unfinished thinking into the content.
    if "<|" in move:
        move = _MOVE_DELIMITER.sub("", move, 2)
    reasoning = "\n\n".join(filter(None, map(str.strip, [reply.reasoning or "", *thinking_blocks])))
    # Some servers keep the blank lines between the thinking and the move, and others drop them.
    return evolve(reply, content=move.lstrip() or None, reasoning=reasoning or None)


def contains_thinking(reply: Reply) -> bool:
    return bool(reply.reasoning or (reply.usage and reply.usage.reasoning_tokens))


def _split_thinking(text: str) -> tuple[list[str], str]:
    """Return (thinking blocks, move). Blocks are leading ones, even unclosed, or text before a lone closing tag."""
    thinking_blocks: list[str] = []
    if opening := _STRIPPED_HARMONY.match(text):
        thinking_block, _, move = text[opening.end() :].partition("assistantfinal")
        return [thinking_block], move
    while len(thinking_blocks) < MAX_BLOCKS:
        opening = _OPENING.match(stripped := text.lstrip())
        rest = stripped[opening.end() :] if opening else text
        closing = _CLOSING.search(rest)
        if closing is None:
            return ([*thinking_blocks, rest], "") if opening else (thinking_blocks, text)
        if not opening and _OPENING.search(rest, 0, closing.start()):
            return thinking_blocks, text  # A block in the middle of a move is part of that move.
        thinking_blocks.append(rest[: closing.start()])
        text = rest[closing.end() :]
    return [*thinking_blocks, text], ""
