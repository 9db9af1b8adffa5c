"""The published episodes of Clean Up were played by newer code than the release. Two secondary scores differ."""

PARSE_ERRORS_COUNTED_TWICE = "Parse Errors is published as twice the number of malformed replies"
ABORT_NOT_COUNTED_AS_LOSS = "Lose is published as 0 after an abort, where the release gives 1"
EXPECTED_DIFFERENCE_COUNTS = {
    frozenset([PARSE_ERRORS_COUNTED_TWICE]): 72,
    frozenset([PARSE_ERRORS_COUNTED_TWICE, ABORT_NOT_COUNTED_AS_LOSS]): 39,
}


def explain_difference(episode, difference):
    published_scores = episode["published"]
    malformed_count = published_scores["Violated Request Count"]
    if difference.endswith(f".Parse Errors is {malformed_count}, but in the trace it is {2 * malformed_count}"):
        return PARSE_ERRORS_COUNTED_TWICE
    if published_scores["Aborted"] and difference.endswith(".Lose is 1, but in the trace it is 0"):
        return ABORT_NOT_COUNTED_AS_LOSS
    return None
