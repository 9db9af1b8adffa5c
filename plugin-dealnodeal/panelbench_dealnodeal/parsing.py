"""Parses replies into dialogue turns and final selections."""

import re
from collections.abc import Sequence

VERSION = "words-v1"
SELECTION, NO_AGREEMENT, END_OF_TURN = "<selection>", "<no_agreement>", "<eos>"
NO_DEAL = (NO_AGREEMENT,) * 6

_THINKING = re.compile(r"\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_ALLOCATION = re.compile(" ".join(f"item{index % 3}=[0-9]" for index in range(6)))


def split_words(reply: str | None) -> list[str]:
    """Split `reply` on whitespace, after removing a leading <think> block."""
    text = reply or ""
    thinking = _THINKING.match(text)
    return (text[thinking.end() :] if thinking else text).split()


def is_marker(tokens: Sequence[str]) -> bool:
    return len(tokens) == 1 and tokens[0] in (SELECTION, NO_AGREEMENT)


def parse_turn(reply: str | None, remaining_words: int) -> list[str]:
    """Return the turn's tokens, truncated to `remaining_words`. Each token counts against the word budget."""
    words = split_words(reply)
    return words if is_marker(words) else [*words[: remaining_words - 1], END_OF_TURN]


def parse_selection(reply: str | None, counts: Sequence[int]) -> tuple[str, ...] | None:
    """Return the selection's six tokens, or None if it is invalid."""
    words = tuple(split_words(reply))
    if words in ((NO_AGREEMENT,), NO_DEAL):
        return NO_DEAL
    if is_allocation(words) and is_complete_split(parse_own_share(words), parse_own_share(words[3:]), counts):
        return words
    return None


def is_allocation(words: Sequence[str]) -> bool:
    return bool(_ALLOCATION.fullmatch(" ".join(words)))


def parse_own_share(selection: Sequence[str]) -> list[int]:
    """Return the item counts in the first three tokens of `selection`. NO_AGREEMENT counts as 0."""
    return [0 if token == NO_AGREEMENT else int(token[-1]) for token in selection[:3]]


def is_complete_split(first: Sequence[int], second: Sequence[int], counts: Sequence[int]) -> bool:
    return all(
        first_count + second_count == count
        for first_count, second_count, count in zip(first, second, counts, strict=True)
    )


def format_selection(own_share: Sequence[int], counts: Sequence[int]) -> str:
    other_share = [count - own_count for count, own_count in zip(counts, own_share, strict=True)]
    return " ".join(
        f"item{item}={quantity}" for share in (own_share, other_share) for item, quantity in enumerate(share)
    )
