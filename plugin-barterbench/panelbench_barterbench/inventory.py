"""Arithmetic on inventories and targets."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

from panelbench import NativeError, mean

ItemCounts = dict[str, int]
Trade = Mapping[str, Any]
"""`poster` gives the bundle `give` to `accepter` for `want`. Quantities are as offered and may be fractional."""


def sum_in_order(values: Iterable[float]) -> float:
    """Sum left to right like Python 3.11. The compensated `sum` of 3.12+ can change the fourth decimal."""
    return reduce(add, values, 0.0)


def compute_progress(inventory: ItemCounts, target: ItemCounts) -> dict[str, float]:
    """Return the fraction of each target item that `inventory` holds, capped at 1."""
    return {
        item: min(inventory.get(item, 0) / target_count, 1.0)
        for item, target_count in target.items()
        if target_count > 0
    }


def compute_completion(inventory: ItemCounts, target: ItemCounts) -> float:
    return mean(compute_progress(inventory, target).values() or [1.0])


def compute_shortfalls(inventory: ItemCounts, target: ItemCounts) -> ItemCounts:
    return {
        item: shortfall
        for item, target_count in target.items()
        if (shortfall := target_count - inventory.get(item, 0)) > 0
    }


def compute_surplus(inventory: ItemCounts, target: ItemCounts) -> ItemCounts:
    """Return the quantities in excess of `target`, with the items that are not in `target` first."""
    surplus = {item: excess for item, count in inventory.items() if (excess := count - target.get(item, 0)) > 0}
    return {item: excess for item, excess in surplus.items() if item not in target} | surplus


def contains_bundle(inventory: ItemCounts, bundle: object) -> bool:
    if not isinstance(bundle, dict) or not bundle:
        return False
    # The conditions are negated so that NaN passes, as it does upstream.
    return not any(
        not isinstance(quantity, int | float) or quantity <= 0 or quantity > inventory.get(item, 0)
        for item, quantity in bundle.items()
    )


def truncate_quantity(quantity: Any) -> int:
    try:
        return int(quantity)
    except TypeError, ValueError, OverflowError:
        raise NativeError(f"an offer's quantity has no whole value: {quantity!r:.60}") from None


def validate_want(want: object) -> dict[str, Any]:
    """Return an offer's `want` if it is a dict. Upstream checks this only when another trader reads the offer."""
    if not isinstance(want, dict):
        raise NativeError(f"an offer's want is not an object: {want!r:.60}")
    return want


def apply_trade(inventories: Sequence[ItemCounts], trade: Trade) -> None:
    poster, accepter = inventories[trade["poster"]], inventories[trade["accepter"]]
    for sender, receiver, bundle in (poster, accepter, trade["give"]), (accepter, poster, trade["want"]):
        for item, quantity in bundle.items():
            unit_count = truncate_quantity(quantity)
            sender[item] = sender.get(item, 0) - unit_count
            receiver[item] = receiver.get(item, 0) + unit_count
