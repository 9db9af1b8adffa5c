"""Generates scenarios with upstream's constraints, using item counts that no official scenario has.

An official scenario has at most seven items, and at most four of one type. Generated scenarios exceed either limit.
"""

from functools import cache
from itertools import accumulate, product
from random import Random

ItemVector = tuple[int, ...]
"""One integer each for book, hat and ball."""

TOTAL_VALUE = 10
MAX_OFFICIAL_ITEMS = 7
MAX_OFFICIAL_ITEMS_PER_TYPE = 4
MAX_ITEMS = 10

TRAIN_ITEM_COUNTS = tuple(
    counts
    for counts in product(range(1, MAX_ITEMS - 1), repeat=3)
    if sum(counts) <= MAX_ITEMS and (sum(counts) > MAX_OFFICIAL_ITEMS or max(counts) > MAX_OFFICIAL_ITEMS_PER_TYPE)
)
PRACTICE_ITEM_COUNTS = tuple(counts for counts in TRAIN_ITEM_COUNTS if sum(counts) <= MAX_OFFICIAL_ITEMS)


def generate_scenario_line(rng: Random, count_options: tuple[ItemVector, ...]) -> str:
    """Return two contexts in upstream's row format, sampled uniformly from the scenarios of `count_options`."""
    while True:
        (counts,) = rng.choices(count_options, cum_weights=_compute_cumulative_weights(count_options))
        first, second = rng.choice(_list_valuations(counts)), rng.choice(_list_valuations(counts))
        pairs = list(zip(first, second, strict=True))
        if all(map(any, pairs)) and any(map(all, pairs)):
            own_context, partner_context = (
                " ".join(map("{} {}".format, counts, values, strict=False)) for values in (first, second)
            )
            return f"<input> {own_context} </input> <partner_input> {partner_context} </partner_input>"


@cache
def _compute_cumulative_weights(count_options: tuple[ItemVector, ...]) -> list[int]:
    """Weight each element of `count_options` by its number of valuation pairs."""
    return list(accumulate(len(_list_valuations(counts)) ** 2 for counts in count_options))


@cache
def _list_valuations(counts: ItemVector) -> list[ItemVector]:
    """Return every vector of item values for which `counts` is worth TOTAL_VALUE."""
    books, hats, balls = counts
    return [
        (book_value, hat_value, remaining_value // balls)
        for book_value, hat_value in product(range(TOTAL_VALUE // books + 1), range(TOTAL_VALUE // hats + 1))
        if (remaining_value := TOTAL_VALUE - book_value * books - hat_value * hats) >= 0
        and remaining_value % balls == 0
    ]
