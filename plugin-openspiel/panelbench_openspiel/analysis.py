"""Finds the moves that lose game-theoretic value in a solved game."""

from collections.abc import Iterator

from attrs import frozen

from panelbench import Event, Replay
from panelbench_openspiel.position import Position
from panelbench_openspiel.rules import Rules
from panelbench_openspiel.solver import LOSS, get_action_values


@frozen(kw_only=True)
class Decision:
    """One turn, after `move_index` moves. `move` is None for a forfeit.

    The values are the results for `seat` under perfect play: of the position, of `move` and of the worst legal move.
    """

    seat: str
    move: str | None
    move_index: int
    best_moves: list[str]
    best_value: int
    value: int
    worst_value: int

    @property
    def is_blunder(self) -> bool:
        return self.value < self.best_value

    @property
    def is_critical(self) -> bool:
        """Whether the turn could lose value through a legal move, or lost it through a forfeit."""
        return self.is_blunder or self.worst_value < self.best_value


def evaluate_decision(position: Position, move: str | None) -> Decision:
    """Return the values of playing `move` in `position`, or of forfeiting if it is None."""
    rules, state = position.rules, position.state
    values = {rules.format_move(state, action): value for action, value in get_action_values(rules, state).items()}
    best_value = max(values.values())
    return Decision(
        seat=position.seat,
        move=move,
        move_index=len(position.moves),
        best_moves=[name for name, value in values.items() if value == best_value],
        best_value=best_value,
        value=values[move] if move else LOSS,
        worst_value=min(values.values()),
    )


def list_turns(replay: Replay) -> list[Event]:
    """Return the event that ends each turn: a move, or a forfeit."""
    return [event for event in replay.events if event.kind == "move" or event.data.get("cause") == "forfeit"]


def iter_decisions(rules: Rules, replay: Replay) -> Iterator[Decision]:
    """Yield the turns of both seats in `replay`, or nothing if the game is not solved."""
    if not rules.is_solved:
        return
    position = Position.from_case(rules, replay.case)
    for event in list_turns(replay):
        yield evaluate_decision(position, event.data.get("move"))
        if event.kind == "move":
            position.apply_move(event.data["move"])
