"""The reasons for which the market refuses a move."""

from collections.abc import Iterator

from panelbench_barterbench.market import Market, Refusal
from panelbench_barterbench.parsing import Move
from panelbench_barterbench.record import MatchRecord

REFUSAL_DESCRIPTIONS: dict[Refusal, str] = {
    "not_held": "an offer of nothing, or of goods that the trader does not hold",
    "wants_nothing": "an offer that asks for nothing",
    "no_such_trader": "a private offer that names no other trader",
    "no_such_offer": "accepting an offer that is not open",
    "own_offer": "accepting the trader's own offer",
    "cannot_pay": "accepting an offer that the trader cannot pay for",
}


def iter_refusals(match: MatchRecord) -> Iterator[Refusal | None]:
    """Yield each turn's refusal code or None. The history has only an `invalid` flag, so the moves are replayed."""
    market = Market(match.scenario["agents"])
    for turn in match.turns:
        move = Move(turn["action"], turn, "")
        yield market.check_move(turn["agent"], move) if "invalid" in turn else None
        market.apply(turn["agent"], move, turn["round"])
