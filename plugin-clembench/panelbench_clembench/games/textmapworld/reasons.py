"""Classifies the outcome and invalid moves of an episode of Textmapworld."""

from panelbench import Outcome, Reason, Reasons, Replay
from panelbench_clembench.faults import Faults, build_invalid_move_lister, build_reasons
from panelbench_clembench.games.textmapworld import GUESSER, MAX_REPLIES
from panelbench_clembench.games.textmapworld.rules import classify_move_efficiency, get_path

FAULTS = {
    "format": (
        "a reply that is neither a move nor a stop",
        "The reply {reply} is not just “GO:” and a direction, or just “DONE”.",
    ),
    "no_such_exit": (
        "a move in a direction that has no door",
        "The room has no door that way, so {reply} used up a reply without moving.",
    ),
}
ABORT_ENDINGS = {
    "format": Reason("aborted", "a reply was not in the format"),
    "turn_limit": Reason("aborted", f"did not stop within {MAX_REPLIES} replies"),
}
_STOP_ENDINGS = {
    "explored": Reason("won", "visited every room by efficient moves"),
    "detours": Reason("partial", "visited every room, with detours"),
    "stopped_early": Reason("partial", "stopped before visiting every room"),
    "no_progress": Reason("lost", "stopped without one efficient move"),
}


def classify_abort(replay: Replay, faults: Faults) -> Outcome:
    """Return the outcome of an episode in which the guesser never stopped."""
    if replay.logged("turns_limit"):
        text = f"The guesser did not say DONE within {MAX_REPLIES} replies, which aborts the game wherever it has been."
        return Outcome("turn_limit", text, GUESSER)
    return Outcome("format", f"{build_invalid_move_lister(faults)(replay)[-1].text} That aborts the game.", GUESSER)


def build_exploration_reasons(faults: Faults) -> Reasons:
    """Return the `Reasons` of a variant whose goal is to visit every room."""

    def classify_outcome(replay: Replay) -> Outcome:
        return _classify_stop(replay) if replay.logged("stop") else classify_abort(replay, faults)

    return build_reasons(faults, _STOP_ENDINGS | ABORT_ENDINGS, classify_outcome)


def _classify_stop(replay: Replay) -> Outcome:
    efficiency_flags, visited_count, room_count = (
        classify_move_efficiency(replay),
        len(set(get_path(replay))),
        len(replay.case.data["exits"]),
    )
    moves_text = f"{sum(efficiency_flags)} of its {len(efficiency_flags)} moves were efficient"
    text = f"The guesser stopped after visiting {visited_count} of {room_count} rooms, and {moves_text}."
    if not any(efficiency_flags):
        return Outcome("no_progress", text, GUESSER)
    if visited_count < room_count:
        return Outcome("stopped_early", text, GUESSER)
    return Outcome("explored" if all(efficiency_flags) else "detours", text)


REASONS = build_exploration_reasons(FAULTS)
