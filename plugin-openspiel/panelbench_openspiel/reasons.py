"""Why an episode got its score, and which replies were invalid."""

from functools import partial

from panelbench import InvalidMove, Outcome, Reason, Reasons, Replay
from panelbench_openspiel.analysis import iter_decisions
from panelbench_openspiel.rules import SEATS, Rules

ENDINGS = {
    "won": Reason("won", "the learner won"),
    "opponent_forfeited": Reason("won", "the opponent made two invalid moves in one turn"),
    "drawn": Reason("partial", "a draw"),
    "move_limit": Reason("partial", "a draw at the move limit"),
    "lost": Reason("lost", "the learner lost"),
    "blundered": Reason("lost", "the learner lost after a blunder"),
    "forfeited": Reason("aborted", "the learner made two invalid moves in one turn"),
}
FAULTS = {"no_answer": "a reply had no final answer", "illegal_move": "an answer was not a legal move"}


def create_reasons(rules: Rules) -> Reasons:
    return Reasons(
        endings=ENDINGS, outcome=partial(explain_outcome, rules), faults=FAULTS, invalid_moves=list_invalid_moves
    )


def explain_outcome(rules: Rules, replay: Replay) -> Outcome:
    learner_seat, (end,) = replay.case.data["learner_seat"], replay.logged("end")
    last_move_number = len(replay.logged("move"))
    if end["cause"] == "forfeit":
        reason, role = ("forfeited", "learner") if end["seat"] == learner_seat else ("opponent_forfeited", "opponent")
        text = f"The {role} forfeited move {last_move_number + 1}: neither of its two replies had a legal move."
        return Outcome(reason, text, end["seat"])
    if end["cause"] == "move_limit":
        return Outcome("move_limit", f"The episode was drawn at the limit of {last_move_number} moves.")
    learner_return = end["returns"][SEATS.index(learner_seat)]
    if learner_return > 0:
        return Outcome("won", f"The learner won at move {last_move_number}.")
    if learner_return == 0:
        return Outcome("drawn", f"The episode was drawn at move {last_move_number}.")
    text = f"The learner lost at move {last_move_number}"
    for decision in reversed(list(iter_decisions(rules, replay))):
        if decision.seat == learner_seat and decision.is_blunder:
            text += f", after the blunder {decision.move} at move {decision.move_index + 1}."
            return Outcome("blundered", text, learner_seat)
    return Outcome("lost", f"{text}.")


def list_invalid_moves(replay: Replay) -> list[InvalidMove]:
    return [
        InvalidMove(event.data["reason"], event.data["message"], event.calls - 1)
        for event in replay.events
        if event.kind == "invalid"
    ]
