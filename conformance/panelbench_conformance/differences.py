"""Describes the differences between two JSON values, or between two episodes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from os.path import commonprefix
from typing import Any

from attrs import frozen

from panelbench_core.game.play import GameResult
from panelbench_core.spec.replay import Call, Replay

TOLERANCE = 1e-9
MAX_EXCERPT_CHARACTERS = 60


def iter_differences(
    path: str, actual: object, expected: object, expected_label: str = "in the trace"
) -> Iterator[str]:
    """Yield a message for each difference between `actual` and `expected`, the JSON values at `path`.

    Numbers may differ by `TOLERANCE`, and NaN matches "NaN". `expected_label` names the source of `expected`.
    """
    if actual == expected:
        return
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        yield from iter_field_differences(path, actual, expected, expected_label)
        yield from (
            f"{path}.{key} is present, but {expected_label} it is missing" for key in actual if key not in expected
        )
    elif isinstance(actual, list | tuple) and isinstance(expected, list | tuple):
        for index, (actual_item, expected_item) in enumerate(zip(actual, expected, strict=False)):
            yield from iter_differences(f"{path}[{index}]", actual_item, expected_item, expected_label)
        if len(actual) != len(expected):
            yield f"{path} has {len(actual)} entries, but {expected_label} it has {len(expected)}"
    elif not _is_close(actual, expected):
        start = _find_excerpt_start(actual, expected)
        actual_text, expected_text = format_excerpt(actual, start), format_excerpt(expected, start)
        yield f"{path} is {actual_text}, but {expected_label} it is {expected_text}"


def iter_field_differences(
    path: str, actual: Mapping[str, Any], expected: Mapping[str, Any], expected_label: str = "in the trace"
) -> Iterator[str]:
    """Like `iter_differences`, but ignore keys that are not in `expected`."""
    for key, value in expected.items():
        if key in actual:
            yield from iter_differences(f"{path}.{key}", actual[key], value, expected_label)
        else:
            yield f"{path}.{key} is missing, but {expected_label} it is {format_excerpt(value)}"


def format_excerpt(value: object, start: int = 0) -> str:
    """Return the `repr` of `value`, cut to `MAX_EXCERPT_CHARACTERS` from the offset `start`."""
    text = value if isinstance(value, str) else repr(value)
    substring = text[start : start + MAX_EXCERPT_CHARACTERS]
    quoted = repr(substring) if isinstance(value, str) else substring
    return f"{'...' if start else ''}{quoted}{'...' if start + len(substring) < len(text) else ''}"


def _find_excerpt_start(actual: object, expected: object) -> int:
    if isinstance(actual, str) and isinstance(expected, str):
        return max(0, len(commonprefix([actual, expected])) - MAX_EXCERPT_CHARACTERS // 2)  # noqa: RUF071
    return 0


def _is_close(actual: object, expected: object) -> bool:
    if isinstance(actual, float) and math.isnan(actual):
        return expected == "NaN" or (isinstance(expected, float) and math.isnan(expected))
    if isinstance(actual, int | float) and isinstance(expected, int | float):
        # Python compares a float with any integer, but cannot subtract a huge one from it.
        return max(actual, expected) < 1e300 and min(actual, expected) > -1e300 and abs(actual - expected) <= TOLERANCE
    return False


@frozen
class Divergence:
    """A difference between two episodes. `call` is the index of the call where it occurs, if there is one."""

    message: str
    call: int | None = None

    def __str__(self) -> str:
        return self.message if self.call is None else f"call {self.call}: {self.message}"


def find_divergence(actual: GameResult, expected: GameResult, expected_label: str) -> Divergence | None:
    """Return the earliest difference in requests, events, outcome or metrics, or None."""
    call_divergence = next(iter_call_divergences(actual.replay.calls, expected.replay.calls, expected_label), None)
    event_divergence = next(_iter_event_divergences(actual.replay, expected.replay, expected_label), None)
    # On a tie the call comes first, because an event has the index of the call that precedes it.
    divergences = [divergence for divergence in (call_divergence, event_divergence) if divergence]
    if divergences:
        return min(divergences, key=lambda divergence: -1 if divergence.call is None else divergence.call)
    return next(map(Divergence, _iter_result_differences(actual, expected, expected_label)), None)


def iter_call_divergences(
    actual: Sequence[Call], expected: Sequence[Call], expected_label: str
) -> Iterator[Divergence]:
    """Yield the differences between two sequences of requests. Those after the first may be its side effects."""
    is_aligned = True
    for call_index, (call, expected_call) in enumerate(zip(actual, expected, strict=False)):
        # Comparing full requests is quadratic in the episode's length, so compare deltas until one differs.
        is_aligned = is_aligned and get_request_delta(call) == get_request_delta(expected_call)
        if is_aligned:
            continue
        if (call.seat, call.role) != (expected_call.seat, expected_call.role):
            yield Divergence(
                f"it goes to {call.seat} ({call.role}), "
                f"but {expected_label} it goes to {expected_call.seat} ({expected_call.role})",
                call_index,
            )
        for attribute in ("messages", "tools", "used"):
            for difference in iter_differences(
                attribute, getattr(call, attribute), getattr(expected_call, attribute), expected_label
            ):
                yield Divergence(f"in the request to {call.seat}, {difference}", call_index)
    if len(actual) != len(expected):
        yield Divergence(
            f"there are {len(actual)} calls, but {expected_label} there are {len(expected)}",
            min(len(actual), len(expected)),
        )


def get_outcome(replay: Replay) -> str:
    """Return the failure kind of `replay`, or "scored"."""
    return replay.failure.kind if replay.failure else "scored"


def describe_outcome(replay: Replay) -> str:
    """Return `get_outcome(replay)`, followed by the failure message if there is one."""
    return f"{replay.failure.kind} ({replay.failure.message})" if replay.failure else "scored"


def get_request_delta(call: Call) -> tuple[object, ...]:
    """Return the fields that identify the request of `call`, given the calls before it."""
    base = call.base and call.base.position
    return call.position, call.seat, call.role, base, call.kept, call.added, call.tools, call.used


def _iter_event_divergences(actual: Replay, expected: Replay, expected_label: str) -> Iterator[Divergence]:
    if actual.events == expected.events:
        return
    for event, expected_event in zip(actual.events, expected.events, strict=False):
        call_count = min(event.calls, expected_event.calls)
        call, prefix = (call_count - 1, "after its reply, ") if call_count else (None, "before any call, ")
        if (event.kind, event.calls) != (expected_event.kind, expected_event.calls):
            yield Divergence(
                f"{prefix}the next event is {event.kind}, but {expected_label} {expected_event.kind} or a call is next",
                call,
            )
        for difference in iter_differences(f"the event {event.kind}", event.data, expected_event.data, expected_label):
            yield Divergence(prefix + difference, call)
    if len(actual.events) != len(expected.events):
        longer_events = max(actual.events, expected.events, key=len)
        call_count = longer_events[min(len(actual.events), len(expected.events))].calls
        message = f"there are {len(actual.events)} events, but {expected_label} there are {len(expected.events)}"
        yield Divergence(message, call_count - 1 if call_count else None)


def _iter_result_differences(actual: GameResult, expected: GameResult, expected_label: str) -> Iterator[str]:
    if get_outcome(actual.replay) != get_outcome(expected.replay):
        actual_outcome, expected_outcome = describe_outcome(actual.replay), describe_outcome(expected.replay)
        yield f"the outcome is {actual_outcome}, but {expected_label} it is {expected_outcome}"
    yield from iter_differences("the score", actual.primary, expected.primary, expected_label)
    yield from iter_differences("metrics", actual.metrics or {}, expected.metrics or {}, expected_label)
