"""User errors and environment faults are either tolerated or reported in one message."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import panelbench
from panelbench import SetupError

PANEL = "practice/dealnodeal/role0/000"


@pytest.fixture
def run():
    return panelbench.run(PANEL, policy="reference", out="run")


def test_character_missing_from_the_output_encoding_is_escaped(cli):
    panelbench.run(PANEL, policy=lambda request: {}["\u4e2d"], partner="self", out="run")
    assert "\\u4e2d" in cli("report", "run", status=1, env={**os.environ, "PYTHONIOENCODING": "cp1252"}).stdout


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["report", "export", "verify"])
def test_output_to_a_full_disk_gets_one_message(run, command):
    with Path("/dev/full").open("w") as full_device:
        process = subprocess.run(
            [sys.executable, "-m", "panelbench", command, "run"], stdout=full_device, stderr=subprocess.PIPE
        )
    assert (process.returncode, process.stderr) == (2, b"Error: [Errno 28] No space left on device\n")


def test_output_directory_may_start_with_a_tilde():
    assert panelbench.run(PANEL, policy="reference", out="~no-such-user").folder == Path.cwd() / "~no-such-user"


@pytest.mark.parametrize("name", ["games.xlsx", "games.csv.gz"])
def test_a_file_suffix_that_contradicts_the_format_is_refused(run, name):
    with pytest.raises(SetupError, match="the format must be one of"):
        run.export(name)


def test_a_dash_as_the_output_path_writes_to_stdout(cli, run):
    assert len(cli("export", "run", "-o", "-").stdout.splitlines()) == 10


@pytest.mark.parametrize(
    "corrupting_statement",
    [
        "DELETE FROM games",
        "UPDATE games SET status = 'pending', score = NULL",
        "UPDATE games SET score = 'ten'",
        "UPDATE games SET panel = 'other'",
    ],
)
def test_report_rejects_a_score_with_inconsistent_game_rows(run, corrupting_statement):
    with closing(sqlite3.connect("run/run.sqlite")) as database, database:
        database.execute(f"{corrupting_statement} WHERE number = 1")
    with pytest.raises(SetupError, match="is corrupt"):
        run.report()


def test_an_unknown_failure_kind_is_reported_and_leaves_the_run_readable():
    def policy(request):
        raise panelbench.GameFailed("oops", "no reply")

    failure = panelbench.run(PANEL, policy=policy, partner="reference").games()[0]["failure"]
    assert (failure["kind"], failure["message"].endswith("not 'oops'")) == ("plugin_error", True)


def test_run_object_is_independent_of_the_working_directory(run, monkeypatch):
    monkeypatch.chdir("/")
    assert panelbench.verify(run).passed


def test_a_list_of_selectors_is_refused():
    with pytest.raises(SetupError, match="each selector as a separate argument"):
        panelbench.run([PANEL], policy="reference")


def reply_with_text(text, request):
    return text


def test_distinct_partners_with_the_same_name_are_not_comparable():
    runs = [
        panelbench.run(PANEL, policy="reference", partner=partial(reply_with_text, text))
        for text in ("<selection>", "deal")
    ]
    with pytest.raises(SetupError, match="could be another partner"):
        panelbench.compare(*runs)


def test_two_self_play_runs_are_not_comparable():
    runs = [panelbench.run(PANEL, policy=partial(reply_with_text, "<selection>"), partner="self") for _ in range(2)]
    with pytest.raises(SetupError, match="both are self-play"):
        panelbench.compare(*runs)


def test_a_finished_run_says_that_nothing_was_played(cli, run):
    assert "Nothing is left to play" in cli("run", PANEL, "--policy", "reference", "--out", "run").stderr


def test_dry_run_validates_run_options(cli):
    assert "concurrency" in cli("run", PANEL, "--policy", "reference", "--dry-run", "--concurrency", 0, status=2).stderr
