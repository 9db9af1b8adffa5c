"""The plugin's drivers and upstream's game masters give the same requests and scores."""

import os
from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import panelbench
from panelbench import Score
from tools.both_drivers import open_both_drivers

GENERATED_GAMES = int(os.environ.get("PANELBENCH_GENERATED_GAMES", "200"))


@pytest.fixture(scope="module")
def drivers(upstream):
    with open_both_drivers("clembench", upstream / "clembench") as drivers:
        yield drivers


def test_drivers_agree_under_the_controls(drivers):
    assert Counter(game.primary for game in drivers.assert_same_under_controls()) == {0: 400, 1: 400}


@pytest.mark.parametrize("name", ["clean", "rough", "edge"])
def test_drivers_agree_on_the_traces(drivers, traces, name):
    assert len(drivers.assert_same_on_traces(traces / f"clembench-{name}.jsonl.gz")) == 400


@pytest.mark.parametrize("game", ["taboo", "referencegame", "privateshared", "textmapworld"])
@settings(max_examples=GENERATED_GAMES // 4)
@given(seed=st.integers(0, 2**64), noise=st.lists(st.text(max_size=12), max_size=8))
def test_drivers_agree_on_generated_replies(drivers, create_fuzzer, game, seed, noise):
    random = Random(repr((seed, noise)))
    panel = random.choice([panel for panel in drivers.cases if panel.id.startswith(f"clembench/{game}/")])
    [case] = drivers.cases[panel]
    drivers.assert_same_game(panel, case, 0, create_fuzzer(panel, case, random, noise))


@given(st.randoms(use_true_random=True))
def test_drivers_agree_on_clemscore(drivers, random):
    summary = random.choice(["clembench/clemscore/forward", "clembench/clemscore/reversed"])
    abort_rate, games = random.choice([0.1, 0.5, 0.99, 1]), []
    for panel in drivers.catalog.summaries[summary].panels:
        score = None if random.random() < abort_rate else random.choice([0, 50, 100 / 3, 100, random.uniform(0, 100)])
        games.append(Score(panel, 0, panel, 0, {"played": int(score is not None), "main_score": score}, tuple))
    assert drivers.catalog.summaries[summary].compute(games) == drivers.upstream_catalog.summaries[summary].compute(
        games
    )


def test_a_follower_that_always_writes_two_lines_ends_upstreams_game(drivers):
    def reply_with_two_lines(request):
        return "Expression: a cross" if request.seat == "giver" else "Answer: first\nI hope"

    panel = "clembench/referencegame/giver/letter_grids-0"
    [replay] = panelbench.run(
        panel, policy=reply_with_two_lines, partner=reply_with_two_lines, catalog=drivers.upstream_catalog
    ).replays()
    assert (replay.failure.kind, len(replay.calls)) == ("native_error", 2)
    assert replay.failure.message.startswith("IndexError")


def test_a_failed_call_is_not_retried_by_clemcore_and_gives_no_score(drivers):
    requests = []

    def fail_call(request):
        requests.append(request)
        raise panelbench.GameFailed("transport", "no route")

    [game] = panelbench.run(
        "clembench/textmapworld/guesser/small-0", policy=fail_call, catalog=drivers.upstream_catalog
    ).games()
    assert (game["failure"]["kind"], game["primary"], len(requests)) == ("transport", None, 1)


def test_upstreams_replay_has_the_same_labelled_messages_and_explanation(drivers):
    panel = "clembench/privateshared/answerer/restaurant-0"
    actual, expected = (
        next(panelbench.run(panel, policy="reference", out=out, catalog=catalog).replays())
        for out, catalog in (("actual", drivers.catalog), ("expected", drivers.upstream_catalog))
    )
    assert expected.logged("native_provider_messages") == actual.logged("native_provider_messages") != []
    view, reasons = (
        drivers.catalog.views["clembench-privateshared"],
        drivers.catalog.scorers["clembench-privateshared"].reasons,
    )
    assert (view.draw(expected), reasons.outcome(expected)) == (view.draw(actual), reasons.outcome(actual))
