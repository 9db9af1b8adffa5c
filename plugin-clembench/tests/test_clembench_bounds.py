"""The bounds on the clemscore of an incomplete run."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import panelbench
from panelbench import Score
from panelbench_clembench.bounds import MAX_ROUNDING_ERROR, compute_clemscore_bounds
from panelbench_clembench.clemscore import compute_clemscore

MISSING = "missing"
outcomes = st.sampled_from([None, 0, 100 / 3, 50, 100, MISSING])
tables = st.lists(st.lists(outcomes, min_size=1, max_size=4), min_size=2, max_size=4)


def build_score(game, main_score):
    metrics = {"played": int(main_score is not None), "main_score": main_score}
    return Score(f"clembench/{game}/role", 0, "", 0, metrics, tuple)


@given(tables.filter(lambda table: 1 <= sum(row.count(MISSING) for row in table) <= 5))
def test_bounds_match_enumerating_every_completion(table):
    games = [(str(game), outcome) for game, row in enumerate(table) for outcome in row]
    episode_scores = [build_score(*game) for game in games if game[1] != MISSING]
    missing_games = [game for game, outcome in games if outcome == MISSING]
    completions = product([None, 0, 100], repeat=len(missing_games))
    clemscores = [
        compute_clemscore([*episode_scores, *map(build_score, missing_games, completion, strict=False)]) or 0
        for completion in completions
    ]
    low, high = compute_clemscore_bounds({str(game): len(row) for game, row in enumerate(table)}, episode_scores)
    assert low <= min(clemscores) <= low + 2 * MAX_ROUNDING_ERROR
    assert high - 2 * MAX_ROUNDING_ERROR <= max(clemscores) <= high


def test_an_incomplete_clemscore_is_reported_with_its_bounds():
    report = panelbench.run("practice/clembench/taboo/guesser", policy="control/scripted-valid").report()
    (summary,) = report["summaries"]
    # The maximum is 100. The minimum is 11 aborts and one zero: 13/24 played, times a mean quality of 50.
    assert summary["value"] is None
    assert summary["bounds"] == pytest.approx([100 * 13 / 24 / 2 - MAX_ROUNDING_ERROR, 100])
