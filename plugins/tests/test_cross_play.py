import shutil
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import panelbench
from panelbench import SetupError
from panelbench.results.comparison.builder import assign_run_names
from panelbench.results.comparison.cross_play import compute_rating_weights
from panelbench.results.comparison.partitioning import compare_by_league
from panelbench.results.stored import read_results
from plugins.tests.number_game import NumbersPlugin, ScriptedPolicy, play

SCORES_BY_POLICY = {"weak": [0, 1, 2, 3] * 2, "strong": [5, 6, 8, 9] * 2, "fair": [2, 3, 5, 6] * 2}


class TwoSeatPolicy(ScriptedPolicy):
    def seat(self, panel, case):
        learner_seat, partner_seat = super().seat(panel, case), ScriptedPolicy("").seat(panel, case)
        return lambda request: (learner_seat if request.seat == "sayer" else partner_seat)(request)


def run_cross_play(names=tuple(SCORES_BY_POLICY), **options):
    policies = [TwoSeatPolicy(name, SCORES_BY_POLICY[name]) for name in names]
    return panelbench.run(
        "numbers", policies=policies, partner="each", out="runs", catalog=NumbersPlugin().catalog, **options
    )


def test_every_pair_is_in_the_matrix_and_every_policy_is_rated(cli):
    runs = [run.folder for run in run_cross_play()]
    mean_group, median_group = panelbench.compare(*runs)["cross_play"]["groups"]
    assert {(cell["policy"], cell["partner"]) for cell in mean_group["cells"]} == set(permutations(SCORES_BY_POLICY, 2))
    for group in (mean_group, median_group):
        ratings = [(rating["policy"], rating["rank"], rating["value"]) for rating in group["ratings"]]
        assert ratings == [
            ("strong", 1, pytest.approx(7)),
            ("fair", 2, pytest.approx(4)),
            ("weak", 3, pytest.approx(1.5)),
        ]
        assert all(rating["interval"][0] < rating["value"] < rating["interval"][1] for rating in group["ratings"])
    text = cli("compare", *runs).stdout
    assert "the score of each policy (row) with each partner (column)" in text
    assert "Ratings" in text
    assert [line.split(",")[:2] for line in cli("compare", *runs, "--format", "csv").stdout.splitlines()[1:]] == [
        ["weak", "1.5"],
        ["strong", "7.0"],
        ["fair", "4.0"],
    ]


@given(st.lists(st.tuples(st.floats(-5, 5), st.floats(-5, 5)), min_size=3, max_size=6))
def test_a_rating_does_not_depend_on_which_partner_a_policy_never_meets(effects):
    names = list(map(str, range(len(effects))))
    mean_partner_effect = sum(partner_effect for _, partner_effect in effects) / len(effects)
    for name, (policy_effect, _) in zip(names, effects, strict=True):
        weights = compute_rating_weights(name, names).items()
        rating = sum(weight * (effects[int(row)][0] + effects[int(column)][1]) for (row, column), weight in weights)
        assert rating == pytest.approx(policy_effect + mean_partner_effect, abs=1e-9)


def test_two_policies_are_compared_also_on_a_sample():
    mean_group, _ = panelbench.compare(*run_cross_play(["weak", "strong"], sample=6))["cross_play"]["groups"]
    assert [(rating["policy"], rating["value"]) for rating in mean_group["ratings"]] == [
        ("strong", None),
        ("weak", None),
    ]
    assert {rating["estimate"] for rating in mean_group["ratings"]} == {
        cell["estimate"] for cell in mean_group["cells"]
    }


def test_a_missing_pair_leaves_no_rating_and_another_seed_is_refused():
    first_run, *other_runs = run_cross_play()
    ratings = panelbench.compare(*other_runs)["cross_play"]["groups"][0]["ratings"]
    assert {(rating["value"], rating["no_interval"]) for rating in ratings} == {(None, "pairs missing")}
    shutil.rmtree(first_run.folder)
    other_seed_run = play(
        first_run.folder,
        None,
        policy=TwoSeatPolicy("weak", SCORES_BY_POLICY["weak"]),
        partner=TwoSeatPolicy("strong"),
        seed=1,
    )
    with pytest.raises(SetupError, match="the seed is 1 in one and 0 in the other"):
        panelbench.compare(other_seed_run, *other_runs)


def test_run_of_another_league_does_not_affect_the_others():
    other_league_run = play("stranger", SCORES_BY_POLICY["weak"], seed=1)
    league_runs = [play(name, scores) for name, scores in SCORES_BY_POLICY.items()]
    (cross_play_comparison, ranked_comparison), unmatched_runs = compare_by_league(
        assign_run_names([read_results(run) for run in (other_league_run, *league_runs, *run_cross_play())])
    )
    assert len(cross_play_comparison.cross_play.groups[0].cells) == 6
    assert [standing.rank for standing in ranked_comparison.populations[0].standings] == [1, 2, 3]
    assert [(entry.run, "the seed" in entry.why) for entry in unmatched_runs] == [("stranger", True)]
