"""Parses an error response into a `RequestError`."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import time
from typing import Any

from panelbench.providers.diagnostics.error_table import Cause, ErrorText, Hint, load_error_table

MAX_SCANNED_CHARACTERS = 10_000
"""Only this prefix of a message is classified. The rest may quote a long prompt or reply."""
_CODE_FIELDS = ("code", "type", "status", "reason", "error_code", "quotaId", "param")


class RequestError(Exception):
    """One failed attempt.

    `retry_after` is in seconds, and `parameter` is the request field that the server names. `status` is 0 without
    a response, and for an error inside a 200 it is that error's numeric code, if it has one.
    """

    def __init__(
        self,
        cause: Cause,
        message: str,
        *,
        status: int = 0,
        retry_after: float | None = None,
        parameter: str = "",
        hints: frozenset[Hint] = frozenset(),
    ) -> None:
        super().__init__(message)
        self.cause = cause
        self.message = message
        self.status = status
        self.retry_after = retry_after
        self.parameter = parameter
        self.hints = hints


def parse_error(status: int, headers: Mapping[str, str], text: str, request_body: object = None) -> RequestError:
    """Classify a response that has an error status, or a 200 without a reply."""
    error = _find_error_object(text)
    message = _collapse_whitespace(error.get("message") or error.get("detail") or text)
    codes = list(_iter_codes(error))
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):  # OpenRouter quotes its host.
        message = f"{message}: {_collapse_whitespace(metadata['raw'])}"
        codes += _iter_codes(_find_error_object(str(metadata["raw"])))
    effective_status = status
    if status == 200 and re.fullmatch("[45][0-9][0-9]", str(error.get("code"))):
        effective_status = int(error["code"])
    # Outside its error object, a 200 holds the model's own text.
    scanned_message = "" if status == 200 and not error else message[:MAX_SCANNED_CHARACTERS]
    request_text = _collapse_whitespace(" ".join(_iter_strings(request_body))).lower()
    table, error_text = load_error_table(), ErrorText(effective_status, codes, scanned_message, request_text)
    retry_after = _parse_retry_after(headers)
    cause = _apply_headers(table.find_rule(error_text).cause, effective_status, headers, retry_after)
    if 300 <= status < 400:
        message = "a redirect that is not a same-origin 303, 307 or 308"
    return RequestError(
        "broken_stream" if status == 200 and cause == "transient" else cause,
        f"HTTP {status}: {message or 'no explanation'}",
        status=effective_status,
        retry_after=retry_after,
        parameter=str(error.get("param") or ""),
        hints=table.find_hints(error_text),
    )


def _apply_headers(cause: Cause, status: int, headers: Mapping[str, str], retry_after: float | None) -> Cause:
    if status == 402 and retry_after is not None:
        cause = "rate_limit"
    match headers.get("x-should-retry"), cause:
        case "true", "rejected" | "not_found":
            return "transient"
        case "false", "transient":
            return "rejected"
        case "false", "rate_limit":
            return "quota"
    return cause


def _find_error_object(text: str) -> dict[str, Any]:
    try:
        body = json.loads(text)
    except ValueError, RecursionError:
        return {}
    match body:
        case {"error": dict(error)} | [{"error": dict(error)}, *_] | {"choices": [{"error": dict(error)}, *_]}:
            return error
        case {"error": str(message)}:
            return {**body, "message": message}
        case {"message": _} | {"detail": _}:
            return dict(body)
    return {}


def _iter_codes(error: Mapping[str, Any]) -> Iterator[str]:
    if "failed_generation" in error:
        yield "failed_generation"
    yield from (value[:MAX_SCANNED_CHARACTERS] for key, value in _iter_fields(error) if key in _CODE_FIELDS)


def _iter_strings(document: object) -> Iterator[str]:
    return (value for _, value in _iter_fields(document))


def _iter_fields(document: object) -> Iterator[tuple[object, str]]:
    """Yield (key, value) for each string in a JSON document, in order and without recursion."""
    stack: list[tuple[object, object]] = [(None, document)]
    while stack:
        key, value = stack.pop()
        if isinstance(value, str):
            yield key, value
        elif isinstance(value, dict):
            stack += reversed(value.items())
        elif isinstance(value, list | tuple):
            stack += [(key, element) for element in reversed(value)]


def _collapse_whitespace(value: object) -> str:
    return " ".join(str(value).split())


def _parse_retry_after(headers: Mapping[str, str]) -> float | None:
    for name, units_per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if (seconds := float(headers.get(name, "")) / units_per_second) >= 0:
                return seconds
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time())
    return None
