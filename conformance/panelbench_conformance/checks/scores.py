"""Checks the scorer: the controls' declared results, the metrics' ranges, and the reasons."""

from collections.abc import Mapping

from panelbench_conformance.checks.panel_under_test import PanelUnderTest, describe_game, require_scored
from panelbench_conformance.differences import format_excerpt, iter_field_differences
from panelbench_conformance.report import ConformanceError
from panelbench_conformance.traces import build_score
from panelbench_core.run.aggregation import aggregate_panel
from panelbench_core.spec.scorer import SEAT_SCORES_KEY, Metric


async def check_controls(subject: PanelUnderTest) -> str:
    if not subject.control_results:
        raise ConformanceError("the game has no control, so no score can be compared with a known result")
    for name, results in subject.control_results.items():
        for case, result in zip(subject.cases, results, strict=True):
            metrics = require_scored(result, f"control/{name}")
            expected = subject.panel.game.controls[name].expected(case, subject.seed)
            if not expected:
                raise ConformanceError(f"control/{name} declares no result for {describe_game(result)}")
            for difference in iter_field_differences("metrics", metrics, expected, "in the declaration"):
                raise ConformanceError(f"{describe_game(result)}, played by control/{name}: {difference}")
    return f"as declared in every game: {', '.join(subject.control_results)}"


async def check_ranges(subject: PanelUnderTest) -> str:
    """Check the metrics of every episode scored so far, and the panel's aggregate."""
    if not subject.collected_metrics:
        raise ConformanceError("no game was scored")
    for case_id, metrics in subject.collected_metrics:
        for name, metric in subject.scorer.metrics.items():
            _require_in_range(f"game {case_id}", name, metric, metrics, is_required=name == subject.scorer.primary)
    for player_name, results in {"reference": subject.reference_results, **subject.control_results}.items():
        for result in results:
            seat_scores = (subject.scorer.seat_scores and result.metrics and result.metrics[SEAT_SCORES_KEY]) or {}
            if unknown_seats := seat_scores.keys() - subject.seat_names:
                raise ConformanceError(f"seat_scores has a score for {min(unknown_seats)}, which is not in the roster")
        if all(result.metrics is not None for result in results):
            aggregate = aggregate_panel(
                subject.scorer, [build_score(result, index) for index, result in enumerate(results)]
            )
            if aggregate.error:
                raise ConformanceError(f"the panel's score, played by {player_name}: {aggregate.error}")
    return f"metrics: {len(subject.scorer.metrics)}, scored games: {len(subject.collected_metrics)}"


async def check_reasons(subject: PanelUnderTest) -> str:
    """Check that the reason of every episode scored so far is a declared one, and agrees with its score."""
    if subject.scorer.reasons is None:
        return "the scorer gives none"
    if subject.first_reason_error:
        raise ConformanceError(subject.first_reason_error)
    return f"scored games explained: {len(subject.collected_metrics)}"


def _require_in_range(
    location: str, name: str, metric: Metric, metrics: Mapping[str, object], *, is_required: bool
) -> None:
    if name not in metrics:
        raise ConformanceError(f"{location}: the declared metric {name} is missing")
    value = metrics[name]
    if not (
        metric.low <= value <= metric.high if isinstance(value, int | float) else value is None and not is_required
    ):
        raise ConformanceError(
            f"{location}: {name} is {format_excerpt(value)}, not a number from {metric.low} to {metric.high}"
        )
