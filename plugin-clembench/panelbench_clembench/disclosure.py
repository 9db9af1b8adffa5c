"""Finds the point in an episode at which the rules disclose a seat's secret."""

from collections.abc import Callable

from panelbench import Event, Replay


def build_disclosure_counter(is_disclosure: Callable[[Event], object]) -> Callable[[Replay], int]:
    """Return a function for `Secret.calls_before_disclosure`.

    It counts a replay's calls before the first event that satisfies `is_disclosure`, or all its calls if no event does.
    """
    return lambda replay: next((event.calls for event in replay.events if is_disclosure(event)), len(replay.calls))
