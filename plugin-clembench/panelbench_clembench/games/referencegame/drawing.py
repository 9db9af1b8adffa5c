"""Draws an episode of Referencegame, whether or not it finished."""

from panelbench import Cell, Figure, Grid, Replay, Sheet
from panelbench_clembench.games.referencegame import FOLLOWER, GIVER
from panelbench_clembench.games.referencegame.rules import ORDINALS, get_target_names

_FAULTS = {"format": "aborted: not in the format", "second_line": "aborted: a second line"}


def draw(replay: Replay) -> list[Figure]:
    return _draw_in_follower_order(replay, show_target=True)


def draw_for(replay: Replay, seat: str) -> list[Figure]:
    """Hide the follower's grid order from the giver, and the target from the follower."""
    if seat == FOLLOWER:
        was_prompted = any(call.seat == FOLLOWER for call in replay.calls)
        return _draw_in_follower_order(replay, show_target=False) if was_prompted else []
    target, *distractors = sorted(replay.case.data["grids"], key=replay.case.data["giver_prompt"].find)
    return [
        _draw_grid("Target", target, Cell("X", "accent")),
        *(_draw_grid("Distractor", grid, Cell("X")) for grid in distractors),
    ]


def _draw_in_follower_order(replay: Replay, *, show_target: bool) -> list[Figure]:
    data, figures = replay.case.data, list[Figure]()
    replies_by_seat: dict[str, str | Cell] = {
        fault["seat"]: Cell(_FAULTS[fault["rule"]], "bad") for fault in replay.logged("invalid")
    }
    for expression in replay.logged("expression"):
        replies_by_seat[GIVER] = expression["text"]
    chosen_name, filled_cell = None, Cell("X", "accent")
    for choice in replay.logged("choice"):
        chosen_name, filled_cell = (
            choice["name"],
            Cell("X", "good" if choice["correct"] else "bad") if show_target else filled_cell,
        )
        replies_by_seat[FOLLOWER] = Cell(choice["name"], filled_cell.tone)
    for index, grid in enumerate(data["grids"]):
        is_target = show_target and data["target_names"] == get_target_names(index)
        is_chosen = chosen_name in get_target_names(index)
        title = ", ".join([ORDINALS[index].title()] + ["target"] * is_target + ["chosen"] * is_chosen)
        figures.append(
            _draw_grid(title, grid, filled_cell if is_chosen else Cell("X", "accent" if is_target else "plain"))
        )
    replies_sheet = Sheet(
        "Expression and choice", ["Giver", "Follower"], [[replies_by_seat.get(GIVER), replies_by_seat.get(FOLLOWER)]]
    )
    return [*figures, replies_sheet] if replies_by_seat else figures


def _draw_grid(title: str, grid: str, filled_cell: Cell) -> Grid:
    return Grid(
        title,
        [[filled_cell if cell == "X" else Cell("", "muted") for cell in row.split()] for row in grid.splitlines()],
    )
