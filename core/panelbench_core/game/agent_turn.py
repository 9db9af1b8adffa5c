"""Matches an agent's model requests in one turn with the calls recorded for that turn."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import count

from panelbench_core.json_encoding import dumps
from panelbench_core.spec.replay import Call

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_WEEKDAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6}"
_DATE = (
    r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}"
    rf"|(?:{_WEEKDAY},? )?(?:{_MONTH} {{1,2}}\d\d?|\d\d? {_MONTH})(?:,? \d{{4}})?"
)
_VOLATILE_PATTERNS = (
    r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){4}[0-9a-f]{8}",
    rf"(?:(?:{_DATE})(?:T|,? | at )\d\d?:\d\d(?::\d\d)?|\d\d?:\d\d:\d\d)(?:\.\d{{1,9}})?(?: ?[AP]M)?",
    r"\b\d{10}(?:\d{3}){0,3}\b(?:\.\d{1,9})?",
)
"""UUIDs, timestamps and Unix times. A date or a `10:30` alone may be all that distinguishes two concurrent requests."""


class RecordedAgentCalls:
    """The recorded model calls of one agent turn, each of which can be taken once.

    Calls are matched by request content, because concurrent calls complete in any order.
    """

    def __init__(self, turn: str, agent_calls: Iterable[Call]) -> None:
        self._unused_calls = sorted((call for call in agent_calls if call.agent_turn == turn), key=_parse_position)
        positions = list(map(_parse_position, self._unused_calls))
        self._latest_attempts = {call_index: attempt for attempt, call_index in positions}
        attempt = positions[-1][0] + 1 if positions else 0
        self._positions = (f"{turn}/{attempt}.{call_index}" for call_index in count())
        self._masked_requests: dict[str, str] = {}

    def allocate_position(self) -> str:
        """Return the journal position of the agent's next request in the current attempt."""
        return next(self._positions)

    def take_same(self, pending_call: Call) -> Call | None:
        """Remove and return a call with the request of `pending_call`, apart from timestamps and UUIDs, or None."""
        if not self._unused_calls:
            return None
        request = _get_request(pending_call)
        if call := self._take(call for call in self._unused_calls if _get_request(call) == request):
            return call
        masked_request = self._mask_request(pending_call)
        return self._take(call for call in self._rank_calls() if self._mask_request(call) == masked_request)

    def take_next(self) -> Call | None:
        """Remove and return the next successful call, or return None.

        This is the fallback in a finished turn, for a request that differs on every attempt in any other way.
        """
        return self._take(call for call in self._rank_calls() if call.reply)

    def _rank_calls(self) -> list[Call]:
        """Return the unused calls in request order. Those that a later attempt has superseded come last."""

        def rank(call: Call) -> tuple[bool, int, int]:
            attempt, call_index = _parse_position(call)
            return attempt < self._latest_attempts[call_index], call_index, -attempt

        return sorted(self._unused_calls, key=rank)

    def _mask_request(self, call: Call) -> str:
        if call.position not in self._masked_requests:
            self._masked_requests[call.position] = _compile_volatile_pattern().sub("#", dumps(_get_request(call)))
        return self._masked_requests[call.position]

    def _take(self, calls: Iterable[Call]) -> Call | None:
        if call := next(iter(calls), None):
            self._unused_calls.remove(call)
        return call


@cache
def _compile_volatile_pattern() -> re.Pattern[str]:
    return re.compile("|".join(_VOLATILE_PATTERNS))


def _get_request(call: Call) -> tuple[object, ...]:
    return call.added, call.tools, call.params


def _parse_position(call: Call) -> tuple[int, int]:
    """Return (attempt, call_index) from a position of the form `TURN/ATTEMPT.CALL_INDEX`."""
    attempt, _, call_index = call.position.rpartition("/")[2].partition(".")
    return int(attempt), int(call_index)
