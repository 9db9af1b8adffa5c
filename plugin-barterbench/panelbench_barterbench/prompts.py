"""Builds a learner's requests from the `wording` templates and its `Observation`."""

from collections.abc import Iterator
from json import dumps
from typing import Any

from panelbench import Message, NativeError, Tool
from panelbench_barterbench.inventory import compute_progress, compute_shortfalls, compute_surplus, validate_want
from panelbench_barterbench.market import Observation, Offer
from panelbench_barterbench.parsing import (
    ACCEPT_OFFER,
    CLOSE_AUCTION,
    POST_OFFER,
    PRIVATE_OFFER,
    START_AUCTION,
    SUBMIT_BID,
    Move,
)
from panelbench_barterbench.templates import Wording

VERSION = "native-v1"
MAX_RECENT_TRADES = 6
MAX_MEMORY_MESSAGE_LENGTH = 80
_HELP_KEYS = ("actions_heading", "help_post", "help_private", "help_accept", "help_pass")


class PromptBuilder:
    """Builds the requests of one match, and stores each learner's memory: a summary of its own previous moves."""

    def __init__(self, wording: Wording, max_rounds: int) -> None:
        self._wording = wording
        self._max_rounds = max_rounds
        self._memories: dict[int, str] = {}
        self._terms_json_by_offer: dict[int, tuple[str, str]] = {}
        self._help = "\n".join(["", *(wording[key] for key in _HELP_KEYS), "", wording["rules"]])
        self._instruction = self._fill_template("user_message", wording["format_instruction"].strip())
        self.tools = [_to_function_tool(tool) for tool in wording["tools"]]

    def build_messages(self, observation: Observation, round_index: int) -> list[Message]:
        lines = [
            self._fill_template("identity", observation.trader),
            self._format_round(round_index),
            *self._format_position(observation),
            self._help,
            *self._format_order_book(observation),
            *self._format_recent_trades(observation),
        ]
        system = "\n".join(lines) + self._memories.get(observation.trader, "")
        return [{"role": "system", "content": system}, {"role": "user", "content": self._instruction}]

    def record_move(self, trader: int, move: Move, round_index: int) -> None:
        summary = self._summarize_move(move)
        if move.message:
            summary += self._fill_template("did_say", move.message[:MAX_MEMORY_MESSAGE_LENGTH])
        memory = self._memories.get(trader, self._wording["memory_heading"])
        self._memories[trader] = f"{memory}\n{self._fill_template('memory_line', round_index + 1, summary)}"

    def _fill_template(self, key: str, *fields: object) -> str:
        return str.format(self._wording[key], *fields)

    def _format_round(self, round_index: int) -> str:
        remaining_rounds = self._max_rounds - round_index
        urgency = (
            "critical" if remaining_rounds <= 2 else "high" if remaining_rounds <= self._max_rounds // 3 else "normal"
        )
        return self._fill_template(
            "round", round_index + 1, self._max_rounds, remaining_rounds, self._wording[f"urgency_{urgency}"]
        )

    def _format_position(self, observation: Observation) -> Iterator[str]:
        inventory, target = observation.inventory, observation.target
        progress_items = [
            self._fill_template("progress_item", item, inventory.get(item, 0), target[item], f"{fraction * 100:.0f}")
            for item, fraction in compute_progress(inventory, target).items()
        ]
        yield from ("", self._wording["position_heading"])
        yield self._fill_template("inventory", dumps(inventory))
        yield self._fill_template("target", dumps(target))
        yield self._fill_template("progress", ", ".join(progress_items))
        if shortfalls := compute_shortfalls(inventory, target):
            yield self._fill_template("still_need", dumps(shortfalls))
        surplus_items, demand = compute_surplus(inventory, target), _sum_demand(observation)
        if demanded_surplus := {item: count for item, count in surplus_items.items() if item in demand}:
            yield self._fill_template("leverage", dumps(demanded_surplus))
        elif surplus_items:
            yield self._fill_template("surplus", dumps(surplus_items))

    def _format_order_book(self, observation: Observation) -> list[str]:
        heading = self._wording["book_heading" if observation.offers else "book_empty"]
        return ["", heading, *(self._format_offer(offer, observation.trader) for offer in observation.offers)]

    def _format_offer(self, offer: Offer, trader: int) -> str:
        terms = self._serialize_terms(offer.id, offer.give, offer.want)
        is_public = offer.recipient is None
        if offer.poster != trader:
            return self._fill_template("book_public" if is_public else "book_whisper", offer.id, offer.poster, *terms)
        if is_public:
            return self._fill_template("book_own", offer.id, "", "", *terms)
        tags = self._wording["book_private_tag"], self._fill_template("book_whisper_to", offer.recipient)
        return self._fill_template("book_own", offer.id, *tags, *terms)

    def _format_recent_trades(self, observation: Observation) -> Iterator[str]:
        if observation.trades:
            yield from ("", self._wording["trades_heading"])
        for trade in observation.trades[-MAX_RECENT_TRADES:]:
            terms = self._serialize_terms(trade["offer_id"], trade["give"], trade["want"])
            yield self._fill_template("trade", trade["round"], trade["poster"], *terms, trade["accepter"])

    def _serialize_terms(self, offer_id: int, give: object, want: object) -> tuple[str, str]:
        """Return `give` and `want` as JSON, cached by `offer_id`: serialisation dominates the cost of a request."""
        if offer_id not in self._terms_json_by_offer:
            self._terms_json_by_offer[offer_id] = dumps(give), dumps(want)
        return self._terms_json_by_offer[offer_id]

    def _summarize_move(self, move: Move) -> str:
        get_argument = move.arguments.get
        if move.action == POST_OFFER:
            return self._fill_template("did_post", *map(dumps, move.bundles))
        if move.action == PRIVATE_OFFER:
            return self._fill_template("did_whisper", get_argument("target_agent"), *map(dumps, move.bundles))
        if move.action == ACCEPT_OFFER:
            return self._fill_template("did_accept", get_argument("offer_id"))
        if move.action == START_AUCTION:
            return self._fill_template("did_start_auction", dumps(move.bundles[0]))
        if move.action == SUBMIT_BID:
            bid = get_argument("bid")
            return self._fill_template("did_bid", dumps({} if bid is None else bid), get_argument("auction_id"))
        if move.action == CLOSE_AUCTION and get_argument("reject_all"):
            return self._fill_template("did_cancel_auction", get_argument("auction_id"))
        if move.action == CLOSE_AUCTION:
            return self._fill_template(
                "did_close_auction", get_argument("auction_id"), get_argument("accepted_bid_idx")
            )
        return self._fill_template("did_pass")


def _to_function_tool(tool: dict[str, Any]) -> Tool:
    function = {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}
    return {"type": "function", "function": function}


def _sum_demand(observation: Observation) -> dict[str, float]:
    """Sum the quantities that other traders request. Prompts use only the keys, but upstream raises on a bad sum."""
    demand: dict[str, float] = {}
    for offer in observation.offers_from_others:
        for item, quantity in validate_want(offer.want).items():
            try:
                demand[item] = demand.get(item, 0) + quantity
            except TypeError, OverflowError:
                raise NativeError(f"an offer's quantity cannot be added up: {quantity!r:.60}") from None
    return demand
