"""Reads and validates trace files."""

import gzip
import json
import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

from cattrs import BaseValidationError, Converter, transform_error
from cattrs.v import format_exception

from panelbench_conformance.differences import format_excerpt
from panelbench_core.errors import SetupError
from panelbench_core.spec.seat import Message, Role

TraceRecord = Mapping[str, Any]
MAX_LINE_CHARACTERS = 64_000_000
MAX_DEPTH = 100


class _Function(TypedDict):
    name: str
    arguments: str | None


class _ToolCall(TypedDict):
    id: NotRequired[str]
    function: _Function


class _Reply(TypedDict, total=False):
    content: str | None
    reasoning: str | None
    tool_calls: list[_ToolCall] | None


class _Request(TypedDict):
    messages: list[Message]
    tools: NotRequired[list[dict[str, Any]]]


class _Call(TypedDict):
    seat: str
    reply: _Reply
    model: NotRequired[Role]
    request_sha256: NotRequired[str]
    request: NotRequired[_Request]


class _Game(TypedDict):
    calls: list[_Call]
    outcome: Literal["scored", "native_error"]
    primary: NotRequired[float | None]
    native: NotRequired[dict[str, Any]]


class _Line(TypedDict):
    panel: str
    seed: int
    games: list[_Game]
    native: NotRequired[dict[str, Any]]


class _TypeMismatch(Exception):
    pass


def _validate_type(value: object, expected_type: type) -> object:
    """Return `value` unchanged, or raise. By default cattrs would coerce "0" to int, and anything to str."""
    if type(value) is not expected_type and not (expected_type is float and type(value) is int):
        raise _TypeMismatch(f"{format_excerpt(value)} is not of the type {expected_type.__name__}")
    return value


_converter = Converter()
for _scalar_type in (str, int, float):
    _converter.register_structure_hook(_scalar_type, _validate_type)


def read_traces(path: Path) -> Iterator[TraceRecord]:
    """Yield each line of the JSON Lines file `path`, gzipped if it ends in `.gz`. Raise `SetupError` if malformed."""
    open_file = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with open_file(path, "rt", encoding="utf-8-sig") as file:
            for line_number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""), 1):
                if line.strip():
                    yield _parse_line(line, f"{path}, line {line_number}")
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        expected_format = "UTF-8 JSON Lines, gzipped only if its name ends in .gz"
        raise SetupError(f"{path} cannot be read as {expected_format}: {error}") from error


def _parse_line(line: str, location: str) -> TraceRecord:
    if len(line) > MAX_LINE_CHARACTERS:
        raise SetupError(f"{location} is longer than {MAX_LINE_CHARACTERS:,} characters")
    depth_error = SetupError(f"{location} nests deeper than {MAX_DEPTH} levels")
    try:
        record: TraceRecord = json.loads(line)
    except RecursionError:
        raise depth_error from None
    except ValueError as error:
        raise SetupError(f"{location} is not one whole JSON value: {error}") from error
    if _is_too_deep(record):
        raise depth_error
    if not isinstance(record, dict):
        raise SetupError(f"{location}: it must be an object")
    try:
        _converter.structure(record, _Line)
    except BaseValidationError as error:
        raise SetupError(f"{location}: {transform_error(error, format_exception=_describe_error)[0]}") from None
    return record


def _describe_error(error: BaseException, expected_type: type | None) -> str:
    return str(error) if isinstance(error, _TypeMismatch) else format_exception(error, expected_type)


def _is_too_deep(value: object) -> bool:
    nodes = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [
            node.values() if isinstance(node, dict) else node for node in nodes if isinstance(node, dict | list)
        ]
        if not containers:
            return False
        nodes = [item for container in containers for item in container]
    return True
