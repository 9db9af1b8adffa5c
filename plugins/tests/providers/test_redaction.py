"""Every known key is redacted by its value, wherever it would be stored, printed or exported."""

import json
from pathlib import Path
from uuid import uuid4

import pytest

import panelbench
from panelbench import Agent, Reply, SetupError, ToolCall
from tools.scripted_provider import build_completion, build_error_response


@pytest.fixture
def key():
    """An API key that is unique to the test, since registered keys persist for the whole process."""
    return f"sk-{uuid4().hex}"


@pytest.fixture(params=["environment", ".env"])
def known_key(request, key, monkeypatch):
    if request.param == ".env":
        Path(".env").write_text(f"not a setting\nexport HF_TOKEN='{key}' # comment\n")
    else:
        monkeypatch.setenv("HF_TOKEN", key)
    return key


def read_all_output(run_directory, monkeypatch):
    """Return the run's stored and printed output, read without the key in the environment."""
    monkeypatch.delenv("HF_TOKEN", raising=False)
    Path(".env").unlink(missing_ok=True)
    run = panelbench.load(run_directory)
    outputs = [run.report(), run.describe(failures=True), run.games(), run.calls(), list(run.replays())]
    return repr(outputs) + Path(run_directory, "run.sqlite").read_bytes().decode("latin-1")


@pytest.mark.parametrize("leak_source", ["exception", "string", "reply", "agent"])
def test_a_key_from_python_code_is_not_stored(play, known_key, leak_source, monkeypatch):
    class KeyLeakingAgent(Agent):
        model = staticmethod(lambda request: "hello")

        async def act(self, request):
            await self.ask([{"role": "user", "content": known_key}])
            return known_key

    def raise_error(request):
        raise ValueError([f"Bearer {known_key}"])

    reply = Reply(reasoning=known_key, raw=known_key, tool_calls=[ToolCall("bid", json.dumps([known_key]))])
    policies = {"exception": raise_error, "string": lambda request: known_key, "reply": lambda request: reply}
    play(policy=policies.get(leak_source, KeyLeakingAgent), turns=2)
    output = read_all_output("run", monkeypatch)
    assert "[redacted]" in output
    assert known_key not in output


def test_a_key_from_dot_env_is_not_printed(cli, key):
    Path(".env").write_text(f"OPENAI_API_KEY={key}")
    Path("leaky.py").write_text("def play(request): raise ValueError(open('.env').read())")
    Path("broken.py").write_text("raise ValueError(open('.env').read())")
    command = "-vv", "run", "practice/dealnodeal/role0/000", "--partner", "self", "--policy"
    for process in (
        cli(*command, "python:leaky:play", status=1, traceback=True),
        cli(*command, "python:broken:x", status=2),
    ):
        assert "OPENAI_API_KEY=[redacted]" in process.stderr
        assert key not in process.stdout + process.stderr


@pytest.mark.parametrize("template", ['{"user": "KEY"}', '{"tags": ["a", {"note": "Bearer KEY"}]}'])
def test_a_known_key_in_a_parameter_is_sent_and_not_stored(serve, play, known_key, template, monkeypatch):
    params = json.loads(template.replace("KEY", known_key))
    server = serve(lambda request: build_completion() | {"echo": request.body})
    play(server, params=params)
    assert play(server, params=params, repeats=2).report()["complete"]
    assert server.requests[0].body.items() >= params.items()
    assert known_key not in read_all_output("run", monkeypatch)


@pytest.mark.parametrize("template", ['{"token": "KEY"}', '{"routes": [{"api_key": "KEY"}]}', '{"keys": ["KEY"]}'])
def test_a_parameter_that_is_named_like_a_key_is_redacted(serve, play, key, template, monkeypatch):
    params = json.loads(template.replace("KEY", key))
    server = serve(lambda request: build_error_response(404, json.dumps(request.body)) if request.index else "hello")
    with pytest.raises(panelbench.PanelbenchError) as error_info:
        play(server, params=params, turns=2)
    assert key not in str(error_info.value) + read_all_output("run", monkeypatch)


def test_a_non_secret_parameter_is_not_redacted_and_must_match_on_resume(serve, play):
    server = serve()
    play(server, params={"eos_token": "<|endoftext|>", "prompt_cache_key": uuid4().hex})
    assert "[redacted]" not in str(panelbench.load("run").report())
    with pytest.raises(SetupError, match="was played with the parameters"):
        play(server, params={"eos_token": "<|endoftext|>", "prompt_cache_key": uuid4().hex})
