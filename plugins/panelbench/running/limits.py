"""The limits on every option value, whether it comes from the command line, a study file or Python.

They are checked first, because larger values overflow a float or the stack, even in `repr`.
"""

from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from math import inf

from panelbench_core.errors import SetupError

MAX_DIGITS = 40
MAX_NESTING_DEPTH = 64
_MIN_OVERSIZED = 10**MAX_DIGITS
DIGIT_LIMIT_MESSAGE = f"exceeds the limit of {MAX_DIGITS} digits for a number"
NESTING_LIMIT_MESSAGE = f"exceeds the limit of {MAX_NESTING_DEPTH} levels of nesting"


def check_limits(options: Mapping[str, object]) -> None:
    """Raise `SetupError` if the value of an option is nested too deeply or contains too large a number."""
    for name, value in options.items():
        _check_value(name, value, 0)


def check_numeric_text(name: str, value: object) -> None:
    """Like `check_limits`, for an option whose number may be given as text."""
    _check_value(name, value, 0)
    with suppress(InvalidOperation):  # Unlike int and float, Decimal parses a number of any size.
        _check_value(name, Decimal(str(value)), 0)


def _check_value(name: str, value: object, depth: int) -> None:
    if depth > MAX_NESTING_DEPTH:
        raise SetupError(f"the option {name} {NESTING_LIMIT_MESSAGE}")
    if isinstance(value, int | float | Decimal) and (_MIN_OVERSIZED <= value < inf or -inf < value <= -_MIN_OVERSIZED):
        raise SetupError(f"the option {name} {DIGIT_LIMIT_MESSAGE}")
    if isinstance(value, Mapping):
        value = [*value.keys(), *value.values()]
    if isinstance(value, list | tuple | set | frozenset):
        for item in value:
            _check_value(name, item, depth + 1)
