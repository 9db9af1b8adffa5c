"""The driver of Clean Up. README.md describes the rules."""

from string import Template

from attrs import define

from panelbench import Case, Replay, Table
from panelbench_clembench.dialogue import Speaker
from panelbench_clembench.faults import quote_text
from panelbench_clembench.games.clean_up import OPENER, RESPONDER, SEATS
from panelbench_clembench.games.clean_up.board import EMPTY, Board
from panelbench_clembench.games.clean_up.parsing import Move, Say, parse_command
from panelbench_clembench.instances import Json


@define
class _Player:
    """One seat's state. `pending_feedback` is the response to its last command, prepended to its next prompt."""

    speaker: Speaker
    board: Board
    pending_feedback: str = ""
    proposed_finish: bool = False


class _Aborted(Exception):
    """Aborts the episode. The argument is the ending code."""


async def play(table: Table, case: Case, seed: int) -> None:
    try:
        ending = await _Episode(table, case.data).play()
    except _Aborted as aborted:
        [ending] = aborted.args
    table.log("end", ending=ending)


class _Episode:
    def __init__(self, table: Table, data: Json) -> None:
        self._table, self._data = table, data
        self._penalty_count = 0

    async def play(self) -> str:
        data = self._data
        player, other_player = (
            _Player(Speaker(seat), Board.from_json(data["walls"], data["objects"][seat])) for seat in SEATS
        )
        prompt = data["prompts"][OPENER]
        for turn in range(2 * data["max_rounds"]):
            command = await self._take_turn(player, prompt, is_first_turn=turn == 0)
            self._table.log("turn")
            if isinstance(command, Move):
                prompt = self._format_turn_prompt(turn, self._format_text("new_turn_move"))
            elif data["finish_answer"] in command.message and other_player.proposed_finish:
                return "finished"
            else:
                player.proposed_finish |= data["finish_question"] in command.message
                if turn == 0:
                    prompt = Template(data["prompts"][RESPONDER]).substitute(start_message=command.message)
                else:
                    prompt = self._format_turn_prompt(turn, self._format_text("new_turn", turn_message=command.message))
            player, other_player = other_player, player
        return "out_of_rounds"

    async def _take_turn(self, player: _Player, prompt: str, *, is_first_turn: bool) -> Say | Move:
        """Prompt `player` until it sends a valid command, then apply and return it.

        Each invalid reply adds a penalty.
        """
        prompt = player.pending_feedback + prompt
        while True:
            command = parse_command(await player.speaker.ask(self._table, prompt), is_first_turn=is_first_turn)
            if isinstance(command, Say):
                player.pending_feedback = self._format_text("message_relay", message=command.message)
                return command
            if isinstance(command, str):
                fault, error_message = command, self._format_text("invalid_response", reason=self._format_text(command))
            elif move_error := self._apply_move(player, command):
                fault, error_message = move_error
            else:
                return command
            player.speaker.log_fault(self._table, fault, **_get_fault_details(command))
            self._penalty_count += 1
            if self._penalty_count > self._data["max_penalties"]:
                raise _Aborted("too_many_penalties")
            prompt = f"{error_message}\n{self._format_penalty_count()}{self._format_text('penalty_reprompt')}"

    def _apply_move(self, player: _Player, move: Move) -> tuple[str, str] | None:
        """Apply `move` and return None, or return (fault code, error message) if it is invalid."""
        board = player.board
        try:
            x, y = position = int(move.x), int(move.y)
        except ValueError:
            player.speaker.log_fault(self._table, "unreadable_number")
            raise _Aborted("unreadable_number") from None
        if move.name not in board.objects:
            return "obj_not_found", self._format_text("obj_not_found", object=move.name)
        if not board.contains(position):
            return "out_of_bounds", self._format_text("out_of_bounds", object=move.name, x=x, y=y)
        if (symbol := board.get_symbol(position)) != EMPTY:
            return "not_empty", self._format_text("not_empty", object=symbol, x=x, y=y)
        board.objects[move.name] = position
        self._table.log("move", seat=player.speaker.seat, name=move.name, to=position)
        player.pending_feedback = self._format_text("successful", object=move.name, x=x, y=y, grid=board.render_text())
        return None

    def _format_turn_prompt(self, turn: int, update_text: str) -> str:
        """Return the prompt that follows `turn`.

        It shows the round of `turn`, so the opener's round number lags by one.
        """
        round_text = self._format_text("round_counter", round=turn // 2 + 1)
        return round_text + self._format_penalty_count() + update_text + self._format_text("command_prompt")

    def _format_penalty_count(self) -> str:
        return self._format_text("penalty_counter", penalty=self._penalty_count)

    def _format_text(self, name: str, **values: object) -> str:
        return Template(self._data["texts"][name]).substitute(values)


def _get_fault_details(command: Move | str) -> Json:
    if isinstance(command, str):
        return {}
    return {"name": quote_text(command.name), "place": quote_text(f"({command.x}, {command.y})")}


def reconstruct_boards(replay: Replay, *, apply_moves: bool = True) -> dict[str, Board]:
    """Return each seat's board after the moves in `replay`, or before them if `apply_moves` is false."""
    data = replay.case.data
    boards = {seat: Board.from_json(data["walls"], data["objects"][seat]) for seat in SEATS}
    for move in replay.logged("move") if apply_moves else ():
        boards[move["seat"]].objects[move["name"]] = tuple(move["to"])
    return boards
