import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from attrs import evolve

import panelbench
from panelbench import Catalog, GameFailed, Reply, SetupError
from panelbench_core.store.schema import compress_replay, decompress_replay

SUMMARY_ID = "practice/dealnodeal/role0"
PANEL = f"{SUMMARY_ID}/001"
GAME_INDEX = 12
"""The zero-based index, in the run, of the third game of `PANEL`."""


@pytest.fixture(scope="module")
def catalog():
    return Catalog.installed()


@pytest.fixture(scope="module")
def original_directory(tmp_path_factory, catalog):
    return panelbench.run(
        SUMMARY_ID, policy="reference", seed=7, out=tmp_path_factory.mktemp("run"), catalog=catalog
    ).folder


@pytest.fixture
def run_directory(original_directory, tmp_path):
    return shutil.copytree(original_directory, tmp_path / "run")


def execute_sql(run_directory, script):
    with closing(sqlite3.connect(run_directory / "run.sqlite")) as db:
        db.executescript(script)


def edit_replay(run_directory, edit):
    """Rewrite the replay at `GAME_INDEX` with `edit(header, events, calls)`, which mutates its arguments."""
    with closing(sqlite3.connect(run_directory / "run.sqlite")) as db, db:
        (compressed_replay,) = db.execute("SELECT replay FROM replays WHERE game = ?", (GAME_INDEX + 1,)).fetchone()
        header, events, *calls = map(json.loads, decompress_replay(compressed_replay).splitlines())
        edit(header, events, calls)
        text = "\n".join(map(json.dumps, [header, events, *calls]))
        db.execute("UPDATE replays SET replay = ? WHERE game = ?", (compress_replay(text.encode()), GAME_INDEX + 1))


def test_unmodified_run_verifies(cli, original_directory):
    call_count = sum(len(replay.calls) for replay in panelbench.load(original_directory).replays())

    verification = json.loads(cli("verify", original_directory, "--json").stdout)

    assert verification == {
        "passed": True,
        "games": 100,
        "calls": call_count,
        "aggregates": 11,
        "unscored": 0,
        "mismatches": [],
    }


@pytest.mark.parametrize(
    ("edit", "expected_call_index", "expected_message"),
    [
        (lambda header, events, calls: calls[1]["reply"].update(content="All mine."), 1, "'All mine. <eos>'"),
        (lambda header, events, calls: calls[-1]["reply"].update(content="Hm"), -1, "the event selection.choice"),
        (
            lambda header, events, calls: calls[2]["added"][-1].update(content="Give in"),
            2,
            "in the run it is 'Give in'",
        ),
        (lambda header, events, calls: calls[0].update(role="nobody"), 0, "(nobody)"),
        (lambda header, events, calls: calls.pop(), -1, "calls, but in the run there are"),
        (
            lambda header, events, calls: calls.append(calls[0] | {"position": "99"}),
            "next",
            "calls, but in the run there are",
        ),
        (lambda header, events, calls: events[2][1].update(tokens="hello"), 1, "in the run it is 'hello'"),
        (lambda header, events, calls: events.pop(), -1, "events, but in the run there are"),
        (lambda header, events, calls: header.update(seed=8), None, "the seed is 7, but in the run it is 8"),
        (lambda header, events, calls: header["case"][2].update(learner=1), None, "the case's data.learner is 0"),
        (lambda header, events, calls: header.clear(), None, "its replay cannot be read"),
    ],
    ids=[
        "reply",
        "last reply",
        "prompt",
        "role",
        "no call",
        "more calls",
        "event",
        "no event",
        "seed",
        "case",
        "empty header",
    ],
)
def test_edited_replay_is_reported_with_its_call_index(
    run_directory, catalog, edit, expected_call_index, expected_message
):
    call_count = len(list(panelbench.load(run_directory).replays())[GAME_INDEX].calls)
    edit_replay(run_directory, edit)

    (mismatch,) = panelbench.verify(run_directory, catalog=catalog).mismatches

    assert (mismatch.subject, mismatch.game, mismatch.case) == (PANEL, 2, "row-12")
    assert mismatch.call == {-1: call_count - 1, "next": call_count}.get(expected_call_index, expected_call_index)
    assert expected_message in mismatch.message


GAME_CONDITION = f"number = {GAME_INDEX + 1}"
DELETE_REPLAY = f"DELETE FROM replays WHERE game = {GAME_INDEX + 1}"
RESET_GAME = f"UPDATE games SET status = 'pending', score = NULL, metrics = NULL WHERE {GAME_CONDITION}"
PANEL_CONDITION, SUMMARY_CONDITION = f"id = '{PANEL}'", f"id = '{SUMMARY_ID}'"
UPDATE_IDENTITY = "UPDATE facts SET value = {} WHERE name = 'identity'"
COPY_GAME = "INSERT INTO games SELECT NULL, panel, {}, case_id, component, status, failure, score, metrics, usage"
COPY_GAME += ", repeat, asked, earlier FROM games"


@pytest.mark.parametrize(
    ("sql_script", "subject", "game_index", "expected_message"),
    [
        (f"UPDATE games SET score = 9.5 WHERE {GAME_CONDITION}", PANEL, 2, "but in the run it is 9.5"),
        (
            f"UPDATE games SET metrics = json_set(metrics, '$.agree', 2) WHERE {GAME_CONDITION}",
            PANEL,
            2,
            "metrics.agree",
        ),
        (
            f"UPDATE games SET usage = json_set(usage, '$.seat0.cost', 1) WHERE {GAME_CONDITION}",
            PANEL,
            2,
            "usage.seat0.cost",
        ),
        (f"UPDATE games SET component = 'own' WHERE {GAME_CONDITION}", PANEL, 2, "the component"),
        (f"UPDATE games SET asked = 0 WHERE {GAME_CONDITION}", PANEL, 2, "it was left out"),
        (
            f"UPDATE explanations SET explanation = json_set(explanation, '$[0]', 'x') WHERE game = {GAME_INDEX + 1}",
            PANEL,
            2,
            "the reason",
        ),
        (
            UPDATE_IDENTITY.format("json_insert(value, '$.panels[#]', json_extract(value, '$.panels[1]'))"),
            PANEL,
            None,
            "lists it 2 times",
        ),
        (UPDATE_IDENTITY.format("json_set(value, '$.panels[1].is_mean', json('false'))"), PANEL, None, "is_mean"),
        (
            UPDATE_IDENTITY.format("json_set(value, '$.panels[1].partners.seat1.is_baseline', json('true'))"),
            PANEL,
            None,
            "marked as the baseline",
        ),
        (
            "UPDATE facts SET value = json_insert(value, '$[#]', json_extract(value, '$[0]')) WHERE name = 'summaries'",
            SUMMARY_ID,
            None,
            "lists it 2 times",
        ),
        (f"DELETE FROM games WHERE {GAME_CONDITION}", PANEL, 2, "it was removed"),
        (DELETE_REPLAY, PANEL, 2, "its replay was removed"),
        (RESET_GAME, PANEL, 2, "the replay's status is 'scored', but in the run it is 'pending'"),
        (
            f"{RESET_GAME}; {DELETE_REPLAY}",
            PANEL,
            None,
            "it has a score in the run, but some of its games are unscored",
        ),
        (f"UPDATE replays SET replay = x'00' WHERE game = {GAME_INDEX + 1}", PANEL, 2, "cannot be read"),
        (f"{COPY_GAME.format('place')} WHERE {GAME_CONDITION}", PANEL, 2, "it is in the run 2 times"),
        (f"{COPY_GAME.format(10)} WHERE {GAME_CONDITION}", PANEL, 10, "the panel has no such game"),
        (
            f"UPDATE aggregates SET result = json_set(result, '$.value', 9.75) WHERE {PANEL_CONDITION}",
            PANEL,
            None,
            "9.75",
        ),
        (
            f"UPDATE aggregates SET result = json_set(result, '$.metrics.agree', 2) WHERE {PANEL_CONDITION}",
            PANEL,
            None,
            "agree",
        ),
        (f"DELETE FROM aggregates WHERE {PANEL_CONDITION}", PANEL, None, "its own score was removed"),
        (
            f"UPDATE aggregates SET result = json_set(result, '$.value', 9.75) WHERE {SUMMARY_CONDITION}",
            SUMMARY_ID,
            None,
            "9.75",
        ),
        ("INSERT INTO aggregates VALUES ('summary', 'overall', '{}')", "overall", None, "not a summary of the run"),
        (
            "UPDATE facts SET value = json_remove(value, '$[0].panels[1]') WHERE name = 'summaries'",
            SUMMARY_ID,
            None,
            "panels",
        ),
        (
            "UPDATE facts SET value = json_remove(value, '$.panels[1]') WHERE name = 'identity'",
            PANEL,
            None,
            "not among",
        ),
        (
            "UPDATE facts SET value = json_set(value, '$.panels[1].declaration.id', 0) WHERE name = 'identity'",
            *(PANEL, None, "the digest"),
        ),
    ],
    ids=lambda value: str(value)[:24],
)
def test_edited_table_is_reported(run_directory, catalog, sql_script, subject, game_index, expected_message):
    execute_sql(run_directory, sql_script)

    (mismatch,) = panelbench.verify(run_directory, catalog=catalog).mismatches

    assert (mismatch.subject, mismatch.game) == (subject, game_index)
    assert expected_message in mismatch.message


def test_command_reports_the_game_and_call_and_escapes_control_characters(cli, run_directory):
    edit_replay(run_directory, lambda header, events, calls: calls[2].update(seat="\x1b[2J"))

    stdout = cli("verify", run_directory, status=1).stdout

    assert f"MISMATCH {PANEL}, game 2 (row-12), call 2: " in stdout
    assert "\\x1b[2J" in stdout


def test_failed_games_verify_and_the_run_stays_incomplete(cli):
    def policy(request):
        if "item0=" in request.messages[-1]["content"]:
            raise GameFailed("timeout", "no answer")
        return "<selection>"

    panelbench.run(PANEL, policy=policy, partner="reference", out="run")

    verification = json.loads(cli("verify", "run", "--json", status=1).stdout)

    assert (verification["passed"], verification["games"], verification["unscored"], verification["aggregates"]) == (
        True,
        10,
        10,
        0,
    )


def test_other_plugin_version_is_a_setup_error(run_directory):
    catalog = Catalog.installed()
    panel = catalog.panels[PANEL]
    catalog.panels[PANEL] = evolve(panel, game=evolve(panel.game, prompt_version="next"))

    with pytest.raises(SetupError, match=r"in game\.prompt_version\. The run was made with: .*panelbench-dealnodeal 0"):
        panelbench.verify(run_directory, catalog=catalog)
    with pytest.raises(SetupError, match="panelbench-dealnodeal is not installed"):
        panelbench.verify(run_directory, catalog=Catalog())


@pytest.mark.parametrize(
    "corrupting_statement",
    ["UPDATE games SET metrics = '{'", "DELETE FROM facts", "UPDATE aggregates SET result = '{'"],
)
def test_corrupt_run_is_a_setup_error(run_directory, catalog, corrupting_statement):
    execute_sql(run_directory, corrupting_statement)

    with pytest.raises(SetupError, match="is corrupt"):
        panelbench.verify(run_directory, catalog=catalog)


CLEMSCORE_ID = "practice/clembench/clemscore/forward"


@pytest.mark.parametrize(
    ("options", "metadata_name", "json_path", "expected_message"),
    [
        ({"limit": 3}, "bounds", "[0]", "the bounds"),
        ({"sample": 12}, "estimates", ".value", "the result.value"),
        ({"sample": 12}, "estimates", ".replicates[0]", "the result.replicates[0]"),
        ({"sample": 12}, "estimates", ".breakdown.rows[0][1]", "the result.breakdown"),
    ],
)
def test_edited_bounds_and_estimates_are_reported(catalog, options, metadata_name, json_path, expected_message):
    run_directory = panelbench.run(
        "practice/clembench", policy="reference", catalog=catalog, repeats=2, **options
    ).folder
    assert panelbench.verify(run_directory, catalog=catalog).passed
    edited_value = f"json_set(value, '$.\"{CLEMSCORE_ID}\"{json_path}', 77.7)"
    execute_sql(run_directory, f"UPDATE facts SET value = {edited_value} WHERE name = '{metadata_name}'")

    (mismatch,) = panelbench.verify(run_directory, catalog=catalog).mismatches

    assert (mismatch.subject, expected_message in mismatch.message) == (CLEMSCORE_ID, True)


def test_a_sample_verifies_only_with_its_own_games(cli, catalog):
    run_directory = panelbench.run(SUMMARY_ID, policy="reference", sample=10, catalog=catalog).folder
    cli("verify", run_directory)
    execute_sql(run_directory, "UPDATE games SET asked = 0 WHERE score = (SELECT min(score) FROM games)")
    assert "it was left out" in cli("verify", run_directory, status=1).stdout


def test_edited_served_model_name_is_detected(catalog):
    run_directory = panelbench.run(
        PANEL, policy=lambda request: Reply("<selection>", model="small"), partner="reference"
    ).folder
    execute_sql(run_directory, "UPDATE facts SET value = replace(value, 'small', 'large') WHERE name = 'served_models'")
    assert "the model small" in panelbench.verify(run_directory, catalog=catalog).mismatches[0].message
