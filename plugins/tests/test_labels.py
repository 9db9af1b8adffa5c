"""Labels that depend on how replies arrived, or on the registry."""

import json
import sqlite3
from contextlib import closing
from itertools import count

import pytest

import panelbench
from plugins.tests.number_game import ScriptedPolicy, play
from tools.scripted_provider import build_completion, start_scripted_provider


def get_labels_by_row(run):
    report = run.report()
    return {row["id"]: row["labels"] for row in report["panels"] + report["summaries"]}


class FirstGameRetryPolicy(ScriptedPolicy):
    def __init__(self, cause):
        super().__init__("model", [5] * 8)
        self._cause = cause

    def seat(self, panel, case):
        answer = super().seat(panel, case)

        async def answer_after_retry(request):
            request.retries.extend([self._cause] * (request.messages[0]["content"] == "0"))
            return await answer(request)

        return answer_after_retry


@pytest.mark.parametrize("cause", ["timeout", "gateway_timeout", "broken_stream"])
def test_resampling_is_flagged_beside_the_scores_that_it_affects(cause):
    run = play("run", None, policy=FirstGameRetryPolicy(cause))
    flagged_ids = ["numbers/a", "numbers/mean", "numbers/median"]
    assert get_labels_by_row(run) == {"numbers/b": [], **{row_id: ["resampled"] for row_id in flagged_ids}}
    assert f"(1 {cause})" in run.report()["labels"]["resampled"]
    assert "numbers/a [resampled]" in run.describe()
    assert {game["panel"] for game in run.games() if game["labels"] == "resampled"} == {"numbers/a"}
    assert "model [resampled: 1]" in panelbench.compare(play("other", [5] * 8), run, format="text")["table"]


@pytest.mark.parametrize(("cause", "expected_labels"), [("broken_stream", ["resampled"]), ("rate_limit", [])])
def test_resampling_by_a_resume_is_flagged(cause, expected_labels):
    call_numbers = count()

    def stop_before_one_retry(request):
        if next(call_numbers) == 4:
            request.retries.append(cause)
            raise panelbench.RunStopped("stopped")
        return "5"

    with pytest.raises(panelbench.RunStopped):
        play("run", None, policy=stop_before_one_retry, concurrency=1)
    assert list(play("run", None, policy=stop_before_one_retry).report()["labels"]) == expected_labels


def test_a_rate_limit_retry_is_not_flagged_as_resampling():
    assert play("run", None, policy=FirstGameRetryPolicy("rate_limit")).report()["labels"] == {}


def play_repeats(get_response_id):
    def respond(request):
        game = request.body["messages"][-1]["content"]
        return build_completion(game) | {"id": get_response_id(game)}

    with start_scripted_provider(respond) as server:
        return play("run", None, policy="openai/model", base_url=server.url, repeats=5)


@pytest.mark.parametrize("get_response_id", ["response-{}".format, "a, b}} {}".format, lambda game: int(game) + 1])
def test_cached_repeats_are_reported_and_have_no_spread(get_response_id):
    run = play_repeats(get_response_id)
    report = run.report()
    assert report["labels"]["cached replies"].startswith("32 of 80 replies are copies")
    assert [row["repeats"] for row in report["panels"] + report["summaries"]] == [None] * 4
    assert "SD of repeats" not in run.describe()


@pytest.mark.parametrize("has_constant_id", [False, True])
def test_a_deterministic_model_is_not_reported_as_cached(has_constant_id):
    response_numbers = count(1)
    report = play_repeats(lambda game: "constant" if has_constant_id else f"response-{next(response_numbers)}").report()
    assert report["labels"] == {}
    assert [row["repeats"]["sd"] for row in report["summaries"]] == [0, 0]


@pytest.mark.usefixtures("mirror")
def test_an_official_panel_that_has_since_been_revised_is_labelled():
    run = panelbench.run("clembench-v3/dond", "clembench-v3/taboo", policy="reference", sample=4, out="run")
    estimates = [row["estimate"] for row in run.report()["summaries"]]
    assert "revised panel" not in run.report()["labels"]
    with closing(sqlite3.connect("run/run.sqlite")) as database, database:
        identity = json.loads(database.execute("SELECT value FROM facts WHERE name = 'identity'").fetchone()[0])
        next(panel for panel in identity["panels"] if panel["id"].endswith("dond"))["digest"] = "0" * 64
        database.execute("UPDATE facts SET value = ? WHERE name = 'identity'", [json.dumps(identity)])
    assert "clembench-v3/dond is not the leaderboard's" in run.report()["labels"]["revised panel"]
    flagged_ids = [row_id for row_id, labels in get_labels_by_row(run).items() if "revised panel" in labels]
    assert flagged_ids == ["clembench-v3/dond", "clembench-v3/clemscore"]
    assert [row["estimate"] for row in run.report()["summaries"]] == estimates


@pytest.mark.usefixtures("mirror")
def test_a_run_stored_without_correlation_keys_gets_those_of_the_registry():
    run = panelbench.run("dealnodeal/role0", policy="reference", sample=100, out="run")
    summaries = run.report()["summaries"]
    assert summaries[0]["components"] < len({game["component"] for game in run.games()})
    with closing(sqlite3.connect("run/run.sqlite")) as database, database:
        database.execute("UPDATE facts SET value = replace(value, 'correlation_keys', 'unknown')")
    assert run.report()["summaries"] == summaries
    assert panelbench.verify(run).passed


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize(("selector", "is_citable"), [("clembench/taboo", True), ("practice/clembench", False)])
def test_only_an_official_score_has_a_citation(selector, is_citable):
    run = panelbench.run(selector, policy="reference", sample=2)
    assert ("Cite this one" in " ".join(run.describe().split())) == is_citable
