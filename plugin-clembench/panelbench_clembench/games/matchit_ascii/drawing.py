"""Draws an episode of MatchIt, whether or not it finished."""

from panelbench import Cell, Figure, Grid, Replay, Sheet
from panelbench_clembench.games.matchit_ascii import SEATS


def draw(replay: Replay) -> list[Figure]:
    grids = replay.case.data["grids"]
    figures: list[Figure] = [
        _draw_grid(seat, grids[seat], grids[other_seat]) for seat, other_seat in (SEATS, SEATS[::-1])
    ]
    rows = [
        [decision["seat"], Cell(decision["choice"], "good" if decision["right"] else "bad")]
        for decision in replay.logged("decision")
    ]
    return [*figures, Sheet("Decisions", ["Player", "Decision"], rows)] if rows else figures


def draw_for(replay: Replay, seat: str) -> list[Figure]:
    """Draw only the grid of `seat`."""
    grid = replay.case.data["grids"][seat]
    return [_draw_grid(seat, grid, grid)]


def _draw_grid(seat: str, grid: str, other_grid: str) -> Grid:
    rows = zip(grid.splitlines(), other_grid.splitlines(), strict=True)
    return Grid(
        f"The {seat} player's grid",
        [list(map(_draw_cell, row.split(), other_row.split(), strict=False)) for row, other_row in rows],
    )


def _draw_cell(symbol: str, other_symbol: str) -> Cell:
    if symbol != other_symbol:
        return Cell(symbol, "accent", "differs from the other grid")
    return Cell(symbol) if symbol.isalpha() else Cell("", "muted")
