"""Parses a reply into a `Move`."""

import json
import re
from itertools import accumulate
from typing import Any, NamedTuple

from panelbench import NativeError, Reply
from panelbench_barterbench.templates import Wording

VERSION = "native-v1"
POST_OFFER, PRIVATE_OFFER, ACCEPT_OFFER, PASS_TURN = "post_offer", "private_offer", "accept_offer", "pass_turn"
START_AUCTION, SUBMIT_BID, CLOSE_AUCTION = "start_auction", "submit_bid", "close_auction"
ACTIONS = (POST_OFFER, PRIVATE_OFFER, ACCEPT_OFFER, PASS_TURN, START_AUCTION, SUBMIT_BID, CLOSE_AUCTION)
MAX_NESTING_DEPTH = 800
"""Upstream raises RecursionError just below depth 1,000. A fixed limit is independent of the caller's stack depth."""

_SHALLOW_OBJECT = re.compile(r"\{(?:[^{}]++|\{[^{}]*+\})*+\}")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]')
_DEPTH_CHANGE = {"[": 1, "{": 1, "]": -1, "}": -1}
_NOT_JSON = object()


class Move(NamedTuple):
    """`arguments` holds arbitrary JSON from the model. `is_parsed` is False if the reply had no well-formed action."""

    action: str
    arguments: dict[str, Any]
    reasoning: str
    is_parsed: bool = True

    @property
    def message(self) -> Any:
        return self.arguments.get("message", "")

    @property
    def bundles(self) -> tuple[Any, Any]:
        return self.arguments.get("give", {}), self.arguments.get("want", {})


def parse_move(reply: Reply, wording: Wording) -> Move:
    if reply.tool_calls:
        call = reply.tool_calls[0]
        reasoning = reply.reasoning or reply.content or ""
        arguments = None if call.arguments is None else _read_json(call.arguments)
        if arguments is _NOT_JSON:
            return _make_move(call.name, {"message": wording["unparsed_arguments"]}, reasoning, is_parsed=False)
        if not isinstance(arguments, dict):
            raise NativeError(f"a tool's arguments are not an object: {call.arguments!r:.60}")
        return _make_move(call.name, arguments, reasoning)
    if reply.content:
        return _parse_text(reply.content, wording)
    return Move(PASS_TURN, {}, reply.reasoning or "", is_parsed=False)


def _parse_text(text: str, wording: Wording) -> Move:
    object_match = _SHALLOW_OBJECT.search(text)
    arguments = object_match and _read_json(object_match[0])
    if object_match is None or not isinstance(arguments, dict):
        return Move(PASS_TURN, {"message": wording["unparsed_text"]}, text, is_parsed=False)
    action = arguments.get("action")
    if isinstance(action, list | dict):
        raise NativeError(f"an inline action is not a name: {action!r:.60}")
    return _make_move(action, arguments | {"bid": arguments.get("bid") or None}, text[: object_match.start()].strip())


def _make_move(action: object, arguments: dict[str, Any], reasoning: str, *, is_parsed: bool = True) -> Move:
    message = arguments.get("message")
    if message and not isinstance(message, str):
        # With a list upstream plays on, but is certain to fail in scoring.
        raise NativeError(f"a message is not text: {message!r:.60}")
    if action in ACTIONS:
        return Move(str(action), arguments, reasoning, is_parsed)
    return Move(PASS_TURN, arguments, reasoning, is_parsed=False)


def _read_json(text: str) -> object:
    depth_error_message = f"a reply's JSON is nested more than {MAX_NESTING_DEPTH} deep"
    try:
        value, consumed_text = json.loads(text), text
    except json.JSONDecodeError as error:
        value, consumed_text = _NOT_JSON, text[: error.pos]
    except ValueError:
        raise NativeError("a reply's JSON has an integer too long for Python to read") from None
    except RecursionError:
        raise NativeError(depth_error_message) from None
    if (
        consumed_text.count("[") + consumed_text.count("{") > MAX_NESTING_DEPTH
        and _measure_nesting_depth(consumed_text) > MAX_NESTING_DEPTH
    ):
        raise NativeError(depth_error_message)
    return value


def _measure_nesting_depth(text: str) -> int:
    changes = (_DEPTH_CHANGE.get(token[0], 0) for token in _STRING_OR_BRACKET.finditer(text))
    return max(accumulate(changes), default=0)
