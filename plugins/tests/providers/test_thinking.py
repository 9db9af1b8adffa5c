"""Thinking is never parsed as the move, and never silently consumes a frozen token cap."""

import json

import pytest

import panelbench
from panelbench import SetupError
from panelbench.providers.formats.thinking import HIDDEN_THINKING
from tools.sampling import build_sample_catalog
from tools.scripted_provider import ScriptedResponse, build_completion, build_error_response

DEALNODEAL_PANEL = "practice/dealnodeal/role0/000"
ALL_REASONING_USAGE = {
    "prompt_tokens": 10,
    "completion_tokens": 100,
    "completion_tokens_details": {"reasoning_tokens": 100},
}


def respond_after_thinking(request):
    """Respond as a model that needs a cap of at least 1,000 tokens to finish thinking."""
    if request.body["max_tokens"] < 1000:
        return build_completion(None, "length", ALL_REASONING_USAGE)
    return build_completion("hello", reasoning="hm")


def count_truncated(run, role="learner"):
    return run.report()["usage"][role]["truncated"]


@pytest.mark.parametrize(
    ("response", "content", "reasoning"),
    [
        (build_completion(" <think>\nhm\n</think>\n\nCLUE: x "), "CLUE: x ", "hm"),
        (build_completion("<think></think>CLUE: x"), "CLUE: x", None),
        (build_completion("hm\n</think>\n\nCLUE: x"), "CLUE: x", "hm"),
        (build_completion("<THINKING>a</THINKING> <think>b</think>c</think> x"), "x", "a\n\nb\n\nc"),
        (build_completion("[THINK]hm[/THINK]x"), "x", "hm"),
        (build_completion("◁think▷hm◁/think▷x"), "x", "hm"),
        (build_completion("<seed:think>hm</seed:think>x"), "x", "hm"),
        (
            build_completion("<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>x"),
            "x",
            "hm",
        ),
        (build_completion("analysisWe need a clue.assistantfinalCLUE: x"), "CLUE: x", "We need a clue."),
        (build_completion("<|START_THINKING|>hm<|END_THINKING|><|START_RESPONSE|>x<|END_RESPONSE|>"), "x", "hm"),
        (build_completion([{"text": "hm", "thought": True}, {"text": "x"}]), "x", "hm"),
        (build_completion("analysisWe need", "length"), None, "We need"),
        (build_completion("analysis shows x"), "analysis shows x", None),
        (build_completion("<think>hm, or", "length"), None, "hm, or"),
        (build_completion("hm, or", "length", reasoning_content="hm, or\n"), None, "hm, or"),
        (build_completion("CLUE: x", "length", reasoning_content="hm"), "CLUE: x", "hm"),
        (build_completion("</think>" * 100 + "hm</think>x"), None, "hm</think>x"),
        (build_completion("\n\nx", reasoning_content="hm"), "x", "hm"),
        (build_completion("\n\nx", reasoning_content="\n\n"), "x", None),
        (build_completion("b</think>x", reasoning="a", reasoning_content="a"), "x", "a\n\nb"),
        (
            build_completion("x", reasoning_details=[{"type": "reasoning.encrypted", "data": "e30="}]),
            "x",
            HIDDEN_THINKING,
        ),
        (build_completion([{"type": "text", "text": "hm", "thought": True}, {"type": "text", "text": "x"}]), "x", "hm"),
        (build_completion([{"type": "reasoning", "text": "hm"}, {"type": "text", "text": "x"}]), "x", "hm"),
        (build_error_response(400, failed_generation="<think>hm</think>x"), "x", "hm"),
        (build_completion(" x <think>aloud</think> y"), " x <think>aloud</think> y", None),
        (build_completion(" <selection> I think so"), " <selection> I think so", None),
    ],
)
def test_thinking_is_stored_apart_from_the_move(serve, play, list_replies, response, content, reasoning):
    (reply,) = list_replies(play(serve(lambda request: response), profile="native"))
    assert (reply.content, reply.reasoning) == (content, reasoning)
    assert json.loads(reply.raw) == getattr(response, "body", response)


@pytest.mark.parametrize(("profile", "expected_move"), [("reasoning", None), ("native", "my values are")])
@pytest.mark.parametrize("truncated_game", ["game 0", "game 2"])
@pytest.mark.parametrize("is_resumed", [False, True])
def test_a_truncated_reply_without_a_tag_depends_on_no_other_reply(
    serve, play, list_replies, profile, expected_move, truncated_game, is_resumed
):
    def respond(request):
        return build_completion("my values are", "length") if truncated_game in request.text else "hm</think>hello"

    server = serve(respond)
    if is_resumed:
        server.script = lambda request: (
            build_error_response(402) if truncated_game in request.text else respond(request)
        )
        with pytest.raises(panelbench.RunStopped):
            play(server, games=3, concurrency=1, profile=profile)
        server.script = respond
    run = play(server, games=3, concurrency=1, profile=profile)
    assert [reply.content for reply in list_replies(run) if reply.finish_reason == "length"] == [expected_move]


def test_a_truncated_reply_after_hidden_thinking_is_the_move(serve, play, list_replies):
    usage = {
        "prompt_tokens": 10,
        "completion_tokens": 16_384,
        "completion_tokens_details": {"reasoning_tokens": 16_383},
    }
    server = serve(lambda request: build_completion("GO: no", "length", usage))
    assert [reply.content for reply in list_replies(play(server, profile="reasoning"))] == ["GO: no"]


def test_thinking_may_mention_its_opening_tag_under_the_reasoning_profile(serve, play, list_replies):
    server = serve(lambda request: "no <think> is needed</think>hello")
    assert [reply.content for reply in list_replies(play(server, profile="reasoning"))] == ["hello"]


def test_an_empty_thinking_block_does_not_change_the_score(serve):
    catalog = build_sample_catalog("practice/clembench/taboo/describer")
    reference_run = panelbench.run("sample", policy="reference", catalog=catalog)
    clue = next(reference_run.replays()).calls[0].reply.content
    server = serve(lambda request: f"<think>\n\n</think>\n\n{clue}")
    run = panelbench.run("sample", policy="openai/model", partner="reference", base_url=server.url, catalog=catalog)
    assert run.games()[0]["primary"] == reference_run.games()[0]["primary"] == 1.0


def test_thinking_is_never_sent_to_the_partner(serve):
    server = serve(
        lambda request: "my values are secret\n</think>\n\n" + ("<selection>" if request.index else "half each")
    )
    options = {
        "partner": "self",
        "profile": "reasoning",
        "base_url": server.url,
        "catalog": build_sample_catalog(DEALNODEAL_PANEL),
    }
    run = panelbench.run("sample", policy="openai/model", **options)
    assert [call["content"] for call in run.calls()][:2] == ["half each", "<selection>"]
    assert "secret" not in json.dumps([request.body for request in server.requests])
    assert panelbench.verify(run.folder, catalog=options["catalog"]).passed


def test_a_cap_that_is_spent_on_thinking_stops_the_command_at_once(serve, cli):
    server = serve(respond_after_thinking)
    run_arguments = (
        "run",
        "practice/dealnodeal",
        "--policy",
        "openai/model",
        "--partner",
        "self",
        "--base-url",
        server.url,
    )
    stderr = cli(*run_arguments, "--out", "run", status=2).stderr
    assert "--profile reasoning" in stderr
    assert "--profile native" in stderr
    assert len(server.requests) <= 8
    assert panelbench.load("run").report()["pending"] == 200


@pytest.mark.parametrize(
    "response",
    [
        build_completion("hello", reasoning="hm"),
        build_completion("<think>hm</think>hello"),
        build_completion("hello", usage={"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 150}),
        build_completion("hello", thinking_blocks=[{"type": "redacted_thinking", "data": "e30="}]),
    ],
)
def test_any_sign_of_thinking_stops_the_run_unless_the_cap_was_chosen(serve, play, response):
    server = serve(lambda request: response)
    with pytest.raises(SetupError, match="thinks before it answers"):
        play(server)
    for number, max_tokens_options in enumerate(
        [{"overrides": {"max_tokens": 100}}, {"params": {"max_completion_tokens": 900}}]
    ):
        assert play(server, out=str(number), **max_tokens_options).report()["complete"]


@pytest.mark.parametrize("remedy_index", [0, 1])
@pytest.mark.parametrize(
    ("role", "options"),
    [
        ("learner", {"policy": "openai/thinker"}),
        ("learner", {"policy": "openai/thinker", "partner": "self"}),
        ("learner", {"policy": "openai/thinker", "partner": "openai/plain"}),
        ("partner", {"policy": "openai/plain", "partner": "openai/thinker"}),
        ("partner", {"policy": "openai/plain", "partner": "openai/thinker", "profile": "reasoning"}),
    ],
)
def test_both_suggested_profiles_work_in_the_same_directory(serve, play, parse_advice, role, options, remedy_index):
    server = serve(lambda request: respond_after_thinking(request) if request.body["model"] == "thinker" else "hello")
    with pytest.raises(SetupError) as error_info:
        play(server, games=3, **options)
    run = play(server, games=3, **options, **parse_advice(error_info)[remedy_index])
    assert run.report()["complete"]
    assert count_truncated(run, role) == 3 * remedy_index


def test_a_plain_reply_that_was_in_flight_does_not_tie_the_directory_to_the_frozen_cap(serve, play):
    server = serve(
        lambda request: (
            respond_after_thinking(request)
            if "game 0" in request.text
            else ScriptedResponse(build_completion(), delay_seconds=0.2)
        )
    )
    with pytest.raises(SetupError):
        play(server, games=2)
    assert play(server, games=2, profile="reasoning").report()["complete"]


def test_the_replies_that_stop_a_run_are_in_its_cost(serve, play):
    server = serve(respond_after_thinking)
    with pytest.raises(SetupError):
        play(server, games=3, price=(0, 10**6))
    usage = panelbench.load("run").report()["usage"]["learner"]
    assert (usage["calls"], usage["output_tokens"]) == (0, 100 * len(server.requests))


def test_a_dropped_reply_is_counted_when_it_is_asked_again(serve):
    server = serve(lambda request: build_completion("<selection>", reasoning="hm") if request.index else "half each")
    catalog = build_sample_catalog(DEALNODEAL_PANEL)
    options = {"policy": "openai/model", "partner": "self", "base_url": server.url, "price": (0, 10**6), "out": "run"}
    for _ in range(2):
        with pytest.raises(SetupError):
            panelbench.run("sample", catalog=catalog, **options)
    report = panelbench.run("sample", catalog=catalog, profile="native", **options).report()
    assert report["retries"] == {"dropped_reply": 2}
    assert sum(usage["cost"] for usage in report["usage"].values()) == 5 * len(server.requests)
    assert panelbench.verify("run", catalog=catalog).passed


def test_the_native_profile_resumes_a_run_that_stopped_on_thinking(serve, play):
    server = serve(lambda request: respond_after_thinking(request) if "turn 2" in request.text else "hello")
    with pytest.raises(SetupError, match="another --out"):
        play(server, turns=3)
    assert count_truncated(play(server, turns=3, profile="native")) == 1
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    "options",
    [{}, {"profile": "reasoning"}, {"overrides": {"learner.max_tokens": 200}, "partner": "self"}],
)
@pytest.mark.parametrize(
    "truncated_response", [build_completion("", "length"), build_error_response(400, "Could not finish the message")]
)
def test_twenty_replies_that_are_cut_off_before_any_move_stop_the_run(
    serve, play, parse_advice, options, truncated_response
):
    required_tokens = 20_000 if "profile" in options else 1000
    server = serve(lambda request: truncated_response if request.body["max_tokens"] < required_tokens else "hello")
    with pytest.raises(SetupError, match="first 20 replies") as error_info:
        play(server, turns=30, **options)
    larger_cap_options, *resume_options = parse_advice(error_info)
    assert count_truncated(play(server, turns=30, out="other", **options | larger_cap_options)) == 0
    assert resume_options == [{"profile": "native"}] * ("profile" not in options)
    if resume_options:
        assert count_truncated(play(server, turns=30, **options, **resume_options[0])) == 30


@pytest.mark.parametrize("field", ["max_tokens", "max_completion_tokens"])
def test_a_cap_that_is_a_parameter_is_counted_and_raised_as_one(serve, play, field):
    server = serve(lambda request: build_error_response(400, "Could not finish the message"))
    with pytest.raises(SetupError, match=f"--param {field}=18000"):
        play(server, turns=30, params={field: 9000})
    assert panelbench.load("run").report()["usage"]["learner"]["output_tokens"] == 20 * 9000


@pytest.mark.parametrize("thinking_text", ["Okay, so I need to find a clue", "First, the items are", "首先"])
def test_twenty_replies_of_thinking_without_a_tag_stop_the_run(serve, play, parse_advice, list_replies, thinking_text):
    server = serve(
        lambda request: (
            build_completion(thinking_text, "length")
            if request.body["max_tokens"] < 1000
            else f"{thinking_text}</think>hello"
        )
    )
    with pytest.raises(SetupError, match="first 20 replies") as error_info:
        play(server, turns=30)
    larger_cap_options, resume_options = parse_advice(error_info)
    assert [reply.content for reply in list_replies(play(server, turns=30, out="other", **larger_cap_options))] == [
        "hello"
    ] * 30
    assert count_truncated(play(server, turns=30, **resume_options)) == 30


def test_the_stop_for_cut_off_replies_keeps_those_in_flight(serve, play):
    server = serve(lambda request: ScriptedResponse(build_completion(None, "length"), delay_seconds=0.05))
    with pytest.raises(SetupError, match="first 20 replies"):
        play(server, games=100, profile="reasoning")
    assert panelbench.load("run").report()["usage"]["learner"]["calls"] == len(server.requests) - 1


def test_cut_off_replies_stop_nothing_if_one_was_finished_or_they_hold_text_under_a_profile(serve, play, capsys):
    server = serve(lambda request: "hello" if request.index == 19 else build_completion(None, "length"))
    assert count_truncated(play(server, turns=45)) == 44
    verbose_server = serve(lambda request: build_completion("<think>hm</think>I take", "length"))
    assert count_truncated(play(verbose_server, turns=25, profile="reasoning", out="wordy")) == 25
    assert capsys.readouterr().err.count("Warning: the first 20 replies") == 1


def test_the_profile_is_the_learners_and_is_shared_only_in_self_play(serve, play, tool):
    server = serve()
    play(server, partner="openai/other", profile="reasoning", tools=[tool])
    play(server, partner="self", profile="reasoning", tools=[tool], out="self")
    setting_names = ("max_tokens", "temperature", "top_p", "tool_choice")
    sent_settings = [[request.body.get(name) for name in setting_names] for request in server.requests]
    profile_settings = [16_384, None, None, "auto"]
    assert sent_settings == [profile_settings, [100, 0.5, 0.9, "required"], profile_settings, profile_settings]
