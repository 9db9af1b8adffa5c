"""The scripted checks of conformance: controls with known metrics, and the secrets of a deal."""

from collections.abc import Iterator
from functools import partial

from panelbench import Case, Control, Replay, Request, Secret
from panelbench_openspiel.players import reply_as_player
from panelbench_openspiel.poker import PUBLIC_CARD_INDEX, PokerRules
from panelbench_openspiel.position import Position
from panelbench_openspiel.prompts import format_answer
from panelbench_openspiel.rules import SEATS, Rules
from panelbench_openspiel.scoring import get_primary_metric

DEALER_SEAT = "dealer"
ILLEGAL_ANSWER = format_answer("z9")


def create_controls(rules: Rules) -> dict[str, Control]:
    """`forfeit` never makes a legal move. `retry` makes a random one, after an illegal first attempt at each turn."""
    metric_name, metric = get_primary_metric(rules)

    def compute_forfeit_metrics(case: Case, seed: int) -> dict[str, float]:
        if case.data["learner_seat"] == SEATS[0]:
            return {metric_name: metric.low, "forfeited": 1, "invalid_moves": 2}
        return {metric_name: metric.high, "forfeited": 0, "invalid_moves": 0}

    def reply_on_retry(case: Case, request: Request) -> str:
        is_retry = any(message["role"] == "assistant" for message in request.messages)
        return reply_as_player(rules, "random", request) if is_retry else ILLEGAL_ANSWER

    return {
        "forfeit": Control(lambda case, request: ILLEGAL_ANSWER, compute_forfeit_metrics),
        "retry": Control(reply_on_retry, lambda case, seed: {"forfeited": 0}),
    }


def list_secrets(rules: PokerRules, case: Case, seed: int) -> list[Secret]:
    return list(_iter_secrets(rules, case))


def _iter_secrets(rules: PokerRules, case: Case) -> Iterator[Secret]:
    """Yield each card of the deal, replaced by an undealt card of another rank."""
    deal = case.data["deal"]
    for index, (card, seat) in enumerate(zip(deal, (*SEATS, DEALER_SEAT), strict=False)):
        other_card = next(
            other for other, rank in enumerate(rules.deck) if other not in deal and rank != rules.deck[card]
        )
        data = {**case.data, "deal": [*deal[:index], other_card, *deal[index + 1 :]]}
        yield Secret(seat, data, partial(_count_first_round_calls, rules) if index == PUBLIC_CARD_INDEX else None)


def _count_first_round_calls(rules: PokerRules, replay: Replay) -> int:
    position = Position.from_case(rules, replay.case)
    for event in replay.events:
        if event.kind == "move":
            position.apply_move(event.data["move"])
            if len(position.list_visible_ranks(0)) > 1:
                return event.calls
    return len(replay.calls)
