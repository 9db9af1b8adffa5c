"""Classifies a match's outcome and its invalid moves."""

from collections.abc import Iterator

from panelbench import InvalidMove, Outcome, Reason, Reasons, Replay, Reply
from panelbench_barterbench.market import Refusal
from panelbench_barterbench.parsing import ACTIONS, parse_move
from panelbench_barterbench.record import DRAW, LOSS, WIN, MatchRecord, Turn
from panelbench_barterbench.refusals import REFUSAL_DESCRIPTIONS, iter_refusals
from panelbench_barterbench.seating import ANCHOR, LEARNER

PARSE_FAILURES = {
    "empty": "an empty reply",
    "no_move": "a reply with no tool call and no known action",
    "bad_arguments": "a tool call whose arguments are not JSON",
    "unknown_tool": "a call to a tool that does not exist",
}
_REASON_BY_RESULT = {WIN: "beat_anchors", DRAW: "level_with_anchors", LOSS: "behind_anchors"}


def list_invalid_moves(replay: Replay) -> list[InvalidMove]:
    return list(_iter_invalid_moves(replay, MatchRecord(replay)))


def _iter_invalid_moves(replay: Replay, match: MatchRecord) -> Iterator[InvalidMove]:
    turns = [
        (turn, refusal)
        for turn, refusal in zip(match.turns, iter_refusals(match), strict=True)
        if turn["model"] == LEARNER
    ]
    for call_index, (call, (turn, refusal)) in enumerate(zip(replay.calls, turns, strict=True)):
        if call.reply and not parse_move(call.reply, match.wording).is_parsed:
            reason = _classify_parse_failure(call.reply)
            interpretation = "a move with no arguments" if refusal else "a pass"
            yield InvalidMove(
                reason, f"This is {PARSE_FAILURES[reason]}, which counts as {interpretation}.", call_index
            )
        elif refusal:
            yield InvalidMove(refusal, _describe_refusal(refusal, turn), call_index)


def _classify_parse_failure(reply: Reply) -> str:
    if reply.tool_calls:
        return "bad_arguments" if reply.tool_calls[0].name in ACTIONS else "unknown_tool"
    return "no_move" if (reply.content or "").strip() else "empty"


def _describe_refusal(refusal: Refusal, turn: Turn) -> str:
    """Quote only the trader's own arguments, because the terms of another trader's offer may be private."""
    argument = {"not_held": "give", "wants_nothing": "want", "no_such_trader": "target_agent"}.get(refusal, "offer_id")
    return f"The market refuses {REFUSAL_DESCRIPTIONS[refusal]}: {argument} is {turn[argument]!r:.60}."


def classify_outcome(replay: Replay) -> Outcome:
    match = MatchRecord(replay)
    learner_completion = match.compute_team_completion(LEARNER)
    anchor_completion = match.compute_team_completion(ANCHOR)
    moves = list(_iter_invalid_moves(replay, match))
    text = f"The learners reached {learner_completion:.0%} of their targets, and the anchors {anchor_completion:.0%}"
    if learner_completion == 1:
        return Outcome("targets_met", f"{text}.")
    if 2 * len(moves) > len(replay.calls):
        text = f"{text}; {len(moves)} of the learners' {len(replay.calls)} moves were invalid."
        return Outcome("mostly_invalid" if learner_completion else "unplayed", text, replay.calls[moves[0].call].seat)
    if not learner_completion:
        return Outcome("empty_handed", f"{text}.")
    if not any(match.models[side.trader] == LEARNER for side in match.sides):
        return Outcome("no_trade", f"{text}; the learners made no trade.")
    return Outcome(_REASON_BY_RESULT[match.result], f"{text}.")


REASONS = Reasons(
    endings={
        "targets_met": Reason("won", "every learner met its target"),
        "beat_anchors": Reason("partial", "the learners got further than the random anchors"),
        "level_with_anchors": Reason("partial", "the learners drew with the random anchors"),
        "behind_anchors": Reason("partial", "the learners got less far than the random anchors"),
        "no_trade": Reason("partial", "the learners made no trade, and scored what they were dealt"),
        "mostly_invalid": Reason("partial", "most of the learners' moves were invalid"),
        "unplayed": Reason("lost", "most of the learners' moves were invalid, and they got nothing"),
        "empty_handed": Reason("lost", "the learners ended with nothing of their targets"),
    },
    outcome=classify_outcome,
    faults={**PARSE_FAILURES, **{str(code): description for code, description in REFUSAL_DESCRIPTIONS.items()}},
    invalid_moves=list_invalid_moves,
)
