"""Faults that users of other harnesses have reported."""

import json
import subprocess
import sys
from threading import Event

import pytest
from attrs import evolve

import panelbench
from panelbench import RunStopped, SetupError
from tools.sampling import build_sample_catalog
from tools.scripted_provider import ScriptedResponse, build_completion, build_error_response

pytestmark = pytest.mark.usefixtures("short_backoff")

DEALNODEAL_PANEL = "practice/dealnodeal/role0/000"


def run_first_game(selector, server, out="run", **options):
    seat_options = {"policy": "openai/learner", "partner": "openai/partner", "base_url": server.url}
    return panelbench.run("sample", out=out, **{"catalog": build_sample_catalog(selector)} | seat_options | options)


def test_a_panel_with_failed_games_has_no_primary_score(serve, play):
    report = play(
        serve(lambda request: build_error_response(500) if request.text < "game 4" else "hello"), games=10
    ).report()
    (panel,) = report["panels"]
    assert [panel[name] for name in ("planned", "scored", "failed", "primary")] == [10, 6, 4, None]


def test_a_turn_cap_gibberish_and_an_outage_end_differently(serve):
    outcomes = []
    for name, response in {"cap": "GO: north", "gibberish": "zxqv", "outage": build_error_response(503)}.items():
        (replay,) = run_first_game(
            "practice/clembench/textmapworld", serve(lambda _, fixed_response=response: fixed_response), name
        ).replays()
        outcomes.append(replay.failure.kind if replay.failure else replay.events[-1])
    assert outcomes[0].data != outcomes[1].data
    assert outcomes[2] == "transport"


@pytest.mark.parametrize("selector", [DEALNODEAL_PANEL, "practice/barterbench", "practice/clembench/privateshared"])
def test_a_stored_replay_rescores_to_the_stored_metrics(selector):
    catalog = build_sample_catalog(selector)
    run = panelbench.run("sample", policy="reference", catalog=catalog)
    ((game,), (replay,)) = run.games(), run.replays()
    rescored_metrics = catalog.scorer(catalog.panels[replay.panel]).score(replay)
    assert json.loads(json.dumps(rescored_metrics)) == game["metrics"]


@pytest.mark.parametrize(
    "quota_response",
    [
        build_error_response(402, "Insufficient credits"),
        ScriptedResponse(
            [{"error": {"details": [{"quotaId": "GenerateRequestsPerDayPerProject"}, {"retryDelay": "2s"}]}}], 429
        ),
    ],
)
def test_an_exhausted_quota_stops_the_run_resumably(serve, play, quota_response):
    server = serve(lambda request: quota_response)
    with pytest.raises(RunStopped, match="no quota"):
        play(server, games=50)
    assert len(server.requests) <= 8
    server.script = lambda request: "hello"
    assert play(server, games=50).report()["complete"]


def test_a_per_minute_quota_is_retried(serve, play):
    """Gemini's message resembles OpenAI's for an exhausted quota."""
    rate_limit_response = build_error_response(
        429, "You exceeded your current quota", details=[{"quotaId": "GenerateRequestsPerMinute"}]
    )
    assert play(serve(lambda request: "hello" if request.index else rate_limit_response)).report()["complete"]


def test_totals_cover_the_whole_run(serve, play, list_replies):
    server = serve(
        lambda request: (
            build_error_response(402)
            if request.index == 5
            else ScriptedResponse(build_completion(), delay_seconds=0.01)
        )
    )
    with pytest.raises(RunStopped):
        play(server, games=2, turns=4, concurrency=1)
    run = play(server, games=2, turns=4)
    usage = run.report()["usage"]["learner"]
    assert (usage["calls"], usage["input_tokens"], usage["output_tokens"]) == (8, 80, 40)
    assert usage["seconds"] == pytest.approx(sum(reply.seconds for reply in list_replies(run)))
    assert usage["seconds"] >= 0.08


def test_a_killed_run_resumes_without_repeating_answered_requests(serve, cli):
    request_received = Event()

    def respond(request):
        if request.index == 13:
            request_received.set()
            return ScriptedResponse(None, 0, delay_seconds=60)
        return "<selection>"

    server = serve(respond)
    run_arguments = [
        "run",
        DEALNODEAL_PANEL,
        "--policy",
        "openai/a",
        "--partner",
        "self",
        "--base-url",
        server.url,
        "--concurrency",
        "1",
    ]
    with subprocess.Popen([sys.executable, "-m", "panelbench", *run_arguments], stderr=subprocess.DEVNULL) as process:
        request_received.wait(60)
        process.kill()
    cli(*run_arguments)
    assert len(server.requests) == 10 * 3 + 1


@pytest.mark.parametrize(
    ("arguments", "expected_outcome"),
    [
        ('{}""', "scored"),
        ("", "scored"),
        ('{"message": "I wi', "scored"),
        ({"message": "hi"}, "scored"),
        ("[]", "native_error"),
    ],
)
def test_malformed_tool_arguments_are_passed_to_the_game(
    serve, list_outcomes, list_replies, arguments, expected_outcome
):
    call = {"id": "1", "type": "function", "function": {"name": "pass_turn", "arguments": arguments}}
    server = serve(lambda request: build_completion(None, "tool_calls", tool_calls=[call]))
    run = run_first_game("practice/barterbench", server)
    assert list_outcomes(run) == [expected_outcome]
    assert len(server.requests) == len(list_replies(run))
    assert list_replies(run)[0].tool_calls[0].arguments == (
        arguments if isinstance(arguments, str) else '{"message": "hi"}'
    )


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content", "reasoning_details"])
def test_reasoning_that_uses_up_the_cap_is_one_truncated_reply_and_stays_private(serve, list_replies, field):
    server = serve(
        lambda request: "<selection>" if request.index >= 2 else build_completion(None, "length", **{field: "covet"})
    )
    run = run_first_game(DEALNODEAL_PANEL, server, profile="native")
    assert len(server.requests) == len(list_replies(run)) == 5
    assert [usage["truncated"] for usage in run.report()["usage"].values()] == [1, 1]
    assert "covet" not in json.dumps([request.body for request in server.requests])


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ({"policy": "openai/new"}, "policy is openai/model, not openai/new"),
        ({"partner": "openai/new"}, "partner is openai/other, not openai/new"),
        ({"seed": 1}, "seed is 0, not 1"),
        ({"overrides": {"temperature": 0}}, "temperature"),
        ({"settings": panelbench.Settings(temperature=0)}, "settings"),
    ],
)
def test_old_results_are_not_reused_under_new_settings(serve, play, change, expected_message):
    server = serve()
    play(server, partner="openai/other")
    with pytest.raises(SetupError, match=expected_message):
        play(server, **{"partner": "openai/other"} | change)


def test_a_filtered_reply_is_distinguished_from_an_empty_one(serve, play):
    responses = [
        build_error_response(400, code="content_filter"),
        {"choices": [{"finish_reason": "content_filter"}]},
        build_completion(None, refusal="I cannot help with that."),
        build_completion(""),
    ]
    run = play(serve(lambda request: responses[int(request.text.split()[1])]), games=4)
    refused_call, *answered_calls = (replay.calls[0] for replay in run.replays())
    assert (refused_call.reply, refused_call.failure.kind) == (None, "content_filter")
    assert [call.reply.finish_reason for call in answered_calls] == ["content_filter", "content_filter", "stop"]
    assert run.report()["usage"]["learner"]["filtered"] == 2


def test_one_seats_secrets_change_nothing_that_another_is_sent(serve):

    def replace_values(case):
        return evolve(case, data={**case.data, "values": [[7, 7, 7], case.data["values"][1]]})

    request_bodies_by_run = []
    for out, catalog in {
        "as is": build_sample_catalog(DEALNODEAL_PANEL),
        "changed": build_sample_catalog(DEALNODEAL_PANEL, change=replace_values),
    }.items():
        server = serve(lambda request: "<selection>" if request.index >= 3 else "half each")
        run_first_game(DEALNODEAL_PANEL, server, out, catalog=catalog)
        request_bodies_by_run.append(
            {
                name: [request.body for request in server.requests if request.body["model"] == name]
                for name in ("learner", "partner")
            }
        )
    assert request_bodies_by_run[0]["partner"] == request_bodies_by_run[1]["partner"]
    assert request_bodies_by_run[0]["learner"] != request_bodies_by_run[1]["learner"]
