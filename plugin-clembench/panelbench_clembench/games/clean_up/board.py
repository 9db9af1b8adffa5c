"""One player's board: the shared walls and that player's private object positions."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add

from attrs import define

EMPTY = "◌"
Position = tuple[int, int]


@define
class Board:
    """`walls` holds the rows of the empty board. A position is (column, row), where row and column 0 are border."""

    walls: Sequence[str]
    objects: dict[str, Position]

    @classmethod
    def from_json(cls, walls: Sequence[str], objects: Mapping[str, Sequence[int]]) -> Board:
        return cls(walls, {name: (x, y) for name, (x, y) in objects.items()})

    def contains(self, position: Position) -> bool:
        x, y = position
        return x < len(self.walls[0]) and y < len(self.walls)

    def get_rows(self) -> list[list[str]]:
        rows = [list(row) for row in self.walls]
        for name, (x, y) in self.objects.items():
            rows[y][x] = name
        return rows

    def get_symbol(self, position: Position) -> str:
        x, y = position
        return self.get_rows()[y][x]

    def render_text(self) -> str:
        """Return the board as prompts show it, with column numbers above and row numbers on the right."""
        top, *inner, bottom = map("".join, self.get_rows())
        columns = "".join(str(x) for x in range(1, len(top) - 1))
        return "\n".join([f" {columns}", top, *(f"{row} {y}" for y, row in enumerate(inner, 1)), bottom, ""])

    def compute_distance(self, other_board: Board) -> float:
        """Return the sum, over all objects, of the Euclidean distance between their positions on the two boards."""
        pairs = [(position, other_board.objects[name]) for name, position in self.objects.items()]
        return reduce(add, [_compute_norm(x - other_x, y - other_y) for (x, y), (other_x, other_y) in pairs])

    def compute_expected_distance(self) -> float:
        """Return upstream's estimate of `compute_distance` for random positions, counting wall and border cells."""
        dx, dy = ((side**2 - 1) / (3 * side) for side in (len(self.walls[0]), len(self.walls)))
        return _compute_norm(dx, dy) * len(self.objects)


def _compute_norm(dx: float, dy: float) -> float:
    return float((dx**2 + dy**2) ** 0.5)
