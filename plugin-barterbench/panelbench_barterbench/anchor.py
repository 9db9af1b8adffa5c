"""The anchor: the random baseline trader. Changing the order of its RNG calls changes the scores."""

from random import Random
from typing import Any

from panelbench_barterbench.inventory import ItemCounts, compute_shortfalls, truncate_quantity, validate_want
from panelbench_barterbench.market import Observation
from panelbench_barterbench.parsing import ACCEPT_OFFER, PASS_TURN, POST_OFFER, PRIVATE_OFFER, Move
from panelbench_barterbench.templates import Wording

ACCEPT_THRESHOLD = 0.40
OFFER_THRESHOLD = 0.75
SELL_NEEDED_ITEM_PROBABILITY = 0.3
PRIVATE_OFFER_PROBABILITY = 0.2
MAX_REQUESTED_QUANTITY = 4
MAX_RECIPIENT_INDEX = 11
"""Upstream's anchor ignores the trader count, so some of its private offers name a nonexistent recipient."""


def choose_anchor_move(observation: Observation, rng: Random, wording: Wording) -> Move:
    random_value = rng.random()
    if random_value < ACCEPT_THRESHOLD:
        affordable = [
            offer for offer in observation.offers_from_others if _can_afford(observation.inventory, offer.want)
        ]
        if affordable:
            return _make_move(ACCEPT_OFFER, offer_id=rng.choice(affordable).id, message=wording["anchor_accept"])
    offer = _choose_offer(observation, rng, wording) if random_value < OFFER_THRESHOLD else None
    return offer or _make_move(PASS_TURN, message=wording["anchor_pass"])


def _can_afford(inventory: ItemCounts, want: object) -> bool:
    return all(inventory.get(item, 0) >= truncate_quantity(quantity) for item, quantity in validate_want(want).items())


def _choose_offer(observation: Observation, rng: Random, wording: Wording) -> Move | None:
    for_sale = []
    for item, count in observation.inventory.items():
        surplus = count - observation.target.get(item, 0)
        if surplus > 0:
            for_sale.append((item, surplus))
        elif count > 0 and rng.random() < SELL_NEEDED_ITEM_PROBABILITY:
            for_sale.append((item, count))
    shortfall_items = list(compute_shortfalls(observation.inventory, observation.target).items())
    if not (for_sale and shortfall_items):
        return None
    (give_item, max_give_quantity), (want_item, shortfall) = rng.choice(for_sale), rng.choice(shortfall_items)
    terms = {
        "give": {give_item: rng.randint(1, max_give_quantity)},
        "want": {want_item: rng.randint(1, min(shortfall, MAX_REQUESTED_QUANTITY))},
        "message": wording["anchor_offer"].format(give_item, want_item),
    }
    if rng.random() < PRIVATE_OFFER_PROBABILITY:
        return _make_move(PRIVATE_OFFER, **terms, target_agent=rng.randint(0, MAX_RECIPIENT_INDEX))
    return _make_move(POST_OFFER, **terms)


def _make_move(action: str, **arguments: Any) -> Move:
    return Move(action, arguments, "random")
