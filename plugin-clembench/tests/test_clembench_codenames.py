"""The rules of Codenames, on a small custom board."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest

from panelbench_clembench.games.codenames.declaration import GAME
from panelbench_clembench.games.codenames.wordnet import NOUNS, Nouns

KEY = {
    "team": ["mouse", "wolf", "church"],
    "opponent": ["kettle", "violin"],
    "innocent": ["honey", "berry"],
    "assassin": ["glacier"],
}
WORDS = sorted(word for words in KEY.values() for word in words)
CLUE = "CLUE: things\nTARGETS: mouse, wolf"
MEGABYTE = 2**20


@pytest.fixture(scope="module")
def nouns(read_source):
    return Nouns(read_source(NOUNS))


@pytest.fixture
def play_codenames(play, nouns):
    board = {"words": WORDS, "key": KEY, "forms": {word: nouns.list_forms(word) for word in WORDS}}
    return lambda player, opponent=0: play("clembench-v3/codenames", player, **board, opponent_words_a_turn=opponent)


def get_reason(result):
    return GAME.implementation.reasons.outcome(result.replay).reason


def list_prompts(result):
    return [call.messages[-1]["content"] for call in result.replay.calls]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (f"{CLUE}\nGood luck", "extra_lines"),
        ("CLUE:things\nTARGETS: mouse", "missing_tag"),
        ("CLUE: things", "missing_tag"),
        ("CLUE: wild things\nTARGETS: wolf", "clue_not_one_word"),
        ("CLUE: things,2\nTARGETS: wolf", "clue_not_one_word"),
        *((f"CLUE: {clue}\nTARGETS: wolf", "clue_on_board") for clue in ["Honey", "mice", "wolves", "'berries'"]),
        ("CLUE: things\nTARGETS: wolves", "word_not_on_board"),
        ("CLUE: things\nTARGETS: wolf, Wolf", "word_listed_twice"),
        pytest.param("CLUE: things\nTARGETS: " + "wolf," * (MEGABYTE // 5), "word_listed_twice", id="a long list"),
        pytest.param("CLUE: a" + "," * MEGABYTE + "z\nTARGETS: wolf", "clue_not_one_word", id="a long clue"),
    ],
)
def test_an_invalid_clue_aborts_the_episode(play_codenames, reply, expected):
    result = play_codenames([reply])
    assert (get_reason(result), result.metrics["aggregate_input"]["Number of turns"]) == (expected, 1)


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([CLUE, "GUESS: mouse\nGUESS: wolf"], "extra_lines"),
        ([CLUE, "Guess: mouse"], "missing_tag"),
        ([CLUE, "GUESS: mouse, wolf, church"], "too_many_guesses"),
        (["CLUE: wolf1\nTARGETS: wolf", "GUESS: wolf"], "guessed_the_clue"),
        ([CLUE, "GUESS: honey", CLUE, "GUESS: honey"], "word_already_revealed"),
        ([CLUE, "GUESS: mouse, glacier"], "assassin"),
        ([CLUE, "GUESS: kettle, glacier", CLUE, "GUESS: violin"], "opponent_won"),
        ([CLUE, "GUESS: <Mouse>,'wolf'.", "TARGETS: church, honey\nCLUE: mice", "GUESS: church, glacier"], "all_found"),
    ],
)
def test_guesses_end_the_episode_with_the_expected_reason(play_codenames, replies, expected):
    result = play_codenames(replies)
    assert (get_reason(result), len(result.replay.calls)) == (expected, len(replies))


def test_no_clue_is_requested_after_the_opponent_wins(play_codenames):
    result = play_codenames([CLUE, "GUESS: mouse"], opponent=2)
    assert (get_reason(result), result.metrics["main_score"]) == ("opponent_won", 0)


def test_the_clue_giver_is_still_shown_the_word_that_the_opponent_just_revealed(play_codenames):
    result = play_codenames([CLUE, "GUESS: honey", "CLUE: theirs\nTARGETS: kettle, violin"], opponent=1)
    assert "kettle, violin" in list_prompts(result)[2]
    assert get_reason(result) == "word_already_revealed"
    assert "taken" in str(GAME.implementation.draw(result.replay))
    assert "taken" not in str(GAME.implementation.draw_for(result.replay, "clue_giver"))


def test_the_scores_of_a_worked_example(play_codenames):
    replies = [CLUE, "GUESS: honey, wolf", "CLUE: all\nTARGETS: mouse, wolf, 'church'", "GUESS: wolf, mouse, church"]
    expected = {
        "Main Score": 100,
        "Number of turns": 3,
        "Efficiency": 0.833,
        "Episode Negative Recall": 0.8,
        "Average Cluegiver Team F1": 0.9,
        "Average Guesser Number of Unrevealed Guesses": 0.5,
        "Average Guesser Target Recall": 0.5,
        "Cluegiver strip words": 1,
    }
    scores = play_codenames(replies).metrics["aggregate_input"]
    assert {name: scores[name] for name in expected} == expected


def test_the_guesser_view_hides_the_key_and_the_targets(play_codenames):
    replay = play_codenames([CLUE, "GUESS: honey, church", CLUE, "GUESS: glacier"]).replay
    full_view, guesser_view = (
        str(GAME.implementation.draw(replay)),
        str(GAME.implementation.draw_for(replay, "guesser")),
    )
    texts = ["honey (innocent", "honey, church", "wolf (team", "glacier (assassin", "mouse, wolf"]
    assert [text in full_view for text in texts] == [True] * 5
    assert [text in guesser_view for text in texts] == [True, True, False, False, False]
    assert "honey, church" not in str(GAME.implementation.draw_for(replay, "clue_giver"))


def test_the_reference_player_wins(play, mirror):
    assert play("clembench-v3/codenames", GAME.implementation.build_reference_reply).metrics["main_score"] == 100


def test_the_nouns_are_extracted_from_the_archive():
    archive = BytesIO()
    with ZipFile(archive, "w") as files:
        files.writestr("wordnet/index.noun", "  1 a notice\nox n 1\ngoose n 2\n")
        files.writestr("wordnet/noun.exc", "geese gander\noxen ox oxe\ngeese goose\n")
    extracted = NOUNS.derive([archive.getvalue()])
    assert json.loads(extracted) == {
        "lemmas": ["ox", "goose"],
        "exceptions": {"geese": ["goose"], "oxen": ["ox", "oxe"]},
    }
    assert Nouns(extracted).list_forms("oxen") == ["ox", "oxen", "oxes", "oxs"]
