"""The metrics of an episode, and the pooled blunder rate of several."""

from collections.abc import Sequence
from functools import partial

from panelbench import Metric, Metrics, Replay, Score, Scorer
from panelbench_openspiel.analysis import iter_decisions
from panelbench_openspiel.poker import PokerRules
from panelbench_openspiel.reasons import create_reasons
from panelbench_openspiel.rules import SEATS, Rules

VERSION = "1"
MAX_COUNT = 1_000
BLUNDER_METRICS = {
    "blunders": Metric(0, MAX_COUNT),
    "critical_moves": Metric(0, MAX_COUNT),
    "blunder_rate": Metric(0, 1),
}


def get_primary_metric(rules: Rules) -> tuple[str, Metric]:
    if isinstance(rules, PokerRules):
        return "chips", Metric(-rules.max_chips, rules.max_chips, "the chips gained per hand")
    return "points", Metric(0, 1, "1 for a win, 0.5 for a draw and 0 for a loss")


def create_scorer(rules: Rules) -> Scorer:
    name, metric = get_primary_metric(rules)
    counts = {"invalid_moves": Metric(0, MAX_COUNT), "forfeited": Metric(0, 1)}
    return Scorer(
        game=rules.game_name,
        version=VERSION,
        primary=name,
        metrics={name: metric, **counts, **(BLUNDER_METRICS if rules.is_solved else {})},
        score=partial(score_episode, rules),
        seat_scores=partial(score_seats, rules),
        invalid_moves="invalid_moves",
        reasons=create_reasons(rules),
    )


def score_seats(rules: Rules, replay: Replay) -> dict[str, float]:
    """Return each seat's primary score. A forfeit gets the lowest, so it is never better than a legal move."""
    (end,), (_, metric) = replay.logged("end"), get_primary_metric(rules)
    if end["cause"] == "forfeit":
        return {seat: metric.low if seat == end["seat"] else metric.high for seat in SEATS}
    scores = end["returns"] if isinstance(rules, PokerRules) else [(value + 1) / 2 for value in end["returns"]]
    return dict(zip(SEATS, scores, strict=True))


def score_episode(rules: Rules, replay: Replay) -> Metrics:
    learner_seat, (end,) = replay.case.data["learner_seat"], replay.logged("end")
    metrics: dict[str, float | None] = {
        get_primary_metric(rules)[0]: score_seats(rules, replay)[learner_seat],
        "invalid_moves": sum(event["seat"] == learner_seat for event in replay.logged("invalid")),
        "forfeited": int(end["cause"] == "forfeit" and end["seat"] == learner_seat),
    }
    if rules.is_solved:
        decisions = [decision for decision in iter_decisions(rules, replay) if decision.seat == learner_seat]
        blunder_count = sum(decision.is_blunder for decision in decisions)
        critical_count = sum(decision.is_critical for decision in decisions)
        metrics |= {
            "blunders": blunder_count,
            "critical_moves": critical_count,
            "blunder_rate": blunder_count / critical_count if critical_count else None,
        }
    return metrics


def compute_blunder_rate(scores: Sequence[Score]) -> float | None:
    """Return the blunders per critical move over all of `scores`, or None if they have no critical move."""
    critical_count: int = sum(score.metrics["critical_moves"] for score in scores)
    blunder_count: int = sum(score.metrics["blunders"] for score in scores)
    return blunder_count / critical_count if critical_count else None
