"""Upstream's episode scores of Imagegame."""

from collections.abc import Sequence
from itertools import pairwise

from panelbench import Replay
from panelbench_clembench.games.imagegame import FOLLOWER
from panelbench_clembench.scoring import (
    NativeScores,
    ScoreMap,
    build_outcome_scores,
    build_request_counts,
    compute_harmonic_mean,
)

EMPTY, SIZE = "▢", 5
BLANK_GRID = "\n".join([" ".join(EMPTY * SIZE)] * SIZE)
WINNING_F1 = 99
Position = tuple[int, int]
_ZERO_SCORES = {"Precision": 0, "Recall": 0, "F1": 0}


def parse_cells(grid: str) -> dict[Position, str]:
    """Map (row, column) to each cell's text.

    Cells are split on spaces only, though a valid grid may use any whitespace.
    """
    return {(y, x): cell for y, row in enumerate(grid.split("\n")) for x, cell in enumerate(row.split(" "))}


def parse_letters(grid: str) -> dict[Position, str]:
    return {position: cell for position, cell in parse_cells(grid).items() if cell != EMPTY}


def _get_shape(grid: str) -> tuple[int, int]:
    return grid.count("\n"), grid.partition("\n")[0].count(" ")


def _compare_grids(target: str, grid: str) -> ScoreMap | None:
    """Return precision, recall and F1 of `grid` against `target`.

    Returns None where upstream's comparison raises, in which case the previous grid's scores apply.
    """
    if _get_shape(grid) != _get_shape(target):
        return _ZERO_SCORES
    expected, actual = parse_letters(target), parse_letters(grid)
    if not actual or parse_cells(grid).keys() != parse_cells(target).keys():
        return None
    correct_count = sum(actual.get(position, EMPTY).lower() == letter.lower() for position, letter in expected.items())
    precision, recall = round(correct_count / len(actual), 4), round(correct_count / len(expected), 4)
    ratios = precision, recall, round(compute_harmonic_mean(precision, recall), 4)
    return {name: round(100 * ratio, 0) for name, ratio in zip(_ZERO_SCORES, ratios, strict=True)}


def score_final_grid(replay: Replay) -> ScoreMap:
    matches = (_compare_grids(replay.case.data["target"], event["grid"]) for event in reversed(replay.logged("round")))
    return next(filter(None, matches), _ZERO_SCORES)


def _count_changed_cells(previous_grid: str, current_grid: str) -> int:
    previous_cells, current_cells = parse_cells(previous_grid), parse_cells(current_grid)
    return (
        sum(current_cells[position] != cell for position, cell in previous_cells.items())
        if previous_cells.keys() <= current_cells.keys()
        else 0
    )


def _compute_rounded_mean(values: Sequence[int]) -> float:
    return round(sum(values) / len(values), 4) if values else 0


def _count_log_records(replay: Replay) -> int:
    """Return upstream's request count, which counts log records: prompts, replies, checks and the turn limit."""
    round_record_count = 6 * len(replay.logged("round"))
    for fault in replay.logged("invalid"):
        return round_record_count + (6 if fault["seat"] == FOLLOWER else 3)
    return round_record_count + (2 if replay.logged("done") else 1)


def compute_native_scores(replay: Replay) -> NativeScores:
    rounds, violated_count, record_count = (
        replay.logged("round"),
        len(replay.logged("invalid")),
        _count_log_records(replay),
    )
    match_scores, grids = score_final_grid(replay), [BLANK_GRID, *(event["grid"] for event in rounds)]
    commands = [event["command"].replace("Instruction:", "").strip() for event in rounds]
    quality_scores = {
        **match_scores,
        "Main Score": match_scores["F1"],
        "Average Changed Cell Count": _compute_rounded_mean([_count_changed_cells(*pair) for pair in pairwise(grids)]),
        "Average Generated Instruction Length": _compute_rounded_mean(list(map(len, commands))),
        "Average Generated Expression Number of Tokens": _compute_rounded_mean(
            [command.count(" ") + 1 for command in commands]
        ),
    }
    return NativeScores(
        {
            **(dict.fromkeys(quality_scores) if violated_count else quality_scores),
            **build_outcome_scores(aborted=bool(violated_count), won=match_scores["F1"] >= WINNING_F1),
            **build_request_counts(record_count, record_count - violated_count, violated_count),
            "Request Success Ratio": round((record_count - violated_count) / record_count, 4),
        }
    )
