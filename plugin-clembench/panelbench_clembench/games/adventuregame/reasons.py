"""Classifies the outcome and the failed commands of an episode of Adventuregame."""

from panelbench import Outcome, Reason, Replay
from panelbench_clembench.faults import build_invalid_move_lister, build_reasons
from panelbench_clembench.games.adventuregame import ADVENTURER
from panelbench_clembench.games.adventuregame.scores import get_goals_met, has_reached_turn_limit

_ABORTS = {
    "command_tag_missing": "does not start with “>”",
    "next_actions_missing": "has no line that starts with “Next actions:”",
    "no_first_plan": "comes before any plan, which crashes the benchmark's own code",
    "examined_ceiling": "examines the ceiling, which crashes the benchmark's own code",
    "endless_command": "repeats itself thousands of times, which stalls the benchmark's own code",
}
FAILURES = {
    "lark_exception": "is not made of plain words",
    "malformed_command": "does not fit its verb's grammar",
    "undefined_action_verb": "has a verb that the game does not know, or does not know in this form",
    "undefined_repr_str": "names a thing that the game does not know",
    "manipulating_room": "treats a room as an object",
    "taking_from_inventory": "takes from the inventory",
    "other_room_argument": "refers to another room",
    "domain_trait_type_mismatch": "names a thing that does not allow the action",
    "domain_type_discrepancy": "names the wrong kind of thing",
    "world_state_discrepancy": "contradicts the state of the world",
    "entity_not_accessible": "names a thing that is out of reach",
    "entity_state_mismatch": "names a thing that is in the wrong state or place",
    "entity_trait_mismatch": "puts a thing where it cannot go",
    "entity_already_inventory": "takes a thing that is already carried",
    "entity_not_readable": "reads a thing that has no text",
    "take_non_takeable_object": "names a thing that does not exist or cannot be taken",
    "going_to_current_room": "goes to the room that the player is in",
    "no_exit_to": "goes where no passage leads",
    "inventory_limit_exceeded": "takes a thing when the inventory is full",
}
_FAULTS = {
    code: (f"the reply {description}", f"{{reply}} {description}.")
    for code, description in (_ABORTS | FAILURES).items()
}


def _classify_outcome(replay: Replay) -> Outcome:
    if replay.logged("abort"):
        move = build_invalid_move_lister(_FAULTS)(replay)[-1]
        return Outcome(move.reason, f"The reply {move.text}", ADVENTURER)
    goals = get_goals_met(replay)
    progress = f"with {sum(goals)} of {len(goals)} goals met"
    if has_reached_turn_limit(replay):
        return Outcome(
            "turn_limit", f"The adventurer used all {replay.case.data['max_turns']} turns, {progress}.", ADVENTURER
        )
    text = f"The adventurer said “done” at turn {len(replay.logged('turn'))}, {progress}."
    if all(goals):
        return Outcome("all_goals_met", text)
    return Outcome("some_goals_met" if any(goals) else "no_goal_met", text, ADVENTURER)


REASONS = build_reasons(
    _FAULTS,
    {
        "all_goals_met": Reason("won", "done, with every goal met"),
        "some_goals_met": Reason("partial", "done, with only some goals met"),
        "no_goal_met": Reason("lost", "done, with no goal met"),
        "turn_limit": Reason("aborted", "ran out of turns"),
        **{code: Reason("aborted", f"a reply {description}") for code, description in _ABORTS.items()},
    },
    _classify_outcome,
)
