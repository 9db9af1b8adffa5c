import json
from pathlib import Path

import pytest
from attrs import evolve

import panelbench
from panelbench import SetupError, Summary, hookimpl
from plugins.tests import number_game
from plugins.tests.number_game import NumbersPlugin, make_transport_failure, play
from tools.scripted_provider import build_completion, start_scripted_provider

GOOD_SCORES = [5, 6, 9, 9, 6, 7, 10, 10]
WORSE_SCORES = [3, 4, 7, 7, 4, 4, 8, 8]


def run_gate(*runs, **options):
    return panelbench.compare(*runs, fail_if_lower=True, **options)["gate"]


def test_a_clearly_lower_run_fails_unless_the_margin_allows_it(cli):
    play("good", GOOD_SCORES), play("worse", WORSE_SCORES)
    cli("compare", "good", "worse")
    assert (
        "numbers/mean is clearly lower: by 2.12" in cli("compare", "good", "worse", "--fail-if-lower", status=1).stdout
    )
    assert "gate passed" in cli("compare", "good", "worse", "--fail-if-lower", "--margin", 2).stdout
    csv_process = cli("compare", "good", "worse", "--fail-if-lower", "--margin", 1, "--format", "csv", status=1)
    assert "gate failed" in csv_process.stderr
    assert len(csv_process.stdout.splitlines()) == 3


def test_last_run_is_compared_with_the_first():
    good_run, worse_run = play("good", GOOD_SCORES), play("worse", WORSE_SCORES)
    assert run_gate(good_run, good_run)["passed"]
    assert run_gate(worse_run, good_run)["passed"]
    assert run_gate(worse_run, good_run, worse_run)["passed"]
    assert not run_gate(good_run, good_run, worse_run)["passed"]


def test_incomplete_run_never_passes_even_if_the_shared_panels_are_complete():
    partial_run, incomplete_run = (
        play("part", GOOD_SCORES, panels=["numbers/a"]),
        play("cut", [*GOOD_SCORES[:7], make_transport_failure()]),
    )
    for runs in ((partial_run, incomplete_run), (incomplete_run, partial_run)):
        assert panelbench.compare(*runs, catalog=NumbersPlugin().catalog)["complete"]
        assert (run_gate(*runs)["passed"], run_gate(*runs)["incomplete"]) == (False, ["cut"])


def test_a_run_without_a_clemscore_fails_and_the_level_is_adjusted_for_multiple_tests():
    runs = [
        panelbench.run("practice/clembench", policy=name, partner="reference") for name in ("reference", lambda _: "?")
    ]
    gate = run_gate(*runs)
    assert not gate["passed"]
    assert [row["lower"] for row in gate["groups"] if "clemscore" in row["id"]] == [True] * 2
    assert gate["level"] == pytest.approx(1 - 2 * 0.05 / 8)
    assert "no score: every game was aborted" in runs[1].describe()


@pytest.mark.usefixtures("mirror")
def test_spice_wars_is_tested_on_its_matches(cli):
    for policy, out in (("reference", "good"), ("control/invalid", "bad")):
        panelbench.run("barterbench/spice-wars", policy=policy, out=out)
    text = cli("compare", "good", "bad", "--fail-if-lower", status=1).stdout
    assert "barterbench/spice-wars is clearly lower" in text
    assert "the verdict is for these scenarios only" in text
    assert run_gate("good", "good")["passed"]


def test_components_too_few_to_show_any_drop_are_tested_by_game():
    good_run, bad_run = (play(name, [score] * 8, sample=6) for name, score in (("good", 10), ("bad", 0)))
    mean_row, _ = run_gate(good_run, bad_run)["groups"]
    assert (mean_row["difference"], mean_row["lower"], mean_row["by_game"]) == (-10, True, True)


@pytest.mark.parametrize(("score", "dropped_score"), [(9, 0), (10, 1), (5, 0)])
def test_a_large_drop_that_few_components_cannot_show_is_tested_by_game(score, dropped_score):
    gate = run_gate(play("good", [score] * 8), play("bad", [dropped_score] * 8))
    assert [(row["lower"], row["by_game"]) for row in gate["groups"]] == [(True, True)] * 2


def test_a_large_drop_that_is_not_significant_is_too_little_evidence():
    good_run, bad_run, similar_run = play("good", [3] * 8), play("bad", [0] * 8), play("similar", [2] * 8)
    with pytest.raises(SetupError, match=r"could not test numbers/mean \(too few games\) and numbers/median"):
        run_gate(good_run, bad_run)
    assert run_gate(good_run, bad_run, margin=3)["passed"]
    assert run_gate(good_run, similar_run)["passed"]
    assert run_gate(bad_run, bad_run)["passed"]


class LowerIsBetterPlugin(NumbersPlugin):
    @hookimpl
    def panelbench_scorers(self):
        items = super().panelbench_scorers()
        return [evolve(item, lower_is_better=True) if isinstance(item, Summary) else item for item in items]


def test_a_rise_fails_where_lower_is_better(cli):
    low_run, high_run = (
        play(name, scores, plugin=LowerIsBetterPlugin())
        for name, scores in (("low", WORSE_SCORES), ("high", GOOD_SCORES))
    )
    text = cli("compare", "low", "high", "--fail-if-lower", status=1).stdout
    assert "numbers/mean is clearly higher: by 2.12" in text
    assert run_gate(high_run, low_run)["passed"]
    assert run_gate(low_run, high_run, margin=2)["passed"]
    mean_row, _ = run_gate(*(play(str(score), [score] * 8, plugin=LowerIsBetterPlugin()) for score in (1, 10)))[
        "groups"
    ]
    assert (mean_row["difference"], mean_row["lower"], mean_row["by_game"], mean_row["negated"]) == (
        -9,
        True,
        True,
        True,
    )


def test_an_untested_score_keeps_the_gate_from_passing(cli):
    plugin = NumbersPlugin(aggregate=lambda games: {"points": max(game.primary for game in games)}, one_component=True)
    (
        play("before", GOOD_SCORES, plugin=plugin),
        play("after", GOOD_SCORES[::-1], plugin=plugin),
        play("worse", WORSE_SCORES, plugin=plugin),
    )
    error_message = cli("compare", "before", "after", "--fail-if-lower", status=2).stderr
    assert "too little evidence to pass: it could not test numbers/median (one component)" in error_message
    cli("compare", "before", "worse", "--fail-if-lower", status=1)


def test_a_summary_that_needs_a_missing_plugin_keeps_the_gate_from_passing():
    runs = play("whole", GOOD_SCORES), play("sample", GOOD_SCORES, sample=6)
    with pytest.raises(SetupError, match=r"numbers/median \(needs plugin\). Install the plugin"):
        run_gate(*runs)
    assert run_gate(*runs, catalog=NumbersPlugin().catalog)["passed"]


def test_a_panel_of_one_game_is_tested_only_in_its_summary(monkeypatch):
    monkeypatch.setattr(number_game, "GAMES_PER_PANEL", 1)
    run = play("run", [5], panels=["numbers/a"])
    with pytest.raises(SetupError, match=r"could not test numbers/mean \(too few games\) and numbers/median"):
        run_gate(run, run)


@pytest.mark.parametrize(("served_model", "is_shared"), [("step-1000", True), ("step-2000", False)])
def test_one_model_that_answers_for_two_checkpoints_fails_the_gate(cli, served_model, is_shared):
    for name, model in (("step-1000", "step-1000"), ("step-2000", served_model)):
        with start_scripted_provider(lambda request, model=model: build_completion("5") | {"model": model}) as server:
            play(name, None, policy=f"openai/{name}", base_url=server.url)
    warning = "one model answered both openai/step-1000 and openai/step-2000"
    assert (warning in cli("compare", "step-1000", "step-2000").stdout) == is_shared
    assert run_gate("step-1000", "step-2000")["passed"] != is_shared
    assert run_gate("step-1000", "step-1000")["passed"]


def test_required_game_count_agrees_with_the_detectable_difference(cli):
    runs = play("good", GOOD_SCORES), play("other", [6, 8, 5, 7, 9, 8, 9, 7])

    def get_difference(target_difference):
        return panelbench.compare(*runs, detect=target_difference)["populations"][0]["standings"][1]["difference"]

    detectable = get_difference(1)["detectable"]
    assert get_difference(detectable)["games_needed"] == 8
    assert get_difference(detectable / 20)["games_needed"] == pytest.approx(
        4 * get_difference(detectable / 10)["games_needed"], 0.02
    )
    assert f"{get_difference(0.5)['games_needed']:,}" in cli("compare", "good", "other", "--detect", 0.5).stdout.split()


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"margin": 1}, "add --fail-if-lower"),
        ({"fail_if_lower": True, "margin": -1}, "0 or more"),
        ({"fail_if_lower": True, "margin": float("nan")}, "0 or more"),
        ({"detect": 0}, "above 0"),
        ({"format": "html"}, "text, md, latex, csv"),
        ({"plot": "figure.gif"}, ".svg or .png"),
    ],
)
def test_invalid_options_are_reported_and_a_study_checks_them_before_playing(options, expected_message):
    with pytest.raises(SetupError, match=expected_message):
        panelbench.compare("one", "other", **options)
    with pytest.raises(SetupError, match=expected_message):
        panelbench.run("practice/dealnodeal", policies=["reference", "control/invalid-text"], out="runs", **options)
    assert not Path("runs").exists()


def test_a_study_file_can_configure_the_gate(cli):
    options = {"selectors": ["practice/dealnodeal/role0/000"], "partner": "reference", "fail_if_lower": True}
    options["policies"] = ["reference", "control/invalid-text"]
    Path("study.toml").write_text("\n".join(f"{name} = {json.dumps(value)}" for name, value in options.items()))
    assert "gate failed" in cli("run", "study.toml", status=1).stdout
    with pytest.raises(panelbench.RunStopped, match="gate failed"):
        panelbench.run("study.toml")


def test_intermediate_run_does_not_reduce_the_games_of_the_gate():
    dropped_scores = [*GOOD_SCORES[:4], 6, 6, 6, 6]
    runs = play("good", GOOD_SCORES), play("part", GOOD_SCORES, panels=["numbers/a"]), play("dropped", dropped_scores)
    assert run_gate(*runs) == run_gate(runs[0], runs[2])
    assert run_gate(*runs)["groups"][0]["difference"] == -9 / 8


def test_panels_that_only_one_run_has_block_the_gate_unless_excluded(cli):
    panel_ids = ["practice/clembench/taboo/describer", "practice/clembench/taboo/guesser"]
    runs = [
        panelbench.run(*panels, policy="reference", out=f"run{len(panels)}") for panels in (panel_ids, panel_ids[:1])
    ]
    for ordered_runs in (runs, runs[::-1]):
        with pytest.raises(SetupError, match=f"could not test {panel_ids[1]}, which only one run has"):
            run_gate(*ordered_runs)
    assert run_gate(*runs, shared_panels_only=True)["left_out"] == panel_ids[1:]
    options = "--fail-if-lower", "--shared-panels-only", "--format", "csv"
    error_output = cli("compare", *(run.folder for run in runs), *options).stderr
    assert f"not tested, as only one run has them: {panel_ids[1]}" in error_output


def test_two_runs_without_a_score_are_too_little_evidence_and_a_gain_from_none_passes():
    aborted_run, good_run = (
        panelbench.run("practice/clembench", policy=name, partner="reference") for name in (lambda _: "?", "reference")
    )
    with pytest.raises(SetupError, match="too little evidence"):
        run_gate(aborted_run, aborted_run)
    assert run_gate(aborted_run, good_run)["passed"]
