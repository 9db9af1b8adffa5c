"""Parses and validates a clue or a list of guesses."""

import re
from collections.abc import Mapping, Sequence

from attrs import frozen

from panelbench_clembench.games.codenames.board import Board

CLUE, TARGETS, GUESS = "CLUE: ", "TARGETS: ", "GUESS: "
_PADDING_CHARACTERS = " .,<>\"'"
_NUMBERING_CHARACTERS = " ,0123456789"
_COMMA_WITHOUT_SPACE = re.compile(r",(?=\S)")
_COUNT_SUFFIX = re.compile(r", [0-9]")


@frozen
class Move:
    """A parsed reply. `words` holds the targets or guesses, or the offending word if `fault` is set.

    `padded_count` is the number of items with a space or punctuation, among those parsed before any fault.
    """

    fault: str | None
    padded_count: int = 0
    words: Sequence[str] = ()
    clue: str = ""


def parse_clue(reply: str, board: Board, inflected_forms: Mapping[str, Sequence[str]]) -> Move:
    lines = _split_lines(reply)
    if len(lines) > 2:
        return Move("extra_lines")
    raw_clue, raw_list = _find_tagged_text(CLUE, lines), _find_tagged_text(TARGETS, lines)
    if raw_clue is None or raw_list is None:
        return Move("missing_tag")

    clue, items = raw_clue.lower().strip(_PADDING_CHARACTERS), raw_list.split(", ")
    if _COUNT_SUFFIX.search(clue):
        return Move("clue_not_one_word", _count_padded([raw_clue]), [clue])
    padded_count, targets = _count_padded([raw_clue, *items]), _normalize_words(items)
    if " " in clue:
        return Move("clue_not_one_word", padded_count, [clue])
    if any(clue in inflected_forms[word] for word in board.hidden_words):
        return Move("clue_on_board", padded_count, [clue])
    return _validate_words(targets, board, padded_count) or Move(
        None, padded_count, targets, clue.strip(_NUMBERING_CHARACTERS)
    )


def parse_guesses(reply: str, board: Board, clue: Move) -> Move:
    lines = _split_lines(reply)
    if len(lines) > 1:
        return Move("extra_lines")
    raw_list = _find_tagged_text(GUESS, lines)
    if raw_list is None:
        return Move("missing_tag")

    items = raw_list.split(", ")
    padded_count, guesses = _count_padded(items), _normalize_words(items)
    if len(guesses) > len(clue.words):
        return Move("too_many_guesses", padded_count)
    if clue.clue in guesses:
        return Move("guessed_the_clue", padded_count, [clue.clue])
    return _validate_words(guesses, board, padded_count) or Move(None, padded_count, guesses)


def _split_lines(reply: str) -> list[str]:
    return _COMMA_WITHOUT_SPACE.sub(", ", reply).split("\n")


def _find_tagged_text(tag: str, lines: Sequence[str]) -> str | None:
    return next((line.removeprefix(tag) for line in lines if line.startswith(tag)), None)


def _count_padded(items: Sequence[str]) -> int:
    return sum(not set(item).isdisjoint(_PADDING_CHARACTERS) for item in items)


def _normalize_words(items: Sequence[str]) -> list[str]:
    return [item.strip(_PADDING_CHARACTERS).lower() for item in items]


def _validate_words(words: Sequence[str], board: Board, padded_count: int) -> Move | None:
    for index, word in enumerate(words):
        if word not in board.hidden_words:
            return Move(
                "word_already_revealed" if word in board.kind_by_word else "word_not_on_board", padded_count, [word]
            )
        if word in words[:index]:
            return Move("word_listed_twice", padded_count, [word])
    return None
