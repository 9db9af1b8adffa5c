"""Converts a game's native scores to panelbench metrics, and computes the scores that several games share."""

import json
from collections.abc import Mapping, Sequence
from math import nan
from typing import Any

from attrs import frozen

from panelbench import Metrics

ScoreMap = Mapping[str, Any]
"""Maps upstream's score names to values. Nearly all values are numbers; an undefined score is None."""


@frozen
class NativeScores:
    episode: ScoreMap
    turns: Sequence[ScoreMap] = ()


def build_outcome_scores(*, aborted: bool, won: bool) -> ScoreMap:
    return {"Aborted": int(aborted), "Success": int(won and not aborted), "Lose": int(not won and not aborted)}


def build_request_counts(request_count: int, parsed_count: int, violated_count: int) -> ScoreMap:
    return {
        "Request Count": request_count,
        "Parsed Request Count": parsed_count,
        "Violated Request Count": violated_count,
    }


def compute_request_scores(request_count: int, violated_count: int) -> ScoreMap:
    """Return the request counts and their success ratio, as clemcore's default scorer computes them."""
    parsed_count = request_count - violated_count
    return {
        **build_request_counts(request_count, parsed_count, violated_count),
        "Request Success Ratio": parsed_count / request_count,
    }


def compute_harmonic_mean(first: float, second: float) -> float:
    return 2 * first * second / (first + second) if first + second else 0


def convert_to_metrics(scores: NativeScores) -> Metrics:
    """Return the metrics that both suites derive from an episode's native `scores`."""
    episode = scores.episode
    upstream_scores = {
        "episode scores": _replace_none_with_nan(episode),
        "turn scores": dict(enumerate(map(_replace_none_with_nan, scores.turns))),
    }
    return {
        "completed_success": int(episode["Aborted"] == 0 and episode.get("Success") == 1),
        "played": int(episode["Aborted"] == 0),
        "main_score": episode.get("Main Score"),
        "aggregate_input": episode,
        "turn_scores": scores.turns,
        "native_scores_json": json.dumps(upstream_scores, sort_keys=True, separators=(",", ":")),
    }


def add_leaderboard_score(metrics: Metrics) -> Metrics:
    """Return `metrics` with `score` added: the Main Score, or 0 if it is undefined or the episode was aborted."""
    return {**metrics, "score": (metrics["main_score"] or 0) if metrics["played"] else 0}


def _replace_none_with_nan(scores: ScoreMap) -> dict[str, float]:
    return {name: nan if value is None else value for name, value in scores.items()}
