"""Short, seeded runs of the simulations in `benchmarks.experiments`.

The standard error of so few trials is one or two percentage points. The benchmark checks the full simulations.
"""

from itertools import permutations
from random import Random
from statistics import fmean

import pytest

from benchmarks.experiments import (
    LEADERBOARD_CLEMSCORE,
    Simulator,
    measure_false_verdicts,
    measure_gate_statuses,
    measure_power,
    measure_prompt_only_coverage,
    measure_ratings,
    measure_sample_coverage,
)
from panelbench.results.comparison.gate import compute_gate_level, evaluate_group

ROLE_SUMMARY_IDS = ["practice/dealnodeal/role0", "practice/dealnodeal/role1"]
CLEMSCORE_ID = "practice/clembench/clemscore/forward"


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    return Simulator(tmp_path_factory.mktemp("run"), "practice/dealnodeal", "practice/clembench")


@pytest.mark.parametrize(
    ("summary_id", "sample_size"), [(ROLE_SUMMARY_IDS[0], 20), (ROLE_SUMMARY_IDS[0], 75), (CLEMSCORE_ID, 32)]
)
def test_a_samples_interval_covers_the_full_score_in_about_95_percent_of_trials(simulator, summary_id, sample_size):
    assert 0.92 <= measure_sample_coverage(simulator, summary_id, sample_size, trial_count=400) <= 0.98


def test_the_gate_rarely_fails_an_equal_policy(simulator):
    assert (
        measure_gate_statuses(simulator, [*ROLE_SUMMARY_IDS, CLEMSCORE_ID], 30, (0.2, 0.2), trial_count=200)[1] <= 0.07
    )


def test_the_detectable_difference_has_about_80_percent_power(simulator):
    assert 0.72 <= measure_power(simulator, ROLE_SUMMARY_IDS[0], 100, 0.3, trial_count=300) <= 0.88


def test_ratings_recover_a_known_order(simulator):
    order_rate, coverage = measure_ratings(simulator, ROLE_SUMMARY_IDS[0], 80, (0, 0.15, 0.3, 0.45), trial_count=30)
    assert order_rate >= 0.9
    assert coverage >= 0.9


def test_five_interim_analyses_add_few_false_positives(simulator):
    rates = measure_false_verdicts(simulator, ROLE_SUMMARY_IDS[0], (20, 40, 60, 80, 100), trial_count=400)
    assert 0 < rates[0] <= rates[-1] <= 0.07


@pytest.mark.usefixtures("mirror")
def test_equal_policies_that_abort_98_percent_rarely_fail_the_gate(tmp_path):
    simulator = Simulator(tmp_path, "clembench-v3")
    random, sample = Random(0), simulator.draw_sample(None, [LEADERBOARD_CLEMSCORE], 100)
    # Building a run's jackknife is slow, so each run is reused in all its pairs.
    groups = [simulator.build_group(LEADERBOARD_CLEMSCORE, simulator.play(random, sample, 0.98)) for _ in range(40)]
    rows = [evaluate_group(*pair, margin=0, level=compute_gate_level(1, look=1)) for pair in permutations(groups, 2)]
    assert fmean(row.lower for row in rows) <= 0.05
    assert fmean(row.untested is not None for row in rows) > 0.25


@pytest.mark.usefixtures("mirror")
def test_intervals_keep_their_coverage_for_a_policy_that_ignores_its_partners_values(tmp_path):
    simulator = Simulator(tmp_path, "dealnodeal/role0")
    assert measure_prompt_only_coverage(simulator, "dealnodeal/role0", 200) >= 0.92
    assert measure_prompt_only_coverage(simulator, "dealnodeal/role0", 200, merge_components=False) < 0.9
