"""A policy's score does not depend on how its host streams replies, or reports thinking and invalid moves."""

import json
import re
from itertools import count, cycle
from pathlib import Path
from random import Random

import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import panelbench
from panelbench import Reply, SetupError, ToolCall
from panelbench.providers.messages import NO_TEXT
from tools.event_streams import encode_with_random_framing, to_events, to_requested_events
from tools.sampling import build_sample_catalog
from tools.scripted_provider import EventStream, ScriptedResponse, build_error_response
from tools.wire_formats import build_response_body, get_api_name, validate_request

PANEL_SELECTORS = [
    "practice/dealnodeal/role0/000",
    "practice/barterbench",
    "practice/clembench/taboo",
    "practice/clembench/textmapworld",
]
THINKING_TEXT = 'I covet it. <selection> {"action": "pass_turn"} GO: west'

PROSE_REPLY = Reply("Let me see what I have.")
TRUNCATED_REPLY = Reply(finish_reason="length")
INVALID_JSON_REPLY = Reply(tool_calls=[ToolCall("post_offer", '{"give": {"a": 1}, "want": ')])
SCHEMA_VIOLATION_REPLY = Reply(tool_calls=[ToolCall("accept_offer", '{"offer_id": "first"}')])


def build_groq_error(generation, message="Failed to call a function. See 'failed_generation' for more details."):
    return build_error_response(400, message, code="tool_use_failed", failed_generation=generation)


def wrap_in_gateway_error(error_response):
    return build_error_response(
        error_response.status, f"litellm.BadRequestError: GroqException - {json.dumps(error_response.body)}"
    )


def wrap_in_200(error_response):
    return build_error_response(
        200, "Provider returned error", code=error_response.status, metadata={"raw": json.dumps(error_response.body)}
    )


VLLM_TRUNCATION_ERROR = build_error_response(
    400, "1 validation error for list[function-wrap]\n  Invalid JSON: EOF while parsing an object"
)
ERRORS_BY_MOVE = {
    PROSE_REPLY: [
        build_groq_error(PROSE_REPLY.content),
        wrap_in_gateway_error(
            build_groq_error(PROSE_REPLY.content, "Tool choice is required, but model did not call a tool")
        ),
        wrap_in_200(build_groq_error(PROSE_REPLY.content)),
        build_error_response(500, f"error parsing tool call: raw='{PROSE_REPLY.content}', err=invalid character 'L'"),
        build_error_response(500, f"Failed to parse input at pos 0: {PROSE_REPLY.content}"),
    ],
    TRUNCATED_REPLY: [
        build_error_response(400, "Could not finish the message because max_tokens or model output limit was reached.")
    ],
    INVALID_JSON_REPLY: [
        build_groq_error(f"<function=post_offer>{INVALID_JSON_REPLY.tool_calls[0].arguments}</function>")
    ],
    SCHEMA_VIOLATION_REPLY: [
        build_groq_error('{"name": "accept_offer", "arguments": {"offer_id": "first"}}', "tool call validation failed")
    ],
}


def respond_with_native_thinking(path, move):
    return build_response_body(path, evolve(move, reasoning=THINKING_TEXT))


def make_tagged_responder(opening_tag, closing_tag):
    def respond(path, move):
        text_after_thinking = "" if move == TRUNCATED_REPLY else f"\n{closing_tag}\n\n{move.content or ''}"
        return build_response_body(path, evolve(move, content=f"{opening_tag}{THINKING_TEXT}{text_after_thinking}"))

    return respond


def make_field_responder(build_fields):
    def respond(path, move):
        response = build_response_body(path, move)
        response["choices"][0]["message"] |= build_fields(move.content or "")
        return response

    return respond


RESPONDERS_BY_THINKING_FORMAT = {
    "none": build_response_body,
    "the API's own": respond_with_native_thinking,
    "tags": make_tagged_responder("<think>\n", "</think>"),
    "closing tag": make_tagged_responder("", "</think>"),
    "field": make_field_responder(lambda move: {"reasoning_content": THINKING_TEXT, "content": f"\n\n{move}"}),
    "details": make_field_responder(
        lambda move: {"reasoning_details": [{"type": "reasoning.text", "text": THINKING_TEXT}]}
    ),
    "parts": make_field_responder(
        lambda move: {
            "content": [
                {"type": "thinking", "thinking": [{"type": "text", "text": THINKING_TEXT}]},
                {"type": "text", "text": move},
            ]
        }
    ),
}
HOSTS = [("openai", thinking_format) for thinking_format in RESPONDERS_BY_THINKING_FORMAT] + [
    (prefix, thinking_format)
    for prefix in ("openai-responses", "anthropic", "azure", "azure-responses")
    for thinking_format in ("the API's own", "tags")
]


def limit_to_four_rounds(case):
    if "scenario" not in case.data:
        return case
    return evolve(case, data={**case.data, "scenario": {**case.data["scenario"], "max_rounds": 4}})


@pytest.fixture(scope="module")
def catalog():
    return build_sample_catalog(*PANEL_SELECTORS, change=limit_to_four_rounds)


def join_messages(messages):
    return "\n\n".join(message["content"] for message in messages if message["content"].strip() not in ("", NO_TEXT))


def get_conversation(body):
    system = [{"content": body["system"]}] if "system" in body else []
    return join_messages(system + (body.get("messages") or body["input"]))


def get_results(run):
    return [(game["panel"], game["status"], game["primary"], game["metrics"]) for game in run.games()]


def play_without_host(catalog, seed, directory):
    """Play each game with no host at all. Returns the results, and the move for each conversation."""
    moves, rng, expected = {}, Random(seed), []
    for panel in catalog.panels.values():

        def reply_as_player(request, reference=panel.game.reference):
            invalid_replies = (
                [PROSE_REPLY, TRUNCATED_REPLY, INVALID_JSON_REPLY, SCHEMA_VIOLATION_REPLY]
                if request.tools
                else [PROSE_REPLY, TRUNCATED_REPLY]
            )
            may_be_invalid = len(request.messages) > 2 or request.tools
            move = (
                rng.choice(invalid_replies)
                if may_be_invalid and rng.random() < (0.7 if request.tools else 0.2)
                else reference(request)
            )
            return moves.setdefault(join_messages(request.messages), Reply(move) if isinstance(move, str) else move)

        run = panelbench.run(
            panel.id, policy=reply_as_player, partner="self", catalog=catalog, out=f"{directory}/{len(expected)}"
        )
        expected += get_results(run)
    return expected, moves


RUN_DIRECTORIES = map(str, count())


def build_events_with_error(path, error_response):
    """Return the events of a reply that ends in the error, after its first deltas."""
    payload = error_response.body["error"]
    events = to_events(build_response_body(path, Reply("GO: ea")))[:3]
    return [*events, {"error": {"code": error_response.status} | payload}]


@pytest.mark.usefixtures("short_backoff")
@pytest.mark.parametrize(("prefix", "thinking_format"), HOSTS)
@settings(max_examples=2)
@given(seed=st.integers(), error_rate=st.sampled_from([0.5, 1]))
def test_every_host_gives_the_players_own_score(
    serve, point_providers_at, catalog, prefix, thinking_format, seed, error_rate
):
    expected, moves = play_without_host(catalog, f"{prefix} {thinking_format} {seed}", next(RUN_DIRECTORIES))
    errors, rng = (
        {move: cycle(responses) for move, responses in ERRORS_BY_MOVE.items()},
        Random(f"{prefix} {thinking_format} {seed}"),
    )
    broken_streams, streamed_responses = [], []

    def respond_as_host(request):
        move = moves[get_conversation(request.body)]
        is_streamed = rng.random() < 0.8  # Otherwise it ignores `stream`.
        # Anthropic's format cannot represent invalid JSON.
        if move in errors and ((move == INVALID_JSON_REPLY and prefix == "anthropic") or rng.random() < error_rate):
            is_truncated_call = move == TRUNCATED_REPLY and "tools" in request.body
            response = VLLM_TRUNCATION_ERROR if is_truncated_call else next(errors[move])
            if not is_streamed:
                return response
            return EventStream(encode_with_random_framing(build_events_with_error(request.path, response), rng))
        response = RESPONDERS_BY_THINKING_FORMAT[thinking_format](request.path, move)
        if not is_streamed:
            return ScriptedResponse(response)
        events = to_requested_events(request.body, response, rng.randint(1, 20))
        if rng.random() < 0.1 and request.body not in broken_streams:
            broken_streams.append(request.body)
            final_events = rng.choice(
                [[], [{"type": "error", "error": {"type": "api_error", "message": "Internal error"}}]]
            )
            events = events[: rng.randint(1, max(1, len(events) - 3))] + final_events
        else:
            streamed_responses.append(response)
        return EventStream(encode_with_random_framing(events, rng))

    server = point_providers_at(serve(respond_as_host))
    options = {"partner": "self", "profile": "reasoning", "catalog": catalog, "out": next(RUN_DIRECTORIES)}
    run = panelbench.run("sample", policy=f"{prefix}/model", **options)

    assert sorted(get_results(run), key=str) == sorted(expected, key=str)
    assert any(metrics.get("invalid_moves") for *_, metrics in expected)
    calls = [call for replay in run.replays() for call in replay.calls]
    assert len(server.requests) == len(calls) + len(broken_streams)
    assert {call.reply.reasoning for call in calls} - {None} == (
        set() if thinking_format == "none" else {THINKING_TEXT}
    )
    stored_responses = [json.loads(call.reply.raw) for call in calls]
    assert streamed_responses
    assert all(response in stored_responses for response in streamed_responses)
    assert all(validate_request(request.path, request.body) == request.body for request in server.requests[::5])


def respond_as_openai_reasoning_model(request):
    body, is_chat = request.body, get_api_name(request.path) == "completions"
    if "max_tokens" in body:
        return build_error_response(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    for name in ("temperature", "top_p"):
        if name in body:
            return build_error_response(
                400, f"Unsupported parameter: '{name}' is not supported with this model.", param=name
            )
    if body.get("reasoning_effort") == "none":
        return build_error_response(
            400, "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
        )
    if is_chat and "tools" in body and body["model"] == "newest":
        return build_error_response(
            400,
            "Function tools with reasoning_effort are not supported for newest in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
        )
    return respond_after_long_thinking(request, body.get("max_completion_tokens") or body["max_output_tokens"])


def respond_as_claude(request):
    for name in ("temperature", "top_p"):
        if name in request.body:
            return build_error_response(400, f"`{name}` is deprecated for this model.")
    if request.body.get("tool_choice") == {"type": "any"}:
        return build_error_response(400, 'tool_choice: type "tool" and "any" are not supported for this model.')
    if not all(turn["content"].strip() for turn in request.body["messages"]):
        return build_error_response(400, "messages: text content blocks must be non-empty")
    return respond_after_long_thinking(request, request.body["max_tokens"])


def respond_after_long_thinking(request, max_tokens):
    move = Reply.calling("pass_turn", message="") if "tools" in request.body else Reply("<selection>")
    return ScriptedResponse(respond_with_native_thinking(request.path, move if max_tokens > 2000 else TRUNCATED_REPLY))


def is_complete_without_truncation(run):
    report = run.report()
    return report["complete"] and report["usage"]["learner"]["truncated"] == 0


REASONING_MODELS = [
    ("openai/older", respond_as_openai_reasoning_model),
    ("azure/older", respond_as_openai_reasoning_model),
    ("openai-responses/newest", respond_as_openai_reasoning_model),
    ("anthropic/claude", respond_as_claude),
]


@pytest.mark.parametrize(("policy", "respond_as_model"), REASONING_MODELS)
def test_a_refusal_points_first_to_the_profile_which_is_all_that_is_needed(
    serve, point_providers_at, parse_advice, catalog, policy, respond_as_model
):
    point_providers_at(serve(respond_as_model))
    options = {"policy": policy, "partner": "self", "catalog": catalog, "out": "run"}
    with pytest.raises(SetupError) as error_info:
        panelbench.run("sample", **options)
    assert parse_advice(error_info)[0] == {"profile": "reasoning"}
    assert is_complete_without_truncation(panelbench.run("sample", **options, profile="reasoning"))


@pytest.mark.parametrize("prefix", ["openai", "azure"])
def test_a_model_that_takes_tools_only_in_responses_is_sent_there(
    serve, point_providers_at, parse_advice, catalog, prefix
):
    point_providers_at(serve(respond_as_openai_reasoning_model))
    options = {"policy": f"{prefix}/newest", "partner": "self", "profile": "reasoning", "catalog": catalog}
    with pytest.raises(SetupError) as error_info:
        panelbench.run("sample", **options)
    assert parse_advice(error_info) == [{"policy": f"{prefix}-responses/newest"}]
    assert "Rerun the command" not in str(error_info.value)
    assert is_complete_without_truncation(panelbench.run("sample", **options | parse_advice(error_info)[0]))


def test_the_readmes_first_command_works_for_a_reasoning_model(serve, point_providers_at, cli, mirror):
    readme = (Path(__file__).parents[3] / "README.md").read_text(encoding="utf-8")
    command = re.search(r"panelbench (run .*--policy openai.*)", readme)[1].split()
    point_providers_at(serve(respond_as_openai_reasoning_model))
    cli(*command, "--limit", 1, "--out", "run", status=1)  # The other panels stay pending.
    report = panelbench.load("run").report()
    assert report["scored"]
    assert (report["failed"], report["usage"]["learner"]["truncated"]) == (0, 0)
