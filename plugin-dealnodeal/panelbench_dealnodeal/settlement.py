"""Computes agreement and rewards from the two seats' selections."""

from collections.abc import Sequence
from operator import mul

from panelbench_dealnodeal.parsing import is_complete_split, parse_own_share


def compute_value(share: Sequence[int], values: Sequence[int]) -> int:
    return sum(map(mul, share, values, strict=False))


def compute_settlement(
    choices: Sequence[Sequence[str]], counts: Sequence[int], values: Sequence[Sequence[int]]
) -> tuple[bool, list[int]]:
    """Return (agreement, potential rewards). As upstream does, count "all items" against "no deal" as agreement."""
    first, second = map(parse_own_share, choices)
    return is_complete_split(first, second, counts), [compute_value(first, values[0]), compute_value(second, values[1])]
