"""Requests and responses, validated with the types of the providers' own SDKs."""

import json
from itertools import count

import pytest
from anthropic.types import Message
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st
from openai import AzureOpenAI
from openai.types.chat import ChatCompletion

from panelbench import Reply, SetupError, ToolCall, Usage
from tools.scripted_provider import ScriptedResponse, build_completion
from tools.wire_formats import build_response_body, validate_request

SYSTEM_MESSAGE = {"role": "system", "content": "Be fair."}


def build_anthropic_message(content, stop_reason="end_turn", **usage):
    response_fields = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-dated",
        "stop_reason": stop_reason,
    }
    message = Message.model_validate(
        response_fields | {"content": content, "usage": {"input_tokens": 10, "output_tokens": 5} | usage}
    )
    return message.model_dump(mode="json")


@pytest.fixture
def play_anthropic(serve, play, monkeypatch):
    def run(message, **options):
        server = serve(lambda request: message)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.root_url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "key-of-anthropic")
        return server, play(policy="anthropic/claude", profile="native", **options)

    return run


def test_openai_request_and_response(serve, play, list_replies, tool):
    call = {"id": "call_1", "type": "function", "function": {"name": "bid", "arguments": '{"price": 3}'}}
    usage = {"prompt_tokens": 90, "completion_tokens": 30, "total_tokens": 120}
    usage |= {"prompt_tokens_details": {"cached_tokens": 40}, "completion_tokens_details": {"reasoning_tokens": 20}}
    response_fields = {"id": "1", "object": "chat.completion", "created": 0, "model": "model-dated"}
    response = ChatCompletion.model_validate(
        response_fields | build_completion(None, "tool_calls", usage, tool_calls=[call])
    )
    server = serve(lambda request: response.model_dump(mode="json"))
    reply, _ = list_replies(
        play(
            server,
            turns=2,
            initial_messages=[SYSTEM_MESSAGE],
            tools=[tool],
            overrides={"reasoning_effort": "none"},
            profile="native",
        )
    )

    request = server.requests[1]
    assert request.path == "/v1/chat/completions"
    assert validate_request(request.path, request.body) == request.body
    assert [message["role"] for message in request.body.pop("messages")] == ["system", "user", "assistant", "user"]
    sampling_fields = {"temperature": 0.5, "top_p": 0.9, "max_tokens": 100, "reasoning_effort": "none", "stream": False}
    assert request.body == {"model": "model", "tools": [tool], "tool_choice": "required", **sampling_fields}
    assert reply.tool_calls == (ToolCall("bid", '{"price": 3}', "call_1"),)
    assert (reply.content, reply.finish_reason, reply.model) == (None, "tool_calls", "model-dated")
    assert reply.usage == Usage(input_tokens=90, output_tokens=30, cached_tokens=40, reasoning_tokens=20)
    assert json.loads(reply.raw) == response.model_dump(mode="json")


def test_anthropic_request_and_response(play_anthropic, list_replies, tool):
    content = [
        {"type": "thinking", "thinking": "Start low.", "signature": "s"},
        {"type": "text", "text": "I "},
        {"type": "text", "text": "bid."},
        {"type": "tool_use", "id": "toolu_1", "name": "bid", "input": {"price": 3}},
    ]
    cache_token_counts = {"cache_read_input_tokens": 40, "cache_creation_input_tokens": 7}
    message = build_anthropic_message(
        content, "tool_use", **cache_token_counts, output_tokens_details={"thinking_tokens": 2}
    )
    server, run = play_anthropic(
        message, turns=2, initial_messages=[SYSTEM_MESSAGE], tools=[tool], overrides={"reasoning_effort": "low"}
    )

    request = server.requests[1]
    assert request.path == "/v1/messages"
    assert (request.headers["x-api-key"], request.headers["anthropic-version"]) == ("key-of-anthropic", "2023-06-01")
    # The SDK's types omit these two fields: the newest models reject them, but older models accept them.
    assert (request.body.pop("temperature"), request.body.pop("top_p")) == (0.5, 0.9)
    assert validate_request(request.path, request.body) == request.body
    assert [turn["content"] for turn in request.body["messages"]] == ["game 0 turn 0", "I bid.", "game 0 turn 1"]
    schema = tool["function"]["parameters"]
    assert request.body["tools"] == [{"name": "bid", "description": "Make a bid.", "input_schema": schema}]
    assert [request.body[name] for name in ("system", "max_tokens", "tool_choice")] == [
        "Be fair.",
        100,
        {"type": "any"},
    ]
    reply = list_replies(run)[0]
    assert reply.tool_calls == (ToolCall("bid", '{"price": 3}', "toolu_1"),)
    assert (reply.reasoning, reply.finish_reason, reply.model) == ("Start low.", "tool_calls", "claude-dated")
    assert reply.usage == Usage(input_tokens=57, output_tokens=5, cached_tokens=40, reasoning_tokens=2)


@pytest.mark.parametrize(
    ("stop_reason", "usage_counter"), [("max_tokens", "truncated"), ("refusal", "filtered"), ("end_turn", "empty")]
)
def test_anthropics_stop_reasons_are_counted(play_anthropic, stop_reason, usage_counter):
    _, run = play_anthropic(build_anthropic_message([], stop_reason))
    assert run.report()["usage"]["learner"][usage_counter] == 1


def test_anthropics_context_window_stop_reason_is_a_context_overflow(play_anthropic, list_outcomes):
    _, run = play_anthropic(build_anthropic_message([{"type": "text", "text": "I"}], "model_context_window_exceeded"))
    assert list_outcomes(run) == ["context_overflow"]
    assert run.report()["usage"]["learner"]["input_tokens"] == 10


@pytest.mark.parametrize(("text", "stop_reason"), [("I", "pause_turn"), ("I", "error"), ("", "unheard_of")])
def test_a_message_that_anthropics_server_interrupted_is_no_move(
    play_anthropic, list_outcomes, short_backoff, text, stop_reason
):
    _, run = play_anthropic(build_anthropic_message([{"type": "text", "text": text}]) | {"stop_reason": stop_reason})
    assert list_outcomes(run) == ["transport"]


MESSAGES = st.fixed_dictionaries(
    {"role": st.sampled_from(["system", "user", "assistant"]), "content": st.text(" \nab\ud83d", max_size=3)}
)
RUN_DIRECTORIES = map(str, count())


@settings(max_examples=20)
@given(messages=st.lists(MESSAGES, max_size=5))
def test_anthropic_is_sent_any_history_in_a_form_that_it_takes(play_anthropic, messages):
    server, _ = play_anthropic(build_anthropic_message([]), initial_messages=messages, out=next(RUN_DIRECTORIES))
    body = server.requests[0].body
    turns = body["messages"]
    assert turns[0]["role"] == turns[-1]["role"] == "user"
    assert all(turn["content"].strip().encode() for turn in turns)
    sent_text = "".join([body.get("system", ""), *(turn["content"] for turn in turns)])
    assert sent_text.count("b") == sum(message["content"].count("b") for message in messages)


def test_openrouter_must_keep_the_settings_and_the_prompt_and_its_cost_counts(serve, play, monkeypatch):
    server = serve(lambda request: build_completion(usage={"prompt_tokens": 10, "completion_tokens": 5, "cost": 0.25}))
    monkeypatch.setenv("OPENROUTER_BASE_URL", server.url)
    run = play(policy="openrouter/vendor/model", turns=2, price=(1, 1))
    body = server.requests[0].body
    assert (body["model"], body["provider"]) == ("vendor/model", {"require_parameters": True})
    assert body["plugins"] == [{"id": "context-compression", "enabled": False}]
    assert run.report()["usage"]["learner"]["cost"] == 0.5


@pytest.mark.parametrize(
    ("response", "content"),
    [
        (build_completion(" \nCLUE: x "), " \nCLUE: x "),
        (
            build_completion([{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]),
            "ab",
        ),
        (build_completion("half \ud83d, whole \U0001f600"), "half \ufffd, whole \U0001f600"),
        (build_completion("hi", usage={"prompt_tokens": "?", "completion_tokens": None, "cost": float("nan")}), "hi"),
        ({"choices": [{"message": {"content": "hi", "tool_calls": None}}], "usage": None}, "hi"),
    ],
)
def test_content_reaches_the_game_as_it_was_written(serve, play, list_replies, response, content):
    run = play(serve(lambda request: response))
    assert [reply.content for reply in list_replies(run)] == [content]
    assert run.report()["usage"]["learner"]["cost"] is None


def test_responses_request_and_response(serve, play, list_replies, tool):
    expected_reply = Reply(
        "I bid.", [ToolCall("bid", '{"price": 3}', "call_1")], "Start low.", "tool_calls", "model-dated"
    )
    server = serve(lambda request: build_response_body(request.path, expected_reply))
    options = {
        "initial_messages": [SYSTEM_MESSAGE],
        "tools": [tool],
        "profile": "native",
        "overrides": {"reasoning_effort": "low"},
    }
    reply, _ = list_replies(play(server, policy="openai-responses/model", turns=2, **options))

    request = server.requests[1]
    assert request.path == "/v1/responses"
    assert validate_request(request.path, request.body) == request.body
    assert [message["role"] for message in request.body.pop("input")] == ["system", "user", "assistant", "user"]
    assert request.body.pop("tools") == [{"type": "function", "strict": False, **tool["function"]}]
    sampling_fields = {"temperature": 0.5, "top_p": 0.9, "max_output_tokens": 100, "reasoning": {"effort": "low"}}
    assert request.body == {
        "model": "model",
        "tool_choice": "required",
        "store": False,
        "stream": False,
        **sampling_fields,
    }
    usage = Usage(input_tokens=10, output_tokens=5, cached_tokens=4, reasoning_tokens=3)
    assert evolve(reply, seconds=0, raw=None) == evolve(expected_reply, usage=usage)


@pytest.mark.parametrize(
    ("change", "expected_outcome"),
    [
        ({"status": "failed", "error": {"code": "server_error", "message": "Try again"}}, "transport"),
        ({"status": "failed", "error": {"code": "invalid_prompt", "message": "Flagged"}}, "content_filter"),
        ({"status": "in_progress"}, "transport"),
        ({"status": "incomplete", "incomplete_details": {"reason": "steered"}}, "scored"),
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "scored"),
        ({"status": "incomplete", "incomplete_details": None}, "scored"),
        ({"output": [{"type": "reasoning", "summary": []}]}, "scored"),
        ({"output": [{"type": "message", "content": None}]}, "scored"),
    ],
)
def test_only_a_response_that_the_model_ended_is_a_move(
    serve, play, list_outcomes, short_backoff, change, expected_outcome
):
    server = serve(lambda request: build_response_body(request.path, Reply("half")) | change)
    assert list_outcomes(play(server, policy="openai-responses/model")) == [expected_outcome]


@pytest.mark.parametrize("url_suffix", ["", "/", "/openai/deployments/other/chat/completions?api-version=1"])
def test_azure_is_addressed_as_its_sdk_does(serve, play, point_providers_at, monkeypatch, url_suffix):
    server = point_providers_at(serve(lambda request: build_response_body(request.path, Reply("hello"))))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "key-of-azure")
    with AzureOpenAI() as sdk:
        sdk.chat.completions.create(model="mine", messages=[SYSTEM_MESSAGE])
        sdk.responses.create(model="mine", input="hello")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.root_url + url_suffix)
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-openai")
    play(policy="azure/mine", partner="azure-responses/mine")
    paths_and_keys = [(request.path, request.headers["api-key"]) for request in server.requests]
    assert paths_and_keys[2:] == paths_and_keys[:2]
    assert not any("authorization" in request.headers for request in server.requests[2:])


def test_azure_names_the_missing_variable(play):
    with pytest.raises(SetupError, match="set AZURE_OPENAI_ENDPOINT"):
        play(policy="azure/mine")


@pytest.mark.parametrize(
    ("suffix", "version"), [("/openai/v1/", ""), ("/openai/v1", "2025-04-01-preview"), ("", ""), ("/", "v1")]
)
def test_azures_v1_api_takes_no_version(serve, play, point_providers_at, monkeypatch, suffix, version):
    server = point_providers_at(serve(lambda request: build_response_body(request.path, Reply("hello"))))
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.root_url + suffix)
    monkeypatch.setenv("OPENAI_API_VERSION", version)
    assert play(policy="azure/mine", partner="azure-responses/mine").report()["complete"]
    assert [request.path for request in server.requests] == ["/openai/v1/chat/completions", "/openai/v1/responses"]
    assert (server.requests[0].body["model"], server.requests[0].body["max_completion_tokens"]) == ("mine", 100)


EMPTY_STREAM_RESPONSE = ScriptedResponse(
    b'data: {"choices": []}\n\ndata: [DONE]\n\n', headers={"Content-Type": "text/event-stream"}
)


@pytest.mark.parametrize("prefix", ["openai", "openai-responses", "anthropic", "azure", "openrouter"])
def test_stream_false_is_sent_to_a_server_that_streams_by_default(serve, play, point_providers_at, prefix):
    point_providers_at(
        serve(
            lambda request: (
                EMPTY_STREAM_RESPONSE
                if request.body.get("stream", True)
                else build_response_body(request.path, Reply("hi"))
            )
        )
    )
    assert play(policy=f"{prefix}/model").report()["complete"]


def test_a_tools_infinite_bound_is_sent_as_it_is(serve, play, tool):
    tool["function"]["parameters"]["properties"]["price"]["maximum"] = float("inf")
    server = serve()

    play(server, tools=[tool])

    assert server.requests[0].body["tools"] == [tool]
