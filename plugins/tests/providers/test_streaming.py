"""When requests are streamed, and that a stream gives the same reply as a plain response."""

import json
import socket
from itertools import count, repeat
from threading import Event

import pytest

import panelbench
from panelbench import Reply, Settings, SetupError, ToolCall
from panelbench.providers.http.transport import MAX_RESPONSE_BYTES
from tools.event_streams import DONE, encode_event, to_events
from tools.sampling import build_sample_catalog
from tools.scripted_provider import EventStream, ScriptedResponse, build_completion, build_error_response
from tools.wire_formats import build_response_body

pytestmark = pytest.mark.usefixtures("short_backoff")

PROVIDER_PREFIXES = ["openai", "openai-responses", "anthropic"]
LONG_REPLY_OPTIONS = {"profile": "reasoning"}
RUN_DIRECTORIES = map(str, count())


def build_event_stream(events):
    return EventStream([b"".join(map(encode_event, events))])


def list_stream_flags(server):
    """Return (is_streamed, has_stream_options) for each request."""
    return [(request.body["stream"], "stream_options" in request.body) for request in server.requests]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"settings": Settings(max_tokens=1024)}, False),
        ({"settings": Settings(max_tokens=1025)}, True),
        ({"overrides": {"max_tokens": None}}, True),
        ({"params": {"max_completion_tokens": 2000}}, True),
        (LONG_REPLY_OPTIONS | {"params": {"max_tokens": 50}}, False),
        ({"params": {"stream": True}}, True),
        (LONG_REPLY_OPTIONS | {"params": {"stream": False}}, False),
    ],
)
def test_max_tokens_determines_streaming_unless_the_stream_parameter_is_set(
    serve, play, list_replies, options, expected
):
    server = serve()
    (reply,) = list_replies(play(server, **options))
    assert list_stream_flags(server) == [(expected, expected)]
    assert (reply.content, reply.usage.output_tokens) == ("hello", 5)


@pytest.mark.parametrize("value", ["yes", 1, None, {"a": True}])
def test_the_stream_parameter_must_be_boolean(serve, play, value):
    with pytest.raises(SetupError, match="stream must be true or false"):
        play(serve(), params={"stream": value})


def test_the_official_panels_are_not_streamed_under_their_frozen_settings(serve, play):
    catalog = panelbench.Catalog.installed()
    panels = [
        panel for panel in catalog.panels.values() if panel.id.startswith(("barterbench/", "clembench/", "dealnodeal/"))
    ]
    server = serve()
    for settings in {panel.settings for panel in panels}:
        play(server, settings=settings, out=next(RUN_DIRECTORIES))
    assert len(panels) == 614
    assert set(list_stream_flags(server)) == {(False, False)}


def test_a_gateways_idle_timeout_does_not_select_for_short_replies(serve, play, list_replies):
    def respond(request):
        if request.index % 2:
            return "short"
        return "long " * 500 if request.body["stream"] else ScriptedResponse(b"A timeout occurred", 524)

    run = play(serve(respond), turns=4, **LONG_REPLY_OPTIONS)
    assert [len(reply.content) for reply in list_replies(run)] == [2500, 5, 2500, 5]
    assert not run.report()["retries"]


@pytest.mark.parametrize("prefix", PROVIDER_PREFIXES)
@pytest.mark.parametrize(
    "rejection",
    [
        build_error_response(
            400, "This model only support stream mode, please enable the stream parameter to access the model."
        ),
        build_error_response(400, "parameter.enable_thinking must be set to false for non-streaming calls"),
        build_error_response(422, "Invalid value", param="stream"),
        build_error_response(500, "Stream must be set to true"),
    ],
)
def test_a_stream_only_model_needs_no_option(serve, play, list_replies, point_providers_at, prefix, rejection):
    server = point_providers_at(
        serve(
            lambda request: build_response_body(request.path, Reply("hello")) if request.body["stream"] else rejection
        )
    )
    assert [reply.content for reply in list_replies(play(policy=f"{prefix}/model", turns=3))] == ["hello"] * 3
    assert [request.body["stream"] for request in server.requests] == [False, True, True, True]


@pytest.mark.parametrize(
    "rejection",
    [
        build_error_response(400, "Your organization must be verified to stream this model.", param="stream"),
        build_error_response(500, "Cannot use tools with stream"),
        build_error_response(501, "Streaming is not implemented"),
        build_error_response(400, "Bad request"),
    ],
)
def test_a_server_that_rejects_streaming_needs_no_option(serve, play, rejection):
    server = serve(lambda request: rejection if request.body["stream"] else "hello")
    assert play(server, turns=2, **LONG_REPLY_OPTIONS).report()["complete"]
    assert list_stream_flags(server) == [(True, True), (True, False), (False, False), (False, False)]
    assert play(server, games=20, out="concurrent", **LONG_REPLY_OPTIONS).report()["complete"]


@pytest.mark.parametrize("streams_usage", [True, False])
def test_a_server_that_rejects_stream_options_still_gives_token_counts(serve, play, streams_usage):
    def respond(request):
        if "stream_options" in request.body:
            return ScriptedResponse({"detail": [{"type": "extra_forbidden", "loc": ["body", "stream_options"]}]}, 422)
        return build_event_stream(to_events(build_completion())) if streams_usage else "hello"

    server = serve(respond)
    assert (
        play(server, turns=3, token_budget=1000, **LONG_REPLY_OPTIONS).report()["usage"]["learner"]["output_tokens"]
        == 15
    )
    assert list_stream_flags(server)[-1] == (streams_usage, False)


@pytest.mark.parametrize(
    "unstreamed_error", [build_error_response(524), build_error_response(400, "stream must be true")]
)
def test_streaming_without_token_counts_is_the_last_resort(serve, play, unstreamed_error):
    def respond(request):
        if "stream_options" in request.body:
            return build_error_response(400, "Unrecognized request argument supplied: stream_options")
        return "hello" if request.body["stream"] else unstreamed_error

    server = serve(respond)
    assert play(server, turns=3, price=(1, 1), **LONG_REPLY_OPTIONS).report()["complete"]
    assert list_stream_flags(server).count((False, False)) == 1


@pytest.mark.parametrize("options", [{}, {"token_budget": 1000}, {"price": (1, 1)}])
def test_streams_without_token_counts_are_given_up_only_for_a_budget_or_a_price(serve, play, options):
    events = [{"choices": [{"delta": {"content": "hello"}, "finish_reason": "stop"}]}]
    server = serve(lambda request: build_event_stream(events) if request.body["stream"] else "hello")
    report = play(server, turns=3, **LONG_REPLY_OPTIONS, **options).report()
    assert report["usage"]["learner"]["output_tokens"] == (15 if options else 0)
    assert any(not request.body["stream"] for request in server.requests[:2]) == bool(options)


@pytest.mark.parametrize("value", [True, False])
def test_an_explicit_stream_parameter_is_never_overruled(serve, play, value):
    server = serve(lambda request: build_error_response(400, "Unsupported value of stream"))
    with pytest.raises(SetupError, match="--param stream"):
        play(server, params={"stream": value})
    assert {request.body["stream"] for request in server.requests} == {value}


def test_an_error_that_echoes_the_word_stream_does_not_change_later_requests(serve, play, list_outcomes):
    server = serve(
        lambda request: build_error_response(400, "Invalid: cross the stream") if "game 0" in request.text else "hello"
    )
    assert list_outcomes(play(server, games=2, concurrency=1)) == ["rejected", "scored"]
    assert {request.body["stream"] for request in server.requests if "game 1" in request.text} == {False}


@pytest.mark.parametrize("content_type", ["text/event-stream", "application/json"])
@pytest.mark.parametrize("is_requested", [True, False])
def test_the_body_decides_whether_a_response_is_a_stream(serve, play, list_replies, content_type, is_requested):
    bodies = [json.dumps(build_completion()).encode(), b"".join(map(encode_event, to_events(build_completion())))]
    server = serve(lambda request: EventStream([bodies[request.index]], content_type))
    run = play(server, turns=2, params={"stream": is_requested})
    assert [reply.content for reply in list_replies(run)] == ["hello", "hello"]


@pytest.mark.parametrize("prefix", PROVIDER_PREFIXES)
@pytest.mark.parametrize(
    "final_chunk",
    [
        b"",
        b'data: {"choi',
        encode_event(DONE),
        encode_event({"type": "error", "error": {"type": "api_error", "message": "Crashed"}}) + encode_event(DONE),
        encode_event({"type": "error", "code": "server_error", "message": "Crashed"}),
        b"event: error\ndata: Crashed\n\n",
        b'error: {"code": 500, "message": "Crashed"}\n\n',
        b'{\n  "error": {"message": "Crashed"}\n}',
    ],
)
def test_an_interrupted_stream_is_never_a_move(serve, play, point_providers_at, prefix, final_chunk):
    def respond(request):
        events = to_events(build_response_body(request.path, Reply("half a move")))
        return EventStream([*map(encode_event, events[:4]), final_chunk])

    point_providers_at(serve(respond))
    (game,) = play(policy=f"{prefix}/model", **LONG_REPLY_OPTIONS).games()
    assert game["failure"]["kind"] == "transport"
    assert ("Crashed" if b"Crashed" in final_chunk else "incomplete") in game["failure"]["message"]


def test_a_corrupt_event_is_not_skipped(serve, play, list_outcomes):
    chunks = list(map(encode_event, to_events(build_completion("GO: north"))))
    chunks[2] = chunks[2][:30] + b"\n\n"
    assert list_outcomes(play(serve(lambda request: EventStream(chunks)), **LONG_REPLY_OPTIONS)) == ["transport"]


@pytest.mark.parametrize(
    ("code", "expected"), [("context_length_exceeded", "context_overflow"), ("content_filter",) * 2]
)
def test_an_error_event_is_classified_like_an_error_response(serve, play, list_outcomes, code, expected):
    events = [*to_events(build_completion())[:2], {"error": {"type": "invalid_request_error", "code": code}}]
    server = serve(lambda request: build_event_stream(events))
    assert list_outcomes(play(server, padding=" word" * 20_000, **LONG_REPLY_OPTIONS)) == [expected]
    assert len(server.requests) == 1


def test_a_stalled_stream_times_out_and_a_terminated_one_does_not(serve, play, list_replies):
    test_ended = Event()

    def iter_chunks(events):
        yield from map(encode_event, events)
        test_ended.wait(60)

    events = to_events(build_completion())
    server = serve(lambda request: EventStream(iter_chunks(events if request.index else events[:2])))
    try:
        run = play(server, overrides={"request_seconds": 1}, **LONG_REPLY_OPTIONS)
    finally:
        test_ended.set()
    assert [reply.content for reply in list_replies(run)] == ["hello"]
    assert set(run.report()["retries"]) == {"timeout"}


def test_the_size_limit_excludes_the_framing(serve, play, list_replies):
    response = build_completion("word " * 4000) | {"id": "x" * 1000}
    chunks = list(map(encode_event, to_events(response)))
    assert sum(map(len, chunks)) > MAX_RESPONSE_BYTES
    (reply,) = list_replies(play(serve(lambda request: EventStream(chunks)), **LONG_REPLY_OPTIONS))
    assert reply.content == "word " * 4000


@pytest.mark.parametrize(
    "chunk",
    [encode_event({"choices": [{"delta": {"content": "x" * 2**18}}]}), b"data: " * 2**16],
    ids=["events", "line"],
)
def test_an_endless_stream_reaches_the_size_limit(serve, play, list_replies, chunk):
    server = serve(lambda request: "hello" if request.index else EventStream(repeat(chunk)))
    run = play(server, **LONG_REPLY_OPTIONS)
    assert [reply.content for reply in list_replies(run)] == ["hello"]
    assert "timeout" not in run.report()["retries"]


@pytest.mark.parametrize("prefix", PROVIDER_PREFIXES)
def test_a_key_that_is_split_across_events_is_redacted(
    serve, play, list_replies, point_providers_at, monkeypatch, prefix
):
    key = "sk-Zq7x9KdWm4Tt8Zq7x9KdWm4"
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, key)
    reply_with_key = Reply(key, [ToolCall("bid", json.dumps({"note": key}))], key)
    point_providers_at(
        serve(lambda request: build_event_stream(to_events(build_response_body(request.path, reply_with_key), 3)))
    )
    (reply,) = list_replies(play(policy=f"{prefix}/model", **LONG_REPLY_OPTIONS))
    assert (reply.content, reply.reasoning) == ("[redacted]", "[redacted]")
    assert "Zq7" not in repr(reply)


def test_connections_use_tcp_keepalive(serve, play, monkeypatch):
    socket_options, connect = [], socket.socket.connect

    def record_options(connection, address):
        options = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE), (socket.IPPROTO_TCP, socket.TCP_KEEPINTVL)]
        socket_options.append(tuple(connection.getsockopt(*option) for option in options))
        return connect(connection, address)

    monkeypatch.setattr(socket.socket, "connect", record_options)
    play(serve())
    assert socket_options
    assert all(is_enabled and interval_seconds < 60 for is_enabled, interval_seconds in socket_options)


def test_the_fake_provider_gives_the_same_games_streamed_and_unstreamed(provider):
    server = provider()
    options = {"policy": "openai/model", "partner": "self", "base_url": server.url}
    options["catalog"] = build_sample_catalog("practice/dealnodeal/role0/000", "practice/barterbench")
    runs = [panelbench.run("sample", params={"stream": mode}, out=str(mode), **options) for mode in (False, True)]
    plain, streamed = ([(call["content"], call["tool_calls"]) for call in run.calls()] for run in runs)
    assert plain == streamed
    assert server.fetch_stats()["streamed"] == len(streamed)
