"""Reasons in the report, in comparisons and in the export."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from attrs import evolve

import panelbench
from panelbench import Catalog, InvalidMove, Outcome, Reply
from plugins.tests.number_game import HOSTILE_TEXT, REASONS, NumbersPlugin, make_transport_failure, play

ANSWERS = [10, HOSTILE_TEXT, 4, "a", 0, "b", make_transport_failure(), 5]
DEALNODEAL_PANEL = "practice/dealnodeal/role0/000"


def play_with_reasons(out, answers):
    return play(out, answers, plugin=NumbersPlugin(reasons=REASONS))


def test_games_and_invalid_moves_are_counted_by_reason_without_the_plugin(cli):
    run = play_with_reasons("run", ANSWERS)
    [game] = run.report()["reasons"]
    counts = [(row["reason"], row["fault"], row["games"]) for row in game["endings"]]
    assert counts == [("words", "learner", 3), ("some", None, 2), ("ten", None, 1), ("zero", None, 1)]
    assert [(row["reason"], row["fault"], row["moves"]) for row in game["invalid_moves"]] == [("text", "learner", 3)]
    assert [row["outcome"] for row in run.games()[5:7]] == [{"reason": "words", "text": "It said b."}, None]

    plain_report, detailed_report = (cli("report", "run", *options, status=1).stdout for options in ([], ["--why"]))
    assert "3 of the 4 episodes that went wrong had one reason: said no number (the learner's fault)" in plain_report
    assert "such as numbers/a game 2: It said 4." in detailed_report
    assert (
        "report --why counts" in plain_report,
        "report --why counts" in detailed_report,
        "such as numbers/a game 2" in plain_report,
    ) == (
        True,
        False,
        False,
    )
    assert "3  aborted  learner  words   said no number" in detailed_report
    assert detailed_report.replace("\n", "").isprintable()


def test_main_failure_reason_is_omitted_if_rare_or_not_dominant():
    assert "went wrong" not in play_with_reasons("rare", ["a", "b", *[10] * 6]).describe()
    assert "went wrong" not in play_with_reasons("scattered", ["a", "b", 0, 0, *[5] * 4]).describe()


def test_partner_faults_are_distinguished_from_learner_faults():
    run = panelbench.run(
        DEALNODEAL_PANEL, policy=lambda request: "<no_agreement>", partner=lambda request: "fine", out="run"
    )
    [game] = run.report()["reasons"]
    assert [(row["reason"], row["fault"], row["games"]) for row in game["endings"]] == [
        ("invalid_selection", "partner", 10)
    ]
    assert [(row["fault"], row["moves"]) for row in game["invalid_moves"]] == [("partner", 10)]
    assert "(the partner's fault)" in run.describe()


@pytest.mark.parametrize(
    ("reply", "expected_advice"),
    [
        (Reply('<tool_call>{"name": "pass_turn", "arguments": {}}</tool_call>'), "tool calls that arrived as text"),
        (Reply("I will wait."), "called none of the tools"),
    ],
)
def test_server_without_tool_support_is_reported_as_a_setup_fault(reply, expected_advice):
    text = panelbench.run("practice/barterbench", policy=lambda request: reply, out="run").describe()
    [line] = [line for line in text.splitlines() if line.startswith("likely set-up fault: 600 of 600")]
    assert expected_advice in line


@pytest.mark.parametrize(
    ("reply", "expected_advice"),
    [
        (Reply("Let me", finish_reason="length"), "cut off at the token limit"),
        (Reply(None), "were empty"),
        (Reply("hm</think>5"), "thinking in their text"),
        (Reply("five"), None),
    ],
)
def test_truncated_empty_and_thinking_replies_are_reported_as_setup_faults(reply, expected_advice):
    lines = [line for line in play_with_reasons("run", [reply] * 8).describe().splitlines() if "set-up fault" in line]
    assert [expected_advice in line for line in lines] == [True] * bool(expected_advice)


def test_occasional_tool_calls_are_not_a_setup_fault():
    def call_tools_in_two_seats(request):
        return Reply.calling("pass_turn") if request.seat in ("trader0", "trader1") else "Hm."

    run = panelbench.run("practice/barterbench", policy=call_tools_in_two_seats, out="run")
    assert run.report()["invalid_moves"] == 480
    assert "set-up fault" not in run.describe()


def test_invalid_moves_of_a_control_are_not_a_setup_fault():
    text = panelbench.run("practice/barterbench", policy="control/invalid").describe(why=True)
    assert "600  learner  no_move" in text
    assert "set-up fault" not in text


def test_compare_shows_the_reasons_that_changed_in_games_that_both_scored(cli):
    runs = play_with_reasons("before", [10] * 8), play_with_reasons("after", ANSWERS)
    changes = [(row["reason"], row["before"], row["after"]) for row in panelbench.compare(*runs)["reasons"]]
    assert changes == [("ten", 7, 1), ("words", 0, 3), ("some", 0, 2), ("zero", 0, 1)]
    lines = [line.split() for line in cli("compare", "before", "after", status=1).stdout.splitlines()]
    assert ["numbers:", "said", "no", "number", "learner", "0", "3", "+3"] in lines


def test_format_1_run_derives_reasons_from_its_replays():
    Path("run").mkdir()
    shutil.copy(Path(__file__).parents[2] / "core/tests/stored/format-1.sqlite", "run/run.sqlite")
    run = panelbench.load("run")
    assert all((game["outcome"] is not None) == (game["status"] == "scored") for game in run.games())
    assert sum(row["games"] for game in run.report()["reasons"] for row in game["endings"]) == 19


def test_stored_reasons_are_those_of_the_replays():
    run = panelbench.run(
        DEALNODEAL_PANEL, "practice/clembench/taboo", policy=lambda request: "<selection>", partner="reference"
    )
    stored_reasons_and_games = run.report()["reasons"], run.games()
    with closing(sqlite3.connect(run.folder / "run.sqlite")) as db, db:
        assert db.execute("DELETE FROM explanations").rowcount == 34
    assert (run.report()["reasons"], run.games()) == stored_reasons_and_games


@pytest.mark.parametrize(
    ("change", "expected_error"),
    [
        ({"outcome": lambda replay: 1 / 0}, "ZeroDivisionError"),
        ({"outcome": lambda replay: Outcome("new", "")}, "'new' is not one of the game's endings"),
        ({"outcome": lambda replay: Outcome("ten", object())}, "text and seat are strings"),
        ({"invalid_moves": lambda replay: [InvalidMove("text", "", 9)]}, "names call 9"),
        ({"invalid_moves": lambda replay: [InvalidMove("new", "", 0)]}, "'new' is not one of the game's faults"),
    ],
)
def test_error_in_a_plugins_reasons_does_not_affect_scores(monkeypatch, change, expected_error):
    plugin = NumbersPlugin(reasons=evolve(REASONS, **change))
    run, catalog = play("run", range(8), plugin=plugin), plugin.catalog
    assert "8 without a reason: the plugin gives none, or is not installed" in run.describe(why=True)
    monkeypatch.setattr(Catalog, "installed", lambda: catalog)
    assert [(game["primary"], game["outcome"]) for game in run.games()] == [(score, None) for score in range(8)]
    assert expected_error in run.describe(why=True)
    assert panelbench.view(run).exists()


def test_report_has_no_failure_reason_if_every_game_completes():
    assert "went wrong" not in panelbench.run("practice/clembench", policy="reference", out="run").describe()
