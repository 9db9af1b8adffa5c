"""Samples, selections of panels and repeats."""

import json
from collections import Counter
from itertools import cycle
from statistics import fmean, stdev

import pytest

import panelbench
from panelbench import Reply
from plugins.tests.number_game import NumbersPlugin, ScriptedPolicy, make_transport_failure, play

SCORES = [2, 4, 6, 8, 1, 3, 9, 7]
CLEMSCORE_ID = "practice/clembench/clemscore/forward"


def get_rows_by_id(run):
    report = run.report()
    return {row["id"]: row for row in report["panels"] + report["summaries"]}


def get_scores(run):
    return {(game["panel"], game["index"]): game["primary"] for game in run.games() if game["status"] == "scored"}


def test_sample_has_an_estimate_and_no_score(cli):
    run = play("first", SCORES, sample=4)
    report, scores = json.loads(cli("report", "first", "--json").stdout), get_scores(run)
    assert (report["complete"], report["asked"], report["sample"], len(scores)) == (True, 4, 4, 4)
    assert len(report["summaries"]) == 2
    for summary in report["summaries"]:
        assert (summary["value"], summary["complete"], summary["labels"]) == (None, False, ["sample"])
        assert summary["interval"][0] < summary["estimate"] < summary["interval"][1]
    assert get_rows_by_id(run)["numbers/mean"]["estimate"] == fmean(scores.values())
    assert "[sample]" in run.describe()
    assert f"~{fmean(scores.values()):.2f}" in run.describe()
    assert {game["labels"] for game in run.games()} == {"sample"}


def test_raising_or_removing_the_sample_size_resumes_to_the_full_score():
    small_sample_scores, large_sample_scores = (get_scores(play("first", SCORES, sample=size)) for size in (4, 6))
    assert small_sample_scores.items() < large_sample_scores.items()
    assert get_scores(play("other", [0] * 8, sample=6)).keys() == large_sample_scores.keys()
    run = play("first", SCORES)
    assert run.report()["summaries"] == play("whole", SCORES).report()["summaries"]
    assert run.report()["labels"] == play("first", SCORES, sample=4).report()["labels"] == {}


def test_a_failure_in_a_sample_leaves_no_estimate(cli):
    (panel, index), *_ = get_scores(play("probe", SCORES, sample=6))
    answers = list(SCORES)
    answers[index + 4 * (panel == "numbers/b")] = make_transport_failure()
    run = play("first", answers, sample=6)
    cli("report", "first", status=1)
    assert {(summary["estimate"], summary["no_interval"]) for summary in run.report()["summaries"]} == {
        (None, "incomplete")
    }


def test_a_selection_of_panels_has_an_estimate_and_says_what_it_assumes():
    run = play("first", SCORES, panels=["numbers/a"])
    summaries = run.report()["summaries"]
    assert len(summaries) == 2
    for summary in summaries:
        assert (summary["value"], summary["estimate"], summary["labels"]) == (None, 5, ["selection"])
        assert summary["interval"][0] < 5 < summary["interval"][1]
    assert "holds only if they are typical" in run.describe()


def test_a_sample_of_clembench_has_each_game_and_an_estimate_of_clemscore():
    run = panelbench.run("practice/clembench", policy="reference", sample=16, out="run")
    clemscore = get_rows_by_id(run)[CLEMSCORE_ID]
    assert clemscore["value"] is None
    assert clemscore["interval"][0] < clemscore["estimate"] <= clemscore["interval"][1]
    games = {row[0]: row[1] for row in clemscore["breakdown"]["rows"]}
    assert games == {"privateshared": 4, "referencegame": 4, "taboo": 4, "textmapworld": 4, "all": 16}
    assert "% played" in run.describe()


def test_a_full_run_is_compared_with_a_sample_on_the_sampled_games():
    full_run, sampled_run = play("whole", SCORES), play("part", [score + 1 for score in SCORES], sample=6)
    comparison = panelbench.compare(full_run, sampled_run, catalog=NumbersPlugin().catalog)
    assert comparison["complete"]
    assert ["sample" in run["labels"] for run in comparison["runs"]] == [True, True]
    assert len(comparison["populations"]) == 2
    for group in comparison["populations"]:
        difference = group["standings"][1]["difference"]
        assert (difference["value"], difference["estimate"], difference["games"]) == (None, pytest.approx(1), 6)
        assert difference["interval"]
    mean_difference, median_difference = (
        group["standings"][1]["difference"] for group in panelbench.compare(full_run, sampled_run)["populations"]
    )
    assert (mean_difference["no_interval"], median_difference["no_interval"]) == (None, "needs plugin")


class AlternatingPolicy(ScriptedPolicy):
    """Replies 0 in a game's first episode, and the game's number plus 2 in its second."""

    def seat(self, panel, case):
        async def answer(request):
            number = int(request.messages[0]["content"])
            self.call_counts[number] += 1
            return Reply(str(number + 2 if self.call_counts[number] == 2 else 0))

        return answer


def test_repeats_are_pooled_with_their_spread_and_can_be_raised():
    policy = AlternatingPolicy("first")
    policy.call_counts = Counter()
    max_aggregate_plugin = NumbersPlugin(aggregate=lambda games: {"points": max(game.primary for game in games)})
    play("first", None, policy=policy, plugin=max_aggregate_plugin)
    run = play("first", None, policy=policy, plugin=max_aggregate_plugin, repeats=2)
    rows = get_rows_by_id(run)
    assert set(policy.call_counts.values()) == {2}
    for name in ("numbers/mean", "numbers/median"):
        assert (rows[name]["value"], rows[name]["components"], rows[name]["games"]) == (2.75, 4, 16)
        assert rows[name]["repeats"] == {"values": [0, 5.5], "sd": stdev([0, 5.5])}
    assert rows["numbers/b"]["primary"] == 4.5, "the mean of each repeat's maximum, not the overall maximum"
    assert "SD of repeats" in run.describe()


def test_identical_repeats_narrow_no_interval_and_compare_with_a_single_repeat():
    single_run, repeated_run = play("once", SCORES), play("thrice", SCORES, repeats=3)
    assert len(get_rows_by_id(single_run)) == 4
    for name, row in get_rows_by_id(single_run).items():
        assert get_rows_by_id(repeated_run)[name]["interval"] == pytest.approx(row["interval"])
    differences = [
        group["standings"][1]["difference"] for group in panelbench.compare(single_run, repeated_run)["populations"]
    ]
    assert [difference["value"] for difference in differences] == [0, 0]


def test_bounds_account_for_every_repeat():
    failure_flags = cycle([True, False])

    def fail_every_other_call(request):
        if next(failure_flags):
            raise make_transport_failure()
        return "?"

    run = panelbench.run(
        "practice/clembench/taboo/describer", policy=fail_every_other_call, partner="reference", repeats=2
    )
    low, high = get_rows_by_id(run)[CLEMSCORE_ID]["bounds"]
    # Half of Taboo's games were aborted, and all the others may yet be perfect.
    assert (low, high) == (0, pytest.approx(87.5, abs=0.03))
