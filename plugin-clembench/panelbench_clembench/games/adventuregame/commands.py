"""Parses a command into its action, noun phrases and preposition.

The grammar is ambiguous. Parses are ranked by the number of verbs, articles, adjectives and prepositions, then by the
earliest action, the earliest alternatives of its rule, and the shortest last noun phrase. Only the best partial parse
that ends at each offset is kept, which avoids enumerating all parses.
"""

import re
from collections.abc import Mapping
from functools import cache
from heapq import heappop, heappush
from typing import NamedTuple

from panelbench_clembench.games.adventuregame.grammar import (
    Choice,
    Concatenation,
    Grammar,
    Pattern,
    Phrase,
    Repeat,
    Token,
)

MAX_REPETITIONS, MAX_COMMAND_LENGTH = 5000, 50_000
"""One repetition, and ten characters, per token of the 5,000-token output limit."""
_PLAIN_WORDS = re.compile(r"([A-Za-z]++)[A-Za-z \t\f\r\n]*+")


class CommandTooLong(Exception):
    """A repeated element, such as a preposition or adjective, exceeds `MAX_REPETITIONS` or `MAX_COMMAND_LENGTH`."""


class Command(NamedTuple):
    """A parsed command. `entities` holds the first two noun phrases, without articles and adjectives."""

    action: str
    entities: tuple[str, ...]
    preposition: str | None


class _PartialParse(NamedTuple):
    """A parse of a command's prefix, ranked by its first three fields.

    `phrase_offsets` holds the start offset of its last noun phrase, preceded by the end offset of that phrase's
    adjectives if it has any.
    """

    priority: int = 0
    alternatives: tuple[int, ...] = ()
    phrase_offsets: tuple[int, ...] = ()
    entities: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    preposition: str = ""


_ParsesByEnd = dict[int, _PartialParse]
"""Maps each end offset to the best partial parse that ends there."""


@cache
def _compile_action_patterns(grammar: str, actions: tuple[str, ...]) -> Mapping[str, Pattern]:
    rules = Grammar(grammar)
    return {action: rules.parse_rule(action) for action in actions}


def parse_command(grammar: str, actions: tuple[str, ...], text: str) -> Command | None:
    best_action_parse: tuple[str, _PartialParse] | None = None
    for action, pattern in _compile_action_patterns(grammar, actions).items():
        parse = _extend_parses(pattern, text, {0: _PartialParse()}, in_action_rule=True).get(len(text))
        if parse and (best_action_parse is None or parse.priority > best_action_parse[1].priority):
            best_action_parse = action, parse
    return best_action_parse and Command(
        best_action_parse[0], best_action_parse[1].entities, best_action_parse[1].preposition or None
    )


def get_first_word(text: str) -> str | None:
    """Return the first word of `text`, or None if `text` is not just letters and whitespace.

    It is reported as the verb of a command that matches no action.
    """
    match = _PLAIN_WORDS.fullmatch(text)
    return match and match[1]


def _extend_parses(pattern: Pattern, text: str, parses: _ParsesByEnd, *, in_action_rule: bool = False) -> _ParsesByEnd:
    """Extend each of `parses` by `pattern`. Alternatives are ranked only if `in_action_rule` is true."""
    if isinstance(pattern, Token):
        return _extend_by_token(pattern, text, parses)
    if isinstance(pattern, Concatenation):
        for part in pattern.parts:
            parses = parses and _extend_parses(part, text, parses, in_action_rule=in_action_rule)
        return parses
    if isinstance(pattern, Choice):
        extended: _ParsesByEnd = {}
        for option_index, option in enumerate(pattern.options):
            for end, parse in _extend_parses(option, text, parses, in_action_rule=in_action_rule).items():
                _keep_best_parse(
                    extended,
                    end,
                    parse._replace(alternatives=(*parse.alternatives, -option_index)) if in_action_rule else parse,
                )
        return extended
    return (
        _extend_by_repeat(pattern, text, parses)
        if isinstance(pattern, Repeat)
        else _extend_by_phrase(pattern, text, parses)
    )


def _extend_by_token(token: Token, text: str, parses: _ParsesByEnd) -> _ParsesByEnd:
    extended: _ParsesByEnd = {}
    for start, parse in parses.items():
        if match := token.regex.match(text, start):
            priority, alternatives, phrase_offsets, entities, words, preposition = parse
            if token.name == "WORD":
                words = (*words, match[0])
            elif token.name == "PREP":
                preposition = match[0].strip()
                phrase_offsets = ()
            elif token.name == "ADJ":
                phrase_offsets = (match.end(), phrase_offsets[-1])
            next_parse = _PartialParse(
                priority + token.priority, alternatives, phrase_offsets, entities, words, preposition
            )
            _keep_best_parse(extended, match.end(), next_parse)
    return extended


def _extend_by_repeat(repeat: Repeat, text: str, parses: _ParsesByEnd) -> _ParsesByEnd:
    extended = _extend_parses(repeat.body, text, parses)
    pending_offsets = sorted(extended)
    while pending_offsets:
        if (start := heappop(pending_offsets)) > MAX_COMMAND_LENGTH or len(extended) > MAX_REPETITIONS:
            raise CommandTooLong
        for end, parse in _extend_parses(repeat.body, text, {start: extended[start]}).items():
            if end not in extended:
                heappush(pending_offsets, end)
            _keep_best_parse(extended, end, parse)
    return extended


def _extend_by_phrase(phrase: Phrase, text: str, parses: _ParsesByEnd) -> _ParsesByEnd:
    phrase_starts = {start: parse._replace(phrase_offsets=(start,), words=()) for start, parse in parses.items()}
    return {
        end: parse._replace(entities=(*parse.entities, " ".join(parse.words))[:2])
        for end, parse in _extend_parses(phrase.body, text, phrase_starts).items()
    }


def _keep_best_parse(parses: _ParsesByEnd, end: int, parse: _PartialParse) -> None:
    if end not in parses or parse[:3] >= parses[end][:3]:
        parses[end] = parse
