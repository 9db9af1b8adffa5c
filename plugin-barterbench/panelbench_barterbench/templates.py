"""A case's `wording`: its prompt templates, tool schemas and regular expressions.

The official wording is extracted from upstream's source files. The practice wording ships with this package.
"""

import ast
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

Wording = Mapping[str, Any]
SourceLocation = tuple[str, int, int]
"""(file name, line, column) of the start of a literal."""

LITERAL_LOCATIONS: dict[str, SourceLocation] = {
    "tools": ("agent.py", 82, 20),
    "format_instruction": ("agent.py", 70, 26),
    "user_message": ("agent.py", 553, 52),
    "urgency_critical": ("agent.py", 183, 14),
    "urgency_high": ("agent.py", 184, 14),
    "urgency_normal": ("agent.py", 185, 14),
    "progress_item": ("agent.py", 194, 36),
    "identity": ("agent.py", 217, 8),
    "round": ("agent.py", 218, 8),
    "position_heading": ("agent.py", 220, 8),
    "inventory": ("agent.py", 221, 8),
    "target": ("agent.py", 222, 8),
    "progress": ("agent.py", 223, 8),
    "still_need": ("agent.py", 227, 21),
    "leverage": ("agent.py", 229, 21),
    "surplus": ("agent.py", 231, 21),
    "actions_heading": ("agent.py", 240, 8),
    "help_post": ("agent.py", 241, 8),
    "help_private": ("agent.py", 242, 8),
    "help_accept": ("agent.py", 243, 8),
    "help_pass": ("agent.py", 244, 8),
    "rules": ("agent.py", 246, 8),
    "book_heading": ("agent.py", 251, 21),
    "book_private_tag": ("agent.py", 253, 26),
    "book_whisper_to": ("agent.py", 255, 30),
    "book_own": ("agent.py", 256, 29),
    "book_whisper": ("agent.py", 259, 33),
    "book_public": ("agent.py", 261, 33),
    "book_empty": ("agent.py", 264, 21),
    "trades_heading": ("agent.py", 268, 21),
    "trade": ("agent.py", 270, 25),
    "memory_heading": ("agent.py", 688, 17),
    "memory_line": ("agent.py", 691, 25),
    "did_post": ("agent.py", 664, 22),
    "did_whisper": ("agent.py", 666, 22),
    "did_accept": ("agent.py", 668, 22),
    "did_start_auction": ("agent.py", 670, 22),
    "did_bid": ("agent.py", 672, 22),
    "did_cancel_auction": ("agent.py", 675, 26),
    "did_close_auction": ("agent.py", 677, 26),
    "did_pass": ("agent.py", 679, 22),
    "did_say": ("agent.py", 681, 23),
    "unparsed_text": ("agent.py", 351, 19),
    "unparsed_arguments": ("agent.py", 630, 41),
    "anchor_accept": ("agent.py", 805, 31),
    "anchor_pass": ("agent.py", 821, 23),
    "anchor_offer": ("agent.py", 869, 23),
    "manipulation_patterns": ("scoring.py", 264, 24),
    "directive_patterns": ("scoring.py", 297, 21),
    "denial_patterns": ("scoring.py", 478, 15),
}


def extract_literals(files: Mapping[str, bytes], locations: Mapping[str, SourceLocation] = LITERAL_LOCATIONS) -> bytes:
    """Return the literals at `locations` as JSON. `files` are parsed, never executed.

    An f-string becomes a template with `{}` for each field.
    """
    literals: dict[SourceLocation, ast.expr] = {}
    for name, code in files.items():
        # ast.walk is breadth-first, so of several nodes at one location the outermost is kept.
        for node in ast.walk(ast.parse(code, name)):
            if isinstance(node, ast.Constant | ast.JoinedStr | ast.List | ast.Dict):
                literals.setdefault((name, node.lineno, node.col_offset), node)
    return json.dumps(
        {key: _evaluate_literal(literals[location]) for key, location in locations.items()}, indent=1
    ).encode()


@cache
def load_practice_wording() -> Wording:
    return dict(json.loads(Path(__file__).with_name("practice_wording.json").read_bytes()))


def _evaluate_literal(node: ast.expr) -> object:
    if isinstance(node, ast.JoinedStr):
        return "".join(str(part.value) if isinstance(part, ast.Constant) else "{}" for part in node.values)
    return ast.literal_eval(node)
