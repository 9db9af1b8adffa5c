"""An error about the model's output counts as its move, and any other 4xx is permanent. Neither is retried."""

import pytest

import panelbench
from panelbench import Reply, ToolCall
from tools.sampling import build_sample_catalog
from tools.scripted_provider import ScriptedResponse, build_completion, build_error_response
from tools.wire_formats import build_response_body

pytestmark = pytest.mark.usefixtures("short_backoff")

PYDANTIC_ERROR_TEMPLATE = (
    "1 validation error for list[function-wrap]\n  Invalid JSON: {} [type=json_invalid, input_value='[ {{...']"
)
GENERATION_ERRORS = {
    "Groq": build_error_response(400, "Tool choice is required", code="tool_use_failed", failed_generation="I pass."),
    "Groq, with no text": build_error_response(400, "tool call validation failed", code="tool_use_failed"),
    "Groq, with words of other errors": build_error_response(
        400, failed_generation="per-day rates; invalid model; prompt is too long"
    ),
    "Ollama": ScriptedResponse(
        {"error": """error parsing tool call: raw='{"message": "hi"}]', err=invalid character"""}, 500
    ),
    "OpenAI": build_error_response(
        400, "Could not finish the message because max_tokens or model output limit was reached."
    ),
    "vLLM, cut off": build_error_response(400, PYDANTIC_ERROR_TEMPLATE.format("EOF while parsing an object at line 9")),
    "vLLM, cut off, in short": build_error_response(400, "Invalid JSON: EOF"),
    "cut off, in other words": build_completion(None, "max_completion_tokens"),
    "vLLM": build_error_response(400, PYDANTIC_ERROR_TEMPLATE.format("expected value at line 1 column 1")),
    "llama.cpp": build_error_response(500, "Failed to parse tool call arguments as JSON: parse error"),
    "llama.cpp, in other words": build_error_response(
        500, "The model produced output that does not match the expected format"
    ),
    "Ollama, in XML": build_error_response(
        500, "XML syntax error on line 3: element <parameter> closed by </function>"
    ),
    "OpenAI, invalid": build_error_response(500, "The model produced invalid content.", type="model_error"),
    "vLLM, gpt-oss": build_error_response(500, "unexpected tokens remaining in message header"),
    "Gemini": {"choices": [{"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL"}]},
    "Gemini on OpenRouter": {
        "choices": [{"finish_reason": "error", "native_finish_reason": "MALFORMED_FUNCTION_CALL"}]
    },
}


@pytest.mark.parametrize("host", GENERATION_ERRORS)
def test_a_generation_error_is_an_invalid_move(serve, host):
    valid_move = Reply.calling("pass_turn", message="")
    server = serve(
        lambda request: build_response_body(request.path, valid_move) if request.index % 50 else GENERATION_ERRORS[host]
    )
    catalog = build_sample_catalog("practice/barterbench")
    run = panelbench.run("sample", policy="openai/model", base_url=server.url, catalog=catalog)
    assert run.games()[0]["metrics"]["invalid_moves"] == len(server.requests[::50]) > 0
    assert len(server.requests) == len(list(run.calls()))


@pytest.mark.parametrize(
    ("response", "expected_content", "expected_tool_calls"),
    [
        (GENERATION_ERRORS["Ollama"], '{"message": "hi"}]', ()),
        (
            build_error_response(400, failed_generation='<function=bid>{"price": </function>'),
            None,
            (ToolCall("bid", '{"price": '),),
        ),
        (build_error_response(400, failed_generation='<function=bid>{"price": 1}'), '<function=bid>{"price": 1}', ()),
        (
            build_error_response(
                400, "did not match schema", failed_generation='[{"name": "bid", "parameters": {"price": "1"}}]'
            ),
            None,
            (ToolCall("bid", '{"price": "1"}'),),
        ),
    ],
)
def test_the_move_is_what_the_model_wrote(
    serve, play, list_replies, tool, response, expected_content, expected_tool_calls
):
    (reply,) = list_replies(play(serve(lambda request: response), tools=[tool]))
    assert (reply.content, reply.tool_calls) == (expected_content, expected_tool_calls)


def test_a_generation_error_is_budgeted_and_a_truncated_one_counts_the_cap(serve, play):
    server = serve(lambda request: [GENERATION_ERRORS["Groq"], GENERATION_ERRORS["OpenAI"], "hello"][request.index])
    usage = play(server, turns=3, token_budget=1000, cost_budget=1000, price=(0, 10**6)).report()["usage"]["learner"]
    assert (usage["calls"], usage["output_tokens"], usage["cost"]) == (3, 105, 105)


@pytest.mark.parametrize(
    "response",
    [
        build_error_response(429, "Your output limit was reached for this minute"),
        build_error_response(200, "Your output limit was reached for this minute", code=429),
        build_error_response(503, "No deployment is available. Last error: tool_use_failed"),
        build_error_response(502, "Cannot read the upstream response: EOF while parsing a value at line 1 column 0"),
        build_error_response(502, "Invalid JSON: EOF"),
        build_error_response(500, "Invalid JSON from the backend: EOF"),
        build_error_response(502, "XML syntax error on line 1: element <hr> closed by </body>"),
    ],
)
def test_a_server_error_with_similar_text_is_not_treated_as_a_move(serve, play, list_replies, tool, response):
    server = serve(lambda request: "hello" if request.index else response)
    assert list_replies(play(server, tools=[tool]))[0].content == "hello"


def test_an_error_about_the_request_json_is_not_treated_as_a_move(serve, play, list_outcomes, tool):
    server = serve(
        lambda request: (
            build_error_response(400, "Invalid JSON body: unexpected EOF") if "game 1" in request.text else "hello"
        )
    )
    assert list_outcomes(play(server, games=3, tools=[tool])) == ["scored", "rejected", "scored"]


def test_error_text_inside_an_interrupted_reply_is_not_treated_as_a_move(serve, play, list_replies):
    server = serve(lambda request: "hello" if request.index else build_completion("error parsing tool call", "error"))
    assert list_replies(play(server))[0].content == "hello"


@pytest.mark.parametrize(
    ("response", "expected_kind"),
    [
        (ScriptedResponse([{"error": {"message": "Blocked: PROHIBITED_CONTENT"}}], 400), "content_filter"),
        (build_error_response(400, "Input may be inappropriate", code="data_inspection_failed"), "content_filter"),
        (build_error_response(200, "Invalid prompt", code="invalid_prompt"), "content_filter"),
        (
            build_error_response(400, "The input (9 tokens) is longer than the model's context length (8 tokens)."),
            "context_overflow",
        ),
        (build_error_response(400, "Unheard of"), "rejected"),
        (build_error_response(400, "Invalid JSON: EOF while parsing your request"), "rejected"),
        (ScriptedResponse(b"<html>Too large</html>", 413), "rejected"),
        (build_error_response(422), "rejected"),
        (build_error_response(400, "Bad input: 'my per-day wage'"), "rejected"),
        (build_error_response(422, "Invalid model output"), "rejected"),
        (build_error_response(451), "rejected"),
        (build_error_response(200, "Unheard of", code=400), "rejected"),
    ],
)
def test_a_rejection_is_permanent_without_retry_failed(serve, play, list_outcomes, response, expected_kind):
    server = serve(lambda request: response if "game 1" in request.text else "hello")
    assert list_outcomes(play(server, games=3)) == ["scored", expected_kind, "scored"]
    server.script = lambda request: "hello"
    assert list_outcomes(play(server, games=3)) == ["scored", expected_kind, "scored"]
    assert sum("game" in request.text for request in server.requests) == 3
    assert list_outcomes(play(server, games=3, retry_failed=expected_kind)) == ["scored"] * 3


@pytest.mark.parametrize("finish_reason", ["PROHIBITED_CONTENT", "SAFETY", "content_filter: RECITATION", "sensitive"])
def test_a_filtered_reply_is_not_retried_under_any_finish_reason(serve, play, finish_reason):
    server = serve(lambda request: build_completion(None, finish_reason))
    assert play(server).report()["usage"]["learner"]["filtered"] == len(server.requests) == 1
