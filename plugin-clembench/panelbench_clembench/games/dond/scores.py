"""The episode scores of clembench's Deal or No Deal."""

from collections.abc import Iterator, Sequence
from itertools import product
from operator import mul, sub

from panelbench import Replay
from panelbench_clembench.games.dond import OPENER, RESPONDER, SEATS
from panelbench_clembench.games.dond.rules import get_items
from panelbench_clembench.instances import Json
from panelbench_clembench.scoring import NativeScores, build_outcome_scores, compute_request_scores

_PARSED_FAULTS = ("no_proposal", "more_than_available")
"""A reply with one of these faults aborts the episode, but is not counted as a violated request."""


def compute_native_scores(replay: Replay) -> NativeScores:
    """The Main Score is 100 * (1 - missed gain / missed gain without a deal)."""
    data, ending = replay.case.data, replay.logged("end")[0]["ending"]
    aborted = ending not in ("deal", "conflict")
    base_scores = {
        **build_outcome_scores(aborted=aborted, won=ending == "deal"),
        **compute_request_scores(len(replay.used_calls), int(aborted and ending not in _PARSED_FAULTS)),
    }
    if aborted:
        return NativeScores({**base_scores, "Main Score": None})
    points = compute_points(replay)
    missed_gain, max_missed_gain = compute_missed_gain(data, *points), compute_missed_gain(data, 0, 0)
    return NativeScores(
        {
            **base_scores,
            "Main Score": 100 * (1 - missed_gain / max_missed_gain),
            "Sum of Points": sum(points) / max(map(sum, _iter_allocation_points(data))),
            "Pareto Optimal": int(missed_gain == 0),
        }
    )


def get_proposals(replay: Replay) -> dict[str, list[int]]:
    return {proposal["seat"]: proposal["counts"] for proposal in replay.logged("proposal")}


def compute_points(replay: Replay) -> list[int]:
    """Return each seat's points, which are 0 without a deal."""
    has_deal, claims = replay.logged("end")[0]["ending"] == "deal", get_proposals(replay)
    return [_sum_values(claims[seat], replay.case.data["values"][seat]) if has_deal else 0 for seat in SEATS]


def compute_missed_gain(data: Json, opener_points: int, responder_points: int) -> int:
    """Return the points that the best allocation would add to `opener_points` and `responder_points`.

    In cooperative mode that is the increase of their sum; otherwise, the largest Pareto improvement for one seat.
    """
    gains = [
        (opener_alternative - opener_points, responder_alternative - responder_points)
        for opener_alternative, responder_alternative in _iter_allocation_points(data)
    ]
    if data["cooperative"]:
        return max(map(sum, gains))
    return max(max(gain) for gain in gains if min(gain) >= 0)


def _iter_allocation_points(data: Json) -> Iterator[tuple[int, int]]:
    """Yield (opener's points, responder's points) for every allocation of all the items."""
    item_counts, values = [item.count for item in get_items(data)], data["values"]
    for share in product(*(range(count + 1) for count in item_counts)):
        yield (
            _sum_values(share, values[OPENER]),
            _sum_values(list(map(sub, item_counts, share, strict=False)), values[RESPONDER]),
        )


def _sum_values(counts: Sequence[int], values: Sequence[int]) -> int:
    return sum(map(mul, counts, values, strict=False))
