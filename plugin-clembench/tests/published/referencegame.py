"""Explains the known difference in the published Referencegame episodes."""

import re

WHITESPACE_CAUSE = "the published length counts white space around the expression"
EXPECTED_DIFFERENCE_COUNTS = {frozenset([WHITESPACE_CAUSE]): 348}


def explain_difference(episode, difference):
    match = re.search(r"Generated Expression Length is (\d+), but in the trace it is (\d+)", difference)
    [reply] = episode["replies"][0]
    return WHITESPACE_CAUSE if match and int(match[2]) - int(match[1]) == len(reply) - len(reply.strip()) == 1 else None
