"""Parses Python literals in a model's reply without executing them."""

import ast
import warnings
from typing import Any


def parse_literal(text: str) -> Any:
    """Return the value of the Python literal `text`. Raises ValueError if it is not a literal."""
    try:
        # An invalid escape sequence emits a warning, which the process's warning filters could print or raise.
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    except (SyntaxError, TypeError, OverflowError, MemoryError, RecursionError) as error:
        raise ValueError("text is not a Python literal") from error
