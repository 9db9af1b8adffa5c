"""Classifies the outcome and invalid moves of an episode of Hot Air Balloon."""

from panelbench import Outcome, Reason, Replay
from panelbench_clembench.faults import build_reasons
from panelbench_clembench.games.hot_air_balloon import MAX_REPLIES
from panelbench_clembench.games.hot_air_balloon.scores import score_deal, sum_amounts

_ENDINGS = {
    "best_deal": Reason("won", "the best deal within the weight limit"),
    "poor_deal": Reason("partial", "a deal that is not the best one"),
    "too_heavy": Reason("lost", "a deal over the weight limit"),
    "stalled": Reason("lost", "too many turns in a row without a proposal"),
    "broken_rules": Reason("lost", "a broken rule, with no retries left"),
    "already_refused": Reason("lost", "a reply answers a proposal that it also refuses"),
    "bad_format": Reason("aborted", "a malformed reply, with no retries left"),
    "dictionary_proposed": Reason("aborted", "a proposal of {} or another dictionary"),
    "endless": Reason("aborted", f"no agreement in {MAX_REPLIES} replies"),
}
_FAULTS = {
    "no_reasoning": ("no reasoning", "The {seat}'s reply does not start with its STRATEGIC REASONING."),
    "no_argument": ("no argument", "The {seat}'s reply has no ARGUMENT."),
    "untagged_text": ("text outside the tags", "The {seat}'s reply has text outside its tags."),
    "invalid_set": ("an unreadable set", "The {seat} wrote a set of items that is not a Python literal."),
    "only_reasoning": ("nothing but reasoning", "The {seat}'s reply has nothing after its hidden reasoning."),
    "unknown_items": ("items that are not in the game", "The {seat} proposed items that are not in the game."),
    "inactive_refusal": ("a refusal of no open proposal", "The {seat} refused a set that was not on offer."),
    "inactive_agreement": ("an agreement to no open proposal", "The {seat} agreed to a set that was not on offer."),
    "several_agreements": ("several agreements", "The {seat} agreed more than once in one reply."),
    "several_inactive_agreements": (
        "several agreements, the first to no open proposal",
        "The {seat} agreed more than once in one reply, first to a set that was not on offer.",
    ),
    "already_refused": (
        "an answer to a proposal that it also refuses",
        "The {seat} refused a proposal, and in the same reply agreed to it or refused it again.",
    ),
    "dictionary_proposed": (
        "a dictionary for a proposal",
        "The {seat} proposed {{}} or another dictionary, which crashes the benchmark's code.",
    ),
}


def _classify_outcome(replay: Replay) -> Outcome:
    data, ending = replay.case.data, replay.logged("end")[0]["ending"]
    if ending == "deal":
        return _classify_deal(replay)
    if ending == "endless":
        return Outcome(ending, f"The players were still making proposals after {MAX_REPLIES} replies.")
    if ending == "stalled":
        return Outcome(ending, f"Neither player made a proposal for {data['max_turns_without_proposal'] + 1} turns.")
    fault, seat = REASONS.invalid_moves(replay)[-1].text, replay.used_calls[-1].seat
    return Outcome(
        ending, fault if ending in _FAULTS else f"{fault.removesuffix('.')}, and it ran out of retries.", seat
    )


def _classify_deal(replay: Replay) -> Outcome:
    data, items = replay.case.data, replay.logged("deal")[0]["items"]
    weight, limit = sum_amounts(data["weights"], items), data["max_weight"]
    if weight > limit:
        return Outcome("too_heavy", f"The agreed items weigh {weight}, over the limit of {limit}.")
    *_, joint_score = score_deal(data, items)
    if joint_score >= 100:
        return Outcome("best_deal", f"The players agreed on the best set of items within the limit of {limit}.")
    return Outcome(
        "poor_deal", f"The agreed items weigh {weight} of {limit} and score {joint_score:.1f}% of the best deal."
    )


REASONS = build_reasons(_FAULTS, _ENDINGS, _classify_outcome)
