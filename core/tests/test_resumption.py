"""Resuming a run after its plugin changed or its games failed, and rescoring it."""

from functools import partial
from pathlib import Path

import pytest
from attrs import evolve

import panelbench
from panelbench import GameFailed, NativeError, Reply, SetupError, Usage

PANELS = "practice/dealnodeal/role0/000", "practice/dealnodeal/role0/001"
run = partial(panelbench.run, *PANELS, out="run")


async def ask_twice(table, case, seed):
    for turn in range(2):
        await table.ask("player", [{"role": "user", "content": f"{case.id} {turn}"}])


def build_constant_policy(text):
    return lambda request: text


def test_a_policy_that_has_not_answered_is_replaced_and_its_partners_replies_are_kept():
    requests = []

    def partner(request):
        requests.append(request)
        return "<selection>"

    failed_run = run(policy=lambda request: 1 / 0, partner=partner)
    assert failed_run.report()["usage"]["partner"]["calls"]
    report = run(policy="reference", partner=partner).report()
    assert (report["complete"], report["usage"]["partner"]["calls"]) == (True, len(requests))


async def ask_other_prompt(table, case, seed):
    await table.ask("player", [{"role": "user", "content": "other words"}])


@pytest.mark.parametrize(
    ("plugin_changes", "expected_error"),
    [
        ({"score": lambda replay: {"points": 1}}, "scored 2, but now scores 1"),
        ({"score": lambda replay: {"points": 2, "bonus": 1}}, "different metrics"),
        ({"play": ask_other_prompt}, "differs from the recorded request"),
    ],
)
def test_a_plugin_that_changed_under_the_same_versions_is_refused(build_catalog, plugin_changes, expected_error):
    run_toy, upgraded_catalog = (
        partial(panelbench.run, "toy", policy=build_constant_policy("hi"), out="run"),
        build_catalog(**{"play": ask_twice} | plugin_changes),
    )
    run_toy(catalog=build_catalog(ask_twice), limit=1)
    with pytest.raises(SetupError, match=expected_error):
        run_toy(catalog=upgraded_catalog)
    report = run_toy(catalog=upgraded_catalog, accept_changes=True).report()
    assert report["complete"]
    assert "a plugin changed" in str(report["labels"])


def test_run_resumes_under_a_changed_plugin_if_its_stored_games_replay(build_catalog):
    async def play_refactored(table, case, seed):
        await ask_twice(table, case, seed)

    run_toy = partial(panelbench.run, "toy", policy=build_constant_policy("hi"), out="run")
    run_toy(catalog=build_catalog(ask_twice), limit=1)
    report = run_toy(catalog=build_catalog(play_refactored)).report()
    assert (report["complete"], report["labels"]) == (True, {})


def test_repeated_family_cannot_be_extended_under_another_scorer():
    upgraded_catalog = panelbench.Catalog.installed()
    scorer = upgraded_catalog.scorers["dealnodeal"]
    upgraded_catalog.scorers["dealnodeal"] = evolve(scorer, score=lambda replay: {**scorer.score(replay), "bonus": 1})
    run_family = partial(panelbench.run, "train/dealnodeal", policy="reference", out="run")
    run_family(games=2, repeats=2)
    with pytest.raises(SetupError, match="different metrics"):
        run_family(games=3, catalog=upgraded_catalog)


def test_summary_never_mixes_two_aggregate_versions(build_catalog):
    run_toy = partial(panelbench.run, "toy", policy=build_constant_policy("hi"), out="run")
    run_toy(catalog=build_catalog(ask_twice, aggregate=lambda games: {"points": 10}), limit=1)
    report = run_toy(catalog=build_catalog(ask_twice, aggregate=lambda games: {"points": 20})).report()
    assert [panel["primary"] for panel in report["panels"]] == [20, 20]


def test_timeout_may_change_on_resume_and_other_settings_may_not():
    run_constant_policy = partial(run, policy=build_constant_policy("<selection>"), partner="reference")
    run_constant_policy(limit=1)
    for change in ({"overrides": {"top_p": 0.5}}, {"profile": "reasoning"}, {"params": {"seed": 1}}):
        with pytest.raises(SetupError, match="its policy was played with the"):
            run_constant_policy(**change)
    assert run_constant_policy(overrides={"request_seconds": 999}, profile="native").report()["complete"]


def test_each_game_and_each_branch_has_a_random_stream_of_its_own(build_catalog):
    async def draw_number(table):
        return table.random.random()

    async def play(table, case, seed):
        table.log("rolls", values=[await draw_number(table), *await table.together([draw_number, draw_number])])

    def list_rolls(seed):
        result = panelbench.run(
            "toy", policy=build_constant_policy(""), catalog=build_catalog(play, games=4), seed=seed
        )
        return [value for replay in result.replays() for value in replay.logged("rolls")[0]["values"]]

    assert list_rolls(0) == list_rolls(0)
    assert len({*list_rolls(0), *list_rolls(1)}) == 2 * 8 * 3


def test_permanent_failure_is_retried_only_with_retry_failed_and_is_labelled(build_catalog):
    requests, rejected_prompts = [], ["a0 1"]

    def policy(request):
        requests.append(text := request.messages[0]["content"])
        if text in rejected_prompts:
            rejected_prompts.clear()
            raise GameFailed("rejected", "HTTP 400", Reply("", usage=Usage(input_tokens=7)))
        return "hi"

    run_toy = partial(panelbench.run, "toy/a", policy=policy, out="run", catalog=build_catalog(ask_twice))
    run_toy()
    assert not run_toy().report()["complete"]
    assert not run_toy(retry_failed="content_filter").report()["complete"]
    report = run_toy(retry_failed="rejected").report()
    assert (report["complete"], requests) == (True, ["a0 0", "a0 1", "a0 1"])
    assert "1 " in str(report["labels"])
    assert report["usage"]["learner"]["input_tokens"] == 7
    assert panelbench.verify("run", catalog=build_catalog(ask_twice)).passed


def test_a_repeat_whose_only_game_is_retried_is_not_dropped(build_catalog):
    rejected_game_ids = ["toy/a:a0:1"]

    def policy(request):
        if request.game in rejected_game_ids:
            rejected_game_ids.clear()
            raise GameFailed("content_filter", "no")
        return "hi"

    run_toy = partial(panelbench.run, "toy/a", policy=policy, out="run", catalog=build_catalog(ask_twice))
    run_toy(repeats=2)
    retried_run = run_toy(retry_failed="content_filter")
    assert (len(retried_run.games()), list(retried_run.report()["labels"])) == (2, ["retried failures"])


def test_a_game_that_failed_without_a_failed_call_is_retried_from_its_start(build_catalog):
    moves = ["crash", "fine"]

    async def play(table, case, seed):
        if (await table.ask("player", [{"role": "user", "content": "go"}])).content == "crash":
            raise NativeError("the rules crash")

    def policy(request):
        return moves.pop(0)

    run_toy = partial(panelbench.run, "toy/a", policy=policy, out="run", catalog=build_catalog(play))
    assert not run_toy().report()["complete"]
    assert run_toy(retry_failed=["native_error"]).report()["complete"]


def test_rescore_writes_a_new_run_that_can_be_resumed(build_catalog):
    requests = []

    def policy(request):
        requests.append(request)
        return "hi"

    upgraded_catalog = build_catalog(ask_twice, score=lambda replay: {"points": 1})
    upgraded_catalog.scorers["toy"] = evolve(upgraded_catalog.scorers["toy"], version="2")
    panelbench.run("toy", policy=policy, out="old", catalog=build_catalog(ask_twice), limit=1)
    original_database_bytes = Path("old/run.sqlite").read_bytes()

    report = panelbench.rescore("old", "new", catalog=upgraded_catalog).report()

    assert ([panel["primary"] for panel in report["panels"]], list(report["labels"])) == ([1, None], ["rescored"])
    assert (len(requests), Path("old/run.sqlite").read_bytes()) == (2, original_database_bytes)
    report = panelbench.run("toy", policy=policy, out="new", catalog=upgraded_catalog).report()
    assert (report["summaries"][0]["value"], len(requests)) == (1, 4)
    assert panelbench.verify("new", catalog=upgraded_catalog).passed
    with pytest.raises(SetupError, match="already contains a run"):
        panelbench.rescore("old", "new", catalog=upgraded_catalog)


def test_rescore_refuses_changed_requests(build_catalog):
    panelbench.run("toy", policy=build_constant_policy("hi"), out="old", catalog=build_catalog(ask_twice))
    with pytest.raises(SetupError, match="must be played again"):
        panelbench.rescore("old", "new", catalog=build_catalog(ask_other_prompt))
    with pytest.raises(SetupError, match=r"more than its scoring \(settings.max_tokens\)"):
        panelbench.rescore("old", "new", catalog=build_catalog(ask_twice, max_tokens=5))
    assert not Path("new/run.sqlite").exists()


def test_rescore_command_prints_a_report(cli):
    run(policy="reference")
    assert "20 of 20 games scored" in cli("rescore", "run", "--out", "again").stdout
    assert [game["primary"] for game in panelbench.load("again").games()] == [
        game["primary"] for game in panelbench.load("run").games()
    ]
