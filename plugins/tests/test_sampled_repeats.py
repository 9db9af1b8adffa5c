"""The row count of a sampled run with repeats grows with the episodes played, not with the panel size."""

import sqlite3
from contextlib import closing

import pytest

import panelbench

SELECTOR = "practice/dealnodeal/role0"


def run_reference(**options):
    return panelbench.run(SELECTOR, policy="reference", **options)


def count_rows(directory):
    with closing(sqlite3.connect(f"{directory}/run.sqlite")) as database:
        return database.execute("SELECT count(*) FROM games").fetchone()[0]


def list_scores(run):
    return sorted((game["panel"], game["index"], game["repeat"], game["primary"]) for game in run.games())


def test_games_outside_the_sample_are_stored_once_however_many_repeats():
    single_report = run_reference(sample=2, out="single").report()
    repeated_report = run_reference(sample=2, repeats=10, out="repeated").report()
    assert count_rows("repeated") == repeated_report["scored"] + single_report["pending"]
    for name in ("planned", "asked", "scored", "pending"):
        assert repeated_report[name] == 10 * single_report[name]
    assert repeated_report["complete"]
    assert panelbench.verify("repeated").passed


def test_a_small_sample_with_the_maximum_repeats_plans_only_its_own_games():
    def stop_run(request):
        raise panelbench.RunStopped("stopped at the first call")

    single_report = run_reference(sample=2, out="single").report()
    with pytest.raises(panelbench.RunStopped, match="first call"):
        panelbench.run(SELECTOR, policy=stop_run, partner="reference", sample=2, repeats=1000, out="repeated")
    assert count_rows("repeated") == 1000 * single_report["scored"] + single_report["pending"]


@pytest.mark.parametrize(
    "steps",
    [
        [{"sample": 2, "repeats": 3}, {"sample": 8, "repeats": 3}],
        [{"sample": 8}, {"sample": 2, "repeats": 2}, {"sample": 2, "repeats": 3}],
        [{"sample": 2, "repeats": 2}, {"repeats": 2}],
    ],
)
def test_a_run_resized_in_steps_equals_one_played_at_its_final_size(steps):
    for options in steps:
        resized_run = run_reference(out="resized", **options)
        assert panelbench.verify("resized").passed
    direct_run = run_reference(out="direct", **steps[-1])
    assert set(list_scores(direct_run)) <= set(list_scores(resized_run))
    actual, expected = (
        [(summary["games"], summary["planned"], summary["estimate"]) for summary in run.report()["summaries"]]
        for run in (resized_run, direct_run)
    )
    assert actual == expected != []
    assert list_scores(panelbench.rescore("resized", "rescored")) == list_scores(resized_run)
