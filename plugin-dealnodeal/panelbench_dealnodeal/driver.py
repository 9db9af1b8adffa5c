"""The turn loop of one negotiation."""

import hashlib
from functools import partial

from panelbench import Case, Table
from panelbench_dealnodeal.negotiator import WORD_BUDGET, Negotiator
from panelbench_dealnodeal.parsing import NO_DEAL, is_marker, parse_selection, parse_turn

SEATS = ("seat0", "seat1")


def choose_first_speaker(row_sha256: str | None, seed: int) -> int:
    return hashlib.sha256(f"dealnodeal:{row_sha256}:{seed}".encode()).digest()[0] & 1


async def play(table: Table, case: Case, seed: int) -> None:
    negotiators = [Negotiator(case.data["counts"], values) for values in case.data["values"]]
    speaker = choose_first_speaker(case.sha256, seed)
    table.log("start", first_speaker=speaker)

    remaining_words = WORD_BUDGET
    while True:
        reply = await table.ask(SEATS[speaker], negotiators[speaker].build_turn_request())
        tokens = parse_turn(reply.content, remaining_words)
        remaining_words -= len(tokens)
        table.log("turn", seat=speaker, tokens=" ".join(tokens))
        negotiators[speaker].add_own_turn(tokens)
        negotiators[1 - speaker].add_partner_turn(tokens)
        if is_marker(tokens) or remaining_words <= 1:
            break
        speaker = 1 - speaker

    await table.together(partial(_request_selection, seat, negotiator) for seat, negotiator in enumerate(negotiators))


async def _request_selection(seat: int, negotiator: Negotiator, table: Table) -> None:
    reply = await table.ask(SEATS[seat], negotiator.build_selection_request())
    choice = parse_selection(reply.content, negotiator.counts)
    table.log("selection", seat=seat, choice=choice or NO_DEAL, invalid=choice is None)
