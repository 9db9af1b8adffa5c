"""Sequential testing: each comparison of runs after they are enlarged is one more interim analysis ("look")."""

import shutil
from pathlib import Path

import pytest

import panelbench
from plugins.tests import number_game
from plugins.tests.number_game import NumbersPlugin, make_transport_failure, play

SCORES = {"before": [3, 5, 6, 2, 7] * 8, "after": [4, 7, 5, 6, 9, 3, 8, 2] * 5}


@pytest.fixture(autouse=True)
def _large_panels(monkeypatch):
    monkeypatch.setattr(number_game, "GAMES_PER_PANEL", 20)


def play_and_compare(directory="runs", **options):
    runs = [play(f"{directory}/{name}", scores, **options) for name, scores in SCORES.items()]
    return panelbench.compare(*runs, fail_if_lower=True, catalog=NumbersPlugin().catalog)


def get_interval(comparison):
    return comparison["populations"][0]["standings"][1]["difference"]["interval"]


def test_a_later_look_is_stricter_than_a_first_look_at_the_same_games(cli):
    assert "look" not in play_and_compare(sample=10)
    second_look, first_look = play_and_compare(), play_and_compare("fresh")
    assert (second_look["look"], second_look["level"], second_look["gate"]["level"]) == pytest.approx((2, 0.995, 0.995))
    (low, high), (first_low, first_high) = get_interval(second_look), get_interval(first_look)
    assert low < first_low < first_high < high
    text = cli("compare", "runs/before", "runs/after").stdout
    assert "99.5% interval" in text
    assert "this is look 2" in text


def test_each_new_sample_size_or_repeat_count_is_one_look():
    all_options = [{"sample": 10}, {"sample": 10}, {"sample": 20}, {"sample": 20, "repeats": 2}, {"repeats": 2}]
    assert [play_and_compare(**options).get("look", 1) for options in all_options] == [1, 1, 2, 3, 4]


def test_comparing_a_new_run_with_an_enlarged_baseline_is_a_first_look():
    play_and_compare(sample=10), play_and_compare(sample=20)
    shutil.rmtree("runs/after")
    assert "look" not in play_and_compare(sample=20)


def test_enlarging_one_run_counts_as_a_look_if_the_baseline_is_full():
    baseline = play("before", SCORES["before"])
    for sample_size in (10, 20):
        run = play("after", SCORES["after"], sample=sample_size)
    assert panelbench.compare(baseline, run)["look"] == 2


def test_an_incomplete_sample_size_does_not_count_as_a_look():
    play("runs/before", SCORES["before"], sample=20)
    play("runs/after", [make_transport_failure()] * 40, sample=10)
    assert "look" not in play_and_compare(sample=20)


def test_raising_a_familys_game_count_counts_as_a_look():
    for game_count in (4, 8):
        runs = [panelbench.run("train/dealnodeal", policy="reference", games=game_count, out=out) for out in "ab"]
    assert panelbench.compare(*runs)["look"] == 2


def test_enlarged_runs_need_more_games_than_new_ones(cli):
    play_and_compare(sample=10)
    lines = cli("compare", *sorted(Path("runs").iterdir()), "--detect", 0.5).stdout.splitlines()
    row = next(lines[index + 1] for index, line in enumerate(lines) if "if these runs are enlarged" in line)
    new_count, enlarged_count = (int(cell.replace(",", "")) for cell in row.split()[-2:])
    assert enlarged_count == pytest.approx(1.7 * new_count, rel=0.05)
