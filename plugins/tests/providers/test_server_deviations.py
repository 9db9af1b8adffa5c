"""Redirects, response variants and chat templates that must not change a score."""

import pytest

from panelbench import Reply, RunStopped, SetupError
from tools.scripted_provider import ScriptedResponse, build_completion, build_error_response
from tools.wire_formats import build_response_body

pytestmark = pytest.mark.usefixtures("short_backoff")

SYSTEM_MESSAGE = {"role": "system", "content": "Be fair."}
USAGE_WITHOUT_OUTPUT = {"prompt_tokens": 10, "completion_tokens": 0}


def build_redirect(location, status=303):
    return ScriptedResponse(b"", status, {"Location": location})


@pytest.mark.parametrize("is_absolute", [True, False])
def test_a_same_origin_303_is_polled_without_resending_the_request(serve, play, list_replies, is_absolute):
    server = serve(pages={"/result?id=a%2Fb": build_redirect("/final"), "/final": ScriptedResponse(build_completion())})
    server.script = lambda request: build_redirect(f"{server.root_url * is_absolute}/result?id=a%2Fb")
    assert [reply.content for reply in list_replies(play(server))] == ["hello"]
    assert len(server.requests) == 1


@pytest.mark.parametrize("status", [307, 308])
def test_a_same_origin_307_or_308_resends_the_body_and_credentials(serve, play, status):
    server = serve(lambda request: "hello" if request.index else build_redirect(f"{server.root_url}/moved", status))
    assert play(base_url=server.url.replace("//", "//me:hunter2@")).report()["complete"]
    original_request, redirected_request = server.requests
    assert (redirected_request.path, redirected_request.body, redirected_request.headers) == (
        "/moved",
        original_request.body,
        original_request.headers,
    )


@pytest.mark.parametrize("status", [303, 307])
def test_a_cross_origin_redirect_is_not_followed(serve, play, status):
    other_server = serve(pages={"/result": ScriptedResponse(build_completion())})
    with pytest.raises(SetupError, match="redirect"):
        play(serve(lambda request: build_redirect(f"{other_server.root_url}/result", status)))
    assert not other_server.requests


def test_a_redirect_loop_is_a_failed_call(serve, play):
    server = serve(
        lambda request: "hello" if request.index else build_redirect("/loop"), {"/loop": build_redirect("/loop")}
    )
    report = play(server).report()
    assert (report["complete"], sum(report["retries"].values())) == (True, 1)


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("phases", "expected"),
    [
        (["commentary", "final_answer"], "1"),
        (["commentary", None], "1"),
        ([None, "final_answer", "commentary"], "1"),
        (["commentary"], None),
        ([None, None], "01"),
    ],
)
def test_only_the_final_answer_is_the_move(serve, play, list_replies, stream, phases, expected):
    items = [
        build_response_body("responses", Reply(str(index)))["output"][0] | {"phase": phase}
        for index, phase in enumerate(phases)
    ]
    server = serve(lambda request: build_response_body("responses", Reply()) | {"output": items})
    (reply,) = list_replies(play(server, policy="openai-responses/model", params={"stream": stream}))
    assert (reply.content, reply.reasoning) == (expected, None)


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    "details", [{"reason": "reasoning_deadline_exceeded"}, {"reason": "new"}, {"reason": None}, {}]
)
def test_an_incomplete_response_is_a_truncated_move_that_counts_against_the_budget(serve, play, stream, details):
    response = build_response_body("responses", Reply("half")) | {"status": "incomplete", "incomplete_details": details}
    server = serve(lambda request: response)
    options = {"policy": "openai-responses/model", "params": {"stream": stream}, "turns": 5}
    with pytest.raises(RunStopped, match="budget"):
        play(server, token_budget=20, **options)
    assert len(server.requests) == 2
    assert play(server, **options).report()["usage"]["learner"]["truncated"] == len(server.requests) == 5


@pytest.mark.parametrize(
    ("prefix", "empty_response"),
    [
        ("openai", build_completion("", None, USAGE_WITHOUT_OUTPUT)),
        ("openai", build_completion(None, "", USAGE_WITHOUT_OUTPUT)),
        ("openai", build_completion("\n", None, USAGE_WITHOUT_OUTPUT)),
        ("openai", build_completion([], None, {"prompt_tokens": 0, "completion_tokens": 0})),
        ("openai", {"choices": [{"message": {"content": ""}}]}),
        ("openai", build_completion("\n", None, {"prompt_tokens": 0, "completion_tokens": 0})),
        (
            "openai-responses",
            build_response_body("responses", Reply()) | {"usage": {"input_tokens": 10, "output_tokens": 0}},
        ),
    ],
)
def test_an_empty_reply_without_a_finish_reason_or_tokens_is_retried(serve, play, list_replies, prefix, empty_response):
    server = serve(
        lambda request: build_response_body(request.path, Reply("hello")) if request.index else empty_response
    )
    run = play(server, policy=f"{prefix}/model")
    assert [reply.content for reply in list_replies(run)] == ["hello"]
    assert sum(run.report()["retries"].values()) == 1


@pytest.mark.parametrize("response", [build_completion("", "stop"), build_completion("", None)])
def test_an_empty_reply_that_the_model_generated_is_a_move(serve, play, list_replies, response):
    assert [reply.content for reply in list_replies(play(serve(lambda request: response)))] == [""]


@pytest.mark.parametrize("profile", ["native", "reasoning"])
@pytest.mark.parametrize(
    "rejection",
    [
        build_error_response(400, "Assistant message must have either content or tool_calls, but not none."),
        build_error_response(400, "the message at position 1 with role 'assistant' must not be empty"),
        build_error_response(422, "Unprocessable"),
        build_error_response(500, "Invalid assistant message: role='assistant' content=''"),
    ],
)
def test_an_empty_turn_that_the_server_rejects_gets_a_placeholder(
    serve, play, list_outcomes, list_replies, profile, rejection
):
    def respond(request):
        if not all(message["content"] for message in request.body["messages"]):
            return rejection
        return "" if "turn 0" in request.text else "hello"

    server = serve(respond)
    run = play(server, games=8, turns=3, profile=profile)
    assert list_outcomes(run) == ["scored"] * 8
    assert [reply.content for reply in list_replies(run)] == ["", "hello", "hello"] * 8
    assert server.requests[-1].body["messages"][1] == {"role": "assistant", "content": "(no text)"}


def test_an_empty_turn_is_sent_unchanged_to_a_server_that_accepts_it(serve, play):
    server = serve(lambda request: "")
    play(server, turns=2)
    assert server.requests[1].body["messages"][1] == {"role": "assistant", "content": ""}


@pytest.mark.parametrize("prefix", ["openai", "openai-responses", "anthropic"])
def test_system_role_user_prepends_the_system_message_and_labels_the_run(serve, play, point_providers_at, prefix):
    server = point_providers_at(serve(lambda request: build_response_body(request.path, Reply("hello"))))
    run = play(policy=f"{prefix}/model", initial_messages=[SYSTEM_MESSAGE], turns=2, overrides={"system_role": "user"})
    body = server.requests[1].body
    assert "system" not in body
    assert (body.get("messages") or body["input"]) == [
        {"role": "user", "content": "Be fair.\n\ngame 0 turn 0"},
        {"role": "assistant", "content": "hello"},
        {"role": "user", "content": "game 0 turn 1"},
    ]
    assert "system_role" in str(run.report()["labels"])
    assert next(run.replays()).calls[0].messages[0] == SYSTEM_MESSAGE


def test_system_role_applies_to_one_seat_and_keeps_roles_alternating(serve, play):
    server = serve()
    initial_messages = [SYSTEM_MESSAGE, SYSTEM_MESSAGE, {"role": "assistant", "content": "Hi."}, SYSTEM_MESSAGE]
    play(server, partner="openai/other", initial_messages=initial_messages, overrides={"partner.system_role": "user"})
    learner_roles, partner_roles = (
        [message["role"] for message in request.body["messages"]] for request in server.requests
    )
    assert learner_roles == ["system", "system", "assistant", "system", "user"]
    assert partner_roles == ["user", "assistant", "user"]


@pytest.mark.parametrize("value", ["assistant", "omit"])
def test_system_role_accepts_only_user(serve, play, value):
    with pytest.raises(SetupError, match=r"system_role.* user"):
        play(serve(), overrides={"system_role": value})
