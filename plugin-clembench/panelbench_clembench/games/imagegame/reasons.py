"""Classifies the outcome and invalid moves of an episode of Imagegame."""

from panelbench import Outcome, Reason, Replay
from panelbench_clembench.faults import build_aborting_reasons
from panelbench_clembench.games.imagegame.scores import WINNING_F1, score_final_grid

_FAULTS = {
    "not_a_command": (
        "the giver's reply was not one command",
        "The giver's reply {reply} is not a single line that starts with “Command: ”.",
    ),
    "not_a_grid": (
        "the follower's reply was not a grid",
        "The follower's reply {reply} is not just five rows of five capitals or empty squares.",
    ),
}
_ENDINGS = {
    "same_grid": Reason("won", "the drawing matches the target"),
    "partial_match": Reason("partial", "the drawing matches in part"),
    "no_match": Reason("lost", "no letter is right"),
}


def _classify_outcome(replay: Replay) -> Outcome:
    match_scores, round_count = score_final_grid(replay), len(replay.logged("round"))
    ending_text = (
        f"The giver stopped after round {round_count}"
        if replay.logged("done")
        else f"All {round_count} rounds were used"
    )
    if match_scores["F1"] >= WINNING_F1:
        return Outcome("same_grid", f"{ending_text}, and the drawing matches the target.")
    if not match_scores["F1"]:
        return Outcome("no_match", f"{ending_text}, and no letter was scored as right.")
    recall, precision = match_scores["Recall"], match_scores["Precision"]
    accuracy_text = f"{recall:.0f}% of the target's letters were drawn, and {precision:.0f}% of those drawn"
    return Outcome("partial_match", f"{ending_text}: {accuracy_text} were right.")


REASONS = build_aborting_reasons(_FAULTS, _ENDINGS, _classify_outcome)
