"""Parses the actions, events and domains, which the pinned definitions give in PDDL."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from attrs import frozen

Expression = tuple[Any, ...]
"""A parsed S-expression: a tuple of symbols and nested expressions."""


@frozen
class Rule:
    """An action or an event. `parameters` maps each variable to its type."""

    parameters: Mapping[str, str]
    precondition: Expression
    effect: Expression


def _parse_expression(text: str) -> Expression:
    stack: list[list[Any]] = [[]]
    for symbol in re.findall(r"[()]|[^\s()]+", text):
        if symbol == "(":
            stack.append([])
        else:
            item = tuple(stack.pop()) if symbol == ")" else symbol
            stack[-1].append(item)
    return tuple(stack[0][0])


def _parse_typed_list(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield (name, type) for each name in a PDDL typed list, such as `a b - room c - player`."""
    for names, type_name in re.findall(r"(.+?) - (\S+)", " ".join(words)):
        yield from ((name, type_name) for name in names.split())


@cache
def parse_rule(text: str) -> Rule:
    _, _, *fields = _parse_expression(text)
    fields_by_keyword = dict(zip(fields[::2], fields[1::2], strict=True))
    return Rule(
        dict(_parse_typed_list(fields_by_keyword[":parameters"])),
        fields_by_keyword[":precondition"],
        fields_by_keyword[":effect"],
    )


def parse_domain_types(text: str) -> dict[str, list[str]]:
    """Map each type in the domain `text` to its entity kinds."""
    types: dict[str, list[str]] = {}
    for kind, type_name in _parse_typed_list(next(part[1:] for part in _parse_expression(text) if part[0] == ":types")):
        types.setdefault(type_name, []).append(kind)
    return types
