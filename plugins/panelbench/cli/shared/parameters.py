"""Parses integer and JSON option values, with limits on digit count and nesting depth."""

import json
from typing import Any

import click

from panelbench.running.limits import DIGIT_LIMIT_MESSAGE, MAX_DIGITS, NESTING_LIMIT_MESSAGE


def parse_integer(text: Any) -> int:
    if sum(map(str.isdigit, str(text))) > MAX_DIGITS:
        raise click.BadParameter(f"it {DIGIT_LIMIT_MESSAGE}")
    return click.INT.convert(text, None, None)


INTEGER = click.types.FuncParamType(parse_integer)
INTEGER.name = click.INT.name


def parse_json(text: str) -> Any:
    """Parse JSON, or return a bare word as a string. Malformed JSON is rejected, so that typos are not sent."""
    try:
        return json.loads(text, parse_int=parse_integer)
    except RecursionError:
        raise click.BadParameter(f"it {NESTING_LIMIT_MESSAGE}") from None
    except ValueError as error:
        if text.lower() in ("true", "false", "null", "none") and text != "none":
            raise click.BadParameter(f"JSON spells it true, false or null, not {text}") from None
        if not text or text.lstrip()[:1] in "{[\"'":
            raise click.BadParameter(f"{text!r} is not JSON: {error}") from None
        return text
