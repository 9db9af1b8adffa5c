"""Classifies the outcome and invalid moves of an episode of MatchIt."""

from panelbench import Outcome, Reason, Replay
from panelbench_clembench.faults import build_aborting_reasons

_FAULTS = {
    "empty_reply": ("a reply was empty", "The {seat} player's reply is empty."),
    "wrong_tag": (
        "a reply's first word was not its tag",
        "The first word of the {seat} player's reply {reply} is not “{tag}”.",
    ),
    "unclear_decision": (
        "a decision was not one of the two allowed",
        "The {seat} player's reply {reply} is not exactly one of the two decisions.",
    ),
}
_ENDINGS = {
    "both_right": Reason("won", "both decisions were right"),
    "one_wrong": Reason("lost", "one decision was wrong"),
    "both_wrong": Reason("lost", "both decisions were wrong"),
}


def _classify_outcome(replay: Replay) -> Outcome:
    correct_decision, incorrect_decision = replay.case.data["right"], replay.case.data["wrong"]
    match [decision["seat"] for decision in replay.logged("decision") if not decision["right"]]:
        case []:
            return Outcome("both_right", f"Both players decided “{correct_decision}”, which is right.")
        case [seat]:
            return Outcome("one_wrong", f"The {seat} player decided “{incorrect_decision}”, which is wrong.", seat)
    return Outcome("both_wrong", f"Both players decided “{incorrect_decision}”, which is wrong.")


REASONS = build_aborting_reasons(_FAULTS, _ENDINGS, _classify_outcome)
