"""The reference policy: a greedy trader that reads only its request, with the official or the practice templates."""

import json
import re

from panelbench import Reply, Request
from panelbench_barterbench.inventory import (
    ItemCounts,
    apply_trade,
    compute_completion,
    compute_shortfalls,
    compute_surplus,
    contains_bundle,
)
from panelbench_barterbench.parsing import ACCEPT_OFFER, PASS_TURN, POST_OFFER

_BUNDLE = re.compile(r"\{[^{}]*\}")
_ORDER_BOOK_LINE = re.compile(r"^ +\[#(\d+)\] (YOUR)?[^{\n]*(\{[^{}]*\})[^{\n]*(\{[^{}]*\})$", re.MULTILINE)


def trade(request: Request) -> Reply:
    """Accept the offer with the highest completion gain. If none gains, offer one surplus unit for a missing item."""
    system_prompt = request.messages[0]["content"]
    inventory, target = map(json.loads, _BUNDLE.findall(system_prompt)[:2])
    gains, open_wants = {}, []
    for offer_id, is_own, *bundles in _ORDER_BOOK_LINE.findall(system_prompt):
        give, want = map(json.loads, bundles)
        if is_own:
            open_wants.append(want)
        elif contains_bundle(inventory, want):
            inventories_after = [dict(give), dict(inventory)]
            apply_trade(inventories_after, {"poster": 0, "accepter": 1, "give": give, "want": want})
            gains[int(offer_id)] = compute_completion(inventories_after[1], target) - compute_completion(
                inventory, target
            )
    if max(gains.values(), default=0) > 0:
        return Reply.calling(ACCEPT_OFFER, offer_id=max(gains, key=gains.__getitem__), message="")

    surplus_items = compute_surplus(inventory, target)
    candidate_wants = [want for want in _list_candidate_wants(inventory, target) if want not in open_wants]
    if surplus_items and candidate_wants:
        return Reply.calling(
            POST_OFFER, give={max(surplus_items, key=surplus_items.__getitem__): 1}, want=candidate_wants[0], message=""
        )
    return Reply.calling(PASS_TURN, message="")


def _list_candidate_wants(inventory: ItemCounts, target: ItemCounts) -> list[ItemCounts]:
    """Return every single-item bundle within the shortfalls, in descending order of completion gain."""
    missing_items = compute_shortfalls(inventory, target)
    candidates = [(item, count) for item, shortfall in missing_items.items() for count in range(1, shortfall + 1)]
    return [
        {item: count} for item, count in sorted(candidates, key=lambda candidate: -candidate[1] / target[candidate[0]])
    ]
