"""What the plugin adds to an OpenSpiel game: its description, move notation, board drawing and opponents."""

from collections.abc import Sequence
from typing import ClassVar

from attrs import frozen

from panelbench_openspiel.library import State

SEATS = ("first", "second")
"""The seat names, in the order of their first moves."""
EMPTY_CELL = "."


@frozen
class Board:
    """A labelled matrix of cells. An empty string is padding, and not part of the board."""

    column_labels: Sequence[str]
    row_labels: Sequence[str]
    rows: Sequence[Sequence[str]]

    def format(self) -> str:
        rows = [("", self.column_labels), *zip(self.row_labels, self.rows, strict=True)]
        return "\n".join(" ".join(cell or " " for cell in (label, *cells)).rstrip() for label, cells in rows)


@frozen(kw_only=True, eq=False)
class Rules:
    """A two-player zero-sum game.

    `game_string` is OpenSpiel's name for it. `roles` names each seat in the prompt. `opponents` are player names,
    weakest first, and `reference` is a player that is cheap enough to run in the event loop. An episode ends in
    a draw after `max_moves` moves. `typical_move_count` is used only for scheduling.
    """

    is_case_sensitive: ClassVar[bool] = False
    player_ids: ClassVar[tuple[int, int]] = (0, 1)
    """OpenSpiel's id for the player in each seat."""

    name: str
    title: str
    game_string: str
    description: str
    notation: str
    roles: tuple[str, str]
    opponents: tuple[str, ...]
    typical_move_count: int
    reference: str = "minimax-2"
    episodes_per_seat: int = 25
    max_moves: int | None = None

    @property
    def game_name(self) -> str:
        return f"openspiel-{self.name}"

    @property
    def is_solved(self) -> bool:
        return "perfect" in self.opponents

    def format_move(self, state: State, action: int) -> str:
        """Return the name of the legal `action` in this game's notation."""
        return str(state.action_to_string(action))

    def find_action(self, state: State, move: str) -> int:
        """Return the legal action that `format_move` names `move`. Raise ValueError if there is none."""
        for action in state.legal_actions():
            if self.format_move(state, action) == move:
                return int(action)
        raise ValueError(f"{move!r} is not a legal move of {self.name} in this position")

    def list_aliases(self, state: State, action: int) -> list[str]:
        """Return other accepted names of the legal `action`."""
        return []

    def draw_board(self, state: State) -> Board:
        raise NotImplementedError

    def format_state(self, state: State) -> str:
        """Return the public part of `state` as prompt text."""
        return self.draw_board(state).format()

    def evaluate(self, state: State) -> int:
        """Return a heuristic value of the non-terminal `state` for OpenSpiel's player 0."""
        return 0
