"""The episode scores of Hot Air Balloon."""

from collections.abc import Collection, Mapping

from panelbench import Replay
from panelbench_clembench.games.hot_air_balloon import SEATS
from panelbench_clembench.instances import Json
from panelbench_clembench.scoring import (
    NativeScores,
    build_outcome_scores,
    compute_harmonic_mean,
    compute_request_scores,
)

_PARSE_ERROR_ENDINGS = ("bad_format", "dictionary_proposed")


def compute_native_scores(replay: Replay) -> NativeScores:
    """Only a reply that aborts the episode counts as a violated request; a reply that was retried does not."""
    ending = replay.logged("end")[0]["ending"]
    aborted = ending in (*_PARSE_ERROR_ENDINGS, "endless")
    violator = replay.used_calls[-1].seat if ending in _PARSE_ERROR_ENDINGS else None
    deals = replay.logged("deal")
    opener_score, responder_score, joint_score = (
        score_deal(replay.case.data, deals[0]["items"]) if deals else (None, None, None)
    )
    episode = {
        **build_outcome_scores(aborted=aborted, won=ending == "deal"),
        "Main Score": None if aborted else joint_score or 0,
        "Normalized Utility Player 1": opener_score,
        "Normalized Utility Player 2": responder_score,
        "Harmonic Mean Score": joint_score,
        **{f"Violations Player {number}": int(seat == violator) for number, seat in enumerate(SEATS, 1)},
        "Total Violations": int(violator is not None),
        **compute_request_scores(len(replay.used_calls), int(violator is not None)),
    }
    return NativeScores(episode)


def score_deal(data: Json, items: Collection[str]) -> tuple[float, float, float]:
    """Return the opener's, the responder's and the joint utility of `items`, each as a percentage of its maximum."""
    if sum_amounts(data["weights"], items) > data["max_weight"]:
        return 0, 0, 0
    opener_score, responder_score = (
        sum_amounts(data["values"][seat], items) / data["best_value"][seat] * 100 for seat in SEATS
    )
    joint_score = (
        opener_score
        if data["same_values"]
        else compute_harmonic_mean(opener_score, responder_score) / data["best_harmonic_mean"] * 100
    )
    return opener_score, responder_score, joint_score


def sum_amounts(amounts: Mapping[str, int], items: Collection[str]) -> int:
    return sum(amounts[item] for item in items)
