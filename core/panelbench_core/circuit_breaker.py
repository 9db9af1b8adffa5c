"""Decides whether a model's server or one prompt caused an error. It does no I/O and reads no clock.

One rule covers every error: the prompt is at fault only if the model keeps answering other requests.
"""

import random
from collections.abc import Callable
from math import inf
from typing import Literal

from attrs import define, frozen

MAX_ATTEMPTS = 9
INITIAL_BACKOFF_SECONDS = 0.1
"""Doubles with each attempt, so that `MAX_ATTEMPTS` take 19 to 26 s."""
OUTAGE_SECONDS = 15
MIN_OUTAGE_CALLS = 5
MAX_WAIT_SECONDS = 120
"""Bounds one `Retry-After`, and a rate limit during which no call succeeds."""
QUOTA_SECONDS = 75
"""A `quota_or_rate_limit` error that lasts longer than this is not a per-minute limit, so it counts as a quota."""
MAX_RATE_LIMITED_SECONDS = 900
"""Bounds one call's total wait while other calls succeed."""
HALF_OPEN_REJECTIONS = 8
"""At this many unconfirmed rejections, games are drawn at random, since adjacent games have similar prompts."""
MAX_PROBE_GAMES = 32
"""If this many random games confirm no rejection, no further game is started."""

type ErrorCategory = Literal[
    "unreachable",
    "timeout",
    "transient",
    "rate_limit",
    "quota",
    "quota_or_rate_limit",  # OpenAI's code for an exhausted quota is Alibaba's for a per-minute limit.
    "key",
    "not_found",
    "rejected",
    "prompt",  # The error itself attributes the fault to the prompt.
]
type StopReason = Literal["quota", "key", "not_found", "long_wait", "rate_limit", "timeout", "outage"]
RATE_LIMIT_CATEGORIES = ("rate_limit", "quota_or_rate_limit")


@frozen
class AttemptError:
    """One failed attempt. `status` is None without a response, and `retry_after` is in seconds."""

    category: ErrorCategory
    message: str
    status: int | None = None
    retry_after: float | None = None


@frozen
class Retry:
    """Send the request again after `delay` seconds. With `is_last_in_queue`, other prompts are sent first."""

    delay: float
    is_last_in_queue: bool = False


@frozen
class Fail:
    """Leave the call's game unscored. With `needs_health_check`, first send a trivial request in the same slot."""

    attempt_count: int
    needs_health_check: bool = False


@frozen
class Stop:
    """Stop the run, and fail no game."""

    reason: StopReason


type Decision = Retry | Fail | Stop


@define(eq=False)
class CallState:
    """The attempts of one call. `game` is None outside a run."""

    game: int | None = None
    started_at: float = inf
    sent_at: float = inf
    failure_count: int = 0
    rate_limit_count: int = 0
    is_health_check: bool = False
    was_last_in_queue: bool = False


@define
class Rejection:
    """A request that the server refused. `is_repeated` if the game got the same status before a resume."""

    error: AttemptError
    received_at: float
    is_repeated: bool = False

    @property
    def is_access_error(self) -> bool:
        """Whether the error is a 403 or `not_found`.

        A firewall or a router may return these statuses at random, so the first occurrence is never permanent.
        """
        return self.error.status == 403 or self.error.category == "not_found"


class CircuitBreaker:
    """The state of one model in one run. On a cluster it is in the coordinator, and sees every worker's calls.

    `decide_action` handles each failed attempt. A rejection fails its call at once, but is permanent only when the
    model answers a later request, so the run holds that game's result until `take_confirmed` returns it. A health
    check follows each rejection, so that the last requests of a run have a later one too.
    """

    def __init__(self, has_stored_replies: Callable[[], bool] = lambda: False) -> None:
        self.probe_game_count = 0
        self.unconfirmed: dict[int, Rejection] = {}
        self._has_replied = False
        self._has_stored_replies = has_stored_replies
        self._responded_at = self._last_answered_sent_at = -inf
        self._failing_since = inf
        self._failing_calls: set[CallState] = set()
        self._first_attempts: set[CallState] = set()
        self._active_game_rejections: dict[int, Rejection] = {}

    def record_send(self, call: CallState, now: float) -> None:
        if call.started_at == inf:
            call.started_at = now
            self._first_attempts.add(call)  # While one is in flight, it may still show that the server works.
        call.sent_at = now

    def record_release(self, call: CallState) -> None:
        self._first_attempts.discard(call)

    def record_reply(self, call: CallState, now: float) -> None:
        self._first_attempts.discard(call)
        self._has_replied |= not call.is_health_check
        self._last_answered_sent_at = max(self._last_answered_sent_at, call.sent_at)
        self._record_response(now)

    def decide_action(self, call: CallState, error: AttemptError, now: float) -> Decision:
        self._first_attempts.discard(call)
        category = error.category
        if category == "key" or category == "quota" or (category == "not_found" and call.game is None):
            return Stop(category)
        if category in ("prompt", "not_found") or (category == "rejected" and (error.status or 0) < 500):
            self._record_response(now)
            if category != "prompt" and call.game is not None:
                self._active_game_rejections[call.game] = Rejection(error, now)
                call.is_health_check = True
            return Fail(1, call.is_health_check)
        self._failing_since = min(self._failing_since, max(call.sent_at, self._responded_at))
        if error.retry_after and error.retry_after > MAX_WAIT_SECONDS:
            return Stop("long_wait")
        failing_seconds = 0 if self._first_attempts else now - self._failing_since
        if category in RATE_LIMIT_CATEGORIES:
            return self._decide_rate_limit(call, error, now, failing_seconds)
        return self._decide_transient(call, error, now, failing_seconds)

    def end_game(self, game: int, *, is_rejected: bool) -> Rejection | None:
        """Return the rejection that ended the game, if any. It is unconfirmed from now on."""
        rejection = self._active_game_rejections.pop(game, None)
        if not (rejection and is_rejected):
            return None
        self.unconfirmed[game] = rejection
        return rejection

    @property
    def is_half_open(self) -> bool:
        return len(self.unconfirmed) >= HALF_OPEN_REJECTIONS

    @property
    def is_open(self) -> bool:
        """Whether no game may start until one that is in progress gets a reply."""
        return self.is_half_open and self.probe_game_count >= MAX_PROBE_GAMES

    def take_confirmed(self) -> dict[int, Rejection]:
        """Remove the rejections that a later reply has confirmed, once the model has answered any game's prompt."""
        games = [game for game, entry in self.unconfirmed.items() if entry.received_at < self._last_answered_sent_at]
        if not (games and (self._has_replied or self._has_stored_replies())):
            return {}
        self.probe_game_count = 0
        return {game: self.unconfirmed.pop(game) for game in games}

    def _record_response(self, now: float) -> None:
        self._responded_at, self._failing_since = now, inf
        self._failing_calls.clear()

    def _decide_rate_limit(self, call: CallState, error: AttemptError, now: float, failing_seconds: float) -> Decision:
        quota_seconds = QUOTA_SECONDS if self._responded_at > -inf else OUTAGE_SECONDS
        if error.category == "quota_or_rate_limit" and failing_seconds > quota_seconds:
            return Stop("quota")
        if failing_seconds > MAX_WAIT_SECONDS:
            return Stop("rate_limit")
        if now - call.started_at > MAX_RATE_LIMITED_SECONDS:
            return Fail(call.failure_count)
        call.rate_limit_count += 1
        backoff = _compute_backoff(call.rate_limit_count)
        # The lower bound prevents a busy loop when the server repeats `Retry-After: 0`.
        delay = 2 * backoff if error.retry_after is None else max(error.retry_after, backoff / 100)
        return Retry(delay, len(self._failing_calls) >= MIN_OUTAGE_CALLS)

    def _decide_transient(self, call: CallState, error: AttemptError, now: float, failing_seconds: float) -> Decision:
        call.failure_count += 1
        if call.started_at >= self._responded_at:  # A call failing while others succeed indicates no outage.
            self._failing_calls.add(call)
        is_timeout, has_responded = error.category == "timeout", self._responded_at > -inf
        has_no_response_since_send = self._responded_at < call.sent_at
        if error.category == "unreachable":
            is_outage = has_no_response_since_send
        else:
            is_outage = len(self._failing_calls) >= (2 if is_timeout and not has_responded else MIN_OUTAGE_CALLS)
        if is_outage and not self._first_attempts:
            # A server that has responded before may still be processing the requests that timed out.
            outage_timeout = max(OUTAGE_SECONDS, 5 * (now - call.sent_at) if is_timeout and has_responded else 0)
            if failing_seconds >= outage_timeout or (call.failure_count >= MAX_ATTEMPTS and call.was_last_in_queue):
                return Stop("timeout" if is_timeout else "outage")
        if not is_outage and (call.failure_count >= MAX_ATTEMPTS or error.category == "rejected"):
            return Fail(call.failure_count)
        delay = _compute_backoff(call.failure_count) if error.retry_after is None else error.retry_after
        call.was_last_in_queue = is_outage or (is_timeout and has_no_response_since_send)
        return Retry(delay, call.was_last_in_queue)


def _compute_backoff(attempt_number: int) -> float:
    return INITIAL_BACKOFF_SECONDS * 2.0 ** (min(attempt_number, MAX_ATTEMPTS - 1) - 1) * random.uniform(0.75, 1)
