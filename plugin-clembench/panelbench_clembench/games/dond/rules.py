"""The driver of clembench's Deal or No Deal. README.md describes the rules."""

from panelbench import Case, Table
from panelbench_clembench.dialogue import Speaker, fill_template
from panelbench_clembench.games.dond import OPENER, RESPONDER, SEATS
from panelbench_clembench.games.dond.parsing import Item, extract_bracketed_text, parse_proposal
from panelbench_clembench.instances import Json


async def play(table: Table, case: Case, seed: int) -> None:
    table.log("end", ending=await _play_negotiation(table, case.data))


async def _play_negotiation(table: Table, data: Json) -> str:
    items, max_messages = get_items(data), 2 * data["max_turns"]
    speaker, listener = Speaker(OPENER), Speaker(RESPONDER)
    prompt = _format_instructions(data, OPENER)
    claims: list[list[int]] = []
    turn = 0
    while len(claims) < len(SEATS):
        reply = await speaker.ask(table, prompt)
        text = extract_bracketed_text(reply)
        if text is not None:
            claim = _parse_claim(text, items)
            if isinstance(claim, str):
                return _log_abort(table, speaker, claim)
            claims.append(claim)
            table.log("proposal", seat=speaker.seat, counts=claim)
            prompt = data["other_has_proposed"]
        elif claims or turn == max_messages:
            return _log_abort(table, speaker, "no_proposal")
        elif turn + 1 == max_messages:
            prompt = f"{reply}\n\n\n{data['time_is_up']}"
        elif speaker.seat == OPENER:
            prompt = reply or data["silence"]
        else:
            # After an empty reply from the responder, the opener receives its previous prompt again.
            prompt = reply or listener.history[-2]["content"]
        if turn == 0:
            prompt = f"{_format_instructions(data, RESPONDER)}\n\n{prompt}"
        speaker, listener, turn = listener, speaker, turn + 1
    is_feasible = all(
        opener_count + responder_count <= item.count
        for item, opener_count, responder_count in zip(items, *claims, strict=True)
    )
    return "deal" if is_feasible else "conflict"


def get_items(data: Json) -> list[Item]:
    return [Item(*item) for item in data["items"]]


def _parse_claim(text: str, items: list[Item]) -> list[int] | str:
    claim = parse_proposal(text, items)
    if isinstance(claim, list) and any(count > item.count for count, item in zip(claim, items, strict=True)):
        return "more_than_available"
    return claim


def _log_abort(table: Table, speaker: Speaker, fault: str) -> str:
    speaker.log_fault(table, fault)
    return fault


def _format_instructions(data: Json, seat: str) -> str:
    items = get_items(data)
    item_list = ", ".join(f"{item.count} {item.singular if item.count == 1 else item.plural}" for item in items)
    values = ", ".join(f"{item.singular}: {value}" for item, value in zip(items, data["values"][seat], strict=True))
    return fill_template(data["prompt"], N=data["max_turns"], ITEMS=item_list, VALUE_FUNCTION=values)
