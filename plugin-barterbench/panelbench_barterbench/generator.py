"""Upstream's procedural scenario generator. Changing the order of its RNG calls changes the scenarios."""

from collections.abc import Iterable
from random import Random
from typing import Any

from panelbench_barterbench.inventory import ItemCounts

TRADER_COUNT = 10
ROUND_COUNT = 12
ITEM_COUNT = 5
SCARCE_ITEM_COUNT = 2
SCARCITY_RATIO = 0.5
OWNED_ITEM_TARGET_PROBABILITY = 0.3
_ITEM_NAMES = (
    "wheat", "iron", "wood", "stone", "coal", "clay", "fiber", "copper",
    "gold", "silver", "gems", "silk", "spice", "diamonds", "pearls", "jade",
    "grain", "fish", "fruit", "meat", "herbs", "honey", "salt", "oil",
    "cloth", "pottery", "tools", "leather", "glass", "paper", "dye", "rope",
)  # fmt: skip
_TRAINING_ITEM_NAMES = (
    "amber", "barley", "beads", "bricks", "candles", "cedar", "chalk", "cheese",
    "cider", "cocoa", "coral", "cotton", "dates", "flint", "ginger", "hemp",
    "incense", "indigo", "ink", "lentils", "marble", "nails", "olives", "resin",
    "rice", "saffron", "slate", "soap", "tin", "vinegar", "wax", "wool",
)  # fmt: skip


def shuffle_copy[T](values: Iterable[T], rng: Random) -> list[T]:
    permutation = list(values)
    rng.shuffle(permutation)
    return permutation


def generate_scenario(seed: int) -> dict[str, Any]:
    return _build_scenario(Random(seed), _ITEM_NAMES)


def generate_training_scenario(rng: Random) -> dict[str, Any]:
    """Generate a scenario with the official distribution, using item names that no official scenario has."""
    return _build_scenario(rng, _TRAINING_ITEM_NAMES)


def _build_scenario(rng: Random, item_names: Iterable[str]) -> dict[str, Any]:
    items = shuffle_copy(item_names, rng)[:ITEM_COUNT]
    scarce_items = items[:SCARCE_ITEM_COUNT]
    roles = [_generate_role(items, scarce_items, rng) for _ in range(TRADER_COUNT // 2)]
    agents = [{"inventory": dict(inventory), "target": dict(target)} for inventory, target in roles for _ in range(2)]
    scarcity = {}
    for item in scarce_items:
        if demand := sum(agent["target"].get(item, 0) for agent in agents):
            supply = _reduce_supply(item, [agent["inventory"] for agent in agents], demand, rng)
            scarcity[item] = {"supply": supply, "demand": demand, "ratio": round(supply / demand, 2)}
    return {"max_rounds": ROUND_COUNT, "agents": agents, "scarcity": scarcity}


def _generate_role(items: list[str], scarce_items: list[str], rng: Random) -> tuple[ItemCounts, ItemCounts]:
    permutation = shuffle_copy(items, rng)
    owned_count = rng.randint(1, 2)
    owned_items, target_items = permutation[:owned_count], permutation[owned_count:]
    inventory = {item: rng.randint(3, 6) if item in owned_items else 0 for item in items}
    target = {item: rng.randint(2, 4) if item in scarce_items else rng.randint(1, 3) for item in target_items}
    return inventory, target | {
        item: rng.randint(1, 2) for item in owned_items if rng.random() < OWNED_ITEM_TARGET_PROBABILITY
    }


def _reduce_supply(item: str, inventories: list[ItemCounts], demand: int, rng: Random) -> int:
    """Remove `item` from `inventories` until it is scarce or every holder has one unit. Return the new supply."""
    supply = sum(inventory[item] for inventory in inventories)
    if supply / demand > SCARCITY_RATIO:
        max_supply = max(1, int(demand * SCARCITY_RATIO))
        for inventory in shuffle_copy((inventory for inventory in inventories if inventory[item]), rng):
            removed_count = min(inventory[item] - 1, supply - max_supply)
            inventory[item] -= removed_count
            supply -= removed_count
    return supply
