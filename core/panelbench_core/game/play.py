"""Plays and scores one episode, for runs, resumes, verification and conformance alike."""

import marshal
from collections.abc import Callable, Mapping
from math import isfinite
from typing import Any

from attrs import evolve, frozen

from panelbench_core.errors import Failure, GameFailed, PanelbenchError, to_failure
from panelbench_core.game.journal import Journal
from panelbench_core.game.table import GameTable
from panelbench_core.json_encoding import round_trip_json, strict_dumps
from panelbench_core.log import log
from panelbench_core.spec.case import Case
from panelbench_core.spec.panel import Panel
from panelbench_core.spec.replay import Replay
from panelbench_core.spec.scorer import SEAT_SCORES_KEY, Metrics, Scorer


@frozen
class GameResult:
    """The result of one episode. `metrics` and `primary` are None if and only if the replay has a failure."""

    replay: Replay
    metrics: dict[str, Any] | None = None
    primary: float | None = None


def create_case_factory(case: Case) -> Callable[[], Case]:
    """Return a factory of deep copies of `case`, with its data normalized by a JSON round trip."""
    data = marshal.dumps(round_trip_json(case.data))  # marshal loads twice as fast as JSON.
    return lambda: Case(case.id, case.component, marshal.loads(data), case.sha256, case.waits, case.stratum)


async def play_game(
    panel: Panel,
    scorer: Scorer,
    case: Case,
    seed: int,
    journal: Journal,
    repeat: int = 0,
    case_factory: Callable[[], Case] | None = None,
    id_suffix: str = "",
) -> GameResult:
    """Play `case` with replies from `journal`, and return the scored result.

    A caller that plays one case many times can pass `case_factory`, its cached `create_case_factory(case)`.
    A caller that plays one repeat many times passes a unique `id_suffix`, which is appended to `Request.game`.
    A driver or scorer exception becomes the replay's failure; only `PanelbenchError` propagates.
    """
    return score_replay(
        scorer, await run_driver(panel, case_factory or create_case_factory(case), seed, journal, repeat, id_suffix)
    )


async def run_driver(
    panel: Panel, case_factory: Callable[[], Case], seed: int, journal: Journal, repeat: int = 0, id_suffix: str = ""
) -> Replay:
    """Run the driver on a case from the factory `case_factory`, and return the unscored replay."""
    case, failure = case_factory(), None
    policy_seed = f"{panel.id}:{case.id}:{repeat}"
    table = GameTable(panel, case, seed, journal, policy_seed + id_suffix, policy_seed)
    try:
        await table.play(lambda table: panel.game.play(table, case, seed))
    except PanelbenchError:
        raise
    except Exception as error:
        failure = _convert_to_failure(error, panel.id, case)
    finally:
        journal.close()
    return Replay(
        panel.id, case_factory(), seed, *table.get_calls_and_events(), failure, tuple(journal.agent_calls.values())
    )


def score_replay(scorer: Scorer, replay: Replay) -> GameResult:
    """Score `replay`. If the scorer raises or returns an invalid score, the result has a failure instead."""
    if replay.failure:
        return GameResult(replay)
    try:
        metrics = validate_metrics(scorer, scorer.score(replay))
        if scorer.seat_scores:
            metrics[SEAT_SCORES_KEY] = _validate_seat_scores(scorer.seat_scores(replay), replay)
    except (Exception, SystemExit) as error:
        return GameResult(evolve(replay, failure=_convert_to_failure(error, replay.panel, replay.case)))
    return GameResult(replay, metrics, metrics[scorer.primary])


def validate_metrics(scorer: Scorer, metrics: Metrics) -> dict[str, Any]:
    """Return `metrics` after a strict JSON round trip. Raise ValueError if the primary metric is out of range."""
    normalized_metrics: dict[str, Any] = round_trip_json(metrics, strict_dumps)
    value, primary_metric = normalized_metrics.get(scorer.primary), scorer.metrics[scorer.primary]
    if (
        type(value) not in (int, float)
        or not primary_metric.low <= normalized_metrics[scorer.primary] <= primary_metric.high
    ):
        raise ValueError(
            f"{scorer.primary} is {value!r}, not a number from {primary_metric.low} to {primary_metric.high}"
        )
    return normalized_metrics


def _validate_seat_scores(seat_scores: object, replay: Replay) -> dict[str, float]:
    """Return `seat_scores` as floats. Raise ValueError unless every seat that was asked has a finite score."""
    if not isinstance(seat_scores, Mapping):
        raise ValueError(f"seat_scores returned {type(seat_scores).__name__}, expected a mapping from seat to score")
    for seat, score in seat_scores.items():
        if not (isinstance(seat, str) and isinstance(score, int | float) and isfinite(score)):
            raise ValueError(f"seat_scores maps {seat!r} to {score!r}, expected a seat name and a finite number")
    if missing_seats := {call.seat for call in replay.calls} - seat_scores.keys():
        raise ValueError(f"seat_scores has no score for {', '.join(sorted(missing_seats))}")
    return {seat: float(score) for seat, score in seat_scores.items()}


def _convert_to_failure(error: BaseException, panel_id: str, case: Case) -> Failure:
    if not isinstance(error, GameFailed):
        log.debug("plugin raised", panel=panel_id, case=case.id, exc_info=error)
    return to_failure(error)
