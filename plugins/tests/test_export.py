import csv
import io
import json
import sys
from pathlib import Path

import pandas
import pytest

import panelbench
from panelbench import Reply, RunStopped, SetupError, ToolCall, Usage
from plugins.tests.number_game import HOSTILE_TEXT, ScriptedPolicy, make_transport_failure, play

FULL_REPLY = Reply("5", (ToolCall("say", "{"),), reasoning="hm", usage=Usage(input_tokens=7, cost=0.5), raw='{"id": 1}')
ANSWERS = [FULL_REPLY, HOSTILE_TEXT, make_transport_failure("-2+3"), 8, " @SUM(A1)", "\t1", "+1\r\n=2", 9]
READERS = {
    "jsonl": lambda path: pandas.json_normalize(pandas.read_json(path, lines=True).to_dict("records")),
    "csv": pandas.read_csv,
    "parquet": pandas.read_parquet,
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return play(tmp_path_factory.mktemp("runs") / "mixed", ANSWERS)


def test_cli_and_python_export_the_same_rows(cli, run):
    for options, rows in (([], run.games()), (["--rows", "calls"], run.calls())):
        text = cli("export", run.folder, "--format", "jsonl", *options).stdout
        assert text.isascii()
        assert [json.loads(line) for line in text.splitlines()] == rows
    failed_game = run.games()[2]
    assert (failed_game["panel"], failed_game["index"], failed_game["component"]) == ("numbers/a", 2, "c1")
    assert (failed_game["status"], failed_game["primary"], failed_game["metrics"]) == ("failed", None, {})
    assert failed_game["failure"] == {"kind": "transport", "message": "-2+3"}
    assert run.calls()[2]["content"] == HOSTILE_TEXT.replace("\ud83d", r"\ud83d")


@pytest.mark.parametrize("file_format", READERS)
def test_pandas_reads_every_format(run, file_format):
    run.export(f"games.{file_format}")
    run.export(f"calls.{file_format}", rows="calls")
    games, calls = (READERS[file_format](Path(f"{rows}.{file_format}")) for rows in ("games", "calls"))
    assert games["primary"].fillna(-1).tolist() == [5, 0, -1, 8, 0, 0, 0, 9]
    assert games["metrics.invalid"].sum() == 4
    assert games["failure.kind"].dropna().tolist() == ["transport"]
    assert calls.groupby("role").size().to_dict() == {"learner": 8, "partner": 7}
    assert (calls["input_tokens"].sum(), calls["cost"].sum()) == (7, 0.5)
    assert calls.loc[0, ["reasoning", "raw"]].tolist() == ["hm", '{"id": 1}']


def test_csv_cells_are_never_formulas_or_escape_codes(cli, run):
    text = cli("export", run.folder, "--rows", "calls", "--format", "csv", encoding="utf-8").stdout
    assert text.replace("\n", "").replace("\t", "").isprintable()
    cells = [
        row["content"] or row["failure.message"] for row in csv.DictReader(io.StringIO(text)) if row["call"] == "0"
    ]
    assert cells[1].startswith("'=HYPERLINK")
    assert cells[2:7] == ["'-2+3", "8", "' @SUM(A1)", "'\t1", "'+1\\r\n=2"]


def test_a_call_row_stores_only_the_messages_after_the_shared_prefix():
    run = panelbench.run("practice/dealnodeal/role0/000", policy="reference", out="run")
    requests = {}
    for row, full_row in zip(run.calls(), run.calls(whole_requests=True), strict=True):
        base_messages = requests.get((row["index"], row["base"]), [])
        requests[row["index"], row["call"]] = base_messages[: row["kept"]] + row["added"]
        assert requests[row["index"], row["call"]] == full_row["messages"]
        assert len(row["added"]) <= 2
    assert max(map(len, requests.values())) > 4


def test_the_calls_of_an_unfinished_game_are_exported():
    class StoppingPolicy(ScriptedPolicy):
        def seat(self, panel, case):
            async def stop_run(request):
                raise RunStopped("out of money")

            return stop_run

    with pytest.raises(RunStopped):
        play("cut", range(8), partner=StoppingPolicy("listener"))
    run = panelbench.load("cut")
    assert {game["status"] for game in run.games()} == {"pending"}
    assert len(run.calls()) == run.report()["usage"]["learner"]["calls"] > 0


def test_export_overwrites_only_on_request_and_never_the_run(cli, run):
    Path("notes.csv").write_text("original")
    assert "exists" in cli("export", run.folder, "-o", "notes.csv", status=2).stderr
    assert Path("notes.csv").read_text() == "original"
    run.export("notes.csv", overwrite=True)
    assert Path("notes.csv").read_text().startswith("panel,index,")
    for path in (run.folder / "run.sqlite", run.folder, "missing/games.csv"):
        with pytest.raises(SetupError):
            run.export(path, overwrite=True)
    assert len(run.games()) == 8


def test_parquet_without_its_extra_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(SetupError, match="pip install pyarrow"):
        run.export("games.parquet")
    assert not list(Path().iterdir())
