"""Replays one driver's replies through the other driver, and finds the first difference."""

import json
from collections.abc import Iterator

from attrs import evolve

from panelbench_conformance.differences import Divergence, describe_outcome, get_outcome, iter_differences
from panelbench_conformance.recorded_replies import create_replay_journal, hash_request
from panelbench_core.errors import GameFailed
from panelbench_core.game.play import GameResult, play_game
from panelbench_core.spec.panel import Panel
from panelbench_core.spec.replay import Replay
from panelbench_core.spec.scorer import Metrics, Scorer
from panelbench_core.spec.seat import Reply, Request

EXPECTED_LABEL = "with the first driver"


async def replay_game(panel: Panel, scorer: Scorer, replay: Replay) -> GameResult:
    """Play the case of `replay` with its recorded replies, and return the result.

    Replies are looked up by request hash, since one driver may send concurrently what the other sends sequentially.
    """

    def handle_unrecorded_request(request: Request) -> Reply:
        if get_outcome(replay) == "native_error":
            return Reply("")  # One driver may stop once failure is certain, and the other must then fail too.
        raise GameFailed("transport", "no reply is recorded")

    replies = [
        (call.seat, hash_request(call.messages), evolve(call.reply, seconds=0.0)) for call in replay.calls if call.reply
    ]
    journal = create_replay_journal(replies, handle_unrecorded_request)
    result = await play_game(panel, scorer, replay.case, replay.seed, journal)
    # An interrupted game has no score, even if its recorded replies would suffice for one.
    return GameResult(evolve(result.replay, failure=replay.failure)) if _is_interrupted(replay) else result


def find_divergence(actual: GameResult, expected: GameResult) -> Divergence | None:
    """Return the first difference in requests, outcome or metrics. Events are driver-specific, so are not compared."""
    return next(_iter_divergences(actual, expected), None)


def _iter_divergences(actual: GameResult, expected: GameResult) -> Iterator[Divergence]:
    actual_calls, expected_calls = actual.replay.used_calls, expected.replay.used_calls
    for index, calls in enumerate(zip(actual_calls, expected_calls, strict=False)):
        for name in ("seat", "messages", "tools"):
            actual_value, expected_value = (getattr(call, name) for call in calls)
            for difference in iter_differences(name, actual_value, expected_value, EXPECTED_LABEL):
                yield Divergence(difference, index)
    if get_outcome(actual.replay) != (expected_outcome := get_outcome(expected.replay)):
        actual_outcome = describe_outcome(actual.replay)
        yield Divergence(f"the outcome is {actual_outcome}, but {EXPECTED_LABEL} it is {expected_outcome}")
    actual_count, expected_count = len(actual_calls), len(expected_calls)
    must_match = actual_count < expected_count if _is_interrupted(expected.replay) else expected.replay.failure is None
    if must_match and actual_count != expected_count:
        yield Divergence(f"there are {actual_count} calls, but {EXPECTED_LABEL} there are {expected_count}")
    yield from map(Divergence, iter_differences("the score", actual.primary, expected.primary, EXPECTED_LABEL))
    actual_metrics, expected_metrics = _decode_metrics(actual.metrics), _decode_metrics(expected.metrics)
    yield from map(Divergence, iter_differences("metrics", actual_metrics, expected_metrics, EXPECTED_LABEL))


def _decode_metrics(metrics: Metrics | None) -> Metrics | None:
    """A metric whose name ends in `_json` is compared as the value that it encodes, so that 0 equals 0.0."""
    return metrics and {name: json.loads(value) if name.endswith("_json") else value for name, value in metrics.items()}


def _is_interrupted(replay: Replay) -> bool:
    return get_outcome(replay) not in ("scored", "native_error")
