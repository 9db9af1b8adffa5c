import json
import sqlite3
from contextlib import closing

import pytest

import panelbench
from panelbench import GameFailed, Reply, Usage
from plugins.tests.number_game import HOSTILE_TEXT, NumbersPlugin, ScriptedPolicy, make_transport_failure, play

SCORES = [2, 4, 6, 8, 1, 3, 9, 9]


def get_rows_by_id(report):
    return {row["id"]: row for row in report["panels"] + report["summaries"]}


def test_a_complete_run_is_reported_without_its_plugin(cli):
    run = play("first", SCORES)
    report = json.loads(cli("report", "first", "--json").stdout)
    assert report == run.report()
    rows = get_rows_by_id(report)
    assert (rows["numbers/a"]["primary"], rows["numbers/b"]["primary"]) == (5, 5.5)
    assert (rows["numbers/mean"]["value"], rows["numbers/median"]["value"]) == (5.25, 5)
    assert (rows["numbers/mean"]["native"], rows["numbers/median"]["native"]) == (False, True)
    assert rows["numbers/mean"]["components"] == 4
    for name in ("numbers/mean", "numbers/median"):
        low, high = rows[name]["interval"]
        assert 0 <= low < rows[name]["value"] < high <= 10
        assert rows[name]["bounds"] is None
    assert report["complete"]
    assert report["labels"] == {}
    text = cli("report", "first").stdout
    assert text == run.describe() + "\n"
    assert "numbers/mean *" in text
    assert "numbers/median *" not in text


def test_an_incomplete_group_has_bounds_and_no_score(cli):
    play("first", [*SCORES[:6], make_transport_failure(), GameFailed("content_filter", "refused")])
    report = json.loads(cli("report", "first", "--json", status=1).stdout)
    rows = get_rows_by_id(report)
    assert rows["numbers/a"]["primary"] == 5
    assert (rows["numbers/b"]["primary"], rows["numbers/b"]["bounds"]) == (None, [1, 6])
    assert (rows["numbers/mean"]["value"], rows["numbers/mean"]["bounds"]) == (None, [3, 5.5])
    assert (rows["numbers/median"]["value"], rows["numbers/median"]["missing"]) == (None, ["numbers/b"])
    assert rows["numbers/mean"]["interval"] is rows["numbers/median"]["bounds"] is None
    kinds = {failure["kind"]: (failure["count"], failure["resumable"]) for failure in report["failures"]}
    assert kinds == {"transport": (1, True), "content_filter": (1, False)}
    text = cli("report", "first", "--failures", status=1).stdout
    assert "incomplete: between 3.00 and 5.50, whatever the missing games score" in text
    assert "numbers/median has no score without numbers/b" in text
    assert text.splitlines()[-1].split() == ["numbers/b", "game", "3", "content_filter", "refused"]


def test_bounds_count_the_panels_that_are_not_in_the_run():
    report = play("first", SCORES, panels=["numbers/a"]).report()
    mean_row = get_rows_by_id(report)["numbers/mean"]
    assert report["complete"]
    assert (mean_row["complete"], mean_row["scored"], mean_row["games"], mean_row["bounds"]) == (
        False,
        4,
        8,
        [2.5, 7.5],
    )


def test_one_component_gives_no_interval_and_says_why():
    run = play("first", SCORES, plugin=NumbersPlugin(one_component=True))
    assert {(row["interval"], row["no_interval"]) for row in get_rows_by_id(run.report()).values()} == {
        (None, "one component")
    }
    assert "no interval: all its games share one scenario" in run.describe()


def test_a_score_that_is_not_the_mean_does_not_get_its_interval():
    max_aggregate_plugin = NumbersPlugin(aggregate=lambda games: {"points": max(game.primary for game in games)})
    panel = get_rows_by_id(play("first", SCORES, plugin=max_aggregate_plugin).report())["numbers/a"]
    assert (panel["primary"], panel["interval"], panel["no_interval"]) == (8, None, "not a mean")


def test_a_failed_aggregate_gives_no_score(cli):
    play("first", SCORES, plugin=NumbersPlugin(aggregate=lambda games: 1 / 0))
    assert "could not be aggregated: ZeroDivisionError" in cli("report", "first", status=1).stdout
    assert [panel["primary"] for panel in panelbench.load("first").report()["panels"]] == [None, None]


def test_usage_and_abnormal_replies_are_counted_for_each_seat():
    priced_usage = Usage(input_tokens=1000, output_tokens=20, cost=1.5)
    unusual_replies = [
        Reply(None, finish_reason="length", usage=priced_usage, seconds=2),
        Reply("no", finish_reason="content_filter", usage=priced_usage, seconds=3),
    ]
    run = play("first", [*unusual_replies, *SCORES[2:]])
    assert run.report()["invalid_moves"] == 2
    assert run.report()["usage"]["partner"]["cost"] is None
    learner_line, partner_line = (" ".join(line.split()) for line in run.describe().splitlines()[-2:])
    assert learner_line == "learner 8 2,000 40 5.0 s at least $3.00 1 1 1"
    assert partner_line == "partner 8 - - - - 0 0 0"


@pytest.mark.parametrize(
    ("options", "label"),
    [
        ({"policy": "control/zero"}, "control"),
        ({"partner": ScriptedPolicy("stranger")}, "custom league"),
        ({"overrides": {"learner.temperature": 0.5}}, "overridden"),
        ({"profile": "reasoning"}, "reasoning profile"),
        ({"params": {"top_k": 5}}, "parameters"),
    ],
)
def test_unofficial_score_is_labelled_everywhere(options, label):
    run = play("first", SCORES, **options)
    assert list(run.report()["labels"]) == [label]
    assert [row["labels"] for row in get_rows_by_id(run.report()).values()] == [[label]] * 4
    assert f"[{label}]" in run.describe()
    assert {row["labels"] for row in run.games() + run.calls()} == {label}
    assert [label in entry["labels"] for entry in panelbench.compare(run, run)["runs"]] == [True, True]


def test_the_report_shows_that_the_upstream_driver_was_used():
    run = play("first", SCORES)
    with closing(sqlite3.connect("first/run.sqlite")) as database, database:
        database.execute("UPDATE facts SET value = json_set(value, '$.driver', 'upstream') WHERE name = 'identity'")
    assert "[upstream driver]" in run.describe()


def test_a_failure_message_stays_one_line_of_text(cli):
    play("first", [make_transport_failure(f"{HOSTILE_TEXT}\nnumbers/a 10.00"), *SCORES[1:]])
    text = cli("report", "first", "--failures", status=1).stdout
    assert text.replace("\n", "").isprintable()
    assert r"\x1b[2J\x9b [bold]b[/bold]" in text
    assert not any(line.startswith("numbers/a 10.00") for line in text.splitlines())


def test_all_official_panels_fit_one_screen(mirror):
    run = panelbench.run("barterbench", "clembench", "dealnodeal", policy="reference", out="all")
    lines = run.describe().splitlines()
    assert len(run.report()["panels"]) == 614
    assert len(lines) <= 60
    assert max(map(len, lines)) <= 120
    assert any("spice-wars" in line and "share one scenario" in line for line in lines)
    assert get_rows_by_id(run.report())["clembench/clemscore/forward"]["interval"]
    assert len(run.describe(panels=True).splitlines()) > 614


def test_a_score_that_is_not_declared_a_mean_gets_no_bounds():
    max_aggregate_plugin = NumbersPlugin(aggregate=lambda games: {"points": max(game.primary for game in games)})
    run = play("first", [*SCORES[:7], make_transport_failure()], plugin=max_aggregate_plugin)
    assert (
        get_rows_by_id(run.report())["numbers/b"]["bounds"],
        get_rows_by_id(run.report())["numbers/a"]["primary"],
    ) == (None, 8)


def test_hosts_truncated_replies_and_the_stop_reason_are_shown():
    usage = Usage(output_tokens=10)
    answers = [
        Reply("1", finish_reason="length", host="north", usage=usage),
        *[Reply("2", host="south", usage=usage)] * 7,
    ]
    text = play("whole", answers).describe()
    assert "hosts of the learner: 7 south, 1 north" in text
    assert "1 of the learner's 8 replies were cut off" in text
    with pytest.raises(panelbench.RunStopped) as error_info:
        play("stopped", answers, token_budget=5)
    assert f"the run was stopped: {error_info.value}" in panelbench.load("stopped").describe()
    assert play("stopped", answers).report()["stop"] is None


def test_report_describes_its_rows_and_panels(mirror):
    run = panelbench.run("clembench/taboo", "dealnodeal", policy="reference", sample=4, out="run")
    text, text_with_panels = run.describe(), run.describe(panels=True)
    assert "a panel of" not in text
    assert "clembench/clemscore/forward: all four games" in text
    assert "a panel of clembench: one instance of one game" in text_with_panels
    assert "a panel of dealnodeal: up to ten negotiations" in text_with_panels
    assert "realized_utility: the learner's reward" in text


def test_a_failed_game_is_reported_with_its_repeat_index():
    text = play("run", [make_transport_failure(), *range(7)], repeats=2).describe(failures=True)
    assert [line.split("  ")[0] for line in text.splitlines()[-2:]] == [
        "numbers/a game 0",
        "numbers/a game 0, repeat 1",
    ]
