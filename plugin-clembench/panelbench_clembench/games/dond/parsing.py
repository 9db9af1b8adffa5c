"""Parses a reply as a message or a proposal, in linear time."""

from collections.abc import Sequence

from attrs import frozen

from panelbench_clembench.stemming import stem

PROPOSAL = "proposal:"


@frozen
class Item:
    singular: str
    plural: str
    count: int


def extract_bracketed_text(reply: str) -> str | None:
    """Return the text in the first square brackets that open and close on one line, or None if `reply` is a message."""
    for line in reply.split("\n"):
        bracketed_text, closing_bracket, _ = line.partition("[")[2].partition("]")
        if closing_bracket:
            return bracketed_text
    return None


def parse_proposal(text: str, items: Sequence[Item]) -> list[int] | str:
    """Return the count of each of `items` that `text` claims, or the code of its first fault."""
    text = text.strip().lower()
    if not text.startswith(PROPOSAL):
        return "not_a_proposal"
    entries_text = text.removeprefix(PROPOSAL).removesuffix(",").strip()
    claimed_counts: dict[Item, int] = {}
    for entry in entries_text.split(",") if entries_text else []:
        words = entry.split(maxsplit=2)
        if len(words) != 2 or not words[0].isnumeric():
            return "not_count_and_name"
        try:
            count = int(words[0])
        except ValueError:
            return "unreadable_number"
        item = _find_item(words[1], items, singular_first=count == 1)
        if item is None:
            return "unknown_item"
        if item in claimed_counts:
            return "repeated_item"
        claimed_counts[item] = count
    return [claimed_counts.get(item, 0) for item in items]


def _find_item(name: str, items: Sequence[Item], *, singular_first: bool) -> Item | None:
    """Return the item called `name`, or None. Exact matches take precedence over stem matches.

    Singular names are tried before plural names if `singular_first`, and after them otherwise.
    """
    singulars, plurals = [item.singular for item in items], [item.plural for item in items]
    name_lists = (singulars, plurals) if singular_first else (plurals, singulars)
    for names in name_lists:
        if name in names:
            return items[names.index(name)]
    name_stem = stem(name)
    for names in name_lists:
        if matches := [item for item, item_name in zip(items, names, strict=True) if stem(item_name) == name_stem]:
            return matches[0] if len(matches) == 1 else None
    return None
