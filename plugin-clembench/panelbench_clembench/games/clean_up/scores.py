"""The episode scores of Clean Up."""

from itertools import pairwise
from math import prod

from panelbench import Replay
from panelbench_clembench.games.clean_up import OPENER, SEATS
from panelbench_clembench.games.clean_up.board import Board
from panelbench_clembench.games.clean_up.rules import reconstruct_boards
from panelbench_clembench.scoring import NativeScores, ScoreMap, compute_request_scores

_INVALID_MOVE_FAULTS = ("obj_not_found", "out_of_bounds", "not_empty")


def compute_native_scores(replay: Replay) -> NativeScores:
    data, faults = replay.case.data, replay.logged("invalid")
    aborted = replay.logged("end")[0]["ending"] not in ("finished", "out_of_rounds")
    initial_boards, final_boards = reconstruct_boards(replay, apply_moves=False), reconstruct_boards(replay)
    initial_distance, final_distance = (
        Board.compute_distance(*initial_boards.values()),
        Board.compute_distance(*final_boards.values()),
    )
    expected_distance = initial_boards[OPENER].compute_expected_distance()
    invalid_move_count = sum(fault["rule"] in _INVALID_MOVE_FAULTS for fault in faults)
    parse_error_count = len(faults) - invalid_move_count

    distance_score = (
        0
        if final_distance > expected_distance
        else ((1 - final_distance / expected_distance) + max(0, 1 - final_distance / initial_distance)) / 2
    )
    penalty_score = 1.5 - 1 / (2 - len(faults) / data["max_penalties"])
    episode = {
        "Aborted": int(aborted),
        "Success": int(not aborted),
        "Lose": int(aborted or final_distance > expected_distance),
        "Main Score": None if aborted else distance_score * penalty_score * 100,
        "Distance Score": distance_score,
        "Penalty Score": penalty_score,
        "Init Distance Sum": initial_distance,
        "End Distance Sum": final_distance,
        "Expected Distance Sum": expected_distance,
        "Init States": _serialize_boards(initial_boards),
        "End States": _serialize_boards(final_boards),
        "Penalties": len(faults),
        "Max Penalties": data["max_penalties"],
        "Invalid Moves": invalid_move_count,
        "Parse Errors": parse_error_count,
        "Rounds": len(replay.logged("turn")) // 2,
        "Max Rounds": data["max_rounds"],
        **_compute_move_scores(replay),
        **compute_request_scores(len(replay.used_calls), parse_error_count),
    }
    return NativeScores(episode)


def _compute_move_scores(replay: Replay) -> ScoreMap:
    """Return the move statistics. A shift is a move of a different object than the previous move's."""
    moves, object_count = replay.logged("move"), len(replay.case.data["objects"][OPENER])
    shift_count, min_shifts = (
        sum(previous["name"] != current["name"] for previous, current in pairwise(moves)),
        object_count - 1,
    )
    moved_names_by_seat = [{move["name"] for move in moves if move["seat"] == seat} for seat in SEATS]
    return {
        "Moves": [[f"Player {SEATS.index(move['seat']) + 1}", move["name"]] for move in moves],
        "Valid Moves": len(moves),
        "Object Count": object_count,
        "Shifts": shift_count,
        "Min Shifts": min_shifts,
        "Max Shifts": 2 * min_shifts,
        "Coverage Score": prod((len(names) + 1) / (object_count + 1) for names in moved_names_by_seat),
        **({"Consistency Score": 1 - (shift_count - min_shifts) / object_count} if shift_count >= min_shifts else {}),
    }


def _serialize_boards(boards: dict[str, Board]) -> ScoreMap:
    return {
        f"state_{number}": [{"id": name, "coord": list(position)} for name, position in board.objects.items()]
        for number, board in enumerate(boards.values(), 1)
    }
