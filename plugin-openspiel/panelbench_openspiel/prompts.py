"""Formats the requests to a seat, and reads the position back from one."""

from panelbench import Message, Request
from panelbench_openspiel.poker import PokerRules
from panelbench_openspiel.position import Position
from panelbench_openspiel.rules import SEATS, Rules

VERSION = "1"
CARD_FIELDS = ("Your card", "Public card")
HISTORY_FIELD = "Moves so far"
LEGAL_MOVES_FIELD = "Legal moves"
NO_MOVES = "none"
ANSWER_INSTRUCTION = 'End your reply with a line of the form "Final answer: MOVE", where MOVE is one legal move.'


def format_answer(move: str) -> str:
    return f"Final answer: {move}"


def build_messages(position: Position) -> list[Message]:
    """Return the request to the player to move. It has the whole position, and no earlier replies."""
    rules = position.rules
    instructions = (
        f"You are playing {rules.title} as {rules.roles[position.player]}. {rules.description}\n\n"
        f"{rules.notation} You may reason briefly first. {ANSWER_INSTRUCTION} "
        "If your reply has no legal move you get one retry, and if that fails too you forfeit with the lowest score."
    )
    fields = {
        **dict(zip(CARD_FIELDS, position.list_visible_ranks(position.player), strict=False)),
        HISTORY_FIELD: ", ".join(position.moves) or NO_MOVES,
        LEGAL_MOVES_FIELD: ", ".join(position.list_legal_moves()),
    }
    lines = [
        f"It is your turn, as {rules.roles[position.player]}.\n",
        f"{rules.format_state(position.state)}\n",
        *(f"{name}: {value}" for name, value in fields.items()),
    ]
    return [{"role": "system", "content": instructions}, {"role": "user", "content": "\n".join(lines)}]


def build_retry_message(position: Position, error_message: str) -> Message:
    legal_moves = ", ".join(position.list_legal_moves())
    content = f"{error_message} This is your last try.\n{LEGAL_MOVES_FIELD}: {legal_moves}\n{ANSWER_INSTRUCTION}"
    return {"role": "user", "content": content}


def read_position(rules: Rules, request: Request) -> Position:
    """Return a position that is consistent with `request`. Cards that the seat cannot see are placeholders."""
    prompt = next(message["content"] for message in request.messages if message["role"] == "user")
    fields = dict(line.partition(": ")[::2] for line in prompt.splitlines())
    moves = [] if fields[HISTORY_FIELD] == NO_MOVES else fields[HISTORY_FIELD].split(", ")
    ranks = [fields[name] for name in CARD_FIELDS if name in fields]
    deal = rules.find_deal(SEATS.index(request.seat), ranks) if isinstance(rules, PokerRules) else ()
    return Position(rules, deal, moves)
