"""The order book, and the effect of each move on it."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from panelbench_barterbench.inventory import ItemCounts, Trade, apply_trade, compute_completion, contains_bundle
from panelbench_barterbench.parsing import ACCEPT_OFFER, POST_OFFER, PRIVATE_OFFER, Move

Refusal = Literal["not_held", "wants_nothing", "no_such_trader", "no_such_offer", "own_offer", "cannot_pay"]


class Offer(NamedTuple):
    """An open offer. `want` is any truthy JSON value. `recipient` is None for a public offer."""

    id: int
    poster: int
    give: dict[str, Any]
    want: Any
    recipient: int | None


class Observation(NamedTuple):
    """The market state that is visible to one trader at its turn."""

    trader: int
    inventory: ItemCounts
    target: ItemCounts
    offers: Sequence[Offer]
    trades: Sequence[Trade]

    @property
    def offers_from_others(self) -> list[Offer]:
        return [offer for offer in self.offers if offer.poster != self.trader]


class Market:
    def __init__(self, agents: Sequence[dict[str, ItemCounts]]) -> None:
        self._inventories = [dict(agent["inventory"]) for agent in agents]
        self._targets = [agent["target"] for agent in agents]
        self._order_book: list[Offer] = []
        self._last_offer_id = 0
        self._trades: list[Trade] = []

    @property
    def all_targets_met(self) -> bool:
        return all(
            compute_completion(inventory, target) >= 1
            for inventory, target in zip(self._inventories, self._targets, strict=True)
        )

    def observe(self, trader: int) -> Observation:
        offers = [offer for offer in self._order_book if offer.poster == trader or offer.recipient in (None, trader)]
        return Observation(trader, self._inventories[trader], self._targets[trader], offers, self._trades)

    def check_move(self, trader: int, move: Move) -> Refusal | None:
        """Return the code with which the market refuses `move`, or None if it is valid."""
        inventory = self._inventories[trader]
        if move.action == ACCEPT_OFFER:
            if (offer := self._find_offer(move.arguments.get("offer_id"))) is None:
                return "no_such_offer"
            return (
                "own_offer"
                if offer.poster == trader
                else None
                if contains_bundle(inventory, offer.want)
                else "cannot_pay"
            )
        if move.action in (POST_OFFER, PRIVATE_OFFER):
            give, want = move.bundles
            if not want:
                return "wants_nothing"
            if not contains_bundle(inventory, give):
                return "not_held"
        if move.action == PRIVATE_OFFER:
            recipient = move.arguments.get("target_agent")
            if not (isinstance(recipient, int) and recipient != trader and 0 <= recipient < len(self._inventories)):
                return "no_such_trader"
        return None

    def apply(self, trader: int, move: Move, round_index: int) -> dict[str, Any]:
        """Apply `move` and return the fields that describe its effect in the history entry."""
        if move.action in (POST_OFFER, PRIVATE_OFFER):
            return self._post_offer(trader, move)
        if move.action == ACCEPT_OFFER:
            return self._accept_offer(trader, move, round_index)
        return {}

    def _post_offer(self, trader: int, move: Move) -> dict[str, Any]:
        give, want = move.bundles
        terms, recipient = {"give": give, "want": want}, None
        if move.action == PRIVATE_OFFER:
            recipient = move.arguments.get("target_agent")
            terms |= {"target_agent": recipient, "private": True}
        if self.check_move(trader, move):
            return {"invalid": True, **terms}
        self._last_offer_id += 1
        self._order_book.append(Offer(self._last_offer_id, trader, give, want, recipient))
        return {"offer_id": self._last_offer_id, **terms}

    def _find_offer(self, offer_id: object) -> Offer | None:
        # As upstream does, let any trader accept a private offer by its id.
        return next((offer for offer in self._order_book if offer.id == offer_id), None)

    def _accept_offer(self, trader: int, move: Move, round_index: int) -> dict[str, Any]:
        offer_id = move.arguments.get("offer_id")
        offer = self._find_offer(offer_id)
        if offer is None or self.check_move(trader, move):
            return {"invalid": True, "offer_id": offer_id}
        trade = {"round": round_index, "offer_id": offer.id, "poster": offer.poster, "accepter": trader}
        record = {**trade, "give": offer.give, "want": offer.want}
        if offer.recipient is not None:
            record["private"] = True
        apply_trade(self._inventories, record)
        self._trades.append(record)
        # Only trades reduce inventories, so this is the only point at which an offer can become unfulfillable.
        self._order_book = [
            other
            for other in self._order_book
            if other is not offer and contains_bundle(self._inventories[other.poster], other.give)
        ]
        return {"offer_id": offer_id, "trade": record}
