"""Compresses the site's data, in a format that `assets/data.js` decompresses without a library.

Browsers have only deflate built in, whose window is 32 kB. A reply recurs in its raw response, in later requests and
in events, often beyond that window, so long matches are replaced by back-references first.
"""

import re
import zlib
from base64 import b64encode

from panelbench_core.json_encoding import dumps

MIN_MATCH_LENGTH = 48
# Matches start only at content-defined offsets, which are the same in every copy of a text: at the start of a string
# or a line, and at a word that begins with one of a few letters.
_MATCH_START = re.compile(rf'(?:"|\\n| (?=[bcp]))(?=[^"]{{{MIN_MATCH_LENGTH}}})')


def pack_text(text: str) -> str:
    """Compress `text`, which is one line of ASCII. Return a line of steps and a line of literals, deflated, in base64.

    Each step is three integers: the literal length, the change in the source offset, and the match length.
    """
    first_offsets: dict[str, int] = {}
    steps: list[int] = []
    literals: list[str] = []
    literal_start = position = source_end = 0
    while match := _MATCH_START.search(text, position):
        position = match.end()
        source = first_offsets.setdefault(text[position : position + MIN_MATCH_LENGTH], position)
        if source + MIN_MATCH_LENGTH <= position:
            length = _measure_match(text, source, position)
            steps += [position - literal_start, source - source_end, length]
            literals.append(text[literal_start:position])
            literal_start = position = position + length
            source_end = source + length
    lines = f"{dumps([len(text), steps])}\n{''.join(literals)}{text[literal_start:]}"
    return b64encode(zlib.compress(lines.encode("ascii"))).decode()


def _measure_match(text: str, source: int, position: int) -> int:
    """Return the length of the common text at the offsets `source` and `position`, without overlap."""
    length, step = MIN_MATCH_LENGTH, 64
    while step:
        end = source + length + step
        if end <= position and text.startswith(text[source + length : end], position + length):
            length, step = length + step, step * 2
        else:
            step //= 4
    return length
