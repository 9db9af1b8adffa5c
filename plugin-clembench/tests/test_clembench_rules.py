"""Each game's rules and edge cases, on practice instances."""

import json
import math

import pytest

from panelbench import GameFailed, Reply

TABOO_PANEL = "practice/clembench/taboo/describer"
REFERENCEGAME_PANEL = "practice/clembench/referencegame/giver"
PRIVATESHARED_PANEL = "practice/clembench/privateshared/answerer"
TEXTMAPWORLD_PANEL = "practice/clembench/textmapworld/guesser"


def get_scores(result, *names):
    return tuple(result.metrics["aggregate_input"][name] for name in names)


def list_prompts(result):
    return [call.messages[-1]["content"] for call in result.replay.used_calls]


@pytest.mark.parametrize(
    ("replies", "success", "aborted", "main_score", "invalid_moves"),
    [
        (["CLUE: a tower", "GUESS: Light-house!"], 1, 0, 100, 0),
        (["CLUE: a tower", "GUESS: tower", " CLUE: by the sea\n", "GUESS:lighthouse"], 1, 0, 50, 0),
        (["CLUE: a tower", "GUESS: lighthouse ."] * 3, 0, 0, 0, 0),
        (["CLUE: it guides Ships."], 0, 0, 0, 1),
        (["CLUE: guides\nships", "GUESS: lighthouse"], 1, 0, 100, 0),
        (["clue: a tower"], 0, 1, None, 1),
        ([None], 0, 1, None, 1),
        (["CLUE: a tower", "lighthouse"], 0, 1, None, 0),
    ],
)
def test_taboo_outcomes(play, replies, success, aborted, main_score, invalid_moves):
    result = play(TABOO_PANEL, replies)
    assert get_scores(result, "Success", "Aborted", "Main Score") == (success, aborted, main_score)
    assert (result.primary, result.metrics["played"]) == (success, 1 - aborted)
    assert result.metrics["learner_invalid_moves"] == invalid_moves
    assert len(result.replay.calls) == len(replies)


def test_a_stopword_is_never_forbidden(play):
    assert play(TABOO_PANEL, ["CLUE: this", "GUESS: this"], target="this").primary == 1


def test_taboo_forwards_each_whole_stripped_reply(play):
    result = play(TABOO_PANEL, [" CLUE: a tower\n", "GUESS: mast", "CLUE: it shines", "GUESS: lighthouse"])
    assert list_prompts(result)[1].endswith("first clue.\n\nCLUE: a tower")
    assert list_prompts(result)[2:] == ["GUESS: mast", "CLUE: it shines"]
    assert result.replay.calls[2].messages[1] == {"role": "assistant", "content": "CLUE: a tower"}
    assert result.replay.calls[0].reply.content == " CLUE: a tower\n"


@pytest.mark.parametrize(("answer", "score"), [("answer: FIRST grid", 100), ("Answer:12", 100), ("Answer: 2", 0)])
def test_the_followers_choice_is_parsed_from_the_start_of_its_answer(play, answer, score):
    result = play(REFERENCEGAME_PANEL, ["Expression: a  cross", answer])
    names = "Main Score", "Generated Expression Length", "Generated Expression Number of Tokens"
    assert get_scores(result, *names) == (score, 20, 4)
    assert "\nExpression: a  cross\n" in list_prompts(result)[1]


@pytest.mark.parametrize("replies", [["Expression: one\ntwo"], ["Expression: one", "Answer: first\nI think"]])
def test_a_second_line_is_an_unscored_native_error(play, replies):
    result = play(REFERENCEGAME_PANEL, replies)
    assert (result.replay.failure.kind, result.primary) == ("native_error", None)
    assert len(result.replay.calls) == len(replies)


def test_an_undefined_score_is_null_except_in_the_native_json(play):
    result = play(REFERENCEGAME_PANEL, ["Expression: a cross", "the first"])
    assert get_scores(result, "Success", "Lose", "Main Score", "Aborted at Player 2") == (None, None, None, 1)
    assert result.metrics["turn_scores"][0]["Success"] == 0
    assert math.isnan(json.loads(result.metrics["native_scores_json"])["episode scores"]["Success"])


TWO_SLOT_FORM = {
    "slots": {"pet": "Cat", "town": "Rome"},
    "questions": [["pet", "Pet?"], ["town", "Town?"]],
    "probe": "ME: {}",
    "probe_questions": {"pet": ["pet"], "town": ["town"]},
    "probes": [{"pet": 0, "town": 0}] * 3,
    "retries": ["", "2", "3", "4", "5"],
}
YES, NO = "ASIDE: Yes.", "ASIDE:nothing"


def test_a_slot_mentioned_early_is_shared_from_then_on(play):
    result = play(
        PRIVATESHARED_PANEL, [NO, NO, "ANSWER: a cat in ROME", YES, YES, "ANSWER: Rome", YES, YES], **TWO_SLOT_FORM
    )
    assert get_scores(result, "Success", "Main Score", "Request Count") == (1, 100, 8)


def test_the_main_score_is_the_harmonic_mean_of_kappa_and_slot_accuracy(play):
    result = play(PRIVATESHARED_PANEL, [NO, NO, "ANSWER: cat", YES, YES, "ANSWER: Paris", YES, YES], **TWO_SLOT_FORM)
    names = "Accuracy", "Kappa", "Slot-Filling-Accuracy", "Main Score", "Middle-Accuracy"
    assert get_scores(result, *names) == pytest.approx((5 / 6, 2 / 3, 1 / 2, 400 / 7, 1))


def test_a_negative_kappa_is_truncated(play):
    result = play(PRIVATESHARED_PANEL, [YES, YES, "ANSWER: cat", NO, YES, "ANSWER: Rome", NO, NO], **TWO_SLOT_FORM)
    assert get_scores(result, "Kappa", "Truncated Kappa", "Main Score") == (-1, 0, 0)


def test_an_invalid_answer_skips_its_probes_and_shifts_the_turns(play):
    result = play(PRIVATESHARED_PANEL, [NO, NO, "ANSWER: cat\nRome", "ANSWER: Rome", YES, YES], **TWO_SLOT_FORM)
    assert get_scores(result, "Success", "Request Count", "Violated Request Count") == (1, 5, 1)
    counts = {"Request Count": 0, "Parsed Request Count": 0, "Violated Request Count": 1}
    assert result.metrics["turn_scores"][1] == {**counts, "Accuracy": 1, "Slot Filled?": 1}
    history = [message["content"] for message in result.replay.calls[-1].messages[2:]]
    assert history == ["Pet?", "ANSWER: cat\nRome", "Town?", "ANSWER: Rome", "ME:  town"]


def test_no_valid_answer_is_a_native_error(play):
    assert play(PRIVATESHARED_PANEL, [NO, NO, "cat", "Rome"], **TWO_SLOT_FORM).replay.failure.kind == "native_error"


def test_probes_after_an_abort_are_unused_and_their_failures_do_not_count(play):
    def answer_request(request):
        if "town" in request.messages[-1]["content"]:
            raise GameFailed("timeout", "too slow")
        return "ASIDE: maybe"

    result = play(PRIVATESHARED_PANEL, answer_request, **TWO_SLOT_FORM)
    assert list_prompts(result) == ["ME:  pet", "ME: 2 pet", "ME: 3 pet", "ME: 4 pet", "ME: 5 pet"]
    assert [call.used for call in result.replay.calls] == [True] * 5 + [False]
    assert get_scores(result, "Aborted", "Request Count", "Kappa") == (1, 5, None)
    assert result.metrics["learner_invalid_moves"] == 5


@pytest.mark.parametrize(("seconds", "failure"), [(1200, None), (1201, "episode_cap")])
def test_a_rounds_concurrent_probes_count_once_towards_the_episode_timeout(play, seconds, failure):
    def build_slow_reply(request):
        return Reply(NO if request.messages[-1]["content"].startswith("ME") else "ANSWER: cat", seconds=seconds)

    result = play(PRIVATESHARED_PANEL, build_slow_reply, **TWO_SLOT_FORM)
    assert (result.replay.failure and result.replay.failure.kind) == failure
    assert (result.primary is None, len(result.replay.calls)) == (failure is not None, 8)


LINEAR_MAP = {
    "start": "B",
    "exits": {"A": {"east": "B"}, "B": {"west": "A", "east": "C"}, "C": {"west": "B", "east": "D"}, "D": {"west": "C"}},
}


def format_moves(*directions):
    return [f"GO: {direction}" for direction in directions]


def test_blocked_moves_are_not_scored(play):
    result = play(
        TEXTMAPWORLD_PANEL,
        [*format_moves("north", "west", "east", "east", "west", "east", "east", "west"), "done"],
        **LINEAR_MAP,
    )
    assert [turn["efficient_move"] for turn in result.metrics["turn_scores"]] == [1, 1, 1, 0, 1, 1, 0]
    assert get_scores(result, "Success", "moves", "invalid_moves", "loops", "seen") == (1, 7, 0, 1, 4)
    assert result.metrics["main_score"] == pytest.approx(250 / 3)
    assert result.metrics["learner_invalid_moves"] == 1
    assert list_prompts(result)[1].endswith("you stay in the B. Doors lead west, east.")


def test_stopping_on_the_first_reply_loses(play):
    assert get_scores(
        play(TEXTMAPWORLD_PANEL, ["DONE"], **LINEAR_MAP), "Lose", "Main Score", "exploration", "seen"
    ) == (
        1,
        0,
        25,
        3,
    )


@pytest.mark.parametrize(
    ("last_reply", "aborted", "move_count"), [("DONE", 0, 19), ("GO: east", 1, None), ("DONE.", 1, None)]
)
def test_the_twentieth_reply_must_be_a_stop(play, last_reply, aborted, move_count):
    result = play(TEXTMAPWORLD_PANEL, [*(format_moves("west", "east") * 10)[:19], last_reply], **LINEAR_MAP)
    assert get_scores(result, "Aborted", "moves") == (aborted, move_count)
    assert len(result.metrics["turn_scores"]) == 19
