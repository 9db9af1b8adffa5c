"""Parses the command grammar, which the pinned definitions give as EBNF rules."""

import re
from collections import deque
from collections.abc import Mapping

from attrs import frozen

_BUILT_IN_TERMINALS = {"WORD": "[A-Za-z]+", "WS": r"[ \t\f\r\n]+"}
_RULE = re.compile(r"^(\w+)(?:\.(-?\d+))?:(.*)$", re.MULTILINE)
_SYMBOL = re.compile(r'"[^"]*"|\w+|\S')


@frozen
class Token:
    """A terminal, which matches greedily without backtracking. Each match adds `priority` to the parse's priority."""

    name: str
    regex: re.Pattern[str]
    priority: int = 0


@frozen
class Concatenation:
    parts: tuple[Pattern, ...]


@frozen
class Choice:
    options: tuple[Pattern, ...]


@frozen
class Repeat:
    """One or more repetitions of `body`."""

    body: Pattern


@frozen
class Phrase:
    """A reference to a named rule. In a command this is a noun phrase, which names an entity."""

    body: Pattern


Pattern = Token | Concatenation | Choice | Repeat | Phrase
_EMPTY_PATTERN = Concatenation(())


class Grammar:
    def __init__(self, text: str) -> None:
        self._rules: Mapping[str, tuple[int, str]] = {
            name: (int(priority or 0), body) for name, priority, body in _RULE.findall(text)
        }
        self._patterns: dict[str, Pattern] = {}

    def parse_rule(self, name: str) -> Pattern:
        return self._parse_choice(deque(_SYMBOL.findall(self._rules[name][1])))

    def _parse_choice(self, symbols: deque[str]) -> Pattern:
        """Consume `symbols` to their end, or through the `)` that closes this group, and return the pattern."""
        options: list[list[Pattern]] = [[]]
        while symbols and (symbol := symbols.popleft()) != ")":
            parts = options[-1]
            match symbol:
                case "|":
                    options.append([])
                case "(":
                    parts.append(self._parse_choice(symbols))
                case "?":
                    parts[-1] = Choice((parts[-1], _EMPTY_PATTERN))
                case "+":
                    parts[-1] = Repeat(parts[-1])
                case "*":
                    parts[-1] = Choice((Repeat(parts[-1]), _EMPTY_PATTERN))
                case _:
                    if symbol not in self._patterns:
                        self._patterns[symbol] = self._parse_symbol(symbol)
                    parts.append(self._patterns[symbol])
        alternatives = tuple(parts[0] if len(parts) == 1 else Concatenation(tuple(parts)) for parts in options)
        return alternatives[0] if len(alternatives) == 1 else Choice(alternatives)

    def _parse_symbol(self, symbol: str) -> Pattern:
        if symbol.startswith('"'):
            return Token(symbol, re.compile(re.escape(symbol[1:-1])))
        if symbol in _BUILT_IN_TERMINALS:
            return Token(symbol, re.compile(_BUILT_IN_TERMINALS[symbol]))
        if symbol.isupper():
            return Token(symbol, re.compile(_to_regex(self.parse_rule(symbol))), self._rules[symbol][0])
        return Phrase(self.parse_rule(symbol))


def _to_regex(pattern: Pattern) -> str:
    match pattern:
        case Token():
            return pattern.regex.pattern
        case Concatenation():
            return "".join(map(_to_regex, pattern.parts))
        case Choice():
            return f"(?:{'|'.join(sorted(map(_to_regex, pattern.options), key=len, reverse=True))})"
        case _:
            return f"(?:{_to_regex(pattern.body)})++"
