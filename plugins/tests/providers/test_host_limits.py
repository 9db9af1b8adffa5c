"""A host's own limits never become a score, and never fail a game that another host would score."""

import pytest

import panelbench
from panelbench import RunStopped, Settings, SetupError
from tools.sampling import build_sample_catalog
from tools.scripted_provider import ScriptedResponse, build_completion, build_error_response

pytestmark = pytest.mark.usefixtures("short_backoff")

SYSTEM_PROMPT = [{"role": "system", "content": "Play fairly."}]


def create_usage(prompt_tokens, completion_tokens):
    return {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens}


@pytest.mark.parametrize("options", [{"profile": "reasoning"}, {"params": {"max_tokens": 16384}}])
def test_a_host_that_truncates_below_the_requested_cap_stops_the_run(serve, play, list_outcomes, options):
    truncated_response = build_completion("half a move", "length", create_usage(10, 1024))
    server = serve(lambda request: truncated_response if "turn 1" in request.text else "hello")
    with pytest.raises(SetupError, match="at 1,024 tokens, where 16,384 were requested") as error_info:
        play(server, turns=2, **options)
    assert "--profile" not in str(error_info.value)
    assert list_outcomes(panelbench.load("run")) == ["pending"]
    assert panelbench.load("run").report()["usage"]["learner"]["output_tokens"] == 5 + 1024
    (remedy,) = error_info.value.remedies
    assert play(server, turns=2, out="capped", **options | remedy.options).report()["complete"]


def test_a_hosts_cap_is_detected_without_token_counts(serve, play):
    truncated_response = {"choices": [{"message": {"content": "word" * 1024}, "finish_reason": "length"}]}
    server = serve(lambda request: truncated_response)
    with pytest.raises(SetupError, match="at about 1,024 tokens, where 16,384 were requested"):
        play(server, profile="reasoning")
    assert play(server, overrides={"max_tokens": 4096}, out="reachable").report()["complete"]


def test_a_reply_that_fills_the_context_under_a_large_cap_fails_no_game(serve, play, list_outcomes):
    pages = {"/props": ScriptedResponse({"default_generation_settings": {"n_ctx": 8192}})}
    server = serve(lambda request: build_completion("<think>hm", "length", create_usage(600, 7592)), pages)
    with pytest.raises(SetupError, match=r"context of 8,192 tokens.*--override learner\.max_tokens=4096"):
        play(server, profile="reasoning")
    assert list_outcomes(panelbench.load("run")) == ["pending"]


@pytest.mark.parametrize("details", [{"reason": "reasoning_deadline_exceeded"}, {"reason": None}, {}, None])
def test_a_response_that_is_incomplete_for_another_reason_is_no_host_cap(serve, play, list_replies, details):
    response = {
        "status": "incomplete",
        "incomplete_details": details,
        "output": [],
        "usage": {"input_tokens": 10, "output_tokens": 1024},
    }
    run = play(serve(lambda request: response), policy="openai-responses/model", profile="reasoning")
    assert [reply.finish_reason for reply in list_replies(run)] == ["length"]


def create_lm_studio_pages(**fields):
    return {"/api/v0/models": ScriptedResponse({"data": [{"id": "model", "max_context_length": 131072, **fields}]})}


@pytest.mark.parametrize("is_preloaded", [True, False])
@pytest.mark.parametrize(
    "empty_response",
    [
        build_completion("", usage=create_usage(0, 0)),
        build_completion("", None, create_usage(0, 0)),
        ScriptedResponse(b""),
        {"choices": []},
    ],
)
def test_lm_studios_empty_response_to_an_overflow_is_not_scored(
    serve, play, list_outcomes, empty_response, is_preloaded
):
    loaded_pages = create_lm_studio_pages(loaded_context_length=512)

    def respond(request):
        server.pages |= loaded_pages
        return empty_response if "turn 1" in request.text else "hello"

    server = serve(respond, loaded_pages if is_preloaded else create_lm_studio_pages())
    assert list_outcomes(play(server, turns=2, padding=" word" * 300)) == ["context_overflow"]
    assert len(server.requests) == 2


@pytest.mark.parametrize(("usage", "expected"), [((0, 0), "transport"), ((10, 0), "scored"), ((10, 1), "scored")])
def test_lm_studios_empty_reply_is_a_move_only_if_it_read_the_prompt(serve, play, list_outcomes, usage, expected):
    pages = create_lm_studio_pages(loaded_context_length=512)
    assert list_outcomes(play(serve(lambda request: build_completion("", usage=create_usage(*usage)), pages))) == [
        expected
    ]


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 16900 tokens. However, you requested 16954 tokens "
        "(570 in the messages, 16384 in the completion).",
        "'max_tokens' is too large: 16384. This model's maximum context length is 16900 tokens and your request "
        "has 570 input tokens (16384 > 16900 - 570).",
        "You passed 517 input tokens and requested 16384 output tokens. However, the model's context length is only "
        "16900 tokens.",
        "input length and `max_tokens` exceed context limit: 570 + 16384 > 16900",
        "The request exceeds the context",
    ],
)
@pytest.mark.parametrize("first_rejected_turn", [0, 1])
def test_max_tokens_that_overflows_the_context_with_the_prompt_fails_no_game(
    serve, play, list_outcomes, message, first_rejected_turn
):
    def respond(request):
        is_rejected = request.body["max_tokens"] > 16000 and f"turn {first_rejected_turn}" in request.text
        return build_error_response(400, message) if is_rejected else "hello"

    server, options = serve(respond), {"games": 3, "turns": 2, "profile": "reasoning"}
    with pytest.raises(SetupError, match=r"--override learner\.max_tokens=8192") as error_info:
        play(server, **options)
    assert list_outcomes(panelbench.load("run")) == ["pending"] * 3
    assert play(server, out="capped", **options, **error_info.value.remedies[0].options).report()["complete"]


def test_a_prompt_that_exceeds_the_context_by_itself_fails_under_any_cap(serve, play, list_outcomes):
    overflow_response = build_error_response(
        400, "'max_tokens' is too large: 1024. This model's maximum context length is 2048 tokens"
    )
    run = play(serve(lambda request: overflow_response), padding=" word" * 3000, settings=Settings(max_tokens=1024))
    assert list_outcomes(run) == ["context_overflow"]


@pytest.mark.parametrize(
    "rejection",
    [
        build_error_response(400, "System role not supported"),
        build_error_response(500, "System role not supported at row 1, column 54"),
        build_error_response(400, "Conversation roles must alternate user/assistant/user/assistant/..."),
        build_error_response(400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
        build_error_response(400, "This model doesn't support system messages."),
        build_error_response(400, 'Unexpected role "system".'),
        build_error_response(422, "messages.0.role: Input should be 'user' or 'assistant'"),
        build_error_response(400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
    ],
)
def test_a_template_that_rejects_a_system_message_names_the_override(serve, play, rejection):
    server = serve(lambda request: rejection if request.body["messages"][0]["role"] == "system" else "hello")
    with pytest.raises(SetupError, match="--override system_role=user") as error_info:
        play(server, partner="self", initial_messages=SYSTEM_PROMPT)
    assert play(
        server, partner="self", initial_messages=SYSTEM_PROMPT, **error_info.value.remedies[0].options
    ).report()["complete"]


@pytest.mark.parametrize("message", ["Not found", "The model does not exist"])
@pytest.mark.parametrize("rejected_game_index", [0, 39])
def test_a_404_for_one_prompt_blocks_no_other_game(serve, play, list_outcomes, message, rejected_game_index):
    server = serve(
        lambda request: (
            build_error_response(404, message) if f"game {rejected_game_index} " in request.text else "hello"
        )
    )
    with pytest.raises(SetupError, match=r"refuses some requests \(HTTP 404"):
        play(server, games=40, concurrency=1)
    assert list_outcomes(panelbench.load("run")).count("scored") == 39
    run = play(server, games=40)
    assert [replay.failure.status for replay in run.replays() if replay.failure] == [404]
    assert list_outcomes(run)[rejected_game_index] == "rejected"


def test_anthropics_spend_limit_stops_every_resume(serve, play, list_outcomes, point_providers_at):
    message = "You have reached your specified API usage limits. You will regain access on 2027-02-01."
    reply = {"content": [{"type": "text", "text": "hello"}], "stop_reason": "end_turn"}
    spend_limit_response = build_error_response(400, message, type="invalid_request_error")
    point_providers_at(serve(lambda request: spend_limit_response if request.index else reply))
    for _ in range(2):
        with pytest.raises(RunStopped, match="no quota"):
            play(policy="anthropic/model", games=2, turns=2, concurrency=1)
    assert list_outcomes(panelbench.load("run")) == ["pending"] * 2


@pytest.mark.parametrize("empty_reply", ["", " \n", "<think>Nothing to say.</think>"])
def test_self_play_with_only_empty_replies_stops_and_resumes(serve, empty_reply):
    server = serve(lambda request: empty_reply)
    options = {"policy": "openai/model", "partner": "self", "base_url": server.url, "profile": "native", "out": "run"}
    catalog = build_sample_catalog("practice/dealnodeal/role0/000")
    with pytest.raises(RunStopped, match="the last 20 replies"):
        panelbench.run("sample", catalog=catalog, **options)
    assert len(server.requests) == 20
    server.script = lambda request: "<selection>"
    assert panelbench.run("sample", catalog=catalog, **options).report()["complete"]


def test_many_games_of_only_empty_replies_stop_as_soon_as_one_would(serve):
    server = serve(lambda request: "")
    with pytest.raises(RunStopped, match="the last 20 replies"):
        panelbench.run("practice/dealnodeal", policy="openai/model", partner="self", base_url=server.url, concurrency=4)
    assert len(server.requests) <= 20 + 4 + 20


@pytest.mark.parametrize("empty_reply_count", [25, 1000])
def test_games_that_wait_for_one_with_empty_replies_are_played(serve, play, list_outcomes, empty_reply_count):
    server = serve(lambda request: "" if request.index < empty_reply_count else "hello")
    assert list_outcomes(play(server, games=30, turns=3, partner="self")) == ["scored"] * 30


@pytest.mark.parametrize("selector", ["practice/barterbench", "practice/clembench/privateshared"])
def test_empty_replies_are_moves_in_a_game_of_bounded_length(serve, list_outcomes, selector):
    server = serve(lambda request: "")
    run = panelbench.run("sample", catalog=build_sample_catalog(selector), policy="openai/model", base_url=server.url)
    assert list_outcomes(run) == ["scored"]


@pytest.mark.parametrize(
    ("fault", "expected_cause"),
    [
        *((build_error_response(status), "gateway_timeout") for status in (408, 504, 524)),
        (ScriptedResponse(b'{"choices": [', headers={"Content-Length": "500"}), "broken_stream"),
        (build_completion("half a mo", "error"), "broken_stream"),
        (build_error_response(200, code=502), "broken_stream"),
    ],
)
def test_a_retry_that_discards_a_generation_is_stored_under_its_own_cause(serve, play, fault, expected_cause):
    run = play(serve(lambda request: "hello" if request.index else fault))
    assert run.report()["retries"] == {expected_cause: 1}
