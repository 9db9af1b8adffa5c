"""The rules of Guess What, with custom words."""

import pytest

from panelbench_clembench.games.guesswhat.declaration import GAME

WORDS = {"target": "Otter", "candidates": ["Kettle", "Otter", "Violin", "Glacier", "Honey"]}
TURN_REPLIES = ["QUESTION: Is it alive?", "ANSWER: Yes."]
MEGABYTE = 2**20

pytestmark = pytest.mark.usefixtures("mirror")


@pytest.fixture
def play_guesswhat(play):
    return lambda player: play("clembench-v3/guesswhat", player, **WORDS)


def get_reason_and_score(result):
    return GAME.implementation.reasons.outcome(result.replay).reason, result.metrics["main_score"]


@pytest.mark.parametrize(
    ("question_count", "reason", "score", "success"),
    [
        (4, "guessed", 100, 1),
        (5, "guessed_slowly", 200 / 3, 1),
        (6, "guessed_slowly", 100 / 3, 1),
        (7, "guessed_too_late", 0, 1),
        (8, "no_guess", 0, 0),
    ],
)
def test_the_score_falls_after_the_fifth_turn(play_guesswhat, question_count, reason, score, success):
    result = play_guesswhat(TURN_REPLIES * question_count + ["GUESS: otter"])
    assert (*get_reason_and_score(result), result.metrics["completed_success"]) == (reason, score, success)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("GUESS: **OTTER**.", "guessed"),
        ("GUESS: otter .", "wrong_guess"),
        ("GUESS:", "wrong_guess"),
        ("GUESS: an otter", "guess_not_one_word"),
        ("Guess: otter", "missing_tag"),
        ("QUESTION: Is it alive? Please.", "not_one_question"),
        ("QUESTION: Alive QUESTION: or dead?", "not_one_question"),
        ("QUESTION: Does the target word contain the letter T?", "banned_question"),
        ("QUESTION: Is the target word a noun?", "banned_question"),
    ],
)
def test_each_guesser_reply_gives_the_expected_reason(play_guesswhat, reply, reason):
    assert get_reason_and_score(play_guesswhat([reply]))[0] == reason


@pytest.mark.parametrize(
    "question",
    [
        "",
        "Does it start with O?",
        "Is the target word 'otter'?",
        pytest.param("is the target word '" + "\x01   " * MEGABYTE, id="backtracking in the quoted word pattern"),
        pytest.param("does the target word have exactly " + "1" * MEGABYTE, id="backtracking in the number pattern"),
    ],
)
def test_a_question_that_matches_no_banned_pattern_is_accepted(play_guesswhat, question):
    assert get_reason_and_score(play_guesswhat([f"QUESTION: {question}", "ANSWER: no", "GUESS: otter"])) == (
        "guessed",
        100,
    )


def test_an_invalid_answer_in_the_last_turn_is_an_abort_and_not_a_loss(play_guesswhat):
    result = play_guesswhat(TURN_REPLIES * 7 + [TURN_REPLIES[0], "ANSWER: yes."])
    scores = result.metrics["aggregate_input"]
    assert get_reason_and_score(result) == ("not_yes_or_no", None)
    assert (scores["Invalid format answerer response"], scores["Request Count"]) == (1, 8)
    assert "Lose" not in scores


def test_each_seat_view_shows_only_what_the_seat_received(play_guesswhat):
    replay = play_guesswhat([*TURN_REPLIES, "GUESS: honey"]).replay
    guesser_view, answerer_view = (str(GAME.implementation.draw_for(replay, seat)) for seat in GAME.roles)
    assert [text in str(GAME.implementation.draw(replay)) for text in ("Target", "Kettle", "honey")] == [
        True,
        True,
        True,
    ]
    assert [text in guesser_view for text in ("Target", "Kettle", "honey")] == [False, True, True]
    assert [text in answerer_view for text in ("Target", "Kettle", "honey")] == [True, False, False]


def test_the_reference_player_finds_the_word_by_asking(play_guesswhat):
    assert get_reason_and_score(play_guesswhat(GAME.implementation.build_reference_reply)) == ("guessed", 100)
