"""Formats an error's remedies as command-line options. Providers supply only the `Remedy` values."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from panelbench_core.errors import PanelbenchError, Remedy

_REPEATED_OPTIONS = {"overrides": "--override", "params": "--param", "partner_params": "--partner-param"}


def attach_remedies[ErrorT: PanelbenchError](error: ErrorT, *remedies: Remedy, note: str = "") -> ErrorT:
    """Sets `error.remedies` and appends them to its message, which Python callers and stored runs also get."""
    advice = [f"To {remedy.goal}, use {format_options(remedy.options)}." for remedy in remedies]
    error.args, error.remedies = (" ".join(filter(None, [f"{error}.", *advice, note])),), remedies
    return error


def format_options(options: Mapping[str, Any]) -> str:
    return " ".join(argument for keyword, value in options.items() for argument in _format_option(keyword, value))


def _format_option(keyword: str, value: Any) -> Iterator[str]:
    if not isinstance(value, Mapping):
        yield f"--{keyword.replace('_', '-')} {value}"
        return
    for name, setting in value.items():
        assignment = f"{name}={setting if isinstance(setting, str) else json.dumps(setting)}"
        if keyword == "policy_params":
            yield f"{assignment} in that policy's own params"
        else:
            yield f"{_REPEATED_OPTIONS[keyword]} {assignment}"
