import json

import pytest

import panelbench
from panelbench import SetupError
from plugins.tests import number_game
from plugins.tests.number_game import NumbersPlugin, ScriptedPolicy, make_transport_failure, play

BASELINE_SCORES = [0, 1, 7, 7, 2, 3, 8, 8]
IMPROVED_SCORES = [2, 3, 9, 9, 4, 6, 10, 10]


def get_population(comparison, name="numbers/mean"):
    return next(population for population in comparison["populations"] if population["id"] == name)


def test_a_paired_difference_is_significant_although_the_separate_intervals_overlap(cli):
    runs = play("before", BASELINE_SCORES), play("after", IMPROVED_SCORES)
    comparison = json.loads(cli("compare", "before", "after", "--json").stdout)
    assert comparison == panelbench.compare(*runs)
    before_standing, after_standing = get_population(comparison)["standings"]
    assert after_standing["interval"][0] < before_standing["interval"][1]
    difference = after_standing["difference"]
    assert (difference["value"], difference["higher"], difference["lower"]) == (2.125, 8, 0)
    # The four components gain 2, 2, 2.5 and 2, so the standard error is 0.125, with three degrees of freedom.
    assert difference["interval"] == pytest.approx([2.125 - 0.398, 2.125 + 0.398], abs=0.01)
    largest_difference = get_population(comparison)["largest_differences"][0]
    assert largest_difference == {"panel": "numbers/b", "index": 1, "spread": 3, "scores": {"before": 3, "after": 6}}
    median_difference = get_population(comparison, "numbers/median")["standings"][1]["difference"]
    assert median_difference["interval"][0] < median_difference["value"] == 2.5 < median_difference["interval"][1]
    lines = [" ".join(line.split()) for line in cli("compare", "before", "after").stdout.splitlines()]
    assert "numbers/mean * 4.50 6.62 +2.12 higher +1.72 to +2.52" in lines
    assert "numbers/b game 1 3.00 6.00" in lines


def test_games_are_paired_whatever_the_order_of_the_panels():
    first, second = play("first", BASELINE_SCORES), play("second", BASELINE_SCORES, panels=["numbers/b", "numbers/a"])
    comparison = panelbench.compare(first, second, panels=True)
    assert len(comparison["populations"]) == 4
    assert get_population(comparison)["standings"][1]["difference"]["same"] == 8
    assert not any(population["largest_differences"] for population in comparison["populations"])


def test_many_runs_make_a_leaderboard_that_ranks_no_control_and_no_incomplete_run(cli):
    play("zero", None, policy="control/zero")
    for name, answers in {
        "before": BASELINE_SCORES,
        "cut": [10] * 7 + [make_transport_failure()],
        "after": IMPROVED_SCORES,
        "clone": IMPROVED_SCORES,
    }.items():
        play(name, answers)
    run_directories = ["zero", "before", "cut", "after", "clone"]
    population = get_population(panelbench.compare(*run_directories))
    ranks = [(standing["run"], standing["rank"]) for standing in population["standings"]]
    assert ranks == [("after", 1), ("clone", 1), ("before", 3), ("control/zero", None), ("cut", None)]
    incomplete_standing = population["standings"][-1]
    assert (
        incomplete_standing["value"],
        incomplete_standing["difference"]["value"],
        incomplete_standing["bounds"],
    ) == (None, None, [8.75, 10])
    assert population["standings"][2]["difference"]["value"] == -2.125
    text = cli("compare", *run_directories, status=1).stdout
    assert "\ncontrol/zero [control]  0.00 [" in text
    assert "numbers/mean for cut: incomplete: between 8.75 and 10.00" in text


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"seed": 1}, "the seed is 0 in one and 1 in the other"),
        ({"partner": ScriptedPolicy("stranger")}, "the partner is listener in one and stranger in the other"),
        ({"overrides": {"temperature": 0.5}}, "the partner's overrides is none in one and {'temperature': 0.5}"),
        ({"plugin": NumbersPlugin(prompt_version="2")}, "numbers/a and numbers/b differs, in its game"),
        (
            {"partner": ScriptedPolicy("listener", model="large")},
            "served by the model small in one and large in the other",
        ),
    ],
)
def test_runs_of_different_leagues_are_refused_and_the_difference_is_reported(cli, options, expected_message):
    play("before", BASELINE_SCORES, partner=ScriptedPolicy("listener", model="small"))
    play("after", IMPROVED_SCORES, **options)
    process = cli("compare", "before", "after", status=2)
    assert "different leagues" in process.stderr
    assert expected_message in process.stderr
    assert not process.stdout


def test_two_self_play_runs_are_not_comparable():
    def run_self_play(name):
        return panelbench.run("practice/dealnodeal/role0/000", policy=name, partner="self", out=name[-4:])

    with pytest.raises(SetupError, match="the partner is reference in one and control/invalid-text"):
        panelbench.compare(run_self_play("reference"), run_self_play("control/invalid-text"))


def test_only_shared_panels_are_compared():
    full_run, partial_run = play("whole", BASELINE_SCORES), play("part", IMPROVED_SCORES, panels=["numbers/a"])
    comparison = panelbench.compare(full_run, partial_run)
    assert [population["id"] for population in comparison["populations"]] == [
        "numbers/a",
        "numbers/mean",
        "numbers/median",
    ]
    assert [(standing["value"], standing["estimate"]) for standing in get_population(comparison)["standings"]] == [
        (None, 3.75),
        (None, 5.75),
    ]
    assert all("selection" in run["labels"] for run in comparison["runs"])
    assert [run["left_out"] for run in comparison["runs"]] == [["numbers/b"], []]
    with pytest.raises(SetupError, match="no panel in common"):
        panelbench.compare(partial_run, play("rest", IMPROVED_SCORES, panels=["numbers/b"]))
    with pytest.raises(SetupError, match="at least two"):
        panelbench.compare(full_run)


def test_checkpoints_with_one_name_are_distinguished_by_directory():
    runs = [
        play(directory, None, policy=ScriptedPolicy("model", BASELINE_SCORES)) for directory in ("step-1", "step-2")
    ]
    assert [run["name"] for run in panelbench.compare(*runs)["runs"]] == ["model (step-1)", "model (step-2)"]


@pytest.mark.parametrize(
    ("options", "tag"),
    [
        ({"profile": "reasoning"}, "reasoning profile"),
        ({"overrides": {"learner.temperature": 0.5}}, "overridden: learner.temperature=0.5"),
        ({"overrides": {"request_seconds": 900}}, "overridden: request_seconds=900"),
        ({"params": {"top_k": 5}}, "parameters: top_k=5"),
    ],
)
def test_learner_settings_and_timeouts_are_shown_in_its_row(options, tag):
    runs = play("before", BASELINE_SCORES), play("after", IMPROVED_SCORES, **options)
    comparison = panelbench.compare(*runs, format="text")
    assert get_population(comparison)["standings"][1]["difference"]["value"] == 2.125
    assert f"\nafter [{tag}" in comparison["table"]
    assert "\nbefore  " in comparison["table"]


def test_self_play_of_one_name_on_two_servers_is_refused(provider):
    runs = [
        panelbench.run(
            "practice/dealnodeal/role0/000", policy="openai/a", partner="self", base_url=provider().url, sample=2
        )
        for _ in range(2)
    ]
    with pytest.raises(SetupError, match="both are self-play"):
        panelbench.compare(*runs)


@pytest.mark.parametrize("changed_score", [0, 9])
def test_more_disagreement_never_narrows_the_interval(changed_score, monkeypatch):
    monkeypatch.setattr(number_game, "GAMES_PER_PANEL", 20)
    before_scores, interval_widths = [10] * 39 + [0], []
    baseline_run = play("before", before_scores)
    for count in range(0, 20, 2):
        after_scores = [
            changed_score if index % 2 == 0 and index < count else score for index, score in enumerate(before_scores)
        ]
        comparison = panelbench.compare(baseline_run, play(f"after-{count}", after_scores))
        low, high = get_population(comparison)["standings"][1]["difference"]["interval"]
        interval_widths.append(round(high - low, 9))
    assert interval_widths == sorted(interval_widths)
    assert interval_widths[0] > 1


class OverlappingSummariesPlugin(NumbersPlugin):
    """Three panels and two summaries, so that numbers/a is one sampling stratum and the other two are another."""

    @panelbench.hookimpl
    def panelbench_panels(self):
        return [self._build_panel(f"numbers/{name}", index * 4) for index, name in enumerate("abc")]

    @panelbench.hookimpl
    def panelbench_scorers(self):
        return [
            super().panelbench_scorers()[0],
            panelbench.Summary(id="numbers/mean", panels=("numbers/a", "numbers/b", "numbers/c")),
            panelbench.Summary(id="numbers/first", panels=("numbers/a",)),
        ]


def test_extra_panels_in_one_run_cause_no_score_difference():
    answers = [0] * 4 + [10] * 8
    full_run = play("whole", answers, plugin=OverlappingSummariesPlugin())
    partial_run = play("part", answers, plugin=OverlappingSummariesPlugin(), panels=["numbers/a", "numbers/b"])
    standings = get_population(panelbench.compare(full_run, partial_run))["standings"]
    assert [standing["estimate"] for standing in standings] == [5, 5]
    assert standings[1]["difference"]["estimate"] == 0


@pytest.mark.parametrize("function", [panelbench.compare, panelbench.view])
def test_list_of_runs_as_one_argument_is_refused(function):
    with pytest.raises(SetupError, match=r"not a list.*\*runs"):
        function([play("before", BASELINE_SCORES), play("after", IMPROVED_SCORES)])
