"""The driver of Hot Air Balloon. README.md describes the rules."""

from collections import Counter

from attrs import define, field

from panelbench import Case, Table
from panelbench_clembench.dialogue import Speaker
from panelbench_clembench.games.hot_air_balloon import MAX_REPLIES, OPENER, RESPONDER, SEATS
from panelbench_clembench.games.hot_air_balloon.parsing import ItemSet, Statement, parse_statement
from panelbench_clembench.instances import Json

_TWO_RETRY_FAULT = "several_inactive_agreements"
"""This fault costs two retries. The reply is not applied, but it is forwarded and the turn passes."""


@define
class _Player:
    """One seat's state. `offers` counts its proposals that the other seat has not refused."""

    speaker: Speaker
    retries_left: int
    offers: Counter[ItemSet] = field(factory=Counter)


async def play(table: Table, case: Case, seed: int) -> None:
    table.log("end", ending=await _play_negotiation(table, case.data))


async def _play_negotiation(table: Table, data: Json) -> str:
    player, other_player = (_Player(Speaker(seat), data["retries"]) for seat in SEATS)
    prompt, turns_without_proposal = data["prompts"][OPENER], 0
    for _ in range(MAX_REPLIES):
        statement = parse_statement(await player.speaker.ask(table, prompt), with_reasoning=data["with_reasoning"])
        fault = statement if isinstance(statement, str) else _find_rule_violation(statement, other_player, data)
        if fault:
            player.speaker.log_fault(table, fault)
            player.retries_left -= 2 if fault == _TWO_RETRY_FAULT else 1
        if fault == "dictionary_proposed":
            return fault
        if player.retries_left < 0:
            return "bad_format" if isinstance(statement, str) else "broken_rules"
        if isinstance(statement, str) or fault not in (None, _TWO_RETRY_FAULT):
            prompt = data["reprompts"][fault]
            continue

        if not fault:
            turns_without_proposal = 0 if statement.proposals else turns_without_proposal + 1
            if turns_without_proposal > data["max_turns_without_proposal"]:
                return "stalled"
            if ending := _apply_statement(table, statement, player, other_player):
                return ending
        prompt = (
            statement.public if other_player.speaker.history else f"{data['prompts'][RESPONDER]}\n\n{statement.public}"
        )
        player, other_player = other_player, player
    return "endless"


def _find_rule_violation(statement: Statement, other_player: _Player, data: Json) -> str | None:
    for proposal in statement.proposals:
        if proposal is None:
            return "dictionary_proposed"
        if not proposal.issubset(data["weights"]):
            return "unknown_items"
    if not all(other_player.offers[refusal] for refusal in statement.refusals):
        return "inactive_refusal"
    has_multiple_agreements = len(statement.agreements) > 1
    if statement.agreements and not other_player.offers[statement.agreements[0]]:
        return _TWO_RETRY_FAULT if has_multiple_agreements else "inactive_agreement"
    return "several_agreements" if has_multiple_agreements else None


def _apply_statement(table: Table, statement: Statement, player: _Player, other_player: _Player) -> str | None:
    """Apply the proposals, refusals and agreement of `statement`, in that order. Return the ending code or None."""
    player.offers.update(statement.proposals)
    for proposal in dict.fromkeys(statement.proposals):
        table.log(
            "proposal",
            seat=player.speaker.seat,
            items=_sort_item_names(proposal),
            public=proposal in statement.public_proposals,
        )
    other_player.offers.subtract(statement.refusals)
    refused_too_often = any(other_player.offers[refusal] < 0 for refusal in statement.refusals)
    if refused_too_often or not all(other_player.offers[agreement] for agreement in statement.agreements):
        player.speaker.log_fault(table, "already_refused")
        return "already_refused"
    if not statement.agreements:
        return None
    table.log("deal", items=_sort_item_names(statement.agreements[0]))
    return "deal"


def _sort_item_names(items: ItemSet) -> list[str]:
    return sorted(map(str, items or ()))
