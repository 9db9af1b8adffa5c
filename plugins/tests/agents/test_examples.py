"""The agents of docs/agents.md, on the real SDKs: each is killed between two calls of one move, and resumed."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import panelbench
from panelbench import Reply
from tools.scripted_provider import ScriptedResponse, start_scripted_provider
from tools.wire_formats import build_response_body

PROJECT_ROOT = Path(__file__).parents[3]
GUIDE = (PROJECT_ROOT / "docs/agents.md").read_text(encoding="utf-8")
KEY = "sk-9fQ2x7LmW4zR8vB1nC6tY3kD0hJ5"
EXAMPLES = {
    "with_openai_agents.py": "/v1/responses",
    "with_pydantic_ai.py": "/v1/chat/completions",
    "with_anthropic.py": "/v1/messages",
    "agent.mjs": "/v1/chat/completions",
}


@pytest.mark.parametrize("file_name", EXAMPLES)
def test_the_guide_shows_each_example_with_at_most_five_lines_of_integration_code(file_name):
    integration_code = (PROJECT_ROOT / "examples/agents" / file_name).read_text().rpartition("\n\n")[2].lstrip("\n")
    assert integration_code in GUIDE
    assert 1 < len(integration_code.splitlines()) <= 5


@pytest.mark.parametrize(("file_name", "path"), EXAMPLES.items())
def test_a_killed_example_resumes_and_has_the_servers_token_totals(file_name, path, cli, monkeypatch, request):
    if file_name.endswith(".mjs"):
        request.getfixturevalue("node")
    shutil.copy(PROJECT_ROOT / "examples/agents" / file_name, file_name)
    (command,) = re.findall(rf"^panelbench (run .*{Path(file_name).stem}[:.].*)", GUIDE, re.MULTILINE)
    command = shlex.split(command.replace("practice/dealnodeal", "practice/dealnodeal/role0/000"))
    command += ["--concurrency", "1", "--out", "run"]
    processes_to_kill, usages = [], []

    def script(request):
        last_message = json.dumps((request.body.get("messages") or request.body["input"])[-1])
        has_tool_result = "1337" in last_message
        if processes_to_kill and has_tool_result and request.index > 8:
            processes_to_kill.pop().kill()
            return ScriptedResponse(None, status=0)
        reply = Reply("<selection>") if has_tool_result else Reply.calling("add", numbers=[1000, 337])
        body = build_response_body(request.path, reply) | {"model": "MODEL"}
        if reply.tool_calls and "stop_reason" in body:
            body["stop_reason"] = "tool_use"
        usage_field_names = (
            ("prompt_tokens", "completion_tokens") if "choices" in body else ("input_tokens", "output_tokens")
        )
        usages.append((2000 + request.index, 7 + request.index % 5))
        body["usage"] |= dict(zip(usage_field_names, usages[-1], strict=True))
        return body

    with start_scripted_provider(script) as server:
        for vendor in ("OPENAI", "ANTHROPIC"):
            monkeypatch.setenv(f"{vendor}_BASE_URL", server.url)
            monkeypatch.setenv(f"{vendor}_API_KEY", KEY)
        with subprocess.Popen([sys.executable, "-m", "panelbench", *command], env=os.environ) as process:
            processes_to_kill.append(process)
        assert process.returncode == -signal.SIGKILL
        assert 0 < len(panelbench.load("run").calls()) < 20
        cli(*command)

    run = panelbench.load("run")
    report, move_count = run.report(), sum(call["by_agent"] for call in run.calls())
    usage = report["usage"]["learner"]
    assert {game["status"] for game in run.games()} == {"scored"}
    assert usage["calls"] == len(usages) == 2 * move_count
    assert (usage["input_tokens"], usage["output_tokens"]) == tuple(map(sum, zip(*usages, strict=True)))
    assert {request.path for request in server.requests} == {path}
    assert all(KEY in str(request.headers) for request in server.requests)
    assert "agent" in report["labels"]
    assert panelbench.verify("run").passed
