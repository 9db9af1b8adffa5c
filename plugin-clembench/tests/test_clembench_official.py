"""The official panels, on the real data."""

import asyncio
import json
from collections import Counter

import pytest

import panelbench
from panelbench import GameFailed, Reply
from panelbench_clembench.clemscore import results_table
from panelbench_conformance.traces import play_traced, read_traces

FORWARD, REVERSED = "clembench/clemscore/forward", "clembench/clemscore/reversed"


def get_summaries(run):
    return {summary["id"]: summary for summary in run.report()["summaries"]}


def test_the_panels_and_summaries_are_declared_without_data(catalog):
    game_names = [name.split("/")[1] for name in catalog.panels if name.startswith("clembench/")]
    assert Counter(game_names) == {"taboo": 120, "referencegame": 180, "privateshared": 50, "textmapworld": 50}
    episode_counts = {
        name: summary.games for name, summary in catalog.summaries.items() if summary.native and "clembench" in name
    }
    assert episode_counts == {FORWARD: 250, REVERSED: 150, "clembench-v3/clemscore": 813}


@pytest.mark.parametrize("name", ["clean", "rough", "edge"])
def test_the_traces_are_reproduced(catalog, traces, name):
    report = panelbench.conformance(traces=traces / f"clembench-{name}.jsonl.gz", catalog=catalog)
    assert (report.failures, len(report.results)) == ([], 400)


@pytest.mark.parametrize(("name", "scored_count"), [("rough", 356), ("edge", 344)])
def test_every_scored_episode_of_the_traces_is_explained(
    catalog, check_explanations, load_first_case, traces, name, scored_count
):
    lines = read_traces(traces / f"clembench-{name}.jsonl.gz")
    scored_episodes = [
        (line["panel"], episode) for line in lines for episode in line["games"] if episode["outcome"] == "scored"
    ]
    assert len(scored_episodes) == scored_count

    async def check_episodes():
        for panel_id, episode in scored_episodes:
            panel = catalog.panels[panel_id]
            check_explanations(await play_traced(panel, catalog.scorer(panel), load_first_case(panel_id), 0, episode))

    asyncio.run(check_episodes())


def test_a_run_over_http_makes_every_request_and_gives_clemcores_results_table(catalog, cli, provider, traces):
    server = provider("--traces", traces / "clembench-clean.jsonl.gz")
    seats = ("--policy", "openai/learner", "--partner", "openai/partner", "--base-url", server.url)
    cli("run", "clembench", *seats, "--out", "run")

    stats, run = server.fetch_stats(), panelbench.load("run")
    assert stats["recorded_asked"] == stats["recorded"]
    assert stats["message_keys"] == ["content", "role"]
    assert stats["settings"] == [{"temperature": 0, "top_p": 1, "max_tokens": 300}]
    episodes = run.games()
    assert len({episode["component"] for episode in episodes}) == 190
    expected_tables = json.loads((traces / "clembench-clean.clemscore.json").read_text())
    assert expected_tables.keys() == {"forward", "reversed"}
    for order, table in expected_tables.items():
        summary = catalog.summaries[f"clembench/clemscore/{order}"]
        assert get_summaries(run)[summary.id]["value"] == table["-, clemscore"]
        assert (
            results_table(
                (episode["panel"], episode["metrics"]) for episode in episodes if episode["panel"] in summary.panels
            )
            == table
        )


def test_a_failed_panel_makes_its_clemscore_null_and_is_reported(catalog, cli, mirror):
    failing_panel_id = "clembench/taboo/guesser/low_en-7"

    class PolicyFailingOnOnePanel(panelbench.Policy):
        name = "fails-on-one-panel"

        def seat(self, panel, case):
            async def answer_request(request):
                if panel.id == failing_panel_id:
                    raise GameFailed("timeout", "no reply within 10 s")
                return Reply(panel.game.reference(request))

            return answer_request

    run = panelbench.run("clembench", policy=PolicyFailingOnOnePanel(), partner="self", out="run", catalog=catalog)
    assert get_summaries(run)[FORWARD]["value"] > 95
    assert (get_summaries(run)[REVERSED]["complete"], get_summaries(run)[REVERSED]["value"]) == (False, None)
    assert failing_panel_id in cli("report", "run", status=1).stdout


def test_an_omitted_panel_makes_its_clemscore_null_and_is_reported(catalog, cli, mirror):
    omitted_panel_id, *other_panel_ids = catalog.summaries[REVERSED].panels
    run = panelbench.run(*other_panel_ids, policy="reference", out="run", catalog=catalog)
    assert (get_summaries(run)[REVERSED]["complete"], get_summaries(run)[REVERSED]["value"]) == (False, None)
    assert omitted_panel_id in cli("report", "run").stdout


def test_the_replay_keeps_upstreams_labelled_messages(catalog, load_first_case, traces):
    line = next(
        entry for entry in read_traces(traces / "clembench-clean.jsonl.gz") if "privateshared" in entry["panel"]
    )
    panel, [episode] = catalog.panels[line["panel"]], line["games"]
    replay = asyncio.run(play_traced(panel, catalog.scorer(panel), load_first_case(panel.id), 0, episode)).replay
    [messages_event] = replay.logged("native_provider_messages")
    labelled_requests = [[*messages_event["opening"], *call.messages[2:]] for call in replay.used_calls]
    assert labelled_requests == [call["request"]["messages"] for call in episode["calls"]]


def test_the_longest_episode_has_31_sequential_steps_for_255_calls(load_first_case, mirror, play):
    name = "clembench/privateshared/answerer/things-places-0"
    result = play(name, lambda request: "ASIDE: no" if request.messages[-1]["content"][:3] == "ME:" else "ANSWER: a")
    steps = {call.position.partition(".")[0] for call in result.replay.calls}
    assert (len(result.replay.calls), len(steps), load_first_case(name).waits) == (255, 31, 31)
