"""Plays one episode. It logs a `move` or `invalid` event for each reply, and one `end` event."""

from panelbench import Case, Table
from panelbench_openspiel.parsing import parse_move
from panelbench_openspiel.position import Position
from panelbench_openspiel.prompts import build_messages, build_retry_message
from panelbench_openspiel.rules import Rules

ATTEMPTS_PER_MOVE = 2


async def play(rules: Rules, table: Table, case: Case, seed: int) -> None:
    position = Position.from_case(rules, case)
    while not position.is_over:
        move = await _request_move(table, position)
        if move is None:
            table.log("end", cause="forfeit", seat=position.seat)
            return
        table.log("move", seat=position.seat, move=move)
        position.apply_move(move)
    table.log("end", cause="rules" if position.state.is_terminal() else "move_limit", returns=position.list_returns())


async def _request_move(table: Table, position: Position) -> str | None:
    """Return the move of the seat to move, or None if none of its attempts has a legal one."""
    messages = build_messages(position)
    for _ in range(ATTEMPTS_PER_MOVE):
        reply_text = (await table.ask(position.seat, messages)).content or ""
        result = parse_move(position, reply_text)
        if isinstance(result, str):
            return result
        table.log("invalid", seat=position.seat, reason=result.reason, message=result.message)
        messages += [{"role": "assistant", "content": reply_text}, build_retry_message(position, result.message)]
    return None
