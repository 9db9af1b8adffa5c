"""Draws an episode of clembench's Deal or No Deal, whether or not it finished."""

from collections.abc import Sequence

from panelbench import Cell, Figure, Replay, Sheet
from panelbench_clembench.games.dond import SEATS
from panelbench_clembench.games.dond.rules import get_items
from panelbench_clembench.games.dond.scores import get_proposals


def draw(replay: Replay) -> list[Figure]:
    return [_draw_allocation(replay, SEATS)]


def draw_for(replay: Replay, seat: str) -> list[Figure]:
    """Omit the other seat's values and proposal, which `seat` never sees."""
    return [_draw_allocation(replay, [seat])]


def _draw_allocation(replay: Replay, seats: Sequence[str]) -> Sheet:
    data, claims = replay.case.data, get_proposals(replay)
    columns = ["Item", "Count", *(f"Value to the {seat}" for seat in seats), *(f"The {seat} claims" for seat in seats)]
    rows: list[list[str | float | Cell | None]] = []
    for index, item in enumerate(get_items(data)):
        counts = [claims[seat][index] if seat in claims else None for seat in seats]
        claimed_count = sum(filter(None, counts))
        count_cell = (
            Cell(f"{item.count}, but {claimed_count} claimed", "bad") if claimed_count > item.count else item.count
        )
        rows.append([item.singular, count_cell, *(data["values"][seat][index] for seat in seats), *counts])
    return Sheet("Items and proposals", columns, rows)
