"""Scripted control policies with known scores. They read the case data, so they test the harness only."""

from collections.abc import Callable

from panelbench import Case, Control, Request

PERFECT_METRICS = {"completed_success": 1, "played": 1, "main_score": 100, "learner_invalid_moves": 0}
ABORTED_METRICS = {"completed_success": 0, "played": 0, "main_score": None}


def build_controls(build_perfect_reply: Callable[[Case, Request], str]) -> dict[str, Control]:
    """Return two controls: `scripted-valid` scores 100 with `build_perfect_reply`, and `invalid-format` aborts."""
    return {
        "scripted-valid": Control(build_perfect_reply, lambda case, seed: PERFECT_METRICS),
        "invalid-format": Control(lambda case, request: "I would rather not say.", lambda case, seed: ABORTED_METRICS),
    }
