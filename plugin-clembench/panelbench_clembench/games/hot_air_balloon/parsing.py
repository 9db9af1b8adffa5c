"""Parses the tagged sections of a reply, in linear time."""

import re
from collections.abc import Iterator

from attrs import frozen

from panelbench_clembench.literals import parse_literal

AGREE, REFUSE, PROPOSAL, ARGUMENT, REASONING = "AGREE", "REFUSE", "PROPOSAL", "ARGUMENT", "STRATEGIC REASONING"
MAX_SET_LITERAL_LENGTH = 30_000
"""In characters. `ast.literal_eval` needs too much time and memory for a longer set literal."""

_SET_TAGS = (AGREE, REFUSE, PROPOSAL)
_BRACED_TEXT = r"\{[^{}]*+(?:\{[^{}]*+\}[^{}]*+)*+\}"
_ARGUMENT = re.compile(rf"{ARGUMENT}:\s*{_BRACED_TEXT}")
_REASONING = re.compile(rf"\s*{REASONING}:\s*{_BRACED_TEXT}")
_UNTIL_CLOSING_BRACE, _UNTIL_CLOSING_BRACE_OR_NEWLINE = re.compile(r"[^}]*"), re.compile(r"[^}\n]*")

ItemSet = frozenset[object] | None
"""A parsed set literal, or None for a dict literal such as `{}`, which upstream's format check accepts."""


@frozen
class Statement:
    """A well-formed reply. `public` is the text that is forwarded to the other player."""

    public: str
    agreements: list[ItemSet]
    refusals: list[ItemSet]
    proposals: list[ItemSet]
    public_proposals: frozenset[ItemSet]


def parse_statement(reply: str, *, with_reasoning: bool) -> Statement | str:
    """Return the `Statement` in `reply`, or the code of its first format fault."""
    if with_reasoning and not _REASONING.match(reply):
        return "no_reasoning"
    if not _ARGUMENT.search(reply):
        return "no_argument"
    if _strip_tagged_sections(reply, with_reasoning):
        return "untagged_text"
    try:
        agreements, refusals, proposals = (_parse_tagged_sets(tag, reply) for tag in _SET_TAGS)
    except ValueError:
        return "invalid_set"
    public_text = _strip_reasoning(reply) if with_reasoning else reply
    if not public_text:
        return "only_reasoning"
    spans = _iter_tag_spans(PROPOSAL, reply, _UNTIL_CLOSING_BRACE_OR_NEWLINE)
    public_proposals = (
        proposal
        for proposal, (start, _, _) in zip(proposals, spans, strict=True)
        if start >= len(reply) - len(public_text)
    )
    return Statement(public_text, agreements, refusals, proposals, frozenset(public_proposals))


def _parse_tagged_sets(tag: str, reply: str) -> list[ItemSet]:
    """Parse each single-line set after `tag`, anywhere in `reply`, including inside the reasoning."""
    return [
        _parse_item_set(reply[brace_offset:end])
        for _, brace_offset, end in _iter_tag_spans(tag, reply, _UNTIL_CLOSING_BRACE_OR_NEWLINE)
    ]


def _strip_tagged_sections(text: str, with_reasoning: bool) -> str:
    """Return what remains of `text` after removing each kind of tagged section in turn. Sets may span lines here."""
    for tag in _SET_TAGS:
        pieces, position = [], 0
        for start, _, end in _iter_tag_spans(tag, text, _UNTIL_CLOSING_BRACE):
            pieces.append(text[position:start])
            position = end
        text = "".join(pieces) + text[position:]
    return _ARGUMENT.sub("", _strip_reasoning(text) if with_reasoning else text).strip()


def _strip_reasoning(text: str) -> str:
    reasoning = _REASONING.match(text)
    return text[reasoning.end() if reasoning else 0 :].strip()


def _iter_tag_spans(tag: str, text: str, contents_pattern: re.Pattern[str]) -> Iterator[tuple[int, int, int]]:
    """Yield (start, opening brace offset, end) for each `TAG: {...}` in `text`, scanning each character once."""
    scan_offset = 0
    for tag_match in re.finditer(rf"{tag}:\s*\{{", text):
        if tag_match.end() > scan_offset and (contents_match := contents_pattern.match(text, tag_match.end())):
            scan_offset = contents_match.end()
            if text.startswith("}", scan_offset):
                yield tag_match.start(), tag_match.end() - 1, scan_offset + 1


def _parse_item_set(text: str) -> ItemSet:
    if len(text) > MAX_SET_LITERAL_LENGTH:
        raise ValueError(f"set literal has {len(text)} characters, more than {MAX_SET_LITERAL_LENGTH}")
    value = parse_literal(text)
    return frozenset(value) if isinstance(value, set) else None
