"""Sends a call's attempts, and carries out the circuit breaker's decision on each error."""

from collections.abc import Awaitable, Callable
from time import monotonic

from panelbench.providers.http.errors import RequestError
from panelbench_core.circuit_breaker import AttemptError, ErrorCategory, Fail, Retry, StopReason
from panelbench_core.errors import FailureKind, GameFailed, PanelbenchError
from panelbench_core.limiter import Slot
from panelbench_core.log import log
from panelbench_core.spec.seat import Reply, Request

GATEWAY_TIMEOUT_STATUSES = (408, 504, 524)
MIN_GATEWAY_TIMEOUT_SECONDS = 25
"""A later error counts as a gateway timeout: gateways and NATs also use a 502, a 503 or a closed connection."""


async def send_with_retries(
    slot: Slot,
    request: Request,
    send_attempt: Callable[[], Awaitable[Reply]],
    send_health_check: Callable[[], Awaitable[object]],
    create_stop: Callable[[StopReason, RequestError], PanelbenchError],
) -> Reply:
    """Return the result of `send_attempt`, retrying a `RequestError` as the circuit breaker decides.

    Each retry's cause is appended to `request.retries`. Raises `GameFailed`, or the error from `create_stop`.
    """
    while True:
        sent_at = monotonic()
        try:
            reply = await send_attempt()
        except GameFailed:  # A check has refused the reply, so the server works.
            slot.report_reply()
            raise
        except RequestError as request_error:
            error = request_error
        else:
            slot.report_reply()
            return reply
        cause = _get_retry_cause(error, monotonic() - sent_at)
        attempt_error = AttemptError(_get_category(error), error.message, error.status or None, error.retry_after)
        match decision := await slot.report_error(attempt_error):
            case Retry(delay):
                request.retries.append(cause)
                log.info("retrying", seat=request.seat, cause=cause, wait=round(delay, 2), why=error.message)
                await slot.wait_to_retry(decision)
            case Fail(attempt_count, needs_health_check):
                health_error = await _check_health(slot, send_health_check) if needs_health_check else None
                if health_error and health_error.cause == error.cause == "not_found":
                    raise create_stop("not_found", error)
                suffix = f", after {attempt_count} attempts" if attempt_count > 1 else ""
                raise GameFailed(_get_failure_kind(error), error.message + suffix, status=attempt_error.status)
            case _:
                raise create_stop(decision.reason, error)


async def _check_health(slot: Slot, send_health_check: Callable[[], Awaitable[object]]) -> RequestError | None:
    """Makes one attempt. After an error the rejection stays unconfirmed, until another request gets a reply."""
    await slot.wait_to_retry(Retry(0))
    try:
        await send_health_check()
    except RequestError as error:
        return error
    slot.report_reply()
    return None


def _get_category(error: RequestError) -> ErrorCategory:
    if error.cause == "context_overflow" or error.cause == "content_filter":
        return "prompt"
    return "transient" if error.cause == "broken_stream" else error.cause


def _get_failure_kind(error: RequestError) -> FailureKind:
    if error.cause == "context_overflow" or error.cause == "content_filter" or error.cause == "timeout":
        return error.cause
    return "rejected" if error.cause in ("rejected", "not_found") and error.status < 500 else "transport"


def _get_retry_cause(error: RequestError, elapsed_seconds: float) -> str:
    if error.cause in ("rate_limit", "quota_or_rate_limit"):
        return "rate_limit"
    if error.cause in ("timeout", "broken_stream"):
        return error.cause
    if error.status in GATEWAY_TIMEOUT_STATUSES or elapsed_seconds >= MIN_GATEWAY_TIMEOUT_SECONDS:
        return "gateway_timeout"
    return "server_error" if error.status else "connection"
