"""Splits panels into batches of cases, and runs the checks that need only one batch."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from panelbench_conformance.checks import replaying, scores
from panelbench_conformance.checks.leaks import check_leaks
from panelbench_conformance.checks.panel_under_test import PanelUnderTest
from panelbench_conformance.checks.replies import check_replies
from panelbench_conformance.checks.thinking import check_thinking
from panelbench_conformance.report import CheckResult, CheckSkipped, ConformanceError
from panelbench_core.errors import SetupError, to_failure
from panelbench_core.game.codec import encode_replay
from panelbench_core.game.play import GameResult
from panelbench_core.json_encoding import dumps
from panelbench_core.spec.case import Case
from panelbench_core.spec.family import Family
from panelbench_core.spec.panel import Panel
from panelbench_core.spec.scorer import Metrics

MAX_BATCH_CALLS = 2_000
_CHECKS: Mapping[str, Callable[[PanelUnderTest], Awaitable[str]]] = {
    "controls": scores.check_controls,
    "repeat": replaying.check_repeat,
    "storage": replaying.check_storage,
    "resume": replaying.check_resume,
    "failures": replaying.check_failures,
    "replies": check_replies,
    # These inspect the episodes that the checks above have played.
    "leaks": check_leaks,
    "thinking": check_thinking,
    "ranges": scores.check_ranges,
    "reasons": scores.check_reasons,
}


class Batch(NamedTuple):
    """The slice `start:stop` of a panel's cases."""

    panel_id: str
    start: int
    stop: int


class BatchResult(NamedTuple):
    """The check results of one batch.

    `fingerprint` hashes the reference episodes. It is None if any lacks calls or a score, or is not JSON.
    """

    results: list[CheckResult]
    fingerprint: str | None


def split_into_batches(panel: Panel, cases: Sequence[Case]) -> Iterator[Batch]:
    """Split a large family, to bound memory use. Any other panel is one batch: its aggregate needs all cases."""
    size = len(cases)
    batch_count = max(1, min(size, ceil(size * cases[0].waits / MAX_BATCH_CALLS))) if isinstance(panel, Family) else 1
    return (
        Batch(panel.id, *bounds) for bounds in pairwise(size * index // batch_count for index in range(batch_count + 1))
    )


async def check_batch(subject: PanelUnderTest) -> BatchResult:
    """Run every per-batch check on `subject`, then clear it."""
    await subject.play_controls()
    results = [await run_check(subject.panel.id, name, partial(check, subject)) for name, check in _CHECKS.items()]
    batch_result = BatchResult(results, _fingerprint_reference_results(subject.reference_results))
    subject.clear()
    return batch_result


def compute_fingerprint(games: Iterable[tuple[str, Metrics | None]]) -> str:
    """Return the SHA-256 of `games`, each an encoded replay with its metrics."""
    hasher = sha256()
    for replay, metrics in games:
        hasher.update(f"{replay}{dumps(metrics)}".encode())
    return hasher.hexdigest()


def _fingerprint_reference_results(results: Sequence[GameResult]) -> str | None:
    with suppress(TypeError, ValueError):
        if all(result.metrics and result.replay.calls for result in results):
            return compute_fingerprint((encode_replay(result.replay).decode(), result.metrics) for result in results)
    return None


async def run_check(panel_id: str, check_name: str, check: Callable[[], Awaitable[str]]) -> CheckResult:
    """Run `check`, and convert its return value or exception to a `CheckResult`."""
    await asyncio.sleep(0)  # Scripted games may never yield to the event loop, which is where Ctrl-C is handled.
    try:
        return CheckResult(panel_id, check_name, True, await check())
    except CheckSkipped as reason:
        return CheckResult(panel_id, check_name, False, str(reason), skipped=True)
    except (ConformanceError, SetupError) as error:
        return CheckResult(panel_id, check_name, False, str(error))
    except Exception as error:
        return CheckResult(panel_id, check_name, False, f"the plugin raised {to_failure(error).message}")
