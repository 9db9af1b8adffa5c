"""The total welfare reachable by greedy swaps, which upstream treats as a scenario's upper bound.

Upstream re-evaluates the whole market for every candidate swap. A swap's gain is the sum of the gains of its two
transfers, so this module computes each pair's best transfers once. Integer arithmetic makes ties exact.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import combinations
from math import lcm
from typing import NamedTuple

from panelbench_barterbench.inventory import ItemCounts, compute_completion, sum_in_order

Counts = tuple[int, ...]
"""One quantity per item, sorted by item name."""


class Transfer(NamedTuple):
    gain: int
    item: int
    quantity: int


def compute_greedy_welfare(inventories: Sequence[ItemCounts], targets: Sequence[ItemCounts]) -> float:
    items = sorted({item for item_counts in (*inventories, *targets) for item in item_counts})
    initial_counts, target_counts = (
        tuple(tuple(item_counts.get(item, 0) for item in items) for item_counts in counts_by_trader)
        for counts_by_trader in (inventories, targets)
    )
    final_inventories = [
        dict(zip(items, counts, strict=True)) for counts in _swap_greedily(initial_counts, target_counts)
    ]
    return sum_in_order(map(compute_completion, final_inventories, targets, strict=False))


@lru_cache(maxsize=64)
def _swap_greedily(initial_counts: tuple[Counts, ...], target_counts: tuple[Counts, ...]) -> tuple[Counts, ...]:
    denominators = [
        [target_count * sum(map(bool, trader_targets)) for target_count in trader_targets]
        for trader_targets in target_counts
    ]
    scale = lcm(*(denominator for row in denominators for denominator in row if denominator))
    unit_values = [[denominator and scale // denominator for denominator in row] for row in denominators]

    @cache
    def find_best_transfers(
        sender: int, sender_counts: Counts, receiver: int, receiver_counts: Counts
    ) -> list[Transfer]:
        """For each item that `sender` has, return the smallest transfer with the maximum welfare gain."""
        best = []
        for item, count in enumerate(sender_counts):
            surplus = max(count - target_counts[sender][item], 0)
            shortfall = max(target_counts[receiver][item] - receiver_counts[item], 0)
            gains = [
                min(quantity, shortfall) * unit_values[receiver][item]
                - max(quantity - surplus, 0) * unit_values[sender][item]
                for quantity in range(1, count + 1)
            ]
            if gains:
                best.append(Transfer(max(gains), item, gains.index(max(gains)) + 1))
        return best

    current_counts = list(initial_counts)
    for _ in range(10 * len(current_counts) ** 2):
        best_gain, swap = 0, []
        for first, second in combinations(range(len(current_counts)), 2):
            reverse_transfers = find_best_transfers(second, current_counts[second], first, current_counts[first])
            for forward in find_best_transfers(first, current_counts[first], second, current_counts[second]):
                for reverse in reverse_transfers:
                    if forward.gain + reverse.gain > best_gain and forward.item != reverse.item:
                        best_gain = forward.gain + reverse.gain
                        swap = [(first, second, forward), (second, first, reverse)]
        if not swap:
            break
        for sender, receiver, transfer in swap:
            current_counts[sender] = _add_to_count(current_counts[sender], transfer.item, -transfer.quantity)
            current_counts[receiver] = _add_to_count(current_counts[receiver], transfer.item, transfer.quantity)
    return tuple(current_counts)


def _add_to_count(counts: Counts, item: int, delta: int) -> Counts:
    return (*counts[:item], counts[item] + delta, *counts[item + 1 :])
