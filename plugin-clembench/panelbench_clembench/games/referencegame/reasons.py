"""Classifies the outcome and invalid moves of an episode of Referencegame."""

from panelbench import Outcome, Reason, Replay
from panelbench_clembench.faults import build_aborting_reasons, get_reply_text, quote_text

_FAULTS = {
    "format": (
        "a reply that is not in the format",
        "The {seat}'s reply {reply} does not start with the tag and the words that the prompt asks for.",
    ),
    "second_line": (
        "a reply with a second line",
        "The {seat}'s reply {reply} goes on for a second line, and the benchmark allows only one.",
    ),
}


def _classify_outcome(replay: Replay) -> Outcome:
    [(choice, call_count)] = [(event.data, event.calls) for event in replay.events if event.kind == "choice"]
    if choice["correct"]:
        return Outcome("right_grid", "The follower picked the target.")
    quoted_reply, target = quote_text(get_reply_text(replay, call_count - 1)), replay.case.data["target_names"][0]
    text = f"The follower's {quoted_reply} reads as “{choice['name']}”, and the target was its {target} grid."
    return Outcome("wrong_grid", text)


REASONS = build_aborting_reasons(
    _FAULTS,
    {"right_grid": Reason("won", "picked the target"), "wrong_grid": Reason("lost", "picked another grid")},
    _classify_outcome,
)
