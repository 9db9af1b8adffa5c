"""Classifies the outcome and invalid moves of an episode of clembench's Deal or No Deal."""

from panelbench import Outcome, Reason, Replay
from panelbench_clembench.faults import build_aborting_reasons
from panelbench_clembench.games.dond.rules import get_items
from panelbench_clembench.games.dond.scores import compute_missed_gain, compute_points, get_proposals

_FAULTS = {
    "not_a_proposal": (
        "brackets without a proposal",
        "The {seat} used square brackets for something other than a proposal.",
    ),
    "not_count_and_name": ("a malformed proposal", "An entry in the {seat}'s proposal is not a number and one word."),
    "unknown_item": ("an item that is not in the game", "The {seat}'s proposal names an item that is not in the game."),
    "repeated_item": ("an item named twice", "The {seat}'s proposal names an item twice."),
    "more_than_available": ("more items than there are", "The {seat} claimed more of an item than there is."),
    "no_proposal": ("no proposal when one was due", "The {seat} sent a message when it had to make its proposal."),
    "unreadable_number": (
        "an unreadable count",
        "The {seat} wrote a count, such as ½, that crashes the benchmark's code.",
    ),
}
_ENDINGS = {
    "best_deal": Reason("won", "a deal that cannot be bettered"),
    "poor_deal": Reason("partial", "a deal that left points unclaimed"),
    "worthless_deal": Reason("lost", "a deal that missed as much as no deal does"),
    "conflict": Reason("lost", "the proposals claim the same items"),
}


def _classify_outcome(replay: Replay) -> Outcome:
    data, ending = replay.case.data, replay.logged("end")[0]["ending"]
    if ending == "conflict":
        claims = zip(get_items(data), *get_proposals(replay).values(), strict=True)
        overclaimed_items = ", ".join(
            item.plural
            for item, opener_amount, responder_amount in claims
            if opener_amount + responder_amount > item.count
        )
        return Outcome(ending, f"Together the two proposals claim more than there is of these: {overclaimed_items}.")
    opener_points, responder_points = compute_points(replay)
    deal_text = f"The deal's points are {opener_points} for the opener and {responder_points} for the responder"
    missed_gain = compute_missed_gain(data, opener_points, responder_points)
    beneficiary = "the two together" if data["cooperative"] else "one of them, at no cost to the other,"
    if not missed_gain:
        return Outcome("best_deal", f"{deal_text}, and no division gives {beneficiary} more.")
    code = "poor_deal" if missed_gain < compute_missed_gain(data, 0, 0) else "worthless_deal"
    return Outcome(code, f"{deal_text}; another division gives {beneficiary} {missed_gain} more.")


REASONS = build_aborting_reasons(_FAULTS, _ENDINGS, _classify_outcome)
