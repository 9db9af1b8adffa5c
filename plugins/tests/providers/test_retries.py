"""A transient error fails no game, a permanent error fails only its game, and an outage stops the run."""

import sqlite3
import time
from contextlib import closing, suppress
from email.utils import formatdate
from threading import Barrier
from zlib import crc32

import pytest

import panelbench
from panelbench import RunStopped, SetupError
from panelbench.providers.diagnostics import servers
from panelbench.providers.http.transport import MAX_RESPONSE_BYTES
from panelbench_core import circuit_breaker
from tools.scripted_provider import ScriptedResponse, build_completion, build_error_response, start_scripted_provider

pytestmark = pytest.mark.usefixtures("short_backoff")

TRANSIENT_FAULTS = {
    **{str(status): build_error_response(status) for status in (408, 409, 429, 500, 503, 529)},
    "dropped": ScriptedResponse(None, 0),
    "cut short": ScriptedResponse(b'{"choices": [', headers={"Content-Length": "500"}),
    "html": ScriptedResponse(b"<html>Bad Gateway</html>", 502),
    "padding": ScriptedResponse(b" \n \n"),
    "null": ScriptedResponse(None),
    "nested": ScriptedResponse(b"[" * 100_000),
    "no choices": ScriptedResponse({"id": "warming up"}),
    "empty choices": ScriptedResponse({"choices": []}),
    "no message": ScriptedResponse({"choices": [{"finish_reason": "stop"}]}),
    "content of another type": ScriptedResponse(build_completion(7)),
    "error in a 200": build_error_response(200, code=502),
    "error beside a reply": ScriptedResponse(build_completion("half") | {"error": {"code": 502}}),
    "broken off": ScriptedResponse(build_completion("a per-day rate of", "error")),
    "overloaded": ScriptedResponse(build_completion("a per", "insufficient_system_resource")),
    "network error": ScriptedResponse(build_completion("", "network_error")),
    "nothing, for no known reason": ScriptedResponse(build_completion("", "unheard_of")),
    "an empty message that never ended": ScriptedResponse({"choices": [{"message": {}, "finish_reason": None}]}),
    "told to retry": build_error_response(400, headers={"x-should-retry": "true"}),
    "credit in flight": build_error_response(402, headers={"Retry-After": "0"}),
    "too large": ScriptedResponse(build_completion("x" * MAX_RESPONSE_BYTES)),
}


def parse_game_index(request):
    """Return the game index in the prompt, or None for a health check request."""
    return int(request.text.split()[1]) if request.text.startswith("game") else None


def count_game_requests(server):
    return sum(parse_game_index(request) is not None for request in server.requests)


@pytest.mark.parametrize("fault", TRANSIENT_FAULTS)
def test_a_transient_fault_is_retried_and_never_becomes_a_move(serve, play, list_replies, fault):
    server = serve(lambda request: TRANSIENT_FAULTS[fault] if request.index < 2 else "hello")
    assert [reply.content for reply in list_replies(play(server))] == ["hello"]
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("response", "expected_attempt_count", "expected_kind"),
    [
        (build_error_response(503), 9, "transport"),
        (build_error_response(400), 1, "rejected"),
        (build_error_response(200, code=400), 1, "rejected"),
        (build_error_response(503, headers={"x-should-retry": "false"}), 1, "transport"),
        (build_error_response(400, code="context_length_exceeded"), 1, "context_overflow"),
        (
            build_error_response(200, "This endpoint's maximum context length is 8192 tokens", code=400),
            1,
            "context_overflow",
        ),
        (
            build_error_response(400, "'max_tokens' is too large. This model's maximum context length is 9"),
            1,
            "context_overflow",
        ),
        (build_error_response(400, "prompt is too long: 9 tokens > 8 maximum"), 1, "context_overflow"),
        (
            ScriptedResponse([{"error": {"message": "exceeds the maximum number of tokens allowed"}}], 400),
            1,
            "context_overflow",
        ),
        (ScriptedResponse(build_completion("", "model_context_window_exceeded")), 1, "context_overflow"),
        (build_error_response(400, "litellm.ContextWindowExceededError"), 1, "context_overflow"),
        (build_error_response(500, type="exceed_context_size_error"), 1, "context_overflow"),
        (build_error_response(400, code="content_filter"), 1, "content_filter"),
        (build_error_response(403, "Your input was flagged"), 1, "content_filter"),
    ],
)
def test_a_permanent_fault_fails_its_own_game(
    serve, play, list_outcomes, response, expected_attempt_count, expected_kind
):
    server = serve(lambda request: response if "game 0" in request.text else "hello")
    assert list_outcomes(play(server, games=2)) == [expected_kind, "scored"]
    assert count_game_requests(server) == expected_attempt_count + 1


def test_each_retry_is_counted_by_its_cause(serve, play):
    faults = [
        build_error_response(429, code="insufficient_quota"),
        build_error_response(503),
        ScriptedResponse(None, 0),
        build_error_response(500),
    ]
    server = serve(lambda request: faults[request.index] if request.index < len(faults) else "hello")
    assert play(server).report()["retries"] == {"rate_limit": 1, "server_error": 2, "connection": 1}


def test_a_request_that_times_out_is_attempted_nine_times(serve, play):
    run = play(
        serve(lambda request: ScriptedResponse(build_completion(), delay_seconds=60)),
        overrides={"request_seconds": 0.02},
    )
    assert run.games()[0]["failure"] == {"kind": "timeout", "message": "no reply within 0.02 s, after 9 attempts"}


def test_rate_limited_requests_do_not_count_toward_the_attempt_limit(serve, play, list_outcomes):
    server = serve(
        lambda request: build_error_response(429, headers={"retry-after-ms": "1"}) if request.index < 30 else "hello"
    )
    assert list_outcomes(play(server)) == ["scored"]


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("headers", [{"retry-after-ms": "200", "Retry-After": "900"}, {"Retry-After": "0.2"}])
def test_retry_after_is_honoured_and_excluded_from_the_reply_time(serve, play, list_replies, status, headers):
    request_times = []
    server = serve(
        lambda request: (
            request_times.append(time.monotonic())
            or ("hi" if request.index else build_error_response(status, "", headers))
        )
    )
    (reply,) = list_replies(play(server))
    assert request_times[1] - request_times[0] >= 0.2
    assert reply.seconds < time.monotonic() - request_times[0] - 0.19


def test_a_rate_limit_pauses_the_other_games_too(serve, play):
    request_times = []
    rate_limit_response = build_error_response(429, headers={"Retry-After": "0.2"})
    play(
        serve(
            lambda request: request_times.append(time.monotonic()) or ("hi" if request.index else rate_limit_response)
        ),
        games=4,
        concurrency=1,
    )
    assert request_times[1] - request_times[0] >= 0.2


@pytest.mark.parametrize(
    ("response", "expected_exception", "expected_message"),
    [
        (build_error_response(401, "Incorrect API key"), SetupError, "set OPENAI_API_KEY"),
        (ScriptedResponse([{"error": {"message": "API key not valid."}}], 400), SetupError, "API key not valid"),
        (build_error_response(404, "The model does not exist"), SetupError, "model's name"),
        (build_error_response(400, "model is not a valid model ID"), SetupError, "model's name"),
        (
            build_error_response(404, "No endpoints available matching your guardrail restrictions"),
            SetupError,
            "guardrail",
        ),
        (build_error_response(403, "This API key is disabled"), SetupError, "set OPENAI_API_KEY"),
        (build_error_response(403, "Forbidden"), SetupError, "rejects every request .HTTP 403"),
        (build_error_response(401, "The key lacks the moderation scope"), SetupError, "set OPENAI_API_KEY"),
        (build_error_response(402, "Insufficient credits"), RunStopped, "no quota"),
        (build_error_response(422, type="budget_exceeded", code="422"), RunStopped, "no quota"),
        (build_error_response(429, details={"error_code": "enforced_spend_limit_reached"}), RunStopped, "no quota"),
        (build_error_response(429, headers={"Retry-After": "3600"}), RunStopped, "a wait of 3,600 s"),
        (build_error_response(429, headers={"Retry-After": formatdate(2**32, usegmt=True)}), RunStopped, "a wait of"),
        (build_error_response(503, "down"), RunStopped, "HTTP 503: down"),
        (build_error_response(400, "unheard of"), RunStopped, "rejects every request .HTTP 400: unheard of"),
        (ScriptedResponse(None, 0), RunStopped, "not answering"),
    ],
)
def test_a_general_fault_stops_the_run_and_it_resumes(
    serve, play, list_outcomes, response, expected_exception, expected_message
):
    server = serve(lambda request: response if request.index >= 3 else "hello")
    with pytest.raises(expected_exception, match=expected_message) as error_info:
        play(server, games=100, concurrency=4)
    assert set(list_outcomes(panelbench.load("run"))) == {"scored", "pending"}
    assert panelbench.load("run").report()["stop"] == str(error_info.value)
    server.script = lambda request: "hello"
    assert list_outcomes(play(server, games=100)) == ["scored"] * 100


def test_many_refused_games_among_slower_answers_do_not_stop_the_run(serve, play, list_outcomes):
    server = serve(
        lambda request: (
            build_error_response(400)
            if parse_game_index(request) in range(20)
            else ScriptedResponse(build_completion(), delay_seconds=0.1)
        )
    )
    assert list_outcomes(play(server, games=30, concurrency=30)) == ["rejected"] * 20 + ["scored"] * 10


@pytest.mark.parametrize("games", [1, 20, 2000])
def test_a_server_that_rejects_every_request_fails_no_game(serve, play, list_outcomes, games):
    server = serve(lambda request: build_error_response(400))
    with pytest.raises(RunStopped, match="rejects every request"):
        play(server, games=games)
    assert set(list_outcomes(panelbench.load("run"))) == {"pending"}
    assert count_game_requests(server) < 100


@pytest.mark.parametrize("concurrency", [1, 64])
@pytest.mark.parametrize(
    "is_rejected",
    [lambda game: game < 60, lambda game: game >= 540, lambda game: crc32(b"%d" % game) % 10 == 0],
    ids=["the first", "the last", "scattered"],
)
def test_a_server_that_rejects_a_tenth_of_the_prompts_never_stops_the_run(
    serve, play, list_outcomes, is_rejected, concurrency
):
    games = set(filter(is_rejected, range(600)))
    server = serve(lambda request: build_error_response(400) if parse_game_index(request) in games else "hello")
    for _ in range(2):
        run = play(server, games=600, concurrency=concurrency)
        assert list_outcomes(run) == ["rejected" if is_rejected(game) else "scored" for game in range(600)]
    assert count_game_requests(server) == 600


@pytest.mark.parametrize("concurrency", [1, 64])
@pytest.mark.parametrize("blocked_games", [{0}, {59}, set(range(0, 60, 3))], ids=["the first", "the last", "a third"])
def test_a_firewall_that_forbids_some_prompts_blocks_no_other_game(
    serve, play, list_outcomes, blocked_games, concurrency
):
    firewall_response = ScriptedResponse(b"<html>Sorry, you have been blocked</html>", 403)
    server = serve(lambda request: firewall_response if parse_game_index(request) in blocked_games else "hello")
    with pytest.raises(SetupError, match=r"refuses some requests \(HTTP 403"):
        play(server, games=60, concurrency=concurrency)
    assert list_outcomes(panelbench.load("run")) == [
        "pending" if game in blocked_games else "scored" for game in range(60)
    ]
    for _ in range(2):
        assert list_outcomes(play(server, games=60)) == [
            "rejected" if game in blocked_games else "scored" for game in range(60)
        ]
    assert count_game_requests(server) == 60 + len(blocked_games)


def test_a_server_that_starts_to_reject_everything_near_the_end_fails_no_game(serve, play, list_outcomes):
    server = serve(lambda request: "hello" if request.index < 190 else build_error_response(400))
    with pytest.raises(RunStopped, match="rejects every request"):
        play(server, games=200, concurrency=1)
    server.script = lambda request: "hello"
    assert list_outcomes(play(server, games=200)) == ["scored"] * 200


def test_one_sporadic_403_fails_no_game(serve, play):
    server = serve(lambda request: build_error_response(403, "Forbidden") if request.index == 10 else "hello")
    with pytest.raises(SetupError):
        play(server, games=20, turns=2)
    assert play(server, games=20, turns=2).report()["complete"]
    assert count_game_requests(server) == 41


@pytest.mark.parametrize(("status", "expected_exception"), [(400, RunStopped), (413, RunStopped), (403, SetupError)])
def test_a_server_that_has_never_answered_fails_no_game_however_often_it_is_tried(
    serve, play, list_outcomes, status, expected_exception
):
    server = serve(lambda request: build_error_response(status))
    for _ in range(3):
        with pytest.raises(expected_exception, match="rejects every request"):
            play(server, games=5)
    assert list_outcomes(panelbench.load("run")) == ["pending"] * 5


@pytest.mark.parametrize("status", [400, 403, 404])
@pytest.mark.parametrize("games", [1, 30])
def test_resuming_during_an_unrecognized_account_error_fails_no_game(serve, play, list_outcomes, games, status):
    server = serve(lambda request: "hello" if request.index == 0 else build_error_response(status, "Account suspended"))
    for _ in range(3):
        with pytest.raises((RunStopped, SetupError), match="Account suspended"):
            play(server, games=games, turns=2, concurrency=1)
    server.script = lambda request: "hello"
    assert list_outcomes(play(server, games=games, turns=2)) == ["scored"] * games


@pytest.mark.parametrize("status", [400, 413])
def test_rejected_last_requests_never_stop_the_run(serve, play, list_outcomes, status):
    server = serve(lambda request: build_error_response(status) if "turn 9" in request.text else "hello")
    assert list_outcomes(play(server, games=16, turns=10)) == ["rejected"] * 16


def test_an_unknown_model_stops_the_run_after_its_first_requests(serve, play):
    server = serve(lambda request: build_error_response(404))
    with pytest.raises(SetupError, match="model's name"):
        play(server, games=200)
    assert count_game_requests(server) <= 24


def test_a_health_check_alone_confirms_no_rejection(serve, play, list_outcomes):
    server = serve(lambda request: "OK" if parse_game_index(request) is None else build_error_response(400))
    with pytest.raises(RunStopped, match="rejects every request"):
        play(server, games=200)
    assert list_outcomes(panelbench.load("run")) == ["pending"] * 200


def test_games_that_are_rejected_again_with_retry_failed_do_not_stop_the_run(serve, play, list_outcomes):
    server = serve(lambda request: build_error_response(413) if "game 0" in request.text else "hello")
    play(server, games=2)
    assert list_outcomes(play(server, games=2, retry_failed=["rejected"])) == ["rejected", "scored"]


def test_games_that_keep_failing_do_not_block_the_unplayed_ones(serve, play, list_outcomes):
    server = serve(lambda request: build_error_response(500) if parse_game_index(request) < 16 else "hello")
    with suppress(RunStopped):
        play(server, games=60, concurrency=1)
    assert list_outcomes(panelbench.load("run"))[16:] == ["scored"] * 44


@pytest.mark.parametrize("status", [401, 402, 403, 404])
def test_a_stop_keeps_the_replies_in_flight(serve, play, status):
    request_barrier = Barrier(8)

    def respond(request):
        if request.index < 8:
            return "hello"
        if request.index < 16:
            request_barrier.wait(60)
        return (
            build_error_response(status)
            if request.index == 8
            else ScriptedResponse(build_completion(), delay_seconds=0.3)
        )

    server = serve(respond)
    with pytest.raises((SetupError, RunStopped), match=f"HTTP {status}"):
        play(server, games=30, concurrency=8)
    assert panelbench.load("run").report()["usage"]["learner"]["calls"] == count_game_requests(server) - 1


def test_one_models_stop_does_not_halt_another_on_the_same_server(serve, play):
    server = serve(lambda request: build_error_response(402) if request.body["model"] == "spent" else "hello")
    with pytest.raises(RunStopped, match="no quota"):
        play(server, games=40, concurrency=2, policy=["openai/spent", "openai/paid"])
    assert sum(request.body["model"] == "paid" for request in server.requests) == 40


def test_an_endless_rate_limit_stops_the_run(serve, play, monkeypatch):
    monkeypatch.setattr(circuit_breaker, "MAX_WAIT_SECONDS", 0.2)
    with pytest.raises(RunStopped, match="rate-limited every call"):
        play(serve(lambda request: build_error_response(429)), games=20)


def test_an_endless_rate_limit_on_one_game_fails_that_game(serve, play, list_outcomes, monkeypatch):
    monkeypatch.setattr(circuit_breaker, "MAX_RATE_LIMITED_SECONDS", 0.1)
    server = serve(lambda request: build_error_response(429) if "game 0" in request.text else "hello")
    assert list_outcomes(play(server, games=2)) == ["transport", "scored"]


def test_a_stop_wakes_the_calls_that_wait_to_retry(serve, play):
    retry_later_response, quota_response = (
        build_error_response(503, headers={"Retry-After": "100"}),
        ScriptedResponse({"error": "no credit"}, 402, delay_seconds=0.1),
    )
    server = serve(lambda request: retry_later_response if "game 0" in request.text else quota_response)
    start = time.monotonic()
    with pytest.raises(RunStopped, match="no quota"):
        play(server, games=2)
    assert time.monotonic() - start < 100


def test_an_unreachable_server_yields_one_error_message(cli, dead_url):
    seat_arguments = ("--policy", "openai/model", "--partner", "self", "--base-url", dead_url)
    stderr = cli("run", "practice/dealnodeal", *seat_arguments, "--out", "run", status=1).stderr
    assert stderr.count("Error:") == 1
    assert f"openai/model at {dead_url} is not answering" in stderr
    assert panelbench.load("run").report()["pending"] == 200


def test_an_unreachable_server_that_is_not_probed_fails_no_game(play, list_outcomes, dead_url, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", dead_url)
    with pytest.raises(RunStopped, match="no connection"):
        play(policy="anthropic/model", games=50)
    assert list_outcomes(panelbench.load("run")) == ["pending"] * 50


def test_a_server_that_accepts_connections_and_never_responds_stops_the_run(serve, play, monkeypatch):
    monkeypatch.setattr(servers, "PROBE_TIMEOUT_SECONDS", 0.1)
    server = serve(
        pages=dict.fromkeys(
            ["/props", "/v1/models", "/api/ps", "/api/v0/models"], ScriptedResponse({}, delay_seconds=60)
        )
    )
    with pytest.raises(RunStopped, match="not answering"):
        play(server)
    assert not server.requests


def test_a_model_that_never_answers_in_time_stops_the_run(serve, play):
    with pytest.raises(RunStopped, match=r"--override learner\.request_seconds=0\.08"):
        play(
            serve(lambda request: ScriptedResponse(build_completion(), delay_seconds=60)),
            games=20,
            overrides={"request_seconds": 0.02},
        )


def test_a_finished_run_needs_no_server(play):
    with start_scripted_provider(lambda request: "hello") as server:
        play(server)
    assert play(server).report()["complete"]


def test_a_server_error_message_is_escaped_and_truncated(serve, cli):
    server = serve(lambda request: build_error_response(401, "\x1b[2Jgone " + "long " * 5000))
    seat_arguments = ("--policy", "openai/model", "--partner", "self", "--base-url", server.url)
    stderr = cli("run", "practice/dealnodeal", *seat_arguments, "--out", "run", status=2).stderr
    assert "\\x1b[2Jgone" in stderr
    assert len(stderr) < 1000


def test_a_run_whose_failures_have_no_status_opens_verifies_and_resumes(serve, cli):
    def respond(request):
        return {0: build_error_response(400, code="content_filter"), 1: build_error_response(403)}.get(
            request.index, "<selection>"
        )

    server = serve(respond)
    seat_arguments = ("--policy", "openai/model", "--partner", "self", "--base-url", server.url, "--concurrency", "1")
    command = ("run", "practice/dealnodeal/role0/000", *seat_arguments, "--out", "run")
    cli(*command, status=2)
    with closing(sqlite3.connect("run/run.sqlite")) as database, database:
        for table, column in {"games": "failure", "journal": "call"}.items():
            path = "$.status" if table == "games" else "$.failure.status"
            update = f"UPDATE {table} SET {column} = json_remove({column}, ?1) WHERE json_type({column}, ?1) NOT NULL"
            assert database.execute(update, [path]).rowcount == 1
    cli(*command, status=1)
    assert [game["status"] for game in panelbench.load("run").games()].count("scored") == 9
    assert panelbench.verify("run").passed
