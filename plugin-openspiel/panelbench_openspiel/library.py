"""Imports OpenSpiel on first use, so that listing panels does not load it."""

from functools import cache
from importlib import import_module
from typing import Any

type State = Any
"""A `pyspiel.State`. The library has no type stubs."""


def import_pyspiel() -> Any:
    return import_module("pyspiel")


@cache
def load_game(game_string: str) -> Any:
    """Return the `pyspiel.Game` for a name with parameters, such as `hex(board_size=3)`."""
    return import_pyspiel().load_game(game_string)
