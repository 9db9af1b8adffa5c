"""Classifies the outcome of an episode of Textmapworld with a goal room."""

from panelbench import Outcome, Reason, Replay
from panelbench_clembench.faults import build_reasons
from panelbench_clembench.games.textmapworld import GUESSER
from panelbench_clembench.games.textmapworld.reasons import ABORT_ENDINGS, FAULTS, classify_abort
from panelbench_clembench.games.textmapworld.rules import get_path
from panelbench_clembench.games.textmapworld_specificroom.rules import is_in_goal_room


def _classify_outcome(replay: Replay) -> Outcome:
    path, goal = get_path(replay), replay.case.data["goal"]
    if not replay.logged("stop"):
        return classify_abort(replay, FAULTS)
    if is_in_goal_room(replay):
        return Outcome("found", f"The guesser stopped in the target room, {goal}.")
    if goal in path:
        return Outcome(
            "walked_past", f"The guesser had been in {goal}, but went on and stopped in {path[-1]}.", GUESSER
        )
    return Outcome("not_found", f"The guesser stopped in {path[-1]}, and never entered {goal}.", GUESSER)


REASONS = build_reasons(
    FAULTS,
    {
        "found": Reason("won", "stopped in the target room"),
        "walked_past": Reason("lost", "left the target room, and stopped elsewhere"),
        "not_found": Reason("lost", "stopped without finding the target room"),
        **ABORT_ENDINGS,
    },
    _classify_outcome,
)
