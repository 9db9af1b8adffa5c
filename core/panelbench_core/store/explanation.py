"""The reason for an episode's score, stored with the score so that reports need not decode replays."""

import json
from collections import Counter
from typing import Literal, NamedTuple, Self

from attrs import frozen

from panelbench_core.json_encoding import dumps
from panelbench_core.spec.reasons import InvalidMove, Outcome, Reason, Reasons
from panelbench_core.spec.replay import Call, Replay

Symptom = Literal["truncated", "empty", "tool_call_as_text", "no_tool_call", "thinking_as_text"]
"""A property of an invalid reply that suggests a misconfigured server rather than a model error."""


class MoveCount(NamedTuple):
    """The number of an episode's invalid moves with the same reason, seat and symptom."""

    reason: str
    seat: str
    symptom: Symptom | None
    moves: int


@frozen
class ReasonLists:
    """The serializable fields of a game's `Reasons`."""

    endings: dict[str, Reason]
    faults: dict[str, str]

    @classmethod
    def from_reasons(cls, reasons: Reasons) -> Self:
        return cls(dict(reasons.endings), dict(reasons.faults))


@frozen
class Explanation:
    outcome: Outcome
    invalid_moves: tuple[MoveCount, ...]

    @classmethod
    def from_replay(cls, reasons: Reasons, replay: Replay) -> Self:
        """Apply `reasons` to `replay`. Propagate plugin errors, and raise `LookupError` for an undeclared code."""
        outcome = reasons.outcome(replay)
        if outcome.reason not in reasons.endings:
            raise LookupError(f"the reason {outcome.reason!r} is not one of the game's endings")
        if not (isinstance(outcome.text, str) and isinstance(outcome.seat, str | None)):
            raise TypeError(f"an outcome's text and seat are strings: {outcome!r}")
        has_tool_calls = any(call.reply and call.reply.tool_calls for call in replay.calls)
        counts = Counter(
            (move.reason, replay.calls[move.call].seat, _detect_symptom(replay.calls[move.call], has_tool_calls))
            for move in list_invalid_moves(reasons, replay)
        )
        return cls(outcome, tuple(MoveCount(*key, move_count) for key, move_count in counts.items()))

    def encode(self) -> str:
        return dumps([self.outcome.reason, self.outcome.text, self.outcome.seat, self.invalid_moves])

    @classmethod
    def decode(cls, encoded: str) -> Self:
        reason, text, seat, counts = json.loads(encoded)
        return cls(Outcome(reason, text, seat), tuple([MoveCount(*count) for count in counts]))


def list_invalid_moves(reasons: Reasons, replay: Replay) -> list[InvalidMove]:
    """Return the invalid moves in `replay`. Raise `LookupError` for an undeclared code or a bad call index."""
    moves = list(reasons.invalid_moves(replay))
    for move in moves:
        if move.reason not in reasons.faults:
            raise LookupError(f"the reason {move.reason!r} is not one of the game's faults")
        if move.call not in range(len(replay.calls)):
            raise LookupError(
                f"an invalid move names call {move.call!r}, but the episode has {len(replay.calls)} calls"
            )
    return moves


def _detect_symptom(call: Call, has_tool_calls: bool) -> Symptom | None:
    """If the episode `has_tool_calls`, the server supports tools, so a missing tool call is not a symptom."""
    if (reply := call.reply) is None:
        return None
    if reply.finish_reason == "length":
        return "truncated"
    if reply.tool_calls:
        return None
    if not (text := (reply.content or "").strip()):
        return "empty"
    if call.tools and not has_tool_calls:
        names = [tool.get("function", {}).get("name") for tool in call.tools]
        return "tool_call_as_text" if any(name and name in text for name in names) else "no_tool_call"
    return "thinking_as_text" if "<think>" in text or "</think>" in text else None
