"""Parses a reply as one command, in linear time."""

import re

from attrs import frozen

SAY, MOVE = "SAY: ", "MOVE: "
_LAST_MESSAGE = re.compile(rf"(?s:.*)({SAY}([^\n]+))")
_TARGET_COORDINATES = re.compile(r", \((\d+), ?(\d+)\)")


@frozen
class Say:
    message: str


@frozen
class Move:
    """A MOVE command. `x` and `y` are the unparsed digit strings."""

    name: str
    x: str
    y: str


Span = tuple[int, int]


def parse_command(reply: str, *, is_first_turn: bool) -> Say | Move | str:
    """Return the command in `reply`, or a fault code. If `is_first_turn`, the command must be a `Say`."""
    text = reply.replace("`", "").strip()
    message, move = _find_last_message(text), _find_last_move(text)
    if message and move:
        return "several_commands"
    if is_first_turn and not message:
        return "invalid_start"
    match = message or move
    if match is None:
        return "invalid_format"
    command, (start, end) = match
    if start > 0:
        return "head_tail" if end < len(text) else "head"
    return "tail" if end < len(text) else command


def _find_last_message(text: str) -> tuple[Say, Span] | None:
    match = _LAST_MESSAGE.match(text)
    return (Say(match[2]), match.span(1)) if match else None


def _find_last_move(text: str) -> tuple[Move, Span] | None:
    """Return the last MOVE command and its span, or None.

    An object name contains no comma, so the search for `MOVE: ` starts after the last comma before the target.
    """
    last_move = None
    for target in _TARGET_COORDINATES.finditer(text):
        comma_offset = target.start()
        start = text.rfind(MOVE, text.rfind(",", 0, comma_offset) + 1, max(comma_offset - 1, 0))
        if start >= 0:
            last_move = Move(text[start + len(MOVE) : comma_offset], target[1], target[2]), (start, target.end())
    return last_move
