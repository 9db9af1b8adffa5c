"""Classifies a negotiation's outcome and its invalid selections."""

from collections.abc import Sequence

from panelbench import InvalidMove, Outcome, Reason, Reasons, Replay
from panelbench_dealnodeal.driver import SEATS
from panelbench_dealnodeal.parsing import NO_AGREEMENT, is_allocation, parse_own_share, split_words
from panelbench_dealnodeal.prompts import ITEMS
from panelbench_dealnodeal.settlement import compute_settlement, compute_value

MAX_QUOTE_LENGTH = 60
ONE_SIDED_DEAL_NOTE = "The benchmark counts that as a deal, since what the two take adds up to the pile."


def list_invalid_moves(replay: Replay) -> list[InvalidMove]:
    return [
        _classify_invalid_selection(replay, event.calls - 1)
        for event in replay.events
        if event.kind == "selection" and event.data["invalid"]
    ]


def _classify_invalid_selection(replay: Replay, call_index: int) -> InvalidMove:
    reply = replay.calls[call_index].reply
    words = split_words(reply.content if reply else None)
    if not words:
        return InvalidMove("empty", "The selection is empty.", call_index)
    if is_allocation(words):
        total_counts = [
            own + other for own, other in zip(parse_own_share(words), parse_own_share(words[3:]), strict=True)
        ]
        counts = replay.case.data["counts"]
        text = f"The shares add up to {_format_share(total_counts)}, but the pile is {_format_share(counts)}."
        return InvalidMove("wrong_total", text, call_index)
    line = " ".join(words)
    quote = line if len(line) <= MAX_QUOTE_LENGTH else f"{line[:MAX_QUOTE_LENGTH]}…"
    return InvalidMove("format", f"The selection “{quote}” is neither six item counts nor {NO_AGREEMENT}.", call_index)


def classify_outcome(replay: Replay) -> Outcome:
    data, selections = replay.case.data, replay.logged("selection")
    learner, partner = data["learner"], 1 - data["learner"]
    role_by_seat = {learner: "learner", partner: "partner"}
    choices = [selection["choice"] for selection in selections]
    agree, rewards = compute_settlement(choices, data["counts"], data["values"])
    no_deal_seats = [seat for seat in role_by_seat if choices[seat][0] == NO_AGREEMENT]
    invalid_seats = [seat for seat in role_by_seat if selections[seat]["invalid"]]

    def describe_selection(seat: int) -> str:
        if seat in invalid_seats:
            return f"the {role_by_seat[seat]}'s selection was invalid"
        if seat in no_deal_seats:
            return f"the {role_by_seat[seat]} reported no deal"
        return (
            f"the {role_by_seat[seat]} {'took' if agree else 'claimed'} {_format_share(parse_own_share(choices[seat]))}"
        )

    description = f"{describe_selection(learner)}; {describe_selection(partner)}".capitalize()
    points, max_points = rewards[learner], compute_value(data["counts"], data["values"][learner])
    if agree and not no_deal_seats:
        reason = "best_deal" if points == max_points else "deal" if points else "worthless_deal"
        return Outcome(
            reason, f"They agreed, and {describe_selection(learner)}, worth {points} of its {max_points} points."
        )
    text = f"{description}. {ONE_SIDED_DEAL_NOTE}" if agree else f"{description}."
    if agree and points:
        return Outcome("took_all", text)
    if invalid_seats:
        return Outcome("invalid_selection", text, SEATS[invalid_seats[0]])
    if agree:
        return Outcome("gave_up_all", text)
    if no_deal_seats:
        return Outcome("no_deal" if len(no_deal_seats) == len(SEATS) else "one_sided", text)
    return Outcome("mismatch", f"{description}, but the pile is {_format_share(data['counts'])}.")


def _format_share(share: Sequence[int]) -> str:
    parts = [f"{count} {item}{'' if count == 1 else 's'}" for count, item in zip(share, ITEMS, strict=True) if count]
    return ", ".join(parts) or "nothing"


REASONS = Reasons(
    endings={
        "best_deal": Reason("won", "a deal for all that the learner valued"),
        "took_all": Reason("won", "the learner took all from a partner with no split, which counts as a deal"),
        "deal": Reason("partial", "a deal for part of what the learner valued"),
        "worthless_deal": Reason("lost", "a deal for nothing that the learner valued"),
        "gave_up_all": Reason("lost", "the partner took all from a learner with no split, which counts as a deal"),
        "invalid_selection": Reason("lost", "a selection was invalid"),
        "mismatch": Reason("lost", "the two splits did not fit together"),
        "one_sided": Reason("lost", "one side reported a split, and the other no deal"),
        "no_deal": Reason("lost", "both sides reported no deal"),
    },
    outcome=classify_outcome,
    faults={
        "format": "a selection that is not in the format",
        "wrong_total": "a selection whose shares do not add up to the pile",
        "empty": "an empty selection",
    },
    invalid_moves=list_invalid_moves,
)
