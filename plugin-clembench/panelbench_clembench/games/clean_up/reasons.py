"""Classifies the outcome and invalid moves of an episode of Clean Up."""

from panelbench import Outcome, Reason, Replay
from panelbench_clembench.faults import build_reasons
from panelbench_clembench.games.clean_up.scores import compute_native_scores

_ENDINGS = {
    "aligned": Reason("won", "the boards match, with no penalty"),
    "aligned_with_penalties": Reason("partial", "the boards match, but penalties cost points"),
    "finished_apart": Reason("partial", "the players finished while the boards still differed"),
    "out_of_rounds": Reason("partial", "the rounds ran out while the boards still differed"),
    "worse_than_chance": Reason("lost", "the boards differ more than random ones would"),
    "too_many_penalties": Reason("aborted", "more penalties than allowed"),
    "unreadable_number": Reason("aborted", "a coordinate with thousands of digits"),
}
_FAULTS = {
    "invalid_format": ("no command", "The reply has neither a SAY nor a MOVE command."),
    "invalid_start": ("no opening message", "The game's first command must be a SAY."),
    "several_commands": ("several commands", "The reply has both a SAY and a MOVE command."),
    "head": ("text before the command", "The reply has text before its command."),
    "tail": ("text after the command", "The reply has text after its command."),
    "head_tail": ("text around the command", "The reply has text before and after its command."),
    "obj_not_found": ("no such object", "The {seat}'s board has no object {name}."),
    "out_of_bounds": ("a move off the board", "The {seat} moved {name} to {place}, which is off the board."),
    "not_empty": ("a move to a cell that is taken", "The {seat} moved {name} to {place}, which is not empty."),
    "unreadable_number": ("an unreadable coordinate", "A coordinate has too many digits to be read as a number."),
}


def _classify_outcome(replay: Replay) -> Outcome:
    ending, scores = replay.logged("end")[0]["ending"], compute_native_scores(replay).episode
    penalty_text = f"{scores['Penalties']} of the {scores['Max Penalties']} penalties allowed"
    if scores["Aborted"]:
        seat = replay.used_calls[-1].seat
        if ending == "unreadable_number":
            return Outcome(ending, f"The {seat} wrote a coordinate so long that it crashes the benchmark's code.", seat)
        return Outcome(
            ending, f"The {seat} took the players past their limit of {scores['Max Penalties']} penalties.", seat
        )
    if scores["End Distance Sum"] == 0:
        code = "aligned_with_penalties" if scores["Penalties"] else "aligned"
        return Outcome(code, f"Every object is in the same place on both boards, after {penalty_text}.")
    ending_text = "The players agreed to finish" if ending == "finished" else "The rounds ran out"
    distance_text = f"{ending_text} with the objects {scores['End Distance Sum']:.1f} cells apart in all"
    if scores["Lose"]:
        return Outcome(
            "worse_than_chance", f"{distance_text}; random boards are {scores['Expected Distance Sum']:.1f} apart."
        )
    code = "finished_apart" if ending == "finished" else ending
    return Outcome(code, f"{distance_text}, from {scores['Init Distance Sum']:.1f} at the start, after {penalty_text}.")


REASONS = build_reasons(_FAULTS, _ENDINGS, _classify_outcome)
