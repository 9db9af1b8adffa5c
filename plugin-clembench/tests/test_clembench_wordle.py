"""The rules of the three Wordle variants, with a custom target."""

import pytest

from panelbench_clembench.games import GAMES
from panelbench_clembench.games.wordle import VOCABULARY
from panelbench_clembench.instances import parse_json

TARGET = "sweet"
MEGABYTE = 2**20
YES, NO = "explanation: it fits\nagreement: yes", "explanation: it does not fit\nagreement: no"

pytestmark = pytest.mark.usefixtures("mirror")


@pytest.fixture
def play_wordle(play):
    """Return a function that plays `replies`, expanding each single word to a well-formed guess."""

    def play_episode(replies, name="wordle"):
        texts = [f"explanation: a hunch\nguess: {reply}" if reply.isalpha() else reply for reply in replies]
        return play(f"clembench-v3/{name}", texts, target=TARGET)

    return play_episode


def get_reason_and_score(result):
    return GAMES["wordle_withcritic"].implementation.reasons.outcome(result.replay).reason, result.metrics["main_score"]


def get_last_prompt(result):
    return result.replay.calls[-1].messages[-1]["content"]


@pytest.mark.parametrize(
    ("guess", "feedback"),
    [
        ("eerie", "e<yellow> e<yellow> r<red> i<red> e<red>"),
        ("geese", "g<red> e<yellow> e<green> s<yellow> e<red>"),
        ("tweet", "t<red> w<green> e<green> e<green> t<green>"),
    ],
)
def test_a_letter_of_the_target_colours_only_one_letter_of_the_guess(play_wordle, guess, feedback):
    assert feedback in get_last_prompt(play_wordle([guess, TARGET]))


@pytest.mark.parametrize(
    ("name", "scores"),
    [("wordle", [100, 100, 100, 50, 30, 20, 0]), ("wordle_withclue", [100, 50, 33.33, 25, 20, 16.67, 0])],
)
def test_the_score_falls_with_each_wrong_guess(play_wordle, name, scores):
    assert [
        play_wordle(["raise"] * wrong_guess_count + [TARGET], name).metrics["main_score"]
        for wrong_guess_count in range(7)
    ] == scores


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("EXPLANATION: my guess: raise\n\nSo my GUESS:Sweet \nThanks.", "solved"),
        ("guess: sweet\nexplanation: a hunch", "no_explanation"),
        ("explanation: a hunch. guess: sweet", "no_answer"),
        ("explanation: a hunch\nguess: sweet\nguess: sweet", "several_answers"),
        ("explanation: a hunch\nguess: sweet.", "not_five_letters"),
        ("sweets", "not_five_letters"),
        pytest.param("explanation:\n" + "guess:" * MEGABYTE, "not_five_letters", id="one long line of tags"),
        pytest.param("explanation:" + "\nguess" * MEGABYTE, "no_answer", id="many lines"),
    ],
)
def test_each_reply_gives_the_expected_reason(play_wordle, reply, reason):
    assert get_reason_and_score(play_wordle([reply]))[0] == reason


def test_five_consecutive_unknown_words_are_retried_and_the_sixth_aborts(play_wordle):
    retried = play_wordle(["zzzzz"] * 5 + ["raise"] + ["zzzzz"] * 5 + [TARGET])
    assert (get_reason_and_score(retried), retried.metrics["learner_invalid_moves"]) == (("solved", 100), 10)
    aborted = play_wordle(["zzzzz"] * 6)
    assert get_reason_and_score(aborted) == ("too_many_unknown_words", None)
    assert aborted.metrics["aggregate_input"]["Violated Request Count"] == 0


def test_the_worst_case_reaches_max_invalid_moves(play_wordle):
    guess = ["zzzzz"] * 5 + ["raise"]
    result = play_wordle([*guess, YES, *guess] * 5 + [*guess, YES] + ["zzzzz"] * 6, "wordle_withcritic")
    assert result.metrics["learner_invalid_moves"] == GAMES["wordle_withcritic"].max_invalid_moves


def test_only_the_guess_after_the_critic_counts(play_wordle):
    result = play_wordle([TARGET, NO, "raise"] + ["raise", YES, "raise"] * 5, "wordle_withcritic")
    scores = result.metrics["aggregate_input"]
    assert get_reason_and_score(result) == ("gave_up_the_word", 0)
    assert scores["Guess Repetitions"] == 5
    assert scores["Repetition-Guesser-On-Critic-Agreement"] == 1
    assert scores["Non-Repetition-Guesser-On-Critic-Disagreement"] == 1


def test_an_invalid_critic_reply_is_attributed_to_the_critic(play_wordle):
    result = play_wordle([TARGET, f"{YES}, certainly"], "wordle_withcritic")
    outcome = GAMES["wordle_withcritic"].implementation.reasons.outcome(result.replay)
    assert (outcome.reason, outcome.seat) == ("not_yes_or_no", "critic")


def test_each_seat_view_shows_only_what_the_seat_received(play_wordle):
    replay = play_wordle(["raise", NO, "tweet", "geese", NO, "eerie", "oops!"], "wordle_withcritic").replay
    draw, draw_for = GAMES["wordle_withcritic"].implementation.draw, GAMES["wordle_withcritic"].implementation.draw_for
    guesser_view, critic_view = str(draw_for(replay, "guesser")), str(draw_for(replay, "critic"))
    assert TARGET in str(draw(replay))
    assert TARGET not in guesser_view + critic_view
    assert [word in guesser_view for word in ("geese", "tweet", "green")] == [True, True, True]
    assert [word in critic_view for word in ("geese", "tweet", "green")] == [True, False, False]


def test_the_guesser_view_hides_the_colours_of_the_last_guess(play_wordle):
    replay = play_wordle([TARGET]).replay
    assert "green" in str(GAMES["wordle"].implementation.draw(replay))
    assert "green" not in str(GAMES["wordle"].implementation.draw_for(replay, "guesser"))


@pytest.mark.parametrize("name", ["wordle", "wordle_withclue", "wordle_withcritic"])
def test_every_experiment_has_the_same_vocabulary(read_source, name):
    VOCABULARY.load(read_source)
    experiments = parse_json(read_source(GAMES[name].instances.source))["experiments"]
    assert len(experiments) == 2
    for experiment in experiments:
        assert experiment["lang_keywords"]["official_words_list"] == list(VOCABULARY.value)


def test_the_reference_player_solves_an_instance_from_the_feedback(play):
    assert (
        play("clembench-v3/wordle", GAMES["wordle"].implementation.build_reference_reply, target=TARGET).metrics[
            "completed_success"
        ]
        == 1
    )
