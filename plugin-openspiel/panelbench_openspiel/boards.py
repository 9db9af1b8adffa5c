"""The notation and drawing of each kind of board."""

import re
from string import ascii_lowercase, ascii_uppercase
from typing import ClassVar

from attrs import frozen

from panelbench_openspiel.library import State, import_pyspiel
from panelbench_openspiel.rules import EMPTY_CELL, Board, Rules

PIECE_VALUES = {"P": 1, "N": 3, "B": 3, "R": 5, "Q": 9}


def _format_square(row: int, column: int) -> str:
    return f"{ascii_lowercase[column]}{row + 1}"


def _list_numbers(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]


@frozen(kw_only=True, eq=False)
class GridRules(Rules):
    """A grid with lettered columns and numbered rows. `roles` are the two piece symbols."""

    column_count: int
    is_numbered_upwards: bool = False

    def format_move(self, state: State, action: int) -> str:
        return str(state.action_to_string(action)).removesuffix("*")  # Breakthrough marks captures.

    def read_rows(self, state: State) -> list[list[str]]:
        """Return the cells in OpenSpiel's drawing of `state`, without its headers and labels."""
        cell_pattern = f"[{''.join(self.roles)}.]"
        rows = [re.findall(cell_pattern, line) for line in str(state).upper().replace("-", EMPTY_CELL).splitlines()]
        return [row for row in rows if len(row) == self.column_count]

    def draw_board(self, state: State) -> Board:
        rows = self.read_rows(state)
        numbers = _list_numbers(len(rows))
        return Board(ascii_lowercase[: self.column_count], numbers[::-1] if self.is_numbered_upwards else numbers, rows)


class TicTacToeRules(GridRules):
    def format_move(self, state: State, action: int) -> str:
        return _format_square(*divmod(action, self.column_count))


class ConnectFourRules(GridRules):
    def format_move(self, state: State, action: int) -> str:
        return str(action + 1)

    def draw_board(self, state: State) -> Board:
        rows = self.read_rows(state)
        return Board(_list_numbers(self.column_count), [""] * len(rows), rows)


class HexRules(GridRules):
    def draw_board(self, state: State) -> Board:
        """Shift each row by half a cell, so that cells that touch are drawn next to each other."""

        def space_cells(cells: list[str], indent: int) -> list[str]:
            return [""] * indent + [text for cell in cells for text in ("", cell)][1:]

        rows = [space_cells(row, indent) for indent, row in enumerate(self.read_rows(state))]
        return Board(space_cells(list(ascii_lowercase[: self.column_count]), 0), _list_numbers(len(rows)), rows)


class NimRules(Rules):
    def format_move(self, state: State, action: int) -> str:
        pile_number, take_count = re.findall(r"\d+", state.action_to_string(action))
        return f"{ascii_uppercase[int(pile_number) - 1]}{take_count}"

    def draw_board(self, state: State) -> Board:
        pile_sizes = str(state).split()[1:]
        return Board(ascii_uppercase[: len(pile_sizes)], [""], [pile_sizes])

    def format_state(self, state: State) -> str:
        board = self.draw_board(state)
        return "\n".join(f"Pile {pile}: {size}" for pile, size in zip(board.column_labels, *board.rows, strict=True))


class DotsAndBoxesRules(Rules):
    def format_move(self, state: State, action: int) -> str:
        return "".join(self._list_dots(state, action))

    def list_aliases(self, state: State, action: int) -> list[str]:
        return ["".join(reversed(self._list_dots(state, action)))]

    def draw_board(self, state: State) -> Board:
        """OpenSpiel draws a dot or vertical line every four characters, with horizontal lines and owners between."""
        symbols = {"─": "-", "│": "|", " ": "", "1": self.roles[0], "2": self.roles[1]}
        lines = str(state).splitlines()
        rows = [[symbols.get(character, "+") for character in line[::2]] for line in lines]
        return Board(
            ["" if index % 2 else ascii_lowercase[index // 2] for index in range(len(rows[0]))],
            ["" if index % 2 else str(index // 2 + 1) for index in range(len(rows))],
            rows,
        )

    def _list_dots(self, state: State, action: int) -> list[str]:
        orientation, row_text, column_text = state.action_to_string(action)[3:-1].split(",")  # Such as `P1(h,0,1)`.
        row, column = int(row_text), int(column_text)
        end = (row, column + 1) if orientation == "h" else (row + 1, column)
        return [_format_square(row, column), _format_square(*end)]


class ChessRules(Rules):
    is_case_sensitive: ClassVar[bool] = True  # `Bxc3` and `bxc3` are different moves.
    player_ids: ClassVar[tuple[int, int]] = (1, 0)

    def find_action(self, state: State, move: str) -> int:
        action = int(state.parse_move_to_action(move))
        if action < 0:
            raise ValueError(f"{move!r} is not a legal move of chess in this position")
        return action

    def list_aliases(self, state: State, action: int) -> list[str]:
        """Return the UCI and long algebraic names, and the name with a redundant file or rank."""
        uci = import_pyspiel().chess.action_to_move(action, state.board()).to_lan()
        move = self.format_move(state, action)
        aliases = [uci, uci.upper(), uci[:4] + uci[4:].upper()]
        if move.startswith("O"):
            aliases.append(move.replace("O", "0"))
        elif move[0].isupper():
            aliases += [move[0] + origin + uci[2:] for origin in (uci[:2], uci[0], uci[1])]
        return aliases

    def draw_board(self, state: State) -> Board:
        placement = re.sub(r"\d", lambda digit: EMPTY_CELL * int(digit[0]), str(state).partition(" ")[0])
        return Board("abcdefgh", "87654321", placement.split("/"))

    def format_state(self, state: State) -> str:
        return f"{self.draw_board(state).format()}\n\nFEN: {state}"

    def evaluate(self, state: State) -> int:
        placement = str(state).partition(" ")[0]
        return sum(
            value * (placement.count(piece.lower()) - placement.count(piece)) for piece, value in PIECE_VALUES.items()
        )
