"""The scores of Textmapworld with a goal room. It reuses the driver of `textmapworld`."""

from panelbench import Replay
from panelbench_clembench.games.textmapworld.rules import (
    build_episode_scores,
    classify_move_efficiency,
    compute_path_scores,
    ends_with_loop,
    get_path,
)
from panelbench_clembench.scoring import NativeScores


def is_in_goal_room(replay: Replay) -> bool:
    return bool(get_path(replay)[-1].lower() == replay.case.data["goal"].lower())


def compute_native_scores(replay: Replay) -> NativeScores:
    path_scores, won = compute_path_scores(replay, classify_move_efficiency(replay)), is_in_goal_room(replay)
    overrides = {
        "Main Score": 100 * won,
        "old_benchscore": path_scores["Main Score"],
        "loops": _count_disjoint_loops(get_path(replay)),
    }
    return NativeScores(build_episode_scores(replay, {**path_scores, **overrides}, won=won))


def _count_disjoint_loops(path: list[str]) -> int:
    """Count the non-overlapping loops in `path`. Textmapworld counts overlapping ones too."""
    loop_count = start = 0
    for end in range(1, len(path) + 1):
        if ends_with_loop(path[start:end]):
            loop_count, start = loop_count + 1, end
    return loop_count
