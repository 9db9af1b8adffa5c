"""Derives invalid moves and abort reasons from the `invalid` events that `Speaker.log_fault` logs."""

from collections.abc import Callable, Mapping

from panelbench import InvalidMove, Outcome, Reason, Reasons, Replay

MAX_QUOTED_CHARACTERS = 60
Faults = Mapping[str, tuple[str, str]]
"""Maps each rule's code to (short description, message template). `build_invalid_move_lister` formats the template."""


def build_reasons(
    faults: Faults, endings: Mapping[str, Reason], classify_outcome: Callable[[Replay], Outcome]
) -> Reasons:
    """Return the `Reasons` of a game whose invalid moves are its logged `invalid` events."""
    return Reasons(
        endings=endings,
        outcome=classify_outcome,
        faults={rule: description for rule, (description, _) in faults.items()},
        invalid_moves=build_invalid_move_lister(faults),
    )


def build_aborting_reasons(
    faults: Faults, endings: Mapping[str, Reason], classify_outcome: Callable[[Replay], Outcome]
) -> Reasons:
    """Return the `Reasons` of a game in which any fault aborts the episode.

    `endings` and `classify_outcome` only have to cover episodes without a fault.
    """

    def classify_abort_or_outcome(replay: Replay) -> Outcome:
        for move in reasons.invalid_moves(replay):
            return Outcome(move.reason, move.text, replay.calls[move.call].seat)
        return classify_outcome(replay)

    aborts = {rule: Reason("aborted", description) for rule, (description, _) in faults.items()}
    reasons = build_reasons(faults, {**endings, **aborts}, classify_abort_or_outcome)
    return reasons


def build_invalid_move_lister(faults: Faults) -> Callable[[Replay], list[InvalidMove]]:
    """Return a function for `Reasons.invalid_moves`.

    It formats each violated rule's template with the event's data and the quoted `reply`.
    """

    def list_invalid_moves(replay: Replay) -> list[InvalidMove]:
        moves = []
        for event in replay.events:
            if event.kind == "invalid":
                rule, call_index = event.data["rule"].replace(" ", "_"), event.calls - 1
                details = {"reply": quote_text(get_reply_text(replay, call_index)), **event.data}
                moves.append(InvalidMove(rule, faults[rule][1].format_map(details), call_index))
        return moves

    return list_invalid_moves


def get_reply_text(replay: Replay, call_index: int) -> str:
    reply = replay.calls[call_index].reply
    return (reply.content or "").strip() if reply else ""


def quote_text(text: str) -> str:
    """Return `text` in quotation marks, on one line, truncated to `MAX_QUOTED_CHARACTERS`."""
    line = " ".join(text[: 10 * MAX_QUOTED_CHARACTERS].split())
    return f"“{line}”" if len(line) <= MAX_QUOTED_CHARACTERS else f"“{line[:MAX_QUOTED_CHARACTERS]}…”"
