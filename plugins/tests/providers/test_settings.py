"""No frozen setting is silently dropped, and no prompt is silently truncated."""

import pickle
from pathlib import Path

import pytest

from panelbench import Price, SeatOptions, Settings, SetupError
from panelbench.running.resolver import build_policy
from panelbench_core.catalog import Catalog
from tools.scripted_provider import ScriptedResponse, build_completion, build_error_response

LONG_CONTEXT = Settings(context_tokens=32768)


def test_a_model_without_tool_support_stops_the_run(serve, play, tool):
    with pytest.raises(SetupError, match="takes no tools"):
        play(serve(lambda request: build_error_response(400, "model does not support tools")), tools=[tool])


def test_the_token_cap_is_sent_under_the_field_that_the_server_requires(serve, play):
    refusal = build_error_response(
        400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    )
    server = serve(lambda request: refusal if "max_tokens" in request.body else "hello")
    report = play(server, turns=2).report()
    assert [request.body.get("max_completion_tokens") for request in server.requests] == [None, 100, 100]
    assert (report["complete"], report["overrides"]) == (True, {})
    assert report["usage"]["learner"]["retries"] == {"renamed_field": 1}


def test_an_override_can_be_for_one_seat_even_in_self_play(serve, play):
    server = serve()
    play(server, partner="self", overrides={"max_tokens": 7, "partner.max_tokens": 8, "learner.temperature": None})
    assert [(request.body["max_tokens"], request.body.get("temperature")) for request in server.requests] == [
        (7, None),
        (8, 0.5),
    ]


def test_command_line_overrides_are_sent_and_labelled_and_prevent_comparison(provider, cli):
    server = provider()
    run_arguments = (
        "run",
        "practice/dealnodeal/role0/000",
        "--policy",
        "openai/a",
        "--partner",
        "openai/b",
        "--base-url",
        server.url,
    )
    output = cli(*run_arguments, "--out", "changed", "--override", "Top-P = OMIT", "--override", "max_tokens=9").stdout
    assert server.fetch_stats()["settings"] == [{"temperature": 1, "max_tokens": 9}]
    assert "max_tokens" in output
    cli(*run_arguments, "--out", "frozen")
    assert "partner" in cli("compare", "changed", "frozen", status=2).stderr


def test_a_worker_can_rebuild_a_policy_from_pickled_options(dead_url, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    options = SeatOptions(base_url=dead_url, concurrency=3, overrides={"top_p": None}, price=Price(1, 2))
    original_policy = build_policy(Catalog.installed(), "openai/model", options)
    pickled_options = pickle.dumps(options)
    rebuilt_policy = build_policy(Catalog.installed(), "openai/model", pickle.loads(pickled_options))
    assert b"secret" not in pickled_options
    assert pickle.loads(pickled_options) == options
    assert rebuilt_policy.limiter is not original_policy.limiter


def create_ollama_pages(context_tokens, name="model:latest"):
    return {"/api/ps": ScriptedResponse({"models": [{"name": name, "context_length": context_tokens}]})}


def create_llama_cpp_pages(context_tokens, tools=True):
    properties = {
        "default_generation_settings": {"n_ctx": context_tokens},
        "chat_template_caps": {"supports_tools": tools},
    }
    return {"/props": ScriptedResponse(properties)}


def create_vllm_pages(context_tokens):
    return {
        "/v1/models": ScriptedResponse(
            {"data": [{"id": "other", "max_model_len": 9}, {"id": "model", "max_model_len": context_tokens}]}
        )
    }


def test_ollama_with_a_small_context_is_refused_before_anything_is_written(serve, play, parse_advice):
    def load_model(request):
        server.pages |= create_ollama_pages(4096)
        return "hello"

    server = serve(load_model, create_ollama_pages(99999, "another:latest"))
    with pytest.raises(SetupError, match="OLLAMA_CONTEXT_LENGTH=32768") as error_info:
        play(server, settings=LONG_CONTEXT)
    assert [request.path for request in server.requests] == ["/api/generate"]
    assert not Path("run").exists()
    assert play(server, settings=LONG_CONTEXT, **parse_advice(error_info)[0]).report()["complete"]


@pytest.mark.parametrize(
    ("model_names", "refreshed_models", "is_refused"),
    [(["twin"], [], True), (["other", "twin"], ["twin"], True), (["other", "twin"], ["other", "twin"], False)],
)
def test_ollamas_context_is_found_under_the_name_of_a_model_with_the_same_weights(
    serve, play, model_names, refreshed_models, is_refused
):
    def create_loaded_pages(refreshed_models):
        models = [
            {"name": name, "context_length": 4096, "expires_at": name in refreshed_models} for name in model_names
        ]
        return {"/api/ps": ScriptedResponse({"models": models})}

    def load_model(request):
        server.pages |= create_loaded_pages(refreshed_models)
        return "hello"

    server = serve(load_model, create_loaded_pages([]))
    if is_refused:
        with pytest.raises(SetupError, match="context of 4,096 tokens"):
            play(server, settings=LONG_CONTEXT)
    else:
        assert play(server, settings=LONG_CONTEXT).report()["complete"]


@pytest.mark.parametrize("pages", [create_llama_cpp_pages(8192), create_vllm_pages(8192)])
def test_a_small_context_on_a_server_that_refuses_long_prompts_is_a_warning(serve, play, capsys, pages):
    assert play(serve(pages=pages), settings=LONG_CONTEXT).report()["complete"]
    assert "a context of 8,192 tokens" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("pages", "expected_message"),
    [(create_ollama_pages(8192), "tool_choice=auto"), (create_llama_cpp_pages(8192, False), "template")],
)
def test_a_server_that_is_known_to_ignore_tools_gets_no_request(serve, play, tool, pages, expected_message):
    server = serve(pages=pages)
    with pytest.raises(SetupError, match=expected_message):
        play(server, tools=[tool])
    assert not server.requests


def create_counting_script(count_kept_tokens):
    """Return a script that reports one token per word and four per message, for the prompt after truncation."""

    def respond(request):
        message_token_counts = [len(message["content"].split()) + 4 for message in request.body["messages"]]
        return build_completion(
            usage={"prompt_tokens": count_kept_tokens(message_token_counts), "completion_tokens": 1}
        )

    return respond


@pytest.mark.parametrize(
    ("count_kept_tokens", "word_count", "pages", "expected_outcome"),
    [
        (sum, 40, {}, "scored"),
        (sum, 40, create_ollama_pages(4096), "scored"),
        (lambda message_token_counts: 0, 40, {}, "scored"),
        (lambda message_token_counts: sum(message_token_counts[-8:]), 40, {}, "context_overflow"),
        (lambda message_token_counts: min(sum(message_token_counts), 512), 900, {}, "context_overflow"),
    ],
)
def test_a_truncated_prompt_yields_no_score(
    serve, play, list_outcomes, count_kept_tokens, word_count, pages, expected_outcome
):
    run = play(serve(create_counting_script(count_kept_tokens), pages), turns=11, padding=" word" * word_count)
    assert list_outcomes(run) == [expected_outcome]


@pytest.mark.parametrize("pages", [create_ollama_pages(512), create_llama_cpp_pages(512)])
def test_a_prompt_that_fills_the_served_context_yields_no_score(serve, play, list_outcomes, pages):
    server = serve(create_counting_script(lambda message_token_counts: min(sum(message_token_counts), 512)), pages)
    assert list_outcomes(play(server, padding=" a" * 520)) == ["context_overflow"]


def test_hosts_that_count_one_prompt_differently_fail_no_game(serve, play, list_outcomes):
    count_exactly = create_counting_script(sum)

    def respond_through_gateway(request):
        response = count_exactly(request)
        response["usage"]["prompt_tokens"] += 200 + 25 * (request.index % 2)
        return response

    assert list_outcomes(play(serve(respond_through_gateway), turns=12)) == ["scored"]


REFUSALS = {
    "temperature": (
        lambda body: "temperature" in body,
        build_error_response(400, "Unsupported value", param="temperature"),
    ),
    "both": (
        lambda body: "temperature" in body and "top_p" in body,
        build_error_response(400, "`temperature` and `top_p` cannot both be specified for this model"),
    ),
    "any cap": (lambda body: "max_tokens" in body, build_error_response(422, "max_tokens is not permitted")),
    "forced tools": (lambda body: body.get("tool_choice") == "required", build_error_response(400, "bad tool_choice")),
    "no host": (
        lambda body: "top_p" in body,
        build_error_response(404, "No endpoints found that can handle the requested parameters"),
    ),
    "ignored cap": (
        lambda body: "max_tokens" in body,
        build_completion("on " * 400, usage={"prompt_tokens": 9, "completion_tokens": 400}),
    ),
}


@pytest.mark.parametrize("refusal", REFUSALS)
@pytest.mark.parametrize(
    "seat_options",
    [
        {"policy": "openai/picky", "partner": "openai/plain"},
        {"policy": "openai/picky", "partner": "self"},
        {"policy": "openai/plain", "partner": "openai/picky", "profile": "reasoning"},
    ],
)
def test_each_remedy_for_a_refused_setting_works_in_the_same_directory(
    serve, play, parse_advice, tool, refusal, seat_options
):
    is_refused, response = REFUSALS[refusal]
    server = serve(
        lambda request: response if request.body["model"] == "picky" and is_refused(request.body) else "hello"
    )
    for run_directory, remedy_index in {"first": 0, "last": -1}.items():
        with pytest.raises(SetupError) as error_info:
            play(server, tools=[tool], out=run_directory, **seat_options)
        assert play(
            server, tools=[tool], out=run_directory, **seat_options, **parse_advice(error_info)[remedy_index]
        ).report()["complete"]


@pytest.mark.parametrize(
    ("message", "expected_max_tokens"),
    [
        ("max_tokens: 16384 > 8192, which is the maximum allowed for claude-3-5-20241022", "8192"),
        ("max_tokens is too large: 16384. This model supports at most 4,096 completion tokens", "4096"),
        ("'max_tokens' is too large: 16384. This model's maximum context length is 8192 tokens", "4096"),
        ("max_tokens=16384 cannot be greater than max_model_len=max_total_tokens=8192", "4096"),
        ("`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 9 `inputs` tokens and 16384", "4096"),
        ("`max_new_tokens` must be <= 2048. Given: 16384", "2048"),
    ],
)
def test_the_remedy_for_an_excessive_cap_fits_the_limit(serve, play, parse_advice, message, expected_max_tokens):
    server = serve(lambda request: build_error_response(400, message) if request.body["max_tokens"] > 8192 else "hello")
    with pytest.raises(SetupError) as error_info:
        play(server, profile="reasoning")
    assert parse_advice(error_info) == [{"overrides": {"learner.max_tokens": expected_max_tokens}}]
    assert play(server, profile="reasoning", **parse_advice(error_info)[0]).report()["complete"]


def test_the_profile_is_not_advised_against_the_users_own_override(serve, play, parse_advice):
    with pytest.raises(SetupError) as error_info:
        play(serve(lambda request: REFUSALS["temperature"][1]), overrides={"temperature": 2})
    assert parse_advice(error_info) == [{"overrides": {"learner.temperature": "omit"}}]


def test_no_thinking_is_advised_only_where_it_may_work_and_never_twice(serve, play, parse_advice, tool):
    def respond(request):
        if "reasoning_effort" in request.body:
            return build_error_response(400, "'reasoning_effort' does not support 'none' with this model")
        return build_error_response(400, "Function tools with reasoning_effort are not supported")

    server = serve(respond)
    with pytest.raises(SetupError) as error_info:
        play(server, tools=[tool])
    responses_api_options, no_thinking_options = parse_advice(error_info)
    assert responses_api_options == {"policy": "openai-responses/model", "profile": "reasoning"}
    with pytest.raises(SetupError, match="without the override") as error_info:
        play(server, tools=[tool], **no_thinking_options)
    assert parse_advice(error_info) == [responses_api_options]


def test_an_error_that_names_an_accepted_setting_fails_only_its_game(serve, play, list_outcomes):
    server = serve(
        lambda request: build_error_response(400, "the temperature is too high") if "0 turn 1" in request.text else "hi"
    )
    assert list_outcomes(play(server, games=2, turns=2)) == ["rejected", "scored"]


def test_a_server_specific_field_is_set_with_a_param_for_either_seat(serve, cli):
    refusal = build_error_response(400, "parameter.enable_thinking must be set to false for non-streaming calls")
    server = serve(lambda request: "<selection>" if request.body.get("enable_thinking") is False else refusal)
    seat_options = ("--policy", "openai/a", "--partner", "openai/b", "--base-url", server.url)
    params = ("--param", "enable_thinking=false", "--param", "extra.a=1", "--partner-param", "enable_thinking=false")
    assert "enable_thinking" in cli("run", "practice/dealnodeal/role0/000", *seat_options, *params).stdout
    assert {request.body["model"]: request.body.get("extra") for request in server.requests} == {
        "a": {"a": 1},
        "b": None,
    }


def test_a_param_is_merged_into_the_request_body_and_replaces_a_setting(serve, play, point_providers_at):
    server = point_providers_at(serve())
    params = {"provider.only": ["Lambda"], "max_completion_tokens": 900, "top_p": None, "temperature": 0}
    play(policy="openrouter/vendor/model", params=params)
    body = server.requests[0].body
    assert body["provider"] == {"require_parameters": True, "only": ["Lambda"]}
    assert (body["max_completion_tokens"], body["temperature"]) == (900, 0)
    assert body.keys().isdisjoint({"max_tokens", "top_p"})


def test_a_refused_param_is_named_and_fails_no_game(serve, play):
    server = serve(
        lambda request: build_error_response(400, "Unknown field: top_k") if "top_k" in request.body else "hello"
    )
    with pytest.raises(SetupError, match=r"refuses the field top_k .* --param"):
        play(server, params={"top_k": 3})
    assert play(server).report()["complete"]


@pytest.mark.parametrize(
    ("policy", "options", "ignored_settings"),
    [
        ("openai/gemini-3.6-flash", {}, ["temperature"]),
        ("openrouter/google/gemini-4-pro", {}, ["temperature"]),
        ("openai/deepseek-reasoner", {}, ["temperature", "top_p"]),
        ("openrouter/anthropic/claude-opus-4.7", {}, ["temperature", "top_p"]),
        ("openai/gemini-3.6-flash", {"profile": "reasoning"}, []),
        ("openai/gemini-2.5-flash", {}, []),
        ("openrouter/anthropic/claude-opus-4-20250514", {}, []),
    ],
)
def test_a_setting_that_is_known_to_be_ignored_labels_the_run(
    serve, play, point_providers_at, policy, options, ignored_settings
):
    point_providers_at(serve())
    output = play(policy=policy, **options).describe()
    ignored_lines = "".join(line for line in output.splitlines() if "ignore" in line)
    assert [name for name in ("temperature", "top_p") if name in ignored_lines] == ignored_settings


def test_a_setting_that_is_refused_because_of_a_param_points_to_the_profile(serve, play, parse_advice):
    server = serve(
        lambda request: build_error_response(400, "`temperature` may only be set to 1 when thinking is enabled")
    )
    with pytest.raises(SetupError) as error_info:
        play(server, params={"thinking.type": "adaptive"})
    assert parse_advice(error_info)[0] == {"profile": "reasoning"}
