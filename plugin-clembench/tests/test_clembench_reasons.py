"""The outcome reasons of clembench's 400 single panels."""

import pytest

from panelbench import Cell

TABOO_PANEL, REFERENCEGAME_PANEL = "practice/clembench/taboo/guesser", "practice/clembench/referencegame/giver"


@pytest.mark.parametrize(
    ("panel", "replies", "reason", "seat", "expected_text"),
    [
        (TABOO_PANEL, ["CLUE: a tower", "GUESS: lighthouse"], "first_guess", None, "first guess"),
        (
            TABOO_PANEL,
            ["CLUE: a tower", "GUESS: lighthouse !"] * 3,
            "stray_space",
            "guesser",
            "removes punctuation after",
        ),
        (TABOO_PANEL, ["CLUE: for ships"], "forbidden_word", "describer", "“ships”"),
        (TABOO_PANEL, ["CLUE: a tower", "A lighthouse?"], "format", "guesser", "does not start with GUESS:"),
        (REFERENCEGAME_PANEL, ["Expression: mine", "Answer: 21"], "wrong_grid", None, "reads as “2”"),
        (REFERENCEGAME_PANEL, ["Expression: mine", "The first"], "format", "follower", "does not start with the tag"),
    ],
)
def test_an_outcome_has_the_expected_reason_seat_and_text(catalog, play, panel, replies, reason, seat, expected_text):
    outcome = catalog.scorer(catalog.panels[panel]).reasons.outcome(play(panel, replies).replay)
    assert (outcome.reason, outcome.seat) == (reason, seat)
    assert expected_text in outcome.text


def test_a_second_line_crashes_a_single_panel_and_aborts_on_the_leaderboard(catalog, mirror, play):
    replies = ["Expression: mine\nI hope that helps."]
    assert play(REFERENCEGAME_PANEL, replies).replay.failure.message == (
        "the giver's reply has a second line, which crashes the benchmark's own code; "
        "the suite clembench-v3 scores such a game"
    )
    result = play("clembench-v3/referencegame", replies)
    assert (result.primary, result.metrics["played"]) == (0, 0)
    replies_sheet = catalog.views["clembench-v3-referencegame"].draw(result.replay)[-1]
    assert replies_sheet.rows == [[Cell("aborted: a second line", "bad"), None]]
